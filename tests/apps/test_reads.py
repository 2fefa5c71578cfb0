"""`job.read`, and what a replay makes of what was read."""

import asyncio

import pytest

from starwheel import CallFailed, Refused
from starwheel.model.call import Outcome
from starwheel.model.readings import Answer
from starwheel.model.reasons import Fault, Why
from starwheel.scheduler.recollection import MAX_KEPT
from support.world import HOUR, METER, MINUTE, OPERATOR, SECOND, START, World, virtual

REFUSAL = Fault.CONTRACT_REFUSED_BY_NAME(number=7, name="Closed")


class Vault(World):
    """Its one contract has a `balance`, which each call takes its `amount` from."""

    def __init__(self, handler, **options):
        super().__init__(lambda apps: apps.app("a").handler(**{"resume": True} | options)(handler))
        self.handler, self.balance, self.ledger, self.lookups = handler, 100, 10, []
        self.fault, self.refuses_calls = None, False
        self.outside.read, self.answer = self._read, self._call

    async def begin(self, **options):
        (await self.load()).apps.app("a").task(self.now(), self.handler, **options)

    async def retry(self):
        [report] = await self.command("retry", runs=[f"1@{START}"])
        assert report["changed"], report
        await self.run(5 * MINUTE)

    @property
    def paid(self):
        return [(order.id.step, order.operation.args["amount"]) for order in self.sent]

    @property
    def record(self):
        [record] = self.records.values()
        return record

    async def _read(self, lookup):
        self.lookups.append(lookup)
        await asyncio.sleep(0.1)
        if self.fault:
            raise Refused(self.fault)
        return Answer(self.balance, self.ledger)

    def _call(self, order):
        if self.refuses_calls:
            return Outcome("failed", cause=REFUSAL, code=7)
        self.balance, self.ledger = self.balance - order.operation.args["amount"], self.ledger + 5
        return Outcome("succeeded", 100, "ab", self.ledger)


async def sweep(job):
    if held := await job.read("meter", "balance", {"id": job.address()}):
        await job.invoke("meter", "take", {"amount": held}, step="all")
        left = await job.read("meter", "balance", {"id": job.address()})
        await job.invoke("meter", "note", {"amount": left, "of": held}, step="note")


@virtual
async def test_a_read_is_resolved_and_is_as_new_as_the_jobs_last_call():
    world = Vault(sweep)
    await world.begin()
    await world.run(MINUTE)
    seen = [(each.call.contract, each.call.args, each.since) for each in world.lookups]
    assert seen == [(METER, {"id": OPERATOR}, 0), (METER, {"id": OPERATOR}, 15)]
    assert world.paid == [("all", 100), ("note", 0)]
    assert not any("[100]" in text for table in world.tables.values() for text in table.values())


@pytest.mark.parametrize("commits", [True, False])
@virtual
async def test_a_crash_at_any_write_leaves_both_steps_made_once(commits):
    outcomes = []
    for write in range(1, 30):
        world = Vault(sweep)
        await world.begin()
        await world.run(0)
        world.crash_at_write = world.writes + write, commits
        await world.run(MINUTE)
        if not world.page.dead:
            break
        await world.load()
        await world.run(5 * MINUTE)
        outcomes.append((world.record["state"], world.paid, world.sent[-1].operation.args["of"]))
    assert len(outcomes) > 3
    assert outcomes == [("succeeded", [("all", 100), ("note", 0)], 100)] * len(outcomes)


@virtual
async def test_a_refusal_is_raised_with_its_number_and_is_replayed_too():
    async def careful(job):
        try:
            amount = await job.read("meter", "balance")
        except CallFailed as refusal:
            assert "Closed" in str(refusal)
            amount = refusal.code
        for step in "ab":
            await job.invoke("meter", "take", {"amount": amount}, step=step)

    world = Vault(careful)
    world.fault = REFUSAL
    await world.begin()
    await world.run(3 * SECOND)
    world.fault = None
    await world.load()
    await world.run(MINUTE)
    assert (world.record["state"], world.paid) == ("succeeded", [("a", 7), ("b", 7)])


@pytest.mark.parametrize(("balance", "paid"), [(40, [("all", 40), ("note", 0)]), (0, [])])
@virtual
async def test_a_retry_of_a_run_that_landed_nothing_goes_by_a_fresh_read(balance, paid):
    world = Vault(sweep)
    world.refuses_calls = True
    await world.begin()
    await world.run(MINUTE)
    assert (world.record["state"], world.paid) == ("failed", [("all", 100)])
    world.balance, world.refuses_calls, world.sent = balance, False, []
    await world.retry()
    assert (world.record["state"], world.paid) == ("succeeded", paid)


@virtual
async def test_a_retry_recalls_what_a_landed_call_rests_on_and_reads_the_rest_afresh():
    world = Vault(sweep)
    await world.begin()
    await world.run(6 * SECOND)
    world.refuses_calls = True
    await world.run(MINUTE)
    assert world.record["state"] == "partial"
    world.balance, world.refuses_calls = 30, False
    await world.retry()
    assert (world.record["state"], world.paid) == ("succeeded", [("all", 100), ("note", 0), ("note", 30)])
    assert world.sent[-1].operation.args["of"] == 100


@virtual
async def test_a_replay_recalls_what_a_task_that_it_made_rests_on():
    async def planner(job, amount=None):
        if amount is None:
            app = world.page.apps.app("a")
            app.task(START + HOUR, planner, [await job.read("meter", "balance")])
            await asyncio.sleep(60)

    world = Vault(planner)
    await world.begin()
    await world.run(SECOND)
    world.balance = 5
    await world.load()
    await world.run(5 * MINUTE)
    assert world.record["state"] == "succeeded"
    assert [job.args() for job in world.page.apps.app("a").tasks()] == [[100]]


@virtual
async def test_a_run_that_read_too_much_to_keep_is_stopped_in_its_replay_and_says_so():
    async def greedy(job):
        if await job.read("meter", "everything"):
            world.balance = 0
            for step in "ab":
                await job.invoke("meter", "take", {"amount": 0}, step=step)

    world = Vault(greedy)
    world.balance = "x" * MAX_KEPT
    await world.begin()
    await world.run(3 * SECOND)
    assert max(map(len, world.tables["jobs"].values())) < 5_000
    await world.load()
    await world.run(MINUTE)
    assert (world.record["state"], world.paid) == ("partial", [("a", 0)])
    assert str(Why.READS_NOT_KEPT()) in world.record["cause"]


@virtual
async def test_a_read_waits_out_an_outage_longer_than_the_timeout():
    world = Vault(sweep)
    world.fault = Fault.RPC_SILENT()
    await world.begin()
    await world.run(HOUR)
    assert world.job(1).run.waits_for == world.fault
    world.fault = None
    await world.run(MINUTE)
    assert (world.record["state"], len(world.paid)) == ("succeeded", 2)


@virtual
async def test_mistakes_fail_the_run_with_their_cause():
    async def careless(job):
        with pytest.raises(Refused, match="by name"):
            job.read("meter", "balance", [1])
        await job.read("metre", "balance")

    world = Vault(careless)
    await world.begin()
    await world.run(MINUTE)
    assert world.record["state"] == "failed" and "metre" in world.record["cause"]
    with pytest.raises(Refused, match="own run"):
        world.page.apps.app("a").task(1).read("meter", "balance")

"""Tasks, as an app's code sees them."""

import asyncio
import decimal
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from starwheel import CallFailed, Refused, strkeys
from starwheel.model.call import Outcome
from starwheel.model.reasons import Why
from starwheel.scheduler.outcomes import OUTCOMES
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual

NEW_YEAR = datetime(2027, 1, 1, tzinfo=UTC)


async def world_with(*handlers, on_start=None):
    def register(apps):
        app = world.app = apps.app("test")
        for handler in handlers:
            app.handler(handler)
        if on_start:
            app.on_start(lambda: on_start(app))

    world = World(register)
    await world.load()
    return world


TABLE = [
    # raises, deletes, re-arms -> how it prints, its next time, its error code
    (False, False, False, "task:nil", None, None),
    (False, False, True, "task:1", NEW_YEAR + timedelta(days=1), 0),
    (False, True, False, "task:nil", None, None),
    (False, True, True, "task:nil", None, None),
    (True, False, False, "task:1", NEW_YEAR, 1),
    (True, False, True, "task:1", NEW_YEAR + timedelta(days=1), 1),
    (True, True, False, "task:nil", None, None),
    (True, True, True, "task:nil", None, None),
]


def test_every_row_of_the_outcome_table_has_a_case():
    assert {row[:3] for row in TABLE} == OUTCOMES.keys()


@pytest.mark.parametrize(("raises", "deletes", "rearms", "text", "at", "code"), TABLE)
@virtual
async def test_outcome(raises, deletes, rearms, text, at, code):
    def work(job):
        if rearms:
            job.again_in("days", 1)
        if deletes:
            job.delete()
        if raises:
            raise ValueError("meter offline")

    world = await world_with(work)
    task = world.app.task(NEW_YEAR, work)
    assert task.err() is None
    await world.run(HOUR)
    assert str(task) == text
    assert world.history() == [(0, "failed" if raises else "succeeded", 1)]
    await world.load()
    await world.run(HOUR)
    assert [(t.at(), t.err().code) for t in world.app.tasks()] == ([(at, code)] if at else [])
    if code:
        assert world.app.task(1).err().message == "ValueError: meter offline"
    assert len(world.history()) == 1


@virtual
async def test_surplus_arguments_are_refused_and_missing_ones_are_none():
    seen = []

    def work(job, a, b, c="default"):
        seen.append((a, b, c))

    world = await world_with(work)
    with pytest.raises(Refused, match=r"work takes 3 argument.*got 4"):
        world.app.task(START, work, [1, 2, 3, 4])
    with pytest.raises(Refused, match="must be JSON"):
        world.app.task(START, work, [object()])
    with pytest.raises(Refused, match="a list or a tuple, not str"):
        world.app.task(START, work, "m1")
    task = world.app.task(START + MINUTE, work, [1])
    assert (task.args(), task.closure(), task.id(), task.owner()) == ([1, None], work, 1, "operator")
    with pytest.raises(Refused):
        task.set_args([1, 2, 3, 4])
    task.set_args([2**100])
    await world.run(SECOND)
    await world.load()
    await world.run(HOUR)
    assert seen == [(2**100, None, "default")]


@virtual
async def test_a_start_up_to_five_seconds_ago_counts_as_now():
    world = await world_with()
    world.app.task(START - 4_999, lambda job: None)
    with pytest.raises(Refused, match="has passed"):
        world.app.task(START - 5_001, lambda job: None)
    with pytest.raises(Refused):
        world.app.task(datetime(2028, 1, 1), lambda job: None)  # noqa: DTZ001
    await world.run(SECOND)
    assert world.history() == [(-4_999, "succeeded", 1)]


@virtual
async def test_again_works_only_in_the_own_run_and_a_minute_or_more_ahead():
    refusals = []

    async def work(job):
        for again in (lambda: job.again_in("seconds", 59), lambda: other.again_in("days", 1)):
            with pytest.raises(Refused) as refusal:
                again()
            refusals.append(str(refusal.value))
        await asyncio.sleep(10)
        job.again_at(job.at() + timedelta(minutes=1))
        assert job.at() == NEW_YEAR

    world = await world_with(work)
    task, other = world.app.task(START, work), world.app.task(START + DAY, work)
    await world.run(SECOND)
    with pytest.raises(Refused, match="only inside"):
        task.again_in("days", 1)
    await world.run(20 * SECOND)
    assert "at least a minute" in refusals[0] and "only inside" in refusals[1]
    assert (task.at(), task.err().code) == (NEW_YEAR + timedelta(minutes=1), 0)


@virtual
async def test_months_keep_their_anchor_and_local_time_through_reloads():
    seen = []

    def monthly(job):
        seen.append(job.at().isoformat())
        job.again_in("months", 1)

    world = await world_with(monthly)
    world.app.task(datetime(2027, 1, 31, 9, tzinfo=ZoneInfo("Europe/Berlin")), monthly)
    for _ in range(5):
        await world.run(25 * DAY)
        await world.load()
    assert seen == [
        *("2027-01-31T09:00:00+01:00", "2027-02-28T09:00:00+01:00"),
        *("2027-03-31T09:00:00+02:00", "2027-04-30T09:00:00+02:00"),
    ]


@virtual
async def test_a_rearm_survives_a_crash_later_in_the_run_which_is_not_repeated():
    async def work(job):
        job.again_in("days", 1)
        await asyncio.sleep(60)

    world = await world_with(work)
    world.app.task(START, work)
    await world.run(SECOND)
    await world.load()
    await world.run(HOUR)
    assert world.history() == [(0, "interrupted", 1)]
    assert world.app.task(1).at() == NEW_YEAR + timedelta(days=1)


@pytest.mark.parametrize(
    ("policy", "runs_before", "days_run"),
    [("latest", 1, [0, 30]), ("latest", 0, [0]), ("skip", 1, [0]), ("all", 1, list(range(31)))],
)
@virtual
async def test_a_task_that_wakes_a_month_late_follows_its_policy_and_keeps_its_phase(
    policy, runs_before, days_run
):
    seen = []

    def daily(job):
        seen.append((job.at() - NEW_YEAR).days)
        job.again_in("days", 1)

    world = await world_with(daily)
    task = world.app.task(START + HOUR, daily, missed=policy)
    await world.run(SECOND + runs_before * HOUR)
    await world.jump(30 * DAY + 2 * HOUR)
    assert seen == days_run
    assert task.at() == NEW_YEAR + timedelta(days=31, hours=1)
    assert sum(count for _, _, count in world.history()) == 31


@virtual
async def test_running_a_failed_task_by_hand_revives_it_in_its_old_phase():
    def daily(job):
        assert world.mended
        job.again_in("days", 1)

    world = await world_with(daily)
    world.mended = False
    task = world.app.task(START, daily)
    await world.run(DAY + 5 * HOUR)
    world.mended = True
    await world.act("run_now", 1, confirmed=True)
    await world.run(SECOND)
    assert (task.at(), task.err().code) == (NEW_YEAR + timedelta(days=2), 0)
    assert [state for _, state, _ in world.history()] == ["failed", "missed", "succeeded"]


@virtual
async def test_cancel_keeps_the_task_and_wins_over_a_rearm():
    async def work(job):
        await asyncio.sleep(10)
        job.again_in("minutes", 5)

    world = await world_with(work)
    task = world.app.task(START, work)
    await world.run(SECOND)
    world.app.cancel(task.id())
    await world.run(HOUR)
    assert (world.app.tasks(), task.at(), len(world.history())) == ([task], None, 1)


@virtual
async def test_cancel_wins_while_the_claim_is_being_written():
    def work(job):
        raise AssertionError("it ran")

    world = await world_with(work)
    task = world.app.task(START + MINUTE, work)
    await world.run(SECOND)
    world.clock_error += MINUTE - SECOND
    world.page.wake()
    assert world.job(1).run, "claimed, and waiting for the commit"
    task.cancel()
    await world.run(SECOND)
    assert world.history() == [(MINUTE, "skipped", 1)]


@virtual
async def test_delete_empties_every_reference():
    world = await world_with()
    task = world.app.task(START + DAY, lambda job: None)
    same = world.app.task(task.id())
    task.delete()
    assert (str(same), bool(same), world.app.tasks()) == ("task:nil", False, [])
    for method in ("id", "at", "owner", "closure", "err", "args", "cancel", "delete"):
        with pytest.raises(Refused, match="deleted"):
            getattr(same, method)()
    with pytest.raises(Refused, match="no task 1"):
        world.app.task(1)


@virtual
async def test_an_app_cannot_reach_another_apps_task():
    world = await world_with()
    task, other = world.app.task(START + DAY, lambda job: None), world.page.apps.app("other")
    assert other.tasks() == []
    with pytest.raises(Refused, match="no task"):
        other.cancel(task.id())


@virtual
async def test_a_closure_lives_only_as_long_as_the_page():
    world = await world_with()
    world.app.schedule(lambda job: None, START + MINUTE, interval_ms=MINUTE)
    await world.run(2 * MINUTE)
    assert world.job(1).page_only and not world.tables["jobs"]
    await world.load()
    assert (world.app.tasks(), len(world.history())) == ([], 2)
    assert world.app.task(world.now(), lambda job: None).id() == 2


@virtual
async def test_scheduled_execution_ends_with_its_block():
    world, fired = await world_with(), []
    with world.app.scheduled_execution(fired.append, START + SECOND, MINUTE) as status:
        await world.run(2 * SECOND)
        assert (status.next_fire, status.is_missed, status.drift) == (
            NEW_YEAR + timedelta(seconds=61),
            False,
            0,
        )
        await world.jump(HOUR)
        assert status.is_missed
    await world.run(HOUR)
    assert (len(fired), status.next_fire) == (2, None)


@virtual
async def test_start_up_code_neither_duplicates_nor_resets_nor_revives():
    seen = []

    def work(job, name):
        seen.append(name)

    def start(app):
        now = app._link.control.clock()
        app.task(now + HOUR, work, ["named"], name="named")
        app.task(now + HOUR, work, ["twin"])
        app.task(now + HOUR, work, ["twin"])
        app.task(START, work, ["fixed"])
        app.cron.add("30 0 * * *", "once", retrigger=False)
        app.cron.delay(MINUTE, "delayed")
        app.on_cron(lambda event, last: seen.append(event.tag))

    world = await world_with(work, on_start=start)
    for _ in range(6):
        await world.run(25 * MINUTE)
        await world.load()
    await world.run(2 * DAY)
    assert seen == ["fixed", "delayed", "once", "named", "twin", "twin"]
    assert (world.page.state.jobs, world.page.state.problems) == ({}, {})


@virtual
async def test_start_up_code_that_raises_is_shown():
    world = await world_with(on_start=lambda app: 1 / 0)
    assert "ZeroDivisionError" in str(world.page.state.problems["start test"])


@virtual
async def test_invoke_is_signed_by_the_owner_and_gives_a_receipt():
    receipts, treasury = [], strkeys.encode("G", b"t" * 32)

    async def work(job):
        receipts.append(await job.invoke("meter", "snapshot", {"at": 2**70}))
        job.set_owner("treasury")
        await job.invoke("meter", "snapshot")

    world = await world_with(work)
    await world.command("register_key", key="treasury", address=treasury, scope="test")
    world.page.leader.set_unlocked(frozenset({OPERATOR, treasury}))
    with pytest.raises(Refused, match="no key named 'nobody'"):
        world.app.task(START, work).set_owner("nobody")
    await world.run(MINUTE)
    assert [(call.address, call.operation.args) for call in world.sent] == [
        (OPERATOR, {"at": 2**70}),
        (treasury, {}),
    ]
    assert (receipts[0].hash, receipts[0].value, receipts[0].fee) == ("ab", 1, 100)
    assert not world.journal


@virtual
async def test_a_refused_call_raises_with_the_contracts_code():
    async def work(job):
        with pytest.raises(CallFailed, match="TooEarly"):
            await job.invoke("meter", "recalculate_tariff")
        await job.invoke("meter", "recalculate_tariff")

    world = await world_with(work)
    world.answer = lambda call: Outcome("failed", cause=Why.TEXT(text="TooEarly"), code=7)
    task = world.app.task(START, work)
    await world.run(MINUTE)
    assert task.err() == (7, "TooEarly")


@virtual
async def test_a_call_that_nobody_awaits_is_still_made_and_its_failure_recorded():
    def forgetful(job):
        job.invoke("meter", "snapshot").close()

    world = await world_with(forgetful)
    world.answer = lambda call: Outcome("failed", cause=Why.TEXT(text="TooEarly"))
    world.app.task(START, forgetful)
    await world.run(MINUTE)
    assert (len(world.sent), world.history(), world.journal) == (1, [(0, "failed", 1)], {})


@virtual
async def test_the_call_of_an_interrupted_handler_is_followed_to_its_end():
    async def work(job):
        await job.invoke("meter", "snapshot")

    world = await world_with(work)
    world.app.task(START, work)
    await world.run(SECOND)
    await world.load()
    await world.run(MINUTE)
    (run,) = world.records.values()
    assert (run["state"], run["calls"][0]["status"], world.landed.total()) == ("interrupted", "succeeded", 1)
    assert not world.journal


@virtual
async def test_the_timeout_counts_the_handlers_own_time_and_not_its_calls():
    async def work(job):
        await job.invoke("meter", "snapshot")
        await asyncio.sleep(60)

    world = await world_with(work)
    task = world.app.task(START, work, timeout_ms=SECOND)
    await world.run(MINUTE)
    assert (
        task.err().message
        == "Timed out after 1 s. 1 call had landed by then, and it may have had more to make."
    )
    assert [run["ended"] - START for run in world.records.values()] == [6 * SECOND]


@pytest.mark.parametrize(
    ("policy", "runs"), [("latest", ["01-01", "04-01", "05-01"]), ("skip", ["01-01", "05-01"])]
)
@virtual
async def test_a_task_that_uses_again_at_also_follows_its_missed_policy(policy, runs):
    seen = []

    def monthly(job):
        seen.append(f"{job.at():%m-%d}")
        job.again_at(job.at().replace(month=job.at().month + 1))

    world = await world_with(monthly)
    world.app.task(START, monthly, missed=policy)
    await world.run(SECOND)
    await world.jump(100 * DAY)
    await world.run(25 * DAY)
    assert seen == runs


@pytest.mark.parametrize("name", [None, "payout"])
@virtual
async def test_changing_an_amount_in_start_up_code_pays_only_the_new_amount(name):
    paid, amounts = [], [10]

    def pay(job, amount):
        paid.append(amount)
        job.again_in("days", 1)

    world = await world_with(pay, on_start=lambda app: app.task(START + DAY + HOUR, pay, amounts, name))
    await world.run(HOUR)
    amounts[0] = 20
    for _ in range(2):
        await world.load()
        await world.run(DAY + SECOND)
    assert paid == [20, 20]
    assert [job.state for job in world.page.state.listed()] == (["active"] if name else ["paused", "active"])


@virtual
async def test_start_up_code_does_not_undo_set_args():
    def count(job, number):
        job.set_args([number + 1])
        job.again_in("days", 1)

    world = await world_with(count, on_start=lambda app: app.task(START, count, [0], "counter"))
    await world.run(HOUR)
    await world.load()
    assert world.app.task(1).args() == [1]


@virtual
async def test_a_secret_key_is_refused_as_an_argument_and_bytes_are_taken():
    secret = strkeys.encode("S", bytes(32))

    async def work(job, argument):
        await job.invoke("meter", "snapshot", {"data": b"\x00\xff", "by": {1: True}})
        await job.invoke("meter", "snapshot", {"to": secret})

    world = await world_with(work)
    task = world.app.task(START, work)
    with pytest.raises(Refused, match="secret key"):
        task.set_args([secret])
    await world.run(MINUTE)
    assert [call.operation.args for call in world.sent] == [{"data": "00ff", "by": {"1": True}}]
    assert "secret key" in task.err().message and secret not in str(world.tables)
    task.cancel()
    assert task.at() is None


@virtual
async def test_a_handler_that_is_gone_holds_only_its_job_until_it_is_back():
    def kept(job):
        pass

    def gone(job):
        pass

    world = await world_with(kept, gone)
    world.app.task(START + MINUTE, gone)
    world.app.task(START + 2 * MINUTE, kept)
    await world.run(SECOND)
    whole, world.handlers = world.handlers, lambda apps: apps.app("test").handler(kept)
    await world.load()
    await world.run(HOUR)
    assert "has no handler 'gone'" in str(world.job(1).held)
    assert world.history() == [(2 * MINUTE, "succeeded", 1)]
    world.handlers = whole
    await world.load()
    assert world.history() == [(MINUTE, "succeeded", 1), (2 * MINUTE, "succeeded", 1)]


@virtual
async def test_a_handler_that_exits_does_not_stop_its_batch():
    def leaves(job):
        raise SystemExit

    world, order = await world_with(leaves), []
    world.app.task(START + SECOND, leaves)
    for number in range(999):
        world.app.task(START + SECOND, lambda job, number: order.append(number), [number])
    with pytest.raises(Refused, match="at most 1,000 jobs"):
        world.app.schedule(print, START + SECOND)
    await world.run(MINUTE)
    assert order == list(range(999))


@virtual
async def test_one_handlers_decimal_precision_does_not_reach_another():
    amounts = []

    def careless(job):
        decimal.getcontext().prec = 3

    def payout(job):
        amounts.append(str(decimal.Decimal("1234.56") * 2))

    app = (await World().load()).apps.app("a")
    decimal.getcontext()  # Code that ran earlier has one, which a mere copy of the context would share.
    for handler in (careless, payout):
        app.schedule(handler, START + SECOND)
    await asyncio.sleep(2)
    assert amounts == ["2469.12"]

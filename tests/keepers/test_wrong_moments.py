"""An edit, a reset, a wrong clock or a failing disk, just when a keeper is in the middle of something."""

import asyncio

import pytest

from starwheel.model.reasons import Keeping, Why
from support.keepers import DEPOSITS, SHOP, KeeperService, KeeperWorld, code_of
from support.model_network import CONTRACT, TOKEN
from support.world import DAY, HOUR, MINUTE, SECOND, virtual

HANDLER = {"kind": "handler", "app": "test", "function": "hear", "contract": "", "args": []}
RECORDED = {"contract": "meter", "event": "recorded", "where": {"meter": "other"}}
OF_TOKEN = DEPOSITS | {"contract": TOKEN}


def with_a_handler(clock_error=0):
    heard = []

    def hear(job, event=None):
        heard.append(event and event["amount"])

    world = KeeperWorld(hear)
    clock = world.model._clock
    world.model._clock = lambda: clock() - world.clock_error
    world.clock_error = clock_error
    return world, heard


def causes(world):
    return [(run.state, code_of(run.cause)) for run in world.runs()]


async def accept_a_reset(world, job):
    world.model.reset()
    world.model.create_account(world.operator)
    await world.run(MINUTE)
    await world.command("accept_reset", network="sandbox")
    await world.act("resume", job)


@pytest.mark.parametrize(
    "on", [RECORDED, DEPOSITS | {"where": {"to": SHOP, "amount": 2}}], ids=["another event", "narrower"]
)
@virtual
async def test_an_event_that_is_called_back_does_not_run_for_a_job_that_no_longer_waits_for_it(on):
    world = KeeperService()
    job = {"name": "job", "contract": "meter", "function": "snapshot", "args": {"meter": "m", "at": 1}}
    world.jobs = [job | {"on": DEPOSITS, "max_fee": 1}]
    await world.load()
    world.deposit(1)
    await world.run(2 * MINUTE)
    await world.apply([job | {"on": on, "args": {"meter": "new", "at": 1}}])
    await world.run(5 * MINUTE)
    assert (world.swept("m"), world.swept("new")) == ([], [])
    assert [run.state for run in world.runs() if run.event] == ["missed"]


@virtual
async def test_a_run_that_waits_for_its_condition_does_not_do_what_is_meant_for_another_event():
    world = KeeperWorld()
    condition = {"contract": "meter", "function": "count", "args": {"meter": "m", "at": 1}, "test": "< 1"}
    job = await world.on_deposit(only_if=condition)
    world.model.intercept = lambda method, _: {} if method == "simulateTransaction" else None
    world.deposit(1)
    await world.run(MINUTE)
    assert world.job(job).run.unchecked
    await world.command("edit", id=job, fields={"on": RECORDED, "args": {"meter": "new", "at": 1}})
    world.model.intercept = lambda *_: None
    await world.run(2 * MINUTE)
    assert (world.swept("new"), [run.state for run in world.runs() if run.event]) == ([], ["missed"])


@virtual
async def test_an_alias_that_is_given_to_another_contract_starts_its_jobs_afresh():
    world, heard = with_a_handler()
    await world.load()
    await world.command("set_alias", network="sandbox", alias="coin", contract=CONTRACT)
    job = await world.on_deposit(**HANDLER, on=DEPOSITS | {"contract": "coin", "where": {}})
    await world.act("pause", job)
    world.deposit(1)
    await world.run(HOUR)
    await world.command("set_alias", network="sandbox", alias="coin", contract=world.aliases["native"])
    await world.act("resume", job)
    world.deposit(2)
    await world.run(MINUTE)
    assert (heard, causes(world)[0]) == ([2], ("skipped", Keeping.LEFT_OUT))


@virtual
async def test_the_events_that_a_reset_has_wiped_are_on_record_and_hold_up_no_other():
    world = KeeperWorld()
    job = await world.on_deposit(max_fee=1)
    world.deposit(1, 2)
    await world.run(2 * MINUTE)
    await world.act("pause", job)
    await world.command("edit", id=job, fields={"max_fee": 10**7}, confirmed=True)
    await accept_a_reset(world, job)
    world.deposit(3)
    await world.run(5 * MINUTE)
    assert world.swept() == [3]
    assert [(run.state, run.event and run.event["amount"]) for run in world.runs()] == [
        ("missed", 1),
        ("missed", None),
        ("succeeded", 3),
    ]


@virtual
async def test_a_call_that_lands_after_its_job_has_changed_networks_does_not_hold_up_the_next():
    world = KeeperWorld()
    job = await world.on_deposit()
    await world.command(
        "set_network", name="other", url=world.network.url, passphrase=world.network.passphrase
    )
    world.deposit(1)
    while not world.model.sends or world.page.state.jobs[job].has_unsent_call:
        await world.run(100)
    elsewhere = {"network": "other", "contract": CONTRACT, "on": OF_TOKEN}
    await world.command("edit", id=job, fields=elsewhere, confirmed=True)
    await world.run(MINUTE)
    assert (world.swept(), world.job(job).seen.ledger) == ([1], 0)


@pytest.mark.parametrize("clock_error", [-10 * MINUTE, DAY], ids=["slow", "fast"])
@virtual
async def test_a_skip_leaves_out_what_came_before_it_and_says_so_whatever_the_clock_said(clock_error):
    world, heard = with_a_handler(clock_error)
    job = await world.on_deposit(**HANDLER)
    await world.run(MINUTE)
    await world.act("pause", job)
    world.clock_error = min(clock_error, 0)  # The fast one has been set right.
    world.deposit(1)
    await world.run(MINUTE)
    await world.act("skip_next", job, confirmed=True)
    world.deposit(2)
    await world.run(MINUTE)
    await world.act("resume", job)
    await world.run(MINUTE)
    assert heard == [2]
    assert ("skipped", Keeping.LEFT_OUT) in causes(world)


@pytest.mark.parametrize("clock_error", [-10 * MINUTE, DAY], ids=["slow", "fast"])
@virtual
async def test_after_a_reset_it_hears_the_new_network_whatever_the_clock_says(clock_error):
    world, heard = with_a_handler(clock_error)
    job = await world.on_deposit(**HANDLER)
    await world.run(5 * MINUTE)
    world.model.reset()
    await world.run(MINUTE)
    world.deposit(1)
    await world.run(MINUTE)
    await world.command("accept_reset", network="sandbox")
    await world.act("resume", job)
    await world.run(MINUTE)
    assert heard == [1]


@virtual
async def test_a_skip_of_events_that_have_not_been_read_yet_is_on_record():
    world, heard = with_a_handler()
    job = await world.on_deposit(**HANDLER)
    await world.run(MINUTE)
    await world.command("pause_all", paused=True)
    world.deposit(1)
    await world.run(30 * SECOND)
    await world.act("skip_next", job, confirmed=True)
    await world.command("pause_all", paused=False)
    await world.run(MINUTE)
    assert (heard, causes(world)) == ([], [("skipped", Keeping.LEFT_OUT)])


@virtual
async def test_a_lagging_node_is_not_taken_for_a_reset_under_a_slow_clock():
    world, heard = with_a_handler(-10 * MINUTE)
    job = await world.on_deposit(**HANDLER)
    await world.run(MINUTE)
    world.deposit(1)
    await world.run(6 * SECOND)
    await world.act("skip_next", job, confirmed=True)
    world.model.lag = 5
    await world.run(MINUTE)
    assert heard == [1]


@virtual
async def test_a_handler_does_not_start_on_a_reading_from_before_the_disk_failed():
    world, heard = with_a_handler()
    await world.upkeep("every 1d", times=1, **HANDLER)

    def fail_the_disk(method, _):
        world.page.storage.failing |= method == "simulateTransaction"

    await world.run(DAY - SECOND)
    world.model.intercept = fail_the_disk
    await world.run(HOUR)
    world.model.intercept = lambda *_: None
    world.model.counts["m", 1] = 1
    world.page.storage.failing = False
    await world.run(MINUTE)
    assert (heard, world.rows()) == ([], [("not_needed", 1)])


@virtual
async def test_a_replay_of_a_handler_that_had_done_nothing_reads_its_condition_again():
    async def hear(job):
        await asyncio.sleep(60)
        await job.invoke("meter", "snapshot", {"meter": "m", "at": 1})

    world = KeeperWorld()
    world.handlers = lambda apps: apps.app("test").handler(resume=True)(hear)
    await world.upkeep("every 1d", times=1, **HANDLER)
    await world.run(DAY + 30 * SECOND)
    world.crash()
    world.model.counts["m", 1] = 1
    await world.run(HOUR)
    await world.load()
    await world.run(5 * MINUTE)
    assert (world.swept("m"), world.rows()) == ([], [("not_needed", 1)])


@virtual
async def test_a_clock_that_is_set_back_does_not_keep_a_reading_fresh():
    world, _ = with_a_handler()
    await world.upkeep("every 1d", times=1)
    world.model.intercept = lambda method, _: {} if method == "sendTransaction" else None
    await world.run(DAY + 5 * SECOND)
    world.clock_error = -HOUR
    world.model.counts["m", 1] = 1
    await world.run(20 * SECOND)
    world.model.intercept = lambda *_: None
    await world.run(2 * HOUR)
    assert (world.swept("m"), world.rows()) == ([], [("not_needed", 1)])


@virtual
async def test_a_listener_that_is_renamed_and_named_back_runs_no_event_twice():
    heard = []

    def first(job, event):
        heard.append(event["amount"])

    def second(job, event):
        heard.append(event["amount"])

    world = KeeperWorld()
    for amount, function in enumerate([first, second, first]):
        world.handlers = lambda apps, function=function: apps.app("a").on_event("native", "transfer")(
            function
        )
        await world.load()
        world.deposit(amount)
        await world.run(2 * MINUTE)
    assert (heard, code_of(world.job(1).note)) == ([0, 1], Why.REPLACED)
    await world.act("resume", 1, confirmed=True)
    world.deposit(3)
    await world.run(MINUTE)
    assert (heard, causes(world).count(("skipped", Keeping.LEFT_OUT))) == ([0, 1, 3], 1)


@virtual
async def test_a_thousand_listeners_hear_soon_after_a_start_on_a_distant_server():
    world, heard = with_a_handler()
    await world.load()
    for amount in range(1_000):
        await world.create("", name=f"job {amount}", on=DEPOSITS | {"where": {"amount": amount}}, **HANDLER)
    await world.run(10 * SECOND)
    world.crash()
    post = world.model.post

    async def from_afar(url, body):
        await asyncio.sleep(0.3)
        return await post(url, body)

    world.model.post = from_afar
    world.deposit(0, 999)
    await world.load()
    await world.run(20 * SECOND)
    assert sorted(heard) == [0, 999]

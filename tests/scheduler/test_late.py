"""Late is not lost: outages, limits, short gaps and pauses, with the real submitter."""

import asyncio

import pytest

from starwheel.api.commands import Retry
from starwheel.api.queries import Foresee
from starwheel.model.reasons import Fault, Why
from starwheel.schedules import to_iso
from support.model_network import RESOURCE_FEE
from support.networked import NetworkedWorld
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual

POLICIES = ["latest", "skip", "all", "ask"]


async def world_with(schedule, **fields):
    world = NetworkedWorld(ledger_s=1)
    await world.load()
    await world.create(schedule, args={"meter": "m", "at": "{{at_ms}}"}, **fields)
    return world


def paid(world):
    return [(at - START) // SECOND for at in world.landed_for("m")]


def accounts(world):
    """What became of each time that did not succeed."""
    asked = [(run.at - START, "asking", run.count) for run in world.job(1).questions]
    return [(at // SECOND, *rest) for at, *rest in world.history() + asked if rest[0] != "succeeded"]


@virtual
async def test_a_monthly_payment_goes_when_the_server_is_back():
    world = await world_with("0 9 1 * *")
    await world.run(9 * HOUR - MINUTE)
    world.set_outage(True)
    await world.run(7 * MINUTE)
    assert (paid(world), world.job(1).obstacle.code) == ([], Fault.RPC_HTTP_ERROR)
    await world.run(DAY)
    world.set_outage(False)
    await world.run(2 * MINUTE)
    assert (paid(world), accounts(world), world.job(1).obstacle) == ([9 * 3_600], [], None)


@pytest.mark.parametrize("cause", ["closed", "locked"])
@pytest.mark.parametrize(
    ("policy", "seconds_paid", "others"),
    [
        ("latest", [45, 60], [(15, "missed", 2)]),
        ("skip", [45, 60], [(15, "missed", 2)]),
        ("all", [15, 30, 45, 60], []),
        ("ask", [45, 60], [(15, "asking", 2)]),
    ],
)
@virtual
async def test_several_overdue_times_go_by_the_missed_policy_however_short_the_gap(
    cause, policy, seconds_paid, others
):
    world = await world_with("every 15s", missed=policy)
    world.crash() if cause == "closed" else await world.load(unlocked=())
    await world.run(59 * SECOND)
    await world.load() if cause == "closed" else world.page.leader.set_unlocked(frozenset({world.operator}))
    await world.run(15 * SECOND)
    assert (paid(world), accounts(world)) == (seconds_paid, others)


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("minutes", [8, 31])
@virtual
async def test_an_outage_pays_what_a_closed_tab_would_and_never_pauses_the_job(policy, minutes):
    results = []
    for closed in (False, True):
        origin = START + round(asyncio.get_running_loop().time() * SECOND)
        world = await world_with("every 3m", missed=policy, start=origin + 3 * MINUTE)
        await world.run(MINUTE)
        world.crash() if closed else world.set_outage(True)
        await world.run(minutes * MINUTE + 30 * SECOND - MINUTE)
        await world.load() if closed else world.set_outage(False)
        await world.run(10 * MINUTE)
        lost = sum(count for _, state, count in accounts(world) if state in ("missed", "asking"))
        results.append(([at - origin for at in world.landed_for("m")], lost, world.job(1).state))
        assert not [state for _, state, _ in accounts(world) if state in ("skipped", "failed")]
        world.crash()
    assert results[0] == results[1]


@pytest.mark.parametrize("limit", ["budget", "ceiling"])
@virtual
async def test_a_call_waits_for_a_limit_and_goes_once_it_is_raised(limit):
    world = await world_with("every 1m", max_fee=RESOURCE_FEE if limit == "ceiling" else 10**7)
    await world.command("set_budget", key="operator", stroops=RESOURCE_FEE if limit == "budget" else 10**8)
    await world.run(20 * MINUTE + 10 * SECOND)
    assert (
        world.job(1).obstacle.code
        is {"budget": Fault.FEE_OVER_BUDGET, "ceiling": Fault.FEE_OVER_CEILING}[limit]
    )
    [prospect] = await world.send(Foresee("lock" if limit == "ceiling" else "budget", key="operator"))
    assert prospect.times == [START + 20 * MINUTE]
    await world.command("set_budget", key="operator", stroops=10**8)
    await world.command("edit", id=1, fields={"max_fee": 10**7}, confirmed=True)
    await world.run(MINUTE)
    assert (paid(world), accounts(world)) == ([20 * 60, 21 * 60], [(60, "missed", 19)])
    assert "is over what is left" in world.records[f"1@{START + MINUTE}"]["cause"]


@virtual
async def test_a_run_by_hand_does_not_cost_the_next_regular_one():
    world = await world_with("every 1m")
    await world.run(MINUTE - 200)
    await world.act("run_now", 1)
    await world.run(30 * SECOND)
    assert (paid(world), accounts(world)) == ([59, 60], [])


@virtual
async def test_a_job_that_is_slower_than_its_schedule_does_not_catch_up_for_ever():
    world = await world_with("every 1s", missed="all")
    world.model._ledger_ms = 5 * SECOND
    await world.jump(3 * SECOND)
    await world.run(10 * MINUTE)
    assert (world.job(1).backlog, world.job(1).missed) == ([], 0)


@pytest.mark.parametrize("everything", [False, True])
@virtual
async def test_a_pause_keeps_the_times_that_waited_for_a_locked_key(everything):
    world = await world_with("every 1h", missed="all")
    await world.load(unlocked=())
    await world.run(2 * HOUR + MINUTE)
    await (world.command("pause_all", paused=True) if everything else world.act("pause", 1))
    await world.run(HOUR)
    await (world.command("pause_all", paused=False) if everything else world.act("resume", 1))
    [prospect] = await world.send(Foresee("lock", key="operator"))
    world.page.leader.set_unlocked(frozenset({world.operator}))
    await world.run(MINUTE)
    assert (world.landed_for("m"), accounts(world)) == (prospect.times, [(3 * 3_600, "skipped", 1)])
    assert paid(world) == [3_600, 7_200]


@virtual
async def test_pausing_a_one_off_that_waits_only_puts_it_off():
    world = await world_with(to_iso(START + MINUTE))
    world.set_outage(True)
    await world.run(5 * MINUTE)
    await world.act("pause", 1)
    await world.run(MINUTE)
    world.set_outage(False)
    await world.load()
    await world.run(HOUR)
    assert (world.job(1).state, paid(world), accounts(world)) == ("paused", [], [])
    assert (await world.send(Foresee("pause", [1])))[0].times == [START + MINUTE]
    await world.act("resume", 1)
    await world.run(MINUTE)
    assert (world.job(1).state, paid(world), world.tables["journal"]) == ("done", [60], {})


@virtual
async def test_a_skip_silences_only_its_own_time_also_after_an_edit():
    world = await world_with("0 9 15 * *", missed="all")
    await world.act("skip_next", 1)
    await world.command("edit", id=1, fields={"schedule": "0 9 * * *"})
    await world.run(3 * DAY)
    world.crash()
    await world.run(13 * DAY)
    await world.load()
    await world.run(HOUR)
    assert [second // 86_400 + 1 for second in paid(world)] == [day for day in range(1, 17) if day != 15]
    assert world.job(1).skipped == []


@virtual
async def test_a_skip_does_not_hide_that_the_job_is_failing():
    world = await world_with("every 1h")
    world.model.faults.stale_simulation = 1
    await world.run(HOUR + 5 * MINUTE)
    await world.act("skip_next", 1)
    assert (world.job(1).last_run.state, world.job(1).next_at) == ("failed", START + 3 * HOUR)


@virtual
async def test_a_job_that_ends_short_of_its_runs_says_so_until_that_is_made_up():
    world = await world_with("every 1h", max_runs=3)
    for fails in (0, 1, 0):
        world.model.faults.stale_simulation = fails
        await world.run(HOUR + 5 * MINUTE)
    assert (world.job(1).state, str(world.job(1).result.cause)) == (
        "failed",
        "Only 2 of its 3 runs succeeded.",
    )
    assert world.job(1).obstacle.find(Why.SHORTFALL)
    await world.command("retry", runs=[f"1@{START + 2 * HOUR}"])
    await world.run(MINUTE)
    assert (world.job(1).state, paid(world)) == ("done", [3_600, 7_200, 10_800])


@pytest.mark.parametrize(("policy", "minutes_paid"), [("latest", [40]), ("all", [10, 20, 30, 40])])
@virtual
async def test_a_pause_during_an_outage_leaves_the_missed_policy_in_charge(policy, minutes_paid):
    world = await world_with("*/10 * * * *", missed=policy)
    await world.run(9 * MINUTE)
    await pause_in_an_outage(world, 36 * MINUTE)
    await world.run(2 * MINUTE)
    assert paid(world) == [60 * minute for minute in minutes_paid]


@pytest.mark.parametrize(
    ("resume", "hours_paid", "others"), [(True, [0, 1, 2, 3], []), (False, [0, 2, 3], ["missed"])]
)
@virtual
async def test_a_task_whose_waiting_call_is_paused_keeps_its_rhythm(resume, hours_paid, others):
    async def hourly(job):
        await job.invoke("meter", "snapshot", {"meter": "m", "at": int(job.at().timestamp() * 1000)})
        job.again_in("hours", 1)

    world = NetworkedWorld(hourly)
    await world.load()
    world.task(hourly)
    world.page.apps.app("test").handler(resume=resume)(hourly)
    await world.run(59 * MINUTE)
    await pause_in_an_outage(world, 5 * MINUTE)
    await world.run(2 * HOUR)
    assert [(at - paid(world)[0]) // 3_600 for at in paid(world)] == hours_paid
    assert [state for _, state, _ in accounts(world)] == others


async def pause_in_an_outage(world, after):
    world.set_outage(True)
    await world.run(after)
    await world.command("pause_all", paused=True)
    await world.run(MINUTE)
    world.set_outage(False)
    await world.command("pause_all", paused=False)


@virtual
async def test_a_job_that_runs_all_its_times_runs_its_first_ones():
    world = await world_with("every 20s", missed="all", max_runs=4)
    await world.run(10 * SECOND)
    await pause_in_an_outage(world, 2 * MINUTE)
    await world.run(5 * MINUTE)
    assert (paid(world), accounts(world), world.job(1).state) == ([20, 40, 60, 80], [], "done")


@virtual
async def test_pausing_everything_keeps_the_waiting_retry_of_a_job_that_has_failed():
    world = await world_with(to_iso(START + MINUTE), missed="skip")
    await world.jump(HOUR)
    await world.run(MINUTE)
    world.set_outage(True)
    await world.send(Retry([world.job(1).last_run.id]))
    await pause_in_an_outage(world, MINUTE)
    await world.run(5 * MINUTE)
    assert (paid(world), accounts(world), world.job(1).state) == ([60], [], "done")

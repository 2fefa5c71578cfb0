"""Retry and replay: the same run goes on, and nothing that has landed is made again."""

import asyncio
from contextlib import suppress

import pytest

from starwheel import CallFailed, Refused
from starwheel.model.call import Outcome
from starwheel.model.reasons import Why
from support.payroll import PEOPLE, Payroll, pay, pay_those_who_can_be
from support.virtual import run_virtual
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual


@virtual
async def test_a_payroll_cut_off_half_way_says_so_refuses_run_now_and_is_finished_by_retry():
    world = await Payroll(pay).begin_with(PEOPLE)
    await world.run(62 * SECOND)
    await world.load()
    await world.run(MINUTE)
    [run] = world.records.values()
    assert run["cause"].endswith("13 calls had landed by then, and it may have had more to make.")
    assert "Retry makes only the rest" in (await world.act("run_now", 1))[0]
    assert [(await world.retry(wait=wait)).changed for wait in (SECOND, HOUR, 0)] == [True, False, False]
    assert (world.paid, world.history(), world.page.state.flagged) == (PEOPLE, [(0, "succeeded", 1)], {})


@pytest.mark.parametrize("resume", [False, True])
@pytest.mark.parametrize("commits", [False, True])
def test_a_crash_at_every_write_of_a_run_and_of_its_retry_pays_each_once(resume, commits):
    async def crash_at(write):
        world = await Payroll(pay_those_who_can_be, resume).begin_with(PEOPLE[:3])
        await world.run(0)
        world.refuses, world.crash_at_write, first = {PEOPLE[1]}, (world.writes + write, commits), world.page
        for _ in range(4):
            await world.run(MINUTE)
            if world.page.dead:
                await world.load()
                await world.run(MINUTE)
                assert not resume or "interrupted" not in {run["state"] for run in world.records.values()}
            world.refuses = set()
            retrying = asyncio.ensure_future(world.retry(wait=0))
            await world.run(SECOND)
            retrying.cancel()
        assert (sorted(world.paid), world.history(), world.faults) == (PEOPLE[:3], [(0, "succeeded", 1)], [])
        return first.dead

    writes = 1
    while run_virtual(crash_at(writes)):
        writes += 1
    assert writes > 8


@virtual
async def test_a_caught_failure_makes_a_run_partly_done_and_counts_towards_a_pause():
    world = Payroll(pay_those_who_can_be)
    await world.load()
    fields = {"app": "a", "kind": "handler", "function": "pay_those_who_can_be", "args": [PEOPLE[:2]]}
    await world.create("every 1h", **fields)
    world.refuses = {PEOPLE[0]}
    await world.run(DAY)
    assert (world.history()[0], world.job(1).state) == ((HOUR, "partial", 1), "paused")
    assert world.records[f"1@{START + HOUR}"]["cause"].endswith("1 of its 2 calls landed.")
    assert world.outside.notifications
    world.refuses = set()
    await world.retry(START + HOUR)
    assert (world.paid, world.job(1).last_run.at) == ([PEOPLE[1]] * 3 + [PEOPLE[0]], START + 3 * HOUR)
    assert world.records[f"1@{START + HOUR}"]["state"] == "succeeded"


@pytest.mark.parametrize("catches", [False, True])
@virtual
async def test_a_replay_that_asks_for_another_call_stops_and_says_so(catches):
    async def careless(job):
        for person in people:
            with suppress(*[Refused] * catches):
                await job.invoke("meter", "transfer", {"to": person})

    world, people = Payroll(careless), PEOPLE[:3]
    world.refuses = {PEOPLE[1]}
    await world.begin_with()
    await world.run(MINUTE)
    world.refuses = set()
    people.reverse()
    await world.retry()
    assert (world.paid, world.job(1).last_run.cause.find(Why.DIVERGED).data["step"]) == ([PEOPLE[0]], "0")


@virtual
async def test_named_steps_can_be_reordered_and_none_can_be_used_twice():
    async def from_elsewhere(job):
        await pay_those_who_can_be(job, people)

    world, people = Payroll(from_elsewhere), PEOPLE[:3]
    world.refuses = {PEOPLE[1]}
    await world.begin_with()
    await world.run(MINUTE)
    world.refuses, people = set(), [*PEOPLE[3::-1], PEOPLE[3]]
    await world.retry()
    assert sorted(world.paid) == PEOPLE[:4]
    assert "has had a step 'person 3' already" in str(world.job(1).last_run.cause)
    assert world.job(1).last_run.tally.fee == 407


@pytest.mark.parametrize("steps", [(None, None), ("first try", "second try")])
@virtual
async def test_a_failed_call_that_the_handler_made_up_for_is_not_made_again(steps):
    async def persistent(job):
        try:
            await job.invoke("meter", "transfer", {"to": "x"}, step=steps[0])
        except CallFailed:
            world.refuses.clear()
            await job.invoke("meter", "transfer", {"to": "x"}, step=steps[1])

    world = Payroll(persistent)
    world.refuses = {"x"}
    await world.begin_with()
    await world.run(MINUTE)
    await world.retry()
    assert world.paid == ["x"]


@virtual
async def test_a_replay_begins_with_the_arguments_that_its_run_began_with():
    async def instalment(job, number):
        job.again_in("days", 1)
        job.set_args([number + 1])
        await job.invoke("meter", "transfer", {"to": number})

    world = Payroll(instalment)
    world.refuses = {1}
    await world.begin_with(1)
    await world.run(DAY + HOUR)
    world.refuses = set()
    await world.retry(wait=DAY)
    assert world.paid == [2, 1, 3]


@virtual
async def test_a_failed_run_is_repeated_with_its_own_date_and_the_job_as_mended():
    world = Payroll(pay)
    await world.load()
    await world.create("0 9 1 * *", args={"to": "typo", "day": "{{date}}"})
    world.refuses = {"typo"}
    await world.run(10 * DAY)
    await world.command("edit", id=1, fields={"args": {"to": "right", "day": "{{date}}"}})
    await world.retry(START + 9 * HOUR)
    assert world.sent[-1].operation.args == {"to": "right", "day": "2027-01-01"}
    assert (world.history(), world.job(1).next_at) == (
        [(9 * HOUR, "succeeded", 1)],
        START + 31 * DAY + 9 * HOUR,
    )


@pytest.mark.parametrize(("hours", "left"), [(3, []), (150, [(HOUR, "missed", 50)])])
@virtual
async def test_a_missed_span_is_retried_time_by_time(hours, left):
    world = Payroll(pay)
    await world.load()
    await world.create("every 1h", missed="skip", args={"to": "{{at_ms}}"})
    await world.jump(hours * HOUR + 5 * MINUTE)
    await world.retry(START + HOUR, wait=SECOND)
    await world.load()
    await world.run(30 * MINUTE)
    assert world.paid == [str(START + hour * HOUR) for hour in range(1, hours + 1)][-100:]
    assert [run for run in world.history() if run[1] != "succeeded"] == left
    assert world.job(1).missed == sum(count for _, _, count in left)


@virtual
async def test_an_unknown_call_must_be_resolved_first_and_landing_does_not_finish_its_run():
    world = Payroll(pay)
    world.answer = lambda order: Outcome("unknown")
    await world.begin_with(PEOPLE[:2])
    await world.run(MINUTE)
    world.answer = world._answer
    assert "Resolve its unknown outcome first" in str((await world.retry()).said)
    await world.command("resolve", call_id=f"1@{START}#0", landed=True)
    assert world.history() == [(0, "partial", 1)]
    await world.retry()
    assert (world.paid, world.page.state.jobs) == ([PEOPLE[1]], {})


@pytest.mark.parametrize("last_one", [False, True])
@virtual
async def test_a_task_cut_off_before_it_could_rearm_keeps_its_rhythm_until_its_retry_says_otherwise(last_one):
    async def daily(job):
        await asyncio.sleep(5)
        if not (last_one and job.at().day == 2):
            job.again_in("days", 1)

    world = await Payroll(daily).begin_with()
    await world.run(DAY + SECOND)
    await world.load()
    assert (world.job(1).state, world.job(1).next_at) == ("active", START + 2 * DAY)
    await world.retry(START + DAY)
    assert [job.next_at for job in world.page.state.listed()] == ([] if last_one else [START + 2 * DAY])


@virtual
async def test_a_handler_that_keeps_retrying_is_shown_and_times_out():
    async def stubborn(job):
        while True:
            with suppress(CallFailed):
                await job.invoke("meter", "transfer", {"to": "x"})

    world = Payroll(stubborn)
    world.refuses = {"x"}
    await world.begin_with()
    await world.run(MINUTE)
    assert world.job(1).obstacle.code is Why.KEEPS_FAILING
    await world.run(HOUR)
    [run] = world.records.values()
    assert (run["cause"], (run["ended"] - START) // MINUTE) == ("Timed out after 600 s.", 10)


@virtual
async def test_a_handler_that_crashes_the_page_is_not_replayed_for_ever():
    async def fatal(job):
        starts.append(world.page.breadcrumb[0])
        await asyncio.sleep(HOUR)

    starts = []
    world = await Payroll(fatal, resume=True).begin_with()
    for _ in range(8):
        await world.run(SECOND)
        assert world.page.breadcrumb == [0]
        await world.load()
    assert (starts, world.history()) == ([1] * 4, [(0, "interrupted", 1)])

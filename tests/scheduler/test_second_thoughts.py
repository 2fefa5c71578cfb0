"""Retries that could pay twice, and what a replay or a pause must keep."""

import pytest

from starwheel import CallFailed, Refused
from starwheel.api.commands import Retry
from starwheel.api.queries import Foresee
from starwheel.model.ids import Due, RunId
from starwheel.model.reasons import Doubt
from starwheel.schedules import to_iso
from support.payroll import PEOPLE, Payroll, pay
from support.virtual import run_virtual
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual


async def doubt_of(world, at=START):
    paid = list(world.paid)
    report = await world.retry(at, wait=MINUTE, confirmed=False)
    assert (report.changed, world.paid) == (False, paid)
    return report.said.code


@virtual
async def test_a_failure_that_the_handler_went_on_from_is_retried_only_alone_and_confirmed():
    async def with_fallback(job):
        try:
            await pay(job, ["main"])
        except CallFailed:
            await pay(job, ["backup"])

    world = await Payroll(with_fallback).begin_with()
    world.refuses = {"main"}
    await world.run(MINUTE)
    world.refuses = set()
    assert await doubt_of(world) is Doubt.MADE_UP_IN_RUN
    reports = await world.send(Retry([RunId(1, Due(START))] * 2, confirmed=True))
    assert [report.changed for report in reports] == [False, False]


@pytest.mark.parametrize("doubt", [Doubt.MADE_UP_SINCE, Doubt.RUNS_ONCE])
@virtual
async def test_a_one_off_that_is_paid_in_another_way_is_not_retried_unasked(doubt):
    world = Payroll(pay)
    await world.load()
    await world.create(to_iso(START + SECOND), args={"to": "x"})
    world.refuses = {"x"}
    await world.run(MINUTE)
    world.refuses = set()
    if doubt is Doubt.MADE_UP_SINCE:
        await world.act("run_now", 1, confirmed=True)
    else:
        await world.command("edit", id=1, fields={"schedule": to_iso(START + DAY)}, confirmed=True)
    await world.run(MINUTE)
    assert await doubt_of(world, START + SECOND) is doubt


@virtual
async def test_of_two_times_that_a_one_off_has_missed_only_one_is_retried_unasked():
    world = Payroll(pay)
    await world.load()
    await world.create(to_iso(START + MINUTE), missed="skip", args={"to": "x"})
    await world.jump(HOUR)
    await world.run(MINUTE)
    await world.command("edit", id=1, fields={"schedule": to_iso(START + 2 * HOUR)})
    await world.jump(2 * HOUR)
    await world.run(MINUTE)
    assert (await world.retry(START + MINUTE, confirmed=False)).changed
    assert await doubt_of(world, START + 2 * HOUR) is Doubt.RUNS_ONCE


@virtual
async def test_missed_times_are_not_retried_past_max_runs_unasked():
    world = Payroll(pay)
    await world.load()
    await world.create("every 1h", max_runs=3, args={"to": "x"})
    await world.jump(5 * HOUR + 10 * MINUTE)
    await world.run(MINUTE)
    assert await doubt_of(world, START + HOUR) is Doubt.BEYOND_MAX_RUNS


@virtual
async def test_a_run_whose_arguments_have_moved_on_is_asked_about_and_replayed_with_its_own():
    async def instalment(job, number):
        await job.invoke("meter", "transfer", {"to": number}, step=f"instalment {number}")
        job.set_args([number + 1])

    world = Payroll(instalment)
    await world.load()
    await world.create("every 1h", app="a", kind="handler", function="instalment", args=[1])
    world.refuses = {1}
    await world.run(HOUR + MINUTE)
    world.refuses = set()
    await world.run(2 * HOUR)
    assert await doubt_of(world, START + HOUR) is Doubt.MADE_UP_SINCE
    await world.retry(START + HOUR)
    assert world.paid == [1, 2, 1, 3]


@pytest.mark.parametrize("tries", [2, 5])
@virtual
async def test_a_handler_that_used_up_its_own_tries_is_finished_by_retry(tries):
    async def persistent(job):
        for person in "abc":
            for left in reversed(range(tries)):
                try:
                    await pay(job, [person])
                    break
                except CallFailed:
                    if not left:
                        raise

    world = await Payroll(persistent).begin_with()
    world.refuses = {"b"}
    await world.run(MINUTE)
    world.refuses = set()
    await world.retry(confirmed=False)
    assert (world.paid, world.history()) == (["a", "b", "c"], [(0, "succeeded", 1)])


@pytest.mark.parametrize("commits", [False, True])
def test_the_jobs_that_a_run_makes_are_made_once_wherever_it_crashes(commits):
    async def crash_at(write):
        async def first_half(job):
            for _ in range(2):
                world.page.apps.app("a").task(START + DAY, pay, [["second half"]])
            await pay(job, ["first half"])

        world = Payroll(first_half)
        world.handlers = lambda apps: [apps.app("a").handler(resume=True)(each) for each in (first_half, pay)]
        await world.load()
        await world.create(to_iso(START + SECOND), app="a", kind="handler", function="first_half", args=[])
        world.crash_at_write, first = (world.writes + write, commits), world.page
        await world.run(MINUTE)
        world.crash_at_write, crashed = None, first.dead
        await world.load()
        await world.run(2 * DAY)
        assert world.paid == ["first half", "second half", "second half"]
        return crashed

    writes = 1
    while run_virtual(crash_at(writes)):
        writes += 1
    assert writes > 3


@pytest.mark.parametrize("lifting", ["pause", "pause_all"])
@virtual
async def test_a_pause_holds_retries_and_resuming_names_them_first(lifting):
    async def set_paused(paused):
        if lifting == "pause":
            await world.act("pause" if paused else "resume", 1)
        else:
            await world.command("pause_all", paused=paused)

    world = Payroll(pay)
    await world.load()
    await world.create("every 1h", missed="skip", args={"to": "{{at_ms}}"})
    await world.jump(4 * HOUR + 5 * MINUTE)
    await world.retry(START + HOUR, wait=SECOND)
    await set_paused(True)
    await world.run(10 * MINUTE)
    times, [prospect] = [START + hour * HOUR for hour in range(1, 5)], await world.send(Foresee(lifting, [1]))
    assert len(prospect.times) >= 3
    assert [*map(int, world.paid), *prospect.times] == times
    await set_paused(False)
    await world.run(10 * MINUTE)
    assert [*map(int, world.paid)] == times


@virtual
async def test_a_payroll_that_may_be_replayed_goes_on_after_a_pause():
    world = await Payroll(pay, resume=True).begin_with(PEOPLE)
    await world.run(31 * SECOND)
    await world.act("pause", 1)
    await world.run(HOUR)
    assert 0 < len(world.paid) < len(PEOPLE)
    await world.act("resume", 1)
    await world.run(HOUR)
    assert (world.paid, world.history()) == (PEOPLE, [(0, "succeeded", 1)])


@pytest.mark.parametrize(
    ("schedule", "refusal"), [("0 10 15 * *", "would not hold"), ("2027-01-15T09:00Z", "has been skipped")]
)
@virtual
async def test_an_edit_does_not_undo_a_skip_unasked(schedule, refusal):
    world = Payroll(pay)
    await world.load()
    await world.create("0 9 15 * *", args={"to": "x"})
    await world.act("skip_next", 1)
    with pytest.raises(Refused, match=refusal):
        await world.command("edit", id=1, fields={"schedule": schedule})

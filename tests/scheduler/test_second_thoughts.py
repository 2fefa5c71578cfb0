"""Retries that could pay twice, and what a replay or a pause must keep."""

import pytest

from starwheel import CallFailed, Refused
from starwheel.api.commands import Retry
from starwheel.api.queries import Foresee
from starwheel.model.ids import Due, RunId
from starwheel.model.reasons import Doubt, Why
from starwheel.schedules import to_iso
from support.payroll import PEOPLE, Payroll, pay
from support.virtual import run_virtual
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual


class Family(Payroll):
    """Its handler is replayed after a crash, and makes jobs."""

    def __init__(self, parent):
        super().__init__(parent)
        self.handlers = lambda apps: [apps.app("a").handler(resume=True)(each) for each in (parent, pay)]

    @property
    def app(self):
        return self.page.apps.app("a")


async def with_fallback(job, others=()):
    try:
        await pay(job, ["main"])
    except CallFailed:
        await pay(job, ["backup"])
    await pay(job, others)


async def failing_instalments(hours):
    async def instalment(job, number):
        await job.invoke("meter", "transfer", {"to": number}, step=f"instalment {number}")
        job.set_args([number + 1])

    world = Payroll(instalment)
    await world.load()
    await world.create("every 1h", app="a", kind="handler", function="instalment", args=[1])
    world.refuses = {1}
    await world.run(hours * HOUR + MINUTE)
    world.refuses = set()
    return world


async def doubt_of(world, at=START):
    paid = list(world.paid)
    report = await world.retry(at, wait=MINUTE, confirmed=False)
    assert (report.changed, world.paid) == (False, paid)
    return report.said.code


@virtual
async def test_a_failure_that_the_handler_went_on_from_is_retried_only_alone_and_confirmed():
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
    world = await failing_instalments(1)
    await world.run(2 * HOUR)
    assert await doubt_of(world, START + HOUR) is Doubt.ARGUMENTS_CHANGED
    await world.retry(START + HOUR)
    assert world.paid == [1, 2, 1, 3]


@pytest.mark.parametrize("hours", [[1], [2], [1, 2]])
@virtual
async def test_runs_that_failed_on_one_instalment_pay_it_once_and_move_on(hours):
    world = await failing_instalments(2)
    await world.send(Retry([RunId(1, Due(START + hour * HOUR)) for hour in hours]))
    await world.run(HOUR)
    assert world.paid == [1, 2]
    assert any("might pay twice" in run["cause"] for run in world.records.values()) == (len(hours) == 2)


@virtual
async def test_a_run_that_run_now_may_have_made_up_for_is_not_retried_unasked():
    world = await failing_instalments(1)
    await world.act("run_now", 1)
    await world.run(3 * HOUR)
    assert await doubt_of(world, START + HOUR) is Doubt.MADE_UP_SINCE


@virtual
async def test_a_run_that_has_paid_in_another_way_does_not_go_on_by_itself_after_a_pause():
    world = await Payroll(with_fallback, resume=True).begin_with(["bob", "carol"])
    world.refuses = {"main"}
    await world.run(11 * SECOND)
    await world.command("pause_all", paused=True)
    await world.run(MINUTE)
    world.refuses = set()
    await world.command("pause_all", paused=False)
    await world.run(HOUR)
    assert ("main" in world.paid, world.history(), world.job(1).state) == (
        False,
        [(0, "partial", 1)],
        "failed",
    )


@virtual
async def test_a_failure_that_a_task_may_have_made_up_for_is_not_retried_unasked():
    async def parent(job):
        try:
            await pay(job, ["main"])
        except CallFailed:
            world.app.task(START + HOUR, pay, [["backup"]])

    world = await Family(parent).begin_with()
    world.refuses = {"main"}
    await world.run(DAY)
    assert await doubt_of(world) is Doubt.MADE_UP_IN_RUN


@virtual
async def test_a_replay_does_not_add_again_an_entry_that_has_fired():
    async def parent(job):
        world.app.cron.add("0 9 * * *", "bonus", retrigger=False)
        await pay(job, ["x"])

    world, events = await Family(parent).begin_with(), []
    world.app.on_cron(lambda event, last: events.append(event.tag))
    world.refuses = {"x"}
    await world.run(DAY)
    world.refuses = set()
    await world.retry(wait=2 * DAY)
    assert (events, world.paid) == (["bonus"], ["x"])


@virtual
async def test_a_replay_that_would_make_another_job_stops_and_says_so():
    async def parent(job):
        world.app.task(START + HOUR, pay, [[world.now() - START]])
        await pay(job, ["x"])

    world = await Family(parent).begin_with()
    await world.run(SECOND)
    await world.load()
    await world.run(DAY)
    assert (world.paid, world.job(1).last_run.cause.because.code) == (["x", 0], Why.OTHER_JOB)


@virtual
async def test_a_replay_makes_again_a_job_that_went_with_the_page():
    async def parent(job):
        world.app.task(START + HOUR, lambda child: pay(child, ["later"]))
        await pay(job, ["x"])

    world = await Family(parent).begin_with()
    await world.run(SECOND)
    await world.load()
    await world.run(DAY)
    assert world.paid == ["x", "later"]


@virtual
async def test_a_job_that_has_crashed_the_page_loses_its_waiting_retries():
    world = await failing_instalments(3)
    await world.send(Retry([RunId(1, Due(START + hour * HOUR)) for hour in (1, 2, 3)]))
    world.page.leader.hold_back(1)
    await world.run(HOUR)
    assert (world.job(1).retries, world.job(1).obstacle.code) == ([], Why.CRASHED)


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
                world.app.task(START + DAY, pay, [["second half"]])
            await pay(job, ["first half"])

        world = Family(first_half)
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

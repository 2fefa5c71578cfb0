"""Jobs in git: what `--jobs` and `apply` make of a file, and of each change to it."""

from copy import deepcopy

import pytest

from starwheel import Refused
from starwheel.api import commands
from starwheel.api.queries import ListAudit
from starwheel.model.call import Outcome
from starwheel.model.reasons import Declared, Doubt, Fault, Why
from starwheel.scheduler import registry
from starwheel.schedules import to_iso
from support.service_world import FILE, NetworkedServiceWorld, ServiceWorld
from support.treasury import ServiceTreasury, payee
from support.world import DAY, HOUR, MINUTE, START, virtual


def job(name="rent", schedule="every 1h", **fields):
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": name, "at": "{{at_ms}}"}}
    return {"name": name, "schedule": schedule, **call, **fields}


def once(hours=1, **fields):
    return job("once", to_iso(START + hours * HOUR), **fields)


async def started(*jobs, handlers=lambda apps: None, kind=ServiceWorld):
    world = kind()
    world.handlers, world.jobs = handlers, list(jobs)
    await world.load()
    return world


def hours_sent(world):
    return [(order.id.run.occasion.at - START) / HOUR for order in world.sent]


@virtual
async def test_new_jobs_are_active_and_an_unchanged_file_changes_nothing():
    world = await started(job(), once())
    await world.run(90 * MINUTE)
    stored = dict(world.tables["jobs"])
    assert await world.apply(world.jobs) == []
    await world.load()
    assert world.tables["jobs"] == stored
    await world.run(HOUR)
    assert hours_sent(world) == [1, 1, 2]


@virtual
async def test_a_changed_job_keeps_its_id_its_history_and_its_rhythm():
    world = await started(job(start=START + 10 * MINUTE))
    await world.run(30 * MINUTE)
    world.jobs = [job(start=START + 10 * MINUTE, args={"meter": "new", "at": 1})]
    await world.load()
    await world.run(HOUR)
    assert [(str(order.id.run), order.operation.args["meter"]) for order in world.sent] == [
        (f"1@{START + 10 * MINUTE}", "rent"),
        (f"1@{START + 70 * MINUTE}", "new"),
    ]
    assert len(world.history()) == 2


@virtual
async def test_a_dry_run_shows_each_field_and_each_doubt_and_changes_nothing():
    world = await started(job(schedule="0 9 * * *"), job("old"))
    await world.run(9 * HOUR + 30 * MINUTE)
    stored = deepcopy({table: dict(records) for table, records in world.tables.items()})
    said = await world.apply([job(schedule="0 * * * *"), job("new")], dry_run=True)
    assert said == [Declared.REMOVED, Declared.CHANGED, Declared.CREATED]
    assert world.differences[1].fields == {"schedule": ["0 9 * * *", "0 * * * *"]}
    assert world.differences[1].doubt.code is Doubt.RUNS_SOONER
    assert world.tables == stored


@pytest.mark.parametrize(
    ("schedule", "hours"),
    [("0 10 * * *", [9, 34]), ("0 8 * * *", [9, 32]), ("0 9,21 * * *", [9, 21, 33]), ("0 22 * * *", [9, 22])],
)
@virtual
async def test_a_new_time_of_day_does_not_repeat_the_run_that_has_just_been(schedule, hours):
    world = await started(job(schedule="0 9 * * *"))
    await world.run(9 * HOUR + 30 * MINUTE)
    world.jobs = [job(schedule=schedule)]
    for _ in range(2):
        await world.load()
    await world.run(25 * HOUR)
    assert hours_sent(world) == hours


@virtual
async def test_only_the_difference_that_was_shown_is_applied():
    world = await started(job())
    await world.apply([job(max_fee=5)], dry_run=True)
    seen = commands.digest_of(world.differences)
    await world.apply([job(), job("theirs")])
    with pytest.raises(Refused, match="changed since the difference was shown"):
        await world.apply([job(max_fee=5)], seen=seen)
    assert world.named("theirs").state == "active"


@virtual
async def test_a_job_that_was_removed_while_the_service_was_down_does_not_catch_up():
    world = await started(job(missed="all"))
    await world.stop()
    await world.run(5 * HOUR)
    world.jobs = [once(hours=100)]
    await world.load()
    await world.run(DAY)
    assert (world.sent, world.named("rent").state) == ([], "cancelled")
    assert world.named("rent").note.code is Why.UNDECLARED
    assert world.history() == [(HOUR, "skipped", 5)]


@virtual
async def test_a_job_that_comes_back_goes_on_from_now_with_what_is_left_of_its_runs():
    world = await started(job(max_runs=3))
    await world.run(90 * MINUTE)
    assert await world.apply([], confirmed=True) == [Declared.REMOVED]
    await world.run(2 * HOUR)
    assert await world.apply([job(max_runs=3)]) == [Declared.BROUGHT_BACK]
    await world.run(DAY)
    assert hours_sent(world) == [1, 4, 5]


@pytest.mark.parametrize("deleted", [False, True])
@virtual
async def test_a_finished_job_never_runs_again(deleted):
    world = await started(once())
    await world.run(2 * HOUR)
    assert await world.apply([], confirmed=True) == []
    if deleted:
        assert await world.act("delete", 1) == []
    world.jobs = [once(hours=5)]
    await world.load()
    await world.run(DAY)
    assert hours_sent(world) == [1]


@virtual
async def test_a_finished_job_that_is_given_a_new_time_says_why_it_stays_finished():
    world = await started(once())
    await world.run(2 * HOUR)
    for _ in range(2):  # Until the file is mended.
        assert await world.apply([once(hours=5)]) == [Declared.FINISHED]
        assert not world.differences[0].changes
    assert await world.apply([once()]) == []


@virtual
async def test_a_finished_handler_job_is_not_made_again():
    ran = []

    def report(job):
        ran.append(job.at())

    fields = {"name": "report", "app": "a", "kind": "handler", "function": "report"}
    world = await started(
        fields | {"schedule": "every 1h", "max_runs": 1}, handlers=lambda apps: apps.app("a").handler(report)
    )
    await world.run(2 * HOUR)
    await world.load()
    await world.run(DAY)
    assert (len(ran), world.named("report")) == (1, None)


@virtual
async def test_a_failed_one_off_is_mended_in_the_file_and_retried():
    world = await started(once())
    world.answer = lambda order: (
        Outcome("succeeded")
        if order.operation.args == {"ok": 1}
        else Outcome("failed", cause=Fault.NO_SPEC())
    )
    await world.run(2 * HOUR)
    assert await world.apply([once(args={"ok": 1})]) == [Declared.CHANGED]
    await world.run(HOUR)
    assert (world.named("once").state, len(world.sent)) == ("failed", 1)
    await world.command("retry", runs=[f"1@{START + HOUR}"])
    await world.run(MINUTE)
    assert world.named("once").state == "done"


@virtual
async def test_a_time_that_passed_before_the_job_was_ever_seen_is_listed_and_not_run():
    world = await started()
    assert await world.apply([once(hours=-1)]) == [Declared.TOO_LATE]
    await world.run(DAY)
    assert (world.sent, world.named("once").note.code) == ([], Why.IMPORTED_TOO_LATE)


@virtual
async def test_what_a_task_has_set_for_itself_survives_the_file():
    seen = []

    def count(job, number):
        job.again_in("hours", 1)
        job.set_args([number + 1])
        seen.append(number)

    task = {"name": "count", "app": "a", "kind": "handler", "function": "count", "args": [0]}
    task["schedule"] = to_iso(START + HOUR)
    world = await started(task, handlers=lambda apps: apps.app("a").handler(count))
    await world.run(150 * MINUTE)
    world.jobs = [task | {"max_failures": 9}]
    await world.load()
    await world.run(HOUR)
    assert (seen, world.named("count").definition.policy.max_failures) == ([0, 1, 2], 9)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (
            job("b", contract="metre"),
            "“b”: There is no alias 'metre' on sandbox. Add it in the configuration",
        ),
        (job("b", owner="nobody"), "“b”: There is no key named 'nobody'"),
        (job("b", network="mars"), "“b”: There is no network named 'mars'"),
        (job("new"), "two jobs of this name"),
        (once(hours=-1), "“once”: That time has passed"),
        (once() | {"kind": "keep_alive", "args": {}, "function": ""}, "cannot change its kind"),
    ],
)
@virtual
async def test_a_bad_file_changes_nothing(bad, cause):
    world = await started(job(), once())
    stored = dict(world.tables["jobs"])
    with pytest.raises(Refused, match=cause):
        await world.apply([job("new"), bad])
    await world.run(MINUTE)
    world.jobs = [job("new"), bad]
    with pytest.raises(Refused, match=cause):
        await world.load()
    await world.run(MINUTE)
    assert world.tables["jobs"] == stored


@pytest.mark.parametrize("commits", [False, True])
@virtual
async def test_a_crash_leaves_all_of_a_file_applied_or_none(commits):
    world = await started()
    world.jobs, world.crash_at_write = None, (world.writes + 1, commits)
    applied = world.page.leader._background.spawn(world.apply([job(f"j{n}") for n in range(100)]))
    await world.run(MINUTE)
    assert world.page.dead and not applied.done()
    await world.load()
    assert len(world.page.state.jobs) == len(world.tables["audit"]) == 100 * commits


@virtual
async def test_it_holds_10000_jobs_and_refuses_one_more():
    world = await started(*(job(f"j{number}", "0 0 1 1 *") for number in range(10_000)))
    assert len(world.page.state.active()) == len(world.tables["jobs"]) == 10_000
    with pytest.raises(Refused, match="at most 10,000 jobs"):
        await world.create("every 1h")
    assert len(await world.apply([*world.jobs[1:], job()], dry_run=True)) == 2


@virtual
async def test_a_declared_job_says_where_to_change_it_and_stays_paused_across_starts():
    world = await started(job())
    with pytest.raises(Refused, match=f"declared in {FILE}"):
        await world.command("edit", id=1, fields={"max_fee": 1})
    for action in ("cancel", "delete"):
        [refusal] = await world.act(action, 1)
        assert FILE in refusal
    await world.act("pause", 1)
    world.jobs = [job(max_fee=5)]
    await world.load()
    assert (world.job(1).state, world.job(1).definition.policy.max_fee) == ("paused", 5)


@virtual
async def test_a_file_takes_over_its_namesake_and_leaves_other_jobs_alone():
    world = await started()
    await world.command("create", job=job())
    await world.command("create", job=job("by hand"))
    await world.run(90 * MINUTE)
    assert await world.apply([job()]) == [Declared.ADOPTED]
    assert await world.apply([], confirmed=True) == [Declared.REMOVED]
    assert [(job.state, job.runs) for job in world.page.state.listed()] == [("cancelled", 1), ("active", 1)]


@virtual
async def test_an_export_can_be_declared_and_repeats_no_run():
    old = await started(job(max_runs=3))
    await old.run(90 * MINUTE)
    exported = await old.command("export")
    assert await old.apply(exported) == []
    old.crash()
    new = await started(*exported)
    await new.run(DAY)
    assert hours_sent(new) == [2, 3]


@virtual
async def test_a_call_that_waits_goes_out_as_the_file_now_has_it():
    world = await started(job(), kind=NetworkedServiceWorld)
    world.set_outage(True)
    await world.run(HOUR + 5 * MINUTE)
    await world.apply([job(args={"meter": "mended", "at": "{{at_ms}}"})])
    world.set_outage(False)
    await world.run(10 * MINUTE)
    assert (world.landed_for("rent"), world.landed_for("mended")) == ([], [START + HOUR])


@virtual
async def test_what_a_file_changes_is_in_the_audit_trail():
    world = await started(job())
    await world.apply([job(max_fee=5)], dry_run=True)
    await world.apply([job(max_fee=6)])
    await world.apply([], confirmed=True)
    trail = [(entry.who, str(entry.did)) for entry in await world.send(ListAudit())]
    assert trail == [
        ("", "Stopped “rent”, which had left its file."),
        ("", "Changed “rent” as its file says. max_fee: 10000000 → 6"),
        ("(start-up)", "Created “rent” from its file."),
    ]


@virtual
async def test_going_back_to_an_earlier_file_works_when_the_list_of_cancelled_jobs_is_full(monkeypatch):
    monkeypatch.setattr(registry, "MAX_RETIRED", 2)
    first, second = ([job(f"{stem}{number}", max_runs=2) for number in range(2)] for stem in "ab")
    world = await started(*first)
    await world.run(90 * MINUTE)
    await world.apply(second)
    await world.apply(first)
    await world.run(DAY)
    assert hours_sent(world) == [1, 1, 2, 2]


@virtual
async def test_a_job_that_comes_back_at_a_new_time_of_day_does_not_repeat_its_last_run():
    world = await started(job(schedule="0 9 * * *"))
    await world.run(9 * HOUR + 30 * MINUTE)
    await world.apply([], confirmed=True)
    await world.apply([job(schedule="0 10 * * *")])
    await world.run(25 * HOUR)
    assert hours_sent(world) == [9, 34]


@virtual
async def test_a_one_off_that_was_removed_while_its_call_was_out_has_finished():
    world = await started(once(), kind=NetworkedServiceWorld)
    await world.run(HOUR + 1_000)
    assert await world.apply([], confirmed=True) == [Declared.REMOVED]
    await world.run(HOUR)
    assert world.landed_for("once") == [START + HOUR]
    said = await world.apply([once(hours=5)])
    await world.run(DAY)
    assert (world.landed_for("once"), said) == ([START + HOUR], [Declared.FINISHED])


@virtual
async def test_a_new_time_for_a_finished_job_that_is_no_longer_listed_is_not_passed_over_in_silence():
    world = await started(once())
    await world.run(2 * HOUR)
    await world.apply([], confirmed=True)
    await world.act("delete", 1)
    assert await world.apply([once()]) == []
    assert await world.apply([once(hours=5)]) == [Declared.FINISHED]


@virtual
async def test_a_file_says_so_when_its_job_is_one_that_was_cancelled_by_hand():
    world = await started()
    await world.command("create", job=job())
    await world.act("cancel", 1)
    assert await world.apply([job()]) == [Declared.FINISHED]


@pytest.mark.parametrize(("missed", "hours"), [("latest", [9, 33, 58]), ("skip", [9, 34, 58])])
@virtual
async def test_a_new_time_of_day_does_not_repeat_the_run_that_the_same_start_catches_up(missed, hours):
    world = await started(job(schedule="0 9 * * *", missed=missed))
    await world.run(32 * HOUR)
    await world.stop()
    await world.run(90 * MINUTE)
    world.jobs = [job(schedule="0 10 * * *", missed=missed)]
    await world.load()
    await world.run(25 * HOUR)
    assert hours_sent(world) == hours


@pytest.mark.parametrize("after_ms", [0, 1_000, 4_000])
@pytest.mark.parametrize("change", [{"schedule": "every 2h"}, {"args": {"meter": "new", "at": "{{at_ms}}"}}])
@virtual
async def test_a_call_that_a_crash_left_under_way_lands_once_though_the_file_has_changed(after_ms, change):
    world = await started(job(), kind=NetworkedServiceWorld)
    await world.run(HOUR + after_ms)
    world.jobs = [job(**change)]
    await world.load()
    await world.run(20 * MINUTE)
    assert world.landed_for("rent") + world.landed_for("new") == [START + HOUR]
    assert world.history() == [(HOUR, "succeeded", 1)]


@virtual
async def test_a_file_with_no_jobs_stops_none_unless_that_is_confirmed():
    world = await started(job())
    assert await world.apply([], dry_run=True) == [Declared.REMOVED]
    with pytest.raises(Refused, match="has no jobs"):
        await world.apply([])
    world.jobs = []
    with pytest.raises(Refused, match="has no jobs"):
        await world.load()
    world.jobs = None
    await world.load()
    assert world.named("rent").state == "active"
    assert await world.apply([], confirmed=True) == [Declared.REMOVED]
    world.jobs = []
    await world.load()


def bonus(name="Bonus", payees=(0, 1), **fields):
    call = {"kind": "payout", "contract": "usd", "payees": [payee(number) for number in payees]}
    return {"name": name, "schedule": "0 9 * * *", "max_runs": 1, **call, **fields}


@pytest.mark.parametrize(
    "files",
    [
        [[bonus("New")]],
        [[bonus("New", payees=(1, 0), max_failures=5)]],
        [[bonus(app="other")]],
        [[], [bonus("New")]],
        [[bonus("New")], [bonus()]],
    ],
)
@virtual
async def test_a_finished_payout_is_not_paid_again_under_another_name(files):
    world = await started(bonus(), kind=ServiceTreasury)
    await world.run(DAY)
    for world.jobs in files:
        said = await world.apply(world.jobs)
        await world.run(DAY)
    assert await world.apply(world.jobs) == []
    await world.load()
    await world.run(DAY)
    assert (world.received(2), said) == ([1_000, 1_000], [Declared.RENAMED])
    assert [each.definition.name for each in world.page.state.listed()] == [world.jobs[0]["name"]]


@pytest.mark.parametrize("leaves_first", [False, True])
@virtual
async def test_a_renamed_job_keeps_its_count_of_runs(leaves_first):
    world = await started(bonus(max_runs=3), kind=ServiceTreasury)
    await world.run(2 * DAY)
    if leaves_first:
        await world.apply([job(schedule="every 30d")])
    world.jobs = [bonus("New", max_runs=3)]
    await world.load()
    await world.run(5 * DAY)
    assert (world.received(1), world.named("New").id) == ([3_000], 1)


@pytest.mark.parametrize("jobs", [[bonus(), bonus("New")], [bonus("New", start=START + DAY)]])
@virtual
async def test_a_copy_or_a_job_with_another_start_is_new(jobs):
    world = await started(bonus(), kind=ServiceTreasury)
    await world.run(DAY)
    assert await world.apply(jobs) == [Declared.CREATED]
    await world.run(DAY)
    assert world.received(1) == [2_000]

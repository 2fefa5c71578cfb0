"""A claim is written just ahead of its time, and whatever happens in between takes it back."""

import pytest

from starwheel.scheduler.persistence.claimer import CLAIM_LEAD_MS
from support.backups import backup_of, move_out, restore, stored_runs
from support.world import HOUR, MINUTE, SECOND, START, World, virtual

WITHIN_LEAD = MINUTE - CLAIM_LEAD_MS + 5


async def two_jobs(write_ms=0):
    """Both are due at each minute, so they share a claim."""
    started = []

    def note(job):
        if not world.page.dead:
            started.append((job.id(), world.now() - START))

    world = World(lambda apps: apps.app("a").handler(note))
    await world.load()
    for name in "12":
        await world.create("every 1m", name=name, app="a", kind="handler", function="note", contract="")
    world.page.storage.seconds_a_write = lambda: write_ms / 1_000
    return world, started


async def run_until(world, moment):
    await world.run(START + moment - world.now())


def states(world, job):
    return [(run["at"] - START, run["state"]) for run in world.records.values() if run["job"] == job]


@pytest.mark.parametrize(("write_ms", "late_ms"), [(0, 0), (20, 0), (CLAIM_LEAD_MS + 15, 15)])
@virtual
async def test_a_run_starts_at_its_time_or_when_its_claim_has_committed(write_ms, late_ms):
    world, started = await two_jobs(write_ms)
    await run_until(world, MINUTE + SECOND)
    assert started == [(1, MINUTE + late_ms), (2, MINUTE + late_ms)]


@pytest.mark.parametrize(
    ("crash_at", "state"), [(MINUTE - CLAIM_LEAD_MS - 1, "succeeded"), (WITHIN_LEAD, "interrupted")]
)
@virtual
async def test_only_a_crash_within_the_lead_costs_a_run_and_that_is_on_record(crash_at, state):
    world, _ = await two_jobs()
    await run_until(world, crash_at)
    world.crash()
    await world.run(SECOND)
    await world.load()
    assert states(world, 1) == [(MINUTE, state)]


@virtual
async def test_a_stop_within_the_lead_costs_nothing():
    world, started = await two_jobs()
    await run_until(world, WITHIN_LEAD)
    await world.page.leader.stop()
    await world.run(SECOND)
    await world.load()
    assert [job for job, _ in started] == [1, 2]
    assert states(world, 1) == [(MINUTE, "succeeded")]


@pytest.mark.parametrize("action", ["pause", "cancel", "delete"])
@pytest.mark.parametrize("crashes", [False, True])
@virtual
async def test_a_job_that_is_stopped_within_the_lead_does_not_run_and_its_neighbour_does(action, crashes):
    world, started = await two_jobs()
    await run_until(world, WITHIN_LEAD)
    assert not await world.act(action, 1)
    if crashes:
        await world.load()
    await world.run(SECOND)
    assert started == [(2, MINUTE)]
    assert states(world, 1) == []


@virtual
async def test_a_call_is_not_resumed_for_a_job_that_was_paused_within_the_lead():
    world = World()
    await world.load()
    await world.create("every 1m")
    await run_until(world, WITHIN_LEAD)
    await world.command("pause_all", paused=True)
    await world.load()
    await world.run(MINUTE)
    assert not world.sent and not world.records


@virtual
async def test_a_suspend_within_the_lead_leaves_the_time_to_the_missed_policy():
    world, started = await two_jobs()
    await run_until(world, WITHIN_LEAD)
    await world.jump(HOUR + 30 * SECOND)
    await world.load()
    assert states(world, 1) == [(MINUTE, "missed"), (HOUR + MINUTE, "succeeded")]
    assert len(started) == 2


@virtual
async def test_an_early_claim_that_fails_is_made_again_at_its_time():
    world, started = await two_jobs()
    world.page.storage.failing = True
    await run_until(world, WITHIN_LEAD)
    world.page.storage.failing = False
    await world.run(SECOND)
    assert started == [(1, MINUTE), (2, MINUTE)]


@virtual
async def test_claims_that_were_taken_back_do_not_pile_up():
    world, started = await two_jobs()
    for minute in range(10):
        await run_until(world, minute * MINUTE + WITHIN_LEAD)
        await world.command("edit", id=1, fields={"name": f"name {minute}"})
    await world.run(SECOND)
    assert len(started) == 20
    assert len(world.tables["claims"]) <= 3


@virtual
async def test_a_leader_that_takes_over_within_the_lead_resumes_no_call_before_its_time():
    world = World()
    world.call_ms = 0
    await world.load()
    await world.create("every 1m")
    await run_until(world, WITHIN_LEAD)
    sent_at, answer = [], world.answer
    world.answer = lambda order: sent_at.append(world.now() - START) or answer(order)
    await world.load()
    await world.run(SECOND)
    assert sent_at == [MINUTE]


@virtual
async def test_a_clock_that_is_set_back_within_the_lead_leaves_no_claim_for_a_crash_to_resume():
    world = World(beats=True)
    await world.load()
    await world.create("every 1m")
    await run_until(world, WITHIN_LEAD)
    await world.jump(-HOUR)
    await world.run(SECOND)
    await world.load()
    await world.run(MINUTE)
    assert not world.sent
    await run_until(world, MINUTE + 10 * SECOND)
    assert states(world, 1) == [(MINUTE, "succeeded")]


async def within_the_lead_of_a_call():
    world = World()
    await world.load()
    await world.create("every 1m")
    await run_until(world, WITHIN_LEAD)
    assert any(claimed != "[]" for claimed in world.tables["claims"].values())
    return world


@pytest.mark.parametrize("crashes", [False, True])
@virtual
async def test_a_key_that_is_locked_within_the_lead_holds_its_call_until_it_is_unlocked(crashes):
    world = await within_the_lead_of_a_call()
    world.page.leader.set_unlocked(frozenset())
    await world.run(0)
    if crashes:
        await world.load(unlocked=[])
    await world.run(10 * SECOND)
    assert not world.sent
    world.page.leader.set_unlocked(frozenset({world.operator}))
    await world.run(10 * SECOND)
    assert list(world.landed.values()) == [1]
    assert states(world, 1) == [(MINUTE, "succeeded")]


@virtual
async def test_a_backup_that_is_taken_and_restored_within_the_lead_leaves_the_call_to_be_made_once():
    world = await within_the_lead_of_a_call()
    await restore(world, await backup_of(world))
    assert world.now() < START + MINUTE
    await world.run(10 * SECOND)
    assert list(world.landed.values()) == [1]
    assert states(world, 1) == [(MINUTE, "succeeded")]


@pytest.mark.parametrize("crashes", [False, True])
@virtual
async def test_jobs_that_move_out_within_the_lead_make_their_call_only_in_their_new_home(crashes):
    old, new = await within_the_lead_of_a_call(), World()
    handover = await move_out(old)
    if crashes:
        await old.load()
    await new.load()
    await restore(new, handover)
    await new.run(10 * SECOND)
    assert not old.sent
    assert [(run.at - START, run.state) for run in stored_runs(new)] == [(MINUTE, "succeeded")]

"""The bounds on the history and on what is flagged, within which no job's runs push out another's."""

import asyncio

import pytest

from starwheel.api.queries import GetRun
from starwheel.api.replica import Replica
from starwheel.api.reports import report_of_range
from starwheel.model import tables
from starwheel.model.call import Outcome
from starwheel.model.ids import Due, RunId
from starwheel.model.run import Run, Tally
from starwheel.model.state import MAX_FLAGGED, State
from starwheel.ports import commit
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.persistence import retention
from support.treasury import Treasury, address
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual


@pytest.fixture
def five_kept(monkeypatch):
    monkeypatch.setattr(retention, "KEPT", dict.fromkeys(retention.KEPT, 5))


def ended(job, second, state="failed", **fields):
    at = START + second * SECOND
    return Run(RunId(job, Due(at)), "app", "job", state, ended=at, **fields)


async def record(world, runs):
    for run in runs:
        world.page.leader._writer.save_run(run)
    await world.run(0)


def stored(world, job):
    """In seconds since the start."""
    ids = map(tables.run_id_of, world.tables["runs"])
    return sorted((each.occasion.at - START) // SECOND for each in ids if each.job == job)


def counted_reads(world):
    storage, reads = world.page.storage, []
    count = storage.count
    storage.count = lambda *args: (reads.append(args), count(*args))[1]
    return reads


@virtual
async def test_a_job_that_keeps_failing_does_not_push_out_a_failed_payment(five_kept):
    world = World()
    await world.load()
    world.answer = lambda order: Outcome("failed")
    await world.create("every 30 days", name="payroll", start=START + SECOND)
    await world.create("every 1m", name="noise", max_failures=1_000)
    await world.run(HOUR + 30 * SECOND)
    assert (stored(world, 1), stored(world, 2)) == ([1], [60 * minute for minute in range(56, 61)])
    assert len(world.tables["calls"]) == 6


@virtual
async def test_short_lived_jobs_share_the_bound_of_their_series_whatever_it_is_called(five_kept):
    world = World()
    await world.load()
    names = ["a", "a/b", "a b", "~", "支払い \ud800"]
    for number, series in enumerate(names):
        await record(world, [ended(100 * number + job, job, series=series) for job in range(1, 9)])
    kept = sorted(tables.run_id_of(key).job for key in world.tables["runs"])
    assert kept == [100 * number + job for number in range(len(names)) for job in range(4, 9)]
    run = ended(1, 1, series=names[-1])
    assert "".join(tables.run_change(run.id, run).labels).isascii()


@virtual
async def test_a_slow_job_is_bounded_though_the_page_is_reloaded_after_each_run(monkeypatch):
    monkeypatch.setitem(retention.KEPT, "plain", 50)
    world = World()
    for day in range(200):
        await world.load()
        await record(world, [ended(1, day * DAY // SECOND, "succeeded")])
    assert 50 <= len(stored(world, 1)) < 90


@virtual
async def test_a_burst_of_a_thousand_jobs_counts_few_shelves():
    world = World()
    await world.load()
    reads = counted_reads(world)
    await record(world, [ended(job, 1, "succeeded") for job in range(1, 1_001)])
    assert 0 < len(reads) < 35


@pytest.mark.parametrize("how", ["waits", "under way"])
@virtual
async def test_a_run_whose_retry_is_asked_for_while_its_shelf_is_read_stays_with_its_calls(five_kept, how):
    world = World()
    storage = (await world.load()).storage
    world.answer = lambda order: Outcome("failed")
    await world.create("every 1m", max_failures=100)
    await world.run(5 * MINUTE + 30 * SECOND)
    await world.act("pause", 1)
    job, oldest, scan = world.job(1), RunId(1, Due(START + MINUTE)), storage.scan

    async def retried_meanwhile(*args):
        texts = await scan(*args)
        if how == "waits":
            job.retries = [oldest]
        else:
            job.run = LiveRun(oldest, "app", "job", round=1)
        return texts

    storage.scan = retried_meanwhile
    await record(world, [ended(1, 1_000 + second) for second in range(3)])
    assert stored(world, 1) == [60, 240, 300, 1_000, 1_001, 1_002]
    assert [key for key in world.tables["calls"] if key.startswith(str(oldest))] != []


@virtual
async def test_a_run_cannot_be_had_for_a_retry_once_its_drop_waits_to_be_written(five_kept):
    world = World()
    storage = (await world.load()).storage
    await record(world, runs := [ended(1, second) for second in range(5)])
    scan = storage.scan

    async def then_writes_fail(*args):
        storage.failing = True
        return await scan(*args)

    storage.scan = then_writes_fail
    await record(world, [ended(1, 5)])
    assert 0 in stored(world, 1)
    assert await world.send(GetRun(runs[0].id)) is None
    storage.failing = False
    await asyncio.sleep(2)
    assert (stored(world, 1), world.page.state.dropping) == ([1, 2, 3, 4, 5], set())


@virtual
async def test_only_unseen_trouble_is_held_in_memory_and_a_dropped_run_takes_its_calls(five_kept):
    world = World()
    await world.load()
    await world.create("every 1m", max_failures=100)
    await world.run(20 * MINUTE + 30 * SECOND)
    world.answer = lambda order: Outcome("failed")
    await world.run(3 * MINUTE)
    await world.command("dismiss", until=world.now() - 2 * MINUTE)
    for _ in range(2):
        assert sorted(run.at - START for run in world.page.state.flagged.values()) == [
            22 * MINUTE,
            23 * MINUTE,
        ]
        await world.load()
    assert (len(world.tables["runs"]), len(world.tables["calls"])) == (8, 8)


@pytest.mark.parametrize("kind", [State, Replica])
def test_what_is_flagged_is_bounded_at_the_cost_of_the_noisiest_job(kind):
    state, doubt = kind(), Tally(1, 0, 1, 0, "contract", "meter", "pay", "", None)
    spared = [ended(1, 0), ended(1, 1, "partial"), ended(2, 0, "unknown", tally=doubt)]
    noise = [ended(2, second) for second in range(2, 10_002)]
    for run in spared + noise:
        state.note_run(run)
        assert len(state.flagged) <= MAX_FLAGGED + 101
    assert {run.id for run in spared + noise[-2_900:]} <= state.flagged.keys()


@virtual
async def test_after_a_reload_a_failed_payment_is_flagged_beside_ten_thousand_newer_failures():
    world = World()
    page = await world.load()
    await world.run(4 * HOUR)
    await world.command("dismiss", until=START + SECOND)
    seen = [ended(1, 1), ended(4, 1)]
    unseen = [ended(1, 2), ended(1, 3), ended(30, 2, "missed"), ended(5, 2, series="app/pay")]
    noise = [ended(3, second) for second in range(4, 10_004)]
    await commit(page.storage, [tables.run_change(run.id, run) for run in seen + unseen + noise])
    state = (await world.load()).state
    await state.complete.wait()
    assert {run.id for run in state.flagged.values() if run.job != 3} == {run.id for run in unseen}
    assert noise[-1].id in state.flagged
    assert state.history_version <= MAX_FLAGGED, "so many were read"


@pytest.mark.parametrize("then_fails", [False, True])
@virtual
async def test_a_run_that_has_paid_is_never_dropped(five_kept, then_fails):
    async def pay(job):
        await job.pay("usd", address(0), "1")
        await job.invoke("meter", "snapshot", {"from": OPERATOR, "to": address(1), "amount": 0})
        assert not then_fails

    world = Treasury(lambda apps: apps.app("a").handler(pay))
    await world.load()
    world.page.apps.app("a").schedule(pay, "every 1m", max_runs=20)
    args = {"from": OPERATOR, "to": address(0), "amount": 100}
    await world.create("every 1m", contract="usd", function="transfer", args=args, max_runs=20)
    await world.run(HOUR)
    report = await report_of_range(world.send)
    assert sum(entry.payment.units for entry in report.entries) == world.received(1)[0] == 4_000

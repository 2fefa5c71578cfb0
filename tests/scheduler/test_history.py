"""The history as storage holds it: written in line with its size, and read a page at a time."""

import asyncio
import random

import pytest

from starwheel.api.queries import GetRun, ListCalls, ListRuns
from starwheel.model import tables
from starwheel.model.call import Outcome
from starwheel.model.history import RunFilter
from starwheel.model.ids import ByHand, Due, OnEvent, RunId
from starwheel.model.reasons import Why
from starwheel.model.run import Run
from starwheel.ports import commit
from starwheel.scheduler.persistence import retention
from support.virtual import run_virtual
from support.world import HOUR, MINUTE, SECOND, START, World, virtual


async def pay(job, payees):
    for payee in payees:
        await job.invoke("meter", "transfer", {"to": payee})


async def pay_together(job, payees):
    await asyncio.gather(*(job.invoke("meter", "transfer", {"to": payee}) for payee in payees))


async def paying(handler, count, *, stored=True):
    world = World(lambda apps: stored and apps.app("a").handler(handler))
    page = await world.load()
    world.answer = lambda order: Outcome("succeeded", 100, f"hash{order.id.step}x")
    page.apps.app("a").task(START, handler, [[f"payee {number}" for number in range(count)]])
    return world


@pytest.mark.parametrize("handler", [pay, pay_together])
def test_bytes_written_grow_in_line_with_a_runs_calls(handler):
    async def written(count):
        world, sizes = await paying(handler, count), []
        apply = world.page.storage.apply
        world.page.storage.apply = lambda changes: (
            sizes.extend(len(c.text or "") for c in changes),
            apply(changes),
        )
        await world.run(4 * HOUR)
        assert (world.landed.total(), world.history()) == (count, [(0, "succeeded", 1)])
        return sum(sizes)

    few, many = run_virtual(written(250)), run_virtual(written(2_500))
    assert many < 10.5 * few < 10.5 * 500_000


@pytest.mark.parametrize("stored", [True, False])
@virtual
async def test_calls_are_listed_in_order_and_found_by_any_hash_during_and_after_their_run(stored):
    world, run_id = await paying(pay, 120, stored=stored), RunId(1, Due(START))
    for wait, made in [(61 * 5 * SECOND - SECOND, 61), (HOUR, 120)]:
        await world.run(wait)
        pages = [await world.send(ListCalls(run_id, first)) for first in (0, 50, 100)]
        assert [call.id.step for page in pages for call in page] == list(map(str, range(made)))
        assert (await world.send(GetRun(run_id))).tally.calls == made
        for search, count in [("HASH57x transfer", 1), ("hash570x", 0)]:
            assert (await world.send(ListRuns(RunFilter(search=search)))).total == count


async def every_page(world, wanted, limit):
    page = await world.send(ListRuns(wanted, limit=limit))
    runs, total = [*page.runs], page.total
    while page.next:
        page = await world.send(ListRuns(wanted, page.next, limit))
        assert len(page.runs) <= limit
        runs += page.runs
    assert total in (None, len(runs))
    return runs, total


@virtual
async def test_pages_hold_what_a_search_of_everything_finds_whether_it_is_saved_or_not():
    chance, world = random.Random(1), World()
    page, runs = await world.load(), {}
    for _ in range(1_500):
        at = START - chance.randrange(400)
        run_id = RunId(chance.choice([1, 2, 11]), chance.choice([Due(at), ByHand(at), OnEvent(at, "7-1")]))
        state, cause = (
            chance.choice(["succeeded", "failed", "missed"]),
            chance.choice(["rare", *["usual"] * 300]),
        )
        runs[run_id] = Run(run_id, "app", "job", state, ended=START, cause=Why.TEXT(text=cause))
    *saved, one, two = runs.values()
    await commit(page.storage, [tables.run_change(run.id, run) for run in saved])
    page.storage.failing = True
    for run in (one, two):
        page.leader._writer.save_run(run)
    filters = [{}, {"job": 1}, {"state": "failed"}, {"state": "trouble"}, {"job": 11, "state": "missed"}]
    filters += [
        {"search": "RARE"},
        {"since": START - 200, "until": START - 100},
        {"job": 2, "until": START - 399},
    ]
    for fields in filters:
        wanted = RunFilter(**fields)
        matching = [
            run for run in runs.values() if wanted.admits(run) and wanted.search.lower() in str(run.cause)
        ]
        for limit in (7, 200):
            found, total = await every_page(world, wanted, limit)
            assert sorted(str(run.id) for run in found) == sorted(str(run.id) for run in matching) != []
            assert [run.at for run in found] == sorted((run.at for run in matching), reverse=True)
            assert total is not None or fields.keys() in ({"search"}, {"job", "state"})


@virtual
async def test_runs_are_listed_newest_first_with_the_one_under_way():
    world = World()
    await world.load()
    await world.create("every 1h", name="second", start=START + SECOND, max_runs=1)
    await world.create("every 1m")
    await world.run(MINUTE)
    world.answer = lambda order: Outcome("failed", cause=Why.TEXT(text="Too early"))
    await world.run(MINUTE + SECOND)

    async def states(**wanted):
        return [run.state for run in (await world.send(ListRuns(RunFilter(**wanted)))).runs]

    assert await states() == ["running", "failed", "succeeded"]
    assert await states(job=1) == ["succeeded"]
    assert await states(state="trouble") == await states(search="early") == ["failed"]


@virtual
async def test_only_unseen_trouble_is_held_in_memory_and_a_dropped_run_takes_its_calls(monkeypatch):
    monkeypatch.setattr(retention, "KEPT_ON_EACH_SHELF", 5)
    world = World()
    await world.load()
    await world.create("every 1m", max_failures=100)
    await world.run(20 * MINUTE + 30 * SECOND)
    world.answer = lambda order: Outcome("failed")
    await world.run(3 * MINUTE)
    await world.command("dismiss", until=world.now() - 2 * MINUTE)
    for _ in range(2):
        assert [run.at - START for run in world.page.state.flagged.values()] == [22 * MINUTE, 23 * MINUTE]
        await world.load()
    assert (len(world.tables["runs"]), len(world.tables["calls"])) == (8, 8)


@pytest.mark.parametrize("write", range(1, 5))
@virtual
async def test_a_crash_while_a_page_only_jobs_call_is_being_filed_leaves_it_resolvable(write):
    world = await paying(pay, 1, stored=False)
    world.answer = lambda order: Outcome("unknown")
    await world.run(3 * SECOND)
    await world.load()
    world.crash_at_write = (world.writes + write, True)
    await world.run(MINUTE)
    world.crash_at_write = None
    await world.load()
    await world.run(MINUTE)
    assert [run.state for run in world.page.state.flagged.values()] == ["unknown"]
    await world.command("resolve", call_id=f"1@{START}#0", landed=True)
    assert world.history() == [(0, "succeeded", 1)]

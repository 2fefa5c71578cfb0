"""The history as storage holds it: written in line with its size, and read a page at a time."""

import asyncio
import random

import pytest

from starwheel import strkeys
from starwheel.api.queries import GetRun, ListCalls, ListRuns
from starwheel.model import search, tables
from starwheel.model.actions import Invoke
from starwheel.model.call import Call, Outcome
from starwheel.model.history import RunFilter
from starwheel.model.ids import ByHand, CallId, Due, OnEvent, RunId
from starwheel.model.reasons import Why
from starwheel.model.run import Run, Tally
from starwheel.model.settings import Payer
from starwheel.model.words import shortened
from starwheel.ports import commit
from starwheel.scheduler.live import LiveRun
from support.virtual import run_virtual
from support.world import HOUR, METER, MINUTE, OPERATOR, SECOND, START, World, virtual

HASH = "3e805a" + "12ab" * 13 + "77119b"
PAYEE = strkeys.encode("G", bytes(range(32)))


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
        for text, count in [("HASH57x transfer", 1), ("hash570x", 0)]:
            assert (await world.send(ListRuns(RunFilter(search=text)))).total == count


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
    assert world.history() == [(0, "partial", 1)], "its handler was cut off, and may have had more to pay"


@virtual
async def test_undecided_times_are_listed_and_counted():
    world = World()
    await world.load()
    await world.create("every 1h", missed="ask")
    await world.run(HOUR + MINUTE)
    await world.jump(3 * HOUR + 10 * MINUTE)
    [question] = world.job(1).questions
    runs, total = await every_page(world, RunFilter(), 1)
    assert ([run.state for run in runs], total) == (["asking", "succeeded"], 2)
    assert [run.id for run in (await world.send(ListRuns(RunFilter(state="asking")))).runs] == [question.id]
    assert (await world.send(GetRun(question.id))).state == "asking"


@virtual
async def test_a_run_that_is_being_retried_is_listed_and_counted_once_as_under_way():
    world = World()
    page = await world.load()
    await world.create("every 1h")
    runs = [Run(RunId(1, Due(START - age)), "app", "job", "partial", ended=START) for age in range(1, 201)]
    await commit(page.storage, [tables.run_change(run.id, run) for run in runs])
    world.job(1).run = LiveRun(runs[-1].id, "app", "job", round=1)
    for state, expected in [
        ("", ["partial"] * 199 + ["running"]),
        ("trouble", ["partial"] * 199),
        ("running", ["running"]),
    ]:
        listed, total = await every_page(world, RunFilter(state=state), 50)
        assert ([run.state for run in listed], total) == (expected, len(expected))


FOUND_IN_BOTH = [
    *("pay", "PAY 7", "ransf", "meter.transfer", "rent", "1200", "9912345678", "991234", "operator"),
    *(METER, METER[:8], shortened(METER), f"{shortened(METER)}.transfer", f"{METER}.transfer"),
    *(OPERATOR, shortened(OPERATOR), PAYEE, PAYEE.lower(), PAYEE[:6], shortened(PAYEE)),
]
FOUND_IN_NEITHER = [
    *("Pay 12", "345", "amount", "elsewhere", PAYEE[10:30], PAYEE[:3], HASH[6:20], "ab12"),
    PAYEE[:20] + "A" * 20 + PAYEE[40:],  # It is shown just as the payee is.
]


@pytest.mark.parametrize("contract", ["meter", METER])
@virtual
async def test_jobs_and_runs_are_searched_by_one_rule(contract):
    world = World()
    settings = (await world.load()).state.settings
    settings.aliases["testnet"] = {"elsewhere": METER}
    world.answer = lambda order: Outcome("succeeded", 100, HASH)
    args = {"to": PAYEE, "amount": 1200, "notes": [{"for": "Rent", "invoice": 9912345678}]}
    await world.create("every 1h", name="Pay 7", contract=contract, function="transfer", args=args)
    await world.run(HOUR + MINUTE)

    async def finds(text):
        page = await world.send(ListRuns(RunFilter(search=text)))
        return search.matches_job(world.job(1), text, settings), bool(page.runs)

    expected = dict.fromkeys(FOUND_IN_BOTH, (True, True)) | dict.fromkeys(FOUND_IN_NEITHER, (False, False))
    expected |= dict.fromkeys([HASH, "3e805a", "3e805a…119b", "3E805A...119B"], (False, True))
    assert {text: await finds(text) for text in expected} == expected
    assert search.matches_job(world.job(1), ["pay", "hour"], settings, "Every hour")


@pytest.mark.parametrize(
    ("name", "text", "found"),
    [
        ("Pay 120", "Pay 12", True),
        ("Pay 4412077", "Pay 12", False),
        ("INV-4412077", "inv-44", True),
        ("Pay 3e805a…119b", "Pay 119", False),
        (f"Pay ({HASH})", "3e805a…119b", True),
        (f"Pay ({HASH})", "Pay 12", False),
    ],
)
def test_short_numbers_are_found_in_names_but_not_in_their_hashes_or_long_numbers(name, text, found):
    run = Run(RunId(1, Due(START)), "app", name)
    assert (search.missing_from_run(search.words_of(text), run) == []) == found


def test_a_search_ends_though_an_argument_contains_itself():
    args = ["rent"]
    args.append(args)
    run = Run(RunId(1, Due(START)), "app", "job", args=args)
    assert search.missing_from_run(["rent", "fee"], run) == ["fee"]


@virtual
async def test_a_search_that_must_read_calls_reads_only_so_much_at_a_time_and_goes_on():
    world = World()
    storage, changes, read = (await world.load()).storage, [], []
    for age in range(100):
        run_id = RunId(1, Due(START - age))
        calls = [
            Call(CallId(run_id, str(n)), n, Invoke(METER, "pay", {"to": f"p{age}x{n}"}), Payer(), START)
            for n in range(40)
        ]
        changes += [tables.call_change(run_id, call.position, call) for call in calls]
        changes.append(tables.run_change(run_id, Run(run_id, "app", "job", "failed", tally=Tally.of(calls))))
    await commit(storage, changes)
    scan = storage.scan

    async def counting(*args):
        read.extend(texts := await scan(*args))
        return texts

    storage.scan = counting
    wanted = RunFilter(search="p99x17")
    page = await world.send(ListRuns(wanted))
    assert (page.runs, page.total) == ([], None)
    assert len(read) < 1_100
    assert [run.at for run in (await every_page(world, wanted, 50))[0]] == [START - 99]

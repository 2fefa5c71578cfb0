"""A move: no time runs twice and none is lost, whatever the other side already holds."""

import asyncio
import random
from collections import Counter

import pytest

from starwheel import Refused, strkeys
from starwheel.api import commands
from starwheel.api.backups import stop_for_move
from starwheel.model.reasons import Doubt, Fault, Restoring, Why
from starwheel.schedules import to_iso
from support.backups import (
    backup_of,
    codes,
    handover_of,
    move_out,
    named,
    prepared,
    restore,
    sender,
    stored_runs,
)
from support.networked import NetworkedWorld
from support.service_world import NetworkedServiceWorld, ServiceWorld
from support.world import DAY, HOUR, METER, MINUTE, SECOND, START, World, virtual

HOURLY = {"name": "job", "schedule": "every 1h", "contract": "meter", "function": "snapshot", "missed": "all"}


async def running(**fields):
    world = World()
    await world.load()
    await world.command("create", job=HOURLY | fields)
    await world.run(2 * HOUR + SECOND)
    return world


async def service(jobs=None, handlers=lambda _: None):
    world = ServiceWorld(handlers)
    world.jobs = jobs
    await world.load()
    return world


def hours(*worlds):
    return [(order.id.run.occasion.at - START) / HOUR for world in worlds for order in world.sent]


@pytest.mark.parametrize(
    ("missed", "ran"), [("all", [1, 2, 3, 4, 5]), ("latest", [1, 4, 5]), ("skip", [1, 5])]
)
@virtual
async def test_the_times_of_a_move_follow_the_missed_policy(missed, ran):
    tab = await running(missed=missed)
    file = await move_out(tab)
    await tab.load()
    await tab.run(2 * HOUR + 30 * MINUTE)
    assert named(tab, "job").held.code is Why.HANDED_OVER
    target = await service()
    assert (Restoring.AT_ONCE in codes(await restore(target, file))) == (missed != "skip")
    await target.run(HOUR)
    assert hours(tab, target) == ran
    assert sum(run.count for run in stored_runs(target)) == 5
    assert {run.state for run in stored_runs(target)} <= {"succeeded", "missed"}


@virtual
async def test_giving_up_loses_no_time_and_after_the_handover_must_be_confirmed():
    tab = await running()
    await stop_for_move(sender(tab))
    assert "being moved" in (await tab.act("run_now", 1))[0]
    await tab.run(2 * HOUR)
    await tab.send(commands.GiveUpMove())
    await tab.run(MINUTE)
    assert hours(tab) == [1, 2, 3, 4]
    file = await move_out(tab)
    with pytest.raises(Refused, match="taken here"):
        await prepared(tab, file)
    with pytest.raises(Refused) as refusal:
        await tab.send(commands.GiveUpMove())
    assert refusal.value.cause.code is Doubt.HANDED_OVER
    await tab.send(commands.GiveUpMove(confirmed=True))
    target = await service()
    await restore(target, await backup_of(tab))
    for world in (tab, target):
        with pytest.raises(Refused, match="taken back"):
            await prepared(world, file)


@virtual
async def test_a_handover_is_restored_once_however_often_it_is_taken():
    tab, target = await running(), await service()
    first, second = await move_out(tab), await move_out(tab)
    pending = await prepared(target, first)
    await restore(target, second)
    await target.act("delete", 1)
    await target.load()
    with pytest.raises(Refused, match="restored here already"):
        await prepared(target, first)
    with pytest.raises(Refused):
        await pending.confirm()


@virtual
async def test_a_stale_handover_arrives_paused_with_its_times_missed():
    tab = await running()
    file = await move_out(tab)
    await tab.run(DAY + MINUTE)
    target = await service()
    assert Restoring.STALE_HANDOVER in codes(await restore(target, file))
    assert named(target, "job").state == "paused"
    await target.act("resume", 1)
    await target.run(MINUTE)
    assert (target.sent, named(target, "job").missed) == ([], 25)
    [report] = await target.send(commands.Retry([stored_runs(target)[-1].id]))
    assert report.said.code is Doubt.RESTORED


@virtual
async def test_it_waits_for_a_handler_and_one_that_is_not_waited_for_arrives_paused():
    async def slow(job):
        await asyncio.sleep(600)
        await job.invoke("meter", "snapshot", {})

    def handlers(apps):
        apps.app("a").handler(slow)

    for is_patient in (True, False):
        tab, target, heard = World(handlers), await service(handlers=handlers), []
        await tab.load()
        await tab.create("every 1h", kind="handler", app="a", contract="", function="slow", timeout_ms=None)
        tab.page.apps.app("a").task(tab.now() + DAY, lambda job: None, name="closure")
        await tab.run(named(tab, "job").next_at - tab.now() + MINUTE)
        stopping = asyncio.ensure_future(stop_for_move(sender(tab), heard.append))
        await tab.run(5 * SECOND)
        assert heard[0] == ["job"]
        with pytest.raises(Refused, match="Still at work"):
            await handover_of(tab)
        await stopping if is_patient else stopping.cancel()
        done = await restore(target, await handover_of(tab, confirmed=not is_patient))
        await tab.run(20 * MINUTE)
        assert (Restoring.LEFT_BEHIND in codes(done), named(target, "closure")) == (True, None)
        expected = ("active", "succeeded", 1) if is_patient else ("paused", "interrupted", 0)
        assert (named(target, "job").state, stored_runs(target)[0].state, len(tab.sent)) == expected


@virtual
async def test_questions_and_pauses_go_on():
    tab = await running(missed="ask")
    await tab.command("create", job=HOURLY | {"name": "paused"})
    await tab.act("pause", 2)
    await tab.run(MINUTE)
    await tab.jump(3 * HOUR + 30 * MINUTE)
    target = await service()
    target.clock_error = tab.clock_error
    await restore(target, await move_out(tab))
    [question] = named(target, "job").questions
    await target.command("decide", id=1, at=question.at, choice="all")
    await target.run(MINUTE)
    assert (hours(tab, target), named(target, "paused").state) == ([1, 2, 3, 4, 5], "paused")


@virtual
async def test_a_job_waits_for_what_the_service_lacks_and_pauses_if_a_name_means_another():
    tab, target = await running(), await service()
    payer, other = strkeys.encode("G", bytes([1]) * 32), strkeys.encode("C", bytes([1]) * 32)
    await tab.command("register_key", key="payer", address=payer, scope="any")
    await tab.command("set_network", name="net", url="https://rpc.invalid", passphrase="Net")
    await tab.command("register_key", key="any", address=strkeys.encode("G", bytes([2]) * 32), scope="any")
    await tab.command("set_alias", network="sandbox", alias="mine", contract=METER)
    await target.command("set_alias", network="sandbox", alias="mine", contract=other)
    await target.load([target.operator, strkeys.encode("G", bytes([2]) * 32)])
    tab.page.apps.app("a").handler(hours)
    for name, fields in {
        "key": {"owner": "payer"},
        "url": {"owner": "any", "network": "net", "contract": METER},
        "code": {"kind": "handler", "app": "a", "contract": "", "function": "hours"},
        "alias": {"contract": "mine"},
        "approval": {"approved": ["meter.pay(mine, up to i128:5)"]},
    }.items():
        await tab.command("create", job=HOURLY | fields | {"name": name})
    done = await restore(target, await move_out(tab))
    waits = [Why.KEY_UNDECLARED, Why.NO_URL, Why.NO_HANDLER]
    assert [note.because.code for note in done.notes if note.code is Restoring.WAITS] == waits
    assert [named(target, name).held.code for name in ("key", "url", "code")] == waits
    for name in ("alias", "approval"):
        assert named(target, name).fault.because.code is Why.OTHER_MEANING


@virtual
async def test_a_namesake_from_the_job_file_takes_the_progress_and_keeps_the_files_word():
    tab = await running(max_runs=4)
    file = await move_out(tab)
    await tab.run(HOUR + MINUTE)
    target = await service([HOURLY | {"max_runs": 4, "function": "count"}])
    await restore(target, file)
    await target.load()
    await target.run(5 * HOUR)
    assert hours(tab, target) == [1, 2, 3, 4]
    assert {order.operation.function for order in target.sent} == {"count"}
    assert (len(target.page.state.jobs), named(target, "job").state) == (1, "done")


@virtual
async def test_a_namesake_that_has_run_meanwhile_goes_on_and_the_gap_is_on_record():
    tab = await running(max_runs=4)
    file = await move_out(tab)
    await tab.run(2 * HOUR + MINUTE)
    target = await service([HOURLY | {"max_runs": 4}])
    await target.run(HOUR)
    assert Restoring.RAN_HERE_TOO in codes(await restore(target, file))
    await target.run(9 * HOUR)
    assert hours(tab, target) == [1, 5, 6, 7]
    assert [(run.state, run.count) for run in stored_runs(target)][1:3] == [("missed", 1), ("missed", 2)]


@pytest.mark.parametrize("first_at_the_service", [False, True])
@virtual
async def test_a_task_that_start_up_code_makes_in_both_places_pays_once(first_at_the_service):
    worlds = []

    async def pay(job):
        await job.invoke("meter", "transfer", {})

    def handlers(apps):
        app = apps.app("a")
        app.handler(pay)
        app.on_start(lambda: app.task(worlds[0].now() + HOUR, pay))

    worlds.append(tab := World(handlers))
    await tab.load()
    await tab.run(MINUTE if first_at_the_service else 2 * HOUR)
    file = await move_out(tab)
    target = await service(handlers=handlers)
    await target.run(2 * HOUR if first_at_the_service else MINUTE)
    await restore(target, file)
    await target.load()
    await target.run(DAY)
    assert len(tab.sent + target.sent) == 1


@pytest.mark.parametrize("deletes_the_trial", [False, True])
@virtual
async def test_a_move_after_a_trial_restore(deletes_the_trial):
    tab, target = await running(max_runs=7), await service()
    trial = await backup_of(tab)
    await tab.run(HOUR + MINUTE)
    await restore(target, trial)
    await tab.run(HOUR)
    if deletes_the_trial:
        await target.act("delete", 1)
    await restore(target, await move_out(tab))
    await target.run(DAY)
    assert hours(tab, target) == [1, 2, 3, 4, 5, 6, 7]
    assert [run.state for run in stored_runs(target)] == ["succeeded"] * 7
    assert not target.page.state.flagged and not target.page.state.unresolved


@pytest.mark.parametrize("write", [1, 2, 3, 4])
@virtual
async def test_a_crash_just_after_a_call_has_gone_back_leaves_its_time_owed(write):
    tab = NetworkedWorld()
    await tab.load()
    await tab.command("create", job=HOURLY | {"args": {"meter": "m", "at": "{{at}}"}})
    tab.set_outage(True)
    await tab.run(2 * HOUR + MINUTE)
    tab.crash_at_write = tab.writes + write, True
    asyncio.ensure_future(tab.send(commands.BeginMove()))  # noqa: RUF006
    await tab.run(MINUTE)
    tab.set_outage(False)
    tab.crash_at_write = None
    await tab.load()
    await tab.run(MINUTE)
    assert (stored_runs(tab), tab.tables["journal"]) == ([], {})
    await tab.send(commands.GiveUpMove())
    await tab.run(MINUTE)
    assert [run.state for run in stored_runs(tab)] == ["succeeded"] * 2


async def twice(job):
    for step in "ab":
        await job.invoke("meter", "snapshot", {"meter": f"handler_{step}", "at": int(job.at().timestamp())})


def is_replayed_no_more(job):
    return job.run and job.run.resumes >= 3 and not job.definition.action.always_calls


@pytest.mark.parametrize("seed", range(12))
@virtual
async def test_a_move_at_any_moment_through_crashes_lands_each_time_once(seed):
    dice, end = random.Random(seed), START + 12 * MINUTE
    tab, target = NetworkedWorld(), NetworkedServiceWorld()
    target.model = tab.model
    tab.handlers = target.handlers = lambda apps: apps.app("a").handler(resume=True)(twice)
    await tab.load()
    periods = {"fast": 20, "slow": 45, "slower": 90, "handler": 60}
    for name, seconds in periods.items():
        action = {"args": {"meter": name, "at": "{{at}}"}}
        if name == "handler":
            action = {"kind": "handler", "app": "a", "contract": "", "function": "twice"}
        await tab.create(
            f"every {seconds}s", name=name, missed="all", overlap="queue", end=to_iso(end), **action
        )

    async def despite_crashes(world, work):
        """Does it again after each crash, as the operator would."""
        while True:
            crashes = dice.random() < 0.6 and not any(
                map(is_replayed_no_more, world.page.state.jobs.values())
            )
            world.crash_at_write = (
                (world.writes + dice.randint(1, 6), dice.random() < 0.5) if crashes else None
            )
            task = asyncio.ensure_future(work())
            while not (task.done() or world.page.dead):
                await world.run(dice.randint(1, 900))
            world.crash_at_write = None
            if world.page.dead:
                task.cancel()
                await world.load()
            elif task.done():
                return task.result()

    async def restore_unless_done():
        if not target.page.state.jobs:
            await restore(target, file)

    for _ in range(3):
        await despite_crashes(tab, lambda: tab.run(dice.randint(1, 2 * MINUTE)))
    file = await despite_crashes(tab, lambda: move_out(tab))
    await tab.run(dice.randint(0, 3 * MINUTE))
    await tab.load()
    await target.load()
    await despite_crashes(target, restore_unless_done)
    await despite_crashes(target, lambda: target.run(MINUTE))
    await target.run(30 * MINUTE)

    for name, seconds in periods.items():
        times = list(range(START + seconds * SECOND, end + 1, seconds * SECOND))
        runs = stored_runs(target, name)
        assert [(run.at, run.state) for run in runs] == [(at, "succeeded") for at in times]
        assert not any(run.cause and run.cause.find(Fault.DONE_ELSEWHERE) for run in runs)
        for meter in ("handler_a", "handler_b") if name == "handler" else (name,):
            assert list(Counter(tab.landed_for(meter)).values()) == [1] * len(times)
    assert tab.faults == target.faults == []

"""An ordinary backup: what it holds, and what a restore makes of it beside what is there."""

import asyncio
import json

import pytest

from starwheel import Refused, strkeys
from starwheel.api import commands, queries
from starwheel.errors import StorageFailed
from starwheel.model.audit import Caller
from starwheel.model.call import Outcome
from starwheel.model.job import FILE_AT_SOURCE
from starwheel.model.reasons import Doubt, Restoring, Why
from starwheel.scheduler.persistence import retention
from starwheel.schedules import to_iso
from support.backups import backup_of, codes, named, prepared, records_of, restore, stored_runs
from support.networked import NetworkedWorld
from support.payroll import REFUSED
from support.service_world import NetworkedServiceWorld, ServiceWorld
from support.world import DAY, HOUR, METER, MINUTE, SECOND, START, World, virtual

PAYER = strkeys.encode("G", bytes([1]) * 32)


async def loaded(kind=World, *args):
    world = kind(*args)
    await world.load()
    return world


async def with_settings():
    world = await loaded()
    await world.command("set_network", name="net", url="https://rpc.invalid/APIKEY", passphrase="Net")
    await world.command("set_alerts", heartbeat_url="", webhook_url="https://hook.invalid/APIKEY")
    await world.command("set_alias", network="net", alias="meter", contract=METER)
    await world.command("register_key", key="payer", address=PAYER, scope="any")
    await world.command("set_budget", key="payer", stroops=77)
    await world.command("set_channels", payer={"key": "payer", "network": "net"}, count=4)
    await world.load([world.operator, PAYER])
    await world.create("every 1h", name="pay", network="net", owner="payer", max_runs=10)
    return world


@pytest.mark.parametrize("home", [World, ServiceWorld])
@virtual
async def test_all_but_the_urls_arrives_and_the_times_since_are_taken_to_have_run(home):
    source = await with_settings()
    await source.run(3 * HOUR + MINUTE)
    file = await backup_of(source)
    assert b"APIKEY" not in file and b"://" not in file
    await source.run(2 * HOUR)
    target = await loaded(home)
    await target.create("every 1d", name="own")
    writes, pending = target.writes, await prepared(target, file)
    assert target.writes == writes
    assert str(pending.preview.summary[-1]) == "Taken to have run since the backup: 2 times of 1 job."
    assert await pending.confirm() == pending.preview
    await target.load()

    job, settings = named(target, "pay"), target.page.state.settings
    assert "1 aliased contract." in " ".join(map(str, pending.preview.summary))
    assert (job.id, job.state, job.note.code, job.fault) == (2, "paused", Why.RESTORED, Why.RESTORED())
    assert (job.runs, job.next_at) == (named(source, "pay").runs, named(source, "pay").next_at)
    runs = stored_runs(target, "pay")
    assert [(run.job, run.state, run.count) for run in runs] == [(2, "succeeded", 1)] * 3 + [
        (2, "skipped", 2)
    ]
    [call] = await target.send(queries.ListCalls(runs[0].id))
    assert (call.id.run, call.hash) == (runs[0].id, "ab")
    assert (settings.networks["net"], settings.aliases["net"]) == ("Net", {"meter": METER})
    assert settings.keys["payer"] == source.page.state.settings.keys["payer"]
    assert (settings.declared is None) == (home is World)
    trail = [str(entry.did) for entry in await target.send(queries.ListAudit())]
    assert "Created “pay”." in trail and trail[0].startswith("Restored a backup")
    assert not target.tables["receipts"] and not target.sent


@virtual
async def test_restoring_twice_or_into_the_source_changes_nothing():
    source = await with_settings()
    gone = await source.create("every 1h", name="gone")
    await source.run(2 * HOUR + MINUTE)
    await source.act("delete", gone)
    await source.create("every 30d", name="not yet")
    file, target = await backup_of(source), await loaded()
    await source.command("edit", id=1, fields={"name": "renamed"})
    await source.run(HOUR)
    await restore(target, file)
    await source.run(HOUR)
    for world in (source, target):
        before = [dict(world.tables[table]) for table in ("jobs", "runs", "calls")]
        assert not (await restore(world, file)).changes
        assert [world.tables[table] for table in ("jobs", "runs", "calls")] == before


@virtual
async def test_a_job_that_was_deleted_by_mistake_comes_back_with_one_history():
    world = await loaded()
    await world.create("every 1h")
    await world.run(2 * HOUR + MINUTE)
    file = await backup_of(world)
    await world.act("delete", 1)
    await restore(world, file)
    assert [run.job for run in stored_runs(world)] == [named(world, "job").id] * 2
    assert len(world.tables["calls"]) == 2


@virtual
async def test_a_call_in_flight_is_unknown_and_an_old_failure_needs_a_second_thought():
    source = await loaded()
    source.answer = lambda _: REFUSED
    await source.create("every 1h")
    await source.run(2 * HOUR + SECOND)
    target = await loaded()
    assert Restoring.UNDER_WAY in codes(await restore(target, await backup_of(source)))
    failed, unknown = stored_runs(target)
    assert (failed.state, unknown.state) == ("failed", "unknown")
    assert target.page.state.flagged.keys() == {failed.id, unknown.id}
    [report] = await target.send(commands.Retry([failed.id]))
    assert report.said.code is Doubt.RESTORED
    await target.command("resolve", call_id=f"{unknown.id}#0", landed=True)
    await target.send(commands.Retry([failed.id], confirmed=True))
    await target.run(MINUTE)
    assert [run.state for run in stored_runs(target)] == ["succeeded"] * 2
    assert len(target.sent) == 1


@virtual
async def test_a_later_backup_brings_the_retry_that_was_made_since():
    source, target = await loaded(), await loaded()
    source.answer = lambda _: REFUSED
    await source.create("every 1d")
    await source.run(DAY + MINUTE)
    await restore(target, await backup_of(source))
    source.answer = lambda _: Outcome("succeeded", 1, "cd")
    await source.send(commands.Retry([stored_runs(source)[0].id]))
    await source.run(MINUTE)
    await restore(target, await backup_of(source))
    assert ([run.state for run in stored_runs(target)], target.page.state.flagged) == (["succeeded"], {})


@virtual
async def test_the_newer_of_two_backups_holds_in_either_order():
    async def count(job, number):
        job.set_args([number + 1])
        job.again_in("hours", 1)

    source = await loaded(World, lambda apps: apps.app("a").handler(count))
    source.page.apps.app("a").task(source.now(), count, [0], name="job")
    await source.run(HOUR + MINUTE)
    older = await backup_of(source)
    await source.run(2 * HOUR)
    newer = await backup_of(source)
    await source.run(2 * HOUR)
    for files in ((older, newer), (newer, older)):
        target = await loaded()
        for file in files:
            await restore(target, file)
        job = named(target, "job")
        assert (job.definition.action.args, job.runs, job.next_at) == ([4], 6, named(source, "job").next_at)
        assert [(run.state, run.count) for run in stored_runs(target)] == [("succeeded", 1)] * 4 + [
            ("skipped", 2)
        ]


@virtual
async def test_a_single_time_that_was_waiting_its_turn_does_not_pass_for_done():
    source, target = await loaded(), await loaded()
    await source.create(to_iso(START + HOUR))
    await source.load(unlocked=[])
    await source.run(2 * HOUR)
    await source.act("pause", 1)
    target.page.leader._planner.started = False
    await restore(target, await backup_of(source))
    await target.load()
    assert (named(target, "job").state, stored_runs(target)[0].state) == ("failed", "missed")


@virtual
async def test_what_was_owed_is_on_record_and_does_not_run():
    source = await loaded()
    await source.create("every 1h", name="all", missed="all")
    await source.create("every 1h", name="ask", missed="ask")
    await source.create(to_iso(START + 6 * HOUR), name="once")
    await source.jump(4 * HOUR + 30 * MINUTE)
    file = await backup_of(source)
    await source.run(2 * HOUR)
    target = await loaded()
    await restore(target, file)
    target.clock_error = source.clock_error
    assert sum(run.count for run in stored_runs(target, "all")) == 4
    assert [(run.state, run.count) for run in stored_runs(target, "ask")] == [("missed", 4)]
    await target.act("resume", 1, 2)
    await target.run(MINUTE)
    assert not target.sent

    late = await loaded()
    late.clock_error = source.clock_error
    assert Restoring.NO_TIME_LEFT in codes(await restore(late, file))
    assert named(late, "once").state == "cancelled"


@virtual
async def test_a_network_with_another_passphrase_is_refused():
    file, target = await backup_of(await with_settings()), await loaded()
    await target.command("set_network", name="net", url="https://rpc.invalid", passphrase="Other")
    with pytest.raises(Refused, match="'Net' in the backup, and 'Other' here"):
        await prepared(target, file)


@virtual
async def test_a_declared_job_travels_without_its_file_and_is_taken_over_again():
    source, target = ServiceWorld(), await loaded(ServiceWorld)
    source.jobs = [{"name": "job", "schedule": "every 1h", "contract": "meter", "function": "snapshot"}]
    await source.load()
    await source.run(HOUR + MINUTE)
    file = await backup_of(source)
    assert b"/etc/jobs.json" not in json.dumps([each for each in records_of(file) if "job" in each]).encode()
    await restore(target, file)
    assert named(target, "job").source == FILE_AT_SOURCE
    tab = await loaded()
    await restore(tab, file)
    assert not (named(tab, "job").source or named(tab, "job").startup_key)
    target.jobs = source.jobs
    await target.load()
    assert (named(target, "job").source, named(target, "job").runs) == ("/etc/jobs.json", 1)


@virtual
async def test_the_days_fees_travel_and_the_last_ledger_does_not():
    source, target = await loaded(NetworkedWorld), await loaded(NetworkedWorld)
    await source.create("every 1h", args={"meter": "m", "at": 1})
    await source.run(HOUR + MINUTE)
    await restore(target, await backup_of(source))
    spent = {key: text for key, text in source.tables["accounts"].items() if key.startswith("spent/")}
    assert spent == target.tables["accounts"] != source.tables["accounts"]
    assert spent


@pytest.mark.parametrize("home", [NetworkedWorld, NetworkedServiceWorld])
@virtual
async def test_a_running_home_counts_what_the_source_has_spent_once_and_on_top_of_its_own(home):
    def fees(world):
        [text] = [text for key, text in world.tables["accounts"].items() if key.startswith("spent/")]
        return json.loads(text)["fees"]

    source, target = await loaded(home), await loaded(home)
    await source.create("every 1h", name="there", args={"meter": "m", "at": 1}, max_runs=3)
    await target.create("every 2h", name="here", args={"meter": "m", "at": 1})
    await source.run(3 * HOUR + MINUTE)
    there, here, file = fees(source), fees(target), await backup_of(source)
    for _ in range(2):
        await restore(target, file)
    await target.run(HOUR)
    assert fees(target) == there + 2 * here


@pytest.mark.parametrize("commits", [False, True])
@virtual
async def test_a_crash_leaves_all_of_a_restore_or_none(commits):
    source = await with_settings()
    for number in range(50):
        await source.create("every 1h", name=f"job {number}")
    await source.run(2 * HOUR + MINUTE)
    file, found = await backup_of(source), set()
    for write in (1, 2):
        target = await loaded()
        pending = await prepared(target, file)
        target.crash_at_write = target.writes + write, commits
        asyncio.ensure_future(pending.confirm())  # noqa: RUF006
        await target.run(SECOND)
        await target.load()
        state = target.page.state
        found.add((len(state.jobs), len(target.tables["runs"]), "payer" in state.settings.keys))
    assert (51, 102, True) in found <= {(0, 0, False), (51, 102, True)}


@virtual
async def test_a_full_disk_allows_a_backup_and_puts_a_restore_off():
    source, target = await with_settings(), await loaded()
    await source.run(HOUR + MINUTE)
    source.page.storage.failing = target.page.storage.failing = True
    await source.run(HOUR)
    with pytest.raises(StorageFailed):
        await restore(target, await backup_of(source))
    assert not target.tables["jobs"]
    target.page.storage.failing = False
    await target.run(MINUTE)
    assert [run.state for run in stored_runs(target)] == ["succeeded", "skipped"]


@pytest.mark.parametrize("home", [World, ServiceWorld])
@virtual
async def test_a_backup_taken_slowly_under_load_is_whole(home, monkeypatch):
    monkeypatch.setitem(retention.KEPT, "calls", 20)
    source = await loaded(home)
    source.call_ms = 700
    for number in range(20):
        await source.create("every 1s", name=f"job {number}")
    await source.run(MINUTE)
    send = source.send

    async def slowly(request):
        await asyncio.sleep(3.3)
        return await send(request)

    source.send, progress = slowly, []
    file = await backup_of(source, lambda *counts: progress.append(counts))
    source.crash()
    assert len(progress) > 5 and progress[-1][0] == progress[-1][1]
    target = await loaded()
    await restore(target, file)
    [about] = [each["about"] for each in records_of(file) if "about" in each]
    for job in target.page.state.listed():
        runs = stored_runs(target, job.definition.name)
        times = [at for run in runs for at in range(run.at, run.last_at + 1, SECOND)]
        assert times[-20:] == list(range(job.last_due - 19 * SECOND, job.last_due + 1, SECOND))
        assert all(run.at > about["taken_at"] - SECOND for run in runs if run.state != "succeeded")
        for run in runs:
            assert len(await target.send(queries.ListCalls(run.id))) == (run.state != "skipped")


@virtual
async def test_a_viewer_gets_no_backup_and_a_piece_can_be_asked_for_again():
    world = await with_settings()
    for request in (queries.BeginBackup(), queries.BeginUpload(), commands.BeginMove()):
        with pytest.raises(Refused, match="viewer"):
            await world.page.leader.dispatcher.send(request, Caller("v", may_change=False))
    backup = await world.send(queries.BeginBackup())
    assert await world.send(queries.ReadBackup(backup, 0)) == await world.send(queries.ReadBackup(backup, 0))
    with pytest.raises(Refused, match="out of turn"):
        await world.send(queries.ReadBackup(backup, 2))
    await world.run(HOUR)
    with pytest.raises(Refused, match="Begin again"):
        await world.send(queries.ReadBackup(backup, 0))

"""Jobs that run on events, in files, exports, backups and moves."""

import json
import re
from pathlib import Path

import pytest

from starwheel import Refused
from starwheel.model.reasons import Declared, Keeping, Restoring, Why
from support.backups import backup_of, codes, move_out, named, restore
from support.keepers import DEPOSITS, KeeperService, KeeperWorld, fewer_than
from support.model_network import CONTRACT, TOKEN
from support.world import HOUR, MINUTE, virtual

ON_DEPOSIT = {
    "name": "job",
    "on": DEPOSITS,
    "contract": "meter",
    "function": "snapshot",
    "args": {"meter": "deposit", "at": "{{event.amount}}"},
}


async def second_home(first, home=KeeperWorld, jobs=None):
    second = home(model=first.model)
    second.jobs = jobs
    await second.load()
    return second


async def pay(world, *amounts):
    world.deposit(*amounts)
    await world.run(3 * MINUTE)


def keeping_accounts(monkeypatch, world):
    monkeypatch.setattr(world.model, "create_account", lambda address: None)


@pytest.mark.parametrize("jobs", [None, [ON_DEPOSIT]], ids=["empty", "declared there too"])
@virtual
async def test_a_handover_goes_on_from_the_same_event(jobs, monkeypatch):
    old = KeeperWorld()
    await old.on_deposit()
    keeping_accounts(monkeypatch, old)
    await pay(old, 1)
    handover = await move_out(old)
    await pay(old, 2, 3)
    new = await second_home(old, KeeperService, jobs)
    assert Restoring.EVENTS_GO in codes(await restore(new, handover))
    await pay(new, 4)
    assert new.swept() == [1, 2, 3, 4]


@virtual
async def test_a_restored_or_imported_copy_runs_no_event_that_its_original_may_have(monkeypatch):
    old = KeeperWorld()
    await old.on_deposit()
    keeping_accounts(monkeypatch, old)
    await pay(old, 1)
    backup, [export] = await backup_of(old), await old.command("export")
    await pay(old, 2)
    restored, imported = await second_home(old), await second_home(old)
    await restore(restored, backup)
    await imported.command("import", jobs=[export | {"name": "copy", "args": {"meter": "copy", "at": 1}}])
    await pay(old, 3)
    old.crash()
    old.model._nonces.clear()  # As after a day, the ledger would not refuse them a second time.
    await restored.act("resume", named(restored, "job").id)
    await imported.act("resume", named(imported, "copy").id)
    await pay(restored, 4)
    assert (restored.swept(), restored.swept("copy")) == ([1, 2, 3, 4], [1])
    assert [run.cause.because.code for run in restored.runs() if not run.event] == [Keeping.COPY]


@virtual
async def test_an_older_backup_does_not_take_a_job_back():
    world = KeeperWorld()
    await world.on_deposit()
    await pay(world, 1)
    backup = await backup_of(world)
    await pay(world, 2)
    await restore(world, backup)
    await pay(world, 3)
    assert (world.swept(), named(world, "job").state) == ([1, 2, 3], "active")


@virtual
async def test_a_declared_job_keeps_its_place_through_starts_and_changes():
    world = KeeperService()
    world.jobs = [ON_DEPOSIT]
    await world.load()
    await pay(world, 1)
    await world.stop()
    await pay(world, 2)
    world.jobs = [ON_DEPOSIT | {"only_if": fewer_than(1)}]
    await world.load()
    await pay(world, 3)
    assert (world.swept(), await world.apply(world.jobs)) == ([1, 2, 3], [])
    assert await world.apply([], confirmed=True) == [Declared.REMOVED]
    await pay(world, 4)
    assert await world.apply(world.jobs) == [Declared.BROUGHT_BACK]
    await pay(world, 5)
    assert world.swept() == [1, 2, 3, 5]
    with pytest.raises(Refused, match="between a schedule and an event"):
        await world.apply([ON_DEPOSIT | {"on": None, "schedule": "every 1m", "args": {}}])


@pytest.mark.parametrize(
    "fields",
    [{"on": DEPOSITS | {"contract": "coin"}}, {"only_if": fewer_than(1) | {"contract": "coin"}}],
    ids=["event", "condition"],
)
@virtual
async def test_an_alias_that_is_only_watched_is_in_use_and_must_mean_the_same_after_a_move(fields):
    old, new = KeeperWorld(), KeeperWorld()
    for world, contract in ((old, TOKEN), (new, CONTRACT)):
        await world.load()
        await world.command("set_alias", network="sandbox", alias="coin", contract=contract)
    await old.on_deposit(**fields)
    with pytest.raises(Refused, match="uses 'coin'"):
        await old.command("remove_alias", network="sandbox", alias="coin")
    await restore(new, await move_out(old))
    assert named(new, "job").note.because.code is Why.OTHER_MEANING


@virtual
async def test_the_manuals_jobs_run():
    page = (Path(__file__).parents[2] / "docs/keepers.md").read_text("utf-8")
    world = KeeperService()
    files = re.findall(r"^```json\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    world.jobs = [job for text in files for job in json.loads(text)["jobs"]]
    await world.load()
    world.deposit(5, to=world.operator)
    await world.run(HOUR + MINUTE)
    assert [run.value for run in world.runs("Snapshots so far")] == [3]
    assert (world.swept("m1"), world.swept()) == ([1, 1, 1], [5])

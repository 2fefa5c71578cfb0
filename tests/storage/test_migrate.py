"""What holds for any migration: all or nothing, once, and never on newer data."""

import json
import subprocess
import sys
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from starwheel.errors import Refused, StorageFailed
from starwheel.model import migrations
from starwheel.model.migrations import FORMAT, NEWER, migrate
from starwheel.ports import Change
from storage.format_1 import AT, STORED, Migrated, old_call, old_job, old_run, released_store
from support.virtual import MemoryStorage, run_virtual


def contents(storage):
    return {name: dict(records) for name, records in storage.tables.items() if records}


def calls_made_on(storage):
    watched = Mock(wraps=storage)
    run_virtual(migrate(watched))
    return [name for name, _, _ in watched.method_calls]


def test_a_fresh_store_is_only_stamped():
    assert contents(Migrated(MemoryStorage()).storage) == {"settings": {"format": str(FORMAT)}}


def test_it_writes_once_and_the_next_start_costs_one_get():
    storage = released_store()
    assert calls_made_on(storage).count("write") == 1
    assert calls_made_on(storage) == ["get"]


def test_a_current_store_imports_no_step():
    script = """
import sys
from starwheel.model.migrations import migrate
from support.virtual import MemoryStorage, run_virtual
storage = MemoryStorage()
run_virtual(migrate(storage))
run_virtual(migrate(storage))
print([name for name in sys.modules if ".migrations.from_" in name])
"""
    path = f"import sys; sys.path[:0] = {sys.path!r}"
    assert subprocess.check_output([sys.executable, "-c", path + script], text=True) == "[]\n"


def test_a_failed_write_changes_nothing_and_the_next_start_migrates():
    storage = released_store()
    storage.failing = True
    with pytest.raises(StorageFailed):
        Migrated(storage)
    assert contents(storage) == contents(released_store())
    storage.failing = False
    assert contents(Migrated(storage).storage) == contents(Migrated(released_store()).storage)


def test_newer_data_is_refused_and_untouched():
    storage = released_store()
    storage.tables["settings"]["format"] = str(FORMAT + 1)
    before = contents(storage)
    with pytest.raises(Refused) as refusal:
        Migrated(storage)
    assert (str(refusal.value), contents(storage)) == (NEWER, before)


@pytest.mark.parametrize(
    ("table", "key", "text"),
    [
        ("settings", "format", "two"),
        ("settings", "format", "0"),
        ("settings", "networks", '{"main": "https://rpc.example/SECRET"}'),
        ("settings", "next_id", '"SECRET"'),
        ("jobs", "3", '{"id": 3, "next_'),
        ("jobs", "3", json.dumps(old_job(3, kind="payout"))),
        ("jobs", "3", json.dumps(old_job(3, state="asleep"))),
        ("history", f"1@{AT}", "null"),
        ("history", f"1@{AT}", json.dumps(old_run(state="lost"))),
        ("history", f"1@{AT}", json.dumps(old_run(calls=[old_call(status="perhaps", fee=0)]))),
        ("journal", f"6@{AT}#0", '{"format": 1}'),
    ],
    ids=lambda value: value[:12],
)
def test_an_unreadable_record_is_named_and_nothing_changes(table, key, text):
    storage = released_store()
    storage.tables[table][key] = text
    before = contents(storage)
    with pytest.raises(Refused, match=f"the record '{key}' in the table '{table}' cannot be read") as refusal:
        Migrated(storage)
    assert "SECRET" not in str(refusal.value)
    assert contents(storage) == before


def with_unknown_field(text):
    return json.dumps(json.loads(text) | {"added_later": 1})


def test_an_old_record_with_an_unknown_field_is_migrated():
    storage = released_store()
    for table in ("jobs", "history", "journal"):
        storage.tables[table] = {key: with_unknown_field(text) for key, text in STORED[table].items()}
    assert contents(Migrated(storage).storage) == contents(Migrated(released_store()).storage)


def test_a_current_record_with_an_unknown_field_opens():
    store = Migrated(released_store())
    jobs = store.storage.tables["jobs"]
    jobs["4"] = with_unknown_field(jobs["4"])
    assert store.job(4).definition.name == "weekly"


def test_a_later_step_sees_the_changes_of_the_one_before_and_shares_its_write(monkeypatch):
    async def upgrade(draft):
        counts = [len(await draft.read(table)) for table in ("history", "runs")]
        draft.add(Change("settings", "seen", json.dumps(counts)))

    monkeypatch.setitem(sys.modules, f"{migrations.__name__}.later", SimpleNamespace(upgrade=upgrade))
    monkeypatch.setitem(migrations._STEPS, FORMAT, "later")
    monkeypatch.setattr(migrations, "FORMAT", FORMAT + 1)
    storage = released_store()
    assert calls_made_on(storage).count("write") == 1
    assert [storage.tables["settings"][key] for key in ("seen", "format")] == ["[0, 2]", str(FORMAT + 1)]

"""What SQLite adds to the storage contract, which tests/storage runs on it."""

import asyncio
import contextlib
import sqlite3

import pytest

from starwheel import Refused
from starwheel.ports import Change, commit
from starwheel.service.sqlite import Sqlite
from starwheel.service.state_folder import StateFolder


def test_every_commit_is_synced(tmp_path):
    with contextlib.closing(Sqlite(tmp_path / "db")) as database:
        settings = [
            database._connection.execute(f"PRAGMA {name}").fetchone() for name in ("synchronous", "fullfsync")
        ]
    assert settings == [(2,), (1,)]  # FULL, also on macOS.


def test_a_read_sees_every_write_that_began_before_it(tmp_path):
    async def main():
        async with StateFolder(tmp_path).storage() as storage:
            writes = [commit(storage, [Change("jobs", "1", str(number))]) for number in range(50)]
            assert await storage.get("jobs", "1") == "49"
            await asyncio.gather(*writes)

    asyncio.run(main())
    with contextlib.closing(sqlite3.connect(tmp_path / "starwheel.db")) as other:
        assert other.execute("SELECT text FROM records").fetchall() == [("49",)]
    assert (tmp_path / "starwheel.db").stat().st_mode & 0o077 == 0


def test_a_file_that_is_no_database_is_refused_and_left_as_it_is(tmp_path):
    async def main():
        async with StateFolder(tmp_path).storage():
            pass

    (tmp_path / "starwheel.db").write_text("notes " * 100)
    with pytest.raises(Refused, match="not a database"):
        asyncio.run(main())
    assert (tmp_path / "starwheel.db").read_text() == "notes " * 100

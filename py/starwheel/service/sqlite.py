"""The tables of `Storage` in one SQLite file. Every method blocks, and every commit is synced."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path

from starwheel.ports import Change, Range, Table
from starwheel.service.storage import LABELLED, latest_of

_SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA fullfsync = ON;
PRAGMA journal_size_limit = 16000000;
CREATE TABLE IF NOT EXISTS records (
    tab TEXT NOT NULL, key TEXT NOT NULL, text TEXT NOT NULL, PRIMARY KEY (tab, key)
);
CREATE TABLE IF NOT EXISTS labels (label TEXT PRIMARY KEY, key TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS labels_by_key ON labels (key);
"""

_BY_KEY = "FROM records WHERE tab = :table AND key > :after AND key < :before"
_BY_LABEL = "WHERE label > :after AND label < :before"


class Sqlite:
    def __init__(self, path: Path) -> None:
        self._connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._connection.executescript(_SCHEMA)

    def read(self, table: Table) -> dict[str, str]:
        return dict(self._connection.execute("SELECT key, text FROM records WHERE tab = ?", [table]))

    def get(self, table: Table, key: str) -> str | None:
        rows = self._connection.execute("SELECT text FROM records WHERE tab = ? AND key = ?", [table, key])
        return next((text for (text,) in rows.fetchall()), None)

    def scan(self, table: Table, within: Range, limit: int) -> list[str]:
        source = f"{_BY_KEY} ORDER BY key"
        if within.of_labels:  # CROSS keeps the planner from walking the records instead.
            join = "labels CROSS JOIN records ON tab = :table AND records.key = labels.key"
            source = f"FROM {join} {_BY_LABEL} ORDER BY label"
        values = {"table": table, "limit": limit, **within._asdict()}
        return [text for (text,) in self._connection.execute(f"SELECT text {source} LIMIT :limit", values)]

    def count(self, table: Table, within: Range) -> int:
        source = f"FROM labels {_BY_LABEL}" if within.of_labels else _BY_KEY
        [[count]] = self._connection.execute(
            f"SELECT count(*) {source}", {"table": table, **within._asdict()}
        )
        return int(count)

    def write(self, changes: Sequence[Change]) -> None:
        latest = latest_of(changes)
        labelled = [change for change in latest if change.table == LABELLED]
        with self._connection as connection:
            connection.execute("BEGIN IMMEDIATE")
            each = connection.executemany
            each(
                "DELETE FROM records WHERE tab = ? AND key = ?", [it[:2] for it in latest if it.text is None]
            )
            each(
                "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (tab, key) DO UPDATE SET text = ?3",
                [it[:3] for it in latest if it.text is not None],
            )
            each("DELETE FROM labels WHERE key = ?", [[it.key] for it in labelled])
            each(
                "INSERT INTO labels VALUES (?, ?)",
                [(label, it.key) for it in labelled for label in it.labels],
            )

    def close(self) -> None:
        self._connection.close()

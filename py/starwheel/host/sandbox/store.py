"""The state file: ledger entries, and the history within the retention window."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from stellar_sdk import xdr

from starwheel.errors import Refused

FORMAT = 3

_EVENTS = """
CREATE TABLE events (
    id TEXT PRIMARY KEY, ledger INTEGER NOT NULL, close_time INTEGER NOT NULL, hash BLOB NOT NULL,
    succeeded INTEGER NOT NULL, type TEXT NOT NULL, contract TEXT NOT NULL, topics TEXT NOT NULL,
    value TEXT NOT NULL
) WITHOUT ROWID;
CREATE INDEX events_by_ledger ON events (ledger);
"""

_SCHEMA = f"""
BEGIN;
{_EVENTS}
CREATE TABLE entries (
    key BLOB PRIMARY KEY, data BLOB NOT NULL, modified INTEGER NOT NULL, live_until INTEGER,
    temporary INTEGER NOT NULL
);
CREATE INDEX expiring_entries ON entries (live_until) WHERE temporary;
CREATE TABLE ledgers (sequence INTEGER PRIMARY KEY, close_time INTEGER NOT NULL, previous_hash BLOB NOT NULL);
CREATE TABLE transactions (
    hash BLOB PRIMARY KEY, inner_hash BLOB NOT NULL, ledger INTEGER NOT NULL, close_time INTEGER NOT NULL,
    position INTEGER NOT NULL, succeeded INTEGER NOT NULL, soroban INTEGER NOT NULL,
    inclusion_fee INTEGER NOT NULL, envelope BLOB NOT NULL, result BLOB NOT NULL, meta BLOB NOT NULL
);
CREATE INDEX transactions_by_inner_hash ON transactions (inner_hash);
CREATE INDEX transactions_by_ledger ON transactions (ledger, position);
INSERT INTO ledgers VALUES (0, 0, zeroblob(32));
PRAGMA user_version = {FORMAT};
COMMIT;
"""

# Format 1 gave entries 7 days. Restoring a contract at mainnet's rent costs more than a job's default
# fee ceiling, so jobs would stop within the week: its entries get the 120 days that a new one has.
_FROM_FORMAT_1 = """
BEGIN;
UPDATE entries SET live_until = max(live_until, (SELECT max(sequence) FROM ledgers) + 2073599)
WHERE live_until IS NOT NULL AND NOT temporary;
PRAGMA user_version = 2;
COMMIT;
"""

_FROM_FORMAT_2 = f"BEGIN; {_EVENTS} PRAGMA user_version = 3; COMMIT;"


class Entry(NamedTuple):
    data: bytes  # LedgerEntryData
    modified: int
    live_until: int | None = None

    def is_live(self, sequence: int) -> bool:
        return self.live_until is None or self.live_until >= sequence


class Ledger(NamedTuple):
    sequence: int
    close_time: int
    previous_hash: bytes


class Landed(NamedTuple):
    """A transaction in a ledger. Without a fee bump, its two hashes are equal."""

    hash: bytes
    inner_hash: bytes
    ledger: int
    close_time: int
    position: int
    succeeded: bool
    soroban: bool
    inclusion_fee: int
    envelope: bytes
    result: bytes
    meta: bytes


class StoredEvent(NamedTuple):
    id: str
    ledger: int
    close_time: int
    hash: bytes
    succeeded: bool  # Its transaction.
    type: str
    contract: str
    topics: str  # Each in base64, with spaces between them.
    value: str


class Entries(Protocol):
    def get(self, key: bytes) -> Entry | None:
        """The entry under a LedgerKey, even if it has expired."""


class Store:
    """The last closed ledger. Only `commit` changes it, and wholly or not at all."""

    def __init__(self, file: Path, retention: int) -> None:
        self._retention = retention
        self._db = _open(file)
        self.oldest, self.latest = self._ledger_range()

    def close(self) -> None:
        self._db.close()

    def get(self, key: bytes) -> Entry | None:
        query = "SELECT data, modified, live_until FROM entries WHERE key = ?"
        row = self._db.execute(query, [key]).fetchone()
        return Entry(*row) if row else None

    def transaction(self, either_hash: bytes) -> Landed | None:
        query = "SELECT * FROM transactions WHERE hash = :hash OR inner_hash = :hash"
        row = self._db.execute(query, {"hash": either_hash}).fetchone()
        return Landed(*row) if row else None

    def latest_transactions(self) -> list[Landed]:
        query = "SELECT * FROM transactions WHERE ledger = ? ORDER BY position"
        return [Landed(*row) for row in self._db.execute(query, [self.latest.sequence])]

    def inclusion_fees(self, ledgers: int, *, soroban: bool) -> list[int]:
        query = "SELECT inclusion_fee FROM transactions WHERE ledger > ? AND soroban = ? ORDER BY 1"
        return [fee for (fee,) in self._db.execute(query, [self.latest.sequence - ledgers, soroban])]

    def events(self, first: str, before: str) -> Iterator[StoredEvent]:
        query = "SELECT * FROM events WHERE id >= ? AND id < ? ORDER BY id"
        return map(StoredEvent._make, self._db.execute(query, [first, before]))

    def commit(
        self,
        ledger: Ledger,
        entries: Mapping[bytes, Entry | None],
        landed: Sequence[Landed],
        events: Iterable[StoredEvent] = (),
    ) -> None:
        written = [(key, *entry, _is_temporary(key)) for key, entry in entries.items() if entry]
        removed = [(key,) for key, entry in entries.items() if not entry]
        forgotten = max(ledger.sequence - self._retention, 0)
        with self._db as db:
            db.execute("INSERT INTO ledgers VALUES (?, ?, ?)", ledger)
            db.executemany("INSERT INTO transactions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", landed)
            db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", events)
            db.executemany("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", written)
            db.executemany("DELETE FROM entries WHERE key = ?", removed)
            db.execute("DELETE FROM entries WHERE temporary AND live_until < ?", [ledger.sequence])
            db.execute("DELETE FROM ledgers WHERE sequence <= ?", [forgotten])
            db.execute("DELETE FROM transactions WHERE ledger <= ?", [forgotten])
            db.execute("DELETE FROM events WHERE ledger <= ?", [forgotten])
        self.oldest, self.latest = self._ledger_range()

    def _ledger_range(self) -> tuple[Ledger, Ledger]:
        oldest = self._db.execute("SELECT * FROM ledgers ORDER BY sequence LIMIT 1").fetchone()
        latest = self._db.execute("SELECT * FROM ledgers ORDER BY sequence DESC LIMIT 1").fetchone()
        return Ledger(*oldest), Ledger(*latest)


def _is_temporary(key: bytes) -> bool:
    data = xdr.LedgerKey.from_xdr_bytes(key).contract_data
    return data is not None and data.durability == xdr.ContractDataDurability.TEMPORARY


def _open(file: Path) -> sqlite3.Connection:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o600)  # It holds the arguments of every call.
    db = sqlite3.connect(file, timeout=0)
    try:
        _prepare(db, file)
    except BaseException:
        db.close()
        raise
    return db


def _prepare(db: sqlite3.Connection, file: Path) -> None:
    # The lock is held until the file is closed: two sandboxes would each close their own ledgers.
    db.execute("PRAGMA locking_mode = EXCLUSIVE")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise Refused(
            f"The sandbox's state in {file} is from a newer Starwheel (format {version}) and was left "
            "untouched. Upgrade Starwheel, or move that file away to start a new sandbox."
        )
    # A commit then survives a kill without making the event loop wait for the disk.
    db.execute("PRAGMA journal_mode = WAL")
    db.execute("PRAGMA synchronous = NORMAL")
    if version == 0:
        db.executescript(_SCHEMA)
    else:
        for step in (_FROM_FORMAT_1, _FROM_FORMAT_2)[version - 1 :]:
            db.executescript(step)

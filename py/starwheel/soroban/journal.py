"""The durable record of each call. An envelope is committed here before it is first sent."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starwheel.calls import Call, Outcome
from starwheel.ports import Change, Storage, completion
from starwheel.soroban import records


@dataclass(frozen=True)
class Attempt:
    """One signed transaction, with all that is needed to prove what became of it."""

    envelope: str
    hashes: list[str]
    lane: int
    source: str
    sequence: int
    max_time: int
    signed_ledger: int  # It can only be in a later one.
    signed_time: int  # When that ledger closed.
    fee: int  # The most that it can cost.
    final: bool  # Its success is the call's.
    value: Any  # The call's result, unless a contract returns it.


@dataclass
class Entry:
    call: Call
    prepared: bool = False  # Signed before the call was due.
    attempt: Attempt | None = None  # The one transaction that may still land.
    outcome: Outcome | None = None
    fee: int = 0
    sent_at: int | None = None
    hash: str | None = None  # Of the last transaction that landed,
    ledger: int = 0  # and where.
    steps: int = 0  # Transactions that landed on the way to the final one,
    failures: int = 0  # that landed and failed,
    misses: int = 0  # and that never landed.


class Journal:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._stored: set[str] = set()

    def __contains__(self, id: str) -> bool:
        return id in self._stored

    async def load(self) -> list[Entry]:
        entries = []
        for text in (await self._storage.read("journal")).values():
            fields = records.decode(text)
            attempt = fields.pop("attempt")
            entries.append(Entry(**fields, attempt=attempt and Attempt(**attempt)))
        self._stored = {entry.call["id"] for entry in entries}
        return sorted(entries, key=lambda entry: entry.call["due"])

    async def save(self, entry: Entry, together: Sequence[Change] = ()) -> None:
        text = records.encode(**vars(entry) | {"attempt": entry.attempt and vars(entry.attempt)})
        await asyncio.shield(self._write(entry.call["id"], text, together))

    def drop(self, id: str) -> asyncio.Future[None]:
        """Begin at once. If it fails, the next `load` finds the entry again, which is harmless."""
        return self._write(id, None, ())

    def _write(self, id: str, text: str | None, together: Sequence[Change]) -> asyncio.Future[None]:
        def note(write: asyncio.Future[None]) -> None:
            if not write.cancelled() and not write.exception():
                (self._stored.discard if text is None else self._stored.add)(id)

        changes: Sequence[Change] = [("journal", id, text), *together]
        write = completion(self._storage.write, changes)
        write.add_done_callback(note)
        return write

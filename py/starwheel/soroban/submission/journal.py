"""The durable record of each call. An envelope is committed here before it is first sent.

The fields of `Entry` and `Attempt` are a stored format, which `model.migrations` also writes.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from starwheel.model.call import Order, Outcome
from starwheel.model.codec import decode, encode
from starwheel.model.ids import CallId
from starwheel.ports import Change, Storage, commit
from starwheel.soroban.transactions.nonce import Signature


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
    signature: Signature | None = None
    memo: Any = None  # Its plan's.
    spends: dict[str, int] = field(default_factory=dict)  # Units by token.


@dataclass
class Entry:
    order: Order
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
    overruns: int = 0  # Of the failures, those for want of resources.
    memo: Any = None  # Of the last of the steps.
    shown: Signature | None = None  # Spans those that have left this process, and may have been used.
    verdict: Outcome | None = None  # The outcome, if they expire unused.
    spends: dict[str, int] = field(default_factory=dict)  # Units by token, while its signature could be used.


class Journal:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._stored: set[CallId] = set()

    def __contains__(self, call_id: CallId) -> bool:
        return call_id in self._stored

    async def load(self) -> list[Entry]:
        entries = [decode(text, Entry) for text in (await self._storage.read("journal")).values()]
        self._stored = {entry.order.id for entry in entries}
        return sorted(entries, key=lambda entry: entry.order.due)

    async def save(self, entry: Entry, together: Sequence[Change]) -> None:
        await asyncio.shield(self._write(entry.order.id, encode(entry), together))

    def drop(self, call_id: CallId) -> asyncio.Future[None]:
        """Begin at once. If it fails, the next `load` finds the entry again, which is harmless."""
        return self._write(call_id, None, ())

    def _write(self, call_id: CallId, text: str | None, together: Sequence[Change]) -> asyncio.Future[None]:
        def note(write: asyncio.Future[None]) -> None:
            if not write.cancelled() and not write.exception():
                (self._stored.discard if text is None else self._stored.add)(call_id)

        write = commit(self._storage, [Change("journal", str(call_id), text), *together])
        write.add_done_callback(note)
        return write

"""The clock and the storage, as every layer sees them. Each home supplies its own, and so do the tests."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol

from starwheel.errors import StorageFailed

#: Wall time, in milliseconds since the epoch.
Clock = Callable[[], int]

#: `history` is where format 1 kept its runs. Only the migration reads it.
Table = Literal[
    "jobs",
    "claims",
    "runs",
    "calls",
    "settings",
    "receipts",
    "audit",
    "access",
    "alerts",
    "journal",
    "accounts",
    "footprints",
    "history",
]

#: Hears that a transaction has committed, or why it has not.
Ended = Callable[[StorageFailed | None], None]


class Change(NamedTuple):
    table: Table
    key: str
    text: str | None  # JSON, so that no integer passes through a JavaScript number. None deletes.
    labels: tuple[str, ...] = ()  # Further keys that a record in `runs` is found by. No two share one.


class Range(NamedTuple):
    """The ASCII keys that lie strictly between two others, or the labels that do."""

    after: str
    before: str
    of_labels: bool = False


class Storage(Protocol):
    async def read(self, table: Table) -> dict[str, str]:
        """The whole table, by key."""

    async def get(self, table: Table, key: str) -> str | None: ...

    async def scan(self, table: Table, within: Range, limit: int) -> list[str]:
        """The first records of a range, in its order. The limit is 1 or more."""

    async def count(self, table: Table, within: Range) -> int: ...

    def write(self, changes: Sequence[Change], then: Ended) -> None:
        """Begin one atomic, durable write at once. Writes that share a table commit in order.

        `then` is called afterwards. A future's callback would be later still, by as much as a frame.
        """


def new_future() -> "asyncio.Future[Any]":
    """Pyodide's `create_future` adds a callback of its own, and so a trip through the event loop."""
    return asyncio.Future(loop=asyncio.get_running_loop())


def completion(begin: Callable[[Ended], object]) -> "asyncio.Future[None]":
    """Begins a transaction now. The future ends with its commit, or with `StorageFailed`."""
    future = new_future()

    def ended(failure: StorageFailed | None) -> None:
        if future.cancelled():
            return
        if failure:
            future.set_exception(failure)
        else:
            future.set_result(None)

    begin(ended)
    return future


def commit(storage: Storage, changes: Sequence[Change]) -> "asyncio.Future[None]":
    return completion(partial(storage.write, changes))

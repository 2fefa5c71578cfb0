"""What the core asks of the world around it. The browser supplies these, and so do the simulations."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Literal, Protocol, TypeVar

from starwheel.errors import StorageFailed

T = TypeVar("T")

#: Wall time, in milliseconds since the epoch.
Clock = Callable[[], int]

Table = Literal["jobs", "claims", "history", "settings", "journal", "accounts"]

#: A table, a key and the record's JSON text, or None to delete it. Records are text so that no
#: integer passes through a JavaScript number.
Change = tuple[Table, str, str | None]

#: Hears that a transaction has committed, or why it has not.
Ended = Callable[[StorageFailed | None], None]


class Storage(Protocol):
    async def read(self, table: Table) -> dict[str, str]: ...

    def write(self, changes: Sequence[Change], then: Ended) -> None:
        """Begin one atomic, durable write at once. Writes that share a table commit in order.

        `then` is called afterwards. A future's callback would be later still, by as much as a frame.
        """


def completion(begin: Callable[[T, Ended], None], what: T) -> asyncio.Future[None]:
    """`await completion(storage.write, changes)` waits for the commit, or raises `StorageFailed`."""
    future: asyncio.Future[None] = asyncio.Future()

    def ended(failure: StorageFailed | None) -> None:
        if future.cancelled():
            return
        if failure:
            future.set_exception(failure)
        else:
            future.set_result(None)

    begin(what, ended)
    return future

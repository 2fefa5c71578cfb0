"""What the core asks of the world around it. The browser supplies these, and so do the simulations."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Literal, Protocol

#: Wall time, in milliseconds since the epoch.
Clock = Callable[[], int]

Table = Literal["jobs", "claims", "history", "settings", "journal", "accounts"]

#: A table, a key and the record's JSON text, or None to delete it. Records are text so that no
#: integer passes through a JavaScript number.
Change = tuple[Table, str, str | None]


class Storage(Protocol):
    async def read(self, table: Table) -> dict[str, str]: ...

    def write(self, changes: Sequence[Change]) -> Awaitable[None]:
        """Begin one atomic, durable write at once. Writes that share a table commit in order.

        Awaiting the result waits for the commit, or raises `StorageFailed`.
        """

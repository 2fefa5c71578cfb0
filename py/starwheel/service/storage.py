"""`Storage` on a database that blocks. One thread does all its work, in the order in which it was asked."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context
from typing import Protocol, TypeVar

from starwheel.errors import StorageFailed
from starwheel.ports import Change, Ended, Range, Table

T = TypeVar("T")

LABELLED: Table = "runs"


class LeadLost(Exception):
    """The database is no longer this process's. Whether the last write has committed is not known."""


class Database(Protocol):
    def read(self, table: Table) -> dict[str, str]: ...
    def get(self, table: Table, key: str) -> str | None: ...
    def scan(self, table: Table, within: Range, limit: int) -> list[str]: ...
    def count(self, table: Table, within: Range) -> int: ...
    def write(self, changes: Sequence[Change]) -> None: ...
    def close(self) -> None: ...


def latest_of(changes: Sequence[Change]) -> list[Change]:
    """Of each record."""
    return list({change[:2]: change for change in changes}.values())


class ThreadedStorage:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._loop = asyncio.get_running_loop()
        self._thread = ThreadPoolExecutor(1, "storage")
        self._gathered: list[tuple[Sequence[Change], Ended]] = []
        self._writing = False
        #: From then on nothing is answered, as if the process had died. "It failed" could be untrue.
        self.lost: asyncio.Future[LeadLost] = self._loop.create_future()

    async def read(self, table: Table) -> dict[str, str]:
        return await self.ask(lambda: self._database.read(table))

    async def get(self, table: Table, key: str) -> str | None:
        return await self.ask(lambda: self._database.get(table, key))

    async def scan(self, table: Table, within: Range, limit: int) -> list[str]:
        return await self.ask(lambda: self._database.scan(table, within, limit))

    async def count(self, table: Table, within: Range) -> int:
        return await self.ask(lambda: self._database.count(table, within))

    def write(self, changes: Sequence[Change], then: Ended) -> None:
        """Those that come during a commit share the next one, since a sync costs more than its records."""
        self._gathered.append((changes, then))
        if not self._writing:
            self._write_gathered()

    async def close(self) -> None:
        await self.ask(self._database.close)
        self._thread.shutdown()

    def _write_gathered(self) -> None:
        writes, self._gathered, self._writing = self._gathered, [], True
        changes = [change for each, _ in writes for change in each]

        def ended(commit: "asyncio.Future[None]") -> None:
            if isinstance(error := commit.exception(), LeadLost):
                self._lose(error)
                return
            self._writing = self._writing and commit is not self._latest
            if self._gathered and not self._writing:
                self._write_gathered()
            for _, then in writes:
                # Each in a callback of its own, so that one that raises does not silence the others.
                self._loop.call_soon(then, StorageFailed(str(error)) if error else None)

        self._latest = self._run(lambda: self._database.write(changes))
        self._latest.add_done_callback(ended, context=Context())

    async def ask(self, work: Callable[[], T]) -> T:
        if self._gathered:  # A read sees every write that began before it.
            self._write_gathered()
        try:
            return await self._run(work)
        except LeadLost as error:
            self._lose(error)
            never: asyncio.Future[T] = self._loop.create_future()
            return await never
        except Exception as error:
            raise StorageFailed(str(error)) from error

    def _lose(self, error: LeadLost) -> None:
        if not self.lost.done():
            self.lost.set_result(error)

    def _run(self, work: Callable[[], T]) -> "asyncio.Future[T]":
        return self._loop.run_in_executor(self._thread, work)

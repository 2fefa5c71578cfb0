"""The folder of `--state`: what is in it, and the lock that keeps a second process out."""

import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from starwheel.errors import Refused
from starwheel.service.sqlite import Sqlite
from starwheel.service.storage import ThreadedStorage


class InUse(Refused):
    pass


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "starwheel.db"

    @property
    def sandbox(self) -> Path:
        return self.path / "sandbox.state"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system lets go of the lock however the process ends."""
        lock = FileLock(self.path / "lock", blocking=False)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InUse(f"Another Starwheel is running on the state in {self.path}.") from None
        except OSError as error:
            raise Refused(f"Cannot keep the state in {self.path}: {error.strerror}.") from None
        try:
            yield
        finally:
            lock.release()

    @asynccontextmanager
    async def storage(self) -> AsyncIterator[ThreadedStorage]:
        """The caller holds the lock."""
        try:
            self.database.touch(mode=0o600)
            storage = ThreadedStorage(Sqlite(self.database))
        except (OSError, sqlite3.Error) as error:
            raise Refused(f"Cannot open {self.database}: {error}. It is untouched.") from None
        try:
            yield storage
        finally:
            await storage.close()

"""The folder of `--state`: what is in it, and the lock that keeps a second process out."""

import logging
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from starwheel.errors import Refused
from starwheel.model.codec import decode, encode
from starwheel.service.sqlite import Sqlite
from starwheel.service.storage import ThreadedStorage

log = logging.getLogger(__name__)


class InUse(Refused):
    pass


@dataclass(frozen=True)
class Contact:
    """How a command on this machine reaches the running service."""

    url: str
    fingerprint: str = ""  # Of its own certificate, which need not be for the address in `url`.


@dataclass(frozen=True)
class StateFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "starwheel.db"

    @property
    def is_shared(self) -> bool:
        """Its service keeps the state in PostgreSQL, so the folder has only tokens and the sandbox."""
        return self._shared_mark.exists()

    @property
    def has_service(self) -> bool:
        return self.database.exists() or self.is_shared

    @property
    def _shared_mark(self) -> Path:
        return self.path / "in-postgresql"

    def choose(self, *, shared: bool) -> None:
        """An option that is forgotten must not start the same jobs a second time, from an empty state."""
        if shared and self.database.exists():
            raise Refused(
                f"{self.path} holds a service's state. Give --database a new --state folder, and bring "
                "the jobs over with a backup."
            )
        if self.is_shared and not shared:
            raise Refused(f"The service of {self.path} keeps its state in PostgreSQL. Give its --database.")
        if shared:
            self._shared_mark.touch()

    def keep_to(self, database_id: str) -> None:
        """Nor may a slip in the URL. The first database that its service reaches stays its own."""
        try:
            if not (known := self._shared_mark.read_text(encoding="utf-8")):
                _write_durably(self._shared_mark, database_id)
        except OSError as error:
            raise Refused(f"{self._shared_mark} cannot be used: {error.strerror}.") from None
        if known not in ("", database_id):
            raise Refused(
                f"it is not the one that the service of {self.path} has used. For another state, give a new "
                "--state folder."
            )

    @property
    def sandbox(self) -> Path:
        return self.path / "sandbox.state"

    @property
    def _contact(self) -> Path:
        return self.path / "contact.json"

    def token_file(self, name: str) -> Path:
        return self.path / f"{name}.token"

    def write_token(self, name: str, secret: str) -> None:
        try:
            _write_durably(self.token_file(name), f"{secret}\n")
        except OSError as error:
            raise Refused(f"Cannot write {self.token_file(name)}: {error.strerror}.") from None

    def contact(self) -> Contact | None:
        """Only good while another process holds the lock. Otherwise anybody may have that port by now."""
        try:
            return decode(self._contact.read_text(encoding="utf-8"), Contact)
        except FileNotFoundError:
            return None

    @contextmanager
    def reachable_at(self, contact: Contact) -> Iterator[None]:
        try:
            _write_durably(self._contact, encode(contact))
        except OSError as error:
            log.warning(
                "Commands will need --url, since %s cannot be written: %s.", self._contact, error.strerror
            )
        try:
            yield
        finally:
            with suppress(OSError):
                self._contact.unlink()

    @contextmanager
    def locked(self, patience_s: float = 0) -> Iterator[None]:
        """The system lets go of the lock however the process ends."""
        lock = FileLock(self.path / "lock", timeout=patience_s)
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock.acquire()
            self._contact.unlink(missing_ok=True)  # Left by a service that was killed.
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


def _write_durably(path: Path, text: str) -> None:
    """Whole or not at all, and for its owner only."""
    draft = path.with_name(f"{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600, exist_ok=False)
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)

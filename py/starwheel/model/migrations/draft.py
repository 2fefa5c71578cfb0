"""What the steps of a migration work on. Each sees the changes of those before it, and storage sees none."""

from collections.abc import Iterator
from contextlib import contextmanager

from starwheel.errors import Refused
from starwheel.ports import Change, Storage, Table


class Draft:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._changes: dict[tuple[Table, str], Change] = {}

    @property
    def changes(self) -> list[Change]:
        """The last for each record."""
        return list(self._changes.values())

    async def read(self, table: Table) -> dict[str, str]:
        changed = {change.key: change.text for change in self._changes.values() if change.table == table}
        records = await self._storage.read(table) | changed
        return {key: text for key, text in records.items() if text is not None}

    def add(self, *changes: Change) -> None:
        for change in changes:
            self._changes[change.table, change.key] = change


@contextmanager
def reading(table: Table, key: str) -> Iterator[None]:
    """Blames this record for any error. The error's own text is left out, since it may quote a URL."""
    try:
        yield
    except Exception as error:
        raise Refused(
            f"The stored data cannot be upgraded, because the record {key!r} in the table {table!r} "
            "cannot be read. Nothing was changed."
        ) from error

"""`Storage` on IndexedDB, for the page and for the Soroban worker."""

import asyncio
import itertools
import json
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any, get_args

import js
from js import JSON, ArrayBuffer
from pyodide.ffi import JsException, create_proxy, to_js

from starwheel.errors import Refused, StorageFailed
from starwheel.interop import js_object
from starwheel.model.migrations import FORMAT
from starwheel.ports import Change, Ended, Range, Table, completion, new_future

NAME = "starwheel"

_KEYS = "keys"  # Holds CryptoKeys and sealed keys, so its records are objects and not text.
_NOTES = "notes"  # From one page to the next leader. They are this home's, and so outside the port.
_LABELLED = "runs"  # Its records are {text, labels}, since IndexedDB can index only what an object holds.
_PAGE_SIZE = 500
_STRICT = js_object(durability="strict")

# Chromium closes a channel for each dead transaction while a collection holds the thread, but sees too little
# memory in them to collect before a thousand have piled up, which stalls the page for 30 to 100 ms. This
# weight keeps that pause to a few ms.
_BALLAST_BYTES = 64 * 1024

# It is not opened again: after a clearing, that would leave a few jobs in an empty database.
_CLOSED = "the browser has closed or cleared its storage. Export your jobs, then reload the page"


class Database:
    def __init__(self, connection: Any, superseded: Callable[[], object], is_new: bool) -> None:
        self.connection = connection
        self.is_new = is_new  # There was no data at all, until it was opened.
        self.is_lost = False  # The browser has closed or cleared it.
        self._on_lost: Callable[[], object] = lambda: None
        self._superseded = superseded
        self._waiting: dict[int, Ended] = {}
        self._serials = itertools.count()
        self._on_end = create_proxy(self._ended)  # One proxy for every transaction, so none can leak.
        connection.onversionchange = create_proxy(self._make_way)
        connection.onclose = create_proxy(self._closed)

    @classmethod
    async def open(cls, blocked: Callable[[], object], superseded: Callable[[], object]) -> "Database":
        """`blocked`: an older Starwheel has it open, and this waits. `superseded`: a newer one has taken it.

        With the format as its version, IndexedDB keeps older code from opening newer data.
        """
        opened: asyncio.Future[None] = new_future()
        request, is_new = js.indexedDB.open(NAME, FORMAT), False

        def upgrade(event: Any) -> None:
            nonlocal is_new
            is_new = event.oldVersion == 0
            _add_missing_tables(request.result)

        request.onblocked = create_proxy(lambda _event: blocked())
        request.onupgradeneeded = create_proxy(upgrade)
        request.onsuccess = request.onerror = create_proxy(lambda _event: opened.set_result(None))
        await opened
        if request.error and request.error.name == "VersionError":
            raise Refused(
                "This browser holds data from a newer Starwheel. It is untouched: upgrade to open it."
            )
        if request.error:
            raise Refused(f"The browser's storage cannot be opened: {request.error.message}")
        return cls(request.result, superseded, is_new)

    def when_lost(self, callback: Callable[[], object]) -> None:
        self._on_lost = callback

    async def read(self, table: Table) -> dict[str, str]:
        """In pages, so that a large table never holds the thread for long."""
        records: dict[str, str] = {}
        after = None
        while True:
            keys, values = await self._read_with_keys(table, after, _PAGE_SIZE)
            records.update(zip(keys.to_py(), _texts(table, values), strict=True))
            if keys.length < _PAGE_SIZE:
                return records
            after = js.IDBKeyRange.lowerBound(keys[-1], True)

    async def get(self, table: Table, key: str) -> str | None:
        return next(iter(_texts(table, await self._result(self._table(table).getAll(key)))), None)

    async def scan(self, table: Table, within: Range, limit: int) -> list[str]:
        if within.after >= within.before:
            return []
        return _texts(table, await self._result(self._source(table, within).getAll(_bounds(within), limit)))

    async def count(self, table: Table, within: Range) -> int:
        if within.after >= within.before:
            return 0
        return int(await self._result(self._source(table, within).count(_bounds(within))))

    def write(self, changes: Sequence[Change], then: Ended) -> None:
        self._write([(change.table, change.key, _record(change)) for change in changes], then)

    async def read_keys(self) -> dict[str, Any]:
        addresses, records = await self._read_with_keys(_KEYS)
        return dict(zip(addresses, records, strict=True))

    def write_key(self, address: str, record: Any) -> Awaitable[None]:
        return completion(partial(self._write, [(_KEYS, address, record)]))

    async def read_notes(self) -> dict[str, str]:
        names, notes = await self._read_with_keys(_NOTES)
        return dict(zip(names, notes, strict=True))

    def write_note(self, name: str, note: str | None) -> Awaitable[None]:
        return completion(partial(self._write, [(_NOTES, name, note)]))

    def _make_way(self, event: Any) -> None:
        self.connection.close()
        if event.newVersion:
            self._superseded()
        else:  # It is being deleted.
            self._lose(event)

    def _closed(self, event: Any) -> None:
        """Chromium sends no event for a transaction that was committing just then."""
        self._lose(event)
        while self._waiting:
            self._waiting.pop(min(self._waiting))(StorageFailed(_CLOSED))

    def _lose(self, _event: Any) -> None:
        self.is_lost = True
        self._on_lost()

    def _table(self, table: str) -> Any:
        try:
            return self.connection.transaction(table).objectStore(table)
        except JsException as error:
            raise _failure(error) from None

    def _source(self, table: str, within: Range) -> Any:
        return self._table(table).index("labels") if within.of_labels else self._table(table)

    async def _result(self, request: Any) -> Any:
        await completion(partial(self._watch, request.transaction))
        return request.result

    async def _read_with_keys(self, table: str, *bounds: Any) -> tuple[Any, Any]:
        store = self._table(table)
        keys = store.getAllKeys(*bounds)
        values = await self._result(store.getAll(*bounds))
        return keys.result, values

    def _write(self, changes: Sequence[tuple[str, str, Any]], then: Ended) -> None:
        transaction = None
        try:
            tables = {table for table, _, _ in changes} or {"settings"}
            transaction = self.connection.transaction(to_js(list(tables)), "readwrite", _STRICT)
            stores = {table: transaction.objectStore(table) for table in tables}
            for table, key, record in changes:
                if record is None:
                    stores[table].delete(key)
                else:
                    stores[table].put(record, key)
            transaction.commit()  # Now, and not when this thread is next idle.
        except JsException as error:
            if transaction:
                transaction.abort()
            asyncio.get_running_loop().call_soon(then, _failure(error))
        else:
            self._watch(transaction, then)

    def _watch(self, transaction: Any, then: Ended) -> None:
        transaction.serial = serial = next(self._serials)
        transaction.ballast = ArrayBuffer.new(_BALLAST_BYTES)
        self._waiting[serial] = then
        transaction.oncomplete = transaction.onabort = self._on_end

    def _ended(self, event: Any) -> None:
        transaction = event.currentTarget
        then = self._waiting.pop(transaction.serial, None)
        if then is None:
            return
        if event.type == "complete":
            then(None)
        else:
            error = transaction.error
            then(StorageFailed((error.message or error.name) if error else "it was aborted"))


def _add_missing_tables(connection: Any) -> None:
    """No record is touched here. `migrate` does that, the same way on every storage."""
    for table in (*get_args(Table), _KEYS, _NOTES):
        if not connection.objectStoreNames.contains(table):
            store = connection.createObjectStore(table)
            if table == _LABELLED:
                store.createIndex("labels", "labels", js_object(multiEntry=True))


def _bounds(within: Range) -> Any:
    return js.IDBKeyRange.bound(within.after, within.before, True, True)


def _record(change: Change) -> Any:
    if change.table != _LABELLED or change.text is None:
        return change.text
    return JSON.parse(json.dumps({"text": change.text, "labels": change.labels}))  # Quicker than `to_js`.


def _texts(table: str, records: Any) -> list[str]:
    return [record["text"] for record in records.to_py()] if table == _LABELLED else list(records.to_py())


def _failure(error: JsException) -> StorageFailed:
    return StorageFailed(_CLOSED if error.name == "InvalidStateError" else error.message)

"""`Storage` on IndexedDB, for the page and for the Soroban worker."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, get_args

import js
from js import ArrayBuffer
from pyodide.ffi import JsException, create_proxy, to_js

from starwheel.browser.interop import js_object, new_future
from starwheel.errors import Refused, StorageFailed
from starwheel.ports import Change, Ended, Table, completion

NAME = "starwheel"

#: The format of everything stored. As IndexedDB's own version, it keeps older code from opening newer data.
FORMAT = 1

_KEYS = "keys"  # Holds CryptoKeys and sealed keys, so its records are objects and not text.
_PAGE_SIZE = 500
_STRICT = js_object(durability="strict")

# Chromium closes a channel for each dead transaction while a collection holds the thread, but sees too little
# memory in them to collect before a thousand have piled up. This weight keeps that pause to a few ms.
_BALLAST_BYTES = 64 * 1024


class Database:
    def __init__(self, connection: Any) -> None:
        self.on_superseded: Callable[[], None] = lambda: None
        self._connection = connection
        self._waiting: dict[int, Ended] = {}
        self._serials = itertools.count()
        self._on_end = create_proxy(self._ended)  # One proxy for every transaction, so none can leak.
        connection.onversionchange = create_proxy(self._make_way)

    @classmethod
    async def open(cls) -> "Database":
        opened: asyncio.Future[None] = new_future()
        request = js.indexedDB.open(NAME, FORMAT)

        def create_tables(_event: Any) -> None:
            for table in (*get_args(Table), _KEYS):
                request.result.createObjectStore(table)

        request.onupgradeneeded = create_proxy(create_tables)
        request.onsuccess = request.onerror = create_proxy(lambda _event: opened.set_result(None))
        await opened
        if request.error and request.error.name == "VersionError":
            raise Refused(
                "This browser holds data from a newer Starwheel. It is untouched: upgrade to open it."
            )
        if request.error:
            raise Refused(f"The browser's storage cannot be opened: {request.error.message}")
        return cls(request.result)

    async def read(self, table: Table) -> dict[str, str]:
        """In pages, so that a large table never holds the thread for long."""
        records: dict[str, str] = {}
        after = None
        while True:
            keys, values = await self._read(table, after, _PAGE_SIZE)
            records.update(zip(keys.to_py(), values.to_py(), strict=True))
            if keys.length < _PAGE_SIZE:
                return records
            after = js.IDBKeyRange.lowerBound(keys[-1], True)

    def write(self, changes: Sequence[Change], then: Ended) -> None:
        self._write(changes, then)

    async def read_keys(self) -> dict[str, Any]:
        addresses, records = await self._read(_KEYS)
        return dict(zip(addresses, records, strict=True))

    def write_key(self, address: str, record: Any) -> Awaitable[None]:
        return completion(self._write, [(_KEYS, address, record)])

    def _make_way(self, _event: Any) -> None:
        self._connection.close()
        self.on_superseded()

    async def _read(self, table: str, *bounds: Any) -> tuple[Any, Any]:
        try:
            transaction = self._connection.transaction(table)
        except JsException as error:
            raise _failure(error) from None
        store = transaction.objectStore(table)
        keys, values = store.getAllKeys(*bounds), store.getAll(*bounds)
        await completion(self._watch, transaction)
        return keys.result, values.result

    def _write(self, changes: Sequence[tuple[str, str, Any]], then: Ended) -> None:
        transaction = None
        try:
            tables = {table for table, _, _ in changes} or {"settings"}
            transaction = self._connection.transaction(to_js(list(tables)), "readwrite", _STRICT)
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
        then = self._waiting.pop(transaction.serial)
        if event.type == "complete":
            then(None)
        else:
            error = transaction.error
            then(StorageFailed((error.message or error.name) if error else "it was aborted"))


def _failure(error: JsException) -> StorageFailed:
    # It is not opened again: after a clearing, that would leave a few jobs in an empty database.
    closed = "the browser has closed or cleared its storage. Export your jobs, then reload the page"
    return StorageFailed(closed if error.name == "InvalidStateError" else error.message)

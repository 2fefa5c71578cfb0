"""Every storage passes the checks of contract.py. A new one needs only a way to make its writes fail."""

import asyncio
import contextlib
import inspect
import json
from functools import partial

import pytest

from starwheel.service.postgresql.database import Postgres
from starwheel.service.state_folder import StateFolder
from starwheel.service.storage import ThreadedStorage
from storage import contract
from support.virtual import MemoryStorage, run_virtual

ON_INDEXEDDB = """
import contextlib, json, traceback
import js
from pyodide.ffi import create_proxy
from starwheel.browser import database

@contextlib.contextmanager
def failing():
    js.window.failing = True
    try:
        yield
    finally:
        js.window.failing = False

async def check_all():
    results = {}
    for name, check in CHECKS.items():
        database.NAME = name  # An empty one, and not the page's own.
        try:
            await check(await database.Database.open(print, print), failing)
            results[name] = "passed" if __debug__ else "assertions are off"
        except Exception:
            results[name] = traceback.format_exc()
    return json.dumps(results)

js.window.checkAll = create_proxy(check_all)
"""

# The abort comes once the transaction's own requests have been carried out.
ABORT_WHILE_FAILING = """{
    const commit = IDBTransaction.prototype.commit;
    IDBTransaction.prototype.commit = function () {
        if (!window.failing || this.db.name === "starwheel") return commit.call(this);
        this.objectStore(this.objectStoreNames[0]).count().onsuccess = () => this.abort();
    };
}"""


@contextlib.contextmanager
def full_disk(storage):
    storage.failing = True
    try:
        yield
    finally:
        storage.failing = False


@pytest.mark.parametrize("name", contract.CHECKS)
def test_memory(name):
    storage = MemoryStorage()
    run_virtual(contract.CHECKS[name](storage, partial(full_disk, storage)))


@pytest.mark.parametrize("name", contract.CHECKS)
def test_postgresql(name, postgres):
    database = Postgres(postgres.new_database("TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'"))
    database.try_to_lead("")

    @contextlib.contextmanager
    def read_only():
        database._ask("SET default_transaction_read_only = on")
        try:
            yield
        finally:
            database._ask("RESET default_transaction_read_only")

    async def main():
        await contract.CHECKS[name](storage := ThreadedStorage(database), read_only)
        await storage.close()

    asyncio.run(main())


@pytest.mark.parametrize("name", contract.CHECKS)
def test_sqlite(name, tmp_path):
    @contextlib.contextmanager
    def failing(connection):
        """At the end of a write, once its records have been changed."""
        connection.execute("CREATE TRIGGER full AFTER INSERT ON labels BEGIN SELECT RAISE(FAIL, 'full'); END")
        try:
            yield
        finally:
            connection.execute("DROP TRIGGER full")

    async def main():
        async with StateFolder(tmp_path).storage() as storage:
            await contract.CHECKS[name](storage, partial(failing, storage._database._connection))

    asyncio.run(main())


def test_indexeddb(serve, chromium):
    server = serve(handlers=inspect.getsource(contract) + ON_INDEXEDDB, sandbox=False)
    tab = chromium.open(server.url, script=ABORT_WHILE_FAILING)
    tab.wait_for("'checkAll' in window")
    assert json.loads(tab.evaluate("checkAll()")) == dict.fromkeys(contract.CHECKS, "passed")

"""The release that stored format 1, taken from this repository's history, and served as its users had it."""

import json
import subprocess
import sys

from filelock import FileLock

from support.server import ROOT, STARWHEEL, Server, environment

COMMIT = "0d98d7fb1de272c724935a1ac48fdfedfa75f341"

_FETCH_WHAT_IT_NEEDS = """
import asyncio
from starwheel.host import paths
from starwheel.host.sandbox.build import ensure_engine
from starwheel.host.site import runtime

runtime.folder()
asyncio.run(ensure_engine(paths.CACHE, print))
"""


# The release has no command that adds a secret key.
_KEY_DOOR = """
import __main__, js
from pyodide.ffi import create_proxy

async def _add_key(name, secret, passphrase):
    await __main__.station.add_key(name, secret, "any", passphrase or None)

js.window.addKey = create_proxy(_add_key)
"""

_READ_TABLES = """new Promise((resolve) => {
    indexedDB.open("starwheel").onsuccess = ({target: {result: database}}) => {
        const tables = {}, transaction = database.transaction(database.objectStoreNames);
        for (const name of database.objectStoreNames) {
            transaction.objectStore(name).openCursor().onsuccess = ({target: {result: cursor}}) => {
                if (cursor) (tables[name] ??= {})[cursor.key] = cursor.value;
                cursor?.continue();
            };
        }
        transaction.oncomplete = () => resolve(tables);
        database.close();
    };
})"""


def prepare():
    """Its pins differ from today's, so it has downloads of its own."""
    subprocess.run([sys.executable, "-P", "-c", _FETCH_WHAT_IT_NEEDS], env=_environment(), check=True)


class ReleasedServer(Server):
    """Serves the release until `upgrade` is called."""

    def __init__(self, folder, handlers):
        super().__init__(folder, handlers=_KEY_DOOR + handlers, command=STARWHEEL)
        self.env["PYTHONPATH"] = _environment()["PYTHONPATH"]

    def upgrade(self, handlers):
        """Serves this checkout instead. The port and the data stay, and so do the origin and the ledger."""
        self.stop()
        self.env["PYTHONPATH"] = environment()["PYTHONPATH"]
        self.handlers_file.write_text(handlers, encoding="utf-8")
        self.start().wait_for_sandbox()


class ReleasedTab:
    """The release's leading page, driven in its own spelling."""

    def __init__(self, tab):
        self.tab = tab
        tab.wait_for("document.documentElement.dataset.role === 'leader'")

    def command(self, name, /, **params):
        reply = json.loads(
            self.tab.evaluate(f"starwheel.command('{name}', {json.dumps(json.dumps(params))})")
        )
        assert "result" in reply, reply
        return reply["result"]

    def create(self, name, schedule, **fields):
        snapshot = {"contract": "meter", "function": "snapshot", "args": {"meter": name, "at": "{{at}}"}}
        return self.command("create", fields={"name": name, "schedule": schedule} | snapshot | fields)

    def add_key(self, name, secret, passphrase):
        self.tab.evaluate(f"addKey(...{json.dumps([name, secret, passphrase])})")

    def history(self, name):
        runs = map(json.loads, stored_tables(self.tab).get("history", {}).values())
        return [run for run in runs if run["name"] == name]


def stored_tables(tab):
    """Every table that has records, whatever the format."""
    return tab.evaluate(_READ_TABLES)


def without_unused(fields):
    """The release stored whatever arguments an event was given, [] or {}, and never read them.

    It wrote no bookmarks.
    """
    fields = {name: value for name, value in fields.items() if name != "bookmark"}
    return fields | {"args": None} if fields["kind"] == "event" else fields


def assert_history_kept(history, page):
    """Each run of the release's table is in the `AppTab`'s history, with its calls."""
    runs = {run["id"]: run for run in page.history()}
    assert history
    for run_id, text in history.items():
        old, new = json.loads(text), runs[run_id]
        for field in ("app", "name", "state", "started", "ended", "count", "until", "cause"):
            assert new.get(field) == old.get(field), (old, new)
        for old_call, call in zip(old.get("calls", []), new.get("calls", []), strict=True):
            for field in ("id", "contract", "args", "status", "hash", "ledger", "fee", "value"):
                assert call.get(field) == old_call.get(field), (old_call, call)


def _environment():
    return environment(PYTHONPATH=checkout() / "py")


def checkout():
    """The folder of its files."""
    shelf = ROOT / ".cache/released"
    folder, draft = shelf / COMMIT, shelf / "draft"
    shelf.mkdir(parents=True, exist_ok=True)
    with FileLock(shelf / "lock"):
        if not folder.exists():
            if _git("rev-parse", "--is-shallow-repository").strip() == b"true":
                _git("fetch", "--unshallow")
            draft.mkdir(exist_ok=True)
            subprocess.run(["tar", "-x"], input=_git("archive", COMMIT), cwd=draft, check=True)
            draft.rename(folder)
    return folder


def _git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout

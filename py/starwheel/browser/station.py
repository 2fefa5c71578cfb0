"""One tab of Starwheel, whole: what the dashboard reads, and where its commands go."""

import asyncio
import gc
import importlib
import json
import logging
from typing import Any

import js
from pyodide.ffi import create_proxy

from starwheel.browser import webcrypto
from starwheel.browser.alerts import Alerts
from starwheel.browser.database import Database
from starwheel.browser.interop import background, start_task
from starwheel.browser.keyring import Keyring, seed_of
from starwheel.browser.replies import reply_to
from starwheel.browser.sandbox import SandboxWatch
from starwheel.browser.soroban_client import SorobanClient
from starwheel.browser.tabs import Tabs
from starwheel.browser.timekeeping import Timekeeping
from starwheel.jobs.apps import PAGE_APPS
from starwheel.jobs.commands import Commands
from starwheel.jobs.configuration import check_new_identity
from starwheel.jobs.engine import Engine
from starwheel.jobs.settings import Scope
from starwheel.jobs.store import Store

_RETRY_START_MS = 15_000
_SOON_MS = 50

log = logging.getLogger(__name__)


class Station:
    def __init__(self, database: Database) -> None:
        self.store = Store()
        self.apps = PAGE_APPS
        self.timekeeping = Timekeeping()
        self.tabs = Tabs(self.store, database)
        self.keyring = Keyring(database)
        self.soroban = SorobanClient(
            self.timekeeping.timers, lambda text: self.store.set_problem("soroban", text)
        )
        self.sandbox = SandboxWatch(self.timekeeping.timers, self.store.notify)
        self.alerts = Alerts(self.store, self.timekeeping.timers, self.tabs, self.soroban)
        self.engine: Engine | None = None
        self._database = database
        self._role_shown: str | None = None
        # A newer Starwheel is upgrading the data, which this code must no longer touch.
        database.on_superseded = self._reload

    @classmethod
    async def open(cls) -> "Station":
        """Refused if the stored data cannot be used."""
        return cls(await Database.open())

    @property
    def role(self) -> str:
        return "leader" if self.engine else "follower" if self.tabs.following else "starting"

    def has_due_jobs(self) -> bool:
        """Whether some job is about to start."""
        return self.engine is not None and (
            self.engine.writer.claims_in_flight > 0 or self.timekeeping.keeper.wakes_within(_SOON_MS)
        )

    def start(self) -> None:
        self.apps.drift = lambda: self.timekeeping.keeper.drift
        self.keyring.on_change = self._keys_changed
        self.store.subscribe(self._show_role)
        js.starwheel.command = create_proxy(self._command_from_script)
        self._load_handlers()
        background(self._run())

    async def command(self, name: str, /, **params: Any) -> Any:
        """One of `Commands`, "timing" or "obstacle". It runs in the leading tab."""
        return await self.tabs.command(name, params)

    async def add_key(self, name: str, secret: str, scope: Scope, passphrase: str | None) -> None:
        seed = seed_of(secret)
        address, _ = await webcrypto.import_seed(seed)
        check_new_identity(self.store.settings.identities, name, address)
        await self.keyring.add(seed, passphrase)
        await self.command("add_identity", name=name, address=address, scope=scope)

    async def remove_key(self, name: str) -> None:
        identity = self.store.settings.identities.get(name)
        await self.command("remove_identity", name=name)
        if identity:
            await self.keyring.remove(identity["address"])

    async def _run(self) -> None:
        try:
            await self._lead()
        except Exception as error:
            log.exception("The scheduler could not start")
            self.store.set_problem("start", f"The scheduler could not start, so nothing runs: {error}")
            # Reloading lets go of the lock, so another tab gets its turn, and then tries again.
            self.timekeeping.timers.after(_RETRY_START_MS, self._reload)

    def _reload(self) -> None:
        self.alerts.warns_before_leaving = False  # Nobody may be there to answer.
        js.location.reload()

    async def _lead(self) -> None:
        ready = asyncio.gather(self.keyring.open(), self.sandbox.start())
        await self.tabs.wait_to_lead()
        await asyncio.gather(ready, self.store.load(self._database))
        engine = Engine(
            self.store, self._database, self.timekeeping.timers, self.soroban, self.apps, start_task
        )
        commands = Commands(engine)
        engine.writer.on_commit = self.tabs.publish
        self.soroban.on_progress = engine.invoker.on_progress
        pulse = self.alerts.lead(engine.writer)
        await self.sandbox.install(self.keyring, commands.configuration)
        await engine.start(frozenset(self.keyring.unlocked))
        self.engine = engine
        self._keys_changed()  # A key may have been unlocked meanwhile.

        async def execute(name: str, params: dict[str, Any]) -> Any:
            if name == "timing":
                return self.timekeeping.status()
            return await (pulse.obstacle() if name == "obstacle" else commands.execute(name, params))

        self.tabs.lead(execute)
        pulse.start()
        self.store.notify()
        # What exists now lives as long as the page. A collection that walked it would make jobs late.
        gc.freeze()
        js.navigator.storage.persist()

    def _load_handlers(self) -> None:
        if not js.starwheel.site.handlers:
            return
        try:
            importlib.import_module("starwheel_handlers")
        except (Exception, SystemExit) as error:
            log.exception("The handlers file raised")
            self.store.set_problem("handlers", f"The handlers file raised {type(error).__name__}: {error}")

    def _keys_changed(self) -> None:
        self.soroban.set_keys(self.keyring.unlocked)
        if self.engine:
            self.engine.set_unlocked(frozenset(self.keyring.unlocked))
        self.store.notify()

    def _show_role(self) -> None:
        role = self.role
        if role not in ("starting", self._role_shown):
            if self._role_shown is None:
                # Only now, so that it does not compete with arming the jobs. A follower has one ready too.
                self.soroban.start()
            self._role_shown = js.document.documentElement.dataset.role = role

    async def _command_from_script(self, name: str, params: str = "{}") -> str:
        """`await starwheel.command(name, json)`, for the console and for tests."""
        return json.dumps(await reply_to(lambda: self.tabs.command(name, json.loads(params))))

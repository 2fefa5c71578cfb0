"""One tab of Starwheel. It is the dashboard's `Client`, first of another tab's leader and then of its own."""

import asyncio
import gc
import importlib
import logging
from collections.abc import Callable
from typing import TypeVar, cast

import js

from starwheel.api.client import Home, Role
from starwheel.api.commands import AllowNotifications
from starwheel.api.remote import RemoteLeader
from starwheel.api.replication import Foreign, Message
from starwheel.api.requests import LocalCommand, Request
from starwheel.api.server.dispatcher import Routes
from starwheel.apps.registry import APPS
from starwheel.browser.aftermath import Aftermath
from starwheel.browser.console import log_to_console
from starwheel.browser.database import Database
from starwheel.browser.fetching import PageWeb
from starwheel.browser.key_requests import KeyRequests
from starwheel.browser.keyring import Keyring
from starwheel.browser.leaving import Leaving
from starwheel.browser.messenger import PageMessenger
from starwheel.browser.sandbox import SandboxWatch
from starwheel.browser.script_door import open_to_scripts
from starwheel.browser.soroban_client import SorobanClient
from starwheel.browser.tabs import Tabs
from starwheel.browser.timekeeping import Timekeeping
from starwheel.interop import background, now, start_task
from starwheel.leader import Adapters, Leader
from starwheel.model.checks import error_text
from starwheel.model.reasons import Problem
from starwheel.model.state import State
from starwheel.scheduler.state import SchedulerState
from starwheel.timing.timers import POLL_MS

R = TypeVar("R")

_RETRY_START_MS = 15_000
_SOON_MS = 50

log = logging.getLogger(__name__)


class BrowserApp:
    def __init__(self, database: Database, leaving: Leaving, aftermath: Aftermath) -> None:
        self.leader: Leader | None = None
        self._database = database
        self._leaving = leaving
        self._aftermath = aftermath
        self._persistent: bool | None = None
        self._own = SchedulerState()  # Until this tab leads, it holds only this tab's problems.
        self._timekeeping = Timekeeping()
        self._timers = timers = self._timekeeping.timers
        self._tabs = Tabs(self._hear)
        self._remote = RemoteLeader(now, self._tabs.send)
        self._keyring = Keyring(database, self._keys_changed)
        self._soroban = SorobanClient(timers, lambda problem: self._own.set_problem("soroban", problem))
        self._sandbox = SandboxWatch(timers, self._own.notify)
        self._messenger = PageMessenger()
        self._local: Routes = {
            **KeyRequests(self, self._keyring).routes(),
            AllowNotifications: lambda _: self._allow_notifications(),
        }
        self._role: Role = "starting"
        self._has_role = asyncio.Event()

    @classmethod
    async def open(cls, blocked: Callable[[], object]) -> "BrowserApp":
        """Refused if the stored data cannot be used. `blocked`: an older tab must let go of it first."""
        log_to_console()
        leaving = Leaving()
        # Once a newer Starwheel is upgrading the data, this code must no longer touch it.
        database = await Database.open(blocked, superseded=leaving.reload)
        aftermath = Aftermath(database)
        await aftermath.arrive()
        return cls(database, leaving, aftermath)

    async def start(self, failed: Callable[[Exception], object]) -> None:
        """Returns once this tab leads or follows. Until then, `failed` hears why it could not lead."""
        self.subscribe(self._note_role)
        open_to_scripts(self)
        self._load_handlers()
        background(self._run(failed))
        await self._has_role.wait()

    # `Client`

    @property
    def state(self) -> State:
        return self._own if self.leader else self._remote.state

    @property
    def home(self) -> Home:
        return Home(
            role=self._role,
            sandbox=self._sandbox.state,
            sandbox_detail=self._sandbox.detail,
            polls_ms=None if self._timekeeping.isolated else POLL_MS,
            notifications=self._messenger.permission,
            custody=self._keyring.custody,
            problems=self._own.problems,
            persistent=self._persistent,
        )

    def subscribe(self, callback: Callable[[], None]) -> None:
        self._own.subscribe(callback)
        self._remote.state.subscribe(callback)

    async def send(self, request: Request[R]) -> R:
        if isinstance(request, LocalCommand):
            return cast(R, await self._local[type(request)](request))
        return await (self.leader.dispatcher if self.leader else self._remote).send(request)

    def has_due_jobs(self) -> bool:
        return self.leader is not None and (
            self.leader.is_claiming or self._timekeeping.watchdog.wakes_within(_SOON_MS)
        )

    def after(self, delay_ms: int, callback: Callable[[], object]) -> object:
        return self._timers.after(delay_ms, callback)

    # Taking the lead

    async def _run(self, failed: Callable[[Exception], object]) -> None:
        try:
            await self._lead()
        except Exception as error:
            log.exception("The scheduler could not start")
            self._own.set_problem("start", Problem.NOT_STARTED(error=str(error)))
            failed(error)
            # Reloading lets go of the lock, so another tab gets its turn, and then tries again.
            self._timers.after(_RETRY_START_MS, self._leaving.reload)

    async def _lead(self) -> None:
        ready = asyncio.gather(self._keyring.open(), self._sandbox.start())
        await self._tabs.wait_to_lead(joined=self._remote.greet)
        if self._database.is_lost:
            self._leaving.reload()
            return
        adapters = Adapters(
            storage=self._database,
            timers=self._timers,
            timing=self._timekeeping.status,
            spawn=start_task,
            submitter=self._soroban,
            inspector=self._soroban,
            messenger=self._messenger,
            web=PageWeb(),
            broadcast=self._tabs.send,
            breadcrumb=self._aftermath.breadcrumb,
        )
        leader, notes = await asyncio.gather(
            Leader.open(adapters, self._own, APPS), self._database.read_notes()
        )
        await ready
        await self._sandbox.install(self._keyring, leader.configuration)
        await self._aftermath.take_up(leader, notes)
        leader.start(frozenset(self._keyring.unlocked))
        self.leader = leader
        # What the last leader left unanswered goes to this one, under the same ids.
        self._remote.switch_to(lambda message: leader.gateway.receive(message, self._remote.receive))
        self._leaving.warn_while(self._would_leave_work)
        self._own.notify()
        # What exists now lives as long as the page. A collection that walked it would make jobs late.
        gc.freeze()

    async def _ask_to_persist(self) -> None:
        self._persistent = bool(await js.navigator.storage.persist())
        self._own.notify()

    async def _allow_notifications(self) -> None:
        await self._messenger.request_permission()
        background(self._ask_to_persist())  # Chromium keeps the data of a site that may notify.

    def _load_handlers(self) -> None:
        if not js.starwheel.site.handlers:
            return
        try:
            importlib.import_module("starwheel_handlers")
        except (Exception, SystemExit) as error:
            log.exception("The handlers file raised")
            self._own.set_problem("handlers", Problem.HANDLERS_RAISED(error=error_text(error)))

    def _hear(self, message: Message | Foreign) -> None:
        if self.leader:
            self.leader.gateway.receive(message, self._tabs.send)
        else:
            self._remote.receive(message)

    def _keys_changed(self) -> None:
        self._soroban.set_keys(self._keyring.unlocked)
        if self.leader:
            self.leader.set_unlocked(frozenset(self._keyring.unlocked))
        self._own.notify()

    def _note_role(self) -> None:
        role: Role = "leader" if self.leader else "follower" if self._remote.in_step else self._role
        if role != self._role:
            if self._role == "starting":
                # Only now, so that it does not compete with arming the jobs. A follower has one ready too.
                self._soroban.start()
                self._has_role.set()
                background(self._ask_to_persist())
            self._role = js.document.documentElement.dataset.role = role

    def _would_leave_work(self) -> bool:
        move = self._own.settings.move
        if move and move.handed_over is not None:
            return False
        return self._tabs.alone and any(job.state == "active" or job.run for job in self._own.jobs.values())

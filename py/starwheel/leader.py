"""The one place that wires the scheduler, monitoring and the API together, for every home."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from starwheel.api.replication import Message
from starwheel.api.server.backups import BackupRequests
from starwheel.api.server.dispatcher import Dispatcher
from starwheel.api.server.feed import Feed
from starwheel.api.server.gateway import Gateway
from starwheel.api.server.jobs import JobRequests
from starwheel.api.server.networks import NetworkRequests
from starwheel.api.server.payouts import PayoutRequests
from starwheel.api.server.receipts import Receipts
from starwheel.api.server.reports import ReportRequests
from starwheel.api.server.settings import SettingsRequests
from starwheel.apps.link import Connection, Threads
from starwheel.apps.registry import Apps
from starwheel.apps.startup import StartUp
from starwheel.apps.waiting import Waiting
from starwheel.apps.web import Web
from starwheel.errors import StorageFailed
from starwheel.model.call import Call
from starwheel.model.definition import MAX_JOBS
from starwheel.model.ids import JobId
from starwheel.model.migrations import migrate
from starwheel.model.readings import Timing
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.monitoring.alerts import Alerts
from starwheel.monitoring.attendance import Attendance
from starwheel.monitoring.conditions import Conditions
from starwheel.monitoring.funds import FundsWatch
from starwheel.monitoring.health import Health
from starwheel.monitoring.heartbeat import Heartbeat
from starwheel.monitoring.lookahead import Lookahead
from starwheel.monitoring.ports import Inspecting, Messenger
from starwheel.monitoring.preflight import Preflight
from starwheel.ports import Change, Storage
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.actions.performer import Means
from starwheel.scheduler.background import Background
from starwheel.scheduler.breadcrumb import Breadcrumb
from starwheel.scheduler.configuration import Configuration
from starwheel.scheduler.control import Control
from starwheel.scheduler.creation import Creation
from starwheel.scheduler.declared_settings import DeclaredSettings
from starwheel.scheduler.editing import Editing
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.events.watcher import Watcher
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.moving import Moving
from starwheel.scheduler.patience import Patience
from starwheel.scheduler.payouts.assessor import Assessor
from starwheel.scheduler.payouts.single import SinglePayments
from starwheel.scheduler.persistence.audit import AuditTrail
from starwheel.scheduler.persistence.claimer import Claimer
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.persistence.retention import Retention
from starwheel.scheduler.persistence.snapshot import Snapshot
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.preparer import Preparer
from starwheel.scheduler.reader import Reader
from starwheel.scheduler.recollection import HandlerReads
from starwheel.scheduler.recovery import Recovery
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.restoring.history import HistoryJoiner
from starwheel.scheduler.restoring.restorer import Restorer
from starwheel.scheduler.results import LooseEnds
from starwheel.scheduler.retries import Retries
from starwheel.scheduler.runner import Runner, Spawn
from starwheel.scheduler.settlement import Settlement
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens
from starwheel.timing.timers import Timers


@dataclass(frozen=True, slots=True)
class Adapters:
    """All that differs between homes."""

    storage: Storage
    timers: Timers
    timing: Callable[[], Timing]
    spawn: Spawn
    breadcrumb: Breadcrumb
    submitter: Submitting
    inspector: Inspecting
    messenger: Messenger
    web: Web
    broadcast: Callable[[Message], object]  # To every client outside this thread.
    threads: Threads = field(default_factory=Threads)
    capacity: int = MAX_JOBS


class Leader:
    """Whoever makes one must hold the only lead on its storage. Once stopped, it is never started again."""

    @classmethod
    async def open(cls, adapters: Adapters, state: SchedulerState, apps: Apps) -> "Leader":
        """Migrates the stored data and reads it into `state`. Nothing runs yet."""
        await migrate(adapters.storage)
        await state.load(adapters.storage)
        leader = cls(adapters, state, apps)
        parts = (leader._recovery, leader._receipts, leader._alerts, leader._conditions)
        await asyncio.gather(*(part.load(adapters.storage) for part in parts))
        return leader

    def __init__(self, adapters: Adapters, state: SchedulerState, apps: Apps) -> None:
        storage, timers, submitter = adapters.storage, adapters.timers, adapters.submitter
        clock, inspector, messenger = timers.clock, adapters.inspector, adapters.messenger
        self.state = state
        self._adapters = adapters
        self._apps = apps
        self._unsubscribe: Callable[[], None] = lambda: None
        self.on_run: list[Callable[[Run], object]] = []  # Each hears of every run that is recorded.
        self._slices = slices = Slices(clock)
        self._background = background = Background(timers)

        # Storage, and the clients that follow it
        self._feed = feed = Feed(state, slices, adapters.broadcast)
        self._writer = writer = Writer(state, storage, background, slices, self._committed)
        self._claimer = Claimer(writer, background)
        self._retention = Retention(state, storage, writer, background)
        history = History(state, storage, writer)
        self.audit = AuditTrail(clock, storage, writer)

        # Monitoring
        self.health = health = Health(state, writer, inspector)
        self._alerts = alerts = Alerts(state, writer, background, health, messenger)
        self._conditions = conditions = Conditions(clock, writer, health, alerts.note_news)
        attendance, report = Attendance(state, writer), self._run_recorded
        self._heartbeat = Heartbeat(state, background, attendance, health, conditions, messenger)

        # The scheduler
        registry = JobRegistry(state, writer, adapters.capacity)
        accounting = Accounting(writer, clock, report)
        events = EventBook(clock, writer, registry, accounting)
        loose_ends = LooseEnds(state, writer, report)
        self._invoker = invoker = Invoker(state, writer, submitter, background, feed.staged, self._call_ended)
        self._tokens = tokens = Tokens(state, writer, background, inspector)
        assessor, patience = Assessor(clock, slices, state, inspector), Patience(writer, background)
        self._payments = SinglePayments(state, background, invoker, tokens, assessor, patience)
        self._reader = reader = Reader(clock, state, writer, inspector, patience, self._wrong_network)
        self._performers = performers = Performers(
            Means(state, writer, invoker, apps, clock, tokens, assessor, patience, reader)
        )
        settlement = Settlement(registry, accounting, events, loose_ends, invoker, performers)
        preparer = Preparer(timers, slices, performers, submitter, invoker.opened)
        self._runner = runner = Runner(
            timers,
            slices,
            adapters.spawn,
            state,
            adapters.breadcrumb,
            adapters.threads.together,
            self._clear,
            self._run_changed,
        )
        self._planner = planner = Planner(
            timers,
            slices,
            writer,
            self._claimer,
            registry,
            accounting,
            events,
            settlement,
            performers,
            preparer,
            runner,
            self._retry,
        )
        self._control = control = Control(
            clock,
            state,
            writer,
            registry,
            accounting,
            events,
            loose_ends,
            settlement,
            planner,
            performers,
            invoker,
            Creation(clock, state, writer, registry, planner),
            Editing(clock, state, writer, registry, accounting, events, planner, invoker),
        )
        self._watcher = Watcher(
            state, slices, background, inspector, events, planner.plan, self._wrong_network
        )
        self._retries = retries = Retries(state, writer, history, background, performers, planner)
        self._recovery = Recovery(clock, state, writer, history, loose_ends, invoker, submitter)
        self.configuration = Configuration(state, writer, control, submitter)
        self.declared_settings = DeclaredSettings(state, writer, self.configuration)

        # The API
        preflight = Preflight(clock, slices, state, performers, inspector)
        self._lookahead = Lookahead(state, writer, slices, background, tokens, assessor, alerts.note_news)
        funds = FundsWatch(clock, slices, state, inspector)
        joiner = HistoryJoiner(storage, history, slices)
        self._backups = BackupRequests(
            state.settings,
            slices,
            background,
            partial(Snapshot, clock, state, storage, writer),
            Restorer(
                control, writer, history, joiner, accounting, loose_ends, planner, performers, submitter
            ),
            Moving(control, writer, background),
        )
        routes = {
            **self._backups.routes(),
            **JobRequests(control, performers, retries, preflight, apps).routes(),
            **SettingsRequests(self.configuration, state.settings, tokens).routes(),
            **PayoutRequests(state, history, tokens, self._lookahead).routes(),
            **NetworkRequests(
                state, inspector, tokens, clock, self._lookahead.reconsider, control.accept_reset
            ).routes(),
            **ReportRequests(history, self.audit, preflight, funds, health, alerts, adapters.timing).routes(),
        }
        self._receipts = Receipts(clock, writer)
        self.dispatcher = Dispatcher(routes, state, writer, self._receipts, self.audit)
        self.gateway = Gateway(self.dispatcher, feed, background)

    def start(self, unlocked: frozenset[str]) -> None:
        """Every job is armed when this returns. `unlocked` are the addresses that can sign.

        Until then it takes requests, and starts nothing.
        """
        state, control, link = self.state, self._control, self._apps.link
        state.unlocked, link.threads = unlocked, self._adapters.threads
        link.connection = Connection(
            control,
            self._invoker,
            self._payments,
            HandlerReads(self._background, self._reader),
            Waiting(self._background, self._adapters.web),
            self._apps,
            lambda: self._adapters.timing().drift,
        )
        start_up = StartUp(control, self._performers, self._background)
        self._planner.start()
        self._heartbeat.start()
        self._recovery.resume_runs(self._performers, self._runner, self._planner)
        for job in list(state.jobs.values()):
            self._planner.plan(job)
        self._background.spawn(start_up.run(self._apps.start_functions()))
        self._background.spawn(self._recovery.take_over_journal())
        self._background.spawn(self._recovery.load_unseen_trouble())
        self._retention.start()
        self._alerts.start()
        state.subscribe(self._state_changed)
        self._unsubscribe = partial(state.unsubscribe, self._state_changed)
        self._adapters.broadcast(self._feed.welcome())
        # The first use of cron imports croniter, which is better done now than between two due times.
        self._slices.each(lambda job: job.timetable, state.live())
        self._slices.each(self._job_changed, state.live())

    async def wind_down(self) -> None:
        """Starts no more runs, and returns once no handler is at work. A call can go on after any stop."""
        self._planner.stop(list(self.state.jobs.values()))
        changed = asyncio.Event()
        self.state.subscribe(changed.set)
        while any(job.is_in_its_code for job in self.state.jobs.values()):
            changed.clear()
            await changed.wait()

    async def stop(self) -> None:
        """Saves what has happened and ends all work. The next leader goes on as it does after a crash."""
        if self.dispatcher.closed:
            return
        self.dispatcher.closed = True
        self._planner.stop(list(self.state.jobs.values()))
        with suppress(StorageFailed):
            await self._claimer.all_ended()  # A run that is claimed must start, or it never will.
            await self._writer.commit()  # So must one whose claim failed, since this stands for it.
        self._slices.stop()
        last_write = self._writer.close()
        self._apps.link.connection = None
        self._unsubscribe()
        self._runner.stop()
        self._background.stop()
        await asyncio.gather(last_write, self._adapters.submitter.close())

    @property
    def is_claiming(self) -> bool:
        return self._claimer.in_flight > 0

    def hold_back(self, job_id: JobId) -> None:
        """Before `start`: this job's code has crashed the last leader."""
        if job := self.state.jobs.get(job_id):
            self._control.hold_back(job)

    def pause_all(self) -> None:
        self._control.pause_all(True)

    async def save(self) -> None:
        await self._writer.commit()

    def set_unlocked(self, addresses: frozenset[str]) -> None:
        if addresses != self.state.unlocked:
            self.state.unlocked = addresses
            self._control.reconsider()

    # What goes back up, against the order in which the parts are made

    def _committed(self, changes: list[Change], attached: list[Change]) -> None:
        self._feed.committed(changes)
        self._retention.note(changes)
        for change in changes if self._planner.started else ():
            if change.table == "jobs" and (job := self.state.jobs.get(JobId(int(change.key)))):
                self._job_changed(job)
            elif change[:2] == ("settings", "settings"):  # Such as a daily cap.
                self._lookahead.reconsider()
        self._backups.committed(attached + changes)

    def _job_changed(self, job: LiveJob) -> None:
        self._tokens.notice_job(job)
        self._lookahead.follow(job)
        self._watcher.follow(job)

    def _state_changed(self) -> None:
        self._feed.notice_problems()
        self._alerts.notice_webhook()
        self._heartbeat.wake()

    def _run_recorded(self, run: Run) -> None:
        self._alerts.note_run(run)
        self._lookahead.reconsider(run.job)
        for listener in self.on_run:
            listener(run)

    def _run_changed(self, job: LiveJob) -> None:
        self._planner.run_changed(job)

    async def _clear(self, job: LiveJob, run: LiveRun) -> None:
        await self._reader.clear(job, run)
        self._planner.bind(job, run)  # It may have been edited meanwhile.

    def _wrong_network(self, network: str, cause: Reason | None) -> None:
        self._control.pause_network(network, cause)

    def _retry(self, job: LiveJob) -> None:
        self._retries.start_next(job)

    def _call_ended(self, job: LiveJob, call: Call) -> None:
        self._runner.call_ended(job)
        self._tokens.notice_call(call)
        self._watcher.notice_call(job, call)
        if call.status == "succeeded":
            self.health.note_reached(call.payer.network)
        elif call.outcome and call.outcome.wrong_network:
            self._wrong_network(call.payer.network, call.outcome.cause)

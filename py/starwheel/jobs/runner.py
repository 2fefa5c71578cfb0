"""Starts claimed runs, and notes how each one ended."""

import asyncio
import inspect
import logging
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextvars import Context, ContextVar
from typing import Any

from starwheel.errors import CallFailed, Refused
from starwheel.jobs.policies import MISSED_AFTER_MS
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run, RunState
from starwheel.jobs.settings import Settings
from starwheel.jobs.slices import Slices
from starwheel.timing.timers import Timers

#: On whose behalf the current code runs: a `Run`, an app's start-up, or nobody's.
activity: ContextVar[object] = ContextVar("activity", default=None)

#: Makes a task. The page's starts it at once, without a trip through the event loop.
Spawn = Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"]

_MAX_CAUSE_LENGTH = 2_000

log = logging.getLogger(__name__)


class Runner:
    def __init__(self, timers: Timers, slices: Slices, spawn: Spawn, settings: Settings) -> None:
        #: Called in a slice after a run has started, after each call, and after its handler has ended.
        self.on_change: Callable[[JobRecord], None] = lambda job: None
        self._timers = timers
        self._slices = slices
        self._spawn = spawn
        self._settings = settings
        self._tasks: dict[Run, asyncio.Task[None]] = {}
        self._timeouts: dict[Run, int] = {}

    def start(self, jobs: Sequence[JobRecord]) -> None:
        """A call costs as much to start as 30 handlers, so one that must queue for an account goes later."""
        now: list[JobRecord] = []
        later: list[JobRecord] = []
        calls: Counter[tuple[str, str]] = Counter()
        for job in jobs:
            if job.definition.runs_app_code:
                now.append(job)
            else:
                payer = job.definition.owner, job.definition.network
                calls[payer] += 1
                (now if calls[payer] <= self._settings.accounts_of(*payer) else later).append(job)
        self._start(now)
        self._slices.each(self._start, ([job] for job in later))

    def _start(self, jobs: Sequence[JobRecord]) -> None:
        """The hot path: 1,000 handlers may be waiting, so everything else is left to the slices."""
        clock = self._timers.clock
        for job in jobs:
            run = job.run
            assert run
            now = clock()
            if (run.stopped or now - run.at >= MISSED_AFTER_MS) and self._calls_off(job, run):
                continue
            run.started = now
            # What one handler sets, such as the precision of decimals, must reach no other.
            Context().run(self._enter, job, run)
        self._slices.each(self._tidy, jobs)

    def _enter(self, job: JobRecord, run: Run) -> None:
        assert run.entry
        activity.set(run)
        try:
            result = run.entry()
            if result is not None and inspect.isawaitable(result):
                self.follow(job, run, result)
            else:
                run.state = "succeeded"
        except BaseException as error:  # Even `sys.exit()` in a handler affects only its job.
            self._fail(run, error)

    def follow(self, job: JobRecord, run: Run, work: Awaitable[Any]) -> None:
        self._tasks[run] = self._spawn(self._await(job, run, work))

    def call_ended(self, job: JobRecord) -> None:
        self._slices.each(self._tidy, [job])

    def _calls_off(self, job: JobRecord, run: Run) -> bool:
        if run.stopped:
            self._end(run, "skipped", run.stopped)
        elif job.definition.missed == "skip" and run.at == job.next_at and not job.page_only:
            self._end(run, "missed", "Its start could not be saved in time.")
        return run.state != "running"

    def _tidy(self, job: JobRecord) -> None:
        """The timeout is for the handler's own work. It restarts after each call, since those queue."""
        run, timeout_ms = job.run, job.definition.timeout_ms
        if run is None or (run.started is None and run.state == "running"):
            return
        self._timers.cancel(self._timeouts.pop(run, 0))
        if run.state != "running":
            self._tasks.pop(run, None)
        elif job.definition.runs_app_code and timeout_ms:
            self._timeouts[run] = self._timers.schedule(
                self._timers.clock() + timeout_ms, self._time_out, job
            )
        self.on_change(job)

    async def _await(self, job: JobRecord, run: Run, work: Awaitable[Any]) -> None:
        try:
            await work
            self._end(run, "succeeded")
        except GeneratorExit:
            raise
        except BaseException as error:
            self._fail(run, error)
        if run in self._tasks:  # Otherwise it ended inside `start`, which queues it.
            self._slices.each(self._tidy, [job])

    def _time_out(self, job: JobRecord) -> None:
        run = job.run
        if run and run.state == "running" and not run.open_calls:
            run.code = 1
            self._end(run, "failed", f"Timed out after {(job.definition.timeout_ms or 0) / 1000:g} s.")
            self._tasks.pop(run).cancel()
            self._slices.each(self._tidy, [job])

    def _fail(self, run: Run, error: BaseException) -> None:
        if run.state != "running":
            return
        if isinstance(error, CallFailed) and error.status == "withdrawn":
            self._end(run, "skipped" if run.stopped else "missed", run.stopped or str(error))
            return
        run.code = error.code if isinstance(error, CallFailed) else 1
        if isinstance(error, CallFailed | Refused):
            self._end(run, "failed", str(error))
        else:
            log.error("%s (%s) raised", run.name, run.app, exc_info=error)
            self._end(run, "failed", "".join(traceback.format_exception_only(error)).strip())

    def _end(self, run: Run, state: RunState, cause: str = "") -> None:
        if run.state == "running":
            run.state, run.cause = state, cause[:_MAX_CAUSE_LENGTH]

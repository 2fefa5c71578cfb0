"""Starts claimed runs, and notes how each one's action ended."""

import asyncio
import inspect
import logging
import traceback
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager
from contextvars import Context, ContextVar
from typing import Any

from starwheel.errors import CallFailed, Refused
from starwheel.model.checks import without_secrets
from starwheel.model.life import RunEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.reasons import MAX_TEXT_LENGTH, Keeping, Reason, Why, reason_of
from starwheel.model.settings import Payer
from starwheel.scheduler.breadcrumb import Breadcrumb, traced
from starwheel.scheduler.live import LiveJob, LiveRun, UnderWay
from starwheel.scheduler.returned import shown_result
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.timing.timers import Timers

#: On whose behalf the current code runs: a run, an app's start-up, or nobody's.
activity: ContextVar[object] = ContextVar("activity", default=None)

#: Makes a task. The page's starts it at once, without a trip through the event loop.
Spawn = Callable[[Coroutine[Any, Any, None]], "asyncio.Task[None]"]

# So many sends at once keep two cores busy, and tidying up meanwhile would make the last ones late.
_CROWD_OF_CALLS, _SENDING_MS = 20, 40

_RETURN = RunEvent.RETURN  # Looked up once, for the hot path.

log = logging.getLogger(__name__)


class Runner:
    def __init__(
        self,
        timers: Timers,
        slices: Slices,
        spawn: Spawn,
        state: SchedulerState,
        breadcrumb: Breadcrumb,
        together: Callable[[], AbstractContextManager[None]],
        clear: Callable[[LiveJob, LiveRun], Awaitable[None]],
        changed: Callable[[LiveJob], None],
    ) -> None:
        """`clear` returns once a run's condition holds, and leaves it ready to start.

        `changed` is called in a slice: after a run has started, after its action ends, and at its end.
        """
        self._together = together
        self._clear = clear
        self._timers = timers
        self._clock = timers.clock
        self._slices = slices
        self._spawn = spawn
        self._state = state
        self._breadcrumb = breadcrumb
        self._changed = changed
        self._tasks: dict[LiveRun, asyncio.Task[None]] = {}
        self._timeouts: dict[LiveRun, int] = {}

    def start(self, jobs: Sequence[LiveJob]) -> None:
        """The hot path: 1,000 handlers may be waiting, so everything else is left to the slices."""
        calls: Counter[Payer] = Counter()
        queued, unchecked = [], []
        with self._together():
            for job in jobs:
                if job.run and job.run.unchecked:
                    unchecked.append(job)
                elif job.definition.action.always_calls and self._must_queue(job.definition.payer, calls):
                    queued.append(job)
                else:
                    # What one handler sets, such as the precision of decimals, must reach no other.
                    Context().run(self._enter, job)
        if calls.total() - len(queued) >= _CROWD_OF_CALLS:
            self._slices.rest()
            self._timers.after(_SENDING_MS, self._slices.go_on)
        self._slices.each(self._check_first, unchecked)
        self._slices.each(self._tidy, jobs)
        self._slices.each(lambda job: self.start([job]), queued)

    def follow(self, job: LiveJob, run: LiveRun, work: Awaitable[Any]) -> None:
        self._tasks[run] = self._spawn(self._await(job, run, work))

    def call_ended(self, job: LiveJob) -> None:
        self._slices.each(self._tidy_after_call, [job])

    def stop(self) -> None:
        for run, task in self._tasks.items():
            _end(run, RunEvent.CUT_OFF, Why.CUT_OFF())
            task.cancel()
        while self._timeouts:
            self._timers.cancel(self._timeouts.popitem()[1])

    def _must_queue(self, payer: Payer, calls: Counter[Payer]) -> bool:
        """A call costs as much to start as 30 handlers, so one that has no free account goes later."""
        calls[payer] += 1
        return calls[payer] > self._state.settings.accounts_of(payer)

    def _check_first(self, job: LiveJob) -> None:
        run = job.run
        assert run
        if self._clock() - run.at < MISSED_AFTER_MS or not _calls_off(job, run):
            self._tasks[run] = self._spawn(self._start_if_needed(job, run))
        self._changed(job)

    async def _start_if_needed(self, job: LiveJob, run: LiveRun) -> None:
        try:
            await self._clear(job, run)
        except Exception as error:
            _fail(run, error)
        self._tasks.pop(run, None)
        if not (run.stopped or run.state == "missed"):
            run.started = run.checked_at
        if run.state == "running":
            Context().run(self._enter, job)
        self._slices.each(self._tidy, [job])

    def _enter(self, job: LiveJob) -> None:
        run, now = job.run, self._clock()
        assert run and run.entry
        if (run.stopped or now - run.id.occasion.at >= MISSED_AFTER_MS) and _calls_off(job, run):
            return
        run.started = run.started or now
        activity.set(run)
        self._breadcrumb[0] = job.id
        try:
            result = run.entry()
            if result is None:
                run.apply(_RETURN)
            elif isinstance(result, UnderWay):
                run.under_way = result
            elif inspect.isawaitable(result):
                self.follow(job, run, result)
            else:
                _return(run, result)
        except BaseException as error:  # Even `sys.exit()` in a handler affects only its job.
            _fail(run, error)
        self._breadcrumb[0] = 0

    def _tidy(self, job: LiveJob) -> None:
        if (run := job.run) and (run.started is not None or run.state != "running"):
            if work := run.under_way:
                self._take_up(job, run, work)
            self._restart_timeout(job, run)
            self._changed(job)

    def _take_up(self, job: LiveJob, run: LiveRun, work: UnderWay) -> None:
        run.under_way = None
        match work.ending:
            case None:
                self.follow(job, run, work)
            case result, None:
                _return(run, result)
            case _, BaseException() as error:
                _fail(run, error)

    def _tidy_after_call(self, job: LiveJob) -> None:
        """Unless it ends the run, a call leaves the job as it was. Saving that would be a write for each."""
        if job.run and job.run.is_over:
            self._tidy(job)
        elif job.run and job.run.started is not None and job.run.failed_in_row < 2:
            self._restart_timeout(job, job.run)
        elif job.run and job.run.overtime:
            self._give_up(job, job.run)

    def _restart_timeout(self, job: LiveJob, run: LiveRun) -> None:
        """It is for the handler's own work, so it restarts after each call, unless they keep failing."""
        timeout_ms = job.definition.policy.timeout_ms
        self._timers.cancel(self._timeouts.pop(run, 0))
        run.overtime = False
        if run.state != "running":
            self._tasks.pop(run, None)
        elif timeout_ms and job.definition.action.runs_code:
            self._timeouts[run] = self._timers.schedule(self._clock() + timeout_ms, self._time_out, job)

    async def _await(self, job: LiveJob, run: LiveRun, work: Awaitable[Any]) -> None:
        try:
            result = await traced(work, self._breadcrumb, job.id)
            _return(run, None if job.definition.action.always_calls else result)  # Its calls show theirs.
        except GeneratorExit:
            raise
        except BaseException as error:
            _fail(run, error)
        if run in self._tasks:  # Otherwise it ended inside `start`, which queues it.
            self._slices.each(self._tidy, [job])

    def _time_out(self, job: LiveJob) -> None:
        if (run := job.run) and run.waits_for and not run.open_calls:  # That is not the handler's own work.
            self._restart_timeout(job, run)
        elif run:
            run.overtime = True
            if not run.open_calls:
                self._give_up(job, run)

    def _give_up(self, job: LiveJob, run: LiveRun) -> None:
        if run.state == "running":
            run.code = 1
            run.apply(RunEvent.RAISE, Why.TIMED_OUT(seconds=(job.definition.policy.timeout_ms or 0) / 1000))
            self._tasks.pop(run).cancel()
            self._slices.each(self._tidy, [job])


def _calls_off(job: LiveJob, run: LiveRun) -> bool:
    if run.stopped:
        run.apply(RunEvent.SKIP, run.stopped)
    elif (
        job.definition.policy.missed == "skip"
        and run.at == job.next_at
        and not (job.page_only or run.is_extra)
    ):
        run.apply(RunEvent.MISS, Why.CLAIMED_TOO_LATE())
    return run.state != "running"


def _fail(run: LiveRun, error: BaseException) -> None:
    if run.state != "running":
        return
    if isinstance(error, CallFailed) and error.status == "withdrawn":
        cause = run.stopped or reason_of(error)
        passed_over = RunEvent.FIND_NEEDLESS if cause.code is Keeping.NOT_NEEDED else RunEvent.MISS
        run.apply(RunEvent.SKIP if run.stopped else passed_over, cause)
        return
    run.code = error.code if isinstance(error, CallFailed) else 1
    if isinstance(error, CallFailed | Refused):
        run.apply(RunEvent.RAISE, reason_of(error))
    else:
        log.error("%s (%s) raised", run.name, run.app, exc_info=error)
        text = without_secrets("".join(traceback.format_exception_only(error)).strip())
        run.apply(RunEvent.RAISE, Why.RAISED(error=text[:MAX_TEXT_LENGTH]))


def _return(run: LiveRun, result: object) -> None:
    if result is not None:
        run.value = shown_result(result)
    _end(run, _RETURN)


def _end(run: LiveRun, event: RunEvent, cause: Reason | None = None) -> None:
    if run.state == "running":
        run.apply(event, cause)

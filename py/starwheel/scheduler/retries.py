"""Retry: a run that has ended goes on, under its own identity and time, with the calls that it had made."""

from collections.abc import Callable
from dataclasses import replace

from starwheel.errors import Refused, StorageFailed
from starwheel.model.foresight import Span, doubt_about_arguments, doubt_about_retry
from starwheel.model.ids import Due, JobId, RunId
from starwheel.model.life import RunEvent
from starwheel.model.policy import MAX_BACKLOG
from starwheel.model.reasons import Done, Reason, Why
from starwheel.model.run import Run
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.persistence.writer import RETRY_MS, Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules import Schedule, Steps

MAX_WAITING = 1_000


class Retries:
    def __init__(
        self,
        state: SchedulerState,
        writer: Writer,
        history: History,
        background: Background,
        performers: Performers,
        planner: Planner,
    ) -> None:
        self._state = state
        self._writer = writer
        self._history = history
        self._background = background
        self._performers = performers
        self._planner = planner
        self._loading: set[JobId] = set()
        self._confirmed: set[RunId] = set()  # After a crash, the operator is asked again.

    async def request(
        self, run_id: RunId, confirmed: bool, first: Callable[[], None] = lambda: None
    ) -> Reason:
        """`first` is done once nothing else can refuse the retry, and is stored together with it."""
        doubt = None if confirmed else await self._doubt_about_calls(run_id)
        run, version = None, None
        while version is not self._mark(run_id.job):  # It may end, or be split, while it is being read.
            version, run = self._mark(run_id.job), await self._history.run(run_id)
        job = self._state.jobs.get(run_id.job)
        if run is None or job is None or job.state == "deleted":
            raise Refused("That run cannot be retried: it is no longer kept, or its job has been deleted.")
        if obstacle := self._obstacle(job, run):
            raise Refused(f"That run of {job.definition.name!r} cannot be retried. {obstacle}")
        other = None if confirmed else doubt_about_retry(job, run)
        if doubt := replace(doubt, because=other) if doubt else other:  # One answer waives both.
            raise Refused(doubt)
        first()
        runs = self._split(job, run) if run.count > 1 else [run.id]
        job.holds_retries = False
        self._confirmed.update(runs if confirmed else ())
        job.retries = sorted([*job.retries, *runs], key=lambda each: (each.occasion.at, str(each)))
        self._planner.review(job)
        return Done.RETRYING(name=job.definition.name, runs=len(runs))

    def start_next(self, job: LiveJob) -> None:
        if job.id not in self._loading:
            self._loading.add(job.id)
            self._background.spawn(self._start(job, job.retries[0]))

    async def _doubt_about_calls(self, run_id: RunId) -> Reason | None:
        record = await self._history.run(run_id)
        job = self._state.jobs.get(run_id.job)
        if job is None or record is None or record.tally is None:
            return None
        return self._performers.of(job.definition).doubt(job, await self._history.with_calls(record))

    def _mark(self, job_id: JobId) -> object:
        """Another object whenever the job has filed a run."""
        job = self._state.jobs.get(job_id)
        return (job.last_recorded or job) if job else self

    def _obstacle(self, job: LiveJob, run: Run) -> object:
        checks: list[tuple[object, object]] = [
            (run.state == "running" or run.id in job.retries, "It is under way already."),
            (job.holds_retries and job.retries, "Resume the job first. Earlier retries of it wait for that."),
            (run.unresolved, "Resolve its unknown outcome first."),
            (run.state == "missed" and not run.can_be_retried, "Its events, if it had any, are not known."),
            (not run.can_be_retried, f"It is recorded as {run.state.replace('_', ' ')}."),
            (job.state == "cancelled", "The job has been cancelled."),
            (job.page_only, "Its job is not stored, so a crash would lose track of its calls."),
            (len(job.retries) >= MAX_WAITING, f"{MAX_WAITING:,} retries of the job are waiting."),
        ]
        return next((obstacle for applies, obstacle in checks if applies), None) or self._performers.obstacle(
            job
        )

    def _split(self, job: LiveJob, span: Run) -> list[RunId]:
        """Give each of the newest times of a missed span a record of its own, and leave the rest as one."""
        times = _times_of(span, job.timetable)
        chosen = times[-MAX_BACKLOG:]
        runs = [replace(span, id=RunId(job.id, Due(at)), count=1, until=None) for at in chosen]
        rest = span.count - len(chosen)
        left = [replace(span, count=rest, until=times[0] if rest > 1 else None)] if rest else []
        for run in (*left, *runs):
            self._writer.save_run(run)
        job.last_recorded = runs[-1]
        if job.last_run and job.last_run.id == span.id:
            job.last_run = runs[-1]
        return [run.id for run in runs]

    async def _start(self, job: LiveJob, run_id: RunId) -> None:
        """The run stays in `job.retries` meanwhile, which keeps it and its calls in the history."""
        try:
            record = await self._history.run(run_id)
            run = await self._history.with_calls(record) if record else None
        except StorageFailed:
            self._background.after(RETRY_MS, lambda: self._background.spawn(self._start(job, run_id)))
            return
        self._loading.discard(job.id)
        if run_id in job.retries and self._planner.can_begin(job):
            job.retries.remove(run_id)
            if run and run.can_be_retried:
                self._begin(job, run)
        if run_id not in job.retries:
            self._confirmed.discard(run_id)
        self._planner.review(job)

    def _begin(self, job: LiveJob, run: LiveRun) -> None:
        """A doubt may have arisen while it waited, and nobody was asked about one that follows a pause."""
        assert len(run.calls) == (run.tally.calls if run.tally else 0), "an unread call would be made again"
        doubt = self._performers.of(job.definition).doubt
        if run.id in self._confirmed or not (doubt(job, run) or doubt_about_arguments(job, run)):
            _reopen(job, run)
            self._planner.begin(job, run)
            return
        run.cause = Why.NOT_RETRIED(run.cause)
        record = run.as_record()
        self._writer.save_run(record)
        if job.last_run and job.last_run.id == run.id:
            job.last_run = record


def _reopen(job: LiveJob, run: LiveRun) -> None:
    if run.state == "missed":
        job.missed -= 1
        job.runs += not run.by_hand
    elif not run.by_hand:
        job.unsuccessful = max(job.unsuccessful - 1, 0)
    run.apply(RunEvent.RETRY)
    run.round += 1
    run.started = run.ended = run.stopped = run.tally = run.value = None
    run.unchecked = job.definition.only_if is not None and run.is_untouched
    run.code = run.resumes = 0


def _times_of(span: Run, timetable: Schedule) -> list[int]:
    """Its newest times, and the one before them. Only the count and the two ends are on record."""
    assert span.until is not None
    rules = [timetable]
    if isinstance(timetable, Steps):  # A task's steps begin at its latest run.
        rules.append(Steps.starting(span.at, timetable.measure, timetable.length, timetable.timezone))
    for rule in rules:
        found = Span.overdue(span.at, rule, span.until, MAX_BACKLOG + 1)
        if (found.size, found.newest[-1]) == (span.count, span.until):
            return found.newest
    raise Refused("The job's schedule has changed since, so the times that were missed cannot be told.")

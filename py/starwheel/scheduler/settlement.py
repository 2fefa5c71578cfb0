"""Records a run that has ended, and works out what that means for its job."""

from starwheel.model.job import SUCCESS, Result
from starwheel.model.life import TROUBLE, JobEvent, RunEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.reasons import Why
from starwheel.model.run import Run
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.outcomes import OUTCOMES, Effect
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.results import LooseEnds, judge

_CALLED_OFF = ("skipped", "missed")


class Settlement:
    def __init__(
        self,
        registry: JobRegistry,
        accounting: Accounting,
        events: EventBook,
        loose_ends: LooseEnds,
        invoker: Invoker,
        performers: Performers,
    ) -> None:
        self._registry = registry
        self._accounting = accounting
        self._events = events
        self._loose_ends = loose_ends
        self._invoker = invoker
        self._performers = performers

    def settle(self, job: LiveJob, run: LiveRun) -> None:
        job.run = run.entry = run.waits_for = None
        job.kept_back = run.waited or job.kept_back
        job.advance()
        run.cut_short = run.state != "succeeded" and job.definition.action.runs_code and not run.unchecked
        judge(run)
        if run.state == "succeeded":
            run.cause = run.cause or self._performers.of(job.definition).caveat(job, run)
        if self._stays_owed(job, run):
            self._invoker.forget(job, run)
            return
        if run.state == "skipped" and (run.round or not job.ended):
            run.apply(RunEvent.MISS, run.cause)  # Only a cancel says that nobody wants it any more.
        record = run.as_record()
        self._count(job, run)
        self._set_next_time(job, run, record)
        row = self._accounting.record(job, record)
        self._loose_ends.keep(run, record)
        self._invoker.finish(job, run)
        self._catch_up_only_once(job, run)
        if self._goes_on_after_pause(job, record):
            job.retries.insert(0, run.id)
        elif run.state == "not_needed":
            if not run.by_hand:  # Or it would finish a job that has failed.
                self.conclude(job, row)
        elif run.state not in _CALLED_OFF:
            self.conclude(job, record)
            self._count_failures(job, run)

    def conclude(self, job: LiveJob, run: Run) -> None:
        """An earlier run that is mended leaves the latest one's error as it is."""
        if job.last_run is run:
            error = None if run.state in ("succeeded", "not_needed") else Result(run.code or 1, run.cause)
        else:
            stands = job.result and job.result.cause and job.result.cause.code is not Why.SHORTFALL
            error = job.result if stands else None
        self._apply_outcome(job, error)

    def conclude_unrun(self, job: LiveJob) -> None:
        """Nothing more is to come, and the job's last time did not run."""
        last = job.last_recorded or job.last_run
        state = last.state if last else None
        lost = state in TROUBLE or (state == "skipped" and job.is_task)
        self._apply_outcome(job, Result(1, Why.LAST_TIME_LOST(state=state)) if lost else None)

    def _stays_owed(self, job: LiveJob, run: LiveRun) -> bool:
        """A due time that is called off before it has had any effect leaves no record, and is due again."""
        traceless = run.started is None or (not run.cut_short and not any(call.fee for call in run.calls))
        if run.state not in _CALLED_OFF or not traceless or run.by_hand or run.round:
            return False
        if run.stopped and run.stopped.code is Why.STOPPED_BY_HAND:
            return False
        can_wait = run.stopped and not job.ended and not (run.cut_short and run.calls)
        if run.event:
            has_lost_its_pause = run.resumes and not (run.stopped or job.ended)  # To a crash.
            return bool(can_wait or has_lost_its_pause) and self._events.give_back(job, run.event)
        if can_wait and run.at not in job.backlog:
            job.backlog.insert(0, run.at)
            job.catch_up_until = max(job.catch_up_until, run.at)
            return True
        if (run.calls or run.waited) and not run.stopped and run.at == job.last_due and job.state == "active":
            self._accounting.give_back(job, run.at)
            return True
        return False

    def _goes_on_after_pause(self, job: LiveJob, run: Run) -> bool:
        """A pause has called off a retry, or a handler that may be replayed."""
        if not run.stopped:
            return False
        replays = self._performers.of(job.definition).replays(job)
        # A crash may have come before it heard of the pause.
        cause = run.stopped if replays and run.state == "interrupted" else run.cause
        paused = cause and cause.find(Why.PAUSED, Why.PAUSED_WITH_ALL, Why.LEAVING)
        if not (paused and run.can_be_retried) or job.state in ("cancelled", "deleted") or job.page_only:
            return False
        return run.round > 0 or replays

    def _count(self, job: LiveJob, run: LiveRun) -> None:
        if run.by_hand:
            return
        if run.state in (*_CALLED_OFF, "not_needed"):
            self._accounting.uncount(job)
        elif run.state != "succeeded":
            job.unsuccessful += 1

    def _set_next_time(self, job: LiveJob, run: LiveRun, record: Run) -> None:
        self._accounting.keep_rhythm(job, record)
        if run.round and run.state == "succeeded" and not run.rearmed and job.decides_next_time(run):
            job.next_at = None  # It had kept its rhythm only for want of this answer.

    def _catch_up_only_once(self, job: LiveJob, run: LiveRun) -> None:
        """A task whose first run is a month late only shows its rhythm in that run."""
        late = (run.lateness or 0) >= MISSED_AFTER_MS and not run.round
        if late and run.started and job.steps and job.definition.policy.missed == "latest":
            self._accounting.skip_through(job, run.started, Why.OVERDUE(), RunEvent.MISS)

    def _apply_outcome(self, job: LiveJob, error: Result | None) -> None:
        stays = job.has_more or bool(job.retries) or job.state == "cancelled"
        due = min(job.runs + job.missed, job.definition.trigger.max_runs or 0)
        if not (error or stays) and (succeeded := job.runs - job.unsuccessful) < due:
            error = Result(1, Why.SHORTFALL(succeeded=succeeded, runs=due))
        for effect in OUTCOMES[error is not None, job.state == "deleted", stays]:
            match effect:
                case Effect.AGAIN:
                    job.result = SUCCESS
                case Effect.ERROR:
                    job.result = error
                    if not stays:
                        self._registry.move(job, JobEvent.FAIL, job.note)
                case Effect.DELETE:
                    job.result = SUCCESS
                    self._registry.move(job, self._performers.of(job.definition).ending)

    def _count_failures(self, job: LiveJob, run: LiveRun) -> None:
        """Refusals and failures that cost a fee pause a job. A handler's own errors only show."""
        outcomes = (call.outcome for call in run.calls if call.outcome and call.round == run.round)
        # A payee who cannot receive fails alone, and must not cost the others their next payday.
        if run.state == "succeeded" or (run.state == "partial" and run.listed_in is not None):
            job.failures = 0
        elif any(outcome.counts_as_failure for outcome in outcomes):
            job.failures += 1
            if job.can(JobEvent.PAUSE) and job.failures >= job.definition.policy.max_failures:
                self._accounting.set_aside(job)
                note = Why.ONE_FAILURE() if job.failures == 1 else Why.FAILURES(count=job.failures)
                self._registry.move(job, JobEvent.PAUSE, note)

"""Records a run that has ended, and works out what that means for its job."""

from starwheel.model.job import SUCCESS, Result
from starwheel.model.life import TROUBLE, JobEvent, RunEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.reasons import Why
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.outcomes import OUTCOMES, Effect
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.results import LooseEnds, judge


class Settlement:
    def __init__(
        self,
        registry: JobRegistry,
        accounting: Accounting,
        loose_ends: LooseEnds,
        invoker: Invoker,
        performers: Performers,
    ) -> None:
        self._registry = registry
        self._accounting = accounting
        self._loose_ends = loose_ends
        self._invoker = invoker
        self._performers = performers

    def settle(self, job: LiveJob, run: LiveRun) -> None:
        job.run = run.entry = None
        job.advance()
        judge(run)
        self._accounting.keep_rhythm(job, run)
        if run.state == "skipped" and job.is_task and not (job.has_more or job.ended):
            run.apply(RunEvent.MISS, run.cause)  # A pause has cost the job its only run.
        record = run.as_record()
        self._accounting.record(job, record)
        self._loose_ends.keep(run, record)
        self._invoker.finish(job, run)
        self._catch_up_only_once(job, run)
        if run.state not in ("skipped", "missed"):
            self._apply_outcome(job, None if run.state == "succeeded" else Result(run.code or 1, run.cause))
            self._count_failures(job, run)

    def conclude_unrun(self, job: LiveJob) -> None:
        """Nothing more is to come, and the job's last time did not run."""
        state = job.last_run.state if job.last_run else None
        lost = state in TROUBLE or (state == "skipped" and job.is_task)
        self._apply_outcome(job, Result(1, Why.LAST_TIME_LOST(state=state)) if lost else None)

    def _catch_up_only_once(self, job: LiveJob, run: LiveRun) -> None:
        """A task whose first run is a month late only shows its rhythm in that run."""
        late = (run.lateness or 0) >= MISSED_AFTER_MS
        if late and run.started and job.steps and job.definition.policy.missed == "latest":
            self._accounting.skip_through(job, run.started, Why.OVERDUE(), RunEvent.MISS)

    def _apply_outcome(self, job: LiveJob, error: Result | None) -> None:
        stays = job.has_more or job.state == "cancelled"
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
        """Failed calls can cost fees, so they pause a job. A handler's own errors only show."""
        if run.state == "succeeded":
            job.failures = 0
        elif job.definition.action.always_calls or any(call.status != "succeeded" for call in run.calls):
            job.failures += 1
            if job.can(JobEvent.PAUSE) and job.failures >= job.definition.policy.max_failures:
                note = Why.ONE_FAILURE() if job.failures == 1 else Why.FAILURES(count=job.failures)
                self._registry.move(job, JobEvent.PAUSE, note)
                self._accounting.drop_backlog(job, note)

"""Keeps each job's next time on the wheel, and takes a due time from the wheel to the history.

    wheel -> claim (committed) -> start -> end -> outcome table -> history and the next time

Whatever changes a job calls `review`, which brings everything else in line with it.
"""

import asyncio
from collections.abc import Callable
from typing import Any, Protocol

from starwheel.jobs.accounting import Accounting
from starwheel.jobs.outcomes import OUTCOMES, Effect
from starwheel.jobs.policies import MISSED_AFTER_MS
from starwheel.jobs.record import SUCCESS, JobRecord, Result
from starwheel.jobs.roster import Roster
from starwheel.jobs.run import TROUBLE, Run
from starwheel.jobs.runner import Runner
from starwheel.jobs.slices import Slices
from starwheel.jobs.verdict import judge
from starwheel.jobs.writer import Writer
from starwheel.timing.timers import Timers


class Actions(Protocol):
    """What jobs do, as opposed to when."""

    def obstacle(self, job: JobRecord) -> str:
        """Why the job cannot run at present, or nothing."""

    def entry(self, job: JobRecord, run: Run) -> Callable[[], Any]: ...

    def look_ahead(self, job: JobRecord) -> None:
        """`job.upcoming` or `job.run` may have changed."""

    def finish(self, run: Run) -> None:
        """The run is in the history."""


class Scheduler:
    def __init__(
        self, timers: Timers, writer: Writer, roster: Roster, slices: Slices, runner: Runner, actions: Actions
    ) -> None:
        self.accounting = Accounting(writer, timers.clock)
        self._timers = timers
        self._writer = writer
        self._roster = roster
        self._slices = slices
        self._runner = runner
        self._actions = actions
        self._due: list[tuple[JobRecord, Run]] = []
        self._unclaimed: list[JobRecord] = []
        timers.after_batch = self._take_batch
        runner.on_change = self.run_changed

    def review(self, job: JobRecord) -> None:
        self.plan(job)
        self._writer.save(job)

    def plan(self, job: JobRecord) -> None:
        """Like `review`, for a job that has not changed: it is saved only if this changes it."""
        job.advance()
        held = self._actions.obstacle(job) if job.state == "active" else ""
        if held != job.held:
            job.held = held
            self._writer.save(job)
        free = job.state == "active" and not held
        if free and job.backlog and not job.run:
            self.begin(job, job.new_run(job.backlog.pop(0)))
        # A task's re-arm takes effect when its run has ended.
        self._arm(job, job.next_at if free and not (job.run and job.is_task) else None)
        if not job.run and job.state == "deleted":
            self._roster.remove(job)
        elif not (job.run or job.has_more or job.ended):
            self._conclude_unrun(job)

    def begin(self, job: JobRecord, run: Run) -> None:
        """Start a run that does not come straight from the wheel."""
        job.run, run.entry = run, self._actions.entry(job, run)
        self._writer.save(job)
        if not self._unclaimed:
            asyncio.get_running_loop().call_soon(self._claim_begun)
        self._unclaimed.append(job)

    def run_changed(self, job: JobRecord) -> None:
        if job.run and job.run.is_over:
            self._settle(job, job.run)
        else:
            self.review(job)

    def _settle(self, job: JobRecord, run: Run) -> None:
        """Record the run that has ended, and apply the outcome table."""
        job.run = run.entry = None
        job.advance()
        judge(run)
        self.accounting.keep_rhythm(job, run)
        if run.state == "skipped" and job.is_task and not (job.has_more or job.ended):
            run.state = "missed"  # A pause has cost the job its only run, which the operator must hear of.
        self.accounting.record(job, run)
        self._actions.finish(run)
        self._catch_up_only_once(job, run)
        if run.state not in ("skipped", "missed"):
            self._apply_outcome(job, None if run.state == "succeeded" else Result(run.code or 1, run.cause))
            self._count_failures(job, run)
        self.review(job)

    def _arm(self, job: JobRecord, at: int | None) -> None:
        if job.upcoming and job.upcoming.at != at:
            self._timers.cancel(job.timer)
            job.upcoming = None
        if at is not None:
            if not job.upcoming:
                job.upcoming = job.new_run(at)
                job.timer = self._timers.schedule(at, self._due.append, (job, job.upcoming))
            # Bound now, so that nothing is left to look up at the due instant.
            job.upcoming.name, job.upcoming.entry = (
                job.definition.name,
                self._actions.entry(job, job.upcoming),
            )
        self._actions.look_ahead(job)

    def _take_batch(self) -> None:
        if not self._due:
            return
        missed_before = self._timers.clock() - MISSED_AFTER_MS
        ready, irregular = [], []
        for job, run in self._due:
            if job.upcoming is not run:  # Changed by an earlier timer of this batch.
                continue
            job.upcoming = None
            if job.run or run.at <= missed_before:
                irregular.append(job)
            else:
                job.run, job.last_due = run, run.at
                job.runs += 1
                ready.append(job)
        self._due.clear()
        self._writer.claim(ready, self._runner.start)
        self._slices.each(self._take_irregular, irregular)

    def _take_irregular(self, job: JobRecord) -> None:
        if job.state == "active" and not job.held:
            self.accounting.take_overdue(job)
            self.review(job)

    def _claim_begun(self) -> None:
        jobs, self._unclaimed = self._unclaimed, []
        self._writer.claim(jobs, self._runner.start)

    def _catch_up_only_once(self, job: JobRecord, run: Run) -> None:
        """A task whose first run is a month late only shows its rhythm in that run."""
        late = run.started is not None and run.started - run.at >= MISSED_AFTER_MS
        if late and job.steps and job.definition.missed == "latest":
            assert run.started is not None
            self.accounting.skip_through(
                job, run.started, "Starwheel could not run it at the time.", "missed"
            )

    def _conclude_unrun(self, job: JobRecord) -> None:
        """Nothing more is to come, and the job's last time did not run."""
        state = job.last_run[1] if job.last_run else ""
        lost = state in TROUBLE or (state == "skipped" and job.is_task)
        self._apply_outcome(job, Result(1, f"Its last time did not run ({state}).") if lost else None)
        self.review(job)

    def _apply_outcome(self, job: JobRecord, error: Result | None) -> None:
        stays = job.has_more or job.state == "cancelled"
        for effect in OUTCOMES[error is not None, job.state == "deleted", stays]:
            match effect:
                case Effect.AGAIN:
                    job.result = SUCCESS
                case Effect.ERROR:
                    job.result = error
                    job.state = job.state if stays else "failed"
                case Effect.DELETE:
                    job.result = SUCCESS
                    self._roster.retire(job, "deleted" if job.definition.runs_app_code else "done")

    def _count_failures(self, job: JobRecord, run: Run) -> None:
        """Failed calls can cost fees, so they pause a job. A handler's own errors only show."""
        if run.state == "succeeded":
            job.failures = 0
        elif not job.definition.runs_app_code or any(call["status"] != "succeeded" for call in run.calls):
            job.failures += 1
            if job.state == "active" and job.failures >= job.definition.max_failures:
                failures = "a failure" if job.failures == 1 else f"{job.failures} failures in a row"
                job.state, job.note = "paused", f"Paused after {failures}."
                self.accounting.drop_backlog(job, job.note)

"""Keeps each job's next time on the wheel, and takes a due time from the wheel to the history.

    wheel -> claim (committed) -> wheel -> start -> end -> settlement -> the next time

Whatever changes a job calls `review`, which brings everything else in line with it.
"""

import asyncio
from collections.abc import Callable
from heapq import heappop, heappush
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from starwheel.model.ids import Due
from starwheel.model.reasons import Why
from starwheel.scheduler.accounting import PROMPT_MS, Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.claimer import CLAIM_LEAD_MS, Claimer, EarlyClaim
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.preparer import Preparer
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.runner import Runner
from starwheel.scheduler.settlement import Settlement
from starwheel.scheduler.slices import Slices
from starwheel.timing.timers import Timers

_FAR_OFF_MS = 5_000  # Longer than the slices take to catch up.

_Armed = tuple[LiveJob, LiveRun, int]  # With its due time.


class _Batch(NamedTuple):
    due: list[_Armed]
    claim: EarlyClaim | None = None
    claimed: list[LiveJob] | None = None


class Planner:
    def __init__(
        self,
        timers: Timers,
        slices: Slices,
        writer: Writer,
        claimer: Claimer,
        registry: JobRegistry,
        accounting: Accounting,
        events: EventBook,
        settlement: Settlement,
        performers: Performers,
        preparer: Preparer,
        runner: Runner,
        retry: Callable[[LiveJob], None],
    ) -> None:
        """`retry` begins the first of a job's retries, once it has been read."""
        self._retry = retry
        self._timers = timers
        self._slices = slices
        self._writer = writer
        self._claimer = claimer
        self._registry = registry
        self._accounting = accounting
        self._events = events
        self._settlement = settlement
        self._performers = performers
        self._preparer = preparer
        self._runner = runner
        self._near: list[tuple[int, int, _Batch]] = []  # A heap, by due time and timer.
        self._fall_due = timers.batching(self._take_due)
        self._come_near = timers.batching(self._claim_early)
        self._unclaimed: list[LiveJob] = []
        self._last_unplanned: dict[int, LiveJob] = {}  # By its first time.
        self.started = self._stopped = False

    def start(self) -> None:
        self.started = True

    def review(self, job: LiveJob) -> None:
        self.plan(job)
        self._writer.save(job)

    def review_in_time(self, job: LiveJob) -> None:
        """For a job that may be one of hundreds in a turn. If its time is far off, a slice plans it."""
        at = job.next_at
        # Jobs for one time are armed, and so start, in the order in which they were made.
        if at is not None and (at in self._last_unplanned or at > self._timers.clock() + _FAR_OFF_MS):
            self._last_unplanned[at] = job
            self._slices.each(self._plan_in_turn, [(at, job)])
            self._writer.save(job)
        else:
            self.review(job)

    def plan(self, job: LiveJob) -> None:
        """Like `review`, for a job that has not changed: it is saved only if this changes it."""
        job.advance()
        if not self.started:  # What holds a job back is not known yet, and the start plans every job.
            return
        expected = job.state == "active" or (job.retries and not job.holds_retries)
        held = self._performers.obstacle(job) if expected else None
        if held != job.held:
            job.held = held
            self._writer.save(job)
        if held and held.code is not Why.ALL_PAUSED:
            job.kept_back = held
        free = job.state == "active" and not (held or job.awaits_start_up or self._stopped)
        if job.retries and self.can_begin(job):
            self._retry(job)
        elif free and not job.run:
            self._begin_next(job)
        self._arm(job, _next_look(job) if free else None)
        if not job.run and job.state == "deleted":
            self._registry.remove(job)
        elif not (job.run or job.has_more or job.retries or job.ended):
            self._settlement.conclude_unrun(job)
            self.review(job)

    def can_begin(self, job: LiveJob) -> bool:
        """For a run that the operator has asked for, which only a pause that came after it holds back."""
        at_work = self.started and not self._stopped
        return at_work and not (job.run or job.holds_retries or self._performers.obstacle(job))

    def begin(self, job: LiveJob, run: LiveRun) -> None:
        """Start a run that does not come straight from the wheel."""
        job.run = run
        self.bind(job, run)
        self._writer.save(job)
        if not self._unclaimed:
            asyncio.get_running_loop().call_soon(self._claim_begun)
        self._unclaimed.append(job)

    def bind(self, job: LiveJob, run: LiveRun) -> None:
        run.entry = self._performers.of(job.definition).entry(job, run)

    def run_changed(self, job: LiveJob) -> None:
        if job.run and job.run.is_over:
            self._settlement.settle(job, job.run)
        self.review(job)

    def stop(self, jobs: list[LiveJob]) -> None:
        """Claim nothing more."""
        self._stopped = True
        self._claim_begun()
        self._claimer.revoke_all()
        for job in jobs:
            self._arm(job, None)

    def _plan_in_turn(self, waiting: tuple[int, LiveJob]) -> None:
        at, job = waiting
        if self._last_unplanned[at] is job:
            del self._last_unplanned[at]
        self.plan(job)

    def _begin_next(self, job: LiveJob) -> None:
        if job.listening:
            if run := self._events.take(job):
                self.begin(job, run)
            return
        now = self._timers.clock()
        overdue = job.next_at is not None and job.next_at <= now
        if overdue and (job.deferred or job.backlog):
            self._accounting.take_overdue(job)
            self._writer.save(job)
        if job.backlog and self._accounting.drop_outdated(job, newer_is_due=False):
            self._writer.save(job)
        if job.backlog and job.backlog[0] <= now:
            run = job.new_run(Due(job.backlog.pop(0)))
            run.catch_up = run.at <= job.catch_up_until
            self.begin(job, run)
        if job.run or not overdue:
            job.deferred, job.kept_back = False, None

    def _arm(self, job: LiveJob, at: int | None) -> None:
        if job.upcoming and job.upcoming.at != at:
            self._timers.cancel(job.timer)
            job.upcoming = None
        if at is not None:
            if not job.upcoming:
                job.upcoming = job.new_run(Due(at))
                job.timer = self._timers.schedule(
                    at - CLAIM_LEAD_MS, self._come_near, (job, job.upcoming, at)
                )
            # Bound now, so that nothing is left to look up at the due instant.
            job.upcoming.name = job.definition.name
            job.upcoming.unchecked = job.definition.only_if is not None
            self.bind(job, job.upcoming)
        self._preparer.follow(job)

    def _claim_early(self, near: list[_Armed]) -> None:
        now = self._timers.clock()
        for at, group in groupby([armed for armed in near if armed[2] > now], key=itemgetter(2)):
            due = list(group)
            free = [job for job, run, _ in due if job.upcoming is run and not (job.run or job.backlog)]
            batch = _Batch(due, self._claimer.claim_early(free, at), free)
            heappush(self._near, (at, self._timers.schedule(at, self._fall_due, at), batch))
        if late := [armed for armed in near if armed[2] <= now]:
            # After a stall, the wheel's word of earlier ones may still be on its way.
            self._take_until(late[-1][2])
            self._take_batch(_Batch(late))

    def _take_due(self, times: list[int]) -> None:
        self._take_until(max(times))

    def _take_until(self, at: int) -> None:
        while self._near and self._near[0][0] <= at:
            self._take_batch(heappop(self._near)[2])

    def _take_batch(self, batch: _Batch) -> None:
        overdue = self._timers.clock() - PROMPT_MS
        ready, irregular = [], []
        for job, run, at in batch.due:
            if job.upcoming is not run:  # Changed since its timer fired.
                continue
            job.upcoming = None
            if job.run or job.backlog or at <= overdue:
                irregular.append(job)
            else:
                job.run, job.last_due = run, at
                job.runs += 1
                ready.append(job)
        if ready != batch.claimed:
            self._claimer.revoke(batch.claim)
        self._claimer.claim(ready, self._runner.start, batch.claim)
        self._slices.each(self._take_irregular, irregular)

    def _take_irregular(self, job: LiveJob) -> None:
        if job.state == "active" and not job.held:
            self._accounting.take_overdue(job)
            self.review(job)

    def _claim_begun(self) -> None:
        jobs, self._unclaimed = self._unclaimed, []
        self._claimer.claim(jobs, self._runner.start)


def _next_look(job: LiveJob) -> int | None:
    if job.run:
        # A task's re-arm takes effect when its run has ended.
        return None if job.deferred or job.is_task else job.next_at
    if job.retries:
        return None
    return job.backlog[0] if job.backlog else job.next_at  # A backlog waits only if the clock has gone back.

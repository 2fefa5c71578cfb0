"""Makes jobs: for the operator, for an app and its runs, and from an import."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Why
from starwheel.model.run import MadeJob
from starwheel.ports import Clock
from starwheel.scheduler import replay
from starwheel.scheduler.backups import restore
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.runner import activity
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules import to_iso

#: A start this far in the past counts as now.
NOW_MS = 5_000


class Creation:
    def __init__(
        self,
        clock: Clock,
        state: SchedulerState,
        writer: Writer,
        registry: JobRegistry,
        planner: Planner,
    ) -> None:
        self._clock = clock
        self._state = state
        self._writer = writer
        self._registry = registry
        self._planner = planner

    def create(self, definition: Definition) -> LiveJob:
        self._registry.check_room()
        return self.create_beyond_limit(definition)

    def create_beyond_limit(self, definition: Definition) -> LiveJob:
        job = self._add(definition, self.first_time(definition))
        self._planner.review(job)
        return job

    def create_for_code(
        self,
        definition: Definition,
        first: int | None = None,
        closure: tuple[Closure, Sequence[Any]] | None = None,
    ) -> LiveJob:
        """`first` is the time that the code has named, which saves reading it back from the schedule.

        With a closure, and the arguments for it, the job lives only as long as the page.
        """
        if first is not None and first < self._clock() - NOW_MS:
            raise Refused(f"The start, {to_iso(first)}, has passed. It must be now or later.", "start")
        self._registry.check_room()
        if first is None or definition.trigger.end is not None:
            first = self.first_time(definition)
        job = self._add(definition, first)
        if closure:
            (job.closure, job.closure_args), job.page_only = closure, True
        self._planner.review_in_time(job)
        return job

    def create_once(
        self, definition: Definition, name: str | None, create: Callable[[], LiveJob]
    ) -> LiveJob | None:
        """A run that is replayed gets the job that it made before, or None if that is gone."""
        run = activity.get()
        parent = self._state.jobs.get(run.job) if isinstance(run, LiveRun) else None
        if parent is None or parent.run is None or parent.run is not run or parent.page_only:
            return create()
        key = replay.key_of_job(parent.run, definition, name)
        if made := parent.run.made.get(key):
            job = self._state.jobs.get(made.id)
            if job or made.lost_before is None or made.lost_before <= self._clock():
                return job
        job = create()
        parent.run.made[key] = MadeJob(job.id, job.next_at if job.page_only else None)
        self._writer.save(parent)
        self._writer.tie(parent.id, job.id)
        return job

    def import_paused(self, definitions: Sequence[Definition], to_follow: int) -> list[LiveJob]:
        """Add those whose names are new: all of them, or none."""
        new = {(d.app, d.name): d for d in definitions if not self._registry.named(d.app, d.name)}
        self._registry.check_room(len(new) + max(to_follow, 0))
        jobs = [self._registry.add(definition, self.first_time(definition)) for definition in new.values()]
        for job, definition in zip(jobs, new.values(), strict=True):
            if definition.bookmark:
                restore(job, definition.bookmark, self._clock())
            if job.listening:
                job.listening = replace(job.listening, is_a_copy=True)
            if not job.has_more:
                self._registry.move(job, JobEvent.CANCEL, Why.IMPORTED_TOO_LATE())
            else:
                self._registry.move(job, JobEvent.PAUSE, Why.IMPORTED())
            self._planner.review(job)
        return jobs

    def first_time(self, definition: Definition) -> int | None:
        now, times = self._clock(), definition.trigger.times
        if definition.trigger.on:
            return now if definition.trigger.goes_on_after(now) else None
        starts_now = not times.recurring or (definition.trigger.start or 0) >= now - NOW_MS
        return times.next_after(now - NOW_MS - 1 if starts_now else now)

    def _add(self, definition: Definition, first: int | None) -> LiveJob:
        if first is None:
            raise Refused("That time has passed. Choose now or later.", "schedule")
        self._registry.check_time(definition, first)
        return self._registry.add(definition, first)

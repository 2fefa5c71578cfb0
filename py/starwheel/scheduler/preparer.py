"""Has a job's transaction signed a few seconds ahead, so that only the send is left at its time."""

import asyncio
import contextlib
from dataclasses import dataclass

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.ids import CallId, JobId
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.slices import Slices
from starwheel.timing.timers import Timers

LEAD_MS = 3_000
_TOO_CLOSE_MS = 200  # Preparing could not finish, and would only be in the call's way.


@dataclass(slots=True)
class _Plan:
    job: LiveJob
    run: LiveRun
    definition: Definition
    timer: int = 0
    prepared: CallId | None = None  # Once the submitter has been asked.


class Preparer:
    def __init__(
        self,
        timers: Timers,
        slices: Slices,
        performers: Performers,
        submitter: Submitting,
        opened: asyncio.Event,
    ) -> None:
        self._timers = timers
        self._slices = slices
        self._performers = performers
        self._submitter = submitter
        self._opened = opened
        self._plans: dict[JobId, _Plan] = {}

    def follow(self, job: LiveJob) -> None:
        """Plan for the job's upcoming run, and discard what was prepared for any other."""
        is_certain = not job.run and job.definition.only_if is None
        wanted = job.upcoming if is_certain and self._performers.of(job.definition).prepares else None
        plan = self._plans.get(job.id)
        if plan and plan.run is wanted and plan.definition is job.definition:
            return
        if plan:
            del self._plans[job.id]
            self._timers.cancel(plan.timer)
            if plan.prepared and plan.run.started is None and plan.run is not job.run:
                self._submitter.discard(plan.prepared)
            elif plan.prepared and plan.run.started is None:  # Claimed, but it may yet be called off.
                self._plans[job.id] = plan
                return
        if wanted:
            plan = self._plans[job.id] = _Plan(job, wanted, job.definition)
            plan.timer = self._timers.schedule(wanted.at - LEAD_MS, self._queue, plan)

    def _queue(self, plan: _Plan) -> None:
        self._slices.each(self._prepare, [plan])

    def _prepare(self, plan: _Plan) -> None:
        in_time = plan.run.at - self._timers.clock() > _TOO_CLOSE_MS
        if in_time and self._plans.get(plan.job.id) is plan and self._opened.is_set():
            with contextlib.suppress(Refused):  # The run itself will meet this and report it.
                order = self._performers.of(plan.definition).order(plan.definition, plan.run.id)
                self._submitter.prepare(order)
                plan.prepared = order.id

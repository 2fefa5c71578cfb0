# The methods follow the design of tasks in ThingsDB.
"""`Job`: an app's handle on one of its jobs."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

from starwheel.apps.caller import Caller
from starwheel.apps.link import Link, thread_safe
from starwheel.errors import Refused
from starwheel.model.fields import amended
from starwheel.scheduler.actions.handler import action_of, args_of, closure_of
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.runner import activity
from starwheel.scheduler.signatures import checked, padded, shown
from starwheel.schedules import Steps, to_instant

MIN_REARM_MS = 60_000


class Result(NamedTuple):
    """What `job.err()` returns. Code 0 is success."""

    code: int
    message: str


class Job(Caller):
    @thread_safe
    def closure(self) -> Closure | None:
        return closure_of(self._job, self._connection.code)

    @thread_safe
    def err(self) -> Result | None:
        """None before the first run. After it, `.code` (0 is success) and `.message`."""
        result = self._job.result
        return (
            None
            if result is None
            else Result(result.code, str(result.cause or "") if result.code else "success")
        )

    @thread_safe
    def args(self) -> list[Any]:
        args, closure = args_of(self._job), self.closure()
        event = [None] if self._job.listening else []
        return padded(closure, event + args)[len(event) :] if closure else list(args)

    @thread_safe
    def set_args(self, args: Sequence[Any]) -> None:
        job, closure = self._job, self.closure()
        if closure is None:
            raise Refused(f"The handler {action_of(job).name!r} is gone.")
        values, run = checked(closure, args, not job.page_only, job.listening is not None), job.run
        if job.page_only:
            job.closure_args, values = values, shown(values)
        elif run and activity.get() is run:
            self._keep_for_replay(run)
            moved_on = action_of(job).args not in (run.args, run.args_left)
            if run.round and moved_on and job.last_run and job.last_run.id != run.id:
                return  # Other runs have had their say since.
            run.args_left = list(values)
        self._control.editing.change(job, amended(job.definition, args=values))

    @thread_safe
    def set_owner(self, owner: str) -> None:
        if owner not in self._control.state.settings.keys:
            raise Refused(f"There is no key named {owner!r}.", "owner")
        self._control.editing.change(self._job, amended(self._job.definition, owner=owner))

    @thread_safe
    def cancel(self) -> None:
        """Stop it, but keep it registered."""
        self._control.cancel(self._job)

    @thread_safe
    def delete(self) -> None:
        self._control.delete(self._job)

    @thread_safe
    def again_at(self, when: datetime | float) -> None:
        job, since, at = self._job, self._rearm_base("again_at"), to_instant(when)
        _check_gap(since, at)
        # Should the task miss its time, the rhythm that this implies is all that there is to catch up by.
        self._control.editing.rearm(job, at, Steps.spanning(since, at, job.definition.trigger.timezone))

    @thread_safe
    def again_in(self, unit: str, amount: int) -> None:
        """Counted from this run's scheduled time, so lateness never adds up."""
        job, since = self._job, self._rearm_base("again_in")
        steps = Steps.following(since, unit, amount, job.definition.trigger.timezone, job.steps)
        at = steps.next_after(since)
        assert at is not None
        _check_gap(since, at)
        self._control.editing.rearm(job, at, steps)

    def _keep_for_replay(self, run: LiveRun) -> None:
        """A replay must begin as this run did."""
        super()._keep_for_replay(run)
        if run.args is None and not self._job.page_only:
            run.args = action_of(self._job).args
            self._control.save(self._job)

    def _rearm_base(self, method: str) -> int:
        """A failed task that is run by hand goes on from the time that it kept, and so keeps its phase."""
        job, run = self._job, self._own_run(method)
        return job.last_due if run.by_hand and job.state == "failed" else run.at


def handle_on(job: LiveJob, link: Link) -> Job:
    """Always the same object, so that an app can compare its jobs."""
    if job.handle is None:
        job.handle = Job(job, link)
    handle: Job = job.handle
    return handle


def _check_gap(since: int, at: int) -> None:
    if at - since < MIN_REARM_MS:
        raise Refused("The next time must be at least a minute after this run's scheduled time.")

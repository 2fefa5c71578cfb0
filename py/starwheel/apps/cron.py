"""An app's cron entries. Each is a job that sends the app an event."""

import inspect
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from starwheel.apps.link import Link, thread_safe
from starwheel.apps.startup import starting
from starwheel.errors import Refused
from starwheel.model.actions import CronEvent
from starwheel.model.fields import amended, read_definition
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import checked_zone, mkcron, to_datetime, to_iso


class Event(NamedTuple):
    when: str
    tag: str


class Entry(NamedTuple):
    when: str
    tag: str
    retrigger: bool
    next_at: datetime


class Cron:
    mkcron = staticmethod(mkcron)

    def __init__(self, app: str, link: Link) -> None:
        self.handler: Callable[[Event, bool], Any] | None = None
        self._app = app
        self._link = link

    @thread_safe
    def add(self, when: str, tag: str, retrigger: bool = True, timezone: str = "UTC") -> None:
        """Adding an entry again updates it, and keeps its next time."""
        control, when, timezone = self._link.control, _tidy(when), checked_zone(timezone)
        name = f"{tag} at {when}"
        job = control.registry.named(self._app, name)
        if job and job.ended and not starting():
            control.delete(job)
            job = None
        if job is None or starting():
            job = self._create(name, when, tag, timezone=timezone, max_runs=None if retrigger else 1)
        if job is None or job.ended:
            return
        spent = not job.runs_left and not starting()  # It is being added again from its own last event.
        if spent or (_retriggers(job), job.definition.trigger.timezone) != (retrigger, timezone):
            max_runs = None if retrigger else job.runs + 1
            control.edit(job, amended(job.definition, max_runs=max_runs, timezone=timezone))

    @thread_safe
    def delay(self, ms: int, tag: str) -> None:
        """Send one event after this many milliseconds."""
        if isinstance(ms, bool) or not isinstance(ms, int) or ms < 0:
            raise Refused(f"A delay is a whole number of milliseconds, zero or more, not {ms!r}.")
        self._create(None, to_iso(self._link.control.clock() + ms), tag, max_runs=1)

    @thread_safe
    def rm(self, when: str, tag: str) -> bool:
        """Whether there was such an entry."""
        jobs = [job for job in self._jobs(tag) if job.definition.trigger.schedule == _tidy(when)]
        for job in jobs:
            if starting():  # It may be about to add the entry again.
                self._link.control.registry.know_by(job, "", {})
            self._link.control.delete(job)
        return bool(jobs)

    @thread_safe
    def ls(self, tag: str | None = None) -> list[Entry]:
        """Soonest first."""
        if startup := starting():
            startup.has_listed = True
        coming = [(at, job.id, job) for job in self._jobs(tag) if (at := job.coming) is not None]
        return [
            Entry(*_event(job), _retriggers(job), to_datetime(at, job.definition.trigger.timezone))
            for at, _, job in sorted(coming)
        ]

    def deliver(self, job: LiveJob) -> Awaitable[None] | None:
        assert self.handler
        last = job.coming is None and not job.backlog
        answer = self._link.threads.apart(partial(self.handler, _event(job), last))()
        if inspect.isawaitable(answer):
            return self._heed_later(job, answer)
        self._heed(job, answer)
        return None

    async def _heed_later(self, job: LiveJob, answer: Awaitable[Any]) -> None:
        self._heed(job, await answer)

    def _heed(self, job: LiveJob, answer: object) -> None:
        if answer is False and job.state != "deleted":
            self._link.control.delete(job)

    def _jobs(self, tag: str | None) -> list[LiveJob]:
        own = (job for job in self._link.control.state.live() if job.definition.app == self._app)
        return [
            job
            for job in own
            if isinstance(action := job.definition.action, CronEvent) and tag in (None, action.tag)
        ]

    def _create(self, name: str | None, when: str, tag: str, **options: Any) -> LiveJob | None:
        control = self._link.control
        fields = {"app": self._app, "kind": CronEvent.kind, "schedule": when, "function": tag}
        definition = read_definition(
            fields | options | {"name": name or control.registry.free_name(self._app, tag, when)}
        )
        create = partial(control.create, definition)
        if startup := starting():
            return startup.declare(definition, name is not None, (), create)
        return control.create_once(definition, name, create)


def _tidy(when: str) -> str:
    return " ".join(str(when).split())


def _event(job: LiveJob) -> Event:
    return Event(job.definition.trigger.schedule, job.definition.action.columns().function)


def _retriggers(job: LiveJob) -> bool:
    return job.definition.trigger.max_runs is None

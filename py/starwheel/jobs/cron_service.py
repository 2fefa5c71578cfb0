"""An app's cron entries. Each is a job that sends the app an event."""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from starwheel.errors import Refused
from starwheel.jobs.control import Control
from starwheel.jobs.record import JobRecord
from starwheel.jobs.startup import starting
from starwheel.jobs.validation import read_definition
from starwheel.schedules import mkcron, to_datetime, to_iso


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

    def __init__(self, app: str, control: Callable[[], Control]) -> None:
        self._app = app
        self._control = control

    def add(self, when: str, tag: str, retrigger: bool = True, timezone: str = "UTC") -> None:
        """Adding an entry again updates it, and keeps its next time."""
        control, when = self._control(), _tidy(when)
        name = f"{tag} at {when}"
        job = control.roster.named(self._app, name)
        if job and job.ended and not starting():
            control.delete(job)
            job = None
        if job is None or starting():
            job = self._create(name, when, tag, timezone=timezone, max_runs=None if retrigger else 1)
        if job is None or job.ended:
            return
        spent = not job.runs_left and not starting()  # It is being added again from its own last event.
        if spent or (_retriggers(job), job.definition.timezone) != (retrigger, timezone):
            max_runs = None if retrigger else job.runs + 1
            control.edit(job, replace(job.definition, max_runs=max_runs, timezone=timezone))

    def delay(self, ms: int, tag: str) -> None:
        """Send one event after this many milliseconds."""
        if isinstance(ms, bool) or not isinstance(ms, int) or ms < 0:
            raise Refused(f"A delay is a whole number of milliseconds, zero or more, not {ms!r}.")
        self._create(None, to_iso(self._control().clock() + ms), tag, max_runs=1)

    def rm(self, when: str, tag: str) -> bool:
        """Whether there was such an entry."""
        jobs = [job for job in self._jobs(tag) if job.definition.schedule == _tidy(when)]
        for job in jobs:
            if starting():  # It may be about to add the entry again.
                self._control().roster.know_by(job, "", {})
            self._control().delete(job)
        return bool(jobs)

    def ls(self, tag: str | None = None) -> list[Entry]:
        """Soonest first."""
        if startup := starting():
            startup.has_listed = True
        coming = [(at, job.id, job) for job in self._jobs(tag) if (at := job.coming) is not None]
        return [
            Entry(*_event(job), _retriggers(job), to_datetime(at, job.definition.timezone))
            for at, _, job in sorted(coming)
        ]

    def deliver(self, handler: Callable[[Event, bool], Any], job: JobRecord) -> Awaitable[None] | None:
        answer = handler(_event(job), job.coming is None and not job.backlog)
        if inspect.isawaitable(answer):
            return self._heed_later(job, answer)
        self._heed(job, answer)
        return None

    async def _heed_later(self, job: JobRecord, answer: Awaitable[Any]) -> None:
        self._heed(job, await answer)

    def _heed(self, job: JobRecord, answer: object) -> None:
        if answer is False and job.state != "deleted":
            self._control().delete(job)

    def _jobs(self, tag: str | None) -> list[JobRecord]:
        return [
            job
            for job in self._control().store.listed()
            if (job.definition.app, job.definition.kind) == (self._app, "event")
            and tag in (None, job.definition.function)
        ]

    def _create(self, name: str | None, when: str, tag: str, **options: Any) -> JobRecord | None:
        control = self._control()
        fields = {"app": self._app, "kind": "event", "schedule": when, "function": tag, "args": []}
        definition = read_definition(
            fields | options | {"name": name or control.roster.free_name(self._app, tag)}
        )
        create = partial(control.create, definition)
        startup = starting()
        return startup.declare(definition, name is not None, (), create) if startup else create()


def _tidy(when: str) -> str:
    return " ".join(str(when).split())


def _event(job: JobRecord) -> Event:
    return Event(job.definition.schedule, job.definition.function)


def _retriggers(job: JobRecord) -> bool:
    return job.definition.max_runs is None

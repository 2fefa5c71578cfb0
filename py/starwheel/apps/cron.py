"""An app's cron entries. Each is a job that sends the app an event."""

import inspect
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

from starwheel.apps.caller import Caller
from starwheel.apps.link import Link, thread_safe
from starwheel.apps.options import OPTIONS, as_fields
from starwheel.apps.startup import starting
from starwheel.errors import Refused
from starwheel.model.actions import CronEvent
from starwheel.model.definition import Definition
from starwheel.model.fields import amended, flattened, read_definition
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import checked_zone, mkcron, to_datetime, to_iso

_OPTIONS = OPTIONS - {"timezone", "max_runs"}  # An entry has its own ways to say these.


class _Occasion(NamedTuple):
    when: str
    tag: str


class Event(_Occasion):
    """It unpacks and compares as the pair alone."""

    job: Caller


class Entry(NamedTuple):
    when: str
    tag: str
    retrigger: bool
    next_at: datetime


class Cron:
    mkcron = staticmethod(mkcron)

    def __init__(self, app: str, link: Link) -> None:
        self.handler: Callable[[Event, bool], Any] | None = None
        self.resumes = False
        self._app = app
        self._link = link

    @thread_safe
    def add(
        self, /, when: str, tag: str, retrigger: bool = True, timezone: str = "UTC", **options: Any
    ) -> None:
        """Adding an entry again updates it, and keeps its next time."""
        control, when, timezone = self._link.control, _tidy(when), checked_zone(timezone)
        name, options = f"{tag} at {when}", as_fields(options, _OPTIONS)
        definition = self._define(
            name, when, tag, timezone=timezone, max_runs=None if retrigger else 1, **options
        )
        job = control.registry.named(self._app, name)
        if job and job.ended and not starting():
            control.delete(job)
            job = None
        if job is None or starting():
            job = self._create(definition, name)
        elif changed := {key: flattened(definition)[key] for key in options}:
            control.editing.edit(job, amended(job.definition, **changed))
        if job is None or job.ended:
            return
        spent = not job.runs_left and not starting()  # It is being added again from its own last event.
        if spent or (_retriggers(job), job.definition.trigger.timezone) != (retrigger, timezone):
            max_runs = None if retrigger else job.runs + 1
            control.editing.edit(job, amended(job.definition, max_runs=max_runs, timezone=timezone))

    @thread_safe
    def delay(self, /, ms: int, tag: str, **options: Any) -> None:
        """Send one event after this many milliseconds."""
        if isinstance(ms, bool) or not isinstance(ms, int) or ms < 0:
            raise Refused(f"A delay is a whole number of milliseconds, zero or more, not {ms!r}.")
        when = to_iso(self._link.control.clock() + ms)
        name = self._link.control.registry.free_name(self._app, tag, when)
        self._create(self._define(name, when, tag, max_runs=1, **as_fields(options, _OPTIONS)), None)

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
            startup.note_listing(self._app, CronEvent)
        coming = [(at, job.id, job) for job in self._jobs(tag) if (at := job.coming) is not None]
        return [
            Entry(*_occasion(job), _retriggers(job), to_datetime(at, job.definition.trigger.timezone))
            for at, _, job in sorted(coming)
        ]

    def deliver(self, job: LiveJob) -> Awaitable[None] | None:
        assert self.handler
        last = job.coming is None and not job.backlog
        event = Event(*_occasion(job))
        event.job = Caller(job, self._link)
        answer = self._link.threads.apart(partial(self.handler, event, last))()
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

    def _define(self, name: str, when: str, tag: str, **options: Any) -> Definition:
        fields = {"name": name, "app": self._app, "kind": CronEvent.kind, "schedule": when, "function": tag}
        return read_definition(fields | options)

    def _create(self, definition: Definition, name: str | None) -> LiveJob | None:
        control = self._link.control
        create = partial(control.creation.create_for_code, definition)
        if startup := starting():
            return startup.declare(definition, name is not None, sorted(_OPTIONS), create)
        return control.creation.create_once(definition, name, create)


def _tidy(when: str) -> str:
    return " ".join(str(when).split())


def _occasion(job: LiveJob) -> _Occasion:
    return _Occasion(job.definition.trigger.schedule, job.definition.action.columns().function)


def _retriggers(job: LiveJob) -> bool:
    return job.definition.trigger.max_runs is None

"""Apps: the namespaces through which the operator's own code uses the one scheduler."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, overload

from starwheel.apps.cron import Cron
from starwheel.apps.job import Job, handle_on
from starwheel.apps.link import Link, thread_safe
from starwheel.apps.startup import starting
from starwheel.errors import Refused
from starwheel.model.actions import Handler
from starwheel.model.fields import read_definition
from starwheel.model.ids import JobId
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.scheduler.control import NOW_MS
from starwheel.scheduler.live import Closure, LiveJob
from starwheel.scheduler.signatures import checked, name_of, shown
from starwheel.schedules import to_datetime, to_instant, to_iso, zone_name

F = TypeVar("F", bound=Closure)

_OPTIONS = {
    *("timezone", "network", "owner", "end", "max_runs", "missed", "overlap"),
    *("timeout_ms", "max_failures", "max_fee", "approved"),
}


class Status:
    """The live state of a `scheduled_execution`."""

    def __init__(self, job: LiveJob, link: Link) -> None:
        self._job = job
        self._link = link

    @property
    @thread_safe
    def next_fire(self) -> datetime | None:
        at = self._job.coming
        return None if at is None else to_datetime(at, self._job.definition.trigger.timezone)

    @property
    @thread_safe
    def is_missed(self) -> bool:
        """A time has been missed, or the next one is so overdue that it will be."""
        job, now = self._job, self._link.control.clock()
        return job.missed > 0 or (not job.run and now - (job.next_at or now) >= MISSED_AFTER_MS)

    @property
    @thread_safe
    def drift(self) -> int:
        """Milliseconds by which the wall clock has left the monotonic one."""
        return self._link.connected().drift()


class App:
    """It sees and receives only its own jobs and events."""

    def __init__(self, name: str, link: Link) -> None:
        self.name = name
        self.cron = Cron(name, link)
        self.handlers: dict[str, Closure] = {}
        self.resuming: set[str] = set()
        self.start_handlers: list[Closure] = []
        self._link = link

    @overload
    def handler(self, function: F) -> F: ...
    @overload
    def handler(self, *, resume: bool) -> Callable[[F], F]: ...
    def handler(self, function: Closure | None = None, *, resume: bool = False) -> Closure:
        """Register a function by its name, so that its jobs are stored and survive a reload.

        With `resume`, a run that a crash cut off is replayed by itself, as Retry would.
        """
        if not isinstance(resume, bool):
            raise Refused(f"resume must be True or False, not {resume!r}.")
        if function is None:
            return partial(self._register, resume=resume)
        return self._register(function, resume=resume)

    @thread_safe
    def _register(self, function: Closure, *, resume: bool) -> Closure:
        name = name_of(function)
        if not name.isidentifier() or self.handlers.setdefault(name, function) is not function:
            raise Refused(
                f"A handler is stored by its name, so {name!r} must be a name used once in the app."
            )
        if resume:
            self.resuming.add(name)
        self._link.handlers_changed()
        return function

    @thread_safe
    def on_cron(self, function: F) -> F:
        if self.cron.handler:
            raise Refused(f"The app {self.name!r} has an on_cron handler already.")
        self.cron.handler = function
        self._link.handlers_changed()
        return function

    def on_start(self, function: F) -> F:
        self.start_handlers.append(function)
        return function

    @thread_safe
    def schedule(
        self, /, callback: Closure, fire_at: datetime | float, interval_ms: int | None = None, **options: Any
    ) -> Job:
        return self._handle(self._create(fire_at, callback, (), interval_ms, options))

    @thread_safe
    def cancel(self, job_id: int) -> None:
        self.task(job_id).cancel()

    @contextmanager
    def scheduled_execution(
        self, callback: Closure, fire_at: datetime | float, interval_ms: int | None = None
    ) -> Iterator[Status]:
        """A job that lasts as long as the block, so it is never stored."""
        job = self._create(fire_at, callback, (), interval_ms, {}, page_only=True)
        assert job
        try:
            yield Status(job, self._link)
        finally:
            self._link.threads.back(lambda: self._link.control.cancel(job))

    @thread_safe
    def task(
        self,
        /,
        start: datetime | float,
        closure: Closure | None = None,
        args: Sequence[Any] = (),
        name: str | None = None,
        **options: Any,
    ) -> Job:
        """Create a task or, given only an id, find one."""
        if closure is not None:
            return self._handle(self._create(start, closure, args, None, options | {"name": name}))
        job = self._link.control.state.jobs.get(JobId(start)) if isinstance(start, int) else None
        if job is None or not self._owns(job):
            raise Refused(f"The app {self.name!r} has no task {start}.")
        return self._handle(job)

    @thread_safe
    def tasks(self) -> list[Job]:
        if startup := starting():
            startup.has_listed = True
        return [self._handle(job) for job in self._link.control.state.jobs.values() if self._owns(job)]

    def _handle(self, job: LiveJob | None) -> Job:
        return handle_on(job, self._link) if job else Job(None, self._link)

    def _owns(self, job: LiveJob) -> bool:
        is_task = isinstance(job.definition.action, Handler) and job.state != "deleted"
        return is_task and job.definition.app == self.name

    @thread_safe
    def _create(
        self,
        start: datetime | float,
        closure: Closure,
        args: Sequence[Any],
        interval_ms: int | None,
        options: dict[str, Any],
        page_only: bool = False,
    ) -> LiveJob | None:
        if not callable(closure):
            raise Refused(f"A job needs something to call, not {type(closure).__name__}.")
        control, function, name = self._link.control, name_of(closure), options.pop("name", None)
        if unknown := options.keys() - _OPTIONS:
            raise Refused(f"Unknown option {min(unknown)!r}. The options are {', '.join(sorted(_OPTIONS))}.")
        stored = not page_only and self.handlers.get(function) == closure
        values, at = checked(closure, args, stored), to_instant(start)
        if options.get("end") is not None:
            options["end"] = to_instant(options["end"])
        action = Handler(function, values if stored else shown(values))
        fields = {
            "name": name or control.registry.free_name(self.name, function, at, interval_ms, action.args),
            "app": self.name,
            "kind": Handler.kind,
            "function": function,
            "schedule": to_iso(at) if interval_ms is None else _every(interval_ms),
            "start": None if interval_ms is None else at,
            "timezone": zone_name(start.tzinfo) if isinstance(start, datetime) and start.tzinfo else "UTC",
        }
        definition = replace(read_definition(fields | options), action=action)

        def create() -> LiveJob:
            if at < control.clock() - NOW_MS:
                raise Refused(f"The start, {to_iso(at)}, has passed. It must be now or later.", "start")
            return control.create(definition) if stored else control.create(definition, closure, values)

        if stored and (startup := starting()):
            # The zone is left out: `datetime.now().astimezone()` changes it twice a year.
            declared = [
                "function",
                "args",
                *sorted(_OPTIONS - {"timezone"}),
                *["schedule"] * bool(interval_ms),
            ]
            return startup.declare(definition, name is not None, declared, create)
        return create() if page_only else control.create_once(definition, name, create)


def _every(interval_ms: float) -> str:
    if not isinstance(interval_ms, int | float) or interval_ms < 1 or interval_ms % 1:
        raise Refused(f"interval_ms must be a whole number, 1 or more, not {interval_ms!r}.")
    return f"every {int(interval_ms)}ms"

"""Apps: the namespaces through which the operator's own code uses the one scheduler."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from starwheel.errors import Refused
from starwheel.jobs.arguments import checked, name_of
from starwheel.jobs.control import NOW_MS, Control
from starwheel.jobs.cron_service import Cron
from starwheel.jobs.handle import Job
from starwheel.jobs.invoker import Invoker
from starwheel.jobs.policies import MISSED_AFTER_MS
from starwheel.jobs.record import JobRecord
from starwheel.jobs.startup import starting
from starwheel.jobs.validation import read_definition
from starwheel.schedules import to_datetime, to_instant, to_iso, zone_name

Closure = Callable[..., Any]
F = TypeVar("F", bound=Closure)

_OPTIONS = {
    *("timezone", "network", "owner", "end", "max_runs", "missed", "overlap"),
    *("timeout_ms", "max_failures", "max_fee", "approved"),
}


class Status:
    """The live state of a `scheduled_execution`."""

    def __init__(self, job: JobRecord, apps: "Apps") -> None:
        self._job = job
        self._apps = apps

    @property
    def next_fire(self) -> datetime | None:
        at = self._job.coming
        return None if at is None else to_datetime(at, self._job.definition.timezone)

    @property
    def is_missed(self) -> bool:
        """A time has been missed, or the next one is so overdue that it will be."""
        job, now = self._job, self._apps.control.clock()
        return job.missed > 0 or (not job.run and now - (job.next_at or now) >= MISSED_AFTER_MS)

    @property
    def drift(self) -> int:
        """Milliseconds by which the wall clock has left the monotonic one."""
        return self._apps.drift()


class App:
    """It sees and receives only its own jobs and events."""

    def __init__(self, name: str, apps: "Apps") -> None:
        self.name = name
        self.cron = Cron(name, lambda: apps.control)
        self.handlers: dict[str, Closure] = {}
        self.cron_handler: Closure | None = None
        self.start_handlers: list[Closure] = []
        self._apps = apps

    def handler(self, function: F) -> F:
        """Register a function by its name, so that its jobs are stored and survive a reload."""
        name = name_of(function)
        if not name.isidentifier() or self.handlers.setdefault(name, function) is not function:
            raise Refused(
                f"A handler is stored by its name, so {name!r} must be a name used once in the app."
            )
        self._apps.handlers_changed()
        return function

    def on_cron(self, function: F) -> F:
        if self.cron_handler:
            raise Refused(f"The app {self.name!r} has an on_cron handler already.")
        self.cron_handler = function
        self._apps.handlers_changed()
        return function

    def on_start(self, function: F) -> F:
        self.start_handlers.append(function)
        return function

    def schedule(
        self, callback: Closure, fire_at: datetime | float, interval_ms: int | None = None, **options: Any
    ) -> Job:
        return self.handle(self._create(fire_at, callback, (), interval_ms, options))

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
            yield Status(job, self._apps)
        finally:
            self._apps.control.cancel(job)

    def task(
        self,
        start: datetime | float,
        closure: Closure | None = None,
        args: Sequence[Any] = (),
        name: str | None = None,
        **options: Any,
    ) -> Job:
        """Create a task or, given only an id, find one."""
        if closure is not None:
            return self.handle(self._create(start, closure, args, None, options | {"name": name}))
        job = self._apps.control.store.jobs.get(start) if isinstance(start, int) else None
        if job is None or not self._owns(job):
            raise Refused(f"The app {self.name!r} has no task {start}.")
        return self.handle(job)

    def tasks(self) -> list[Job]:
        if startup := starting():
            startup.has_listed = True
        return [self.handle(job) for job in self._apps.control.store.jobs.values() if self._owns(job)]

    def handle(self, job: JobRecord | None) -> Job:
        handle: Job | None = job.handle if job else None
        if handle is None:
            handle = Job(job, self._apps.control, self._apps.invoker, self._apps.closure_of)
        if job:
            job.handle = handle
        return handle

    def _owns(self, job: JobRecord) -> bool:
        return job.definition.app == self.name and job.definition.kind == "handler" and job.state != "deleted"

    def _create(
        self,
        start: datetime | float,
        closure: Closure,
        args: Sequence[Any],
        interval_ms: int | None,
        options: dict[str, Any],
        page_only: bool = False,
    ) -> JobRecord | None:
        if not callable(closure):
            raise Refused(f"A job needs something to call, not {type(closure).__name__}.")
        control, function, name = self._apps.control, name_of(closure), options.pop("name", None)
        if unknown := options.keys() - _OPTIONS:
            raise Refused(f"Unknown option {min(unknown)!r}. The options are {', '.join(sorted(_OPTIONS))}.")
        stored = not page_only and self.handlers.get(function) == closure
        values, at = checked(closure, args, stored), to_instant(start)
        if options.get("end") is not None:
            options["end"] = to_instant(options["end"])
        fields = {
            "name": name or control.roster.free_name(self.name, function),
            "app": self.name,
            "kind": "handler",
            "function": function,
            "schedule": to_iso(at) if interval_ms is None else _every(interval_ms),
            "start": None if interval_ms is None else at,
            "timezone": zone_name(start.tzinfo) if isinstance(start, datetime) and start.tzinfo else "UTC",
        }
        definition = replace(read_definition(fields | options), args=values)

        def create() -> JobRecord:
            if at < control.clock() - NOW_MS:
                raise Refused(f"The start, {to_iso(at)}, has passed. It must be now or later.", "start")
            return control.create(definition, None if stored else closure)

        if stored and (startup := starting()):
            # The zone is left out: `datetime.now().astimezone()` changes it twice a year.
            declared = [
                "function",
                "args",
                *sorted(_OPTIONS - {"timezone"}),
                *["schedule"] * bool(interval_ms),
            ]
            return startup.declare(definition, name is not None, declared, create)
        return create()


def _every(interval_ms: float) -> str:
    if not isinstance(interval_ms, int | float) or interval_ms < 1 or interval_ms % 1:
        raise Refused(f"interval_ms must be a whole number, 1 or more, not {interval_ms!r}.")
    return f"every {int(interval_ms)}ms"


class Apps:
    """Every app of one page, and their connection to its scheduler while it leads."""

    def __init__(self) -> None:
        self.by_name: dict[str, App] = {}
        self.drift: Callable[[], int] = lambda: 0
        self._connection: tuple[Control, Invoker] | None = None

    def app(self, name: str) -> App:
        if not isinstance(name, str) or not name.strip():
            raise Refused("An app needs a name.", "app")
        if name not in self.by_name:
            self.by_name[name] = App(name, self)
        return self.by_name[name]

    def connect(self, control: Control, invoker: Invoker) -> None:
        self._connection = (control, invoker)

    def handlers_changed(self) -> None:
        if self._connection:  # Jobs may be waiting for a handler that start-up code registers.
            self.control.reconsider()

    @property
    def control(self) -> Control:
        return self._connected[0]

    @property
    def invoker(self) -> Invoker:
        return self._connected[1]

    def closure_of(self, job: JobRecord) -> Closure | None:
        if job.page_only:
            return job.closure
        app = self.app(job.definition.app)
        return (
            app.cron_handler if job.definition.kind == "event" else app.handlers.get(job.definition.function)
        )

    def start_functions(self) -> list[tuple[str, Closure]]:
        return [(app.name, function) for app in self.by_name.values() for function in app.start_handlers]

    @property
    def _connected(self) -> tuple[Control, Invoker]:
        if self._connection is None:
            raise Refused("The scheduler has not started in this tab. Do this in an @app.on_start function.")
        return self._connection


#: The apps that `starwheel.app` gives out.
PAGE_APPS = Apps()

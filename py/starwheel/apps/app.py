"""Apps: the namespaces through which the operator's own code uses the one scheduler."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from typing import Any, TypeVar, overload

from starwheel.apps.cron import Cron
from starwheel.apps.definitions import Definitions
from starwheel.apps.job import Job, handle_on
from starwheel.apps.link import Link, thread_safe
from starwheel.apps.listeners import Listeners
from starwheel.apps.options import DECLARED, as_fields
from starwheel.apps.startup import starting
from starwheel.apps.status import Status
from starwheel.apps.when import read_when
from starwheel.errors import Refused
from starwheel.model.actions import Handler
from starwheel.model.ids import JobId
from starwheel.scheduler.live import Closure, LiveJob
from starwheel.scheduler.signatures import checked, name_of, shown

F = TypeVar("F", bound=Closure)


class App:
    """It sees and receives only its own jobs and events."""

    def __init__(self, name: str, link: Link) -> None:
        self.name = name
        self.cron = Cron(name, link)
        self.handlers: dict[str, Closure] = {}
        self.resuming: set[str] = set()
        self.start_handlers: list[Closure] = []
        self._link = link
        self._definitions = Definitions(name)
        self._listeners = Listeners(name, link, self.start_handlers)

    @overload
    def handler(self, function: F) -> F: ...
    @overload
    def handler(self, *, resume: bool) -> Callable[[F], F]: ...
    def handler(self, function: Closure | None = None, *, resume: bool = False) -> Closure:
        """Register a function by its name, so that its jobs are stored and survive a reload.

        With `resume`, a run that a crash cut off is replayed by itself, as Retry would.
        """
        _check_resume(resume)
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

    @overload
    def on_cron(self, function: F) -> F: ...
    @overload
    def on_cron(self, *, resume: bool) -> Callable[[F], F]: ...
    def on_cron(self, function: Closure | None = None, *, resume: bool = False) -> Closure:
        _check_resume(resume)
        if function is None:
            return partial(self._register_cron, resume=resume)
        return self._register_cron(function, resume=resume)

    @thread_safe
    def _register_cron(self, function: Closure, *, resume: bool) -> Closure:
        if self.cron.handler:
            raise Refused(f"The app {self.name!r} has an on_cron handler already.")
        self.cron.handler, self.cron.resumes = function, resume
        self._link.handlers_changed()
        return function

    def on_event(
        self,
        contract: str,
        event: str,
        where: Mapping[str, Any] | None = None,
        *,
        resume: bool = False,
        args: Sequence[Any] = (),
        name: str | None = None,
        **options: Any,
    ) -> Callable[[F], F]:
        """Register a handler, and declare a stored job that calls it as `(job, event)` for each event."""
        _check_resume(resume)
        on = {"contract": contract, "event": event, "where": where}

        def register(function: F) -> F:
            self._register(function, resume=resume)
            self._listeners.add(function, name or name_of(function), args, as_fields(options) | {"on": on})
            return function

        return register

    def on_start(self, function: F) -> F:
        self.start_handlers.append(function)
        return function

    @thread_safe
    def schedule(
        self,
        /,
        callback: Closure,
        fire_at: datetime | float | str,
        interval_ms: int | None = None,
        *,
        args: Sequence[Any] = (),
        **options: Any,
    ) -> Job:
        """`fire_at` is a time, or any text that a job file takes as a schedule."""
        return self._handle(self._create(fire_at, callback, args, interval_ms, options))

    @thread_safe
    def cancel(self, job_id: int) -> None:
        self.task(job_id).cancel()

    @contextmanager
    def scheduled_execution(
        self, callback: Closure, fire_at: datetime | float, interval_ms: int | None = None
    ) -> Iterator[Status]:
        """A job that lasts as long as the block, so it is never stored."""
        job = self._link.threads.back(partial(self._create, fire_at, callback, (), interval_ms, {}, True))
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
            startup.note_listing(self.name, Handler)
        return [self._handle(job) for job in self._link.control.state.jobs.values() if self._owns(job)]

    def _handle(self, job: LiveJob | None) -> Job:
        return handle_on(job, self._link) if job else Job(None, self._link)

    def _owns(self, job: LiveJob) -> bool:
        is_task = isinstance(job.definition.action, Handler) and job.state != "deleted"
        return is_task and job.definition.app == self.name

    def _create(
        self,
        when: datetime | float | str,
        closure: Closure,
        args: Sequence[Any],
        interval_ms: int | None,
        options: dict[str, Any],
        page_only: bool = False,
    ) -> LiveJob | None:
        if not callable(closure):
            raise Refused(f"A job needs something to call, not {type(closure).__name__}.")
        control, function, name = self._link.control, name_of(closure), options.pop("name", None)
        options = as_fields(options)
        stored = not page_only and self.handlers.get(function) == closure
        values, timing = checked(closure, args, stored), read_when(when, interval_ms, options.get("timezone"))
        action, at = Handler(function, values if stored else shown(values)), timing.first
        traits = timing.fields["schedule"] if at is None else at, interval_ms, action.args
        known_as = name or control.registry.free_name(self.name, function, *traits)
        definition = self._definitions.read(known_as, action, timing, options)
        create = partial(
            control.creation.create_for_code, definition, at, None if stored else (closure, values)
        )
        if stored and (startup := starting()):
            return startup.declare(definition, name is not None, [*DECLARED, *timing.declared], create)
        return create() if page_only else control.creation.create_once(definition, name, create)


def _check_resume(resume: object) -> None:
    if not isinstance(resume, bool):
        raise Refused(f"resume must be True or False, not {resume!r}.")

"""Start-up code runs on every load, so what it creates must be created only the first time.

A job is known again by its name or, without one, by its declaration and by how many like it came
before. Its first time is never part of that, since start-up code often counts from now.
"""

import asyncio
import inspect
import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from starwheel.errors import Refused
from starwheel.model.checks import error_text
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, amended, flattened
from starwheel.model.reasons import Problem, Why
from starwheel.model.trigger import Trigger
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.runner import activity

log = logging.getLogger(__name__)


class StartUp:
    """The start-up of one leader."""

    def __init__(self, control: Control) -> None:
        self.has_listed = False  # The code looks at what exists, so it need not declare every job.
        self._control = control
        self._alike: Counter[str] = Counter()
        self._declared: set[int] = set()
        self._new_families: set[tuple[str, ...]] = set()

    async def run(self, functions: Sequence[tuple[str, Callable[[], Any]]]) -> None:
        finished = await asyncio.gather(*(self._call(app, function) for app, function in functions))
        if all(finished) and not self.has_listed:
            self._pause_replaced()

    def declare(
        self, definition: Definition, named: bool, declared: Sequence[str], create: Callable[[], LiveJob]
    ) -> LiveJob | None:
        """The job that an earlier load made, or None if that one has finished, or else a new one.

        `declared` names the fields that the code chose. When it changes one, the stored job follows.
        """
        registry, fields = self._control.registry, flattened(definition)
        declaration = {name: fields[name] for name in declared}
        likeness = [fields["function"], fields["args"] or [], declaration.get("schedule")]
        key = json.dumps([definition.app, definition.name if named else likeness], sort_keys=True)
        if not named:
            self._alike[key] += 1
            key += str(self._alike[key])
        job = registry.made_at_startup(key) or (
            registry.named(definition.app, definition.name) if named else None
        )
        if job and bool(job.definition.trigger.on) != bool(definition.trigger.on):
            runs = "an event" if job.definition.trigger.on else "a schedule"
            raise Refused(f"The job {definition.name!r} runs on {runs}. Give this one another name.", "name")
        if job and job.source:  # A file of jobs has the last word.
            return job
        if job is None and key in self._control.state.finished:
            return None
        if job is None:
            job = create()
            self._new_families |= _families(job)
        as_stored = json.loads(json.dumps(declaration))
        before = _last_declared(job) if job.startup_key else as_stored
        changed = {name: declaration[name] for name in declared if before[name] != as_stored[name]}
        if changed and not job.ended:
            self._control.editing.edit(job, amended(job.definition, **changed))
        registry.know_by(job, key, as_stored)
        self._declared.add(job.id)
        return job

    async def _call(self, app: str, function: Callable[[], Any]) -> bool:
        activity.set(self)
        try:
            if inspect.isawaitable(result := function()):
                await result
        except (Exception, SystemExit) as error:
            log.exception("The start-up code of %s raised", app)
            problem = Problem.START_UP_RAISED(app=app, error=error_text(error))
            self._control.state.set_problem(f"start {app}", problem)
            return False
        return True

    def _pause_replaced(self) -> None:
        """Changing an unnamed task's amount makes a new task. The old one must not pay as well."""
        for job in self._control.state.live():
            undeclared = job.startup_key and not job.source and job.id not in self._declared
            if undeclared and _families(job) & self._new_families:
                self._control.registry.know_by(job, "", {})
                self._control.pause(job, Why.REPLACED())


def starting() -> StartUp | None:
    """The start-up on whose behalf the current code runs."""
    current = activity.get()
    return current if isinstance(current, StartUp) else None


def _last_declared(job: LiveJob) -> Fields:
    """What the code did not say then counts as the default, so that an option which it adds is followed."""
    stored = job.definition
    unsaid = Definition(stored.name, Trigger("", stored.trigger.timezone), stored.action)
    declared: Fields = json.loads(json.dumps(flattened(unsaid)))
    return declared | job.declared


def _families(job: LiveJob) -> set[tuple[str, ...]]:
    """Jobs that call the same function, and those that wait for the same events, whatever they call."""
    app, action, source = job.definition.app, job.definition.action, job.definition.event_source
    return {(app, action.kind, action.columns().function), *([(app, *source)] if source else [])}

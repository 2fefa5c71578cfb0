"""Start-up code runs on every load, so what it creates must be created only the first time.

A job is known again by its name or, without one, by its declaration and by how many like it came
before. Its first time is never part of that, since start-up code often counts from now.

A stored job waits until the code has declared it again. One that the code leaves out is paused.
"""

import asyncio
import inspect
import json
import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import Action
from starwheel.model.checks import error_text
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, amended, flattened
from starwheel.model.job import Declaring
from starwheel.model.reasons import Problem, Reason, Why
from starwheel.model.trigger import Trigger
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.background import Background
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.runner import activity

#: Under `MISSED_AFTER_MS`, so that a job that goes on after this wait is merely late.
PATIENCE_MS = 30_000

log = logging.getLogger(__name__)


class StartUp:
    """The start-up of one leader."""

    def __init__(self, control: Control, performers: Performers, background: Background) -> None:
        """Before any job is planned."""
        self._control = control
        self._performers = performers
        self._background = background
        self._alike: Counter[str] = Counter()
        self._listed: set[tuple[str, str]] = set()  # By app and kind.
        self._new_families: set[tuple[str, ...]] = set()
        self._new_likenesses: set[tuple[str, ...]] = set()
        self._raised = self._will_settle = False
        self._is_running = self._is_patient = True
        self._undeclared = {job.id: job for job in control.state.live() if _depends_on_code(job)}
        for job in self._undeclared.values():
            job.awaits_start_up = True

    async def run(self, functions: Sequence[tuple[str, Callable[[], Any]]]) -> None:
        if self._undeclared:
            self._background.after(PATIENCE_MS, self._stop_waiting)
        await asyncio.gather(*(self._call(app, function) for app, function in functions))
        self._is_running = False
        self._stop_waiting()

    def note_listing(self, app: str, kind: type[Action]) -> None:
        """Code that looks at what exists may go on to make only what is missing."""
        self._listed.add((app, kind.kind))
        self._settle_soon()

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
        is_regardless = job is not None or not self._has_listed(definition)
        comes_back = job is not None and _was_stopped_for_code(job)
        if job is None or comes_back:
            self._new_families |= _families(definition)
            self._new_likenesses.add(_likeness(definition))
        job = job or create()
        as_stored = json.loads(json.dumps(declaration))
        before = _last_declared(job) if job.startup_key else as_stored
        changed = {name: declaration[name] for name in declared if before[name] != as_stored[name]}
        if changed and not job.ended:
            self._control.editing.edit(job, amended(job.definition, **changed))
        registry.know_by(job, key, as_stored)
        self._mark(job, "always" if is_regardless else "perhaps")
        self._undeclared.pop(job.id, None)
        self._release(job)
        if comes_back:
            self._control.resume(job)
        self._settle_soon()
        return job

    async def _call(self, app: str, function: Callable[[], Any]) -> None:
        activity.set(self)
        try:
            if inspect.isawaitable(result := function()):
                await result
        except (Exception, SystemExit) as error:
            log.exception("The start-up code of %s raised", app)
            problem = Problem.START_UP_RAISED(app=app, error=error_text(error))
            self._control.state.set_problem(f"start {app}", problem)
            self._raised = True

    def _stop_waiting(self) -> None:
        self._is_patient = False
        self._settle()
        if any(job.awaits_start_up for job in self._undeclared.values()):  # The operator may delete them.
            self._background.after(PATIENCE_MS, self._stop_waiting)

    def _settle_soon(self) -> None:
        """Once for a whole loop of declarations, since it looks at every undeclared job."""

        def settle() -> None:
            self._will_settle = False
            self._settle()

        if not (self._is_patient or self._will_settle):
            self._will_settle = True
            self._background.after(0, settle)

    def _settle(self) -> None:
        """Pauses or lets go of each undeclared job, unless code that is still at work may yet declare it."""
        for job in list(self._undeclared.values()):
            if self._is_running and job.state == "active" and not self._may_be_kept(job):
                continue
            if job.state == "active" and _depends_on_code(job) and (cause := self._why_stop(job)):
                self._stop(job, cause)
            self._release(job)
        waiting = sum(job.awaits_start_up for job in self._undeclared.values())
        problem = Problem.START_UP_UNFINISHED(jobs=waiting) if waiting else None
        self._control.state.set_problem("start-up", problem)

    def _why_stop(self, job: LiveJob) -> Reason | None:
        definition = job.definition
        if self._may_be_kept(job):
            return Why.REPLACED() if _likeness(definition) in self._new_likenesses else None
        if _families(definition) & self._new_families:
            return Why.REPLACED()
        # A job whose handler is missing waits and says so, which loses none of its times.
        lacks_code = self._performers.of(definition).obstacle(job)
        return Why.LEFT_OUT() if self._is_complete and not lacks_code else None

    def _stop(self, job: LiveJob, cause: Reason) -> None:
        if cause.code is Why.REPLACED and self._is_complete and not self._may_be_kept(job):
            self._control.registry.know_by(job, "", {})  # So that deleting it does not bar its old line.
        self._mark(job, "no_longer")
        self._control.pause(job, cause)

    def _release(self, job: LiveJob) -> None:
        if job.awaits_start_up:
            job.awaits_start_up = False
            self._control.plan(job)

    def _mark(self, job: LiveJob, declaring: Declaring) -> None:
        if job.declaring != declaring:
            job.declaring = declaring
            self._control.save(job)

    @property
    def _is_complete(self) -> bool:
        """All the code has run, so what it has not declared is not in it."""
        return not (self._is_running or self._raised or "handlers" in self._control.state.problems)

    def _may_be_kept(self, job: LiveJob) -> bool:
        """The code may have left it out only because it has seen it."""
        return job.declaring == "perhaps" and self._has_listed(job.definition)

    def _has_listed(self, definition: Definition) -> bool:
        return not definition.trigger.on and (definition.app, definition.action.kind) in self._listed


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


def _depends_on_code(job: LiveJob) -> bool:
    is_declared = bool(job.startup_key) and not (job.source or job.came_from_file)
    return is_declared and not job.ended and job.declaring != "no_longer"


def _was_stopped_for_code(job: LiveJob) -> bool:
    is_for_code = job.note is not None and job.note.code in (Why.LEFT_OUT, Why.REPLACED)
    return is_for_code and job.state == "paused" and bool(job.startup_key)


def _families(job: Definition) -> set[tuple[str, ...]]:
    """Jobs that call the same function, and those that wait for the same events, whatever they call."""
    app, action, source = job.app, job.action, job.event_source
    return {(app, action.kind, action.columns().function), *([(app, *source)] if source else [])}


def _likeness(job: Definition) -> tuple[str, ...]:
    """The same call but for its numbers: most likely the same payee, and another amount."""
    _, function, args = job.action.columns()
    return job.app, job.action.kind, function, re.sub(r"[\d.]", "", json.dumps(args, sort_keys=True))

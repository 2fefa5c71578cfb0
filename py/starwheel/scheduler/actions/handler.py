"""A job that calls a function of its app. After a crash, that code is replayed only if it asks to be."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from functools import partial
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import Handler
from starwheel.model.definition import Definition
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Reason, Why
from starwheel.scheduler.actions.performer import AppCode, Performer
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.signatures import checked, padded


class HandlerPerformer(Performer[Handler]):
    performs = (Handler,)
    ending = JobEvent.DELETE

    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        code = self._means.code
        closure = closure_of(job, code)
        assert closure is not None
        args = [deepcopy(run.event), *args_of(job, run)] if run.event else args_of(job, run)
        return code.apart(partial(closure, code.handle(job), *padded(closure, args)))

    def checked(self, definition: Definition) -> Definition:
        action = self._action(definition)
        closure = self._means.code.handler(definition.app, action.name)
        if closure is None:
            raise Refused(f"The app {definition.app!r} has no handler {action.name!r}.", "function")
        self.check_settings(definition)
        args = checked(closure, action.args, stored=True, after_event=definition.trigger.on is not None)
        return replace(definition, action=replace(action, args=args))

    def replays(self, job: LiveJob) -> bool:
        return self._means.code.resumes(job.definition.app, action_of(job).name)

    def obstacle(self, job: LiveJob) -> Reason | None:
        if closure_of(job, self._means.code) is not None:
            return None
        return Why.NO_HANDLER(app=job.definition.app, handler=action_of(job).name)


def action_of(job: LiveJob) -> Handler:
    assert isinstance(job.definition.action, Handler)
    return job.definition.action


def closure_of(job: LiveJob, code: AppCode) -> Closure | None:
    return job.closure if job.page_only else code.handler(job.definition.app, action_of(job).name)


def args_of(job: LiveJob, run: LiveRun | None = None) -> list[Any]:
    """A stored job's arguments change only through `set_args`, or a reload would change them back."""
    if job.page_only:
        return list(job.closure_args)
    return deepcopy(action_of(job).args if run is None or run.args is None else run.args)

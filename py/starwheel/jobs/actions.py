"""What each kind of job does when its time comes, and what can hold it back."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

from starwheel.jobs.apps import Apps
from starwheel.jobs.arguments import padded
from starwheel.jobs.invoker import Invoker
from starwheel.jobs.preparer import Preparer
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
from starwheel.jobs.settings import Settings


class JobActions:
    def __init__(self, settings: Settings, apps: Apps, invoker: Invoker, preparer: Preparer) -> None:
        self.unlocked: frozenset[str] = frozenset()  # The addresses that can sign.
        self.look_ahead = preparer.follow
        self.finish = invoker.finish
        self._settings = settings
        self._apps = apps
        self._invoker = invoker

    def obstacle(self, job: JobRecord) -> str:
        definition = job.definition
        if self._settings.paused_all:
            return "All jobs are paused."
        if definition.runs_app_code and self._apps.closure_of(job) is None:
            name = "on_cron" if definition.kind == "event" else definition.function
            return f"The app {definition.app!r} has no handler {name!r}. Is it in the --handlers file?"
        identity = self._settings.identities.get(definition.owner)
        if identity and definition.kind != "event" and identity["address"] not in self.unlocked:
            return f"The key {definition.owner!r} is locked."
        return ""

    def entry(self, job: JobRecord, run: Run) -> Callable[[], Any]:
        if not job.definition.runs_app_code:
            return partial(self._invoker.run_scheduled, job, run)
        app, closure = self._apps.app(job.definition.app), self._apps.closure_of(job)
        assert closure
        if job.definition.kind == "event":
            return partial(app.cron.deliver, closure, job)
        # A stored job's arguments change only through `set_args`, or a reload would change them back.
        args = job.definition.args if job.page_only else deepcopy(job.definition.args)
        return partial(closure, app.handle(job), *padded(closure, args))

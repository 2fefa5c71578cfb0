"""Carries out the requests about jobs."""

import inspect
import json
from collections.abc import Callable
from dataclasses import replace

from starwheel.api import commands, queries
from starwheel.api.queries import HandlerInfo, JobSummary
from starwheel.api.server.dispatcher import Routes
from starwheel.apps.registry import Apps
from starwheel.errors import Refused
from starwheel.model.actions import CloseChannels, OpenChannels
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, read_definition, write_definition
from starwheel.model.ids import JobId
from starwheel.model.policy import MAX_BACKLOG
from starwheel.model.trigger import Trigger
from starwheel.monitoring.preflight import Preflight
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.control import Control
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import to_iso

_OWN_APP = "starwheel"
_RUNS_CHOSEN: dict[commands.Choice, int] = {"skip": 0, "latest": 1, "all": MAX_BACKLOG}


class JobRequests:
    def __init__(self, control: Control, performers: Performers, preflight: Preflight, apps: Apps) -> None:
        self._control = control
        self._state = control.state
        self._performers = performers
        self._preflight = preflight
        self._apps = apps
        self._acts: dict[commands.Act, Callable[[LiveJob], None]] = {
            "pause": control.pause,
            "resume": self._resume,
            "run_now": control.run_now,
            "skip_next": control.skip_next,
            "cancel": control.cancel,
            "delete": control.delete,
        }

    def routes(self) -> Routes:
        return {
            commands.CreateJob: self.create,
            commands.EditJob: self.edit,
            commands.ImportJobs: self.import_jobs,
            commands.ActOnJobs: self.act,
            commands.Decide: self.decide,
            commands.Resolve: self.resolve,
            commands.PauseAll: self.pause_all,
            commands.ResizeChannels: self.resize_channels,
            queries.ListJobs: self.list_jobs,
            queries.ExportJobs: self.export,
            queries.ListHandlers: self.list_handlers,
        }

    def create(self, request: commands.CreateJob) -> JobId:
        return self._control.create(self._checked(request.job)).id

    def edit(self, request: commands.EditJob) -> None:
        job = self._job(request.id)
        old = job.definition
        if job.page_only:
            raise Refused("This job belongs to code in the page, and can only be changed there.")
        if request.seen is not None and json.dumps(request.seen) != json.dumps(write_definition(old)):
            raise Refused("This job was changed elsewhere while you edited it. Open it again to see how.")
        new = read_definition(write_definition(old) | request.fields)
        if (new.app, new.action.kind) != (old.app, old.action.kind):
            raise Refused("A job cannot change its app or its kind. Make a new one.", "kind")
        waiting = job.run and not all(call.hash for call in job.run.open_calls.values())
        if waiting and _call_terms(new) != _call_terms(old):
            raise Refused(
                "A call of this job is waiting its turn, and would go out unchanged. Pause the job first."
            )
        self._control.edit(job, self._checked(new))

    def import_jobs(self, request: commands.ImportJobs) -> list[JobId]:
        return [job.id for job in self._control.import_paused(request.jobs)]

    def act(self, request: commands.ActOnJobs) -> list[str]:
        refusals = []
        for job_id in request.ids:
            try:
                self._acts[request.action](self._job(job_id))
            except Refused as refusal:
                refusals.append(str(refusal))
        return refusals

    def decide(self, request: commands.Decide) -> None:
        self._control.decide(self._job(request.id), request.at, _RUNS_CHOSEN[request.choice])

    def resolve(self, request: commands.Resolve) -> None:
        self._control.resolve(request.call_id, request.landed)

    def pause_all(self, request: commands.PauseAll) -> None:
        self._control.pause_all(request.paused)

    def resize_channels(self, request: commands.ResizeChannels) -> JobId:
        if self._state.settings.paused_all:
            raise Refused("All jobs are paused, and this runs as a job. Resume them first.")
        payer, count = request.payer, request.count
        verb, action = (f"Open {count}", OpenChannels(count)) if count else ("Close the", CloseChannels())
        name = self._control.registry.free_name(
            _OWN_APP, f"{verb} channel accounts of {payer.key} on {payer.network}"
        )
        job = Definition(name, Trigger(to_iso(self._control.clock())), action, payer=payer, app=_OWN_APP)
        return self._control.create(self._checked(job)).id

    def list_jobs(self, _: queries.ListJobs) -> list[JobSummary]:
        return [
            JobSummary(
                job.id,
                job.definition.app,
                job.definition.name,
                job.state,
                job.held,
                job.coming,
                job.runs,
                job.missed,
            )
            for job in self._state.live()
        ]

    def export(self, _: queries.ExportJobs) -> list[Fields]:
        return [
            write_definition(_remainder(job, at))
            for job in self._state.live()
            if not job.page_only and (at := job.coming) is not None
        ]

    def list_handlers(self, _: queries.ListHandlers) -> list[HandlerInfo]:
        return [
            HandlerInfo(app.name, name, _signature(function))
            for app in self._apps.by_name.values()
            for name, function in app.handlers.items()
        ]

    def _resume(self, job: LiveJob) -> None:
        if lack := self._preflight.lack(job.definition):
            raise Refused(f"{job.definition.name!r} could not run. {lack}")
        self._control.resume(job)

    def _checked(self, definition: Definition) -> Definition:
        return self._performers.of(definition).checked(definition)

    def _job(self, job_id: JobId) -> LiveJob:
        job = self._state.jobs.get(job_id)
        if job is None or job.state == "deleted":
            raise Refused("That job has been deleted.")
        return job


def _call_terms(job: Definition) -> object:
    return job.action, job.payer, job.policy.max_fee, job.policy.approved


def _remainder(job: LiveJob, next_at: int) -> Definition:
    trigger = job.definition.trigger
    schedule = to_iso(next_at) if job.is_task else trigger.schedule
    max_runs = None if trigger.max_runs is None else job.runs_left
    return replace(job.definition, trigger=replace(trigger, schedule=schedule, max_runs=max_runs))


def _signature(function: Callable[..., object]) -> str:
    try:
        return str(inspect.signature(function))
    except ValueError:  # Some built-ins have none.
        return "(…)"

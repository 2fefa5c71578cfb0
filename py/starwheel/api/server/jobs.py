"""Carries out the requests about jobs."""

import inspect
import json
from collections.abc import Callable

from starwheel.api import commands, queries
from starwheel.api.commands import Report
from starwheel.api.queries import HandlerInfo, JobSummary, Prospect
from starwheel.api.server.acts import Acts, refuse_if_declared
from starwheel.api.server.dispatcher import Routes
from starwheel.apps.registry import Apps
from starwheel.errors import Refused
from starwheel.model.actions import CloseChannels, OpenChannels
from starwheel.model.approvals import check_entries, extended
from starwheel.model.declaration import Difference
from starwheel.model.definition import Definition
from starwheel.model.field_values import read_approved
from starwheel.model.fields import Fields, amended, read_definition, write_definition
from starwheel.model.foresight import doubt_about_edit, due_at_once
from starwheel.model.ids import JobId
from starwheel.model.reasons import Done, Doubt, Fault, Paying, Reason, Why, reason_of
from starwheel.model.trigger import Trigger
from starwheel.monitoring.preflight import Preflight
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.backups import remainder
from starwheel.scheduler.control import Control
from starwheel.scheduler.declared_jobs import DeclaredJobs
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.retries import Retries
from starwheel.schedules import to_iso

_OWN_APP = "starwheel"


class JobRequests:
    def __init__(
        self, control: Control, performers: Performers, retries: Retries, preflight: Preflight, apps: Apps
    ) -> None:
        self._control = control
        self._state = control.state
        self._performers = performers
        self._preflight = preflight
        self._apps = apps
        self._acts = Acts(control, preflight)
        self._retries = retries
        self._declared = DeclaredJobs(control, performers)

    def routes(self) -> Routes:
        return {
            commands.CreateJob: self.create,
            commands.EditJob: self.edit,
            commands.ImportJobs: self.import_jobs,
            commands.ApplyJobs: self.apply,
            commands.ActOnJobs: self.act,
            commands.Retry: self.retry,
            commands.Approve: self.approve,
            commands.MoveJobs: self.move,
            queries.Foresee: self.foresee,
            commands.Decide: self.decide,
            commands.Resolve: self.resolve,
            commands.PauseAll: self.pause_all,
            commands.ResizeChannels: self.resize_channels,
            queries.ListJobs: self.list_jobs,
            queries.ExportJobs: self.export,
            queries.ListHandlers: self.list_handlers,
        }

    def create(self, request: commands.CreateJob) -> JobId:
        request.job.action.check_against(request.job.trigger)
        check_entries(request.job.policy.approved)
        return self._control.creation.create(self._checked(request.job)).id

    def edit(self, request: commands.EditJob) -> Reason:
        job = self._job(request.id)
        old = job.definition
        refuse_if_declared(job)
        if job.page_only:
            raise Refused("This job belongs to code in the handlers file, and can only be changed there.")
        if request.seen is not None and json.dumps(request.seen) != json.dumps(write_definition(old)):
            raise Refused("This job was changed elsewhere while you edited it. Open it again to see how.")
        new = read_definition(write_definition(old) | request.fields)
        if (new.app, new.action.kind) != (old.app, old.action.kind):
            raise Refused("A job cannot change its app or its kind. Make a new one.", "kind")
        new = self._checked(new)
        if new.call_terms != old.call_terms:
            _refuse_if_a_call_waits(job)
        if not request.confirmed and (doubt := doubt_about_edit(job, new, self._control.clock())):
            raise Refused(doubt)
        self._control.editing.edit(job, new)
        return Done.SAVED_STOPPED(name=new.name, state=job.state) if job.ended else Done.SAVED(name=new.name)

    def move(self, request: commands.MoveJobs) -> Reason:
        settings = self._state.settings
        address, _ = settings.key(request.key).address, settings.key(request.to)
        jobs = [
            job
            for job in self._state.live()
            if job.definition.payer.key == request.key and job.definition.app != _OWN_APP
            if job.state not in ("done", "cancelled")
        ]
        if not jobs or request.key == request.to:
            raise Refused(f"There is no job to move from {request.key!r} to {request.to!r}.", "to")
        moved = [amended(job.definition, owner=request.to) for job in jobs]
        for job, definition in zip(jobs, moved, strict=True):
            refuse_if_declared(job)
            _refuse_if_a_call_waits(job)
            if lack := self._preflight.lack(definition):
                raise Refused(f"{definition.name!r} could not run. {lack}", "to")
        for job, definition in zip(jobs, moved, strict=True):
            self._control.editing.change(job, definition)
        said = Done.MOVED(jobs=len(jobs), key=request.to)
        arguments = (json.dumps(definition.action.columns().args) for definition in moved)
        naming = sum(address in text or json.dumps(request.key) in text for text in arguments)
        return Done.MOVED_BUT_NAMED(said, jobs=naming) if naming else said

    def import_jobs(self, request: commands.ImportJobs) -> list[JobId]:
        return [job.id for job in self._control.creation.import_paused(request.jobs, request.to_follow)]

    def apply(self, request: commands.ApplyJobs) -> list[Difference]:
        steps = self._declared.plan(request.file, request.jobs)
        differences = [step.difference for step in steps if step.difference]
        if request.seen not in (None, commands.digest_of(differences)):
            raise Refused("The jobs have changed since the difference was shown. Nothing was applied.")
        if not request.dry_run:
            if not (request.jobs or request.confirmed) and (
                stopped := sum(each.stops for each in differences)
            ):
                raise Refused(Doubt.STOPS_ALL(file=request.file, stopped=stopped))
            self._declared.take(steps, request.read_at)
        return differences

    def act(self, request: commands.ActOnJobs) -> list[Report]:
        reports = []
        for job_id in request.ids:
            try:
                reports.append(Report(job_id, True, self._acts.carry_out(self._job(job_id), request)))
            except Refused as refusal:
                reports.append(Report(job_id, False, reason_of(refusal)))
        return reports

    async def retry(self, request: commands.Retry) -> list[Report]:
        reports, confirmed = [], request.confirmed and len(request.runs) == 1
        for run_id in request.runs:
            try:
                reports.append(Report(run_id.job, True, await self._retries.request(run_id, confirmed)))
            except Refused as refusal:
                reports.append(Report(run_id.job, False, reason_of(refusal)))
        return reports

    async def approve(self, request: commands.Approve) -> Reason:
        job, entries = self._job(request.run.job), read_approved("entries", request.entries)
        refuse_if_declared(job)
        check_entries(entries)

        def add() -> None:
            approved = read_approved("approved", extended(job.definition.policy.approved, entries))
            self._control.editing.change(job, amended(job.definition, approved=approved))

        retrying = await self._retries.request(request.run, request.confirmed, first=add)
        return Done.APPROVED(retrying, name=job.definition.name, entries=" and ".join(entries))

    def decide(self, request: commands.Decide) -> Reason:
        job = self._job(request.id)
        runs, missed = self._control.decide(job, request.at, request.choice)
        code = Done.DECIDED if job.state == "active" and not job.held else Done.DECIDED_BUT_HELD
        return (code if runs else Done.DECLINED)(name=job.definition.name, runs=runs, missed=missed)

    def foresee(self, request: queries.Foresee) -> list[Prospect]:
        prospects = (self._prospect(job, request) for job in self._state.live())
        return [prospect for prospect in prospects if prospect.times or prospect.events_since is not None]

    def resolve(self, request: commands.Resolve) -> None:
        self._control.resolve(request.call_id, request.landed)

    def pause_all(self, request: commands.PauseAll) -> bool:
        changes = request.paused != self._state.settings.paused_all
        self._control.pause_all(request.paused)
        return changes

    def resize_channels(self, request: commands.ResizeChannels) -> JobId:
        if self._state.settings.paused_all:
            raise Refused("All jobs are paused, and this runs as a job. Resume them first.")
        payer, count = request.payer, request.count
        verb, action = (f"Open {count}", OpenChannels(count)) if count else ("Close the", CloseChannels())
        name = self._control.registry.free_name(
            _OWN_APP, f"{verb} channel accounts of {payer.key} on {payer.network}"
        )
        job = Definition(name, Trigger(to_iso(self._control.clock())), action, payer=payer, app=_OWN_APP)
        # They help most at the limit.
        return self._control.creation.create_beyond_limit(self._checked(job)).id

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
        return [write_definition(rest) for job in self._state.live() if (rest := remainder(job))]

    def list_handlers(self, _: queries.ListHandlers) -> list[HandlerInfo]:
        return [
            HandlerInfo(app.name, name, _signature(function))
            for app in self._apps.by_name.values()
            for name, function in app.handlers.items()
        ]

    def _prospect(self, job: LiveJob, request: queries.Foresee) -> Prospect:
        since = job.events_owed_since if job.listening and self._is_released(job, request) else None
        return Prospect(job.id, self._released_times(job, request), since)

    def _released_times(self, job: LiveJob, request: queries.Foresee) -> list[int]:
        retries, was_paused = (
            [run.occasion.at for run in job.retries],
            request.lifting in ("pause", "pause_all"),
        )
        if self._is_released(job, request):
            return retries + due_at_once(job, self._control.clock(), was_paused=was_paused)
        its_cause = request.lifting == "pause_all" or (
            request.lifting == "lock" and job.definition.payer.key == request.key
        )
        # A job that has stopped can have retries too.
        return retries if its_cause and job.state != "active" and not job.holds_retries else []

    def _is_released(self, job: LiveJob, request: queries.Foresee) -> bool:
        waits_for = job.run.waits_for if job.run else None
        its_key = job.definition.payer.key == request.key
        match request.lifting:
            case "pause":
                return job.state == "paused" and job.id in request.jobs and not self._performers.obstacle(job)
            case "pause_all":
                return job.state == "active" and not self._performers.obstacle(job, despite_pause=True)
            case "lock":
                return its_key and bool(waits_for or (job.held and job.held.code is Why.KEY_LOCKED))
            case "budget":
                limits = Fault.FEE_OVER_BUDGET, Fault.OVER_CAP, Paying.OVER_CAP
                return its_key and bool(waits_for and waits_for.find(*limits))

    def _checked(self, definition: Definition) -> Definition:
        return self._performers.of(definition).checked(definition)

    def _job(self, job_id: JobId) -> LiveJob:
        job = self._state.jobs.get(job_id)
        if job is None or job.state == "deleted":
            raise Refused("That job has been deleted.")
        return job


def _refuse_if_a_call_waits(job: LiveJob) -> None:
    if job.has_unsent_call:
        raise Refused(
            f"A call of {job.definition.name!r} is waiting its turn, and would go out unchanged. "
            "Pause the job first."
        )


def _signature(function: Callable[..., object]) -> str:
    try:
        return str(inspect.signature(function))
    except ValueError:  # Some built-ins have none.
        return "(…)"

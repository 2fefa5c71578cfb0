"""Everything that the operator or an app can do to a job."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from starwheel.errors import Refused
from starwheel.jobs import verdict
from starwheel.jobs.definition import Definition
from starwheel.jobs.invoker import Invoker
from starwheel.jobs.policies import MAX_BACKLOG
from starwheel.jobs.record import IMPORTED, JobRecord, Result, schedule_of
from starwheel.jobs.roster import Roster
from starwheel.jobs.runner import activity
from starwheel.jobs.scheduler import Actions, Scheduler
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.ports import Clock
from starwheel.schedules import Steps, to_iso

#: A start this far in the past counts as now.
NOW_MS = 5_000


class Control:
    def __init__(
        self,
        clock: Clock,
        store: Store,
        writer: Writer,
        roster: Roster,
        scheduler: Scheduler,
        actions: Actions,
        invoker: Invoker,
    ) -> None:
        self.clock = clock
        self.store = store
        self.roster = roster
        self._writer = writer
        self._scheduler = scheduler
        self._accounting = scheduler.accounting
        self._actions = actions
        self._invoker = invoker

    def create(self, definition: Definition, closure: Callable[..., Any] | None = None) -> JobRecord:
        next_at = self._first_time(definition)
        if next_at is None:
            raise Refused("That time has passed. Choose now or later.", "schedule")
        job = self.roster.add(definition, next_at)
        job.closure, job.page_only = closure, closure is not None
        self._scheduler.review(job)
        return job

    def import_paused(self, definitions: Sequence[Definition]) -> list[JobRecord]:
        """Add those whose names are new: all of them, or none."""
        new = {(d.app, d.name): d for d in definitions if not self.roster.named(d.app, d.name)}
        self.roster.check_room(len(new))
        jobs = [self.roster.add(definition, self._first_time(definition)) for definition in new.values()]
        for job in jobs:
            job.state, job.note = "paused", IMPORTED
            if job.next_at is None:
                self.roster.retire(job, "cancelled")
                job.note = "Its time had passed when it was imported."
            self._scheduler.review(job)
        return jobs

    def edit(self, job: JobRecord, definition: Definition) -> None:
        old, now = job.definition, self.clock()
        retimed = (definition.schedule, definition.start) != (old.schedule, old.start)
        retimed |= definition.timezone != old.timezone and not job.steps
        next_at = schedule_of(definition).next_after(max(now, job.last_due))
        if retimed and next_at is None:
            raise Refused("That time has passed. Choose a later one.", "schedule")
        if retimed and job.run and job.is_task:
            raise Refused(
                "It is running now, so a new time would be a second run. Wait for it to end.", "schedule"
            )
        revives = job.state in ("done", "failed") and next_at is not None
        if revives and job.state == "done":
            self.roster.check_room()
        self.roster.check_name(definition, job)
        job.advance()
        if retimed:
            self._close_books(job)
            job.steps = None
        self.roster.redefine(job, definition)
        if job.state != "cancelled" and (retimed or job.next_at is None):
            job.next_at = job.schedule.next_after(max(now, job.last_due))
        if revives:
            self.roster.revive(job)
        self._scheduler.review(job)

    def change(self, job: JobRecord, **fields: Any) -> None:
        """Change fields that have no bearing on the job's times."""
        job.definition = replace(job.definition, **fields)
        self._scheduler.review(job)

    def rearm(self, job: JobRecord, at: int, steps: Steps) -> None:
        assert job.run
        if job.state == "cancelled" or (job.run.manual and job.state != "failed"):
            return  # A cancel wins, and an extra run leaves the schedule alone.
        if job.is_task:
            job.steps = steps
        # A run from the backlog may name a time that has been dealt with since.
        if at > job.last_due:
            job.next_at = at
        elif job.next_at is None:
            job.next_at = steps.next_after(job.last_due)
        if job.state == "failed":
            self.roster.revive(job)
            self._accounting.skip_through(job, self.clock(), "The job had stopped after a failure.", "missed")
        self._scheduler.plan(job)
        self._writer.save_now(job)

    def pause(self, job: JobRecord, note: str = "") -> None:
        if job.state == "active":
            job.state, job.note = "paused", note
            self._stop(job, note or "The job was paused.")
            self._scheduler.review(job)

    def resume(self, job: JobRecord) -> None:
        if job.state == "cancelled":
            next_at = job.timetable.next_after(max(self.clock(), job.last_due))
            if next_at is None:
                raise Refused(f"{job.definition.name!r} has no time left to run at. Edit its schedule first.")
            self.roster.revive(job)
            job.next_at = next_at
        elif job.state == "paused":
            self.roster.revive(job)
            self._skip_pause(job)
        self._scheduler.review(job)

    def pause_all(self, paused: bool) -> None:
        if paused == self.store.settings.paused_all:
            return
        self._writer.set("paused_all", paused)
        for job in list(self.store.jobs.values()):
            if paused:
                self._stop(job, "All jobs were paused.")
            elif job.state == "active":
                self._skip_pause(job)
            self._scheduler.review(job)

    def pause_network(self, network: str, cause: str) -> None:
        for job in self.store.listed():
            if job.definition.network == network and (not job.definition.runs_app_code or _is_calling(job)):
                self.pause(job, cause)

    def run_now(self, job: JobRecord) -> None:
        in_doubt = any(run.job == job.id for run in self.store.history.unresolved.values())
        if job.run or in_doubt:
            obstacle = "It is running already." if job.run else "Resolve its unknown outcome first."
        else:
            obstacle = self._actions.obstacle(job)
        if obstacle:
            raise Refused(f"{job.definition.name!r} cannot run now. {obstacle}")
        run = job.new_run(self.clock())
        run.manual = True
        self._scheduler.begin(job, run)
        self._scheduler.review(job)

    def skip_next(self, job: JobRecord) -> None:
        job.advance()
        if job.next_at is None or job.timetable.next_after(job.next_at) is None:
            raise Refused(f"{job.definition.name!r} has no later time to skip to. Cancel it instead.")
        if job.state == "paused" or self.store.settings.paused_all:
            self._skip_pause(job)
        self._accounting.skip_through(job, job.next_at or 0, "Skipped by the operator.")
        self._scheduler.review(job)

    def decide(self, job: JobRecord, at: int, choice: str) -> None:
        question = next((question for question in job.questions if question.at == at), None)
        if question is None:
            raise Refused("That has been decided already.")
        how_many = {"skip": 0, "latest": 1, "all": MAX_BACKLOG}[choice]
        self._accounting.answer(job, question, how_many, "The operator chose not to run it.")
        self._scheduler.review(job)

    def resolve(self, call_id: str, landed: bool) -> None:
        run = verdict.resolve(self.store.history.unresolved.get(call_id.partition("#")[0]), call_id, landed)
        self._writer.record(run)
        job = self.store.jobs.get(run.job)
        if job and not run.unresolved and job.last_run == (run.at, "unknown"):
            job.last_run, job.result = (run.at, run.state), Result(run.code, run.cause)
            if job.state == "failed" and landed and not job.definition.runs_app_code:
                self.roster.retire(job, "done")
            self._writer.save(job)

    def cancel(self, job: JobRecord) -> None:
        if job.state not in ("done", "cancelled") or job.run:
            self._wind_up(job, "The job was cancelled.")
            self.roster.retire(job, "cancelled")
            self._scheduler.review(job)

    def delete(self, job: JobRecord) -> None:
        self._wind_up(job, "The job was deleted.")
        self.roster.retire(job, "deleted")
        self._scheduler.review(job)

    def reconsider(self) -> None:
        """A key or a setting has changed, which may hold jobs back or let them go."""
        for job in self.store.listed():
            self._scheduler.plan(job)

    def _first_time(self, definition: Definition) -> int | None:
        now, schedule = self.clock(), schedule_of(definition)
        starts_now = not schedule.recurring or (definition.start or 0) >= now - NOW_MS
        return schedule.next_after(now - NOW_MS - 1 if starts_now else now)

    def _close_books(self, job: JobRecord) -> None:
        """Account for the times that came under the schedule that is about to be replaced."""
        if job.is_task:  # Its one run is being moved, and must not happen at the old time as well.
            self._drop_pending(job, "It was moved to another time.")
        elif job.state == "paused" or self.store.settings.paused_all:
            self._accounting.skip_through(job, self.clock(), "The job was paused.")
        while job.next_at is not None and job.next_at <= self.clock():
            self._accounting.take_overdue(job)

    def _skip_pause(self, job: JobRecord) -> None:
        """Times that passed during a pause do not run. If that would end the job, ask first."""
        job.advance()
        now = self.clock()
        if job.next_at is not None and job.next_at <= now and job.is_task and not job.steps:
            self._accounting.ask(job, f"Its time, {to_iso(job.next_at)}, passed while it was paused.")
        self._accounting.skip_through(job, now, "The job was paused.")

    def _stop(self, job: JobRecord, cause: str) -> None:
        """Call off whatever of the job is on its way."""
        self._accounting.drop_backlog(job, cause)
        # A handler that ends its own job still means to finish the run that it is in.
        if job.run and activity.get() is not job.run:
            self._invoker.withdraw(job.run, cause)

    def _drop_pending(self, job: JobRecord, cause: str) -> None:
        self._accounting.drop_backlog(job, cause)
        self._accounting.skip_through(job, self.clock(), cause)
        while job.questions:
            self._accounting.answer(job, job.questions[0], 0, cause)

    def _wind_up(self, job: JobRecord, cause: str) -> None:
        self._stop(job, cause)
        self._drop_pending(job, cause)
        job.next_at = None


def _is_calling(job: JobRecord) -> bool:
    return bool(job.run and job.run.calls)

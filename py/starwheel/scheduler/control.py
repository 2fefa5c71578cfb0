"""Everything that the operator or an app can do to a job."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.foresight import is_retimed
from starwheel.model.ids import ByHand, CallId
from starwheel.model.life import JobEvent, RunEvent
from starwheel.model.reasons import Reason, Why
from starwheel.model.run import MadeJob
from starwheel.model.seen import NOTHING_SEEN
from starwheel.ports import Clock
from starwheel.scheduler import replay
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.backups import restore
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import Closure, LiveJob, LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.results import LooseEnds
from starwheel.scheduler.runner import activity
from starwheel.scheduler.settlement import Settlement
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules import Steps

#: A start this far in the past counts as now.
NOW_MS = 5_000

MAX_SKIPPED = 100


class Control:
    def __init__(
        self,
        clock: Clock,
        state: SchedulerState,
        writer: Writer,
        registry: JobRegistry,
        accounting: Accounting,
        events: EventBook,
        loose_ends: LooseEnds,
        settlement: Settlement,
        planner: Planner,
        performers: Performers,
        invoker: Invoker,
    ) -> None:
        self.clock = clock
        self.state = state
        self.registry = registry
        self._writer = writer
        self._accounting = accounting
        self._events = events
        self._loose_ends = loose_ends
        self._settlement = settlement
        self._planner = planner
        self._performers = performers
        self._invoker = invoker

    def create(
        self, definition: Definition, closure: Closure | None = None, args: Sequence[Any] = ()
    ) -> LiveJob:
        """With a closure, and the arguments for it, the job lives only as long as the page."""
        self.registry.check_room()
        return self.create_beyond_limit(definition, closure, args)

    def create_beyond_limit(
        self, definition: Definition, closure: Closure | None = None, args: Sequence[Any] = ()
    ) -> LiveJob:
        next_at = self.first_time(definition)
        if next_at is None:
            raise Refused("That time has passed. Choose now or later.", "schedule")
        self.registry.check_time(definition, next_at)
        job = self.registry.add(definition, next_at)
        job.closure, job.closure_args, job.page_only = closure, args, closure is not None
        self._planner.review(job)
        return job

    def create_once(
        self, definition: Definition, name: str | None, create: Callable[[], LiveJob]
    ) -> LiveJob | None:
        """A run that is replayed gets the job that it made before, or None if that is gone."""
        run = activity.get()
        parent = self.state.jobs.get(run.job) if isinstance(run, LiveRun) else None
        if parent is None or parent.run is None or parent.run is not run or parent.page_only:
            return create()
        key = replay.key_of_job(parent.run, definition, name)
        if made := parent.run.made.get(key):
            job = self.state.jobs.get(made.id)
            if job or made.lost_before is None or made.lost_before <= self.clock():
                return job
        job = create()
        parent.run.made[key] = MadeJob(job.id, job.next_at if job.page_only else None)
        self._writer.save(parent)
        self._writer.tie(parent.id, job.id)
        return job

    def import_paused(self, definitions: Sequence[Definition]) -> list[LiveJob]:
        """Add those whose names are new: all of them, or none."""
        new = {(d.app, d.name): d for d in definitions if not self.registry.named(d.app, d.name)}
        self.registry.check_room(len(new))
        jobs = [self.registry.add(definition, self.first_time(definition)) for definition in new.values()]
        for job, definition in zip(jobs, new.values(), strict=True):
            if definition.bookmark:
                restore(job, definition.bookmark, self.clock())
            if job.listening:
                job.listening = replace(job.listening, is_a_copy=True)
            if not job.has_more:
                self.registry.move(job, JobEvent.CANCEL, Why.IMPORTED_TOO_LATE())
            else:
                self.registry.move(job, JobEvent.PAUSE, Why.IMPORTED())
            self._planner.review(job)
        return jobs

    def check_edit(self, job: LiveJob, definition: Definition) -> None:
        times, retimed = definition.trigger.times, is_retimed(job, definition)
        if bool(definition.trigger.on) != bool(job.definition.trigger.on):
            raise Refused("A job cannot change between a schedule and an event. Make a new one.", "on")
        next_at = times.next_after(after := max(self.clock(), job.last_due))
        if retimed and next_at is None:
            raise Refused("That time has passed. Choose a later one.", "schedule")
        if retimed and next_at in job.skipped and not times.recurring:
            raise Refused("That time has been skipped. Choose another one.", "schedule")
        if retimed and job.is_task and (job.run or job.retries):
            raise Refused(
                "It is running now, so a new time would be a second run. Wait for it to end.", "schedule"
            )
        if job.can(JobEvent.REVIVE) and definition.trigger.goes_on_after(after):
            self.registry.check_room_to_revive(job)
        self.registry.check_name(definition, job)

    def edit(self, job: LiveJob, definition: Definition) -> None:
        self.check_edit(job, definition)
        times, now, retimed = definition.trigger.times, self.clock(), is_retimed(job, definition)
        revives = job.can(JobEvent.REVIVE) and definition.trigger.goes_on_after(max(now, job.last_due))
        job.advance()
        if retimed:
            self._close_books(job)
            job.steps = None
        if job.listening:
            self._events.redefine(job, definition, revives)
        self.registry.redefine(job, definition)
        if job.state != "cancelled" and (retimed or job.next_at is None):
            job.next_at = times.next_after(max(now, job.last_due))
        if revives:
            self.registry.move(job, JobEvent.REVIVE)
        # It is taken to be mended, until its next run says otherwise.
        job.acknowledged |= job.state == "active"
        self._invoker.amend(job)
        self._planner.review(job)

    def change(self, job: LiveJob, definition: Definition) -> None:
        """For a change that has no bearing on the job's name or times."""
        job.definition = definition
        self._planner.review(job)

    def save(self, job: LiveJob) -> None:
        self._writer.save(job)

    def rearm(self, job: LiveJob, at: int, steps: Steps) -> None:
        assert job.run
        run = job.run
        if job.listening:
            raise Refused("This job runs on events, and has no next time. Make a task for that.")
        run.rearmed = True
        is_extra = run.by_hand or (run.round > 0 and not job.decides_next_time(run))
        if job.state == "cancelled" or (is_extra and job.state != "failed"):
            return  # A cancel wins, and an extra run leaves the schedule alone.
        if job.is_task:
            job.steps = steps
        # A run from the backlog may name a time that has been dealt with since.
        if at > job.last_due:
            job.next_at = at
        elif job.next_at is None:
            job.next_at = steps.next_after(job.last_due)
        if job.state == "failed":
            self.registry.move(job, JobEvent.REVIVE)
            self._accounting.skip_through(job, self.clock(), Why.HAD_FAILED(), RunEvent.MISS)
        self._planner.plan(job)
        self._writer.save_now(job)

    def pause(self, job: LiveJob, note: Reason | None = None) -> None:
        if job.can(JobEvent.PAUSE):
            self._set_aside(job)
            self.registry.move(job, JobEvent.PAUSE, note)
            self.call_back(job, note or Why.PAUSED())
            self._planner.review(job)

    def hold_back(self, job: LiveJob) -> None:
        """Its code has crashed the last leader."""
        job.retries.clear()
        if job.state == "paused":
            job.note, job.acknowledged = Why.CRASHED(), False
        self.pause(job, Why.CRASHED())
        self.call_back(job, Why.CRASHED())
        self._writer.save(job)

    def acknowledge(self, job: LiveJob) -> None:
        job.acknowledged = True
        self._writer.save(job)

    def resume(self, job: LiveJob) -> None:
        if job.state == "cancelled":
            next_at = job.timetable.next_after(max(self.clock(), job.last_due))
            if next_at is None and not (job.listening and job.definition.trigger.goes_on_after(self.clock())):
                raise Refused(f"{job.definition.name!r} has no time left to run at. Edit its schedule first.")
            self.registry.check_room_to_revive(job)
            self._events.resume(job)
            self.registry.move(job, JobEvent.RESUME)
            job.next_at = next_at
        elif job.can(JobEvent.RESUME):
            self._events.resume(job)
            self.registry.move(job, JobEvent.RESUME)
            self._skip_pause(job)
        self._planner.review(job)

    def pause_all(self, paused: bool) -> None:
        if paused == self.state.settings.paused_all:
            return
        for job in self.state.live() if paused else ():
            self._set_aside(job)
        self.state.settings.paused_all = paused
        self._writer.save_setting("settings")
        for job in list(self.state.jobs.values()):
            if paused:
                self.call_back(job, Why.PAUSED_WITH_ALL())
            elif job.state == "active":
                self._skip_pause(job)
            self._planner.review(job)

    def pause_network(self, network: str, cause: Reason | None) -> None:
        for job in self.state.live():
            calls = job.definition.uses_network or (job.run and job.run.calls)
            if calls and job.definition.payer.network == network:
                self.pause(job, cause)

    def accept_reset(self, network: str) -> None:
        """Its ledgers are counted afresh. A reset has paused whatever listens there."""
        for job in self.state.live():
            if job.definition.payer.network == network and job.seen.ledger:
                job.seen = NOTHING_SEEN
                self._writer.save(job)
            if job.definition.payer.network == network and job.listening and job.state != "active":
                self._events.relocate(job)

    def check_can_run_now(self, job: LiveJob) -> None:
        obstacle: object
        if job.listening:
            obstacle = "It runs on an event. Retry one of its runs instead."
        elif job.run or job.retries or (job.backlog and job.is_task):
            obstacle = "It is running already." if job.run else "A run of it is waiting to go."
        elif job.questions and job.is_task:
            obstacle = "Decide first whether its missed time still runs."
        elif any(run_id.job == job.id for run_id in self.state.unresolved):
            obstacle = "Resolve its unknown outcome first."
        else:
            obstacle = self._performers.obstacle(job)
        if obstacle:
            raise Refused(f"{job.definition.name!r} cannot run now. {obstacle}")

    def run_now(self, job: LiveJob) -> None:
        self._planner.begin(job, job.new_run(ByHand(self.clock())))
        self._planner.review(job)

    def skip_next(self, job: LiveJob) -> int:
        """Returns the time that it has skipped."""
        job.advance()
        at = job.next_at
        if at is not None and at <= self.clock() and self._is_paused(job):
            at = job.timetable.next_after(self.clock())
        following = None if at is None else job.timetable.next_after(at)
        if at is None or following is None or following > job.within_end(following):
            raise Refused(f"{job.definition.name!r} has no later time to skip to. Cancel it instead.")
        if len(job.skipped) >= MAX_SKIPPED:
            raise Refused(f"{job.definition.name!r} has {MAX_SKIPPED} times skipped. Pause it instead.")
        if self._is_paused(job):
            self._skip_pause(job)
        self._accounting.skip_next(job, at)
        self._planner.review(job)
        return at

    def skip_events(self, job: LiveJob) -> None:
        self._events.leave_out(job, Why.SKIPPED_BY_HAND())
        self._planner.review(job)

    def decide(self, job: LiveJob, at: int, how_many: int) -> tuple[int, int]:
        """Returns how many of the question's times will run, and how many will not."""
        question = next((question for question in job.questions if question.at == at), None)
        if question is None:
            raise Refused("That has been decided already.")
        asked = question.count
        running = self._accounting.answer(job, question, how_many, Why.DECLINED())
        self._planner.review(job)
        return running, asked - running

    def resolve(self, call_id: CallId, landed: bool) -> None:
        run = self._loose_ends.resolve(call_id, landed)
        job = self.state.jobs.get(run.job)
        if job is None:
            return
        if job.last_run and job.last_run.id == run.id:
            job.last_run = run
        if run.state == "succeeded" and not run.by_hand:
            job.unsuccessful = max(job.unsuccessful - 1, 0)
        if not (run.unresolved or job.run):
            self._settlement.conclude(job, run)
        self._planner.review(job)

    def cancel(self, job: LiveJob, note: Reason | None = None) -> None:
        if job.can(JobEvent.CANCEL) and (job.run or job.retries or job.state not in ("done", "cancelled")):
            self._wind_up(job, JobEvent.CANCEL, note or Why.CANCELLED(), note)

    def delete(self, job: LiveJob) -> None:
        self._wind_up(job, JobEvent.DELETE, Why.DELETED())

    def reconsider(self) -> None:
        """A key or a setting has changed, which may hold jobs back or let them go."""
        for job in self.state.live():
            self._invoker.amend(job)
            self._planner.plan(job)

    def first_time(self, definition: Definition) -> int | None:
        now, times = self.clock(), definition.trigger.times
        if definition.trigger.on:
            return now if definition.trigger.goes_on_after(now) else None
        starts_now = not times.recurring or (definition.trigger.start or 0) >= now - NOW_MS
        return times.next_after(now - NOW_MS - 1 if starts_now else now)

    def _is_paused(self, job: LiveJob) -> bool:
        return job.state == "paused" or self.state.settings.paused_all

    def _close_books(self, job: LiveJob) -> None:
        """Account for the times that came under the schedule that is about to be replaced."""
        if job.is_task:  # Its one run is being moved, and must not happen at the old time as well.
            self._drop_pending(job, Why.MOVED())
        elif self._is_paused(job):
            self._accounting.skip_through(job, self.clock(), Why.PAUSED())
        else:
            self._accounting.set_aside(job)

    def _set_aside(self, job: LiveJob) -> None:
        """Only the times that come during a pause are lost to it."""
        if job.state == "active" and not self.state.settings.paused_all:
            self._accounting.set_aside(job)

    def _skip_pause(self, job: LiveJob) -> None:
        """Times that passed during a pause do not run. If that would end the job, ask first."""
        job.advance()
        now = self.clock()
        if job.next_at is not None and job.next_at <= now and job.is_task and not job.steps:
            self._accounting.ask(job, Why.PASSED_IN_PAUSE(at=job.next_at))
        self._accounting.skip_through(job, now, Why.PAUSED())

    def call_back(self, job: LiveJob, cause: Reason) -> None:
        """Call off whatever of the job is on its way."""
        # A handler that ends its own job still means to finish the run that it is in.
        if job.run and activity.get() is not job.run:
            self._invoker.withdraw(job.run, cause)

    def _drop_pending(self, job: LiveJob, cause: Reason) -> None:
        self._accounting.drop_backlog(job, cause)
        self._accounting.skip_through(job, self.clock(), cause)
        while job.questions:
            self._accounting.answer(job, job.questions[0], 0, cause)

    def _wind_up(self, job: LiveJob, event: JobEvent, cause: Reason, note: Reason | None = None) -> None:
        self.call_back(job, cause)
        job.retries.clear()
        self._drop_pending(job, cause)
        if job.listens:
            self._events.leave_out(job, cause)
        job.next_at = None
        self.registry.move(job, event, note)
        self._planner.review(job)

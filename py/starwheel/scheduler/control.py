"""What the operator or an app can do to a job: stop it, let it go on, and settle what it asks."""

from starwheel.errors import Refused
from starwheel.model.foresight import Choice
from starwheel.model.ids import ByHand, CallId
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Reason, Why
from starwheel.model.seen import NOTHING_SEEN
from starwheel.ports import Clock
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.creation import Creation
from starwheel.scheduler.editing import Editing
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.results import LooseEnds
from starwheel.scheduler.runner import activity
from starwheel.scheduler.settlement import Settlement
from starwheel.scheduler.state import SchedulerState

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
        creation: Creation,
        editing: Editing,
    ) -> None:
        self.clock = clock
        self.state = state
        self.registry = registry
        self.creation = creation
        self.editing = editing
        self._writer = writer
        self._accounting = accounting
        self._events = events
        self._loose_ends = loose_ends
        self._settlement = settlement
        self._planner = planner
        self._performers = performers
        self._invoker = invoker

    def save(self, job: LiveJob) -> None:
        self._writer.save(job)

    def plan(self, job: LiveJob) -> None:
        self._planner.plan(job)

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
        at = job.coming
        if at is not None and at <= self.clock() and self.state.is_paused(job):
            at = job.timetable.next_after(self.clock())
        following = None if at is None else job.timetable.next_after(at)
        if at is None or following is None or following > job.within_end(following):
            raise Refused(f"{job.definition.name!r} has no later time to skip to. Cancel it instead.")
        if len(job.skipped) >= MAX_SKIPPED:
            raise Refused(f"{job.definition.name!r} has {MAX_SKIPPED} times skipped. Pause it instead.")
        if self.state.is_paused(job):
            self._skip_pause(job)
        self._accounting.skip_next(job, at)
        self._planner.review(job)
        return at

    def skip_events(self, job: LiveJob) -> None:
        self._events.skip(job)
        self._planner.review(job)

    def decide(self, job: LiveJob, at: int, choice: Choice) -> tuple[int, int]:
        """Returns how many of the question's times will run, and how many will not."""
        question = next((question for question in job.questions if question.at == at), None)
        if question is None:
            raise Refused("That has been decided already.")
        asked = question.count
        running = self._accounting.answer(job, question, choice, Why.DECLINED())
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

    def _wind_up(self, job: LiveJob, event: JobEvent, cause: Reason, note: Reason | None = None) -> None:
        self.call_back(job, cause)
        job.retries.clear()
        self._accounting.drop_pending(job, cause)
        if job.listens:
            self._events.leave_out(job, cause)
        job.next_at = None
        self.registry.move(job, event, note)
        self._planner.review(job)

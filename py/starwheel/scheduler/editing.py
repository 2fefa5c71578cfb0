"""Changes what a job does, or when it runs next."""

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.foresight import is_retimed
from starwheel.model.life import JobEvent, RunEvent
from starwheel.model.reasons import Keeping, Why
from starwheel.ports import Clock
from starwheel.scheduler.accounting import Accounting
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.registry import JobRegistry
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules import Steps


class Editing:
    def __init__(
        self,
        clock: Clock,
        state: SchedulerState,
        writer: Writer,
        registry: JobRegistry,
        accounting: Accounting,
        events: EventBook,
        planner: Planner,
        invoker: Invoker,
    ) -> None:
        self._clock = clock
        self._state = state
        self._writer = writer
        self._registry = registry
        self._accounting = accounting
        self._events = events
        self._planner = planner
        self._invoker = invoker

    def check_edit(self, job: LiveJob, definition: Definition) -> None:
        times, retimed = definition.trigger.times, is_retimed(job, definition)
        if bool(definition.trigger.on) != bool(job.definition.trigger.on):
            raise Refused("A job cannot change between a schedule and an event. Make a new one.", "on")
        next_at = times.next_after(after := max(self._clock(), job.last_due))
        if retimed and next_at is None:
            raise Refused("That time has passed. Choose a later one.", "schedule")
        if retimed and next_at in job.skipped and not times.recurring:
            raise Refused("That time has been skipped. Choose another one.", "schedule")
        if retimed and job.is_task and (job.run or job.retries):
            raise Refused(
                "It is running now, so a new time would be a second run. Wait for it to end.", "schedule"
            )
        if job.can(JobEvent.REVIVE) and definition.trigger.goes_on_after(after):
            self._registry.check_room_to_revive(job)
        self._registry.check_name(definition, job)

    def edit(self, job: LiveJob, definition: Definition) -> None:
        self.check_edit(job, definition)
        times, now, retimed = definition.trigger.times, self._clock(), is_retimed(job, definition)
        revives = job.can(JobEvent.REVIVE) and definition.trigger.goes_on_after(max(now, job.last_due))
        job.advance()
        if retimed:
            self._close_books(job)
            job.steps = None
        if job.listening:
            self._events.redefine(job, definition, revives)
        # Such a run would go by the new definition.
        is_unbound = job.run and not (job.run.calls or job.is_in_its_code)
        if job.run and is_unbound and definition.event_source != job.definition.event_source:
            self._invoker.withdraw(job.run, Keeping.OTHER_EVENT())
        self._registry.redefine(job, definition)
        if job.state != "cancelled" and (retimed or job.next_at is None):
            job.next_at = times.next_after(max(now, job.last_due))
        if revives:
            self._registry.move(job, JobEvent.REVIVE)
        # It is taken to be mended, until its next run says otherwise.
        job.acknowledged |= job.state == "active"
        self._invoker.amend(job)
        self._planner.review(job)

    def change(self, job: LiveJob, definition: Definition) -> None:
        """For a change that has no bearing on the job's name or times."""
        job.definition = definition
        self._planner.review(job)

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
            self._registry.move(job, JobEvent.REVIVE)
            self._accounting.skip_through(job, self._clock(), Why.HAD_FAILED(), RunEvent.MISS)
        self._planner.plan(job)
        self._writer.save_now(job)

    def _close_books(self, job: LiveJob) -> None:
        """Account for the times that came under the schedule that is about to be replaced."""
        if job.is_task:  # Its one run is being moved, and must not happen at the old time as well.
            self._accounting.drop_pending(job, Why.MOVED())
        elif self._state.is_paused(job):
            self._accounting.skip_through(job, self._clock(), Why.PAUSED())
        else:
            self._accounting.set_aside(job)

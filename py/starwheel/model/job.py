"""A job as it is stored: its definition, and how far its due times have been accounted for."""

import sys
from dataclasses import dataclass, field
from typing import Literal

from starwheel.model.call import is_refusal
from starwheel.model.definition import Definition
from starwheel.model.events import Listening
from starwheel.model.fields import Fields
from starwheel.model.ids import JobId, RunId
from starwheel.model.life import JOB_LIFE, JobEvent, JobState
from starwheel.model.reasons import Elsewhere, Fault, Keeping, Paying, Problem, Reason, Why
from starwheel.model.run import Run
from starwheel.model.seen import NOTHING_SEEN, Seen
from starwheel.schedules import Schedule, Steps, without


@dataclass(frozen=True, slots=True)
class Result:
    """How a job's latest run that was not passed over has ended."""

    code: int  # 0 is success.
    cause: Reason | None = None


#: Whether start-up code declares a job at every start, perhaps only when it finds it missing, or no longer.
Declaring = Literal["always", "perhaps", "no_longer"]

SUCCESS = Result(0)
#: The `source` of a restored job until a file declares it here. A backup holds no paths.
FILE_AT_SOURCE = "the job file of the service that was backed up"
_LIMITS = (
    Fault.FEE_OVER_BUDGET,
    Fault.FEE_OVER_CEILING,
    Fault.FEE_OVER_FUNDS,
    Fault.OVER_CAP,
    Paying.OVER_CAP,
    Fault.OUTBID,
    Fault.NO_ACCOUNT,
)


@dataclass(slots=True, eq=False)
class JobRecord:
    id: JobId
    definition: Definition
    next_at: int | None
    state: JobState = "active"
    note: Reason | None = None  # Why it was paused.
    held: Reason | None = None  # Why it is waiting although it is active.
    #: Every due time up to this one has a record, is in the backlog, or is the run under way.
    #: It only grows, which is why no time runs twice, whatever the clock does.
    last_due: int = -1
    skipped: list[int] = field(default_factory=list)  # Later times that the operator has skipped.
    catch_up_until: int = -1  # Times in the backlog up to this one were overdue, and not just queued.
    steps: Steps | None = None  # The rhythm of a task's latest `again_in`.
    backlog: list[int] = field(default_factory=list)  # Due times that wait their turn.
    questions: list[Run] = field(default_factory=list)  # Missed spans that wait for a decision.
    retries: list[RunId] = field(default_factory=list)  # Ended runs that wait their turn to go on.
    holds_retries: bool = False  # They were asked for before its pause.
    run: Run | None = None
    runs: int = 0  # Those in the backlog included.
    unsuccessful: int = 0  # Of those runs.
    missed: int = 0
    ran_by_hand: int = -1  # When that last had an effect.
    succeeded_at: int | None = None  # When a run of it last did.
    failures: int = 0  # Failed contract calls in a row.
    forewarning: Reason | None = None  # What would keep a payout's next run from paying everyone.
    told_ahead: str = ""  # Which kind of that has been sent as an alert.
    acknowledged: bool = False  # The operator knows of its `fault`.
    result: Result | None = None
    last_run: Run | None = None  # A copy of its latest record that is not a skip, for the table of jobs.
    first_at: int | None = None  # Its first time, by which a restore tells it from a later namesake.
    restored_from: int = -1  # When the backup that it came from was taken.
    restored_at: int = -1  # A run that had ended by then may have been retried in another Starwheel.
    startup_key: str = ""  # How start-up code, or a file of jobs, knows it again.
    declared: Fields = field(default_factory=dict)  # As that last gave them.
    declaring: Declaring = "perhaps"
    source: str = ""  # The file that declares it, where alone it can be changed.
    page_only: bool = False  # Lives only as long as the page: other tabs see it, storage does not.
    listening: Listening | None = None  # If it runs on an event.
    seen: Seen = NOTHING_SEEN

    @property
    def is_task(self) -> bool:
        """A task has one time and goes on only by re-arming itself."""
        return not self.definition.trigger.times.recurring

    @property
    def timetable(self) -> Schedule:
        """The times that it would keep if nothing went wrong."""
        return without(self.steps or self.definition.trigger.times, self.skipped)

    @property
    def runs_left(self) -> int:
        limit = self.definition.trigger.max_runs
        return sys.maxsize if limit is None else max(0, limit - self.runs)

    @property
    def runs_to_fund(self) -> int:
        """Of those that are left. A condition may be false for months, but one run must be covered."""
        return min(self.runs_left, 1) if self.definition.only_if else self.runs_left

    @property
    def coming(self) -> int | None:
        """The next time, also in the moment when `next_at` still names the run that is starting."""
        at, trigger = self.next_at, self.definition.trigger
        if at is not None and at <= self.last_due:
            at = trigger.times.next_after(self.last_due)
        if at in self.skipped:
            at = self.timetable.next_after(at)
        over = at is None or not self.runs_left or (trigger.end is not None and at > trigger.end)
        return None if over else at

    @property
    def has_more(self) -> bool:
        return self.next_at is not None or bool(self.backlog or self.questions) or self.listens

    @property
    def listens(self) -> bool:
        """It has events to come. Its end is reached only once those before it have been read."""
        end, heard = self.definition.trigger.end, self.listening
        if heard is None or self.state in ("cancelled", "deleted") or not self.runs_left:
            return False
        return end is None or heard.since <= end or heard.owed is not None

    @property
    def events_owed_since(self) -> int | None:
        """From when events would run, if nothing held it back."""
        heard = self.listening
        if heard is None or self.why_afresh or not self.listens:
            return None
        return heard.owed.at if heard.owed else heard.since

    @property
    def why_afresh(self) -> Reason | None:
        """Why a resume would leave out the events so far."""
        if self.listening and self.listening.is_a_copy:
            return Keeping.COPY()
        if self.note and self.note.code is Why.REPLACED:
            return Keeping.REPLACED()
        return Keeping.HAD_ENDED() if self.ended else None

    @property
    def ended(self) -> bool:
        return self.state not in ("active", "paused")

    @property
    def stopped_by_fault(self) -> bool:
        is_intended = self.note is None or self.note.code in (Why.IMPORTED, Why.RESTORED_AS_PAUSED)
        return self.state == "paused" and not is_intended

    @property
    def obstacle(self) -> Reason | None:
        """Why it cannot run, though the operator expects it to."""
        if self.run and (trouble := self.run.waits_for or (self.run.state == "running" and self.run.cause)):
            return trouble
        if self.held:
            return self.held
        if self.state == "active" and self.listening and self.listening.trouble:
            return self.listening.trouble
        if self.state == "active" and self.questions and not (self.run or self.backlog or self.next_at):
            return Problem.AWAITS_DECISION()
        return None if self.acknowledged else self.fault

    @property
    def fault(self) -> Reason | None:
        """What has stopped it, until the operator mends that."""
        if self.state == "failed":
            return Why.STOPPED(self.result.cause if self.result else None)
        if self.state == "active" and self.last_run and _bodes_ill(self.last_run):
            return Why.KEEPS_FAILING(self.last_run.cause)
        return self.note if self.stopped_by_fault else None

    @property
    def came_from_file(self) -> bool:
        return self.startup_key == self.definition.file_key

    @property
    def declared_elsewhere(self) -> Reason | None:
        """Why it cannot be edited, cancelled or deleted here."""
        return Elsewhere.IN_JOB_FILE(name=self.definition.name, file=self.source) if self.source else None

    def within_end(self, instant: int) -> int:
        end = self.definition.trigger.end
        return instant if end is None else min(instant, end)

    def can(self, event: JobEvent) -> bool:
        return event in JOB_LIFE[self.state]

    def apply(self, event: JobEvent, note: Reason | None = None) -> None:
        self.state, self.note = JOB_LIFE[self.state][event], note
        self.holds_retries = self.state == "paused"
        self.acknowledged = self.state == "active"  # Whoever lets it go on knows of its last run.


def _bodes_ill(run: Run) -> bool:
    """Such as a misspelt function. It costs nothing, so it pauses nothing, but the next run meets it too."""
    if run.state == "missed":
        return bool(run.cause and run.cause.find(*_LIMITS))
    if run.state == "failed" and run.cause and run.cause.find(Keeping.UNREADABLE):
        return True
    return run.state == "failed" and run.tally is not None and not (run.tally.fee or is_refusal(run.cause))

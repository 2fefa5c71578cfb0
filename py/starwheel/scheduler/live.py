"""What the leader adds to a job and to a run while it holds them. None of it is stored with them."""

import asyncio
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from starwheel.model.call import Call
from starwheel.model.ids import CallId, Occasion, RunId
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Reason
from starwheel.model.run import Run, Tally
from starwheel.scheduler.events.inbox import NO_INBOX, Inbox

Closure = Callable[..., Any]

_stored_fields = attrgetter(*(stored.name for stored in fields(Run)))


class UnderWay:
    """Code that goes on elsewhere, whether or not it is awaited."""

    __slots__ = ("ending",)

    ending: tuple[Any, BaseException | None] | None  # Its result or its error, once it has one.

    __await__: Callable[[], Generator[Any, None, Any]]


@dataclass(slots=True, eq=False)
class LiveRun(Run):
    entry: Callable[[], Any] | None = field(init=False, default=None)  # Starts its action.
    under_way: UnderWay | None = field(init=False, default=None)  # Until the runner has looked at it.
    calls: list[Call] = field(init=False, default_factory=list)
    open_calls: dict[CallId, Call] = field(init=False, default_factory=dict)  # Those with no outcome yet.
    doubted: list[Call] = field(init=False, default_factory=list)  # The action never learned their outcome.
    by_step: dict[str, Call] = field(init=False, default_factory=dict)
    # The steps that its code has come to, this time.
    asked: set[str] = field(init=False, default_factory=set)
    jobs_asked: dict[str, int] = field(init=False, default_factory=dict)  # And the jobs, by their kind.
    jobs_asked_in_all: int = field(init=False, default=0)
    reads_asked: dict[str, int] = field(init=False, default_factory=dict)  # And the reads that are kept,
    read_length: int = field(init=False, default=0)  # with their length in all.
    has_unsaved_reads: bool = field(init=False, default=False)
    is_past_its_record: bool = field(init=False, default=False)  # It recalls no more reads.
    # Its code has asked for another call than before.
    diverged: Reason | None = field(init=False, default=None)
    failed_in_row: int = field(init=False, default=0)  # Of its calls.
    overtime: bool = field(init=False, default=False)  # Its timeout has passed during a call.
    waited: Reason | None = field(init=False, default=None)  # The last thing that it had to wait for.
    checked_at: int = field(init=False, default=0)  # When its condition was last read.
    rearmed: bool = field(init=False, default=False)
    woken: asyncio.Event | None = field(init=False, default=None)  # Ends a wait that comes before any call.
    unmade: set[str] = field(init=False, default_factory=set)  # The steps of payments that are being checked.
    unjournaled: set[CallId] = field(init=False, default_factory=set)  # Calls that the journal does not hold.
    progress: Reason | None = field(init=False, default=None)  # Shown in place of its latest call's stage.

    @property
    def is_over(self) -> bool:
        return self.state != "running" and not self.open_calls

    @property
    def is_extra(self) -> bool:
        """It is not on time for the schedule, and so must not cost the schedule its next run."""
        return self.by_hand or self.catch_up or self.round > 0 or self.resumes > 0

    @property
    def is_untouched(self) -> bool:
        """One that has done something must go on, though that may well have made its condition false."""
        return all(call.had_no_effect for call in self.calls) and not self.made

    def add(self, call: Call) -> None:
        self.calls.append(call)
        self.by_step[call.id.step] = call
        if call.outcome is None:
            self.open_calls[call.id] = call
        elif call.outcome.status == "unknown":
            self.doubted.append(call)

    def make_again(self, call: Call) -> None:
        """`call` takes the place of the one at its position, which had no effect."""
        earlier = self.calls[call.position]
        del self.by_step[earlier.id.step]
        call.earlier_fees = earlier.fee
        self.calls[call.position] = self.by_step[call.id.step] = call
        if call.outcome is None:
            self.open_calls[call.id] = call

    def as_record(self) -> Run:
        record = Run(*_stored_fields(self))
        record.tally = Tally.of(self.calls)
        if self.state == "succeeded":  # It is never replayed.
            record.args, record.args_left, record.made = None, None, {}
        if self.state == "succeeded" or not (self.calls or self.made):
            record.reads = {}
        return record

    @classmethod
    def of(cls, record: Run) -> "LiveRun":
        return cls(*_stored_fields(record))


@dataclass(slots=True, eq=False)
class LiveJob(JobRecord):
    run: LiveRun | None = None
    closure: Closure | None = field(init=False, default=None)  # What a page-only job calls,
    # and with what. Its definition only shows them.
    closure_args: Sequence[Any] = field(init=False, default=())
    saved_due: int | None = field(init=False, default=None)  # `last_due` as committed, once the job is.
    upcoming: LiveRun | None = field(init=False, default=None)  # The run that is on the wheel,
    timer: int = field(init=False, default=0)  # and its token.
    handle: Any = field(init=False, default=None)  # What its app knows it by.
    # A time has come, and waits for the run under way to end.
    deferred: bool = field(init=False, default=False)
    awaits_start_up: bool = field(init=False, default=False)  # That code may have changed or dropped it.
    kept_back: Reason | None = field(init=False, default=None)  # Why its overdue times did not run.
    last_recorded: Run | None = field(init=False, default=None)  # Unlike `last_run`, it can be a skip.
    inbox: Inbox = field(init=False, default=NO_INBOX)

    @property
    def series(self) -> str:
        """Code can make any number of short-lived jobs, so those share a bound in the history."""
        action = self.definition.action
        short_lived = self.page_only or (action.runs_code and self.is_task and not self.steps)
        return f"{self.definition.app} {action.columns().function}" if short_lived else str(self.id)

    @property
    def has_unsent_call(self) -> bool:
        """One that would go out as it is, whatever is changed now."""
        if (run := self.run) and run.listed_in == run.round and any(call.is_unreached for call in run.calls):
            return True
        calls = run.open_calls.values() if run else ()
        return any(call.waits_for or not call.hash for call in calls)

    @property
    def is_in_its_code(self) -> bool:
        """Any other run can go on after a stop."""
        run = self.run
        return bool(run and run.state == "running" and not run.unchecked) and self.definition.action.runs_code

    @property
    def waiting(self) -> int:
        """Events that have been read, and have not run."""
        return len(self.inbox.events) + bool(self.listening and self.listening.owed)

    @property
    def read_to(self) -> str:
        return max(self.inbox.read_to, self.listening.cursor if self.listening else "")

    def saw(self, network: str, ledger: int | None, now: int) -> None:
        if network == self.definition.payer.network:  # It may have been edited meanwhile.
            self.seen = self.seen.after(ledger, now)

    def ledger_for_calls(self, now: int) -> int:
        """Its calls must see its event, and what its condition saw. Others are signed ahead of time."""
        return self.seen.ledger_at(now) if self.listening or self.definition.only_if else 0

    def decides_next_time(self, run: Run) -> bool:
        """Whether a retry of this run has a say in when the job runs next."""
        undecided = self.steps is not None or (self.is_task and self.next_at is None)
        return undecided and not run.by_hand and run.at == self.last_due and not self.ended

    def advance(self) -> None:
        self.next_at = self.coming
        if self.skipped and self.skipped[0] <= self.last_due:
            self.skipped = [at for at in self.skipped if at > self.last_due]

    def new_run(self, occasion: Occasion) -> LiveRun:
        run = LiveRun(RunId(self.id, occasion), self.definition.app, self.definition.name)
        run.unchecked = self.definition.only_if is not None
        return run

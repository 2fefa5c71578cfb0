"""A run: the record that one occasion of a job, or a span of its due times, leaves behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from starwheel.model.actions import KeepAlive
from starwheel.model.call import Call
from starwheel.model.events import Event
from starwheel.model.ids import ByHand, JobId, OnEvent, RunId
from starwheel.model.life import RUN_LIFE, RunEvent, RunState
from starwheel.model.payments import is_transfer
from starwheel.model.reasons import Reason
from starwheel.model.tokens import Token


@dataclass(frozen=True, slots=True)
class Paid:
    """Of a run whose calls are all payments in one token."""

    token: Token
    paid: int
    payees: int
    units: int  # That were paid,
    total: int  # of these.

    @classmethod
    def of(cls, calls: Sequence[Call]) -> "Paid | None":
        if not all(call.payment for call in calls):
            return None
        listed = [(call.payment, call.status) for call in calls if call.payment and not call.is_off_the_list]
        if len({payment.token.contract for payment, _ in listed}) != 1:
            return None
        paid = [payment.units for payment, status in listed if status == "succeeded"]
        total = sum(payment.units for payment, _ in listed)
        return cls(listed[0][0].token, len(paid), len(listed), sum(paid), total)


@dataclass(frozen=True, slots=True)
class Tally:
    """What a list of runs shows of a run's calls, which are stored apart from it."""

    calls: int
    landed: int
    unresolved: int
    fee: int
    # Of the last call:
    kind: str
    contract: str
    function: str
    hash: str
    value: Any
    paid: Paid | None = None
    has_transferred: bool = False  # In any of its calls.

    @classmethod
    def of(cls, calls: Sequence[Call]) -> "Tally | None":
        if not calls:
            return None
        last, fee = calls[-1], sum(call.fee for call in calls)
        contract, function, _ = last.operation.columns()
        unresolved, value = sum(call.unresolved for call in calls), last.outcome and last.outcome.value
        if isinstance(last.operation, KeepAlive) and isinstance(value, dict):
            value = {name: value[name] for name in value if name != "entries"}  # There may be hundreds.
        landed = sum(call.status == "succeeded" for call in calls)
        return cls(
            len(calls),
            landed,
            unresolved,
            fee,
            last.operation.kind,
            contract,
            function,
            last.hash,
            value,
            Paid.of(calls),
            any(
                call.status == "succeeded" and is_transfer(call.operation.columns().function)
                for call in calls
            ),
        )


@dataclass(frozen=True, slots=True)
class MadeJob:
    id: JobId
    lost_before: int | None  # If it lives only in the page: gone before this time, it cannot have run.


@dataclass(slots=True, eq=False)
class Run:
    id: RunId
    app: str
    name: str
    state: RunState = "running"
    started: int | None = None
    ended: int | None = None
    count: int = 1  # How many due times this record accounts for.
    until: int | None = None  # The last due time of a span.
    choices: list[int] = field(default_factory=list)  # While asking: the times that can still be run.
    cause: Reason | None = None
    code: int = 0  # The contract's error number, 1 for any other failure.
    stopped: Reason | None = None  # Why the run was called off while on its way.
    tally: Tally | None = None
    #: The runs that share a bound in the history: a job's, or those of like short-lived jobs.
    series: str = ""
    catch_up: bool = False  # It was overdue when it was taken up, so its lateness is not the timer's.
    round: int = 0  # How often it has been retried.
    resumes: int = 0  # How often it has gone on by itself after a crash.
    cut_short: bool = False  # Its code did not get to the end, and may have had more calls to make.
    waits_for: Reason | None = None  # While under way: what keeps one of its calls from going.
    listed_in: int | None = None  # Of a payout: the last round whose payees are all on record, or -1.
    value: Any = None  # That its handler has returned, or that it has read.
    token: Token | None = None  # If that is an amount of one.
    unchecked: bool = False  # Its action waits for its condition, and so has certainly not begun.
    # What a replay needs besides the calls:
    event: Event | None = None  # That set it off.
    args: list[Any] | None = None  # Those that its handler began with, once that has had an effect,
    args_left: list[Any] | None = None  # and those that it has set for the next run.
    made: dict[str, MadeJob] = field(default_factory=dict)  # By its code.
    reads: dict[str, list[str]] = field(default_factory=dict)  # The answers that its code got, by question,
    has_lost_reads: bool = False  # until there were too many to keep.

    @property
    def job(self) -> JobId:
        return self.id.job

    @property
    def at(self) -> int:
        """The time of its occasion; for a span, the first."""
        return self.id.occasion.at

    @property
    def last_at(self) -> int:
        return self.at if self.until is None else self.until

    @property
    def by_hand(self) -> bool:
        return isinstance(self.id.occasion, ByHand)

    @property
    def lateness(self) -> int | None:
        return None if self.started is None else self.started - self.at

    @property
    def shows_the_timer(self) -> bool:
        """Whether its lateness is the timer's doing."""
        is_untimed = self.event or self.by_hand or self.catch_up or self.round or self.resumes
        return self.started is not None and not is_untimed

    @property
    def unresolved(self) -> bool:
        """Has a call that is still out, or whose outcome the operator must find."""
        return bool(self.tally and self.tally.unresolved)

    @property
    def is_kept_for_good(self) -> bool:
        """A payment report must agree with the ledger, however old its dates."""
        return self.listed_in is not None or bool(self.tally and self.tally.has_transferred)

    @property
    def can_be_retried(self) -> bool:
        is_gap = isinstance(self.id.occasion, OnEvent) and self.event is None
        return RunEvent.RETRY in RUN_LIFE[self.state] and not (self.unresolved or is_gap)

    def apply(self, event: RunEvent, cause: Reason | None = None) -> None:
        self.state, self.cause = RUN_LIFE[self.state][event], cause

"""A run: the record that one occasion of a job, or a span of its due times, leaves behind."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from starwheel.model.call import Call
from starwheel.model.ids import ByHand, JobId, RunId
from starwheel.model.life import RUN_LIFE, RunEvent, RunState
from starwheel.model.reasons import Reason


@dataclass(frozen=True, slots=True)
class Tally:
    """What a list of runs shows of a run's calls, which are stored apart from it."""

    calls: int
    unresolved: int
    fee: int
    # Of the last call:
    kind: str
    contract: str
    function: str
    hash: str
    value: Any

    @classmethod
    def of(cls, calls: Sequence[Call]) -> "Tally | None":
        if not calls:
            return None
        last, fee = calls[-1], sum(call.outcome.fee for call in calls if call.outcome)
        contract, function, _ = last.operation.columns()
        unresolved, value = sum(call.unresolved for call in calls), last.outcome and last.outcome.value
        return cls(len(calls), unresolved, fee, last.operation.kind, contract, function, last.hash, value)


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
    def unresolved(self) -> bool:
        """Has a call that is still out, or whose outcome the operator must find."""
        return bool(self.tally and self.tally.unresolved)

    def apply(self, event: RunEvent, cause: Reason | None = None) -> None:
        self.state, self.cause = RUN_LIFE[self.state][event], cause

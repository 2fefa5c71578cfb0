# The idea that a run is its job and its scheduled time comes from Temporal's schedules.
"""A run: the record that one due time, or a span of them, leaves behind."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

RunState = Literal["running", "succeeded", "failed", "unknown", "interrupted", "missed", "skipped", "asking"]

TROUBLE: frozenset[RunState] = frozenset({"failed", "unknown", "interrupted", "missed"})


@dataclass(slots=True, eq=False)
class Run:
    job: int
    app: str
    name: str
    at: int  # The scheduled time; for a span, the first.
    state: RunState = "running"
    manual: bool = False  # Asked for with "run now", so not one of the schedule's due times.
    started: int | None = None
    ended: int | None = None
    count: int = 1  # How many due times this record accounts for.
    until: int | None = None  # The last due time of a span.
    choices: list[int] = field(default_factory=list)  # While asking: the times that can still be run.
    cause: str = ""
    code: int = 0  # The contract's error number, 1 for any other failure.
    stopped: str = ""  # Why the run was called off while on its way.
    #: One for each contract call: id, network, contract, function, args; then stage and hash while
    #: under way; then the fields of its `Outcome`.
    calls: list[dict[str, Any]] = field(default_factory=list)

    # Not stored.
    alerted: str = ""  # The state that the operator was last told of.
    entry: Callable[[], Any] | None = field(default=None, repr=False)

    @property
    def id(self) -> str:
        return f"{self.job}@{self.at}{'m' if self.manual else ''}"

    @property
    def lateness(self) -> int | None:
        return None if self.started is None else self.started - self.at

    @property
    def unresolved(self) -> bool:
        """Has a call that is still out, or whose outcome the operator must find."""
        return any(call.get("status", "unknown") == "unknown" for call in self.calls)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name in _STORED if (value := getattr(self, name)) not in (None, [])}


_STORED = [stored.name for stored in fields(Run) if stored.name not in ("alerted", "entry")]

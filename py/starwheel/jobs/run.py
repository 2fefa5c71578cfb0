# The idea that a run is its job and its scheduled time comes from Temporal's schedules.
"""A run: the record that one due time, or a span of them, leaves behind."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any, Literal

from starwheel.calls import Call

RunState = Literal["running", "succeeded", "failed", "unknown", "interrupted", "missed", "skipped", "asking"]

#: What `record_of` gives; then `stage` and `hash` while it is under way; then the fields of its `Outcome`.
#: `heard` says that the handler knows of the outcome, `abandoned` that it stopped waiting for it.
CallRecord = dict[str, Any]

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
    calls: list[CallRecord] = field(default_factory=list)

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
    def open_calls(self) -> list[CallRecord]:
        return [call for call in self.calls if "status" not in call]

    @property
    def is_over(self) -> bool:
        return self.state != "running" and not self.open_calls

    @property
    def unresolved(self) -> bool:
        """Has a call that is still out, or whose outcome the operator must find."""
        return any(call.get("status", "unknown") == "unknown" for call in self.calls)

    def to_json(self) -> dict[str, Any]:
        return {name: value for name in _STORED if (value := getattr(self, name)) not in (None, [])}


_STORED = [stored.name for stored in fields(Run) if stored.name not in ("alerted", "entry")]


def record_of(call: Call, owner: str) -> CallRecord:
    """The network's URL may hold an API key, so only its name is kept."""
    return {
        "id": call["id"],
        "due": call["due"],
        "network": call["network"]["name"],
        "owner": owner,
        "contract": call["contract"],
        "function": call["function"] or call["kind"],
        "args": call["args"],
    }

"""What a job is asked to do, and when: the part that is edited, exported and imported."""

from dataclasses import dataclass, field
from typing import Any, Literal

from starwheel.calls import STROOPS_PER_XLM

MAX_JOBS = 1_000

Kind = Literal["contract", "keep_alive", "open_channels", "close_channels", "handler", "event"]
MissedPolicy = Literal["latest", "skip", "all", "ask"]
OverlapPolicy = Literal["skip", "queue"]


@dataclass(frozen=True, slots=True)
class Definition:
    name: str  # Unique within the app.
    schedule: str  # Cron text, "every 15m", or an instant.
    timezone: str = "UTC"
    app: str = "dashboard"
    kind: Kind = "contract"
    contract: str = ""  # An id or an alias.
    function: str = ""  # The contract's function, the handler's name, or the event's tag.
    args: Any = field(default_factory=dict)  # By name for a contract, a list for a handler.
    network: str = "sandbox"
    owner: str = "operator"  # The name of the key that signs.
    start: int | None = None  # Nothing is due before it. It also sets an interval's phase.
    end: int | None = None  # Nothing is due after it.
    max_runs: int | None = None
    missed: MissedPolicy = "latest"
    overlap: OverlapPolicy = "skip"
    timeout_ms: int | None = 600_000  # For async handlers. A contract call is followed to its end.
    max_failures: int = 3  # In a row, before the job pauses.
    max_fee: int = STROOPS_PER_XLM  # For one call.
    approved: tuple[str, ...] = ()  # The sub-calls that its key may authorize.

    @property
    def runs_app_code(self) -> bool:
        """Otherwise the job is exactly one call, which can be resumed from its journal."""
        return self.kind in ("handler", "event")

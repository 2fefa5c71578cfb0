"""What a job does if things do not go to plan, and how far it may go."""

from dataclasses import dataclass
from typing import Literal

from starwheel.model.amount import STROOPS_PER_XLM

MissedPolicy = Literal["latest", "skip", "all", "ask"]
OverlapPolicy = Literal["skip", "queue"]

#: Less than this is just late, and runs. From here on the job's missed policy decides.
MISSED_AFTER_MS = 60_000

#: The most due times that may wait their turn, under `all`, `ask` or `queue`.
MAX_BACKLOG = 100

_CALL_PATIENCE_MS = 600_000  # It allows for a queue.


@dataclass(frozen=True, slots=True)
class Policy:
    missed: MissedPolicy = "latest"
    overlap: OverlapPolicy = "skip"
    timeout_ms: int | None = 600_000  # For async handlers. A contract call is followed to its end.
    max_failures: int = 3  # In a row, before the job pauses.
    max_fee: int = STROOPS_PER_XLM  # For one call.
    approved: tuple[str, ...] = ()  # The sub-calls that its key may authorize.

    def start_by(self, due: int) -> int | None:
        """Under `skip` and `ask`, a call that cannot be sent by then is missed too."""
        return due + _CALL_PATIENCE_MS if self.missed in ("skip", "ask") else None

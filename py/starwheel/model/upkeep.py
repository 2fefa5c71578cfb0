"""What a keep-alive call has found, and what follows from that for its job's limits and its next run."""

from dataclasses import dataclass, fields
from math import ceil
from typing import Any, NamedTuple

from starwheel.model.amount import STROOPS_PER_XLM
from starwheel.model.reasons import Reason, Upkeep

_HEADROOM = 1.25  # Rent moves with the size of the network's state.


class Limits(NamedTuple):
    ceiling: int
    budget: int


@dataclass(frozen=True, slots=True)
class Finding:
    """The call's value. Both fees are estimates, and None if the network could not price them."""

    extended: bool
    restored: bool
    days_left: float
    seconds_left: int
    extension_fee: int | None
    restore_fee: int | None  # With the extension that would have to follow it.

    @classmethod
    def read(cls, value: Any) -> "Finding | None":
        """None for the value of a call that an older version made."""
        is_whole = isinstance(value, dict) and value.keys() == {field.name for field in fields(cls)}
        return cls(**value) if is_whole else None

    def proposal(self, limits: Limits) -> Limits:
        """None is lowered. A budget that is too small keeps what it has for the key's other jobs."""
        dearest = max(self.extension_fee or 0, self.restore_fee or 0)
        needed = ceil(dearest * _HEADROOM / STROOPS_PER_XLM) * STROOPS_PER_XLM
        return Limits(max(limits.ceiling, needed), limits.budget + (needed if limits.budget < needed else 0))

    def warning(self, limits: Limits, now: int, next_run: int | None) -> Reason | None:
        """Everything that threatens the contract, one reason behind the other."""
        if next_run is None:
            return None
        fee, at, warning = self.extension_fee or 0, now + self.seconds_left * 1_000, None
        for code, limit in ((Upkeep.OVER_BUDGET, limits.budget), (Upkeep.OVER_CEILING, limits.ceiling)):
            if fee > limit:
                warning = code(warning, fee=fee, limit=limit, at=at)
        return Upkeep.WILL_LAPSE(warning, at=at) if at <= next_run else warning

"""What a keep-alive call has found, and what follows from that for its job's limits and its next run."""

import json
from dataclasses import dataclass, field, fields, replace
from math import ceil
from typing import Any, Literal, NamedTuple

from starwheel.model.actions import KeepAlive
from starwheel.model.amount import STROOPS_PER_XLM
from starwheel.model.call import Call
from starwheel.model.coverage import MAX_TOUCHED
from starwheel.model.reasons import Reason, Upkeep
from starwheel.schedules.instants import DAY

#: The last two are only said of a named key: it lives and dies with the instance, or is nowhere.
Part = Literal["instance", "code", "persistent", "temporary", "in_instance", "missing"]
Shortage = Literal["ceiling", "budget", "funds"]

OWN_PARTS = ("instance", "code")

_HEADROOM = 1.25  # Rent moves with the size of the network's state.
_UNPAID = {
    "ceiling": Upkeep.DATA_OVER_CEILING,
    "budget": Upkeep.DATA_OVER_BUDGET,
    "funds": Upkeep.DATA_OVER_FUNDS,
}
_LONGEST_NAME = 120


class Limits(NamedTuple):
    ceiling: int
    budget: int


@dataclass(frozen=True, slots=True)
class Lifetime:
    """Of one ledger entry. An archived one has no days."""

    part: Part
    key: Any = None  # Of data, spelled as a job would name it.
    named: bool = False
    days_found: float = 0
    days_left: float = 0  # Once the call is through.
    restored: bool = False
    extended: bool = False
    unpaid: bool = False  # It needs either, and the limits leave no room.
    yearly_rent: int | None = None


@dataclass(frozen=True, slots=True)
class Finding:
    """The call's value. All fees are estimates, and None if the network could not price them."""

    extended: bool
    restored: bool  # The instance or the code.
    days_left: float  # The least of all entries.
    # Of the instance and the code alone, which come first:
    own_seconds_left: int
    extension_fee: int | None
    restore_fee: int | None  # With the extension that would have to follow it.

    data_fee: int = 0  # The most that the data could need of one run, as things stand.
    unpaid_fee: int = 0  # What it needed of this one and did not get,
    short_of: Shortage | None = None  # and why.
    yearly_rent: int | None = None
    left_out: int = 0  # Entries that jobs touch, beyond the most that are covered.
    unsimulated: list[str] = field(default_factory=list)  # Functions of jobs, whose entries may be unknown.
    entries: list[Lifetime] = field(default_factory=list)

    @classmethod
    def read(cls, value: Any) -> "Finding | None":
        """None for the value of a call that an older version made."""
        if not (isinstance(value, dict) and value.keys() == {each.name for each in fields(cls)}):
            return None
        return replace(cls(**value), entries=[Lifetime(**each) for each in value["entries"]])

    @classmethod
    def of(cls, call: Call) -> "Finding | None":
        return (
            cls.read(call.outcome.value) if call.outcome and isinstance(call.operation, KeepAlive) else None
        )

    def proposal(self, limits: Limits) -> Limits:
        """None is lowered. A budget that is too small keeps what it has for the key's other jobs."""
        dearest = max(self.extension_fee or 0, self.restore_fee or 0) + self.data_fee
        needed = ceil(dearest * _HEADROOM / STROOPS_PER_XLM) * STROOPS_PER_XLM
        return Limits(max(limits.ceiling, needed), limits.budget + (needed if limits.budget < needed else 0))

    def warning(self, limits: Limits, now: int, next_run: int | None) -> Reason | None:
        """Everything that threatens the contract or its data, one reason behind the other."""
        warning = self._data_warning()
        if next_run is None:
            return warning
        fee, at = self.extension_fee or 0, now + self.own_seconds_left * 1_000
        for code, limit in ((Upkeep.OVER_BUDGET, limits.budget), (Upkeep.OVER_CEILING, limits.ceiling)):
            if fee > limit:
                warning = code(warning, fee=fee, limit=limit, at=at)
        if at <= next_run:
            return Upkeep.WILL_LAPSE(warning, at=at)
        # Where data could not be paid for, that has been said, with its days.
        if (data_at := now + round(self.days_left * DAY)) <= next_run and not self.short_of:
            return Upkeep.DATA_WILL_LAPSE(warning, at=data_at)
        return warning

    def lapse(self, warning: Reason | None) -> Reason | None:
        """What the run has had to restore, ahead of its warning."""
        if count := sum(each.restored and each.part not in OWN_PARTS for each in self.entries):
            warning = Upkeep.DATA_WAS_ARCHIVED(warning, count=count)
        return Upkeep.WAS_ARCHIVED(warning) if self.restored else warning

    def _data_warning(self) -> Reason | None:
        warning = None
        if missing := [each.key for each in self.entries if each.part == "missing"]:
            first = json.dumps(missing[0], ensure_ascii=False)[:_LONGEST_NAME]
            warning = Upkeep.ENTRIES_MISSING(count=len(missing), first=first)
        if self.left_out:
            warning = Upkeep.DATA_LEFT_OUT(warning, count=self.left_out, covered=MAX_TOUCHED)
        if self.short_of:
            unpaid = [each.days_left for each in self.entries if each.unpaid]
            warning = _UNPAID[self.short_of](
                warning, count=len(unpaid), fee=self.unpaid_fee, days=min(unpaid)
            )
        return warning

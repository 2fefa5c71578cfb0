"""When a keep-alive job extends a contract and how far, given how seldom it runs."""

from functools import lru_cache
from math import ceil
from typing import Any, NamedTuple

from starwheel.errors import Refused
from starwheel.model.trigger import Trigger
from starwheel.schedules import parse_schedule
from starwheel.schedules.gaps import longest_gap
from starwheel.schedules.instants import DAY

_LEAST_THRESHOLD = 14
_LEAST_MARGIN = 7  # Days for which a run may be late.
_EXTENSION = 16  # Days beyond the threshold.
_LEAP_YEAR = 1_704_067_200_000  # 2024. Gaps are measured from here, so that they do not depend on the date.


class Days(NamedTuple):
    threshold_days: float
    extend_to_days: float


@lru_cache(maxsize=1_024)
def days_between_runs(trigger: Trigger, stride_days: float = _LEAST_MARGIN) -> float:
    """At the most, and 0 for a job that runs once or on an event."""
    if trigger.max_runs == 1 or trigger.on:
        return 0.0
    rule = parse_schedule(trigger.schedule, trigger.timezone, trigger.start, None)
    return longest_gap(rule, _LEAP_YEAR, ceil(stride_days * DAY)) / DAY


def check_days(given: dict[str, Any]) -> None:
    for name, value in given.items():
        if type(value) not in (int, float) or not 0 < value <= 36_500:
            raise Refused(f"{name} must be a number of days above zero, and at most 36,500.", name)


def days_for(given: dict[str, Any], gap_days: float) -> Days:
    """What is given, and for the rest what outlasts the gap between two runs."""
    check_days(given)
    safe = max(_LEAST_THRESHOLD, round(gap_days + max(_LEAST_MARGIN, gap_days / 4)))
    extend_to = given.get("extend_to_days", safe + _EXTENSION)
    if extend_to <= (least := given.get("threshold_days", _LEAST_THRESHOLD)):
        message = f"extend_to_days ({extend_to}) must be more than threshold_days ({least})."
        raise Refused(message, "extend_to_days")
    return Days(given.get("threshold_days", min(safe, extend_to)), extend_to)


def check_days_outlast_gaps(given: dict[str, Any], trigger: Trigger) -> None:
    for name, days in given.items():
        # Long strides reach a gap that comes once a year, and short ones see a weekend.
        gap = max(days_between_runs(trigger), days_between_runs(trigger, days / 2))
        if days <= gap:
            raise Refused(
                f"This schedule leaves up to {gap:.3g} days between runs, so with {name} at {days} "
                "the contract could be archived between two. Give more, or leave it out.",
                name,
            )

"""From the ways in which code says when, to the fields of a job."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from starwheel.errors import Refused
from starwheel.schedules import (
    checked_zone,
    parse_instant,
    parse_schedule,
    to_instant,
    to_iso,
    zone_name,
)


@dataclass(slots=True)
class When:
    fields: dict[str, Any]
    first: int | None  # If the code names it.
    declared: list[str]  # The fields that a stored job follows. Not those that may come from the clock.
    rhythm: str  # All that it says but the first time.


def read_when(when: datetime | float | str, interval_ms: int | None, timezone: str | None) -> When:
    if isinstance(when, str):
        times = parse_schedule(when, checked_zone(timezone or "UTC"))
        if times.recurring and interval_ms is not None:
            raise Refused("That schedule repeats by itself, so leave out interval_ms.", "interval_ms")
        if times.recurring:
            return When({"schedule": when}, None, ["schedule", "timezone"], when)
        when = parse_instant(when.strip(), timezone or "UTC")
    at = to_instant(when)
    # The zone of `datetime.now().astimezone()` changes twice a year.
    zone = zone_name(when.tzinfo) if isinstance(when, datetime) and when.tzinfo else "UTC"
    if interval_ms is None:
        return When({"schedule": to_iso(at), "timezone": zone}, at, [], zone)
    every = _every(interval_ms)
    return When({"schedule": every, "start": at, "timezone": zone}, at, ["schedule"], f"{zone} {every}")


def _every(interval_ms: float) -> str:
    if not isinstance(interval_ms, (int, float)) or interval_ms < 1 or interval_ms % 1:
        raise Refused(f"interval_ms must be a whole number, 1 or more, not {interval_ms!r}.")
    return f"every {int(interval_ms)}ms"

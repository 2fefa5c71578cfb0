"""Instants (epoch milliseconds), and what a zone's clocks show at them.

A *reading* is what a local clock shows, counted in milliseconds as if it were UTC. When clocks
change, a reading is shown twice or not at all.
"""

import math
from bisect import bisect_left
from datetime import UTC, datetime, timedelta, tzinfo

from starwheel.errors import Refused
from starwheel.schedules.wording import quoted
from starwheel.schedules.zones import zone

SECOND = 1_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_WITHOUT_ZONE = _EPOCH.replace(tzinfo=None)
_MILLISECOND = timedelta(milliseconds=1)
LAST_INSTANT = (datetime(2200, 1, 1, tzinfo=UTC) - _EPOCH) // _MILLISECOND - 1


def to_instant(time: datetime | int | float) -> int:
    """An aware datetime or epoch milliseconds, rounded up so that nothing is early."""
    if isinstance(time, datetime):
        if time.utcoffset() is None:
            raise Refused(f"The datetime {time} has no time zone. Give it one, such as tzinfo=datetime.UTC.")
        milliseconds: float = -((_EPOCH - time) // _MILLISECOND)
    elif isinstance(time, (int, float)) and not isinstance(time, bool):
        milliseconds = time
    else:
        raise Refused(f"A time is an aware datetime or epoch milliseconds, not {type(time).__name__}.")
    if not 0 <= milliseconds <= LAST_INSTANT:
        raise Refused(f"{quoted(time)} is not a time in the years 1970 to 2199.")
    return math.ceil(milliseconds)


def to_datetime(instant: int, timezone: str = "UTC") -> datetime:
    return (_EPOCH + instant * _MILLISECOND).astimezone(zone(timezone))


def to_iso(instant: int) -> str:
    precision = "milliseconds" if instant % SECOND else "seconds"
    return f"{(_EPOCH_WITHOUT_ZONE + instant * _MILLISECOND).isoformat('T', precision)}Z"


def reading_of(shown: datetime) -> int:
    return (shown.replace(tzinfo=UTC) - _EPOCH) // _MILLISECOND


def time_of_day(reading: int) -> str:
    """09:00, with seconds and milliseconds only where there are some."""
    precision = "milliseconds" if reading % SECOND else "seconds" if reading % MINUTE else "minutes"
    return to_datetime(reading).time().isoformat(precision)


def offset_at(instant: int, tz: tzinfo) -> int:
    """How far the zone's clocks are ahead of UTC."""
    return reading_of((_EPOCH + instant * _MILLISECOND).astimezone(tz)) - instant


def clock_change(before: int, after: int, tz: tzinfo) -> int:
    """The instant in (before, after] at which the offset changes. Both are whole seconds."""
    old = offset_at(before, tz)
    seconds = range(before, after + 1, SECOND)
    return seconds[bisect_left(seconds, True, key=lambda instant: offset_at(instant, tz) != old)]


def instants_showing(reading: int, tz: tzinfo) -> list[int]:
    """Usually one instant; none for a skipped reading, two for a repeated one."""
    candidates = {reading - offset_at(reading + shift, tz) for shift in (-DAY, DAY)}
    return sorted(instant for instant in candidates if instant + offset_at(instant, tz) == reading)


def first_reaching(reading: int, tz: tzinfo) -> int:
    """When the clocks first reach a reading: the first pass of a repeated hour, the end of a skipped one."""
    if instants := instants_showing(reading, tz):
        return instants[0]
    second = reading - reading % SECOND
    return clock_change(second - DAY, second + DAY, tz)

"""A cron pattern on a clock that never changes. Times here are local readings, in whole seconds.

croniter says which days of a month match. Every such day has the same times, so the rest is
arithmetic, and a year of per-second times is counted as fast as a year of daily ones.
"""

from bisect import bisect_left
from calendar import monthrange
from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import takewhile

from croniter import croniter

from starwheel.schedules.cron_text import LAST, Days, Pattern

DAY_S = 86_400

_EPOCH_ORDINAL = date(1970, 1, 1).toordinal()
# A month's matching days depend only on its shape (first weekday, length). 28 years hold every shape.
_MONTH_OF_SHAPE = {
    monthrange(year, month): (year, month) for year in range(2001, 2029) for month in (1, 2, 4)
}


def first_match(pattern: Pattern, start: int, stop: int) -> int | None:
    for midnight, indexes in _matching_days(pattern, start, stop):
        return midnight + _time_at(pattern, indexes[0])
    return None


def count_matches(pattern: Pattern, start: int, stop: int) -> int:
    return sum(len(indexes) for _, indexes in _matching_days(pattern, start, stop))


def matches_backwards(pattern: Pattern, start: int, stop: int) -> Iterator[int]:
    for midnight, indexes in reversed(list(_matching_days(pattern, start, stop))):
        for index in reversed(indexes):
            yield midnight + _time_at(pattern, index)


def _matching_days(pattern: Pattern, start: int, stop: int) -> Iterator[tuple[int, range]]:
    """Each day with times in [start, stop): its midnight, and those times' indexes within the day."""
    per_day = len(pattern.hours) * len(pattern.minutes) * len(pattern.seconds)
    today = date.fromordinal(start // DAY_S + _EPOCH_ORDINAL)
    year, month, month_start = today.year, today.month, (start // DAY_S - today.day + 1) * DAY_S
    while month_start < stop:
        shape = monthrange(year, month)
        for day in _days_of_month(pattern.days, shape) if month in pattern.months else ():
            midnight = month_start + (day - 1) * DAY_S
            if start - DAY_S < midnight < stop:
                first = _times_before(pattern, start - midnight) if start > midnight else 0
                end = _times_before(pattern, stop - midnight) if stop < midnight + DAY_S else per_day
                if first < end:
                    yield midnight, range(first, end)
        year, month, month_start = year + month // 12, month % 12 + 1, month_start + shape[1] * DAY_S


def _times_before(pattern: Pattern, second_of_day: int) -> int:
    hour, minute, second = second_of_day // 3600, second_of_day // 60 % 60, second_of_day % 60
    count = bisect_left(pattern.hours, hour) * len(pattern.minutes) * len(pattern.seconds)
    if hour in pattern.hours:
        count += bisect_left(pattern.minutes, minute) * len(pattern.seconds)
        if minute in pattern.minutes:
            count += bisect_left(pattern.seconds, second)
    return count


def _time_at(pattern: Pattern, index: int) -> int:
    index, second = divmod(index, len(pattern.seconds))
    hour, minute = divmod(index, len(pattern.minutes))
    return pattern.hours[hour] * 3600 + pattern.minutes[minute] * 60 + pattern.seconds[second]


@lru_cache(maxsize=8_192)
def _days_of_month(days: Days, shape: tuple[int, int]) -> tuple[int, ...]:
    length = shape[1]
    if len(days.dates) == 31 and LAST not in days.dates and len(days.weekdays) == 7:
        return tuple(range(1, length + 1))
    if days.nearest_weekday and days.dates[0] > length:
        return ()  # croniter would slide 31W to the end of a shorter month.

    # Spelled out value by value, which keeps clear of croniter's own reading of ranges and stars.
    dates = ",".join(str(length if each == LAST else each) for each in days.dates)
    weekdays = ",".join(str(weekday) for weekday in days.weekdays)
    if days.nearest_weekday:
        dates, weekdays = f"{dates}W", "*"
    if days.nth_weekdays:
        dates = "*"
        weekdays = ",".join(f"L{day}" if n == LAST else f"{day}#{n}" for day, n in days.nth_weekdays)
    first = datetime(*_MONTH_OF_SHAPE[shape], 1, tzinfo=UTC).replace(tzinfo=None)
    matches = croniter(f"0 0 {dates} * {weekdays}", first - timedelta(hours=1), day_or=days.either)
    end = first + timedelta(days=length)
    return tuple(match.day for match in takewhile(lambda match: match < end, matches.all_next(datetime)))

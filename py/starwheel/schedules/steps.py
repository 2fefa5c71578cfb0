"""Equal steps from an origin: a fixed length, or calendar days or months that keep the local time.

Each time is computed from the origin and its index, never from the time before it, so a short month
or a skipped hour leaves no trace in the times that follow.
"""

from calendar import monthrange
from dataclasses import asdict, dataclass
from typing import Any, Literal

from starwheel.errors import Refused
from starwheel.schedules.instants import (
    DAY,
    HOUR,
    LAST_INSTANT,
    MINUTE,
    SECOND,
    first_reaching,
    offset_at,
    reading_of,
    time_of_day,
    to_datetime,
)
from starwheel.schedules.schedule import Schedule
from starwheel.schedules.wording import MONTHS, WEEKDAYS, listed, ordinal, quoted
from starwheel.schedules.zones import zone

Measure = Literal["milliseconds", "days", "months"]

# Largest first within a measure, which is the order that a sentence wants.
UNITS: dict[str, tuple[Measure, int]] = {
    "hour": ("milliseconds", HOUR),
    "minute": ("milliseconds", MINUTE),
    "second": ("milliseconds", SECOND),
    "millisecond": ("milliseconds", 1),
    "week": ("days", 7),
    "day": ("days", 1),
    "year": ("months", 12),
    "month": ("months", 1),
}
_AVERAGE_MS: dict[Measure, int] = {"milliseconds": 1, "days": DAY, "months": 2_629_746_000}
_LONGEST_MS = 1_200 * _AVERAGE_MS["months"]
_OFFSETS_AS_OF = 1_767_225_600_000  # 2026-01-01. In 1970 Singapore was half an hour off today's clocks.


@dataclass(frozen=True)
class Steps(Schedule):
    measure: Measure
    length: int
    timezone: str
    origin: int  # The first time.
    reading: int  # The local time that the origin stands for, even if the clocks skipped it.
    day: int  # The day of the month that it stands for, even if its month is too short.

    def __post_init__(self) -> None:
        if not 0 < self.length * _AVERAGE_MS[self.measure] <= _LONGEST_MS:
            raise Refused("An interval must be longer than zero, and at most 100 years.")

    @classmethod
    def starting(cls, start: int, measure: Measure, length: int, timezone: str) -> "Steps":
        local = to_datetime(start, timezone)
        return cls(measure, length, timezone, start, reading_of(local), local.day)

    @classmethod
    def aligned(cls, measure: Measure, length: int, timezone: str) -> "Steps":
        """Steps from the epoch's local midnight, so that they fall on round times. Weeks begin on Monday."""
        tz = zone(timezone)
        if measure == "milliseconds":
            midnight = -offset_at(_OFFSETS_AS_OF, tz)
            # Stepped back to before instant 0, which comes before local midnight west of Greenwich.
            return cls(measure, length, timezone, origin=midnight % -max(length, 1), reading=0, day=1)
        reading = -3 * DAY if measure == "days" and length % 7 == 0 else 0
        return cls.starting(first_reaching(reading, tz), measure, length, timezone)

    @classmethod
    def following(cls, at: int, unit: str, amount: int, timezone: str, previous: "Steps | None") -> "Steps":
        """The steps of `again_in`, from a run at `at`. They keep the anchor of the steps that led there."""
        name = unit.lower().removesuffix("s") if isinstance(unit, str) else ""
        if name not in UNITS or name == "millisecond":
            raise Refused(
                f"Unknown unit {quoted(unit)}. Use seconds, minutes, hours, days, weeks, months or years."
            )
        if not isinstance(amount, int) or isinstance(amount, bool):
            raise Refused(f"The number of {name}s must be a whole number, not {quoted(amount)}.")
        measure, size = UNITS[name]
        steps = cls.starting(at, measure, amount * size, timezone)
        if previous and previous._anchors(at, timezone):
            reading = previous._reading_at(previous._index(at))
            day = previous.day if previous.measure == "months" else to_datetime(reading).day
            steps = cls(measure, amount * size, timezone, at, reading, day)
        if steps.next_after(at) is None:
            raise Refused(f"{amount} {name}s later is past the year 2199.")
        return steps

    @classmethod
    def spanning(cls, at: int, then: int, timezone: str) -> "Steps":
        """The steps that lead from `at` to `then`: in months or days if the local times agree."""
        first, second = to_datetime(at, timezone), to_datetime(then, timezone)
        months = (second.year - first.year) * 12 + second.month - first.month
        guesses: list[tuple[Measure, int]] = [
            ("months", months),
            ("days", (second.date() - first.date()).days),
        ]
        for measure, length in guesses:
            if length > 0 and (steps := cls.starting(at, measure, length, timezone)).next_after(at) == then:
                return steps
        return cls.starting(at, "milliseconds", then - at, timezone)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def next_after(self, instant: int) -> int | None:
        time = self._time_at(self._index(instant) + 1)
        return time if time <= LAST_INSTANT else None

    def count(self, after: int, until: int) -> int:
        return max(0, self._index(until) - self._index(after))

    def latest(self, after: int, until: int, n: int) -> list[int]:
        last = self._index(until)
        return [self._time_at(index) for index in range(max(self._index(after), last - n) + 1, last + 1)]

    def describe(self) -> str:
        every = f"Every {self._length_in_words()}"
        if self.measure == "milliseconds":
            return every
        return f"{every}{self._day_in_words()} at {time_of_day(self.reading)} ({self.timezone})"

    def _anchors(self, at: int, timezone: str) -> bool:
        return self.measure != "milliseconds" and self.timezone == timezone and self.count(at - 1, at) > 0

    def _index(self, instant: int) -> int:
        """The index of the last time at or before the instant; -1 before the origin."""
        instant = min(instant, LAST_INSTANT)
        if instant < self.origin:
            return -1
        index = (instant - self.origin) // (self.length * _AVERAGE_MS[self.measure])
        while self._time_at(index) > instant:
            index -= 1
        while self._time_at(index + 1) <= instant:
            index += 1
        return index

    def _time_at(self, index: int) -> int:
        if self.measure == "milliseconds" or index == 0:
            return self.origin + index * self.length
        return first_reaching(self._reading_at(index), zone(self.timezone))

    def _reading_at(self, index: int) -> int:
        if self.measure == "days":
            return self.reading + index * self.length * DAY
        first = to_datetime(self.reading)
        year, month = divmod(first.year * 12 + first.month - 1 + index * self.length, 12)
        return reading_of(first.replace(year, month + 1, min(self.day, monthrange(year, month + 1)[1])))

    def _length_in_words(self) -> str:
        parts, rest = [], self.length
        for name, (measure, size) in UNITS.items():
            # "1 hour and 30 minutes" reads well, but "10 days" is better than "1 week and 3 days".
            if measure == self.measure and rest >= size and (measure == "milliseconds" or rest % size == 0):
                amount, rest = divmod(rest, size)
                parts.append(f"{amount} {name}{'s' if amount > 1 else ''}")
        return parts[0].removeprefix("1 ") if len(parts) == 1 else listed(parts)

    def _day_in_words(self) -> str:
        first = to_datetime(self.reading)
        if self.measure == "days":
            return "" if self.length % 7 else f" on {WEEKDAYS[first.isoweekday() % 7]}"
        if self.length % 12:
            return f" on the {ordinal(self.day)}{' (or the last day)' if self.day > 28 else ''}"
        clamped = self.day > monthrange(1970, first.month)[1]
        month = MONTHS[first.month - 1]
        return f" on the last day of {month}" if clamped else f" on {self.day} {month}"

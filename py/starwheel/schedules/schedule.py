"""What every schedule can answer, and the simplest kinds."""

from abc import ABC, abstractmethod
from collections.abc import Collection
from dataclasses import dataclass

from starwheel.schedules.instants import reading_of, time_of_day, to_datetime


class Schedule(ABC):
    """A fixed set of instants. Spans are (after, until], so consecutive ones never share a time."""

    @property
    def recurring(self) -> bool:
        return True

    @abstractmethod
    def next_after(self, instant: int) -> int | None:
        """The first time strictly after the instant, if there is one."""

    @abstractmethod
    def count(self, after: int, until: int) -> int:
        """How many times lie in the span, found without visiting them."""

    @abstractmethod
    def latest(self, after: int, until: int, n: int) -> list[int]:
        """The span's last n times, ascending."""

    @abstractmethod
    def describe(self) -> str:
        """The rule as an English sentence."""


@dataclass(frozen=True)
class Once(Schedule):
    at: int
    timezone: str

    @property
    def recurring(self) -> bool:
        return False

    def next_after(self, instant: int) -> int | None:
        return self.at if instant < self.at else None

    def count(self, after: int, until: int) -> int:
        return int(after < self.at <= until)

    def latest(self, after: int, until: int, n: int) -> list[int]:
        return [self.at] if n > 0 and after < self.at <= until else []

    def describe(self) -> str:
        local = to_datetime(self.at, self.timezone)
        return f"Once, on {local.date()} at {time_of_day(reading_of(local))} ({self.timezone})"


@dataclass(frozen=True)
class Timeless(Schedule):
    """Of a job that something other than the clock sets off."""

    sentence: str

    def next_after(self, instant: int) -> None:
        return None

    def count(self, after: int, until: int) -> int:
        return 0

    def latest(self, after: int, until: int, n: int) -> list[int]:
        return []

    def describe(self) -> str:
        return self.sentence


@dataclass(frozen=True)
class Bounded(Schedule):
    """The times of a rule from start to end, both included."""

    rule: Schedule
    start: int
    end: int

    @property
    def recurring(self) -> bool:
        return self.rule.recurring

    def next_after(self, instant: int) -> int | None:
        time = self.rule.next_after(max(instant, self.start - 1))
        return time if time is not None and time <= self.end else None

    def count(self, after: int, until: int) -> int:
        return self.rule.count(max(after, self.start - 1), min(until, self.end))

    def latest(self, after: int, until: int, n: int) -> list[int]:
        return self.rule.latest(max(after, self.start - 1), min(until, self.end), n)

    def describe(self) -> str:
        return self.rule.describe()


@dataclass(frozen=True)
class _Without(Schedule):
    rule: Schedule
    left_out: frozenset[int]

    @property
    def recurring(self) -> bool:
        return self.rule.recurring

    def next_after(self, instant: int) -> int | None:
        time = self.rule.next_after(instant)
        while time in self.left_out:
            time = self.rule.next_after(time)
        return time

    def count(self, after: int, until: int) -> int:
        gaps = sum(self.rule.count(time - 1, time) for time in self.left_out if after < time <= until)
        return self.rule.count(after, until) - gaps

    def latest(self, after: int, until: int, n: int) -> list[int]:
        times = [
            time
            for time in self.rule.latest(after, until, n + len(self.left_out))
            if time not in self.left_out
        ]
        return times[max(len(times) - n, 0) :]

    def describe(self) -> str:
        return self.rule.describe()


def without(rule: Schedule, times: Collection[int]) -> Schedule:
    return _Without(rule, frozenset(times)) if times else rule

"""How far a job had come when it was exported, so that restoring it repeats no run and undoes no skip."""

from dataclasses import dataclass, replace
from typing import Any

from starwheel.errors import Refused
from starwheel.model.trigger import Trigger
from starwheel.schedules import Steps, parse_instant, to_iso, without, zone, zone_name

_MEASURES = ("milliseconds", "days", "months")
_MAX_SKIPPED = 1_000


@dataclass(frozen=True, slots=True)
class Bookmark:
    next: int  # Every time before this one was dealt with.
    skipped: tuple[int, ...] = ()
    rhythm: Steps | None = None  # Of a task.
    runs: int = 0  # Made by then, of a job with `max_runs`. The file's `max_runs` is what remained.

    def in_full(self, trigger: Trigger) -> Trigger:
        return (
            trigger if trigger.max_runs is None else replace(trigger, max_runs=trigger.max_runs + self.runs)
        )

    def rhythm_of(self, trigger: Trigger) -> Steps | None:
        """A job that has been given a recurring schedule since is no task any more."""
        return None if trigger.times.recurring else self.rhythm

    def resumed(self, trigger: Trigger, now: int) -> tuple[int | None, int]:
        """The job's next time, if it has one, and how many times since the export are taken to have run."""
        own, times = (
            without(rule, self.skipped) for rule in (trigger.times, self.rhythm_of(trigger) or trigger.times)
        )
        after, passed = max(now, self.next - 1), times.count(self.next - 1, now)
        coming = own.next_after(after) or times.next_after(after)
        passed = min(passed, trigger.max_runs or passed)
        over = (
            coming is None or passed == trigger.max_runs or (trigger.end is not None and coming > trigger.end)
        )
        return None if over else coming, passed

    def write(self) -> dict[str, Any]:
        rhythm = self.rhythm.to_json() if self.rhythm else None
        runs = {"runs": self.runs} if self.runs else {}
        return {
            "next": to_iso(self.next),
            "skipped": list(map(to_iso, self.skipped)),
            "rhythm": rhythm,
        } | runs

    @classmethod
    def read(cls, value: Any) -> "Bookmark":
        match value:
            case {"next": str(coming), "skipped": list(skipped), "rhythm": rhythm, **rest} if rest.keys() <= {
                "runs"
            } and _are_times(skipped):
                try:
                    times, runs = tuple(map(_instant, skipped)), _count(rest.get("runs", 0))
                    return cls(_instant(coming), times, None if rhythm is None else _steps(rhythm), runs)
                except Refused:
                    raise _damaged() from None
        raise _damaged()


def _instant(text: str) -> int:
    if not text.endswith("Z"):  # Without it, a reader would take it for a time in the job's zone.
        raise _damaged()
    return parse_instant(text)


def _count(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 10**9:
        raise _damaged()
    return value


def _are_times(values: list[Any]) -> bool:
    return len(values) <= _MAX_SKIPPED and all(isinstance(value, str) for value in values)


def _steps(value: Any) -> Steps:
    match value:
        case {
            "measure": measure,
            "length": int(length),
            "timezone": str(timezone),
            "origin": int(origin),
            "reading": int(reading),
            "day": int(day),
        } if measure in _MEASURES and 1 <= day <= 31 and max(abs(origin), abs(reading)) < 7 * 10**12:
            if bool not in map(type, value.values()):
                return Steps(measure, length, zone_name(zone(timezone)), origin, reading, day)
    raise _damaged()


def _damaged() -> Refused:
    return Refused("The bookmark is not as Starwheel exported it. Export the job again.")

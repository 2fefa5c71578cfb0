"""What becomes of due times that were not met. Pure decisions: the scheduler carries them out."""

from typing import NamedTuple

from starwheel.model.policy import MAX_BACKLOG, MISSED_AFTER_MS, MissedPolicy
from starwheel.schedules import Schedule


class Span(NamedTuple):
    """Consecutive due times, however many."""

    first: int
    size: int
    newest: list[int]  # The last few of them, oldest first.

    @classmethod
    def overdue(cls, first: int, timetable: Schedule, until: int, listed: int = 1) -> "Span":
        # The first time may have been set by `again_at`, so it need not be on the timetable.
        newest = [first, *timetable.latest(first, until, listed)][-listed:]
        return cls(first, 1 + timetable.count(first, until), newest)


def catch_up(
    policy: MissedPolicy, first: int, timetable: Schedule, until: int, now: int, room: int
) -> tuple[Span, list[int]]:
    """Divide a gap into the times that do not run and those that do, of which `room` fit."""
    span = Span.overdue(first, timetable, until, MAX_BACKLOG + 1 if policy in ("all", "ask") else 2)
    just_late = int(now - span.newest[-1] < MISSED_AFTER_MS)
    wanted = {"latest": 1, "all": MAX_BACKLOG, "skip": just_late, "ask": just_late}[policy]
    running = min(wanted, room, span.size)
    cut = len(span.newest) - running
    return Span(first, span.size - running, span.newest[:cut]), span.newest[cut:]

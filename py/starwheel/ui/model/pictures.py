"""The three pictures, as SVG path data. Each is a few paths, so that drawing one is a few writes."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.schedules import Steps, parse_schedule
from starwheel.schedules.instants import DAY
from starwheel.timing.wheel import SLOTS
from starwheel.ui.pacing import paced

BINS = 96  # Quarters of an hour.
LIMIT_MS = 50
WORST_DRAWN_MS = 10_000


class Lane(NamedTuple):
    job: int
    name: str
    counts: list[int]  # Runs in each bin.


async def coming_day(jobs: Iterable[JobRecord], now: int) -> list[Lane]:
    """The jobs that run in the next 24 hours, soonest first."""
    ends = [now + (place + 1) * DAY // BINS for place in range(BINS)]
    known: dict[object, list[int]] = {}  # Many jobs share a schedule.
    lanes = []
    async for job in paced(jobs):
        first = job.coming if job.state == "active" else None
        if first is None or first > ends[-1]:
            continue
        key = (job.definition.trigger, job.steps, first, job.runs_left, *job.skipped)
        if key not in known:
            totals = await _running_totals(job, first, ends)
            known[key] = [after - before for before, after in pairwise([0, *totals])]
        lanes.append((first, Lane(job.id, job.definition.name, known[key])))
    return [lane for _, lane in sorted(lanes, key=lambda entry: entry[0])]


async def _running_totals(job: JobRecord, first: int, ends: list[int]) -> list[int]:
    """How many runs it will have made by each of the instants."""
    timetable = job.timetable
    most = min(1 + timetable.count(first, job.within_end(ends[-1])), job.runs_left)
    rule = job.steps or parse_schedule(job.definition.trigger.schedule, job.definition.trigger.timezone)
    # A fixed interval is plain arithmetic, unless a time is skipped, or has been moved off the beat.
    on_the_beat = not job.skipped and timetable.count(first - 1, first)
    if isinstance(rule, Steps) and rule.measure == "milliseconds" and on_the_beat:
        return [0 if end < first else min((end - first) // rule.length + 1, most) for end in ends]
    totals, total = [], 0
    at: int | None = first
    async for end in paced(ends):
        if at is not None and at <= end:
            total += 1 + timetable.count(at, end)
            at = timetable.next_after(end)
        totals.append(min(total, most))
    return totals


def bars(counts: Sequence[int]) -> str:
    """In a box of BINS by 1. The square root keeps a lone run visible beside a thousand."""
    most = max(counts)
    heights = [(place, max(math.sqrt(count / most), 0.1)) for place, count in enumerate(counts) if count]
    return "".join(f"M{place + 0.12} 1v-{height:.2f}h.76V1z" for place, height in heights)


def height_of(late_ms: int) -> float:
    """From 100 at the bottom for none, to 0 at the top. Logarithmic."""
    return 100 - 100 * math.log1p(min(max(late_ms, 0), WORST_DRAWN_MS)) / math.log1p(WORST_DRAWN_MS)


class Lateness(NamedTuple):
    on_time: str  # Dots in a box of 100 by 100.
    late: str
    summary: str


async def lateness_of(runs: Sequence[Run]) -> Lateness:
    """Of runs that have started, oldest first."""
    values = [run.lateness or 0 for run in runs]
    if not values:
        return Lateness("", "", "No scheduled run has started yet.")
    on_time: list[str] = []
    late: list[str] = []
    async for place, value in paced(enumerate(values)):
        dot = f"M{(place + 0.5) * 100 / len(values):.2f} {height_of(value):.1f}h0"
        (late if value > LIMIT_MS else on_time).append(dot)
    ranked = sorted(values)
    summary = (
        f"{len(on_time):,} of the last {len(values):,} started within {LIMIT_MS} ms. "
        f"Median {ranked[len(ranked) // 2]:,} ms, worst {ranked[-1]:,} ms."
    )
    return Lateness("".join(on_time), "".join(late), summary)


def spoke(slot: float, inner: float, outer: float) -> str:
    """Around the origin, clockwise from the top."""
    angle = math.tau * slot / SLOTS
    x, y = math.sin(angle), -math.cos(angle)
    return f"M{x * inner:.1f} {y * inner:.1f}L{x * outer:.1f} {y * outer:.1f}"


async def spokes(slots: Iterable[Sequence[int]]) -> str:
    """One for each occupied slot, longer for more timers."""
    return "".join(
        [spoke(slot, 76, min(88 + 2 * math.log2(count), 99)) async for slot, count in paced(slots)]
    )

"""The three pictures, as SVG path data. Each is a few paths, so that drawing one is a few writes."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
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
    width, lanes = DAY // BINS, []
    async for job in paced(jobs):
        counts, left = [0] * BINS, job.runs_left
        first = at = job.coming if job.state == "active" else None
        async for place in paced(range(BINS)):
            if at is None or at > now + DAY or not left:
                break
            if at <= (end := now + (place + 1) * width):
                counts[place] = min(1 + job.timetable.count(at, end), left)
                left -= counts[place]
                at = job.timetable.next_after(end)
        if first is not None and any(counts):
            lanes.append((first, Lane(job.id, job.definition.name, counts)))
    return [lane for _, lane in sorted(lanes, key=lambda entry: entry[0])]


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

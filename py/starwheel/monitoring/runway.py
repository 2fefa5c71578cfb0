"""When an amount runs out, given what jobs take of it and when."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from starwheel.model.job import JobRecord
from starwheel.model.readings import RUNWAY_MS
from starwheel.scheduler.slices import Slices

#: The units that each run of a job takes.
Demands = Iterable[tuple[JobRecord, int]]


class _Stream(NamedTuple):
    """Jobs that run at the same times."""

    job: JobRecord
    first: int
    units: int

    def runs(self, after: int, until: int) -> int:
        since, end = max(after, self.first), self.job.within_end(until)
        return (after < self.first <= until) + (self.job.timetable.count(since, end) if since < end else 0)


async def runs_out_at(available: int, demands: Demands, now: int, slices: Slices) -> int | None:
    """The time of the first run that it does not cover, or None if there is none within `RUNWAY_MS`."""
    sums: Counter[object] = Counter()
    alike: dict[object, tuple[JobRecord, int]] = {}
    async for job, units in slices.paced(list(demands)):
        available -= units * _overdue(job)
        if (first := job.coming) is not None:
            times = job.definition.trigger, job.steps, tuple(job.skipped), job.runs_to_fund, first
            alike[times] = job, max(first, now)
            sums[times] += units
    if available < 0:
        return now
    streams = [_Stream(job, first, sums[times]) for times, (job, first) in alike.items()]
    # By halves. Each step counts only the runs since `covered`, so all of them take two passes over the span.
    covered, short, runs = now - 1, now + RUNWAY_MS + 1, [0] * len(streams)
    until = short - 1
    while until > covered:
        pairs = slices.paced(list(zip(streams, runs, strict=True)))
        more = [min(done + each.runs(covered, until), each.job.runs_to_fund) async for each, done in pairs]
        if sum(each.units * count for each, count in zip(streams, more, strict=True)) > available:
            short = until
        else:
            covered, runs = until, more
        until = (covered + short) // 2
    return short if short <= now + RUNWAY_MS else None


def _overdue(job: JobRecord) -> int:
    """Runs whose time has come, and that have taken nothing yet."""
    waits = job.run and job.run.waits_for and job.run.listed_in is None
    return len(job.backlog) + bool(waits)

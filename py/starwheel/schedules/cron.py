"""Cron in a time zone. Clock changes follow Debian's cron.

A pattern with a fixed time of day runs once in a repeated hour (the first pass), and at the end of a
skipped one. Any other pattern runs whenever the clocks show a match.

The rule lives in `_stretches`, which cuts real time into pieces that each have one offset. Within a
piece the clock never changes, and `cron_calendar` has the answers. Times here are whole seconds.
"""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice, pairwise

from starwheel.schedules.cron_calendar import DAY_S, count_matches, first_match, matches_backwards
from starwheel.schedules.cron_text import Pattern, read_pattern
from starwheel.schedules.instants import DAY, LAST_INSTANT, SECOND, clock_change, offset_at
from starwheel.schedules.schedule import Schedule
from starwheel.schedules.zones import zone

_BLOCK_S = 64 * DAY_S  # Clock changes are looked up, and remembered, a block at a time.


@lru_cache(maxsize=2_048)
def parse_cron(text: str, timezone: str) -> "Cron":
    """One object for all the jobs that share an expression, whatever their start and end."""
    return Cron(read_pattern(text, timezone), timezone)


class Cron(Schedule):
    def __init__(self, pattern: Pattern, timezone: str) -> None:
        self._pattern = pattern
        self._timezone = timezone
        self._quiet = range(0)  # The last answer, and the instants that share it: a burst asks many times.

    def next_after(self, instant: int) -> int | None:
        if self._quiet.start <= instant < self._quiet.stop:
            return self._quiet.stop
        for start, stop, offset in self._within(instant, LAST_INSTANT):
            reading = first_match(self._pattern, start + offset, stop + offset)
            if reading is not None:
                self._quiet = range(instant, (reading - offset) * SECOND)
                return self._quiet.stop
        return None

    def count(self, after: int, until: int) -> int:
        return sum(
            count_matches(self._pattern, start + offset, stop + offset)
            for start, stop, offset in self._within(after, until)
        )

    def latest(self, after: int, until: int, n: int) -> list[int]:
        backwards = (
            (reading - offset) * SECOND
            for start, stop, offset in reversed(list(self._within(after, until)))
            for reading in matches_backwards(self._pattern, start + offset, stop + offset)
        )
        return sorted(islice(backwards, max(n, 0)))

    def describe(self) -> str:
        return self._sentence

    @cached_property
    def _sentence(self) -> str:
        from starwheel.schedules.cron_sentence import sentence  # Running a job does not need cronsim.

        return sentence(self._pattern, self._timezone)

    def _within(self, after: int, until: int) -> Iterator[tuple[int, int, int]]:
        """The stretches, cut down to the instants in (after, until]."""
        first, end = max(after, -1) // SECOND + 1, min(until, LAST_INSTANT) // SECOND + 1
        for block in range(first // _BLOCK_S, (end - 1) // _BLOCK_S + 1):
            low, high = max(first, block * _BLOCK_S), min(end, (block + 1) * _BLOCK_S)
            for start, stop, offset in self._stretches(block):
                if max(start, low) < min(stop, high):
                    yield max(start, low), min(stop, high), offset

    def _stretches(self, block: int) -> Iterator[tuple[int, int, int]]:
        """(start, stop, offset): the job runs at each t in [start, stop) where t + offset matches."""
        changes = _clock_changes(self._timezone, block)
        previous = changes[0][1]
        for (start, offset), (stop, _) in pairwise(changes):
            if self._pattern.fixed_time and offset < previous:
                start += previous - offset  # The second pass of the repeated hour.
            elif self._pattern.fixed_time and offset > previous:
                skipped = first_match(self._pattern, start + previous, start + offset)
                if skipped is not None:
                    yield start, start + 1, skipped - start  # One second stands in for all skipped times.
                    start += 1
            yield start, stop, offset
            previous = offset


@lru_cache(maxsize=8_192)
def _clock_changes(timezone: str, block: int) -> list[tuple[int, int]]:
    """(since, offset) at the block's two ends and at each change between them.

    It begins a day early, because an hour repeated in this block may have begun in the last one.
    Looking once a day finds every change: no zone has changed twice in a day since 1970.
    """
    tz = zone(timezone)
    days = range(block * _BLOCK_S * SECOND - DAY, (block + 1) * _BLOCK_S * SECOND + 1, DAY)
    samples = [(instant, offset_at(instant, tz)) for instant in days]
    changes = [
        (clock_change(before, after, tz), new)
        for (before, old), (after, new) in pairwise(samples)
        if old != new
    ]
    return [(since // SECOND, offset // SECOND) for since, offset in (samples[0], *changes, samples[-1])]

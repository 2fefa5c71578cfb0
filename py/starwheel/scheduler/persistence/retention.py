"""Keeps the history within its bounds, by dropping the oldest runs of a series' shelf that is over one."""

from collections.abc import Iterable
from contextlib import suppress
from zlib import crc32

from starwheel.errors import StorageFailed
from starwheel.model import tables
from starwheel.model.codec import decode
from starwheel.model.ids import RunId
from starwheel.model.run import Run
from starwheel.model.tables import Shelf
from starwheel.ports import Change, Storage
from starwheel.scheduler.background import Background
from starwheel.scheduler.persistence.writer import SHARED, Writer
from starwheel.scheduler.state import SchedulerState

#: For each series. Payouts, other runs that have paid, and unresolved runs are never dropped.
KEPT: dict[Shelf, int] = {"trouble": 3_000, "calls": 3_000, "plain": 300}

_COUNTED_EVERY = 60  # Runs, on average. A shelf is over its bound by about as many.
_PER_WRITE = 25


class Retention:
    def __init__(
        self, state: SchedulerState, storage: Storage, writer: Writer, background: Background
    ) -> None:
        self._state = state
        self._storage = storage
        self._writer = writer
        self._background = background
        self._to_count: dict[tuple[Shelf, str], None] = {}  # A queue with no repeats.
        self._may_begin = False  # It has started, and is not trimming already.

    def start(self) -> None:
        self._may_begin = True
        self._begin()

    def note(self, committed: Iterable[Change]) -> None:
        for change in committed:
            if change.labels:
                shelf, series = tables.shelf_in(change)
                if shelf in KEPT and _prompts_count(change.key, KEPT[shelf]):
                    self._to_count[shelf, series] = None
        self._begin()

    def _begin(self) -> None:
        if self._to_count and self._may_begin:
            self._may_begin = False
            self._background.spawn(self._trim_all())

    async def _trim_all(self) -> None:
        try:
            while self._to_count:
                del self._to_count[first := next(iter(self._to_count))]
                with suppress(StorageFailed):  # The writer reports that, and a later run brings us back here.
                    await self._trim(*first)
        finally:
            self._may_begin = True

    async def _trim(self, shelf: Shelf, series: str) -> None:
        stored, last = await self._storage.count("runs", tables.on_shelf(shelf, series)), None
        for excess in range(stored - KEPT[shelf], 0, -_PER_WRITE):
            oldest = tables.on_shelf(shelf, series, after=last)
            texts = await self._storage.scan("runs", oldest, min(excess, _PER_WRITE))
            # Nothing is awaited between this check and the drop, or a retry could begin in between.
            changed = {run.id for run in self._writer.unsaved("runs")}
            for last in (decode(text, Run) for text in texts):
                if not (last.id in changed or last.is_kept_for_good or self._is_needed(last.id)):
                    self._drop(last)
            if self._state.dropping:
                await self._writer.saved(SHARED)
                self._state.dropping.clear()

    def _is_needed(self, run_id: RunId) -> bool:
        """A retry learns from the run's calls what has landed."""
        job = self._state.jobs.get(run_id.job)
        goes_on = job is not None and (
            run_id in job.retries or (job.run is not None and job.run.id == run_id)
        )
        return goes_on or run_id in self._state.unresolved

    def _drop(self, run: Run) -> None:
        self._state.drop_run(run.id)
        self._state.dropping.add(run.id)
        self._writer.put(tables.run_change(run.id, None))
        for position in range(run.tally.calls if run.tally else 0):
            self._writer.put(tables.call_change(run.id, position, None))


def _prompts_count(key: str, bound: int) -> bool:
    """By lot, since a counter would start afresh at each reload and never get to a slow job's turn."""
    return crc32(key.encode()) % max(1, min(_COUNTED_EVERY, bound // 5)) == 0

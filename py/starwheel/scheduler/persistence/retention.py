"""Keeps the history within its bound, by dropping the oldest runs of a shelf that is over it."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from starwheel.errors import StorageFailed
from starwheel.model import tables
from starwheel.model.codec import decode
from starwheel.model.run import Run
from starwheel.model.tables import Shelf
from starwheel.ports import Change, Storage
from starwheel.scheduler.background import Background
from starwheel.scheduler.persistence.writer import SHARED, Writer
from starwheel.scheduler.state import SchedulerState

KEPT_ON_EACH_SHELF = 3_000

_BOUNDED: tuple[Shelf, ...] = ("trouble", "calls", "plain")  # Unresolved runs are never dropped.
_SLACK = 1 / 30  # A shelf may be this much over, so that it is not counted again after every run.
_PER_WRITE = 25


class Retention:
    def __init__(
        self, state: SchedulerState, storage: Storage, writer: Writer, background: Background
    ) -> None:
        self._state = state
        self._storage = storage
        self._writer = writer
        self._background = background
        self._sizes: Counter[Shelf | None] = Counter()  # As last counted, and what has been added since.
        self._trimming: set[Shelf] = set()

    def start(self) -> None:
        for shelf in _BOUNDED:
            self._begin_trimming(shelf)

    def note(self, committed: Iterable[Change]) -> None:
        self._sizes.update(map(tables.shelf_in, committed))
        for shelf in _BOUNDED:
            if self._sizes[shelf] > KEPT_ON_EACH_SHELF * (1 + _SLACK):
                self._begin_trimming(shelf)

    def _begin_trimming(self, shelf: Shelf) -> None:
        if shelf not in self._trimming:
            self._trimming.add(shelf)
            self._background.spawn(self._trim(shelf))

    async def _trim(self, shelf: Shelf) -> None:
        with suppress(StorageFailed):  # The writer reports that, and the next commit brings us back here.
            self._sizes[shelf] = 0
            stored = await self._storage.count("runs", tables.on_shelf(shelf))
            self._sizes[shelf] += stored
            for excess in range(stored - KEPT_ON_EACH_SHELF, 0, -_PER_WRITE):
                for text in await self._storage.scan("runs", tables.on_shelf(shelf), min(excess, _PER_WRITE)):
                    self._drop(decode(text, Run))
                    self._sizes[shelf] -= 1
                await self._writer.saved(SHARED)
        self._trimming.discard(shelf)

    def _drop(self, run: Run) -> None:
        self._state.drop_run(run.id)
        self._writer.put(tables.run_change(run.id, None))
        for position in range(run.tally.calls if run.tally else 0):
            self._writer.put(tables.call_change(run.id, position, None))

"""Virtual time and storage, so that months of scheduling are an ordinary unit test."""

import asyncio
import selectors
from bisect import bisect, bisect_left, insort
from collections import defaultdict
from functools import cached_property
from operator import itemgetter

from starwheel.errors import StorageFailed

_label = itemgetter(0)


class _LeapingSelector(selectors.SelectSelector):
    """Moves the clock instead of sleeping."""

    seconds = 0.0

    def select(self, timeout=None):
        assert timeout is not None, "every task is waiting, and no timer is set"
        self.seconds += timeout
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    def __init__(self):
        self._leaper = _LeapingSelector()
        super().__init__(self._leaper)
        # The default nanosecond vanishes when added to months of seconds, and timers would never be due.
        self._clock_resolution = 1e-6

    def time(self):
        return self._leaper.seconds


def run_virtual(coroutine):
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        return runner.run(coroutine)


class _Labelled(str):
    def __new__(cls, text, labels=()):
        record = super().__new__(cls, text)
        record.labels = labels
        return record


class MemoryStorage:
    """Commits each write a moment after it began, as IndexedDB does."""

    def __init__(self, tables=None):
        self.tables = defaultdict(dict) if tables is None else tables
        self.failing = False
        self.seconds_a_write = lambda: 0
        self._busy_until = defaultdict(float)

    async def read(self, table):
        return dict(self.tables[table])

    async def get(self, table, key):
        return self.tables[table].get(key)

    async def scan(self, table, within, limit):
        return [self.tables[table][key] for key in self._within(table, within)[:limit]]

    async def count(self, table, within):
        return len(self._within(table, within))

    def _within(self, table, within):
        if not within.of_labels:
            return sorted(key for key in self.tables[table] if within.after < key < within.before)
        first, end = (
            bisect(self._index, within.after, key=_label),
            bisect_left(self._index, within.before, key=_label),
        )
        return [key for _, key in self._index[first:end]]

    @cached_property
    def _index(self):
        return sorted((label, key) for key, text in self.tables["runs"].items() for label in text.labels)

    def write(self, changes, then):
        loop = asyncio.get_running_loop()
        if seconds := self.seconds_a_write():
            # As in IndexedDB, a write may overtake another only if they share no table.
            tables = {change.table for change in changes}
            ends = max([loop.time() + seconds, *(self._busy_until[table] + 1e-5 for table in tables)])
            self._busy_until |= dict.fromkeys(tables, ends)
            loop.call_at(ends, self._commit, list(changes), then)
        else:
            loop.call_soon(self._commit, list(changes), then)

    def _commit(self, changes, then):
        if not self.failing:
            self.apply(changes)
        then(StorageFailed("the disk is full") if self.failing else None)

    def apply(self, changes):
        for table, key, text, labels in changes:
            if table == "runs":
                for label in getattr(self.tables[table].get(key), "labels", ()):
                    del self._index[bisect_left(self._index, (label, key))]
                for label in labels:
                    insort(self._index, (label, key))
            if text is None:
                self.tables[table].pop(key, None)
            else:
                self.tables[table][key] = _Labelled(text, labels)

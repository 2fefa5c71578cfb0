"""Virtual time and storage, so that months of scheduling are an ordinary unit test."""

import asyncio
import selectors
from collections import defaultdict

from starwheel.errors import StorageFailed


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


class MemoryStorage:
    """Commits each write a moment after it began, as IndexedDB does."""

    def __init__(self, tables=None):
        self.tables = defaultdict(dict) if tables is None else tables
        self.failing = False
        self.seconds_a_write = lambda: 0
        self._busy_until = defaultdict(float)

    async def read(self, table):
        return dict(self.tables[table])

    def write(self, changes, then):
        loop = asyncio.get_running_loop()
        if seconds := self.seconds_a_write():
            # As in IndexedDB, a write may overtake another only if they share no table.
            tables = {table for table, _, _ in changes}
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
        for table, key, text in changes:
            if text is None:
                self.tables[table].pop(key, None)
            else:
                self.tables[table][key] = text

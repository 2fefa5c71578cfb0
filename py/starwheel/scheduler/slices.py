"""Work that can wait a moment, done in short slices so that a job falling due never waits behind it."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable
from typing import Any, TypeVar

from starwheel.ports import Clock

_SLICE_MS = 3

T = TypeVar("T")
log = logging.getLogger(__name__)


class Slices:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._queue: deque[tuple[Callable[[Any], object], Any]] = deque()
        self._planned = False
        self._stopped = False
        self.is_resting = False

    def each(self, work: Callable[[T], object], items: Iterable[T]) -> None:
        if not self._stopped:
            self._queue.extend([(work, item) for item in items])
            self._plan()

    async def paced(self, items: Iterable[T]) -> AsyncIterator[T]:
        """Jobs may run between two items, so pass a copy of anything that they change."""
        began = self._clock()
        for item in items:
            if not self._has_time(began):
                await asyncio.sleep(0)
                began = self._clock()
            yield item

    def rest(self) -> None:
        self.is_resting = True

    def go_on(self) -> None:
        self.is_resting = False
        self._plan()

    def stop(self) -> None:
        """Do what is queued, and then take no more."""
        while self._queue:
            self._do_next()
        self._stopped = True

    def _plan(self) -> None:
        if self._queue and not (self._planned or self.is_resting):
            self._planned = True
            asyncio.get_running_loop().call_soon(self._run)

    def _run(self) -> None:
        began = self._clock()
        while self._queue and not self.is_resting and self._has_time(began):
            self._do_next()
        self._planned = False
        self._plan()

    def _has_time(self, began: int) -> bool:
        return 0 <= self._clock() - began < _SLICE_MS

    def _do_next(self) -> None:
        work, item = self._queue.popleft()
        try:
            work(item)
        except Exception:
            log.exception("The scheduler could not finish its work on one job")

"""The wheel on asyncio: one alarm, set for the exact next deadline."""

import asyncio
import gc
import select
import selectors
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import Context

from starwheel.model.readings import Timing
from starwheel.ports import Clock
from starwheel.timing.sleeper import LONGEST_SLEEP_MS
from starwheel.timing.timers import Timers


def now() -> int:
    return time.time_ns() // 1_000_000


@contextmanager
def uncollected() -> Iterator[None]:
    """A burst makes so many objects that it would set off a collection of all the others."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def new_loop() -> asyncio.AbstractEventLoop:
    return (
        asyncio.SelectorEventLoop(_ExactSelector()) if sys.platform == "linux" else asyncio.new_event_loop()
    )


class _ExactSelector(selectors.DefaultSelector):
    """epoll waits in whole milliseconds. `select` on epoll's own descriptor does not."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout and timeout > 1:  # Linux may lengthen a wait by a thousandth. The loop waits for the rest.
            timeout *= 0.998
        if timeout != 0:
            select.select([self], [], [], timeout)
        return super().select(0)


class Timekeeping:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._loop = asyncio.get_running_loop()
        self.timers = Timers(clock, self._monotonic, self._wake_by)
        self._offset = clock() - self._monotonic()
        self._alarm: asyncio.TimerHandle | None = None

    def status(self) -> Timing:
        drift = round(self._clock() - self._monotonic() - self._offset)
        return Timing("service", drift, sorted(self.timers.occupancy().items()))

    def wake(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None
        try:
            self.timers.follow_clock()
            with uncollected():
                self.timers.tick()
        finally:
            if (deadline := self.timers.next_deadline()) is not None:
                self._wake_by(deadline)

    def _monotonic(self) -> float:
        return self._loop.time() * 1_000

    def _wake_by(self, deadline: int) -> None:
        exactly = time.time() * 1_000 if self._clock is now else self._clock()
        when = self._loop.time() + min(max(deadline - exactly, 0), LONGEST_SLEEP_MS) / 1_000
        if self._alarm is None or when < self._alarm.when():
            if self._alarm:
                self._alarm.cancel()
            # In no handler's context, though a handler may be what sets it.
            self._alarm = self._loop.call_at(when, self.wake, context=Context())

"""The leader's odd tasks and timers, kept together so that they can all be stopped."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from starwheel.ports import new_future
from starwheel.timing.timers import Timers

T = TypeVar("T")


class Background:
    def __init__(self, timers: Timers) -> None:
        self.clock = timers.clock
        self._timers = timers
        self._tasks: set[asyncio.Future[Any]] = set()
        self._tokens: set[int] = set()
        self._stopped = False

    def spawn(self, work: Awaitable[T]) -> "asyncio.Future[T]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self._stopped:
            task.cancel()
        return task

    def after(self, delay_ms: int, callback: Callable[[], object]) -> None:
        def fire() -> None:
            self._tokens.discard(token)
            callback()

        if not self._stopped:
            self._tokens.add(token := self._timers.after(delay_ms, fire))

    async def sleep(self, delay_ms: int) -> None:
        woken = new_future()
        token = self._timers.after(delay_ms, lambda: None if woken.cancelled() else woken.set_result(None))
        try:
            await woken
        except asyncio.CancelledError:
            self._timers.cancel(token)
            raise

    def when_clock_goes_back(self, callback: Callable[[], object]) -> None:
        self._timers.on_set_back.append(lambda: self._stopped or callback())

    def stop(self) -> None:
        self._stopped = True
        for task in self._tasks:
            task.cancel()
        while self._tokens:
            self._timers.cancel(self._tokens.pop())

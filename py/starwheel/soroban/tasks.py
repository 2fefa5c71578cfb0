"""One owner's tasks and timers, so that it can stop them all."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")


class Tasks:
    """`asyncio.gather` lets the others run on when one fails, so what it is given is started here too."""

    def __init__(self) -> None:
        self.closed = False
        # Weak, since in Pyodide a callback that removed each would cost a trip through the event loop.
        self._tasks: WeakSet[asyncio.Task[Any]] = WeakSet()
        self._timers: WeakSet[asyncio.Handle] = WeakSet()

    def start(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        if self.closed:
            task.cancel()
        return task

    def after(self, delay_s: float, callback: Callable[[], object]) -> asyncio.Handle:
        timer = asyncio.get_running_loop().call_later(delay_s, callback)
        self._timers.add(timer)
        if self.closed:
            timer.cancel()
        return timer

    def close(self) -> asyncio.Task[None]:
        """Cancel everything now, and whatever is started later. The result ends when all of it has."""
        self.closed = True
        for timer in self._timers:
            timer.cancel()
        self._cancel_running()
        return asyncio.create_task(self._drain())

    async def _drain(self) -> None:
        while self._cancel_running():  # Again, for `gather` drops a cancellation that comes with a fault.
            await asyncio.sleep(0)

    def _cancel_running(self) -> int:
        return sum(task.cancel() for task in list(self._tasks))

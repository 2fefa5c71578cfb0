"""Runs the operator's code away from the scheduler, so that a handler that blocks delays nothing else.

An async handler can block too, so for as long as it runs, it has its thread's event loop to itself.
"""

import asyncio
import concurrent.futures
import inspect
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from functools import cached_property, partial
from typing import Any, TypeVar

from starwheel.apps.link import Threads
from starwheel.service.pool import Pool

T = TypeVar("T")


class _OwnLoop:
    """A thread's event loop, made when it is first needed."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Future[Any]] = set()

    @cached_property
    def loop(self) -> asyncio.AbstractEventLoop:
        loop = asyncio.new_event_loop()
        loop.set_task_factory(self._make_task)
        return loop

    def finish_tasks(self) -> None:
        """Those that a handler leaves behind go on, as they do in a tab."""
        while self._tasks:
            with suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_until_complete(asyncio.gather(*self._tasks, return_exceptions=True))

    def _make_task(self, loop: asyncio.AbstractEventLoop, work: Any, **options: Any) -> "asyncio.Task[Any]":
        self._tasks.add(task := asyncio.Task(work, loop=loop, **options))
        task.add_done_callback(self._tasks.discard)
        return task


@contextmanager
def _own_loop() -> Iterator[_OwnLoop]:
    yield (own := _OwnLoop())
    if "loop" in vars(own):
        own.loop.close()


class _Errand:
    """One call of the operator's code."""

    def __init__(self, code: Callable[[], Any], future: "asyncio.Future[Any]") -> None:
        self._code = code
        self._future = future
        self._context = copy_context()
        self._task: asyncio.Task[Any] | None = None
        future.add_done_callback(self._pass_cancellation_on)

    def perform(self, own: _OwnLoop) -> Callable[[], None]:
        """On a thread of the pool. Returns what tells the scheduler."""
        try:
            result = None if self._future.cancelled() else self._context.run(self._code)
            if inspect.isawaitable(result):
                self._task = own.loop.create_task(_awaited(result), context=self._context)
                if self._future.cancelled():
                    self._task.cancel()
                result = own.loop.run_until_complete(self._task)
        except StopIteration as error:  # No future takes that.
            return partial(_settle, self._future, None, RuntimeError(repr(error)))
        except BaseException as error:
            return partial(_settle, self._future, None, error)
        return partial(_settle, self._future, result, None)

    def _pass_cancellation_on(self, future: "asyncio.Future[Any]") -> None:
        if future.cancelled() and self._task:
            _call_in(self._task.get_loop(), self._task.cancel)


class HandlerThreads(Threads):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._scheduler = threading.get_ident()
        self._pool = Pool(_own_loop)
        self._reports: deque[Callable[[], None]] = deque()
        self._is_woken = False

    def apart(self, code: Callable[[], Any]) -> Callable[[], Any]:
        return partial(self._start, code)

    def back(self, work: Callable[[], T]) -> T:
        if threading.get_ident() == self._scheduler:
            return work()
        answer: concurrent.futures.Future[T] = concurrent.futures.Future()

        def carry_out() -> None:
            try:
                answer.set_result(work())
            except BaseException as error:
                answer.set_exception(error)

        self._loop.call_soon_threadsafe(carry_out)  # In the caller's context, which says whose run this is.
        return answer.result()

    async def awaitable(self, work: Coroutine[Any, Any, T]) -> T:
        """Each step is taken on the scheduler's thread, and each wait here.

        So a cancellation always reaches the work, even one that crosses with its end. A call must learn that
        its handler never heard the outcome, or it could be made again.
        """
        step: Callable[[], Any] = partial(work.send, None)
        while True:
            try:
                awaited: asyncio.Future[Any] = self.back(step)
            except StopIteration as end:
                result: T = end.value
                return result
            try:
                await self._until_done(awaited)
                step = partial(work.send, None)
            except asyncio.CancelledError as cancellation:
                self.back(awaited.cancel)
                step = partial(work.throw, cancellation)

    async def _until_done(self, theirs: "asyncio.Future[Any]") -> None:
        loop, done = asyncio.get_running_loop(), asyncio.Event()
        self._loop.call_soon_threadsafe(theirs.add_done_callback, lambda _: _call_in(loop, done.set))
        await done.wait()

    def _start(self, code: Callable[[], Any]) -> "asyncio.Future[Any]":
        future = self._loop.create_future()
        self._pool.put(partial(self._perform, _Errand(code, future)))
        return future

    def _perform(self, errand: _Errand, own: _OwnLoop) -> None:
        self._reports.append(errand.perform(own))
        if not self._is_woken:  # Waking the loop is a system call, and one will do for a whole burst.
            self._is_woken = True
            _call_in(self._loop, self._take_reports)
        own.finish_tasks()

    def _take_reports(self) -> None:
        self._is_woken = False
        while self._reports:
            self._reports.popleft()()


async def _awaited(work: Awaitable[T]) -> T:
    return await work


def _settle(future: "asyncio.Future[Any]", result: object, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        future.set_exception(error)


def _call_in(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # It has closed, so nobody is waiting.
        loop.call_soon_threadsafe(callback, context=Context())

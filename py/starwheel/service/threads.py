"""Runs the operator's code away from the scheduler, so that a handler that blocks delays nothing else.

An async handler can block too, so for as long as it runs, it has its thread's event loop to itself.
"""

import asyncio
import concurrent.futures
import inspect
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterator
from contextlib import contextmanager, suppress
from contextvars import Context, copy_context
from functools import cached_property, partial
from types import coroutine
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

    @property
    def is_untouched(self) -> bool:
        """From inside its only task: nobody has made another, or has cancelled this one."""
        task = asyncio.current_task()
        return self._tasks == {task} and task is not None and not task.cancelling()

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

    def __init__(
        self, code: Callable[[], Any], future: "asyncio.Future[Any]", threads: "HandlerThreads"
    ) -> None:
        self._code = code
        self._future = future
        self._threads = threads
        self._context = copy_context()
        self._task: asyncio.Task[Any] | None = None  # While it is awaited.
        self._has_waited = False
        future.add_done_callback(self._pass_cancellation_on)

    def __call__(self, own: _OwnLoop) -> None:
        """On a thread of the pool."""
        if awaitable := self._begin():
            # These come from a task that the handler has made or cancelled.
            with suppress(asyncio.CancelledError, SystemExit, KeyboardInterrupt):
                own.loop.run_until_complete(self._finish_and_go_on(awaitable, own))
            own.finish_tasks()

    def _begin(self) -> Awaitable[Any] | None:
        try:
            result = None if self._future.cancelled() else self._context.run(self._code)
        except BaseException as error:
            self._report(None, error)
            return None
        if inspect.isawaitable(result):
            return result
        self._report(result, None)
        return None

    async def _finish_and_go_on(self, awaitable: Awaitable[Any], own: _OwnLoop) -> None:
        """While async handlers leave no trace, they share a task. A turn of the loop for each is slow."""
        await self._finish(awaitable)
        errand = self
        while not errand._has_waited and own.is_untouched:
            if not isinstance(queued := self._threads.pool.take_next(_is_async), _Errand):
                return
            errand = queued
            if following := errand._begin():
                await errand._finish(following)

    async def _finish(self, awaitable: Awaitable[Any]) -> None:
        self._task = asyncio.current_task()
        if self._future.cancelled():
            self._cancel()
        try:
            self._report(await self._in_context(awaitable), None)
        except BaseException as error:
            self._report(None, error)
        self._task = None

    @coroutine
    def _in_context(self, awaitable: Awaitable[Any]) -> Generator[Any, Any, Any]:
        steps = _awaited(awaitable).__await__()
        advance: Callable[[Any], Any] = steps.send
        value: Any = None
        while True:
            try:
                awaited = self._context.run(advance, value)
            except StopIteration as end:
                return end.value
            self._has_waited = True
            try:
                advance, value = steps.send, (yield awaited)
            except BaseException as error:
                advance, value = steps.throw, error

    def _report(self, result: object, error: BaseException | None) -> None:
        if isinstance(error, StopIteration):  # No future takes that.
            error = RuntimeError(repr(error))
        self._threads.report(partial(_settle, self._future, result, error))

    def _pass_cancellation_on(self, future: "asyncio.Future[Any]") -> None:
        if future.cancelled() and (task := self._task):
            _call_in(task.get_loop(), self._cancel)

    def _cancel(self) -> None:
        if self._task:  # Otherwise it has ended since, and the task may be another's.
            self._task.cancel()


def _is_async(errand: Any) -> bool:
    return inspect.iscoroutinefunction(errand._code)


class HandlerThreads(Threads):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._scheduler = threading.get_ident()
        self.pool = Pool(_own_loop)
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
        self.pool.put(_Errand(code, future, self))
        return future

    def report(self, tell: Callable[[], None]) -> None:
        self._reports.append(tell)
        if not self._is_woken:  # Waking the loop is a system call, and one will do for a whole burst.
            self._is_woken = True
            _call_in(self._loop, self._take_reports)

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

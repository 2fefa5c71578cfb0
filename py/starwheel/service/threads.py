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
from operator import attrgetter
from types import coroutine
from typing import Any, Self, TypeVar

from starwheel.apps.link import Threads
from starwheel.scheduler.breadcrumb import awaiting
from starwheel.scheduler.live import UnderWay
from starwheel.service.pool import Pool
from starwheel.service.timekeeping import uncollected

T = TypeVar("T")

_FIRST_S, _EACH_S = 0.001, 0.00001  # The most that the scheduler waits for a batch of handlers to begin.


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
    def has_one_task(self) -> bool:
        return len(self._tasks) == 1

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


class _Errand(UnderWay):
    """One call of the operator's code. A burst has thousands, so it gets a future only if it is awaited."""

    __slots__ = (
        "_code",
        "_context",
        "_future",
        "_has_waited",
        "_is_cancelled",
        "_task",
        "_threads",
        "is_async",
    )

    def __init__(self, code: Callable[[], Any], threads: "HandlerThreads") -> None:
        self.ending = None
        self.is_async = inspect.iscoroutinefunction(code)
        self._code = code
        self._threads = threads
        self._future: asyncio.Future[Any] | None = None
        self._task: asyncio.Task[Any] | None = None  # While it is awaited.
        self._has_waited = self._is_cancelled = False

    # On the scheduler's thread

    def start(self) -> Self:
        self._context = copy_context()
        self._threads.hand_over(self)
        return self

    def __await__(self) -> Generator[Any, None, Any]:
        future = self._future = asyncio.get_running_loop().create_future()
        if self.ending:  # Whichever thread comes second sees what the first has done.
            self._settle()
        try:
            return (yield from future)
        except asyncio.CancelledError:
            self._is_cancelled = True
            if task := self._task:
                _call_in(task.get_loop(), self._cancel)
            raise

    def _settle(self) -> None:
        assert self._future and self.ending
        result, error = self.ending
        if self._future.done():
            return
        if error is None:
            self._future.set_result(result)
        else:
            self._future.set_exception(error)

    # On a thread of the pool

    def __call__(self, own: _OwnLoop) -> None:
        if not (awaitable := self._begin()):
            return
        try:
            loop = own.loop
        except OSError as error:  # It needs three files.
            self._end(None, error)
            return
        # These come from a task that the handler has made or cancelled.
        with suppress(asyncio.CancelledError, SystemExit, KeyboardInterrupt):
            loop.run_until_complete(self._finish_and_go_on(awaitable, own))
        own.finish_tasks()

    def _begin(self) -> Awaitable[Any] | None:
        try:
            result = None if self._is_cancelled else self._context.run(self._code)
        except BaseException as error:
            self._end(None, error)
            return None
        if self.is_async and result:
            return result  # type: ignore[no-any-return]
        if result is not None and inspect.isawaitable(result):
            return awaiting(result)
        self._end(result, None)
        return None

    async def _finish_and_go_on(self, awaitable: Awaitable[Any], own: _OwnLoop) -> None:
        """While async handlers leave no trace, they share a task. A turn of the loop for each is slow."""
        task, errand, take_next = asyncio.current_task(), self, self._threads.pool.take_next
        assert task
        await self._finish(awaitable, task)
        while not (errand._has_waited or task.cancelling()) and own.has_one_task:
            if (following := take_next(_is_async)) is None:
                return
            errand = following
            if begun := errand._begin():
                await errand._finish(begun, task)

    @coroutine
    def _finish(self, awaitable: Awaitable[Any], task: "asyncio.Task[Any]") -> Generator[Any, Any, None]:
        self._task, steps = task, awaitable.__await__()
        if self._is_cancelled:
            self._cancel()
        advance: Callable[[Any], Any] = steps.send
        value: Any = None
        while self.ending is None:
            try:
                awaited = self._context.run(advance, value)
            except StopIteration as end:
                self._end(end.value, None)
            except BaseException as error:
                self._end(None, error)
            else:
                self._has_waited = True
                try:
                    advance, value = steps.send, (yield awaited)
                except BaseException as error:
                    advance, value = steps.throw, error
        self._task = None

    def _end(self, result: object, error: BaseException | None) -> None:
        if error is not None and isinstance(error, StopIteration | GeneratorExit):  # No future carries them.
            error = RuntimeError(repr(error))
        self.ending = result, error
        if self._future:
            self._threads.report(self._settle)

    def _cancel(self) -> None:
        if self._task:  # Otherwise it has ended since, and the task may be another's.
            self._task.cancel()


_is_async = attrgetter("is_async")


class HandlerThreads(Threads):
    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._scheduler = threading.get_ident()
        self.pool: Pool[_OwnLoop, _Errand] = Pool(_own_loop)
        self._reports: deque[Callable[[], None]] = deque()
        self._is_woken = False
        self._gathered: list[_Errand] | None = None

    def apart(self, code: Callable[[], Any]) -> Callable[[], Any]:
        return _Errand(code, self).start

    @contextmanager
    def together(self) -> Iterator[None]:
        """They then get the interpreter to themselves, for the moment that they need to begin."""
        gathered: list[_Errand] = []
        self._gathered = gathered
        with uncollected():
            try:
                yield
            finally:
                self._gathered = None
                if gathered:
                    self.pool.put(*gathered)
                    self.pool.let_begin(_FIRST_S + _EACH_S * len(gathered))

    def hand_over(self, errand: _Errand) -> None:
        if self._gathered is None:
            self.pool.put(errand)
        else:
            self._gathered.append(errand)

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
        self.pool.interrupt()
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

    def report(self, tell: Callable[[], None]) -> None:
        self._reports.append(tell)
        if not self._is_woken:  # Waking the loop is a system call, and one will do for a whole burst.
            self._is_woken = True
            _call_in(self._loop, self._take_reports)

    def _take_reports(self) -> None:
        self._is_woken = False
        while self._reports:
            self._reports.popleft()()


def _call_in(loop: asyncio.AbstractEventLoop, callback: Callable[[], object]) -> None:
    with suppress(RuntimeError):  # It has closed, so nobody is waiting.
        loop.call_soon_threadsafe(callback, context=Context())

# The rule of one thread on its way is that of Go's scheduler.
"""Threads enough that no piece of work waits for another, and no more.

Whenever work is queued, one thread is on its way to the queue. It gets there only when the others block or
yield, so quick work is all done by one thread, and each piece that blocks ends up with its own.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Generic, TypeVar

_IDLE_S = 60

T = TypeVar("T")
log = logging.getLogger(__name__)


class Pool(Generic[T]):
    def __init__(self, workplace: Callable[[], AbstractContextManager[T]]) -> None:
        """Each thread has a workplace for as long as it lives, and hands it to each piece of work."""
        self._workplace = workplace
        self._queue: deque[Callable[[T], None]] = deque()
        self._changed = threading.Condition()
        self._idle = 0
        self._one_is_coming = False

    def put(self, work: Callable[[T], None]) -> None:
        with self._changed:
            self._queue.append(work)
            needs_thread = self._call_one()
        if needs_thread:
            self._start_thread()

    def take_next(self, wanted: Callable[[Callable[[T], None]], bool]) -> Callable[[T], None] | None:
        """For a piece of work that can do the next one more cheaply than its thread could."""
        with self._changed:
            if not (self._queue and wanted(self._queue[0])):
                return None
            work, needs_thread = self._queue.popleft(), self._call_one()
        if needs_thread:
            self._start_thread()
        return work

    def _call_one(self) -> bool:
        """Whether a new thread is needed for that."""
        if self._one_is_coming or not self._queue:
            return False
        self._one_is_coming = True
        self._changed.notify()
        return not self._idle

    def _start_thread(self) -> None:
        try:
            threading.Thread(target=self._serve, name="handler", daemon=True).start()
        except RuntimeError as error:
            log.error("Handlers wait for each other, since the system gives no more threads: %s", error)
            with self._changed:
                self._one_is_coming = False

    def _serve(self) -> None:
        with self._workplace() as workplace:
            was_called = True
            while work := self._take(was_called):
                was_called = False
                work(workplace)

    def _take(self, was_called: bool) -> Callable[[T], None] | None:
        with self._changed:
            self._one_is_coming &= not was_called
            while not self._queue:
                self._idle += 1
                in_time = self._changed.wait(_IDLE_S)
                self._idle -= 1
                self._one_is_coming = False
                if not (in_time or self._queue):
                    return None
            work, needs_thread = self._queue.popleft(), self._call_one()
        if needs_thread:
            self._start_thread()
        return work

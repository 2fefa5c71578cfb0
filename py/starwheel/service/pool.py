# The rule of one thread on its way is that of Go's scheduler.
"""Threads enough that no piece of work waits for another, and no more.

Whenever work is queued, one thread is on its way to the queue. It gets there only when the others have
stopped taking from it, so quick work is all done by one thread, and each piece that blocks gets its own.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, Generic, TypeVar

_IDLE_S = 60

T = TypeVar("T")
W = TypeVar("W", bound=Callable[[Any], None])
log = logging.getLogger(__name__)


class Pool(Generic[T, W]):
    def __init__(self, workplace: Callable[[], AbstractContextManager[T]]) -> None:
        """Each thread has a workplace for as long as it lives, and hands it to each piece of work."""
        self._workplace = workplace
        self._queue: deque[W] = deque()
        self._changed = threading.Condition()
        self._idle = 0
        self._one_is_coming = False
        self._has_begun = threading.Event()

    def put(self, *work: W) -> None:
        self._has_begun.clear()
        with self._changed:
            self._queue.extend(work)
            needs_thread = self._call_one()
        if needs_thread:
            self._start_thread()

    def let_begin(self, most_s: float) -> None:
        """Waits until a thread finds nothing more to take, or until `interrupt`."""
        self._has_begun.wait(most_s)

    def interrupt(self) -> None:
        self._has_begun.set()

    def take_next(self, wanted: Callable[[W], bool]) -> W | None:
        """For a piece of work that can do the next one more cheaply than its thread could."""
        try:
            work = self._queue.popleft()
        except IndexError:
            return None
        if not wanted(work):
            self._queue.appendleft(work)  # This thread is about to look again.
            return None
        if not self._one_is_coming:  # No lock: if one is, it calls the next as it arrives.
            self._call_another()
        return work

    def _call_another(self) -> None:
        with self._changed:
            needs_thread = self._call_one()
        if needs_thread:
            self._start_thread()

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
            self._arrive()
            while (work := self.take_next(bool)) or self._wait_for_work():
                if work:
                    work(workplace)

    def _arrive(self) -> None:
        """To join in while the queue moves would call another thread, and that one the next, by hundreds."""
        while waiting := len(self._queue):
            time.sleep(0)
            if len(self._queue) >= waiting:
                break
        with self._changed:
            self._one_is_coming = False

    def _wait_for_work(self) -> bool:
        """False if none comes for a long time."""
        self._has_begun.set()
        with self._changed:
            if self._queue:
                return True
            self._idle += 1
            in_time = self._changed.wait(_IDLE_S)
            self._idle -= 1
        self._arrive()
        return in_time or bool(self._queue)

"""The wheel worker's loop: take commands, post what is due, sleep until the exact next deadline."""

import math
from collections.abc import Callable

from starwheel.ports import Clock
from starwheel.timing.buffer import Op, SharedBuffer
from starwheel.timing.wheel import Wheel

#: A sleep is measured in monotonic time, so a suspend or a clock change is only seen on waking.
LONGEST_SLEEP_MS = 10_000


class Sleeper:
    def __init__(self, buffer: SharedBuffer, clock: Clock, post: Callable[[list[int]], None]) -> None:
        self._buffer = buffer
        self._clock = clock
        self._post = post
        self._wheel = Wheel()

    def run(self) -> None:
        while self.turn():
            pass

    def turn(self) -> bool:
        """One wake-up and the sleep after it. False once told to terminate."""
        reply = False
        for op, token, deadline in self._buffer.drain():
            match op:
                case Op.SCHEDULE:
                    self._wheel.add(token, deadline)
                case Op.CANCEL:
                    self._wheel.remove(token)
                case Op.REPLY:
                    reply = True
                case Op.TERMINATE:
                    return False
        now = self._clock()
        due = self._wheel.pop_due(now)
        ahead = self._wheel.next_deadline()
        until = None if ahead is None else min(ahead, now + LONGEST_SLEEP_MS)
        self._buffer.plan(until)  # Before posting, so that a timer set in answer need not wake this thread.
        if due or reply:
            self._post(due)
        self._buffer.beat(now)
        self._buffer.sleep(math.inf if until is None else min(until - self._clock(), LONGEST_SLEEP_MS))
        return True

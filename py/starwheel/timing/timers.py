"""The timers of one thread. They are the authority: a wheel only says when to look.

Every arming gets a token that is never used again, so it is an id and a generation in one. A token
that has been cancelled since the wheel posted it is simply no longer here.
"""

import itertools
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from starwheel.ports import Clock
from starwheel.timing.link import WorkerLink
from starwheel.timing.wheel import Wheel, slot_of

POLL_MS = 200
_SET_BACK_MS = 100  # A smaller difference between the two clocks is not worth a new arming.

T = TypeVar("T")
log = logging.getLogger(__name__)


class Timers:
    """Timers on the worker's wheel or, while there is no worker, on one that `tick` polls."""

    def __init__(self, clock: Clock, monotonic: Callable[[], float], watch: Callable[[int], object]) -> None:
        """`watch` hears of each new deadline, and sees to it that `tick` or `fire` is called in time."""
        self.clock = clock
        self.on_set_back: list[Callable[[], object]] = []  # Called when the clock goes back under a delay.
        self._monotonic = monotonic
        self._watch = watch
        self._delays: dict[int, float] = {}  # When each ends, in monotonic time.
        self._batches: list[tuple[list[Any], Callable[[list[Any]], object]]] = []
        self._wheel: Wheel | WorkerLink = Wheel()
        self._pending: dict[int, tuple[int, Callable[[Any], object], Any]] = {}
        self._tokens = itertools.count(1)

    def schedule(self, deadline: int, callback: Callable[[T], object], argument: T) -> int:
        token = next(self._tokens)
        self._pending[token] = (deadline, callback, argument)
        self._wheel.add(token, deadline)
        self._watch(deadline)
        return token

    def after(self, delay_ms: int, callback: Callable[[], object]) -> int:
        """In elapsed time. A clock that leaps ahead ends it sooner, since that may have been a suspend."""

        def end(_: None) -> None:
            del self._delays[token]
            callback()

        token = self.schedule(self.clock() + delay_ms, end, None)
        self._delays[token] = self._monotonic() + delay_ms
        return token

    def follow_clock(self) -> None:
        """If the clock has been set back, give each delay the deadline at which it really ends."""
        elapsed = self._monotonic()  # First, so that a hold-up between the readings makes no delay shorter.
        drift, set_back = self.clock() - elapsed, False
        for token, end in self._delays.items():
            deadline, callback, argument = self._pending[token]
            if deadline - (sooner := round(end + drift)) > _SET_BACK_MS:
                self._pending[token], set_back = (sooner, callback, argument), True
                self._wheel.remove(token)
                self._wheel.add(token, sooner)
                self._watch(sooner)
        if set_back:
            for listener in self.on_set_back:
                listener()

    def batching(self, take: Callable[[list[T]], object]) -> Callable[[T], None]:
        """A callback that gathers the arguments of timers that fire together, for one call of `take`."""
        gathered: list[T] = []
        self._batches.append((gathered, take))
        return gathered.append

    def cancel(self, token: int) -> None:
        if self._pending.pop(token, None):
            self._delays.pop(token, None)
            self._wheel.remove(token)

    def tick(self) -> None:
        """Fire whatever is due, without waiting for the worker to say so."""
        now = self.clock()
        if isinstance(self._wheel, Wheel):
            self.fire(self._wheel.pop_due(now))
        else:
            overdue = sorted((timer[0], token) for token, timer in self._pending.items() if timer[0] <= now)
            self.fire(token for _, token in overdue)

    def fire(self, tokens: Iterable[int]) -> None:
        now = self.clock()
        take = self._pending.pop
        for token in tokens:
            timer = take(token, None)
            if timer is None:
                continue
            deadline, callback, argument = timer
            if deadline > now:  # The clock was set back since the wheel looked.
                self._pending[token] = timer
                self._wheel.add(token, deadline)
                continue
            _call_guarded(callback, argument)
        for gathered, take_batch in self._batches:
            if gathered:
                batch = gathered.copy()
                gathered.clear()
                _call_guarded(take_batch, batch)

    def move_to(self, wheel: Wheel | WorkerLink) -> None:
        self._wheel = wheel
        for token, timer in sorted(self._pending.items(), key=lambda item: item[1][0]):
            wheel.add(token, timer[0])

    def next_deadline(self) -> int | None:
        if isinstance(self._wheel, Wheel):
            return self._wheel.next_deadline()
        return min([timer[0] for timer in self._pending.values()], default=None)

    def occupancy(self) -> Counter[int]:
        """How many timers each slot holds."""
        return Counter(slot_of(timer[0]) for timer in self._pending.values())


def _call_guarded(callback: Callable[[T], object], argument: T) -> None:
    """A fault must not keep the other timers from firing, nor the next alarm from being set."""
    try:
        callback(argument)
    except Exception:
        log.exception("A timer's callback failed")

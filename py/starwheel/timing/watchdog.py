"""Keeps the timers running: on the worker when it is well, and by polling when it is not.

Both the poll and the watchdog need an alarm that a hidden tab does not throttle and that does not
depend on the wheel worker. The `Platform` supplies one.
"""

import logging
from collections.abc import Callable
from typing import Protocol

from starwheel.ports import Clock
from starwheel.timing.buffer import SharedBuffer
from starwheel.timing.link import WorkerLink
from starwheel.timing.sleeper import LONGEST_SLEEP_MS
from starwheel.timing.timers import POLL_MS, Timers
from starwheel.timing.wheel import Wheel

GRACE_MS = 250  # How late the worker may be before the page fires a timer itself.
SILENCE_MS = 2_000  # How long the worker has to answer a probe.
JUMP_MS = 5  # A smaller change in drift is rounding.

log = logging.getLogger(__name__)


class Platform(Protocol):
    def monotonic(self) -> float:
        """Milliseconds that agreed with the wall clock when the page loaded, and never jump."""

    def soon(self, callback: Callable[[], None]) -> object: ...

    def set_alarm(self, delay_ms: float) -> None:
        """Call `TimerWatchdog.on_alarm` once after the delay. It replaces the alarm that was set before."""

    def restart_worker(self) -> None:
        """End the wheel worker and start another, which will lead to `TimerWatchdog.attach`."""


class TimerWatchdog:
    def __init__(self, clock: Clock, platform: Platform) -> None:
        self.timers = Timers(clock, platform.monotonic, self._watch)
        self.link: WorkerLink | None = None
        self.drift = 0
        self.replacements = 0
        self._platform = platform
        self._alarm_at: float | None = None
        self._heartbeat_seen = 0
        self._probed_at: float | None = None

    def attach(self, buffer: SharedBuffer) -> None:
        self.link = WorkerLink(buffer, self.timers.clock, self._platform.soon)
        self._heartbeat_seen, self._probed_at = buffer.heartbeat, None
        buffer.drift = self.drift
        self.timers.move_to(self.link)

    def replace_worker(self) -> None:
        log.warning("The wheel worker stopped answering. Polling until its replacement is ready.")
        if self.link:
            self.link.terminate()
        self.link = None
        self.replacements += 1
        self.timers.move_to(Wheel())
        self._platform.restart_worker()
        self._set_alarm(0)

    def on_posted(self, tokens: list[int]) -> None:
        self.timers.fire(tokens)
        if self.link:
            self.link.flush()

    def on_alarm(self) -> None:
        self._alarm_at = None
        self.measure_drift()
        self.timers.follow_clock()  # It may have gone ahead and back since the drift was last measured.
        deadline = self.timers.next_deadline()
        if deadline is None:
            self._probed_at = None
            return
        if not self.link or deadline + GRACE_MS <= self.timers.clock():
            self.timers.tick()
            deadline = self.timers.next_deadline()
        if self.link:
            self._check_heartbeat(self.link)
        if deadline is not None:
            self._watch(deadline)

    def wakes_within(self, span_ms: int) -> bool:
        """Whether a timer may be about to fire. With a worker, that is known without a search."""
        now = self.timers.clock()
        if self.link:
            wait = self.link.buffer.wakes_in(now)
        else:
            wait = None if (deadline := self.timers.next_deadline()) is None else deadline - now
        return wait is not None and wait <= span_ms

    def measure_drift(self) -> None:
        """Wall time minus monotonic time. When it jumps, every sleep under way has the wrong length."""
        wall = self.timers.clock()
        drift = round(wall - self._platform.monotonic())
        # A thread that was held up between the two readings has measured only that.
        if abs(drift - self.drift) >= JUMP_MS and self.timers.clock() - wall <= 1:
            self.drift = drift
            self.timers.follow_clock()
            self.recalibrate()

    def recalibrate(self) -> None:
        if self.link:
            self.link.buffer.drift = self.drift
            self.link.recalibrate()
        self._set_alarm(GRACE_MS if self.link else 0)

    def _check_heartbeat(self, link: WorkerLink) -> None:
        heartbeat, now = link.buffer.heartbeat, self._platform.monotonic()
        if heartbeat != self._heartbeat_seen:
            self._heartbeat_seen, self._probed_at = heartbeat, None
        elif self._probed_at is None:
            # Silence alone proves nothing: after a freeze or a suspend, this alarm may just be first.
            self._probed_at = now
            link.recalibrate()
        elif now - self._probed_at >= SILENCE_MS:
            self.replace_worker()

    def _watch(self, deadline: int) -> None:
        """Make sure that the alarm rings in time for this deadline."""
        now = self.timers.clock()
        if not self.link:
            delay = min(deadline - now, POLL_MS)
        elif self._probed_at is None:
            delay = min(deadline - now, LONGEST_SLEEP_MS) + GRACE_MS
        else:
            delay = min(deadline - now + GRACE_MS, SILENCE_MS)
        delay = max(delay, 0)
        if self._alarm_at is None or self._platform.monotonic() + delay < self._alarm_at - 1:
            self._set_alarm(delay)

    def _set_alarm(self, delay_ms: float) -> None:
        self._alarm_at = self._platform.monotonic() + delay_ms
        self._platform.set_alarm(delay_ms)

"""The page's side of the wheel worker and of the alarm."""

import asyncio
import json
import logging
from collections.abc import Callable
from typing import Any

import js
from pyodide.ffi import JsException, create_proxy

from starwheel.browser.shared_memory import SharedMemory
from starwheel.interop import background, listen, now
from starwheel.model.readings import Timing
from starwheel.timing.buffer import SIZE, SharedBuffer
from starwheel.timing.timers import POLL_MS
from starwheel.timing.watchdog import TimerWatchdog

_REBOOT_MS = 10_000

log = logging.getLogger(__name__)


class Timekeeping:
    def __init__(self) -> None:
        self.watchdog = TimerWatchdog(now, self)
        self.timers = self.watchdog.timers
        self.isolated = bool(js.crossOriginIsolated)
        self.soon: Callable[[Callable[[], None]], object] = asyncio.get_running_loop().call_soon
        self.fired_by_worker = 0
        self._origin = js.performance.timeOrigin
        self._since_origin = js.performance.now.bind(js.performance)
        self._worker: Any = None
        self._on_message = create_proxy(self._posted)
        self._on_error = create_proxy(lambda _event: self.watchdog.replace_worker())
        self._on_frame = create_proxy(self._frame)

        self._alarm = js.Worker.new(js.starwheel.url("worker/alarm.js"))
        listen(self._alarm, "message", lambda _event: self.watchdog.on_alarm())
        for event in ("visibilitychange", "resume"):
            listen(js.document, event, self._recalibrate)
        js.requestAnimationFrame(self._on_frame)
        if self.isolated:
            background(self._adopt(js.starwheel.wheelWorker))
        else:
            log.warning(
                "No SharedArrayBuffer without COOP/COEP headers: polling every %d ms instead.", POLL_MS
            )

    def status(self) -> Timing:
        link = self.watchdog.link
        return Timing(
            mode="worker" if link else "starting" if self.isolated else "fallback",
            drift=link.buffer.drift if link else self.watchdog.drift,
            slots=sorted(self.timers.occupancy().items()),
            heartbeat=link.buffer.heartbeat if link else None,
            beat_time=link.buffer.beat_time if link else None,
            fired_by_worker=self.fired_by_worker,
            replacements=self.watchdog.replacements,
        )

    def monotonic(self) -> float:
        return float(self._origin + self._since_origin())

    def set_alarm(self, delay_ms: float) -> None:
        self._alarm.postMessage(delay_ms)

    def restart_worker(self) -> None:
        if self._worker:
            self._worker.onmessage = self._worker.onerror = None
            self._worker.terminate()
        self._worker = None
        js.starwheel.wheelWorker = js.starwheel.startWorker("wheel")
        background(self._adopt(js.starwheel.wheelWorker))

    async def _adopt(self, worker: Any) -> None:
        try:
            await worker.ready
        except JsException as error:
            log.error("The wheel worker did not start, so the page keeps polling: %s", error)
            worker.terminate()
            self.timers.after(_REBOOT_MS, self.restart_worker)
            return
        memory = js.SharedArrayBuffer.new(SIZE)
        self._worker = worker
        worker.onmessage, worker.onerror = self._on_message, self._on_error
        worker.postMessage(memory)
        self.watchdog.attach(SharedBuffer(SharedMemory(memory)))

    def _posted(self, event: Any) -> None:
        tokens = json.loads(event.data)
        self.fired_by_worker += len(tokens)
        self.watchdog.on_posted(tokens)

    def _recalibrate(self, _event: Any) -> None:
        self.watchdog.measure_drift()
        self.watchdog.recalibrate()

    def _frame(self, _time: float) -> None:
        self.watchdog.measure_drift()
        js.requestAnimationFrame(self._on_frame)

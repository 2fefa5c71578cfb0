"""The few habits of JavaScript that the dashboard and the browser's adapters share."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

import js
from pyodide.ffi import create_proxy, to_js

_running: set["asyncio.Future[Any]"] = set()
_clock_offset = 0

_CLOCKS_AGREE_MS = 3_000  # An HTTP date has whole seconds, and is a little old.


def now() -> int:
    """`Date.now()`, without the cost of a call through a proxy."""
    return round(time.time() * 1000) + _clock_offset


def follow_clock(told: int) -> None:
    """A service's page goes by the service's clock, since it says when it saw what the service recorded."""
    global _clock_offset
    ahead = told - round(time.time() * 1000)
    _clock_offset = ahead if abs(ahead) > _CLOCKS_AGREE_MS else 0


def js_object(**fields: Any) -> Any:
    return to_js(fields, dict_converter=js.Object.fromEntries)


def listen(target: Any, event: str, callback: Callable[[Any], object], capture: bool = False) -> None:
    """For as long as the page lives."""
    target.addEventListener(event, create_proxy(callback), capture)


def start_task(work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
    """Run it now, up to its first wait. A trip through the event loop costs more than a handler's start."""
    return asyncio.Task(work, loop=asyncio.get_running_loop(), eager_start=True)  # type: ignore[call-arg]


def background(work: Coroutine[Any, Any, Any]) -> None:
    task = start_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)

"""The few habits of JavaScript that every adapter needs."""

import asyncio
import time
from collections.abc import Callable, Coroutine
from typing import Any

import js
from pyodide.ffi import create_once_callable, create_proxy, to_js

#: Held by the one Soroban worker that may sign and send.
SUBMITTER_LOCK = "starwheel-submitter"

_running: set["asyncio.Future[Any]"] = set()


def now() -> int:
    """`Date.now()`, without the cost of a call through a proxy."""
    return round(time.time() * 1000)


def js_object(**fields: Any) -> Any:
    return to_js(fields, dict_converter=js.Object.fromEntries)


def listen(target: Any, event: str, callback: Callable[[Any], object], capture: bool = False) -> None:
    """For as long as the page lives."""
    target.addEventListener(event, create_proxy(callback), capture)


def new_future() -> "asyncio.Future[Any]":
    """Pyodide's `create_future` adds a callback of its own, and so a trip through the event loop."""
    return asyncio.Future(loop=asyncio.get_running_loop())


def start_task(work: Coroutine[Any, Any, Any]) -> "asyncio.Task[Any]":
    """Run it now, up to its first wait. A trip through the event loop costs more than a handler's start."""
    return asyncio.Task(work, loop=asyncio.get_running_loop(), eager_start=True)  # type: ignore[call-arg]


def background(work: Coroutine[Any, Any, Any]) -> None:
    task = start_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)


async def hold_lock(name: str) -> Callable[[], object]:
    """Wait for a Web Lock. It is kept until the result is called, or until this page or worker ends."""
    granted, released = new_future(), js.Promise.withResolvers()

    def keep(_lock: Any) -> Any:
        granted.set_result(None)
        return released.promise

    request = asyncio.ensure_future(js.navigator.locks.request(name, create_once_callable(keep)))
    await asyncio.wait([granted, request], return_when=asyncio.FIRST_COMPLETED)
    if request.done():
        request.result()  # Raises the browser's refusal.
    return lambda: released.resolve()


async def until_free(name: str) -> None:
    """Wait until whoever holds a Web Lock has let go of it, or has ended."""
    await js.navigator.locks.request(name, create_once_callable(lambda _lock: None))

"""Web Locks, which the browser takes back when their page or worker ends."""

import asyncio
from collections.abc import Callable
from typing import Any

import js
from pyodide.ffi import create_once_callable

from starwheel.ports import new_future

#: Held by the one Soroban worker that may sign and send.
SUBMITTER_LOCK = "starwheel-submitter"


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

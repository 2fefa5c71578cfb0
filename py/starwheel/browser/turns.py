"""Makes Pyodide's event loop take turns with the browser's other work.

Pyodide posts itself a message for each `call_soon`, and each message runs every callback that waits. Work
that yields again and again thus builds a backlog of messages, and behind it the wheel's message and storage's
replies wait for hundreds of milliseconds. Here only one message is out at a time.
"""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import Context
from typing import Any


def take_turns() -> None:
    loop = asyncio.get_event_loop()
    loop.call_soon = _Turns(loop).call_soon  # type: ignore[method-assign,assignment]


class _Turns:
    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._ready: deque[asyncio.Handle] = deque()
        self._is_planned = False

    def call_soon(
        self, callback: Callable[..., object], *args: Any, context: Context | None = None
    ) -> asyncio.Handle:
        self._ready.append(handle := asyncio.Handle(callback, args, self._loop, context))
        if not self._is_planned:
            self._plan()
        return handle

    def _plan(self) -> None:
        self._is_planned = True
        self._loop.call_later(0, self._take, context=Context())

    def _take(self) -> None:
        try:
            for _ in range(len(self._ready)):
                if not (handle := self._ready.popleft()).cancelled():
                    handle._run()
        finally:
            self._is_planned = False
            if self._ready:
                self._plan()

"""One WebSocket to the service, as something to read from until it ends."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import js
from pyodide.ffi import create_proxy


class Socket:
    def __init__(self, path: str, greeting: str) -> None:
        self.quiet_beats = 0  # Its owner counts them, and anything that arrives starts the count again.
        self._greeting = greeting
        self._inbox: asyncio.Queue[str | None] = asyncio.Queue()
        self._listener = create_proxy(self._hear)
        self._socket = js.WebSocket.new(js.URL.new(path, js.location.href).href.replace("http", "ws", 1))
        self._socket.onopen = self._socket.onmessage = self._socket.onclose = self._listener
        self._closed = False

    async def __aiter__(self) -> AsyncIterator[str]:
        while (text := await self._inbox.get()) is not None:
            yield text

    def send(self, text: str) -> None:
        if self._socket.readyState == js.WebSocket.OPEN:
            self._socket.send(text)

    def close(self) -> None:
        """At once. The browser would wait for the other end to agree, which a dead one never does."""
        if not self._closed:
            self._closed = True
            self._socket.onopen = self._socket.onmessage = self._socket.onclose = None
            self._socket.close()
            self._listener.destroy()
            self._inbox.put_nowait(None)

    def _hear(self, event: Any) -> None:
        match event.type:
            case "message":
                self.quiet_beats = 0
                self._inbox.put_nowait(event.data)
            case "open":
                self.send(self._greeting)
            case "close":
                self._inbox.put_nowait(None)

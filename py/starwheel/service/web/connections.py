"""Takes connections, and bounds those that have shown no token.

When there are too many, the oldest goes and not the newest. So whoever holds connections open, silent or in
the middle of a TLS handshake, never keeps out somebody who has a token.
"""

import asyncio
import logging
import socket
import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass

from aiohttp import web
from aiohttp.http import HttpProcessingError

MAX_STRANGERS = 256
IDLE_S = 20  # For a handshake, for a request's head, and between two requests.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Connection:
    socket: socket.socket
    opening: "asyncio.Task[asyncio.Transport | None]"

    def drop(self) -> None:
        if not self.opening.cancel() and (transport := self.opening.result()):
            transport.abort()


class Connections:
    def __init__(self) -> None:
        self._strangers: dict[web.RequestHandler, _Connection] = {}  # Oldest first.

    @asynccontextmanager
    async def serving(
        self, app: web.Application, listener: socket.socket, tls: ssl.SSLContext | None
    ) -> AsyncIterator[None]:
        runner = web.AppRunner(
            app,
            access_log=None,
            logger=_unless_malformed(),
            keepalive_timeout=IDLE_S,
            shutdown_timeout=1,
            auto_decompress=False,
        )
        await runner.setup()
        assert runner.server
        accepting = asyncio.create_task(self._accept(runner.server, listener, tls))
        try:
            yield
        finally:
            accepting.cancel()
            await asyncio.wait([accepting])
            listener.close()
            await runner.cleanup()

    @contextmanager
    def vouched_for(self, request: web.Request) -> Iterator[None]:
        connection = self._strangers.pop(request.protocol, None)
        try:
            yield
        finally:
            if connection:
                self._strangers[request.protocol] = connection

    async def _accept(self, server: web.Server, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        listener.setblocking(False)
        while True:
            try:
                accepted, _ = await asyncio.get_running_loop().sock_accept(listener)
            except ConnectionError:
                continue
            except OSError as error:
                log.warning("Cannot take a connection: %s.", error.strerror)
                await asyncio.sleep(1)
                continue
            self._make_room()
            protocol = server()
            opening = asyncio.create_task(_open(protocol, accepted, tls))
            self._strangers[protocol] = _Connection(accepted, opening)
            await asyncio.sleep(0)  # A flood would otherwise never give the jobs a turn.

    def _make_room(self) -> None:
        self._strangers = {key: each for key, each in self._strangers.items() if each.socket.fileno() >= 0}
        while len(self._strangers) >= MAX_STRANGERS:
            self._strangers.pop(next(iter(self._strangers))).drop()


async def _open(
    protocol: web.RequestHandler, accepted: socket.socket, tls: ssl.SSLContext | None
) -> asyncio.Transport | None:
    with suppress(OSError):  # A handshake that fails is the client's affair.
        transport, _ = await asyncio.get_running_loop().connect_accepted_socket(
            lambda: protocol, accepted, ssl=tls, ssl_handshake_timeout=IDLE_S if tls else None
        )
        return transport
    return None


def _unless_malformed() -> logging.Logger:
    """aiohttp logs what it cannot parse, which would let anybody fill the log, and may quote a token."""
    logger = log.getChild("aiohttp")
    logger.addFilter(
        lambda record: not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
    )
    return logger

"""The dashboard's WebSocket: the messages of `api.replication`, as text."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus

from aiohttp import WSCloseCode, WSMessage, WSMsgType, web

from starwheel.api.replication import (
    Answer,
    Ask,
    Commit,
    Foreign,
    Hello,
    Message,
    Snapshot,
    read_message,
    write_message,
)
from starwheel.api.replies import reply_of
from starwheel.api.server.gateway import Gateway
from starwheel.errors import Refused
from starwheel.jobfiles import MAX_FILE_BYTES
from starwheel.model.audit import Caller
from starwheel.model.codec import dumps
from starwheel.service.home import Service
from starwheel.service.web.access import Access, Grant
from starwheel.service.web.exchange import SMALL_BODY, TurnedAway
from starwheel.service.web.guard import GRANT, Bound, require_origin

MAX_SOCKETS = 32  # For one token.
MAX_ASKS = 256  # Unanswered, on one socket.
MAX_BEHIND = 50_000  # Records that wait for one socket. Then it is dropped, and its page starts afresh.

ACCESS_ENDED = 4401
PING_S = 40  # Proxies drop a socket that is silent for a minute.

_CLOSE_S = 1
_RECORDS_PER_SLICE = 200


class _Outgoing:
    """A message that is encoded once, however many sockets send it."""

    def __init__(self, message: Message) -> None:
        self.message = message
        self.weight = 1 + (len(message.records) if isinstance(message, Snapshot | Commit) else 0)
        self._encoding: asyncio.Task[bytes] | None = None

    async def encoded(self) -> bytes:
        self._encoding = self._encoding or asyncio.create_task(self._encode())
        return await asyncio.shield(self._encoding)

    async def _encode(self) -> bytes:
        if not isinstance(message := self.message, Snapshot | Commit):
            return write_message(message).encode()
        slices = []
        for first in range(0, len(message.records), _RECORDS_PER_SLICE):
            slices.append(dumps(message.records[first : first + _RECORDS_PER_SLICE])[1:-1].encode())
            await asyncio.sleep(0)  # A job may be due.
        before, _, after = write_message(replace(message, records=[])).encode().partition(b"[]")
        return b"".join([before, b"[", b",".join(slices), b"]", after])


class _Line:
    """One socket, with what waits to go out on it."""

    def __init__(self, socket: web.WebSocketResponse, gateway: Gateway, caller: Caller) -> None:
        self._socket = socket
        self._gateway = gateway
        self._caller = caller
        self._outbox: asyncio.Queue[_Outgoing] = asyncio.Queue()
        self._behind = 0
        self._asks: set[str] = set()
        self._awaits_snapshot = False
        self.ending: asyncio.Future[int] = asyncio.get_running_loop().create_future()  # With a close code.

    def end(self, code: int) -> None:
        if not self.ending.done():
            self.ending.set_result(code)

    def post(self, outgoing: _Outgoing) -> None:
        if self._behind > MAX_BEHIND:
            self.end(WSCloseCode.TRY_AGAIN_LATER)
        if not self.ending.done():
            self._behind += outgoing.weight
            self._outbox.put_nowait(outgoing)

    async def write(self) -> None:
        with suppress(ConnectionError):
            while True:
                outgoing = await self._outbox.get()
                await self._socket.send_frame(await outgoing.encoded(), WSMsgType.TEXT)
                self._behind -= outgoing.weight
                if isinstance(outgoing.message, Answer):
                    self._asks.discard(outgoing.message.id)

    async def read(self) -> None:
        async for frame in self._socket:
            if self.ending.done():
                return
            if message := _from_client(frame):
                self._receive(message)
            else:
                self.end(WSCloseCode.UNSUPPORTED_DATA)
            await asyncio.sleep(0)  # Frames that have arrived are read without a pause.

    def _receive(self, message: Hello | Ask | Foreign) -> None:
        if isinstance(message, Hello):
            if self._awaits_snapshot:
                return
            self._awaits_snapshot = True
        elif isinstance(message, Ask) and message.id not in self._asks:
            if len(self._asks) >= MAX_ASKS:
                refusal = Refused(f"A page can have at most {MAX_ASKS} requests under way. Try again.")
                self._reply(Answer(message.id, reply_of(refusal)))
                return
            self._asks.add(message.id)
        self._gateway.receive(message, self._reply, self._caller)

    def _reply(self, message: Message) -> None:
        self._awaits_snapshot &= not isinstance(message, Snapshot)
        self.post(_Outgoing(message))


def _from_client(frame: WSMessage) -> Hello | Ask | Foreign | None:
    if frame.type is not WSMsgType.TEXT:
        return None
    try:
        message = read_message(frame.data)
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    match message:
        case Hello() | Foreign():
            return message
        case Ask(id=str(), name=str()) if len(message.id) <= 200:
            return message
    return None


class Sockets:
    def __init__(self, service: Service, access: Access) -> None:
        self._gateway = service.leader.gateway
        self._access = access
        self._bound = Bound(MAX_SOCKETS, "open dashboards")
        self._lines: set[_Line] = set()
        service.audience.add(self._broadcast)

    def routes(self) -> list[web.RouteDef]:
        return [web.get("/api/socket", self._open, allow_head=False)]

    async def close(self, _: web.Application) -> None:
        for line in self._lines:
            line.end(WSCloseCode.GOING_AWAY)

    def _broadcast(self, message: Message) -> None:
        outgoing = _Outgoing(message)
        for line in self._lines:
            line.post(outgoing)

    async def _open(self, request: web.Request) -> web.WebSocketResponse:
        require_origin(request)
        grant = request[GRANT]
        most = MAX_FILE_BYTES if grant.caller.may_change else SMALL_BODY
        socket = web.WebSocketResponse(heartbeat=PING_S, compress=False, max_msg_size=most)
        if not socket.can_prepare(request):
            message = "This is a WebSocket. A proxy must pass on the headers Upgrade and Connection."
            raise TurnedAway(HTTPStatus.UPGRADE_REQUIRED, message)
        with self._bound.one_for(grant):
            await socket.prepare(request)
            code = await self._converse(_Line(socket, self._gateway, grant.caller), grant)
            transport, closing = request.transport, asyncio.create_task(socket.close(code=code))
            await asyncio.wait([closing], timeout=_CLOSE_S)
            if transport and (closing.cancel() or closing.cancelled()):  # It is not being read.
                transport.abort()
        return socket

    async def _converse(self, line: _Line, grant: Grant) -> int:
        work = [
            (self._access.ended(grant), ACCESS_ENDED),
            (line.read(), WSCloseCode.OK),
            (line.write(), WSCloseCode.OK),
        ]
        tasks = {asyncio.create_task(each): code for each, code in work}
        self._lines.add(line)
        try:
            for task in tasks:
                task.add_done_callback(lambda ended: line.end(tasks[ended]))
            return await line.ending
        finally:
            self._lines.discard(line)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

"""A standby's web server. It checks the names by which it is asked, and hands all else to the leader."""

import asyncio
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from typing import Any, Protocol

import aiohttp
from aiohttp import WSCloseCode, WSMsgType, web
from multidict import CIMultiDict
from yarl import URL

from starwheel.jobfiles import MAX_FILE_BYTES
from starwheel.model.reasons import Problem, Reason
from starwheel.service.web.address import Address, Peer
from starwheel.service.web.connections import Connections
from starwheel.service.web.exchange import TurnedAway
from starwheel.service.web.guard import check_names, refusing
from starwheel.service.web.sockets import PING_S

_MARK = "Starwheel-Forwarded"
_PASSED_ON = ("Authorization", "Cookie", "Content-Type", "Content-Length", "Idempotency-Key", "Accept")
_OF_ONE_HOP = ("Connection", "Keep-Alive", "Transfer-Encoding")
_HEALTH_S = 3

_Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


class Standings(Protocol):
    leader: Peer | None
    lack: Reason
    changed: asyncio.Event


@asynccontextmanager
async def forwarding(
    standings: Standings, address: Address, listener: socket.socket, headers: Mapping[str, str]
) -> AsyncIterator[None]:
    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        for name, value in {**headers, "Cache-Control": "no-store"}.items():
            response.headers.setdefault(name, value)

    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=True),
        cookie_jar=aiohttp.DummyCookieJar(),  # Or one visitor's session would be the next one's.
        timeout=aiohttp.ClientTimeout(connect=5),
        auto_decompress=False,
        skip_auto_headers=["Accept-Encoding"],
    ) as session:
        connections, app = Connections(), web.Application(middlewares=[refusing])
        forwarder = _Forwarder(standings, address, session, connections)
        app.add_routes([web.route("*", "/{path:.*}", forwarder.handle)])
        app.on_response_prepare.append(add_headers)
        app.on_shutdown.append(forwarder.close)
        async with connections.serving(app, listener, address.tls.context if address.tls else None):
            yield


class _Forwarder:
    def __init__(
        self, standings: Standings, address: Address, session: aiohttp.ClientSession, connections: Connections
    ) -> None:
        self._standings = standings
        self._address = address
        self._session = session
        self._connections = connections

    async def close(self, _: web.Application) -> None:
        self._standings.changed.set()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        check_names(self._address, request)
        if request.path != "/healthz":
            try:
                return await self._while_it_leads(request)
            except TurnedAway as away:
                if request.path != "/":
                    raise
                # For a person, whose browser then opens the dashboard once it can.
                return web.Response(status=away.status, text=f"{away}\n", headers={"Refresh": "2"})
        with suppress(TurnedAway, TimeoutError):
            return await asyncio.wait_for(self._while_it_leads(request), _HEALTH_S)
        return web.Response(status=HTTPStatus.SERVICE_UNAVAILABLE, text="unhealthy\n")

    async def _while_it_leads(self, request: web.Request) -> web.StreamResponse:
        leader = self._standings.leader
        page = web.WebSocketResponse(heartbeat=PING_S, compress=False, max_msg_size=MAX_FILE_BYTES)
        if leader is None or _MARK in request.headers:
            # Nobody has shown a token yet, so the cause stays in the log.
            is_down = self._standings.lack.code is Problem.DATABASE_DOWN
            raise _unavailable(Problem.DATABASE_SILENT() if is_down else Problem.NO_LEADER())
        is_socket = page.can_prepare(request)
        work = self._relay(request, leader, page) if is_socket else self._exchange(request, leader)
        answer, change = asyncio.ensure_future(work), asyncio.ensure_future(self._standings.changed.wait())
        try:
            await asyncio.wait([answer, change], return_when=asyncio.FIRST_COMPLETED)
            if answer.done():
                return answer.result()
        except aiohttp.ClientConnectorError:
            raise _unavailable(Problem.LEADER_UNREACHABLE(machine=leader.machine)) from None
        except (aiohttp.ClientError, ConnectionError, TimeoutError):
            pass
        finally:
            answer.cancel()
            change.cancel()
        if page.prepared:  # The page connects again, and sends its commands again under their ids.
            await page.close(code=WSCloseCode.GOING_AWAY)
            return page
        raise TurnedAway(HTTPStatus.BAD_GATEWAY, Problem.LEADER_SILENT())

    async def _exchange(self, request: web.Request, leader: Peer) -> web.Response:
        body = request.content if request.body_exists else None
        async with self._session.request(
            request.method, data=body, allow_redirects=False, **self._toward(leader, request)
        ) as reply:
            headers = CIMultiDict(
                (name, text) for name, text in reply.headers.items() if name not in _OF_ONE_HOP
            )
            return web.Response(status=reply.status, headers=headers, body=await reply.read())

    async def _relay(
        self, request: web.Request, leader: Peer, page: web.WebSocketResponse
    ) -> web.StreamResponse:
        try:
            upstream = await self._session.ws_connect(
                heartbeat=PING_S, max_msg_size=0, **self._toward(leader, request)
            )
        except aiohttp.WSServerHandshakeError as refusal:
            return web.Response(status=refusal.status)
        with self._connections.vouched_for(request):
            async with upstream:
                await page.prepare(request)
                ways = [asyncio.ensure_future(_pump(*ends)) for ends in ((page, upstream), (upstream, page))]
                try:
                    await asyncio.wait(ways, return_when=asyncio.FIRST_COMPLETED)
                finally:
                    for way in ways:
                        way.cancel()
                code = upstream.close_code
                await page.close(
                    code=code if code and code != WSCloseCode.ABNORMAL_CLOSURE else WSCloseCode.GOING_AWAY
                )
        return page

    def _toward(self, leader: Peer, request: web.Request) -> dict[str, Any]:
        if not (contact := leader.contact_from(socket.gethostname(), str(self._address.url))):
            raise _unavailable(Problem.NO_WAY_TO_LEADER(machine=leader.machine))
        headers = {name: request.headers[name] for name in _PASSED_ON if name in request.headers}
        headers |= {_MARK: "1"} | ({"Origin": leader.origin} if "Origin" in request.headers else {})
        pin = aiohttp.Fingerprint(bytes.fromhex(contact.fingerprint)) if contact.fingerprint else True
        url = URL(contact.url).with_path(request.rel_url.raw_path, encoded=True).with_query(request.query)
        return {"url": url, "headers": headers, "ssl": pin}


async def _pump(source: _Socket, sink: _Socket) -> None:
    with suppress(ConnectionError):
        async for frame in source:
            if frame.type is not WSMsgType.TEXT:
                return
            await sink.send_str(frame.data)


def _unavailable(cause: Reason) -> TurnedAway:
    return TurnedAway(HTTPStatus.SERVICE_UNAVAILABLE, cause, {"Retry-After": "2"})

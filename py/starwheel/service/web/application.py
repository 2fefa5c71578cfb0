"""Puts the routes behind the guard, and serves them."""

import socket
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager

from aiohttp import web

from starwheel.service.home import Service
from starwheel.service.web.access import Access
from starwheel.service.web.address import Address
from starwheel.service.web.connections import Connections
from starwheel.service.web.guard import Guard, refusing
from starwheel.service.web.http_api import HttpApi
from starwheel.service.web.signing_in import SigningIn
from starwheel.service.web.sockets import Sockets


def serving(
    service: Service,
    access: Access,
    address: Address,
    listener: socket.socket,
    *,
    version: str,
    headers: Mapping[str, str],
    more_routes: Sequence[web.RouteDef],
) -> AbstractAsyncContextManager[None]:
    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(headers)
        response.headers.setdefault("Cache-Control", "no-store")

    connections, sockets = Connections(), Sockets(service, access)
    guard = Guard(address, access, connections)
    app = web.Application(middlewares=[refusing, guard.check])
    app.add_routes(SigningIn(service, access, guard, version=version, https=address.is_https).routes())
    app.add_routes(sockets.routes())
    app.add_routes(HttpApi(service.leader, guard).routes())
    app.add_routes(more_routes)
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(sockets.close)
    return connections.serving(app, listener, address.tls.context if address.tls else None)

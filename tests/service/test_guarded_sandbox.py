"""What a viewer may ask of a service's sandbox."""

import asyncio
from types import SimpleNamespace
from unittest.mock import AsyncMock

from aiohttp import web
from aiohttp.test_utils import TestClient, TestServer

from starwheel.host.guarded_sandbox import GuardedSandbox
from starwheel.service.web.access import Grant
from starwheel.service.web.guard import GRANT, refusing
from starwheel.service.web.tokens import Token


@web.middleware
async def as_a_viewer(request, handler):
    request[GRANT] = Grant(Token("viewer", "viewer", 0), "key")
    return await handler(request)


async def statuses_of(*methods):
    app = web.Application(middlewares=[refusing, as_a_viewer])
    app.add_routes(GuardedSandbox(SimpleNamespace(rpc=AsyncMock(return_value={}))).routes())
    async with TestClient(TestServer(app)) as client:
        return [(await client.post("/rpc", json={"method": method})).status for method in methods]


def test_a_viewer_reads_events_and_sends_nothing():
    assert asyncio.run(statuses_of("getEvents", "getHealth", "sendTransaction")) == [200, 200, 403]

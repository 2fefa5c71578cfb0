"""A standby's web server, before a leader that does what the test needs."""

import asyncio
from contextlib import asynccontextmanager
from functools import wraps
from ipaddress import ip_address
from types import SimpleNamespace

import aiohttp
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from starwheel.model.reasons import Problem
from starwheel.service.web import forwarding
from starwheel.service.web.address import Address
from support.waiting import free_port

LOOPBACK = ip_address("127.0.0.1")


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def standby_of(handler):
    async with RawTestServer(handler) as leader:
        peer = Address(LOOPBACK, leader.port).as_peer("")
        standings = SimpleNamespace(leader=peer, lack=Problem.NO_LEADER(), changed=asyncio.Event())
        address = Address(LOOPBACK, free_port())
        async with (
            forwarding.forwarding(standings, address, address.take(), {}),
            aiohttp.ClientSession(address.url) as client,
        ):
            yield client


async def deaf(request):
    await (line := web.WebSocketResponse(autoping=False)).prepare(request)
    async for _ in line:
        pass
    return line


@in_a_loop
async def test_a_socket_is_not_compressed_as_the_leaders_is_not():
    async with standby_of(deaf) as client, client.ws_connect("/api/socket", compress=15) as page:
        assert not page.compress


@in_a_loop
async def test_a_socket_ends_once_the_leader_is_out_of_reach(monkeypatch):
    monkeypatch.setattr(forwarding, "PING_S", 1)
    async with standby_of(deaf) as client, client.ws_connect("/api/socket") as page:
        assert (await page.receive(20)).data == aiohttp.WSCloseCode.GOING_AWAY


@in_a_loop
async def test_a_proxy_before_the_leader_is_not_asked_to_compress_for_a_client_that_cannot_read_that():
    async def echo(request):
        return web.Response(text=request.headers.get("Accept-Encoding", "none"))

    async with standby_of(echo) as client, client.get("/", skip_auto_headers=["Accept-Encoding"]) as reply:
        assert await reply.text() == "none"

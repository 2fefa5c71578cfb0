"""A standby's web server, before a leader that does what the test needs."""

import asyncio
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import wraps
from ipaddress import ip_address
from types import SimpleNamespace

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from starwheel.model.reasons import Problem
from starwheel.service.web import forwarding
from starwheel.service.web.address import Address, Tls
from support.waiting import free_port

LOOPBACK = ip_address("127.0.0.1")


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def standby_of(handler, **changed):
    async with RawTestServer(handler) as leader:
        peer = replace(Address(LOOPBACK, leader.port).as_peer(""), **changed)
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


@pytest.mark.parametrize("listen", ["0.0.0.0", "192.0.2.1"])
def test_a_token_leaves_the_machine_only_under_tls(listen):
    """Nothing is connected to."""
    front = "https://front.invalid"
    address = Address(ip_address(listen), 8418, public=URL(front))
    plain = address.as_peer("192.0.2.1")
    assert plain.contact_from("other", "https://other.invalid").url == front
    assert plain.contact_from("other", front) is None
    near = plain.contact_from(plain.machine, front)
    assert (near and near.url) == ("http://127.0.0.1:8418" if listen == "0.0.0.0" else None)
    pinned = replace(address, tls=Tls(None, "ab")).as_peer("192.0.2.1").contact_from("other", front)
    assert (pinned.url, pinned.fingerprint) == ("https://192.0.2.1:8418", "ab")


@in_a_loop
async def test_a_standby_with_no_safe_way_to_the_leader_says_what_it_needs():
    async with standby_of(deaf, machine="another") as client, client.get("/api/jobs") as reply:
        assert reply.status == 503 and "--tls-cert" in await reply.text()

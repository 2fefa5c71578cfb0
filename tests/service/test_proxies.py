"""What the service's requests take from its environment: a proxy, and no login."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from starwheel.apps.web import Request
from starwheel.service.fetching import ServiceWeb
from starwheel.service.http_sessions import proxy_for
from starwheel.service.messenger import ServiceMessenger
from starwheel.service.outbound import Outbound


async def by_the_scheduler(url):
    outbound = Outbound({}, None)
    try:
        await outbound.exchange("POST", url, "{}")
    finally:
        await outbound.close()


async def by_a_handler(url):
    await ServiceWeb().send(Request("GET", url, {}, None))


SENDERS = pytest.mark.parametrize("send", [by_the_scheduler, by_a_handler])


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    for name in ("http_proxy", "https_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    proxy_for.cache_clear()
    yield
    proxy_for.cache_clear()


def heard(send):
    """The request that a server on loopback gets, when `send` is given that server's URL."""
    requests = []

    async def note(request):
        requests.append(request)
        return web.Response()

    async def scenario():
        async with RawTestServer(note) as server:
            await send(str(server.make_url("/")))

    asyncio.run(scenario())
    [request] = requests
    return request


@SENDERS
def test_the_login_in_netrc_is_sent_to_nobody(send, monkeypatch, tmp_path):
    (tmp_path / "netrc").write_text("default login ada password for-another-server\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    assert "Authorization" not in heard(send).headers


@SENDERS
def test_a_request_goes_through_the_proxy_with_its_login(send, monkeypatch):
    async def through(proxy):
        monkeypatch.setenv("http_proxy", proxy.replace("//", "//ada:pass@"))
        await send("http://127.0.0.2:9/hook")

    request = heard(through)
    assert str(request.url) == "http://127.0.0.2:9/hook"
    assert request.headers["Proxy-Authorization"] == "Basic YWRhOnBhc3M="


def test_this_machine_and_the_hosts_in_no_proxy_are_reached_directly(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://plain.test:3128")
    monkeypatch.setenv("HTTPS_PROXY", "secure.test:3128")
    monkeypatch.setenv("NO_PROXY", "inside.test")
    assert str(proxy_for("https", "rpc.test")) == "http://secure.test:3128"
    for host in ("rpc.inside.test", "localhost", "127.0.0.1", "::1"):
        assert proxy_for("http", host) is None


def test_the_proxy_is_chosen_again_after_a_redirect(monkeypatch):
    async def redirect(request):
        raise web.HTTPFound("http://127.0.0.2:9/moved")

    async def through(proxy):
        monkeypatch.setenv("http_proxy", proxy)
        async with RawTestServer(redirect) as near:
            await by_a_handler(str(near.make_url("/")))

    assert str(heard(through).url) == "http://127.0.0.2:9/moved"


def test_apprise_is_given_no_login_from_the_home_folder(monkeypatch, tmp_path):
    (tmp_path / ".netrc").write_text("default login ada password for-another-server\n")
    (tmp_path / ".netrc").chmod(0o600)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("NETRC", "")  # So that it is put back afterwards.
    monkeypatch.delenv("NETRC")

    async def alert(url):
        assert await ServiceMessenger(None, {"chat": url.replace("http", "json")}).announce("chat", "A", "B")

    assert "Authorization" not in heard(alert).headers

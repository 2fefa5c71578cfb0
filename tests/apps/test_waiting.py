"""`starwheel.sleep` and `starwheel.fetch`, in virtual time and in both homes."""

import asyncio
import json

import pytest

import starwheel
from starwheel import Refused
from starwheel.apps import registry
from starwheel.apps.web import Response
from support.app_tab import PYTHON_DOOR, AppTab
from support.waiting import free_port, until
from support.website import Website
from support.world import HOUR, SECOND, START, World, virtual

HANDLERS = """
import asyncio, json, time
import starwheel

app = starwheel.app("test")
found = []

async def seen(url, **options):
    try:
        reply = await starwheel.fetch(url + "?key=hidden", **options)
        return reply.json() + [reply.headers["x-answer"]] if reply.status == 200 else [reply.ok, reply.text]
    except starwheel.FetchFailed as failure:
        return str(failure)

@app.handler
async def browse(job, site, nobody):
    await starwheel.sleep(0.01)
    requests = {
        "get": seen(f"{site}/echo", headers={"X-Key": "k"}),
        "json": seen(f"{site}/echo", json=[2**70]),
        "text": seen(f"{site}/echo", body="é", method="put"),
        "bytes": seen(f"{site}/echo", body=b"\\xff", headers={"Content-Type": "a/b"}),
        "key away": seen(f"{site}/away", headers={"X-Key": "k"}),
        "body away": seen(f"{site}/away", body="hidden"),
        "slow": seen(f"{site}/slow", timeout=2),
        "nobody": seen(nobody),
    } | {path: seen(f"{site}/{path}") for path in ("moved", "empty", "missing", "huge", "private")}
    found.append(dict(zip(requests, await asyncio.gather(*requests.values()))))
    print("found", json.dumps(found[0]), flush=True)

@app.handler
async def race(job):
    async def count(sleep):
        for _ in range(10):
            await sleep(0.05)
            found.append(sleep.__module__)

    slow = asyncio.create_task(count(asyncio.sleep))
    await count(starwheel.sleep)
    slow.cancel()
"""

GOT = ["GET", None, None, "", "42"]
NOT_FOLLOWED = (
    "The server answered with a redirect, which headers and a body do not follow. Give the final URL."
)
IN_BOTH_HOMES = {
    "get": ["GET", None, "k", "", "42"],
    "json": ["POST", "application/json", None, f"[{2**70}]".encode().hex(), "42"],
    "text": ["PUT", "text/plain;charset=utf-8", None, "c3a9", "42"],
    "bytes": ["POST", "a/b", None, "ff", "42"],
    "slow": "There was no whole reply within 2 s.",
    "moved": GOT,
    "key away": NOT_FOLLOWED,
    "body away": NOT_FOLLOWED,
    "empty": [True, ""],
    "missing": [False, "Pas là"],
    "huge": "The reply is longer than 10,000,000 bytes.",
}


def nobody():
    return f"http://127.0.0.1:{free_port()}/"


def test_fetching_in_a_service(service):
    with Website() as site:
        start = f"app.on_start(lambda: app.task(time.time() * 1000, browse, {[site.url, nobody()]}))"
        found = json.loads(
            service(handlers=HANDLERS + start, sandbox=False).wait_for_output("found (.*)\n")[1]
        )
        assert site.hung_up.wait(30)
    failure = "The request failed with ClientConnectorError."
    assert found == IN_BOTH_HOMES | {"private": GOT, "nobody": failure}


@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_fetching_and_sleeping_in_a_hidden_tab(name, serve, request):
    server = serve(handlers=PYTHON_DOOR + HANDLERS, sandbox=False)
    page = AppTab(request.getfixturevalue(name).open(server.url))
    page.wait_for_worker()
    page.tab.hide()
    with Website() as site:
        page.python(f"app.task(js.Date.now(), browse, {[site.url, nobody()]}); None")
        [found] = until(lambda: page.python("found"))
        assert site.hung_up.wait(30)
    assert "(CORS)" in found["private"] and "127.0.0.1" not in found["private"]
    assert found == IN_BOTH_HOMES | dict.fromkeys(["private", "nobody"], found["private"])

    page.python("found.clear(); app.task(js.Date.now(), race, name='race'); None")
    page.wait_for_runs("race")
    woken = page.python("found")
    assert woken.count("starwheel") == 10 and len(woken) <= 15  # Unthrottled, both would wake ten times.


@virtual
async def test_a_sleep_is_never_early_and_leaves_no_timer_when_it_is_cut_short(monkeypatch):
    world, woken = World(), []
    page = await world.load()
    monkeypatch.setattr(registry, "APPS", page.apps)

    async def nap(job, seconds):
        await starwheel.sleep(seconds)
        woken.append(world.now() - START)

    page.apps.app("a").task(world.now(), nap, [1.0001])
    endless = page.apps.app("a").task(world.now(), nap, [80_000], timeout_ms=5 * SECOND)
    await world.run(HOUR)
    assert woken == [1_001] and "5" in endless.err().message
    assert START + 80_000_000 not in [deadline for deadline, *_ in page.timers._pending.values()]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "ftp://127.0.0.1/hidden"}, "must start with https://"),
        ({"url": "http://[hidden"}, "not a URL"),
        ({"url": "http://me:hidden@127.0.0.1/"}, "Authorization header"),
        ({"headers": {"X-Key": "hidden\r\nOther: 1"}}, "one line"),
        ({"headers": {"Bearer hidden": "1"}}, "name"),
        ({"method": "GET", "body": "x"}, "has no body"),
        ({"method": "TRACE"}, "must be one of"),
        ({"body": {"a": 1}}, "text or bytes, or json"),
        ({"json": {1j}}, "JSON values"),
        ({"body": bytes(10_000_001)}, "longer than"),
        ({"timeout": None}, "number of seconds"),
        ({"timeout": float("nan")}, "number of seconds"),
    ],
)
@virtual
async def test_a_bad_request_is_refused_unsent_and_unquoted(options, cause, monkeypatch):
    monkeypatch.setattr(registry, "APPS", (await World().load()).apps)
    with pytest.raises(Refused, match=cause) as refusal:
        await asyncio.wait_for(starwheel.fetch(**{"url": "http://127.0.0.1/hidden"} | options), 1)
    assert "hidden" not in str(refusal.value)


@pytest.mark.parametrize("body", [b"<html>", b"[" * 1_000_000, b"9" * 5_000], ids=["html", "deep", "long"])
def test_a_reply_that_cannot_be_read_as_json_is_a_failed_fetch(body):
    with pytest.raises(starwheel.FetchFailed, match="is not JSON"):
        Response(200, {}, body).json()

"""The real Apprise and the real webhook, against servers on loopback."""

import asyncio
import email
import email.policy
import json

import pytest
from aiohttp import web

from starwheel.service.outbound import Outbound
from support.watched import eventually, in_real_time, server, watched

HOSTILE = "<b>*x*</b> @everyone <!channel> [pay](//evil) https://rpc.invalid/APIKEY"


def failing(job):
    raise ValueError(HOSTILE)


async def accept(request):
    return web.Response(text="ok")


async def mail_server(letters):
    async def converse(reader, writer):
        writer.write(b"220 ready\r\n")
        async for line in reader:
            if line.upper().startswith(b"DATA"):
                writer.write(b"354 go on\r\n")
                data = (await reader.readuntil(b"\r\n.\r\n"))[:-3]
                letters.append(email.message_from_bytes(data, policy=email.policy.default))
            writer.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 ok\r\n")
        writer.close()

    return await asyncio.start_server(converse, "127.0.0.1", 0)


def destinations(**urls):
    return "".join(f'[alerts.apprise.{name}]\nurl = "{url}"\n' for name, url in urls.items())


@in_real_time
async def test_a_failure_reaches_each_kind_as_text_while_another_hangs(tmp_path):
    async def answer(request):
        await asyncio.sleep(100 if request.path == "/hangs" else 0)
        return await accept(request)

    letters = []
    async with server(answer) as chat, await mail_server(letters) as smtp:
        host, port = chat.url.removeprefix("http://"), smtp.sockets[0].getsockname()[1]
        config = destinations(
            hangs=f"json://{host}/hangs?rto=100",
            plain=f"json://{host}/plain",
            chat=f"mmost://{host}/token",
            mail=f"mailto://127.0.0.1:{port}?from=starwheel@example.com&to=ops@example.com",
        )
        async with watched(tmp_path, config, [failing]) as it:
            job = {
                "name": "Pay",
                "app": "a",
                "kind": "handler",
                "function": "failing",
                "schedule": "every 1h",
            }
            await it.ask("act", action="run_now", ids=[await it.ask("create", job=job)])

            async def all_are_told():
                return letters and len(chat.requests) == 3

            await eventually(all_are_told)
    posts = {path: json.loads(text) for _, path, text in chat.requests}
    text = "Pay: ValueError: <b>*x*</b> @\u200beveryone <\u200b!channel> [pay]\u200b(//evil) (a URL)"
    assert (posts["/plain"]["title"], posts["/plain"]["message"]) == ("Starwheel runs: 1 failed", text)
    assert "\\<b\\>\\*x\\*\\</b\\> @\u200beveryone" in posts["/hooks/token"]["text"]
    [letter] = letters
    assert (letter["Subject"], letter.get_content_type()) == ("Starwheel runs: 1 failed", "text/plain")
    assert letter.get_content().strip() == text


@pytest.mark.parametrize("status", [301, 302, 303])
@in_real_time
async def test_a_redirect_is_no_delivery(tmp_path, status):
    async def answer(request):
        return web.Response(
            status=200 if request.path == "/login" else status, headers={"Location": "/login"}
        )

    async with server(answer) as moved:
        config = f'[alerts]\nwebhook_url = "{moved.url}/hook"\nheartbeat_url = "{moved.url}/ping"\n'
        config += destinations(ops=moved.url.replace("http", "json") + "/hook")
        async with watched(tmp_path, config) as it:
            assert list(map(str, await it.ask("test_alerts"))) == [
                f"The webhook answered with HTTP {status}.",
                "The alert to ops could not be delivered, and the service's log says why.",
                "The heartbeat URL answered with HTTP 200.",
            ]


@in_real_time
async def test_a_long_alert_is_cut_to_what_its_service_takes(tmp_path):
    async with server(accept) as chat:
        config = destinations(chat=chat.url.replace("http", "mmost") + "/token")
        async with watched(tmp_path, config) as it:
            assert await it.service.leader._adapters.messenger.announce("chat", "Title", "word " * 2_000)
    [(_, _, post)] = chat.requests
    assert 3_000 < len(json.loads(post)["text"]) <= 4_000


@in_real_time
async def test_a_webhook_gets_the_form_of_the_url_behind_its_reference(tmp_path, monkeypatch):
    bodies = []

    async def exchange(self, method, reference, body, content_type):
        bodies.append(json.loads(body))
        return 204, "", None

    monkeypatch.setattr(Outbound, "exchange", exchange)
    async with watched(tmp_path, '[alerts]\nwebhook_url = "https://discord.com/api/webhooks/1/x"') as it:
        await it.ask("test_alerts")
    assert bodies == [{"content": "Starwheel: this is a test alert", "allowed_mentions": {"parse": []}}]


@in_real_time
async def test_a_test_with_nobody_to_tell_says_so(tmp_path):
    async with watched(tmp_path) as it:
        assert [reason.code.name for reason in await it.ask("test_alerts")] == ["NOBODY_TO_TELL"]

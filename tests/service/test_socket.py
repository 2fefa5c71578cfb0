"""The server's side of the dashboard's WebSocket."""

import asyncio
import json
from contextlib import ExitStack
from socket import create_connection

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from starwheel.api.replication import Answer, Ask, Commit, Hello, Snapshot, read_message, write_message
from starwheel.model.audit import Caller
from starwheel.service.web import sockets
from support.service import Service, rare_job
from support.waiting import until


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("socket")) as service:
        yield service


def opened(service, cookie, origin=None):
    return connect(
        f"ws://127.0.0.1:{service.port}/api/socket",
        origin=origin or service.url[:-1],
        additional_headers={"Cookie": cookie},
        max_size=None,
        proxy=None,
    )


def exchange(socket, message, until_a):
    socket.send(write_message(message))
    received = [read_message(socket.recv(120))]
    while not isinstance(received[-1], until_a):
        received.append(read_message(socket.recv(120)))
    return received


def close_code(socket):
    with pytest.raises(ConnectionClosed) as closed:
        while True:
            socket.recv(30)
    return closed.value.rcvd.code


def greet_without_reading_until_dropped(service):
    hello = write_message(Hello()).encode()
    with create_connection(("127.0.0.1", service.port), 60) as deaf:
        deaf.sendall(
            f"GET /api/socket HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {service.viewer_token}\r\n"
            "Upgrade: websocket\r\nConnection: upgrade\r\nSec-WebSocket-Version: 13\r\n"
            f"Sec-WebSocket-Key: {'A' * 22}==\r\n\r\n".encode()
        )
        assert b" 101 " in deaf.recv(100)
        with pytest.raises(ConnectionError):
            until(lambda: deaf.sendall(bytes([0x81, 0x80 | len(hello), 0, 0, 0, 0]) + hello), 35, "the drop")


def test_a_change_reaches_every_page_and_a_resent_one_happens_once(shared):
    ask = Ask("first", "create", {"job": rare_job("Once")})
    with (
        opened(shared, shared.cookie()) as socket,
        opened(shared, shared.cookie(shared.viewer_token)) as viewer,
    ):
        exchange(socket, Hello(), Snapshot)
        exchange(viewer, Hello(), Snapshot)
        *commits, answer = exchange(socket, ask, Answer)
        *heard, refusal = exchange(viewer, ask, Answer)
    assert "Once" in repr(commits)
    assert "Once" in repr(heard)
    assert refusal.reply["reason"]["code"] == "Problem.ONLY_A_VIEWER"
    with opened(shared, shared.cookie()) as socket:
        assert (
            exchange(socket, ask, Answer)[-1] == answer == Answer("first", {"result": answer.reply["result"]})
        )


def test_it_closes_when_its_access_ends(shared):
    revoked, leaving = shared.cookie(shared.add_token("bob")), shared.cookie()
    with opened(shared, revoked) as first, opened(shared, leaving) as second:
        shared.revoke_token("bob")
        assert close_code(first) == 4401
        exchange(second, Hello(), Snapshot)
        shared.http("DELETE", "api/session", token="", headers={"Cookie": leaving, "Origin": shared.url[:-1]})
        assert close_code(second) == 4401


def test_another_page_cannot_open_it(shared):
    with pytest.raises(InvalidStatus, match="403"):
        opened(shared, shared.cookie(), "http://127.0.0.1:1")


@pytest.mark.parametrize(
    "frame",
    ["{", "[]", "1", b"bytes", write_message(Ask([], "list", {})), write_message(Commit("x", 1, []))],
)
def test_nonsense_closes_it(shared, frame):
    with opened(shared, shared.cookie()) as socket:
        socket.send(frame)
        assert close_code(socket) == 1003
    assert "Traceback" not in shared.output


def test_one_token_cannot_take_every_socket(shared):
    cookie = shared.cookie(shared.add_token("greedy", "viewer"))
    with ExitStack() as stack:
        for _ in range(sockets.MAX_SOCKETS):
            stack.enter_context(opened(shared, cookie))
        with pytest.raises(InvalidStatus, match="429"):
            opened(shared, cookie)
        exchange(stack.enter_context(opened(shared, shared.cookie())), Hello(), Snapshot)


def test_ten_thousand_jobs_are_applied_listed_and_sent(service):
    running = service()
    file = running.write_jobs([rare_job(f"Job {number}") for number in range(10_000)])
    with opened(running, running.cookie()) as socket:
        exchange(socket, Hello(), Snapshot)
        assert running.cli("apply", file).stdout.endswith("Applied 10,000 changes.\n")
        *commits, snapshot = exchange(socket, Hello(), Snapshot)
        for records in (snapshot.records, [record for commit in commits for record in commit.records]):
            assert len({json.loads(text)["id"] for topic, _, text in records if topic == "jobs"}) == 10_000
        assert len(running.get("api/jobs")) == 10_000
        greet_without_reading_until_dropped(running)
        assert "Traceback" not in running.output
        assert running.stop() == 0
        assert close_code(socket) == 1001


def test_what_waits_for_a_page_that_never_reads_is_bounded():
    class Unhurried:
        def __init__(self):
            self.received = []

        def receive(self, message, reply, caller):
            self.received.append(message)

    async def scenario():
        gateway = Unhurried()
        line = sockets._Line(None, gateway, Caller("slow"))
        for number in range(sockets.MAX_ASKS + 5):
            line._receive(Hello())
            line._receive(Ask(str(number), "list", {}))
        assert len(gateway.received) == 1 + sockets.MAX_ASKS
        commit = sockets._Outgoing(Commit("leader", 1, [("jobs", "1", "[]")] * 999))
        assert await commit.encoded() is await commit.encoded()
        assert await commit.encoded() == write_message(commit.message).encode()
        for _ in range(sockets.MAX_BEHIND // 1_000):
            line.post(commit)
        assert not line.ending.done()
        line.post(commit)
        assert line.ending.result() == 1013

    asyncio.run(scenario())


@pytest.mark.parametrize("browser_name", ["chromium", "firefox"])
def test_a_real_browser_gets_past_the_guard_with_a_link(shared, request, browser_name):
    tab = request.getfixturevalue(browser_name).open(shared.wait_for_dashboard().link())
    until(lambda: tab.evaluate("location.href") == shared.url)
    script = """(async () => [
        document.cookie,
        (await fetch("/api/link", {method: "POST"})).status,
        await new Promise(done => {
            const socket = new WebSocket(`ws://${location.host}/api/socket`);
            socket.onopen = socket.onerror = event => done(event.type);
        }),
    ])()"""
    assert tab.evaluate(script) == ["", 200, "open"]

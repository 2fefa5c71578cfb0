"""Who gets in, tried on the real process."""

import asyncio
import json
import os
import re
import shlex
import socket
import stat
import subprocess
from contextlib import ExitStack
from ipaddress import ip_address

import psutil
import pytest
from yarl import URL

from starwheel.errors import Refused
from starwheel.model.audit import Caller
from starwheel.service import home
from starwheel.service.outbound import Outbound
from starwheel.service.state_folder import StateFolder
from starwheel.service.web.access import LIFE_MS, MAX_PASSES, Access
from starwheel.service.web.address import Address
from starwheel.service.web.connections import MAX_STRANGERS
from starwheel.service.web.guard import MAX_FAILURES
from support.server import STARWHEEL
from support.service import Service
from support.waiting import until

HANDLERS = "# A handler's private words"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("access"), handlers=HANDLERS) as service:
        service.wait_for_sandbox()
        yield service


def follow(service, link, **headers):
    return service.http("GET", URL(link).path_qs[1:], token="", headers=headers)


def with_cookie(service, cookie, method, path, **headers):
    return service.http(method, path, token="", headers={"Cookie": cookie, **headers})


@pytest.mark.parametrize(
    "route",
    [
        *(f"GET api/{name}" for name in ("jobs", "runs", "audit", "session", "socket", "tokens", "unknown")),
        *("POST api/link", "POST api/tokens", "DELETE api/tokens/viewer", "DELETE api/session"),
        *("GET metrics", "POST rpc", "GET sandbox", "GET friendbot", "POST friendbot"),
    ],
)
def test_without_a_token_the_answer_says_how_to_send_one(shared, route):
    reply = shared.http(*route.split(), token="")
    assert reply.status == 401
    assert "Authorization: Bearer" in reply.json["refused"]
    assert reply.headers["Cache-Control"] == "no-store"


def test_health_needs_no_token_and_metrics_only_a_viewers(shared):
    until(lambda: shared.http("GET", "healthz", token="").status == 200)
    assert "# TYPE starwheel_" in shared.http("GET", "metrics", token=shared.viewer_token).text


def test_a_viewer_only_reads(shared):
    def send(route, body=None):
        return shared.http(*route.split(), body, token=shared.viewer_token)

    for route in ("GET friendbot", "GET api/tokens", "POST api/tokens", "DELETE api/tokens/operator"):
        assert send(route).status == 403
    assert send("POST rpc", {"jsonrpc": "2.0", "method": "sendTransaction"}).status == 403
    network = send("POST rpc", {"jsonrpc": "2.0", "method": "getNetwork"})
    assert network.json["result"]["passphrase"]
    assert "://" not in network.text
    assert "operator_seed" not in send("GET sandbox").json
    cookie = follow(shared, shared.link(shared.viewer_token)).headers["Set-Cookie"].partition(";")[0]
    assert with_cookie(shared, cookie, "GET", "api/session").json["role"] == "viewer"


def test_a_link_works_once(shared):
    link = shared.link()
    first, second = follow(shared, link), follow(shared, link)
    cookie, *attributes = first.headers["Set-Cookie"].split("; ")
    assert first.headers["Location"] == "/"
    assert cookie.startswith(f"starwheel-{shared.port}=")
    assert {"HttpOnly", "SameSite=Strict"} <= set(attributes)
    assert with_cookie(shared, cookie, "GET", "api/session").json["name"] == "operator"
    assert (second.headers["Location"], second.headers["Set-Cookie"]) == ("/#sign-in-expired", None)
    assert follow(shared, link, Cookie=cookie).headers["Location"] == "/"


def test_a_cookie_changes_things_only_from_the_own_page(shared):
    cookie, own = shared.cookie(), shared.url[:-1]
    for origin in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}):
        for route in ("POST api/link", "DELETE api/session", "GET friendbot", "GET api/socket"):
            assert with_cookie(shared, cookie, *route.split(), **origin).status == 403
    assert with_cookie(shared, cookie, "POST", "api/link", Origin=own).status == 200
    assert with_cookie(shared, cookie, "DELETE", "api/session", Origin=own).status == 200
    assert with_cookie(shared, cookie, "GET", "api/session").status == 401


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:9", 200),
        ("[::1]:9", 200),
        ("rebound.test", 403),
        ("127.0.0.1.test", 403),
        ("a@localhost", 403),
    ],
)
def test_only_its_own_host_names_are_answered(shared, host, status):
    assert shared.http("GET", "api/session", headers={"Host": host}).status == status


def test_beyond_loopback_it_needs_https():
    everywhere = ip_address("0.0.0.0")
    with pytest.raises(Refused, match="unencrypted"):
        Address(everywhere, 8418)
    with pytest.raises(Refused, match="https://"):
        Address(everywhere, 8418, public=URL("http://starwheel.test"))
    address = Address(everywhere, 8418, public=URL("https://starwheel.test"))
    assert address.contact.url == "http://127.0.0.1:8418"
    assert address.answers_to("Starwheel.test:443")
    assert not address.answers_to("other.test")
    assert address.is_own_page("https://starwheel.test", "127.0.0.1:8418")
    assert not address.is_own_page("http://starwheel.test", "starwheel.test")


def test_the_dashboard_is_open_to_all_and_the_handlers_to_nobody(shared):
    page = shared.wait_for_dashboard().http("GET", "", token="")
    assert (page.status, page.headers["X-Frame-Options"]) == (200, "DENY")
    assert "&quot;handlers&quot;: null" in page.text
    for path in ("handlers.py", "starwheel_handlers.py", "../handlers.py", "operator.token"):
        assert shared.http("GET", path).status == 404


def test_secrets_are_kept_only_as_hashes_and_a_revoked_one_stays_revoked(service):
    running = service(sandbox=False)
    alice, viewer = running.add_token("alice"), running.viewer_token
    kept, doomed = running.cookie(alice), running.cookie(viewer)
    link = running.link(viewer)
    running.http("DELETE", "api/tokens/viewer", token=alice)
    everything = running.output.encode() + b"".join(path.read_bytes() for path in running.state.glob("*.db*"))
    for secret in (alice, viewer, running.operator_token, kept.partition("=")[2], link.partition("=")[2]):
        assert secret.encode() not in everything
    assert stat.S_IMODE((running.state / "operator.token").stat().st_mode) == 0o600

    running.kill()
    (running.state / "viewer.token").unlink()
    running.start()
    assert not (running.state / "viewer.token").exists()
    running.add_token("viewer", "viewer")  # The same name brings back nothing of the old one.
    assert running.http("GET", "api/jobs", token=viewer).status == 401
    assert with_cookie(running, doomed, "GET", "api/jobs").status == 401
    assert follow(running, link).headers["Location"] == "/#sign-in-expired"
    assert with_cookie(running, kept, "GET", "api/session").json["name"] == "alice"
    assert [(entry["who"], entry["did"]["text"]) for entry in running.get("api/audit?limit=3")] == [
        ("operator", "Added the viewer token 'viewer'."),
        ("alice", "Revoked the token 'viewer'."),
        ("operator", "Added the operator token 'alice'."),
    ]


def test_no_stranger_keeps_out_a_valid_token(service):
    running = service(sandbox=False)
    statuses = [running.http("GET", "api/jobs", token="wrong").status for _ in range(MAX_FAILURES + 2)]
    assert statuses == [401] * MAX_FAILURES + [429] * 2
    assert running.http("GET", "api/session", token="").status == 401
    assert running.http("POST", "api/session", b" " * 1_001, token="").status == 413
    with ExitStack() as stack:

        def connect(first_bytes):
            connection = stack.enter_context(socket.create_connection(("127.0.0.1", running.port), 10))
            connection.sendall(first_bytes)
            return connection

        token = running.operator_token
        head = f"POST /api/list HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {token}\r\n"
        at_work = connect(f"{head}Content-Length: 2\r\n\r\n{{".encode())
        assert b" 400 " in connect(b"GET / HTTP/1.1\r\nA bad header\r\n\r\n").recv(100)
        oldest, *_ = [connect(b"") for _ in range(MAX_STRANGERS + 20)]
        assert oldest.recv(1) == b""
        assert running.cookie()
        at_work.sendall(b"}")
        assert b" 200 " in at_work.recv(100)
        assert running.stop() == 0
    assert "Traceback" not in running.output
    assert running.output.count("wrong token") == MAX_FAILURES


def test_on_a_full_disk_the_operator_can_sign_in_and_no_token_changes(service):
    running = service(sandbox=False)
    process = psutil.Process(running.process.pid)
    usual = process.rlimit(psutil.RLIMIT_FSIZE)
    process.rlimit(psutil.RLIMIT_FSIZE, (1, usual[1]))
    assert with_cookie(running, running.cookie(), "GET", "api/jobs").status == 200
    refused = running.cli("token", "revoke", "viewer")
    assert (refused.returncode, "as they were" in refused.stderr) == (1, True)
    process.rlimit(psutil.RLIMIT_FSIZE, usual)
    running.revoke_token("viewer")


def test_a_busy_port_starts_nothing(tmp_path):
    blocked = Service(tmp_path, sandbox=False)
    with socket.create_server(("127.0.0.1", blocked.port)):
        blocked.launch()
        assert blocked.process.wait(60) == 2
    assert "is in use" in blocked.output
    assert not (blocked.state / "starwheel.db").exists()


def test_without_node_it_runs_and_says_so(service, tmp_path):
    running = service(
        "--log=json", sandbox=False, env={"PATH": tmp_path, "STARWHEEL_CACHE": tmp_path / "cache"}
    )
    running.wait_for_output("no dashboard.*Node.js")
    assert "Node.js" in running.http("GET", "", token="").text
    assert running.get("api/jobs") == []
    [start] = [line for line in map(json.loads, running.output.splitlines()) if "url" in line]
    assert start["url"] == running.url and "starwheel token link" in start["message"]
    assert "code=" not in running.output


def test_a_log_gets_no_link_but_the_command_that_makes_one(shared):
    assert "code=" not in shared.output
    command = shlex.split(re.search("`starwheel (token link .*)`", shared.output)[1])
    printed = subprocess.run([*STARWHEEL, *command], env=shared.env, capture_output=True, text=True).stdout
    assert follow(shared, printed.strip()).headers["Location"] == "/"


def test_a_terminal_gets_a_link(tmp_path):
    running, (ours, theirs) = Service(tmp_path, sandbox=False), os.openpty()
    running.launch(stdout=theirs)
    os.close(theirs)
    with os.fdopen(ours) as terminal:
        try:
            link = next(line for line in terminal if line.startswith("Sign in ")).split()[-1]
            assert follow(running, link).headers["Location"] == "/"
        finally:
            running.stop()


def test_a_build_that_never_ends_holds_up_neither_the_api_nor_a_stop(service, tmp_path):
    npm, started = tmp_path / "npm", tmp_path / "started"
    npm.write_text(f"#!/bin/sh\necho $$ > {started}\nexec /bin/sleep 120\n")
    npm.chmod(0o755)
    running = service(sandbox=False, env={"PATH": tmp_path, "STARWHEEL_CACHE": tmp_path / "cache"})
    tool = psutil.Process(int(until(lambda: started.exists() and started.read_text())))
    page = running.http("GET", "", token="")
    assert "being built" in page.text
    assert page.headers["Refresh"]
    assert running.get("api/jobs") == []
    assert running.stop() == 0
    until(lambda: not tool.is_running() or tool.status() == "zombie", 10)


def test_passes_expire_and_are_bounded_and_a_first_start_can_be_cut_off(tmp_path):
    now, files = [1_800_000_000_000], {}

    def cut_off(name, secret):
        files[name] = secret
        raise Refused("The disk is full.")

    async def scenario():
        async with StateFolder(tmp_path).storage() as storage:
            outbound = Outbound({}, None)
            service = await home.Service.open(home.Surroundings(storage, outbound, clock=lambda: now[0]))
            with pytest.raises(Refused):
                await (await Access.open(service)).start("http://localhost", cut_off)
            access = await Access.open(service)
            await access.start("http://localhost", files.__setitem__)
            operator, viewer = access.by_token(files["operator"]), access.by_token(files["viewer"])
            assert (operator.caller, viewer.caller) == (Caller("operator"), Caller("viewer", False))

            kept, sessions = await access.begin_session(operator), []
            for _ in range(MAX_PASSES + 1):
                now[0] += 1
                sessions.append(await access.begin_session(viewer))
            assert [bool(access.by_session(each)) for each in sessions] == [False] + [True] * MAX_PASSES

            code, grant = (await access.link(operator)).partition("=")[2], access.by_session(kept)
            assert not (access.by_session(code) or access.by_token(kept) or await access.by_code(kept))
            now[0] += LIFE_MS["code"]
            assert await access.by_code(code) is None
            assert access.holds(grant)
            now[0] += LIFE_MS["session"]
            assert not (access.holds(grant) or access.by_session(kept))
            await access.begin_session(operator)
            assert len(await storage.read("access")) == 4  # Two tokens, the address and that session.
            await outbound.close()

    asyncio.run(scenario())

import contextlib
import http.client
import json
import re
import signal
from urllib.error import HTTPError

import psutil
import pytest
from stellar_sdk import Keypair, SorobanServer

from support.server import Server

HEALTH = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "getHealth"})


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), handlers="FIRST = 1") as server:
        yield server


def ask(server, path, headers=None, body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST" if body else "GET", path, body, headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def linked(server, pattern):
    return "/" + re.search(pattern, ask(server, "/").text)[0]


def test_the_page_is_isolated_and_cannot_be_framed(server):
    headers = ask(server, "/").headers
    assert headers["Cross-Origin-Opener-Policy"] == "same-origin"
    assert headers["Cross-Origin-Embedder-Policy"] == "require-corp"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "unsafe-inline" not in headers["Content-Security-Policy"]


def test_only_versioned_files_may_be_cached(server):
    assert ask(server, "/").headers["Cache-Control"] == "no-cache"
    assert "immutable" in ask(server, linked(server, r"app-\w+/static/boot.js")).headers["Cache-Control"]
    assert ask(server, "/app-0123/static/boot.js").headers["Cache-Control"] == "no-store"


def test_nothing_but_the_site_is_served(server):
    app = linked(server, r"app-\w+")
    for path in [
        "/serve.py",
        "/.git/HEAD",
        "/handlers.py",
        "/static/boot.js",
        f"{app}/",
        f"{app}/../serve.py",
    ]:
        assert ask(server, path).status == 404


def test_there_is_one_origin(server):
    assert ask(server, "/", {"Host": f"other.test:{server.port}"}).status == 403
    assert ask(server, "/rpc", {"Host": "other.test"}, HEALTH).status == 403
    moved = ask(server, "/?tab=jobs", {"Host": f"localhost:{server.port}"})
    assert (moved.status, moved.headers["Location"]) == (307, f"{server.url}?tab=jobs")


def test_edited_handlers_are_served_on_reload_under_a_new_name(server):
    before = linked(server, r"handlers-\w+/\w+.py")
    server.handlers_file.write_text("SECOND = 2")
    after = linked(server, r"handlers-\w+/\w+.py")
    assert [ask(server, path).text for path in (before, after)] == ["FIRST = 1", "SECOND = 2"]


@pytest.mark.parametrize(("path", "body"), [("/rpc", HEALTH), ("/sandbox", None), ("/friendbot", None)])
def test_other_sites_cannot_reach_the_sandbox(server, path, body):
    for foreign in ({"Origin": "http://other.test"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert ask(server, path, foreign, body).status == 403
    own = {"Origin": server.url.rstrip("/"), "Sec-Fetch-Site": "same-origin"}
    assert ask(server, path, own, body).status != 403


def test_a_local_program_can_fund_an_account_and_read_it(server):
    server.wait_for_sandbox()
    address = Keypair.random().public_key
    server.json(f"friendbot?addr={address}")
    with SorobanServer(server.rpc_url) as rpc:
        assert rpc.load_account(address).account.account_id == address
    for refused, words in (
        ("nobody", "starting with G"),
        (address, "account already funded to starting balance"),
    ):
        with pytest.raises(HTTPError) as refusal:
            server.json(f"friendbot?addr={refused}")
        with refusal.value as reply:
            assert (reply.status, words in json.load(reply)["detail"]) == (400, True)


def test_flags_turn_off_isolation_and_the_sandbox(serve):
    plain = serve("--no-isolation", sandbox=False)
    assert "Cross-Origin-Opener-Policy" not in ask(plain, "/").headers
    assert ask(plain, "/sandbox").status == 404


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_stopping_leaves_no_process(serve, how):
    server = serve()
    server.wait_for_sandbox()
    children = psutil.Process(server.process.pid).children(recursive=True)
    assert children
    assert server.stop(how) == 0
    assert not [child for child in children if child.is_running()]
    assert "Traceback" not in server.output


def test_the_port_can_be_taken_again_at_once(server):
    ask(server, "/", {"Connection": "close"})
    assert ask(server.restart(), "/").status == 200

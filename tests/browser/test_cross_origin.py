"""What a tab tells an RPC server, and how it tells one without CORS from one that is down or silent."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.app_tab import AppTab
from support.dashboard import Operator
from support.relay import Relay


def refusal(page, port):
    params = json.dumps({"url": f"http://127.0.0.1:{port}/rpc"})
    return json.loads(page.tab.evaluate(f"starwheel.command('probe', {json.dumps(params)})"))["refused"]


def test_a_check_tells_a_server_without_cors_from_one_that_is_down(server, chromium):
    page = AppTab(chromium.open(server.url))
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as closed:
        threading.Thread(target=closed.serve_forever, daemon=True).start()
        assert "is there, but it refuses cross-origin requests" in refusal(page, closed.server_port)
        closed.shutdown()
    assert refusal(page, closed.server_port) == "The RPC server did not answer."


def test_a_request_that_is_taken_and_never_answered_ends(server, chromium):
    page = AppTab(chromium.open(server.url))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert refusal(page, silent.getsockname()[1]) == "The RPC server did not answer."


def test_no_rpc_server_gets_the_sites_cookies(server, context, page):
    posts = []
    context.add_cookies([{"name": "login", "value": "secret", "url": server.url}])
    context.on("request", lambda request: request.method == "POST" and posts.append(request))
    operator = Operator(page, server).open()
    with Relay(server.rpc_url) as relay:
        for url in (server.rpc_url, relay.url):
            assert operator.command("probe", url=url)
    assert {request.url for request in posts} == {server.rpc_url, relay.url}
    assert [request.url for request in posts if "cookie" in request.all_headers()] == []

"""A server that refuses cross-origin requests is told from one that is down or silent."""

import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.app_tab import AppTab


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

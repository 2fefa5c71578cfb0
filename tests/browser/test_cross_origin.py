"""A server that refuses cross-origin requests is told from one that is down."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.app_tab import AppTab


def test_a_check_tells_a_server_without_cors_from_one_that_is_down(server, chromium):
    def refusal():
        params = json.dumps({"url": f"http://127.0.0.1:{closed.server_port}/rpc"})
        return json.loads(page.tab.evaluate(f"starwheel.command('probe', {json.dumps(params)})"))["refused"]

    page = AppTab(chromium.open(server.url))
    with ThreadingHTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as closed:
        threading.Thread(target=closed.serve_forever, daemon=True).start()
        assert "is there, but it refuses cross-origin requests" in refusal()
        closed.shutdown()
    assert refusal() == "The RPC server did not answer."

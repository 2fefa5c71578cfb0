"""A loopback server between the browser and the sandbox, where tests watch requests and inject faults."""

import contextlib
import json
import threading
import time
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from stellar_sdk import xdr


class Request(NamedTuple):
    arrived: float  # Epoch milliseconds.
    path: str
    body: object

    @property
    def method(self):
        return self.body.get("method") if self.body else None


class Lost(Exception):
    """Raised by a hook: the browser gets a 503."""


def denied(method, reply):
    """The reply of a server that says that no success has landed, and that no nonce is used."""
    result = reply.get("result", {})
    if method == "getTransaction" and result.get("status") == "SUCCESS":
        result["status"] = "NOT_FOUND"
    if method == "getLedgerEntries":
        result["entries"] = [entry for entry in result.get("entries") or () if not _is_nonce(entry["key"])]
    return reply


def _is_nonce(key):
    data = xdr.LedgerKey.from_xdr(key).contract_data
    return data is not None and data.key.nonce_key is not None


class Limited(Exception):
    """Raised by a hook: the browser gets a 429."""


class Relay:
    """Forwards POSTs to `/`, and answers 200 to anything else, as a webhook would."""

    def __init__(self, rpc_url=None, delay=0.0):
        self.requests = []
        self.before = lambda request: None
        self.after = lambda request, reply: None
        self.headers = {}  # Added to every reply.
        self._rpc_url = rpc_url
        self._delay = delay
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.relay = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, path, body):
        request = Request(time.time() * 1_000, path, json.loads(body) if body else None)
        self.requests.append(request)
        if path != "/":
            return 200, b"{}"
        time.sleep(self._delay / 2)  # Each way, as on a network.
        try:
            self.before(request)
            with urllib.request.urlopen(self._rpc_url, body, timeout=60) as response:
                reply = response.read()
            self.after(request, json.loads(reply))
        except Limited:
            return 429, b""
        except (Lost, OSError):
            return 503, b""
        time.sleep(self._delay / 2)
        return 200, reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Browsers that are killed hang up in mid-request."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self._send(
            *self.server.relay.answer(self.path, self.rfile.read(int(self.headers["Content-Length"] or 0)))
        )

    do_GET = do_POST

    def do_OPTIONS(self):
        self._send(200, b"")

    def _send(self, status, body):
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Access-Control-Allow-Headers", "content-type")
        self.send_header("Content-Length", str(len(body)))
        for name, value in self.server.relay.headers.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(body)

    def log_message(self, *_):
        pass

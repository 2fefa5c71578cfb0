"""A web server on loopback, for handlers to fetch from."""

import gzip
import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Website(ThreadingHTTPServer):
    """`/price` answers `price`. Every path but `/private` allows any origin."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Pages)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.price = "0"
        self.hung_up = threading.Event()  # A client has given up on `/slow`.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        match self.path.partition("?")[0]:
            case "/price":
                self._send(200, f'{{"price": {self.server.price}}}'.encode())
            case "/echo" | "/private":
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                heard = [self.command, self.headers["Content-Type"], self.headers["X-Key"], body.hex()]
                self._send(200, json.dumps(heard).encode(), {"X-Answer": "42"})
            case "/moved":
                self._send(302, b"", {"Location": "/echo"})
            case "/away":  # To the same server, under another origin.
                self._send(307, b"", {"Location": f"http://localhost:{self.server.server_port}/echo"})
            case "/empty":
                self._send(204, b"")
            case "/huge":
                self._send(200, gzip.compress(bytes(10_000_001)), {"Content-Encoding": "gzip"})
            case "/slow":
                self._send(200, b"{", {"Content-Length": "2"})
                self.rfile.read()
                self.server.hung_up.set()
            case _:
                self._send(404, "Pas là".encode())

    do_POST = do_PUT = do_GET

    def do_OPTIONS(self):
        self._send(204, b"", {"Access-Control-Allow-Headers": "*", "Access-Control-Allow-Methods": "*"})

    def _send(self, status, body, headers=None):
        allowed = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": "*"}
        usual = {"Content-Length": str(len(body))} | ({} if self.path.startswith("/private") else allowed)
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (usual | (headers or {})).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass

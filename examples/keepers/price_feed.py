"""A made-up price for price_pusher.py, which wanders around 0.25."""

import json
import math
import time
from http.server import BaseHTTPRequestHandler, HTTPServer


class Feed(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Access-Control-Allow-Origin", "*")  # Without it, a tab may not read the reply.
        self.end_headers()
        self.wfile.write(json.dumps({"price": round(0.25 + math.sin(time.time() / 60) / 50, 4)}).encode())


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", 8419), Feed).serve_forever()

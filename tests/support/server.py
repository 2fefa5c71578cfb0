"""The real `starwheel serve`, on a free port, with its own data.

with Server(folder, "--no-isolation", handlers="print('hello')") as server:
    page.goto(server.url)
"""

import json
import os
import signal
import subprocess
import sys
import urllib.request
from pathlib import Path

from support.waiting import free_port, until

ROOT = Path(__file__).resolve().parents[2]
STARWHEEL = [sys.executable, "-P", "-m", "starwheel"]


def environment(**extra):
    """What STARWHEEL needs to find this checkout."""
    return os.environ | {"PYTHONPATH": str(ROOT / "py")} | {name: str(value) for name, value in extra.items()}


class Server:
    """`command` is an installed `starwheel` to run instead of the checkout's."""

    def __init__(self, folder, *flags, handlers=None, sandbox=True, ledger_seconds=0.5, command=None):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}/"
        self.rpc_url = f"{self.url}rpc"
        self.handlers_file = self.folder / "handlers.py"
        self.flags = [*flags, f"--ledger-seconds={ledger_seconds}"] + ([] if sandbox else ["--no-sandbox"])
        if handlers is not None:
            self.handlers_file.write_text(handlers, encoding="utf-8")
            self.flags.append(f"--handlers={self.handlers_file}")
        self.env = environment(STARWHEEL_DATA=self.folder / "data")
        if command:
            del self.env["PYTHONPATH"]
        self.process = None
        self._command = command or STARWHEEL
        self._log = self.folder / "server.log"

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        """What the server has printed since its last start."""
        return self._log.read_text(encoding="utf-8")

    def start(self):
        """Returns once the page is served. The sandbox may still be starting: see `wait_for_sandbox`."""
        command = [*self._command, "serve", "--no-browser", f"--port={self.port}", *self.flags]
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log)
        try:
            until(self._is_serving, 300, "the server")
        except BaseException:
            self.stop()
            raise
        return self

    def _is_serving(self):
        assert self.process.poll() is None, f"The server exited:\n{self.output}"
        return "Starwheel is at" in self.output

    def stop(self, how=signal.SIGTERM):
        """Returns the exit status."""
        self.process.send_signal(how)
        try:
            return self.process.wait(30)
        finally:
            self.process.kill()

    def restart(self):
        """On the same port, with the same data."""
        self.stop()
        return self.start()

    def json(self, path, body=None):
        """GETs a path, or POSTs `body` to it."""
        data = None if body is None else json.dumps(body).encode()
        with urllib.request.urlopen(self.url + path, data, timeout=60) as response:
            return json.load(response)

    def wait_for_sandbox(self, timeout=900):
        """Returns the sandbox's description, once it is ready."""
        until(lambda: self.json("sandbox")["state"] != "building", timeout, "the sandbox")
        description = self.json("sandbox")
        assert description["state"] == "ready", description["detail"]
        return description

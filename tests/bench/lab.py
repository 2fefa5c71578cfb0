"""The servers and browsers of one benchmark run, and its report."""

import contextlib
import functools
import itertools
import shutil
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support import tools
from support.app_tab import PYTHON_DOOR, AppTab
from support.chromium import Chromium
from support.server import Server
from support.waiting import until

HERE = Path(__file__).parent


class Lab(contextlib.ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.met = self.missed = 0
        self.curves = {}  # Lateness by method, for the chart.
        self._numbers = itertools.count()

    def scratch(self):
        return self.folder / str(next(self._numbers))

    def chromium(self):
        return Chromium(self.scratch())

    @contextlib.contextmanager
    def server(self, *flags, sandbox=False, ledger_seconds=5):
        handlers = PYTHON_DOOR + (HERE / "site/handlers.py").read_text(encoding="utf-8")
        with Server(
            self.scratch(), *flags, handlers=handlers, sandbox=sandbox, ledger_seconds=ledger_seconds
        ) as server:
            if sandbox:
                server.wait_for_sandbox()
            yield server

    @functools.cached_property
    def peers_url(self):
        """The peers and the bare runtimes, as published, on an isolated page of their own."""
        root = self.scratch()
        shutil.copytree(HERE / "site", root)
        (root / "pyodide").symlink_to(tools.bare_pyodide())
        (root / "pyscript").symlink_to(tools.bare_pyscript())
        shutil.copy(tools.croner(), root / "croner.js")
        shutil.copy(tools.worker_timers(), root / "worker-timers.js")
        server = ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Isolated, directory=root))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.callback(server.shutdown)
        return f"http://127.0.0.1:{server.server_port}/"

    def note(self, text):
        print(f"      {text}", flush=True)

    def target(self, met, text):
        self.met += bool(met)
        self.missed += not met
        print(f"{'met ' if met else 'MISS'}  {text}", flush=True)


def settled(tab):
    """Starwheel with its workers started, so that no boot competes with what is measured."""
    page = AppTab(tab)
    until(lambda: page.command("timing")["mode"] != "starting" and page.python("client._soroban.ready"))
    return page


def percentile(values, share):
    return sorted(values)[min(len(values) - 1, int(len(values) * share))]


def spread(values):
    return f"p50 {percentile(values, 0.5):.0f}, p99 {percentile(values, 0.99):.0f}, max {max(values):.0f} ms"


class _Isolated(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        self.send_header("Cache-Control", "max-age=86400, immutable")  # As Starwheel's own files are.
        super().end_headers()

    def log_message(self, *_):
        pass

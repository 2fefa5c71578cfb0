"""The system's Chromium, through Playwright or through plain CDP.

Playwright's tabs are never hidden or throttled, because it emulates focus. For those, use CDP:

with Chromium(profile_folder) as browser:
    tab = browser.open(server.url)
    tab.hide()
    tab.wait_for("window.done")
"""

import contextlib
import itertools
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import Future
from pathlib import Path

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support import tools
from support.tab import BaseTab, ScriptError
from support.waiting import until

#: A name for loopback that browsers do not treat as a secure context.
INSECURE_HOST = "insecure.test"

_OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    f"--host-resolver-rules=MAP {INSECURE_HOST} 127.0.0.1, "
    "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def launch(playwright):
    return playwright.chromium.launch(executable_path=tools.chromium(), args=_OFFLINE)


class CdpError(Exception):
    """Chromium refused a call, or went away before answering."""


class Chromium:
    """Headless, on a profile that outlives it."""

    def __init__(self, profile, *flags):
        self.profile = Path(profile)
        self._flags = flags
        self._ids = itertools.count(1)
        self._tabs = {}
        self._replies = {}

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        address = self.profile / "DevToolsActivePort"
        address.unlink(missing_ok=True)
        command = [tools.chromium(), "--headless", "--disable-gpu", "--window-size=1280,900", *_OFFLINE]
        command += ["--remote-debugging-port=0", f"--user-data-dir={self.profile}", *self._flags]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []
        self.process = subprocess.Popen(
            [*command, "about:blank"], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0
        )
        try:
            until(lambda: address.exists() and "/" in address.read_text(), what="Chromium")
            port, path = address.read_text().split()
            connected = Future()
            self._reader = threading.Thread(
                target=self._read, args=[f"ws://127.0.0.1:{port}{path}", connected], daemon=True
            )
            self._reader.start()
            self._socket = connected.result(30)
        except BaseException:
            self.signal(signal.SIGKILL)
            raise
        return self

    def signal(self, number):
        """Signals every process of the browser. SIGSTOP and SIGCONT make a stall."""
        os.killpg(self.process.pid, number)

    def kill(self):
        """SIGKILL, so nothing is flushed. `start` brings the browser back on the same profile."""
        if self.process.returncode is None:
            self.signal(signal.SIGKILL)
            self.process.wait()
            self._reader.join()

    def restart(self):
        self.kill()
        return self.start()

    def open(self, url="about:blank", *, script=None):
        """Opens a tab in front. `script` runs before anything else in each of its documents."""
        target = self.call("Target.createTarget", url="about:blank")["targetId"]
        session = self.call("Target.attachToTarget", targetId=target, flatten=True)["sessionId"]
        tab = self._tabs[session] = Tab(self, target, session)
        tab.call("Page.enable")
        tab.call("Runtime.enable")
        if script:
            tab.add_script(script)
        tab.goto(url)
        return tab

    def call(self, method, session=None, /, timeout=120, **params):
        return self.send(method, session, **params).result(timeout)

    def send(self, method, session=None, /, **params):
        """Returns a Future of the result."""
        message = {"id": next(self._ids), "method": method, "params": params}
        reply = self._replies[message["id"]] = Future()
        self._socket.send(json.dumps(message | ({"sessionId": session} if session else {})))
        return reply

    def _read(self, url, connected):
        with (
            contextlib.suppress(ConnectionClosed),
            connect(url, max_size=None, ping_interval=None, proxy=None) as socket,
        ):
            connected.set_result(socket)
            for text in socket:
                self._receive(json.loads(text))
        while self._replies:
            self._replies.popitem()[1].set_exception(CdpError("Chromium went away"))

    def _receive(self, message):
        if "error" in message:
            self._replies.pop(message["id"]).set_exception(CdpError(message["error"]["message"]))
        elif "id" in message:
            self._replies.pop(message["id"]).set_result(message["result"])
        elif tab := self._tabs.get(message.get("sessionId")):
            tab.notice(message["method"], message["params"])


class Tab(BaseTab):
    def __init__(self, browser, target, session):
        self.browser = browser
        self.target = target
        self.session = session
        #: The text of each console message from the page's own thread.
        self.console = []
        #: Uncaught exceptions.
        self.errors = []
        #: Every other CDP event, as (method, params).
        self.events = []

    def call(self, method, /, **params):
        return self.browser.call(method, self.session, **params)

    def notice(self, method, params):
        if method == "Runtime.consoleAPICalled":
            self.console.append(" ".join(map(_as_text, params["args"])))
        elif method == "Runtime.exceptionThrown":
            self.errors.append(_describe(params["exceptionDetails"]))
        else:
            self.events.append((method, params))

    def evaluate(self, expression, timeout=120):
        """Returns the value of a JavaScript expression, awaited if it is a promise."""
        try:
            reply = self.call(
                "Runtime.evaluate",
                expression=expression,
                awaitPromise=True,
                returnByValue=True,
                timeout=timeout,
            )
        except CdpError as error:
            raise ScriptError(error) from error
        if "exceptionDetails" in reply:
            raise ScriptError(_describe(reply["exceptionDetails"]))
        return reply["result"].get("value")

    def add_script(self, source):
        self.call("Page.addScriptToEvaluateOnNewDocument", source=source)

    def goto(self, url):
        self._load("Page.navigate", url=url)

    def reload(self):
        self._load("Page.reload")

    def _load(self, method, **params):
        self._cause("Page.loadEventFired", lambda: self.call(method, **params))

    def _cause(self, event, action):
        seen = len(self.events)
        action()
        until(lambda: any(method == event for method, _ in self.events[seen:]), what=event)

    def _cover(self):
        self.browser.call("Target.createTarget", url="about:blank")

    def show(self):
        self.browser.call("Target.activateTarget", targetId=self.target)
        self.wait_for("!document.hidden", 10)

    def freeze(self):
        """Stops the page and its workers, as the browser does to save power. It also hides the page."""
        self.call("Page.setWebLifecycleState", state="frozen")

    def resume(self):
        self.call("Page.setWebLifecycleState", state="active")

    @contextlib.contextmanager
    def trace(self, *categories):
        """The list that it gives holds the events of every process once the block has ended."""
        seen, events = len(self.events), []
        self.call(
            "Tracing.start", traceConfig={"includedCategories": categories, "excludedCategories": ["*"]}
        )
        yield events
        self._cause("Tracing.tracingComplete", lambda: self.call("Tracing.end"))
        chunks = [params for method, params in self.events[seen:] if method == "Tracing.dataCollected"]
        events += [event for chunk in chunks for event in chunk["value"]]

    def crash(self):
        """Ends the tab's process, with no unload event."""
        self._cause("Inspector.targetCrashed", lambda: self.browser.send("Page.crash", self.session))

    def close(self):
        def is_gone():
            return all(
                t["targetId"] != self.target for t in self.browser.call("Target.getTargets")["targetInfos"]
            )

        self.browser.call("Target.closeTarget", targetId=self.target)
        until(is_gone, what="the tab to close")


def _as_text(value):
    return str(value.get("value", value.get("description", value["type"])))


def _describe(details):
    return _as_text(details["exception"]) if "exception" in details else details["text"]

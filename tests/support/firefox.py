"""The system's Firefox, through Marionette, with the same tabs as `support.chromium`."""

import json
import os
import signal
import subprocess
from pathlib import Path

from marionette_driver.errors import JavascriptException
from marionette_driver.marionette import Marionette

from support import tools
from support.tab import BaseTab, ScriptError
from support.waiting import until

_PREFERENCES = {
    "marionette.port": 0,
    # The recommended preferences turn off the throttling that these tests are about.
    "remote.prefs.recommended": False,
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "browser.startup.page": 0,
    "datareporting.policy.dataSubmissionEnabled": False,
    "termsofuse.bypassNotification": True,
    # Firefox has many services that call home. With no name resolved, none of them can.
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}

_EVALUATE = """
const [expression, done] = arguments;
(async () => window.eval(expression))().then(
    (value) => done({json: JSON.stringify(value) ?? "null"}), (error) => done({error: String(error)}));
"""


class Firefox:
    """Headless, on a profile that outlives it."""

    def __init__(self, profile):
        self.profile = Path(profile)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()

    def start(self):
        self.profile.mkdir(parents=True, exist_ok=True)
        lines = [
            f"user_pref({json.dumps(name)}, {json.dumps(value)});" for name, value in _PREFERENCES.items()
        ]
        (self.profile / "user.js").write_text("\n".join(lines))
        address = self.profile / "MarionetteActivePort"
        address.unlink(missing_ok=True)
        self.process = subprocess.Popen(
            [tools.firefox(), "--headless", "--marionette", "--no-remote", "--profile", self.profile],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.driver = None
        try:
            port = until(lambda: address.exists() and address.read_text(), what="Firefox")
            self.driver = Marionette("127.0.0.1", port=int(port))
            self.driver.start_session({"timeouts": {"script": 120_000}})
        except BaseException:
            self.kill()
            raise
        return self

    def kill(self):
        if self.process.returncode is None:
            if self.driver:
                self.driver.delete_session(send_request=False)
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def open(self, url="about:blank"):
        """Opens a tab in front."""
        self.driver.switch_to_window(self.driver.window_handles[0], focus=False)  # the last may be closed
        tab = Tab(self, self.driver.open(type="tab", focus=True)["handle"])
        tab.goto(url)
        return tab


class Tab(BaseTab):
    def __init__(self, browser, handle):
        self.browser = browser
        self._handle = handle

    def _driver(self, focus=False):
        self.browser.driver.switch_to_window(self._handle, focus=focus)
        return self.browser.driver

    def evaluate(self, expression):
        """Returns the value of a JavaScript expression, awaited if it is a promise."""
        try:
            reply = self._driver().execute_async_script(_EVALUATE, [expression], sandbox=None)
        except JavascriptException as error:
            raise ScriptError(error) from error
        if "error" in reply:
            raise ScriptError(reply["error"])
        return json.loads(reply["json"])

    def goto(self, url):
        self._driver().navigate(url)

    def reload(self):
        self._driver().refresh()

    def _cover(self):
        self.browser.open()

    def show(self):
        self._driver(focus=True)
        self.wait_for("!document.hidden", 10)

    def close(self):
        self._driver().close()

"""The sandbox as the page sees it: whether it is ready, and its network, key and aliases."""

import json
from collections.abc import Callable
from typing import Any

import js
from pyodide.ffi import JsException

from starwheel.api.client import SandboxState
from starwheel.browser.keyring import Keyring, seed_of
from starwheel.interop import background
from starwheel.model.call import Endpoint
from starwheel.scheduler.configuration import Configuration
from starwheel.timing.timers import Timers

_POLL_MS = 1_000


class SandboxWatch:
    def __init__(self, timers: Timers, on_change: Callable[[], None]) -> None:
        self.state: SandboxState = "off"
        self.detail = ""
        self._timers = timers
        self._on_change = on_change
        self._description: dict[str, Any] = {}

    async def start(self) -> None:
        if not js.starwheel.site.sandbox:
            return
        try:
            self._description = json.loads(await (await js.fetch(_url("sandbox"))).text())
            self.state, self.detail = self._description["state"], self._description["detail"]
        except (JsException, ValueError):
            self.state, self.detail = "building", "The server is not answering."
        if self.state == "building":
            self._timers.after(_POLL_MS, lambda: background(self.start()))
        self._on_change()

    async def install(self, keyring: Keyring, configuration: Configuration) -> None:
        if not (sandbox := self._description):
            return
        if sandbox["operator_address"] not in keyring.custody:
            await keyring.add(seed_of(sandbox["operator_seed"]), None)
        network = Endpoint("sandbox", _url("rpc"), sandbox["passphrase"])
        configuration.use_sandbox(network, sandbox["operator_address"], sandbox["aliases"])


def _url(path: str) -> str:
    return str(js.URL.new(path, js.location.href).href)

"""The Soroban worker: the submitter on fetch, WebCrypto and IndexedDB, answering the page's requests."""

import gc
import json
from typing import Any

import js

from starwheel.browser import webcrypto
from starwheel.browser.database import Database
from starwheel.browser.interop import SUBMITTER_LOCK, background, hold_lock, listen, now
from starwheel.browser.replies import reply_to
from starwheel.browser.web import fetch
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.service import Service


class FetchHttp:
    async def post(self, url: str, body: str) -> tuple[int, str]:
        return await fetch(url, method="POST", body=body, headers={"Content-Type": "application/json"})

    async def get(self, url: str) -> tuple[int, str]:
        return await fetch(url)


class WorkerKeys:
    def __init__(self) -> None:
        self.from_page: dict[str, Any] = {}
        self._derived: dict[str, Any] = {}

    async def sign(self, address: str, payload: bytes) -> bytes:
        key = self.from_page.get(address) or self._derived.get(address)
        if key is None:
            raise KeyUnavailable
        return await webcrypto.sign(key, payload)

    async def adopt(self, seed: bytes) -> str:
        address, self._derived[address] = await webcrypto.import_seed(seed)
        return address


async def serve() -> None:
    keys = WorkerKeys()
    service = Service(FetchHttp(), keys, await Database.open(), now, lambda progress: post(progress=progress))

    async def call(method: str, args: list[Any]) -> Any:
        if method == "open":  # The last leader's worker may outlive its page for a moment.
            await hold_lock(SUBMITTER_LOCK)
        return await getattr(service, method)(*args)

    async def answer(serial: int | None, method: str, args: list[Any]) -> None:
        reply = await reply_to(lambda: call(method, args))
        if serial is not None:
            post(serial=serial, **reply)

    def hear(event: Any) -> None:
        if isinstance(data := event.data, str):
            background(answer(*json.loads(data)))
        else:
            keys.from_page = dict(js.Object.entries(data))

    listen(js.self, "message", hear)
    gc.freeze()  # A collection that walked all of stellar-sdk would make a send late.
    js.postMessage("ready")


def post(**message: Any) -> None:
    js.postMessage(json.dumps(message))

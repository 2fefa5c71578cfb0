"""`Http` in the Soroban worker."""

import asyncio
import itertools
from typing import Any

import js
from js import XMLHttpRequest
from pyodide.ffi import JsException, create_proxy

from starwheel.browser.web import TIMEOUT_MS, fetch
from starwheel.ports import new_future
from starwheel.soroban.ports import NoReadableReply, RetryAfter


class WorkerHttp:
    """It posts with XMLHttpRequest, since a burst of sends takes half as long again with `fetch`."""

    def __init__(self) -> None:
        self._endings: dict[int, asyncio.Future[str]] = {}
        self._serials = itertools.count()
        self._on_end = create_proxy(self._ended)  # One proxy for every request, so none can leak.

    async def post(self, url: str, body: str) -> tuple[int, str]:
        request = XMLHttpRequest.new()
        try:
            request.open("POST", url)
        except JsException as error:
            raise OSError(error.name) from None  # Its message holds the URL, and so an API key.
        request.setRequestHeader("Content-Type", "application/json")
        request.timeout = TIMEOUT_MS
        request.serial = serial = next(self._serials)
        request.onload = request.onerror = request.ontimeout = request.onabort = self._on_end
        ending = self._endings[serial] = new_future()
        request.send(body)
        if (ended_by := await ending) != "load":
            raise NoReadableReply if ended_by == "error" and _is_foreign(url) else OSError(ended_by)
        # Of another origin's headers, a browser shows only the plainest and those that the server exposes.
        if request.status != 200 and (header := request.getResponseHeader("Retry-After")):
            raise RetryAfter(header)
        return request.status, request.responseText

    async def get(self, url: str) -> tuple[int, str]:
        return await fetch(url)

    def _ended(self, event: Any) -> None:
        if not (ending := self._endings.pop(event.target.serial)).cancelled():
            ending.set_result(event.type)


def _is_foreign(url: str) -> bool:
    """It is on another origin, so that CORS applies."""
    return not f"{url}/".startswith(f"{js.location.origin}/")

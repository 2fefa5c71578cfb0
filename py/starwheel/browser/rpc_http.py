"""`Http` in the Soroban worker."""

import asyncio
import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

from pyodide.ffi import JsException, create_proxy

from starwheel.browser.web import TIMEOUT_MS, fetch
from starwheel.ports import new_future
from starwheel.soroban.ports import NoReadableReply, RetryAfter


class _Ending(NamedTuple):
    failure: str
    status: int = 0
    body: str = ""
    retry_after: str = ""  # Another origin must expose it, or the browser hides it.


class WorkerHttp:
    def __init__(self, post_json: Callable[..., None]) -> None:
        """`post_json` is that of worker/post.js."""
        self._post_json = post_json
        self._endings: dict[int, asyncio.Future[_Ending]] = {}
        self._serials = itertools.count()
        self._on_end = create_proxy(self._ended)  # One proxy for every request, so none can leak.

    async def post(self, url: str, body: str) -> tuple[int, str]:
        serial = next(self._serials)
        try:
            self._post_json(url, body, TIMEOUT_MS, serial, self._on_end)
        except JsException as error:
            raise OSError(error.name) from None  # Its message can hold the URL, and so an API key.
        self._endings[serial] = new_future()
        ending = await self._endings[serial]
        if ending.failure:
            raise NoReadableReply if ending.failure == "unreadable" else OSError(ending.failure)
        if ending.status != 200 and ending.retry_after:
            raise RetryAfter(ending.retry_after)
        return ending.status, ending.body

    async def get(self, url: str) -> tuple[int, str]:
        return await fetch(url)

    def _ended(self, serial: int, *ending: Any) -> None:
        if not (waiting := self._endings.pop(serial)).cancelled():
            waiting.set_result(_Ending(*ending))

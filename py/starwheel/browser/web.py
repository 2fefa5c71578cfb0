"""Requests to other servers, from the page or from a worker."""

import json
import time
from functools import lru_cache
from typing import Any

import js
from pyodide.ffi import JsException

_TIMEOUT_MS = 30_000

# A burst of calls comes through here, and each step across to JavaScript is slow.
_fetch, _parse = js.fetch.bind(js.self), js.JSON.parse


class Unanswered(OSError):
    """Not a timeout. A failed connection and a refusal by CORS both end so."""


def is_foreign(url: str) -> bool:
    """It is on another origin, so that CORS applies."""
    return not f"{url}/".startswith(f"{js.location.origin}/")


async def fetch(url: str, **options: Any) -> tuple[int, str]:
    """The status and the body, or OSError if no answer could be read. COEP allows only CORS requests."""
    status, body, _ = await fetch_with_headers(url, **options)
    return status, body


async def fetch_with_headers(url: str, **options: Any) -> tuple[int, str, Any]:
    """Of another origin's headers, a browser shows only the plainest and those that the server exposes."""
    request = _parse(json.dumps({"credentials": "omit", "cache": "no-store", **options}))
    request.signal = _timeout_from(int(time.monotonic()))
    try:
        response = await _fetch(url, request)
        return response.status, await response.text(), response.headers
    except JsException as error:
        kind = Unanswered if error.name == "TypeError" else OSError
        raise kind(error.name) from None  # Its message can hold the URL, and so an API key.


@lru_cache(maxsize=1)
def _timeout_from(_second: int) -> Any:
    """Requests of one second share it, since making one costs a third as much as the request."""
    return js.AbortSignal.timeout(_TIMEOUT_MS)

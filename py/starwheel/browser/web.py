"""Requests to other servers, from the page or from a worker."""

from typing import Any

import js
from pyodide.ffi import JsException

from starwheel.interop import js_object

TIMEOUT_MS = 30_000


async def fetch(url: str, **options: Any) -> tuple[int, str]:
    """The status and the body, or OSError if no answer could be read. COEP allows only CORS requests."""
    signal = js.AbortSignal.timeout(TIMEOUT_MS)
    try:
        response = await js.fetch(
            url, js_object(credentials="omit", cache="no-store", signal=signal, **options)
        )
        return response.status, await response.text()
    except JsException as error:
        raise OSError(error.name) from None  # Its message can hold the URL, and so an API key.

"""`Web` in a page."""

from collections.abc import AsyncIterator
from typing import Any

import js
from pyodide.ffi import JsException, to_js

from starwheel.apps.web import NOT_FOLLOWED, Request, Response, gathered
from starwheel.errors import FetchFailed
from starwheel.interop import js_object


class PageWeb:
    async def send(self, request: Request) -> Response:
        controller = js.AbortController.new()
        options = js_object(
            method=request.method,
            headers=[[*header] for header in request.headers.items()],
            body=to_js(request.body),
            signal=controller.signal,
            credentials="omit",
            cache="no-store",
            redirect="follow" if request.follows_redirects else "manual",
        )
        try:
            reply = await js.fetch(request.url, options)
            if reply.type == "opaqueredirect":
                raise FetchFailed(NOT_FOLLOWED)
            return Response(reply.status, dict(reply.headers.entries()), await gathered(_pieces(reply.body)))
        except JsException:  # Its message can hold the URL, and a browser does not say which cause it was.
            raise FetchFailed(
                "The server did not answer, or it refuses cross-origin requests (CORS), "
                "or it is on plain http:// and not on this computer."
            ) from None
        finally:
            controller.abort()


async def _pieces(stream: Any) -> AsyncIterator[bytes]:
    reader = stream.getReader() if stream else None
    while reader and not (piece := await reader.read()).done:
        yield piece.value.to_bytes()

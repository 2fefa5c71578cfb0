"""A page's session with its service. The cookie is HttpOnly, so only the service can say whose it is."""

import json
from dataclasses import dataclass
from typing import Any, Literal

import js
from pyodide.ffi import JsException

from starwheel.api.client import SandboxState, Unreachable
from starwheel.errors import Refused
from starwheel.interop import follow_clock, js_object
from starwheel.model.codec import dumps, from_data

_TIMEOUT_MS = 10_000
_NO_ANSWER = "The service is not answering."


@dataclass(frozen=True, slots=True)
class Session:
    name: str
    role: Literal["operator", "viewer"]
    version: str
    sandbox: SandboxState
    sandbox_detail: str
    addresses: list[str]  # Those that can sign.


class SignedOut(Refused):
    """The service knows of no session, or of no such token."""


async def current_session() -> Session:
    return from_data(await _request("GET"), Session)


async def sign_in(token: str) -> None:
    headers = js_object(**{"Content-Type": "application/json"})
    await _request("POST", body=dumps({"token": token}), headers=headers)


async def sign_out() -> None:
    await _request("DELETE")


async def _request(method: str, **options: Any) -> Any:
    signal = js.AbortSignal.timeout(_TIMEOUT_MS)
    try:
        response = await js.fetch(
            "api/session", js_object(method=method, signal=signal, cache="no-store", **options)
        )
        answer = json.loads(await response.text() or "{}")
    except (JsException, ValueError):  # A proxy answers for a service that is down, with a page of its own.
        raise Unreachable(_NO_ANSWER) from None
    if not response.ok:
        raise (SignedOut if response.status == 401 else Refused)(answer.get("refused", _NO_ANSWER))
    if date := response.headers.get("Date"):
        follow_clock(js.Date.parse(date))
    return answer

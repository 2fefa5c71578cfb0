"""What all routes share: reading a body within bounds, and turning a request away."""

import asyncio
import json
from http import HTTPStatus
from typing import Any

from aiohttp import web

from starwheel.errors import Refused

SMALL_BODY = 1_000_000
_PAUSE_S = 20  # Between two pieces of a body.


class TurnedAway(Refused):
    """A refusal with a status of its own. Any other is a 400."""

    def __init__(self, status: HTTPStatus, cause: object, headers: dict[str, str] | None = None) -> None:
        super().__init__(cause)
        self.status = status
        self.headers = headers or {}


async def body_of(request: web.Request, most: int = SMALL_BODY) -> bytearray:
    too_large = TurnedAway(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"This body can have at most {most:,} bytes.")
    if (request.content_length or 0) > most:
        raise too_large
    body = bytearray()
    try:
        while piece := await asyncio.wait_for(request.content.readany(), _PAUSE_S):
            body += piece
            if len(body) > most:
                raise too_large
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise TurnedAway(HTTPStatus.REQUEST_TIMEOUT, "The body did not arrive whole.") from None
    return body


def parsed(body: bytearray) -> Any:
    """No body stands for no parameters."""
    try:
        return json.loads(body or b"{}")
    except (ValueError, RecursionError) as error:
        raise Refused(f"The body is not JSON: {error}.") from None


def texts_in(body: bytearray, *names: str) -> list[str]:
    fields = parsed(body)
    if not (isinstance(fields, dict) and all(isinstance(fields.get(name), str) for name in names)):
        raise Refused(f"The body must be like {json.dumps(dict.fromkeys(names, '…'), ensure_ascii=False)}.")
    return [fields[name] for name in names]

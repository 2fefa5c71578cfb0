"""What a handler waits for besides its calls. The wheel keeps the time, as a hidden tab's timers do not."""

import asyncio
import math

from starwheel.apps.web import Request, Response, Web
from starwheel.errors import FetchFailed, Refused
from starwheel.scheduler.background import Background

LONGEST_WAIT_S = 86_400


class Waiting:
    def __init__(self, background: Background, web: Web) -> None:
        self._background = background
        self._web = web

    async def sleep(self, seconds: float) -> None:
        await self._background.sleep(_milliseconds(seconds, "seconds"))

    async def fetch(self, request: Request, timeout: float) -> Response:
        # In a task of the scheduler's own, since a service takes this coroutine's steps outside any.
        return await self._background.spawn(self._fetch(request, _milliseconds(timeout, "timeout")))

    async def _fetch(self, request: Request, timeout_ms: int) -> Response:
        reply = self._background.spawn(self._web.send(request))
        alarm = self._background.spawn(self._background.sleep(timeout_ms))
        try:
            await asyncio.wait((reply, alarm), return_when=asyncio.FIRST_COMPLETED)
            if not reply.done():
                raise FetchFailed(f"There was no whole reply within {timeout_ms / 1000:g} s.")
            return reply.result()
        finally:
            reply.cancel()
            alarm.cancel()


def _milliseconds(seconds: object, name: str) -> int:
    if (
        isinstance(seconds, bool)
        or not isinstance(seconds, int | float)
        or not 0 <= seconds <= LONGEST_WAIT_S
    ):
        raise Refused(f"A wait is a number of seconds from 0 to {LONGEST_WAIT_S:,}, not {seconds!r}.", name)
    return math.ceil(seconds * 1000)

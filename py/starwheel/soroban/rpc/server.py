"""One RPC server: an exchange with it, and the pause that it has asked for."""

import asyncio
from datetime import UTC, datetime

from starwheel.model.reasons import Fault
from starwheel.ports import Clock
from starwheel.soroban.backoff import LONGEST_DELAY_S
from starwheel.soroban.errors import TransientError
from starwheel.soroban.ports import Http, NoReadableReply, NoUrl, RetryAfter

SHORTEST_PAUSE_S = 1.0
LONGEST_PAUSE_S = 300.0  # One header, or a date read by a wrong clock, must not stop the jobs for a day.

_TOO_MANY_REQUESTS = 429


class RpcServer:
    def __init__(self, http: Http, clock: Clock, url: str) -> None:
        self._http = http
        self._clock = clock
        self._url = url
        self._paused_until = 0.0
        self._guessed_pause_s = SHORTEST_PAUSE_S

    async def post(self, request: str) -> str:
        """The body of a 200. During a pause this fails at once, so that whoever waits can say why."""
        if self._is_paused():
            raise TransientError(Fault.RPC_RATE_LIMITED())
        try:
            status, body = await self._http.post(self._url, request)
        except RetryAfter as asked:
            raise self._pause(_seconds_in(asked.header, self._clock())) from None
        except NoReadableReply:
            raise TransientError(Fault.RPC_SILENT_OR_CLOSED()) from None
        except NoUrl:
            raise TransientError(Fault.RPC_UNSET()) from None
        except OSError:
            raise TransientError(Fault.RPC_SILENT()) from None
        if status == _TOO_MANY_REQUESTS:
            raise self._pause(None)
        if status != 200:
            raise TransientError(Fault.RPC_HTTP_ERROR(status=status))
        if not self._is_paused():
            self._guessed_pause_s = SHORTEST_PAUSE_S
        return body

    def _is_paused(self) -> bool:
        return asyncio.get_running_loop().time() < self._paused_until

    def _pause(self, seconds: float | None) -> TransientError:
        if seconds is None and not self._is_paused():  # Requests that were out together count once.
            seconds = self._guessed_pause_s
            self._guessed_pause_s = min(2 * seconds, LONGEST_DELAY_S)
        if seconds is not None:
            until = asyncio.get_running_loop().time() + min(max(seconds, SHORTEST_PAUSE_S), LONGEST_PAUSE_S)
            self._paused_until = max(self._paused_until, until)
        return TransientError(Fault.RPC_RATE_LIMITED())


class RpcServers:
    """By URL, so that a pause holds for every network that names it, and outlasts an edit of one."""

    def __init__(self, http: Http, clock: Clock) -> None:
        self._http = http
        self._clock = clock
        self._known: dict[str, RpcServer] = {}

    def at(self, url: str) -> RpcServer:
        if url not in self._known:
            self._known[url] = RpcServer(self._http, self._clock, url)
        return self._known[url]


def _seconds_in(retry_after: str, now_ms: float) -> float | None:
    """None if it is neither a number nor a date to come, which may be the fault of our own clock."""
    text = retry_after.strip()
    if text.isdecimal():
        return float(text)
    try:
        date = datetime.strptime(text, "%a, %d %b %Y %H:%M:%S GMT").replace(tzinfo=UTC)
    except ValueError:
        return None
    seconds = date.timestamp() - now_ms / 1000
    return seconds if seconds > 0 else None

"""A run that waits for a passing cause before it has made a call: it says why, and goes on by itself."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from starwheel.errors import CallFailed, Refused
from starwheel.model.foresight import stale_at
from starwheel.model.reasons import Fault, Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.writer import Writer

_FIRST_REST_MS = 2_000
_LONGEST_REST_MS = 30_000

T = TypeVar("T")


class Patience:
    def __init__(self, writer: Writer, background: Background) -> None:
        self._writer = writer
        self._background = background

    async def until(self, job: LiveJob, run: LiveRun, attempt: Callable[[], Awaitable[T | Reason]]) -> T:
        """An attempt gives a reason to be tried again. Raises `CallFailed` if the run is called off.

        It then counts as waiting until it is settled, or a time that comes just then would be an overlap.
        """
        rest = _FIRST_REST_MS
        while True:
            run.woken = woken = asyncio.Event()
            result = None if run.stopped else await _unless_down(attempt)
            if run.stopped:
                raise CallFailed(run.stopped, "withdrawn", 1)
            limit, now = stale_at(job, run), self._background.clock()
            # An outage is waited out first, so that all the times that it costs are one record.
            is_down = isinstance(result, Reason) and is_outage(result)
            if run.waits_for and limit is not None and now >= limit and not is_down:
                raise CallFailed(Fault.TOO_LATE(run.waits_for), "withdrawn", 1)
            if not isinstance(result, Reason):
                self._say(job, run, None)
                return result  # type: ignore[return-value]
            self._say(job, run, result)
            self._background.after(
                rest if limit is None or is_down else min(rest, max(limit - now, 0)), woken.set
            )
            await woken.wait()
            rest = min(2 * rest, _LONGEST_REST_MS)

    def _say(self, job: LiveJob, run: LiveRun, cause: Reason | None) -> None:
        if cause != run.waits_for:
            run.waits_for, run.waited = cause, cause or run.waits_for
            self._writer.save(job)


async def _unless_down(attempt: Callable[[], Awaitable[T]]) -> T | Reason:
    try:
        return await attempt()
    except Refused as refusal:
        if not is_outage(cause := reason_of(refusal)):
            raise
        return cause

"""Once a minute the leader notes that it is alive, reviews its health and, if it is well, says so outside."""

import asyncio
from functools import partial

from starwheel.monitoring.answers import has_failed, worded
from starwheel.monitoring.attendance import Attendance
from starwheel.monitoring.conditions import Conditions
from starwheel.monitoring.health import Health
from starwheel.monitoring.ports import Messenger
from starwheel.scheduler.background import Background
from starwheel.scheduler.state import SchedulerState

BEAT_MS = 60_000


class Heartbeat:
    def __init__(
        self,
        state: SchedulerState,
        background: Background,
        attendance: Attendance,
        health: Health,
        conditions: Conditions,
        messenger: Messenger,
    ) -> None:
        self._state = state
        self._background = background
        self._attendance = attendance
        self._health = health
        self._conditions = conditions
        self._messenger = messenger
        self._url = state.urls.heartbeat
        self._beating = False
        self._check: asyncio.Future[None] | None = None

    def start(self) -> None:
        """Before any job catches up, which would hide when it last ran."""
        clock = self._background.clock
        self._background.when_clock_goes_back(lambda: self._attendance.check_clock(clock()))
        self._beat(clock())

    def wake(self) -> None:
        """The state has changed, so it may be needed again."""
        if self._url != self._state.urls.heartbeat:
            self._url = self._state.urls.heartbeat
            self._state.set_problem("heartbeat", None)
        if not self._beating and self._is_needed():
            self._beat(self._background.clock())

    def _is_needed(self) -> bool:
        """With nothing to run and nothing to tell, the wheel is left to sleep."""
        has_jobs = any(job.state == "active" for job in self._state.jobs.values())
        return has_jobs or bool(self._url) or self._conditions.unsettled

    def _beat(self, due: int) -> None:
        now = self._background.clock()
        self._beating = self._is_needed()
        if self._beating:
            # Counted from the last beat, so that it coincides with a wake-up that the wheel makes anyway.
            following = due + BEAT_MS if 0 <= now - due < BEAT_MS else now + BEAT_MS
            self._background.after(following - self._background.clock(), partial(self._beat, following))
        self._attendance.note(now, staying=self._beating)
        if self._check is None or self._check.done():
            self._check = self._background.spawn(self._check_health())
        else:
            self._conditions.review()  # A server that hangs must not keep other news back.
        self._attendance.check_clock(now)

    async def _check_health(self) -> None:
        await self._health.refresh()
        self._conditions.review()
        if (url := self._url) and not self._health.obstacles():
            answer = await self._messenger.ping(url)
            if url == self._url:
                problem = worded("heartbeat URL", answer) if has_failed(answer) else None
                self._state.set_problem("heartbeat", problem)

"""Once a minute the leader notes that it is alive and, if it is healthy, says so outside."""

import asyncio
from functools import partial

from starwheel.model.reasons import Problem
from starwheel.monitoring.health import Health
from starwheel.monitoring.ports import Messenger
from starwheel.scheduler.background import Background
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

BEAT_MS = 60_000
_GAP_MS = 2 * BEAT_MS


class Heartbeat:
    def __init__(
        self,
        state: SchedulerState,
        writer: Writer,
        background: Background,
        health: Health,
        messenger: Messenger,
    ) -> None:
        self._state = state
        self._writer = writer
        self._background = background
        self._health = health
        self._messenger = messenger
        self._beating = False
        self._ping: asyncio.Future[None] | None = None

    def start(self) -> None:
        self._beat(self._background.clock())

    def wake(self) -> None:
        """The state has changed, so it may be needed again."""
        if not self._beating and self._is_needed():
            self._beat(self._background.clock())

    def _is_needed(self) -> bool:
        """With nothing to run and nobody to tell, the wheel is left to sleep."""
        has_jobs = any(job.state == "active" for job in self._state.jobs.values())
        return has_jobs or bool(self._state.urls.heartbeat)

    def _beat(self, due: int) -> None:
        now = self._background.clock()
        self._beating = self._is_needed()
        self._note_alive(now)
        self._check_clock(now)
        if not self._beating:
            return
        # Counted from the last beat, so that it coincides with a wake-up that the wheel makes anyway.
        following = due + BEAT_MS if 0 <= now - due < BEAT_MS else now + BEAT_MS
        self._background.at(following, partial(self._beat, following))
        url = self._state.urls.heartbeat
        if url and (self._ping is None or self._ping.done()):
            self._ping = self._background.spawn(self._ping_if_healthy(url))

    def _note_alive(self, now: int) -> None:
        state = self._state
        if state.alive and now - state.alive > _GAP_MS:
            state.settings.gap = (state.alive, now)
            self._writer.save_setting("settings")
        if self._beating or state.alive:
            state.alive = now if self._beating else None
            self._writer.save_setting("alive")

    def _check_clock(self, now: int) -> None:
        """No time runs twice, so a clock that was far ahead and has been corrected silences jobs."""
        ran = (job.last_run for job in self._state.active() if job.last_run)
        latest = max((run.last_at for run in ran if run.state != "skipped"), default=now)
        self._state.set_problem(
            "clock", Problem.CLOCK_WENT_BACK(until=latest) if latest - now > _GAP_MS else None
        )

    async def _ping_if_healthy(self, url: str) -> None:
        if not await self._health.obstacle():
            await self._messenger.ping(url)

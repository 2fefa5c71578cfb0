"""Once a minute the leader notes that it is alive and, if it could really run its jobs, says so outside."""

import asyncio
from collections.abc import Awaitable, Callable

from starwheel.calls import Network
from starwheel.errors import Refused, StorageFailed
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.schedules import to_iso
from starwheel.timing.timers import Timers

PULSE_MS = 60_000
_GAP_MS = 2 * PULSE_MS


class Pulse:
    def __init__(
        self,
        store: Store,
        writer: Writer,
        timers: Timers,
        probe: Callable[[Network], Awaitable[object]],
        ping: Callable[[str], Awaitable[object]],
    ) -> None:
        self._store = store
        self._writer = writer
        self._timers = timers
        self._probe = probe
        self._ping = ping
        self._beating = False
        self._report: asyncio.Future[None] | None = None

    def start(self) -> None:
        self._store.subscribe(self._wake)
        self._beat(self._timers.clock())

    async def obstacle(self) -> str:
        """Why the scheduler could not run its jobs now, or nothing."""
        settings, active = self._store.settings, [j for j in self._store.jobs.values() if j.state == "active"]
        try:
            await self._writer.commit()
            faults = [text for source, text in self._store.problems.items() if source != "alerts"]
            if faults := faults + [job.held for job in active if job.held]:
                return faults[0]
            for name in {job.definition.network for job in active if not job.definition.runs_app_code}:
                await self._probe(settings.network(name))
        except (Refused, StorageFailed) as error:
            return str(error)
        return ""

    def _wake(self) -> None:
        if not self._beating and self._is_needed():
            self._beat(self._timers.clock())

    def _is_needed(self) -> bool:
        """With nothing to run and nobody to tell, the wheel is left to sleep."""
        has_jobs = any(job.state == "active" for job in self._store.jobs.values())
        return has_jobs or "heartbeat_url" in self._store.settings.alerts

    def _beat(self, due: int) -> None:
        now, alive = self._timers.clock(), self._store.settings.values.get("alive")
        self._beating = self._is_needed()
        if alive and now - alive > _GAP_MS:
            self._writer.set("gap", {"from": alive, "until": now})
        if self._beating or alive:
            self._writer.set("alive", now if self._beating else None)
        self._check_clock(now)
        if not self._beating:
            return
        # Counted from the last beat, so that it coincides with a wake-up that the wheel makes anyway.
        following = due + PULSE_MS if 0 <= now - due < PULSE_MS else now + PULSE_MS
        self._timers.schedule(following, self._beat, following)
        url = self._store.settings.alerts.get("heartbeat_url")
        if url and (self._report is None or self._report.done()):
            self._report = asyncio.ensure_future(self._ping_if_able(url))

    def _check_clock(self, now: int) -> None:
        """No time runs twice, so a clock that was far ahead and has been corrected silences jobs."""
        ran = (job.last_run for job in self._store.jobs.values() if job.state == "active" and job.last_run)
        latest = max((at for at, state in ran if state != "skipped"), default=now)
        message = (
            f"The clock has gone back. Some jobs have run up to {to_iso(latest)}, and wait until then. "
            "To go on sooner, duplicate them and delete the originals."
        )
        self._store.set_problem("clock", message if latest - now > _GAP_MS else None)

    async def _ping_if_able(self, url: str) -> None:
        if not await self.obstacle():
            await self._ping(url)

"""The answer of `/healthz`. Anybody may ask, so what it costs does not grow with how often they do."""

import asyncio
from contextlib import suppress
from math import inf

from starwheel.service.home import Service

ANSWER_LASTS_S = 0.5
LOOK_AGAIN_S = 5
_FIRST_LOOK_S = 1


class HealthCheck:
    def __init__(self, service: Service) -> None:
        self._leader = service.leader
        self._healthy = False
        self._judged_at = self._looked_at = -inf
        self._look: asyncio.Task[None] | None = None

    async def is_healthy(self) -> bool:
        health = self._leader.health
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_LOOK_S):
                await health.refreshed.wait()
        if self._leader.dispatcher.closed or not health.refreshed.is_set():
            return False
        now = asyncio.get_running_loop().time()
        # The heartbeat finds an outage. Only its end is looked for sooner, and nobody waits for that.
        if health.lacks_network and not self._look and now - self._looked_at >= LOOK_AGAIN_S:
            self._look = asyncio.create_task(health.refresh())
            self._look.add_done_callback(self._looked)
        if now - self._judged_at >= ANSWER_LASTS_S:
            self._healthy, self._judged_at = not health.obstacles(), now
        return self._healthy

    def _looked(self, look: "asyncio.Task[None]") -> None:
        self._look, self._looked_at = None, look.get_loop().time()

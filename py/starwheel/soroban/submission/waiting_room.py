"""Where a key's calls wait for one kind of cause, holding no account.

However many wait, one at a time is let out to try. When it gets through, so may the others.
"""

import asyncio

from starwheel.soroban.backoff import Backoff
from starwheel.soroban.tasks import Tasks


class WaitingRoom:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._backoff = Backoff()
        self._seats: dict[asyncio.Event, None] = {}  # Whoever has waited longest comes first.
        self._turn: asyncio.Event | None = None
        self._pacing: asyncio.Task[None] | None = None

    async def wait(self, woken: asyncio.Event) -> bool:
        """Return once `woken` is set, here or by its owner. True if it is this call's turn to try for all."""
        self._seats[woken] = None
        if self._pacing is None or self._pacing.done():
            self._pacing = self._tasks.start(self._give_turns())
        try:
            await woken.wait()
        finally:
            del self._seats[woken]
        return self._turn is woken

    def let_all_out(self) -> None:
        self._backoff, self._turn = Backoff(), None
        for woken in self._seats:
            woken.set()

    async def _give_turns(self) -> None:
        while self._seats:
            await self._backoff.wait()
            self._turn = next(iter(self._seats), None)
            if self._turn:
                self._turn.set()

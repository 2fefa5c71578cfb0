"""Waits that double, for trying again after a fault."""

import asyncio

FIRST_DELAY_S = 0.25
LONGEST_DELAY_S = 30.0


class Backoff:
    def __init__(self) -> None:
        self.waits = 0
        self._delay = FIRST_DELAY_S

    @property
    def is_lasting(self) -> bool:
        """The fault has come again. A single one is a hiccup, and nobody need hear of it."""
        return self.waits > 0

    async def wait(self) -> None:
        await asyncio.sleep(self._delay)
        self.waits += 1
        self._delay = min(2 * self._delay, LONGEST_DELAY_S)

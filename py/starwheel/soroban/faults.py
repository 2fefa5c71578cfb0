"""The ways in which a step can go wrong, sorted by what to do next."""

import asyncio

from starwheel.errors import Refused

FIRST_DELAY_S = 0.25
LONGEST_DELAY_S = 30.0


class Passing(Refused):
    """Says nothing about the call, and may clear by itself: no reply, overload, a lagging node."""


class WrongNetwork(Refused):
    """The URL serves another network than the job's, or the network was reset."""


class ContractRefused(Refused):
    """The host rejected the call in a simulation of `ledger`."""

    def __init__(self, message: str, code: int | None, ledger: int) -> None:
        super().__init__(message)
        self.code = code
        self.ledger = ledger


class Backoff:
    def __init__(self) -> None:
        self.waits = 0
        self._delay = FIRST_DELAY_S

    async def wait(self) -> None:
        await asyncio.sleep(self._delay)
        self.waits += 1
        self._delay = min(2 * self._delay, LONGEST_DELAY_S)

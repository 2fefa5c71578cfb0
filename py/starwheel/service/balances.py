"""The funds of the keys in use, as last read. Asking for them is what has them read again."""

import asyncio
from contextlib import suppress
from math import inf
from typing import NamedTuple

from starwheel.api.queries import GetFunds
from starwheel.errors import Refused, StorageFailed
from starwheel.model.readings import Funds
from starwheel.model.settings import Payer
from starwheel.service.home import Service

FRESH_S = 60
_FIRST_READING_S = 0.25


class Balance(NamedTuple):
    funds: Funds
    read_at: int


class Balances:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._known: dict[Payer, Balance] = {}
        self._asked_at: dict[Payer, float] = {}
        self._readings: dict[Payer, asyncio.Task[None]] = {}

    async def latest(self) -> dict[Payer, Balance]:
        """A key's first reading is given a moment, so that a first look finds it. No other is waited for."""
        now, settings = asyncio.get_running_loop().time(), self._service.state.settings
        in_use = self._service.leader.health.payers_in_use()
        # One that is idle now stays: its jobs may have stopped for want of funds.
        payers = list(filter(settings.may_sign, in_use | self._known.keys()))
        new = [payer for payer in payers if payer not in self._asked_at]
        for payer in payers:
            is_free = payer not in self._readings or self._readings[payer].done()
            if is_free and now - self._asked_at.get(payer, -inf) >= FRESH_S:
                self._asked_at[payer], self._readings[payer] = now, asyncio.create_task(self._read(payer))
        if new:
            await asyncio.wait([self._readings[payer] for payer in new], timeout=_FIRST_READING_S)
        return {payer: self._known[payer] for payer in payers if payer in self._known}

    async def _read(self, payer: Payer) -> None:
        with suppress(Refused, StorageFailed):  # The age of the last reading shows it.
            funds = await self._service.leader.dispatcher.send(GetFunds(payer))
            self._known[payer] = Balance(funds, self._service.surroundings.clock())

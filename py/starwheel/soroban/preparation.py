"""A call signed and journaled ahead of its time, so that only the send is left when it is due."""

import asyncio
import json
from collections.abc import Callable

from starwheel.calls import Call
from starwheel.soroban.desk import Desk
from starwheel.soroban.journal import Entry
from starwheel.soroban.lanes import Ticket, lanes_for
from starwheel.soroban.spec import ContractSpec

#: An envelope that is not claimed this soon after its time is stale, and its account is wanted.
UNCLAIMED_AFTER_S = 15.0


class Preparation:
    """Nothing here sends, so giving it up needs no proof."""

    def __init__(self, desk: Desk, call: Call, on_abandon: Callable[[], object]) -> None:
        self.entry = Entry(call, prepared=True)
        self.ticket = Ticket(call["due"], lanes_for(call), tell=lambda _: None, give_way=self.abandon)
        self.spec: ContractSpec | None = None
        self._desk = desk
        self._on_abandon = on_abandon

    def start(self) -> asyncio.Task[None] | None:
        """Begin, unless no account is free."""
        call = self.entry.call
        if not self._desk.pool(call).take_now(self.ticket):
            return None
        wait_s = max(call["due"] - self._desk.clock(), 0) / 1000 + UNCLAIMED_AFTER_S
        self._timer = asyncio.get_running_loop().call_later(wait_s, self.abandon)
        self._building = asyncio.create_task(self._build())
        return self._building

    def claim(self, call: Call) -> bool:
        """Hand over the envelope and its account if it is ready and is this very call, else abandon it."""
        if self.entry.attempt is None or not same_call(call, self.entry.call):
            self.abandon()
            return False
        self._timer.cancel()
        self.ticket.give_way = None
        return True

    def abandon(self) -> None:
        if not self.ticket.held:
            return
        call = self.entry.call
        self._timer.cancel()
        self._building.cancel()
        self._desk.journal.drop(call["id"])
        self._desk.spending.release(call)
        self._desk.pool(call).release(self.ticket)
        self._on_abandon()

    async def _build(self) -> None:
        try:
            self.spec = (await self._desk.build(self.entry, self.ticket.held[0])).spec
        except Exception:  # The ordinary path meets the same trouble when the call is due, and reports it.
            self.abandon()


def same_call(one: Call, other: Call) -> bool:
    """Equal as JSON. Python's `==` would take `true` for 1."""
    return json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True)

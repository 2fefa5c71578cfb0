"""A call signed and journaled ahead of its time, so that only the send is left when it is due."""

import asyncio
import json
from collections.abc import Callable

from starwheel.model.call import Order
from starwheel.model.codec import to_data
from starwheel.soroban.submission.account_queue import Ticket
from starwheel.soroban.submission.builder import TransactionBuilder
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Entry

#: An envelope that is not claimed this soon after its time is stale, and its account is wanted.
UNCLAIMED_AFTER_S = 15.0

_sorted_json = json.JSONEncoder(check_circular=False, sort_keys=True).encode


class Preparation:
    """Nothing here sends, so giving it up needs no proof."""

    def __init__(self, context: Context, order: Order, on_abandon: Callable[[], object]) -> None:
        self.entry = Entry(order, prepared=True)
        self.identity = identity_of(order)
        self.builder = TransactionBuilder(context, self.entry)
        # It never queues, so it has no place to be told.
        self.ticket = Ticket(order.due, self.builder.lanes, tell=lambda *_: None, give_way=self.abandon)
        self._context = context
        self._on_abandon = on_abandon

    def start(self) -> asyncio.Task[None] | None:
        """Begin, unless the call is of a kind that is not prepared, or no account is free."""
        context, order = self._context, self.entry.order
        if not self.builder.planner.prepares_ahead or not context.queue(order).take_now(self.ticket):
            return None
        wait_s = max(order.due - context.clock(), 0) / 1000 + UNCLAIMED_AFTER_S
        self._timer = context.tasks.after(wait_s, self.abandon)
        self._building = context.tasks.start(self._build())
        return self._building

    def claim(self, order: Order) -> bool:
        """Hand over the envelope and its account if it is ready and is this very call, else abandon it."""
        if self.entry.attempt is None or identity_of(order) != self.identity:
            self.abandon()
            return False
        self._timer.cancel()
        self.ticket.give_way = None
        return True

    def abandon(self) -> None:
        context, order = self._context, self.entry.order
        if not self.ticket.held or context.tasks.closed:
            return
        self._timer.cancel()
        self._building.cancel()
        context.journal.drop(order.id)
        context.spending.release(order)
        context.spending.release_tokens(order)
        context.queue(order).release(self.ticket)
        self._on_abandon()

    async def _build(self) -> None:
        try:
            await self.builder.build(self.ticket.held[0])
        except Exception:  # The ordinary path meets the same trouble when the call is due, and reports it.
            self.abandon()


def identity_of(order: Order) -> str:
    """All but `stale_at`, on which no envelope depends. As JSON, since Python's `==` takes `true` for 1."""
    return _sorted_json(to_data(order) | {"stale_at": None})

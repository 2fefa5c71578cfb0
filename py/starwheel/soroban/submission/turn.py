"""A call's place: in its account's queue, on the account, or aside in a waiting room."""

import asyncio

from starwheel.model.reasons import Reason, Stage
from starwheel.soroban.submission.account_queue import Ticket
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.standing import Standing
from starwheel.soroban.submission.waiting_room import WaitingRoom
from starwheel.soroban.transactions.channels import ALL_LANES


class Turn:
    def __init__(self, context: Context, entry: Entry, standing: Standing) -> None:
        self.ticket: Ticket | None = None
        self.woken = asyncio.Event()  # Ends a wait in a room.
        self._context = context
        self._entry = entry
        self._standing = standing
        self._trying_for: WaitingRoom | None = None  # The room whose turn this call has.

    def reserve(self, attempt: Attempt, wanted: range) -> None:
        """For a transaction that may be out already."""
        order = self._entry.order
        self.ticket = Ticket(order.due, wanted, self._standing.queue)
        lanes = ALL_LANES if wanted == ALL_LANES else range(attempt.lane, attempt.lane + 1)
        self._context.queue(order).hold(self.ticket, lanes)
        self._context.spending.hold(order, attempt.fee)

    def release(self) -> None:
        self._context.spending.release(self._entry.order)
        if self.ticket:
            self._standing.let_go()
            self._context.queue(self._entry.order).release(self.ticket)
            self.ticket = None

    async def wait_for_lane(self, wanted: range) -> int:
        if self.ticket is None:
            # A try that will probably fail goes behind the calls that are due by now.
            due = int(self._context.clock()) if self._trying_for else self._entry.order.due
            self.ticket = Ticket(due, wanted, self._standing.queue)
            self._context.queue(self._entry.order).join(self.ticket)
        await self.ticket.granted.wait()
        self._standing.hold(self.ticket)
        return self.ticket.held[0]

    async def step_aside(self, cause: Reason) -> None:
        self.release()
        self._standing.wait(cause, Stage.RETRYING(because=cause))
        room = self._context.room(self._entry.order, cause)
        self._trying_for = room if await room.wait(self.woken) else None

    def got_through(self) -> None:
        if self._trying_for:
            self._trying_for.let_all_out()
            self._trying_for = None

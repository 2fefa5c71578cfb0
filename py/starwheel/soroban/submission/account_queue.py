"""The queue for a key's accounts, or lanes. A network holds one transaction per account at a time.

Calls are served in the order of their due times, then of their arrival.
"""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

from starwheel.model.reasons import Reason, Stage
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.channels import ALL_LANES

ANNOUNCE_EVERY_S = 1.0


@dataclass(eq=False)
class Ticket:
    due: int
    wanted: range
    tell: Callable[[Reason, Reason | None], None]  # Its place, and what those ahead of it wait for.
    #: Set while the holder is only preparing. It must release the ticket.
    give_way: Callable[[], None] | None = None
    held: range = range(0)
    stuck_for: Reason | None = None  # What its holder waits for.
    granted: asyncio.Event = field(default_factory=asyncio.Event)


class AccountQueue:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        # A lane has several holders only after a reload that found one call's ending unrecorded.
        self._holders: dict[int, list[Ticket]] = {}
        self._queues: dict[range, list[Ticket]] = {}
        self._dispatching = False
        self._announcing = False

    def hold(self, ticket: Ticket, lanes: range) -> None:
        ticket.held = lanes
        for lane in lanes:
            self._holders.setdefault(lane, []).append(ticket)
        ticket.granted.set()

    def take_now(self, ticket: Ticket) -> bool:
        """Take a lane only if nobody has to wait for it."""
        return not self._queues and self._grant(ticket)

    def join(self, ticket: Ticket) -> None:
        queue = self._queues.setdefault(ticket.wanted, [])
        place = bisect_right(queue, ticket.due, key=lambda each: each.due)
        queue.insert(place, ticket)
        self._dispatch()
        if not ticket.held:
            ticket.tell(_queued(place + self._running()), self._stuck_for(ticket.wanted))
            self._announce_soon()

    def mark(self, ticket: Ticket, stuck_for: Reason | None) -> None:
        if stuck_for != ticket.stuck_for:
            ticket.stuck_for = stuck_for
            self._announce_soon()

    def release(self, ticket: Ticket) -> None:
        if not ticket.held and ticket in self._queues.get(ticket.wanted, ()):
            self._leave_queue(ticket)
        for lane in ticket.held:
            self._holders[lane].remove(ticket)
            if not self._holders[lane]:
                del self._holders[lane]
        ticket.held = range(0)
        self._dispatch()

    def _dispatch(self) -> None:
        while not self._dispatching and (ticket := self._grant_next()):
            self._leave_queue(ticket)

    def _grant_next(self) -> Ticket | None:
        for ticket in sorted((queue[0] for queue in self._queues.values()), key=lambda each: each.due):
            if self._grant(ticket):
                return ticket
            if ticket.wanted == ALL_LANES:
                break  # Or a stream of later calls would keep the channels busy for ever.
        return None

    def _grant(self, ticket: Ticket) -> bool:
        if ticket.wanted == ALL_LANES:
            for holder in self._preparing_later(ticket):
                self._evict(holder)
            lanes = None if self._holders else ALL_LANES
        else:
            lanes = self._free(ticket.wanted)
            if not lanes and (later := self._preparing_later(ticket)):
                self._evict(max(later, key=lambda holder: holder.due))
                lanes = self._free(ticket.wanted)
        if lanes:
            self.hold(ticket, lanes)
        return bool(lanes)

    def _free(self, wanted: range) -> range | None:
        return next((range(lane, lane + 1) for lane in wanted if lane not in self._holders), None)

    def _preparing_later(self, ticket: Ticket) -> list[Ticket]:
        holders = (holders[0] for lane, holders in self._holders.items() if lane in ticket.wanted)
        return [holder for holder in holders if holder.give_way and holder.due > ticket.due]

    def _evict(self, holder: Ticket) -> None:
        assert holder.give_way is not None
        self._dispatching = True  # The lane that it releases is spoken for.
        holder.give_way()
        self._dispatching = False

    def _leave_queue(self, ticket: Ticket) -> None:
        self._queues[ticket.wanted].remove(ticket)
        if not self._queues[ticket.wanted]:
            del self._queues[ticket.wanted]
        self._announce_soon()

    def _running(self) -> int:
        return len({holders[0] for holders in self._holders.values()})

    def _stuck_for(self, wanted: range) -> Reason | None:
        """The cause, if every holder in the way waits for one."""
        in_the_way = [lane for lane in self._holders if lane in wanted] or self._holders
        causes = [self._holders[lane][0].stuck_for for lane in in_the_way]
        return causes[0] if causes and all(causes) else None

    def _announce_soon(self) -> None:
        if self._queues and not self._announcing:
            self._announcing = True
            self._tasks.after(ANNOUNCE_EVERY_S, self._announce)

    def _announce(self) -> None:
        self._announcing = False
        for wanted, queue in self._queues.items():
            cause = self._stuck_for(wanted)
            for ahead, ticket in enumerate(queue, self._running()):
                ticket.tell(_queued(ahead), cause)


def _queued(ahead: int) -> Reason:
    """Large numbers are rounded, so that a queue of 1,000 does not send 1,000 messages a ledger."""
    if ahead < 100:
        return Stage.QUEUED(ahead=max(ahead, 1))
    return Stage.QUEUED_FAR_BACK(ahead=ahead // 100 * 100)

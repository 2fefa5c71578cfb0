"""Pages of events through one client, each known to be of the chain that the last one was."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from starwheel.errors import Refused
from starwheel.model.events import ledger_of, place_after
from starwheel.model.reasons import Fault, reason_of
from starwheel.soroban.errors import TransientError
from starwheel.soroban.events.chain import Chain
from starwheel.soroban.rpc import replies
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Close, Json, PlacedEvent, Span
from starwheel.soroban.tasks import Tasks

PAGE_SIZE = 200
TRIES = 4  # The oldest ledger moves on, and nodes behind one URL differ.
CHECK_EVERY_S = 300.0
STANDSTILL_S = 30.0  # A node that has stopped goes on answering getEvents. Only getHealth tells.
USUAL_STEP = 5  # Ledgers between two polls. Another network is seldom so close to ours.


@dataclass(frozen=True, slots=True)
class Stretch:
    """Every event that the filters let through, after one place and up to another."""

    after: str
    through: str
    events: list[PlacedEvent]
    held: Span
    switches: int  # The client's, when it was asked for.


class Source:
    def __init__(self, connect: Callable[[], Node], chain: Chain, tasks: Tasks) -> None:
        """`connect` gives a node with no memory, always of the same client."""
        self.connect = connect
        self.rpc = connect().rpc
        self._chain = chain
        self._tasks = tasks
        self._checked: int | None = None  # Which server was, as the count of switches.
        self._checked_at = 0.0

    async def check(self) -> Span:
        """Raise `WrongNetwork` unless this is the job's network, and the chain that was last seen."""
        await self._chain.load()
        try:
            span = await self.connect().check_now(self._chain.tip)
        except Refused:
            self._checked = None
            raise
        self._checked, self._checked_at = self.rpc.failover.switches, _now()
        self._chain.saw(span.tip)
        await self._chain.save()
        return span

    async def read(self, requests: list[list[Json]], after: str) -> Stretch:
        """A stretch with nothing unusual about it takes no request but getEvents. See `vouch_for`."""
        stretch = await self._read(requests, after, self.rpc.failover.switches)
        if not self._is_usual(stretch.held):
            await self.check()
        self._require_in_line(stretch)
        self._chain.saw(stretch.held.tip)
        return stretch

    async def vouch_for(self, stretch: Stretch) -> None:
        """Before any of its events is acted on."""
        await self.check()
        self._require_in_line(stretch)

    def _require_in_line(self, stretch: Stretch) -> None:
        """A check speaks only for the server that answered it."""
        if stretch.switches != self._checked or stretch.held.contradicts(self._chain.tip):
            raise TransientError(Fault.RPC_SWITCHED())

    def _is_usual(self, held: Span) -> bool:
        unchecked_s, still_s = _now() - self._checked_at, _now() - self._chain.moved_at
        return (
            self._checked == self.rpc.failover.switches
            and abs(held.tip.ledger - self._chain.tip.ledger) <= USUAL_STEP
            and not held.contradicts(self._chain.tip)
            and unchecked_s < CHECK_EVERY_S
            and (held.tip.ledger > self._chain.tip.ledger or min(still_s, unchecked_s) < STANDSTILL_S)
        )

    async def _read(self, requests: list[list[Json]], after: str, switches: int) -> Stretch:
        start: str | int = after
        tries_left = TRIES
        while True:
            try:
                asked = (self._tasks.start(self.rpc.events(each, start, PAGE_SIZE)) for each in requests)
                return _joined(await asyncio.gather(*asked), after, switches)
            except TransientError as error:
                if reason_of(error).code is not Fault.RPC_COMPLAINED:
                    raise
                held = await self.check()  # A start out of range is also how a reset first shows.
                last = min(held.tip.ledger, replies.last_ledger_in(str(error)) or held.tip.ledger)
                if last < ledger_of(after):
                    lagging = held._replace(tip=Close(last, held.instant_of(last) // 1000))
                    return Stretch(after, after, [], lagging, switches)
                if not (tries_left := tries_left - 1):
                    raise
                # A cursor must lie in a ledger that is held, even one that marks that ledger's end.
                if ledger_of(after) < held.oldest.ledger:
                    after, start = place_after(held.oldest.ledger - 1), held.oldest.ledger


def _joined(pages: list[replies.Events], after: str, switches: int) -> Stretch:
    """It reaches only as far as the shortest page."""
    through = max(min(page.cursor for page in pages), after)
    events = {event.id: event for page in pages for event in page.events if after < event.id <= through}
    held = min((page.held for page in pages), key=lambda span: span.tip.ledger)
    return Stretch(after, through, [events[place] for place in sorted(events)], held, switches)


def _now() -> float:
    return asyncio.get_running_loop().time()

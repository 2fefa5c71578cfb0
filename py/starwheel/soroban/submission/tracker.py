"""Sends one transaction, and gathers the evidence that moves it through the table in `life`."""

from collections.abc import Awaitable, Callable

from starwheel.model.reasons import Fault, Reason, Stage, reason_of
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import TransientError, WrongNetwork
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Close, Landed, Span
from starwheel.soroban.submission.journal import Attempt
from starwheel.soroban.submission.life import TABLE, Event, State
from starwheel.soroban.submission.outcomes import why_hopeless
from starwheel.soroban.submission.standing import Standing

#: A node may lose what it accepted, for example by restarting.
RESEND_AFTER_LEDGERS = 3


class TransactionTracker:
    def __init__(
        self,
        node: Node,
        attempt: Attempt,
        may_send: Callable[[], bool],
        raise_bid: Callable[[int], Awaitable[Attempt | None]],
        standing: Standing,
    ) -> None:
        """`raise_bid` journals the same transaction with at least this fee, if the limits allow."""
        self.state = State.SIGNED
        self.landed: Landed | None = None
        self.hash = attempt.hashes[0]  # The one under which it can be looked up.
        self.refusal: str | None = None  # The node's answer to the last send, if that was ERROR.
        self.outbid: Reason | None = None  # The network wants more than the limits allow.
        self.offered = False  # A node has answered a send.
        self.wrong_network: WrongNetwork | None = None
        self._node = node
        self.attempt = attempt
        self._may_send = may_send
        self._raise_bid = raise_bid
        self._standing = standing
        self._backoff = Backoff()
        self._trusts_node = True
        self._searched = 0  # The last ledger in which it was looked for, or before which it was sent.
        self._send_at = 0
        self._last_chance = 0  # It is in no ledger after this one.

    async def follow(self, reloaded: bool) -> State:
        """Return a final state. This outlasts any outage: only the network can say what happened."""
        if reloaded:
            self._trusts_node = False
            self._move(Event.RELOAD)
        else:
            self._move(Event.SEND if self._may_send() else Event.DISCARD)
        while self.state in TABLE:
            try:
                await self._step()
            except TransientError as error:
                await self._wait_out(error)
            except WrongNetwork as wrong:
                self.wrong_network = wrong
                self._move(Event.NETWORK_CHANGED)
        return self.state

    def _move(self, event: Event) -> None:
        self.state = TABLE[self.state][event]

    async def _step(self) -> None:
        if not self._trusts_node:
            await self._check_network()
        if self.state is State.OUT:
            event = await self._watch()
        elif self.state is State.EXPIRED:
            event = await self._read_sequence()
        else:
            event = await self._search_history()
        if event is None:
            return
        if TABLE[self.state][event] is State.VOID:
            await self._check_network()  # Another network would also say that it never saw it.
        self._move(event)

    async def _watch(self) -> Event | None:
        if self._may_send() and self._searched >= self._send_at:
            try:
                await self._send()
            except TransientError as error:
                # It may have arrived. Looking for it also ends the wait when only sends are failing.
                await self._wait_out(error)
                return await self._look_up()
        if self.refusal == "txBAD_SEQ" and await self._read_sequence() is Event.SEQUENCE_USED:
            return Event.SEQUENCE_USED
        await self._node.ledger_after(self._searched)
        event = await self._look_up()
        self._backoff = Backoff()
        if self._may_send():  # One that may send nothing more has not gone on unless it lands.
            self._standing.go_on()
        return event

    async def _send(self) -> None:
        sent = await self._node.rpc.send(self.attempt.envelope)
        self.offered = True
        while sent.wanted_fee is not None and await self._bid_more(sent.wanted_fee):
            sent = await self._node.rpc.send(self.attempt.envelope)
        accepted = sent.status in ("PENDING", "DUPLICATE")
        # A refusal turns into a ban, or into txTOO_LATE in the end.
        if accepted or sent.refusal not in (None, "txTOO_LATE") or self.refusal is None:
            self.refusal = sent.refusal
        self._searched = max(self._searched, sent.ledger)
        self._send_at = self._searched + (RESEND_AFTER_LEDGERS if accepted else 1)
        if hopeless := why_hopeless(sent.refusal):
            self._standing.reach(Stage.FAILING(because=hopeless))
        elif sent.refusal:
            self._standing.reach(Stage.REFUSED(result=sent.refusal))
        else:
            self._standing.reach(Stage.SENT() if accepted else Stage.SENT_TO_BUSY_NETWORK())
        self._standing.go_on()

    async def _bid_more(self, wanted_fee: int) -> bool:
        """The refused envelope is banned. Another around the same transaction needs no proof of its end."""
        attempt = await self._raise_bid(wanted_fee)
        if attempt is None:
            self.outbid = Fault.OUTBID(fee=wanted_fee)
            self._standing.wait(self.outbid)
            return False
        self.attempt, self.hash = attempt, attempt.hashes[0]
        return self._may_send()

    async def _look_up(self) -> Event | None:
        reply = await self._node.rpc.transaction(self.hash)
        if isinstance(reply, Landed):
            return self._found(reply)
        if reply.tip.time > self.attempt.max_time:
            self._last_chance = reply.tip.ledger
            return Event.TIME_UP
        if reply.tip.ledger < self._node.tip.ledger:
            await self._node.pause()  # Asked again at once, a lagging server would be flooded.
        self._searched = max(self._searched, reply.tip.ledger)
        return None

    async def _read_sequence(self) -> Event | None:
        source = self.attempt.source
        entries = await self._node.rpc.entries([ledger.account_key(source)])
        account = ledger.account_in(entries, source)
        if account and account.sequence >= self.attempt.sequence:
            self._last_chance = min(self._last_chance or entries.ledger, entries.ledger)
            self._node.note_settled(entries.ledger)
            return Event.SEQUENCE_USED
        if self.state is State.OUT:
            return None
        if entries.ledger < self._last_chance:
            raise TransientError(Fault.RPC_LAGGING())
        return Event.SEQUENCE_UNUSED if account else Event.SEQUENCE_USED

    async def _search_history(self) -> Event:
        misses: list[Span] = []
        # Anyone can put our transaction inside a fee bump of their own, so the inner hash counts too.
        for hash in self.attempt.hashes:
            reply = await self._node.rpc.transaction(hash)
            if isinstance(reply, Landed):
                self.hash = hash
                return self._found(reply)
            misses.append(reply)
        if any(miss.tip.ledger < self._last_chance for miss in misses):
            raise TransientError(Fault.RPC_LAGGING())
        if any(miss.oldest.ledger > self.attempt.signed_ledger + 1 for miss in misses):
            return Event.HISTORY_GONE
        return Event.NOT_IN_HISTORY

    def _found(self, landed: Landed) -> Event:
        self.landed = landed
        self._node.note_settled(landed.ledger)
        return Event.FOUND_SUCCESS if landed.succeeded else Event.FOUND_FAILURE

    async def _check_network(self) -> None:
        await self._node.check_now(Close(self.attempt.signed_ledger, self.attempt.signed_time))
        self._trusts_node = True

    async def _wait_out(self, error: TransientError) -> None:
        self._standing.stumble(Stage.CHECKING, reason_of(error), self._backoff)
        await self._backoff.wait()
        # An outage is when a network is reset, or a URL starts to serve another one.
        self._trusts_node = self._trusts_node and self._backoff.waits < 4

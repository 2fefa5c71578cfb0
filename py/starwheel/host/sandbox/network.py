"""The transaction queue, and the closing of a ledger. The queue's rules follow stellar-core's."""

import asyncio
import time
from collections import Counter
from typing import Literal

from stellar_sdk import xdr

from starwheel.host.sandbox import checks, classic, events
from starwheel.host.sandbox.apply import Application
from starwheel.host.sandbox.draft import Draft
from starwheel.host.sandbox.engine import Engine, Json
from starwheel.host.sandbox.headers import ledger_hash
from starwheel.host.sandbox.resources import priced
from starwheel.host.sandbox.results import Code, Verdict
from starwheel.host.sandbox.settings import CALM, Prices, Settings
from starwheel.host.sandbox.store import Ledger, Store
from starwheel.host.sandbox.transaction import Transaction

BAN_LEDGERS = 10
WAIT_LEDGERS = 4  # How many ledgers an outbid transaction stays in the queue.
REPLACEMENT_FACTOR = 10

Answer = Literal["PENDING", "DUPLICATE", "TRY_AGAIN_LATER"] | Verdict


class Network:
    def __init__(self, store: Store, engine: Engine, settings: Settings, ledger_seconds: float) -> None:
        self.store = store
        self.settings = settings
        self.prices = CALM
        self._engine = engine
        self._ledger_seconds = ledger_seconds
        self._queue: dict[xdr.AccountID, Transaction] = {}
        self._queued_fees: Counter[xdr.AccountID] = Counter()
        self._ledgers_waited: Counter[xdr.AccountID] = Counter()
        self._banned_until: dict[bytes, int] = {}
        self._engine_turn = asyncio.Lock()
        # Simulations line up here first, so a close waits for one of them and not for all.
        self._simulation_turn = asyncio.Lock()

    def submit(self, transaction: Transaction) -> Answer:
        if transaction.envelope in self._banned_until:
            return "TRY_AGAIN_LATER"
        queued = self._queue.get(transaction.source)
        if queued and (answer := _contest(queued, transaction)):
            return answer
        latest = self.store.latest
        if _is_outbid(transaction, self.prices):
            self._ban(transaction)
            return Verdict(Code.txINSUFFICIENT_FEE, outer=True, fee=transaction.upfront_fee(self.prices))
        upcoming = latest._replace(sequence=latest.sequence + 1)
        # A transaction must stay valid long enough to spread through a network.
        latest_close = int(max(latest.close_time, time.time()) + 2 * self._ledger_seconds)
        if verdict := checks.refusal(transaction, self.settings, self.store, upcoming, latest_close):
            return verdict
        released = queued.fee if queued and queued.payer == transaction.payer else 0
        fees = self._queued_fees[transaction.payer] - released + transaction.fee
        if not checks.can_pay(self.store, transaction.payer, fees):
            return Verdict(Code.txINSUFFICIENT_BALANCE, outer=True)
        self._dequeue(transaction.source)
        self._queue[transaction.source] = transaction
        self._queued_fees[transaction.payer] += transaction.fee
        return "PENDING"

    async def simulate(self, request: Json) -> Json:
        async with self._simulation_turn, self._engine_turn:
            latest = self.store.latest
            reply = await self._engine.run(request | {"action": "simulate"}, latest, self.store)
        return reply | {"latestLedger": latest.sequence}

    async def cost_models(self) -> Json:
        async with self._engine_turn:
            return await self._engine.run({"action": "cost_models"}, self.store.latest, self.store)

    async def close_ledger(self) -> None:
        """Until this returns, everyone else sees the previous ledger and its queue."""
        async with self._engine_turn:
            prices = self.prices
            outbid = [each for each in self._queue.values() if _is_outbid(each, prices)]
            candidates = [each for each in self._queue.values() if not _is_outbid(each, prices)]
            draft = Draft(self.store, self.store.latest.sequence + 1)
            ledger = self.next_ledger()
            included = await self._take_fees(candidates, ledger, draft, prices)
            landed, metas = [], []
            for position, transaction in enumerate(included, 1):
                application = Application(transaction, ledger, draft, self.settings, prices)
                landed.append(await application.run(self._engine, position))
                metas.append(application.meta)
                await asyncio.sleep(0)
            self.store.commit(
                ledger, draft.changes, landed, events.of_ledger(zip(landed, metas, strict=True))
            )
            self._retire(candidates + self._give_up_on(outbid), included)

    def next_ledger(self) -> Ledger:
        latest = self.store.latest
        return Ledger(latest.sequence + 1, max(latest.close_time, int(time.time())), ledger_hash(latest))

    async def _take_fees(
        self, candidates: list[Transaction], ledger: Ledger, draft: Draft, prices: Prices
    ) -> list[Transaction]:
        """Charge every transaction that is still valid, before any of them can spend its payer's funds."""
        included = []
        for transaction in candidates:
            refusal = checks.refusal(transaction, self.settings, draft, ledger, ledger.close_time)
            if not refusal and checks.can_pay(draft, transaction.payer, transaction.fee):
                classic.credit(draft, transaction.payer, -transaction.upfront_fee(prices))
                included.append(transaction)
            await asyncio.sleep(0)
        return included

    def _give_up_on(self, outbid: list[Transaction]) -> list[Transaction]:
        """Count a ledger against each that was left out, and return those that have waited too long."""
        self._ledgers_waited = Counter(
            {each.source: self._ledgers_waited[each.source] + 1 for each in outbid}
        )
        return [each for each in outbid if self._ledgers_waited[each.source] >= WAIT_LEDGERS]

    def _ban(self, transaction: Transaction) -> None:
        self._banned_until[transaction.envelope] = self.store.latest.sequence + BAN_LEDGERS

    def _retire(self, candidates: list[Transaction], included: list[Transaction]) -> None:
        """Ban what landed or was dropped, and any replacement that came too late."""
        sequence = self.store.latest.sequence
        self._banned_until = {each: until for each, until in self._banned_until.items() if until > sequence}
        for transaction in candidates:
            self._ban(transaction)
            del self._ledgers_waited[transaction.source]
            if self._queue[transaction.source] is transaction:
                self._dequeue(transaction.source)
        for transaction in included:
            self._dequeue(transaction.source)

    def _dequeue(self, source: xdr.AccountID) -> None:
        if transaction := self._queue.pop(source, None):
            self._queued_fees[transaction.payer] -= transaction.fee
            if not self._queued_fees[transaction.payer]:
                del self._queued_fees[transaction.payer]


def _is_outbid(transaction: Transaction, prices: Prices) -> bool:
    """A bid below the base fee is invalid, and left to the checks."""
    return transaction.inclusion_fee() <= transaction.inclusion_bid < transaction.inclusion_fee(prices)


def _contest(queued: Transaction, new: Transaction) -> Answer | None:
    """Why `new` cannot take its source's one place in the queue."""
    if new.envelope in (queued.envelope, queued.inner_envelope):
        return "DUPLICATE"
    if new.sequence < queued.sequence:
        return Verdict(Code.txBAD_SEQ, outer=True)
    if not new.bump or new.sequence != queued.sequence:
        return "TRY_AGAIN_LATER"
    needed = priced(
        queued.inclusion_bid * REPLACEMENT_FACTOR, new.billed_operations, queued.billed_operations
    )
    if new.inclusion_bid < needed:
        return Verdict(Code.txINSUFFICIENT_FEE, outer=True, fee=new.resource_fee + needed)
    return None

"""The one path from a call to a journaled envelope."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from math import ceil

from starwheel.errors import Refused, StorageFailed
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.condition import is_outdated
from starwheel.model.reasons import Fault
from starwheel.model.upkeep import Limits
from starwheel.soroban.approvals import Review
from starwheel.soroban.errors import ContractRefused
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.submission.caps import within_caps
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.last_word import still_in_doubt
from starwheel.soroban.submission.proviso import require_condition
from starwheel.soroban.transactions import envelopes, fees, nonce
from starwheel.soroban.transactions.due_ledger import plan_as_of
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners import Plan, planner_for
from starwheel.soroban.transactions.terms import ARCHIVAL

#: In ledger time. Nodes refuse a transaction in its last 10 s, and a healthy one may be 30 s behind.
VALID_FOR_S = 60
MAX_RAISES = 3  # Of one transaction's bid. A server may keep asking for more.


class ChannelMissing(Exception):
    """The channel was closed, perhaps from another browser."""


class TransactionBuilder:
    """Builds one call's transactions."""

    def __init__(self, context: Context, entry: Entry) -> None:
        self.entry = entry
        self.planner = planner_for(entry.order, context.specs, context.channel_keys, context.footprints)
        self.lanes = self.planner.lanes(entry.order.channels)
        self.reached_server = False  # In the latest build.
        self._context = context
        self._read_at = 0
        self._named_bid = 0  # What the network wanted of the last transaction.
        self._nonce = nonce.nonce_of(entry.order)
        # As of the latest build. After a reload, the network is left to say what the key can pay.
        self._funds, self._later_fee = fees.LARGEST_FEE, 0

    @property
    def is_outdated(self) -> bool:
        """The call's condition was read too long ago, or by another process. The next build reads it."""
        return bool(self.entry.order.only_if) and is_outdated(self._read_at, self._context.clock())

    async def build(self, lane: int) -> Plan:
        """Plan the call's next transaction and, if there is one, sign it and commit it as `entry.attempt`."""
        context, entry, order = self._context, self.entry, self.entry.order
        node = context.node(order.network)
        self.reached_server = False
        await node.check()
        self.reached_server = True
        node.note_settled(max(entry.ledger, order.since))
        self.planner.overruns, self.planner.memo = entry.overruns, entry.memo
        self.planner.room = Limits(order.max_fee - entry.fee, context.spending.room(order))
        plan, (source, sequence, spendable), going_bid, unused_in, _ = await asyncio.gather(
            context.tasks.start(self._plan(node)),
            context.tasks.start(self._read_accounts(node, lane)),
            context.tasks.start(node.going_bid(self.planner.uses_soroban)),
            context.tasks.start(self._look_for_nonce(node)),
            context.tasks.start(self._require_condition(node)),
        )
        if plan.contents is None:
            return plan
        await Review(node, context.specs, entry.order, plan).require_approval()
        spends = await within_caps(context, node, entry, plan.grants)
        if plan.outlay > spendable:
            raise Refused(Fault.FUNDS_SHORT(needed=plan.outlay, spendable=spendable))
        self._funds, self._later_fee = spendable - plan.outlay, plan.later_fee
        wanted, self._named_bid = max(fees.wanted_bid(going_bid, entry.misses), self._named_bid), 0
        bid = self._bid(wanted, plan.contents, bumped=lane > 0)
        fee = plan.contents.fee(bid, lane > 0)
        context.spending.hold(order, fee)  # Before any await, or two calls could take the same room.
        # An earlier signature may still be out. They share a nonce, so only one of them can be used.
        entry.spends = dict(Counter(entry.spends) | Counter(spends))
        context.spending.hold_tokens(order, entry.spends)

        tip = node.tip
        max_time = tip.time + VALID_FOR_S
        contents, signature = await self._authorize(plan.contents, node, unused_in)
        signed = await envelopes.sign(
            context.keys, order, contents, source=source, sequence=sequence, bid=bid, max_time=max_time
        )
        attempt = Attempt(
            envelope=signed.envelope,
            hashes=signed.hashes,
            lane=lane,
            source=source,
            sequence=sequence,
            max_time=max_time,
            signed_ledger=tip.ledger,
            signed_time=tip.time,
            fee=fee,
            final=plan.final,
            value=plan.value,
            signature=signature,
            memo=plan.memo,
            spends=spends,
        )
        await context.save(replace(entry, attempt=attempt))
        entry.attempt = attempt
        return plan

    async def raise_bid(self, wanted_fee: int) -> Attempt | None:
        """Put the attempt's transaction in a fee bump that bids what the network wants, and journal that."""
        context, entry, old = self._context, self.entry, self.entry.attempt
        assert old is not None
        inner, contents, was_bumped = envelopes.opened(old.envelope)
        lowest = ceil((max(wanted_fee, old.fee + 1) - contents.resource_fee) / contents.bids(was_bumped))
        self._named_bid = lowest
        if len(old.hashes) > MAX_RAISES:
            return None
        context.spending.release(entry.order)
        with suppress(Refused, KeyUnavailable, StorageFailed):
            if (bid := self._bid(lowest, contents, bumped=True)) >= lowest:
                context.spending.hold(entry.order, fee := contents.fee(bid, bumped=True))
                signed = await envelopes.bump(context.keys, entry.order, inner, fee)
                attempt = replace(
                    old, envelope=signed.envelope, hashes=[*signed.hashes, *old.hashes], fee=fee
                )
                await context.save(replace(entry, attempt=attempt))
                entry.attempt = attempt
                return attempt
        context.spending.hold(entry.order, old.fee)
        return None

    def _bid(self, wanted: int, contents: Contents, *, bumped: bool) -> int:
        order = self.entry.order  # Its limits may have been amended meanwhile.
        shared = {
            Fault.FEE_OVER_BUDGET: self._context.spending.room(order) - self._later_fee,
            Fault.FEE_OVER_FUNDS: self._funds,
        }
        limits = {Fault.FEE_OVER_CEILING: order.max_fee - self.entry.fee - self._later_fee, **shared}
        return fees.affordable_bid(fees.generous_bid(wanted, min(shared.values())), contents, bumped, limits)

    async def _plan(self, node: Node) -> Plan:
        try:
            return await plan_as_of(self.entry.order.due, self.planner, node, self._context.clock)
        except ContractRefused:
            await self._look_for_nonce(node)  # It may refuse because the call has just been made elsewhere.
            await self._require_condition(node)  # Or because it is no longer needed.
            raise

    async def _require_condition(self, node: Node) -> None:
        await require_condition(self.entry.order, node, self._context.specs, self._context.footprints)
        self._read_at = self._context.clock()

    async def _look_for_nonce(self, node: Node) -> int:
        """Returns the ledger in which it was still unused."""
        entry = self.entry
        if self._nonce is None:
            return 0
        key, shown = nonce.key_of(entry.order.address, self._nonce), entry.shown
        found = await node.rpc.entries(sorted({key, shown.nonce_key, ARCHIVAL}) if shown else [key])
        if key in found.by_key:
            raise nonce.NonceUsed
        if shown and shown is entry.shown:
            entry.shown = still_in_doubt(shown, found)
        return found.ledger

    async def _authorize(
        self, contents: Contents, node: Node, unused_in: int
    ) -> tuple[Contents, nonce.Signature | None]:
        """The signature lasts about as long as the transaction."""
        order, until = self.entry.order, node.tip.ledger + ceil(VALID_FOR_S / node.ledger_s)
        if self._nonce is not None and (
            bound := await nonce.bind(self._context.keys, order, contents, self._nonce, until)
        ):
            return bound, nonce.Signature(nonce.key_of(order.address, self._nonce), unused_in, until)
        return contents, None

    async def _read_accounts(self, node: Node, lane: int) -> tuple[str, int, int]:
        """The lane's address, its next sequence number, and what the key can spend."""
        order = self.entry.order
        count = min(max(order.channels, lane), MAX_CHANNELS) if lane else 0
        channels = await self._context.channel_keys.addresses(order.network.passphrase, order.address, count)
        addresses = [order.address, *channels]
        # Every lane asks for all the accounts, so that one request a ledger serves them all.
        found = await node.entries([ledger.account_key(address) for address in addresses])
        payer = ledger.account_in(found, order.address)
        if payer is None:
            raise Refused(Fault.NO_ACCOUNT(address=order.address, network=order.network.name))
        source = ledger.account_in(found, addresses[lane]) if lane else payer
        if source is None:
            raise ChannelMissing
        return addresses[lane], source.sequence + 1, payer.spendable

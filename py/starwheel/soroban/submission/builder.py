"""The one path from a call to a journaled envelope."""

import asyncio
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.reasons import Fault
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.transactions import authorization, envelopes, fees
from starwheel.soroban.transactions.due_ledger import plan_as_of
from starwheel.soroban.transactions.planners import Plan, planner_for

#: In ledger time. Nodes refuse a transaction in its last 10 s, and a healthy one may be 30 s behind.
VALID_FOR_S = 60


class ChannelMissing(Exception):
    """The channel was closed, perhaps from another browser."""


class TransactionBuilder:
    """Builds one call's transactions."""

    def __init__(self, context: Context, entry: Entry) -> None:
        self.entry = entry
        self.planner = planner_for(entry.order, context.specs, context.channel_keys)
        self.lanes = self.planner.lanes(entry.order.channels)
        self.reached_server = False  # In the latest build.
        self._context = context

    async def build(self, lane: int) -> Plan:
        """Plan the call's next transaction and, if there is one, sign it and commit it as `entry.attempt`."""
        context, entry, order = self._context, self.entry, self.entry.order
        node = context.node(order.network)
        self.reached_server = False
        await node.check()
        self.reached_server = True
        node.note_settled(entry.ledger)
        plan, (source, sequence, spendable), going_bid = await asyncio.gather(
            context.tasks.start(plan_as_of(order.due, self.planner, node, context.clock)),
            context.tasks.start(self._read_accounts(node, lane)),
            context.tasks.start(node.going_bid(self.planner.uses_soroban)),
        )
        if plan.contents is None:
            return plan
        authorization.require_approval(plan.grants, order.approved)
        if plan.outlay > spendable:
            raise Refused(Fault.FUNDS_SHORT(needed=plan.outlay, spendable=spendable))
        order = entry.order  # Its limits may have been amended meanwhile.
        limits = {
            Fault.FEE_OVER_CEILING: order.max_fee - entry.fee - plan.later_fee,
            Fault.FEE_OVER_BUDGET: context.spending.room(order) - plan.later_fee,
            Fault.FEE_OVER_FUNDS: spendable - plan.outlay,
        }
        bid = fees.affordable_bid(fees.wanted_bid(going_bid, entry.misses), plan.contents, lane > 0, limits)
        fee = plan.contents.fee(bid, lane > 0)
        context.spending.hold(order, fee)  # Before any await, or two calls could take the same room.

        tip = node.tip
        max_time = tip.time + VALID_FOR_S
        signed = await envelopes.sign(
            context.keys, order, plan.contents, source=source, sequence=sequence, bid=bid, max_time=max_time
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
        )
        await context.save(replace(entry, attempt=attempt))
        entry.attempt = attempt
        return plan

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

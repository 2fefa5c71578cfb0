"""What the leading tab's calls share, and the one path from a call to a journaled envelope."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from starwheel.calls import Call, Network
from starwheel.errors import Refused
from starwheel.ports import Clock
from starwheel.soroban import authorization, envelopes, fees, ledger
from starwheel.soroban.channels import MAX_CHANNELS, ChannelKeys
from starwheel.soroban.contracts import Specs
from starwheel.soroban.faults import ContractRefused, Passing
from starwheel.soroban.journal import Attempt, Entry, Journal
from starwheel.soroban.lanes import Pool
from starwheel.soroban.node import LAGGING, Node
from starwheel.soroban.plans import Plan, Planner
from starwheel.soroban.ports import Keys

#: In ledger time. Nodes refuse a transaction in its last 10 s, and a healthy one may be 30 s behind.
VALID_FOR_S = 60
#: How long a refusal may be put down to an old ledger. The limit matters when the computer's clock is fast.
LEDGER_GRACE_MS = 60_000


class LedgerTooOld(Exception):
    """The contract refused, but on a ledger that closed before the call was due."""


class ChannelMissing(Exception):
    """The channel was closed, perhaps from another browser."""


class Desk:
    def __init__(
        self,
        *,
        keys: Keys,
        clock: Clock,
        journal: Journal,
        spending: fees.Spending,
        specs: Specs,
        channel_keys: ChannelKeys,
        connect: Callable[[Network], Node],
    ) -> None:
        self.keys = keys
        self.clock = clock
        self.journal = journal
        self.spending = spending
        self.specs = specs
        self.channel_keys = channel_keys
        self._connect = connect
        self._planner = Planner(specs, channel_keys)
        self._nodes: dict[tuple[str, str], Node] = {}
        self._pools: dict[tuple[str, str], Pool] = defaultdict(Pool)

    def node(self, call: Call) -> Node:
        return self._node_of(call["network"])

    def redirect(self, network: Network) -> None:
        """Ask this URL from now on, also for the calls that are under way."""
        self._node_of(network).rpc.url = network["url"]

    def _node_of(self, network: Network) -> Node:
        key = network["name"], network["passphrase"]
        if key not in self._nodes:
            self._nodes[key] = self._connect(network)
        return self._nodes[key]

    def pool(self, call: Call) -> Pool:
        return self._pools[call["network"]["passphrase"], call["signer"]]

    async def build(self, entry: Entry, lane: int) -> Plan:
        """Plan the call's next transaction and, if there is one, sign it and commit it as `entry.attempt`."""
        call = entry.call
        node = self.node(call)
        await node.check()
        node.note_settled(entry.ledger)
        soroban = call["kind"] in ("invoke", "keep_alive")
        plan, (source, sequence, spendable), going_bid = await asyncio.gather(
            self._plan(node, call), self._read_accounts(node, call, lane), node.going_bid(soroban)
        )
        if plan.contents is None:
            return plan
        authorization.require_approval(plan.grants, call["approved"])
        limits = {
            "what is left of the job's fee ceiling": call["max_fee"] - entry.fee - plan.later_fee,
            "what is left of the key's daily budget": self.spending.room(call) - plan.later_fee,
            "what the key's account can spend": spendable - plan.outlay,
        }
        if plan.outlay > spendable:
            raise Refused(f"This needs {fees.xlm(plan.outlay)}, and the key can spend {fees.xlm(spendable)}.")
        bid = fees.affordable_bid(fees.wanted_bid(going_bid, entry.misses), plan.contents, lane > 0, limits)
        fee = plan.contents.fee(bid, lane > 0)
        self.spending.hold(call, fee)  # Before any await, or two calls could take the same room.

        tip = node.tip
        max_time = tip.time + VALID_FOR_S
        signed = await envelopes.sign(
            self.keys, call, plan.contents, source=source, sequence=sequence, bid=bid, max_time=max_time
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
            value=None if call["kind"] == "invoke" else plan.value,
        )
        await self.save(replace(entry, attempt=attempt))
        entry.attempt = attempt
        return plan

    async def save(self, entry: Entry) -> None:
        await self.journal.save(entry, self.spending.changes(entry.call))

    async def _plan(self, node: Node, call: Call) -> Plan:
        tip = node.tip
        try:
            return await self._planner.plan(node, call)
        except ContractRefused as refusal:
            if refusal.ledger < tip.ledger:
                raise Passing(LAGGING) from None
            if tip.time * 1000 < call["due"] and self.clock() < call["due"] + LEDGER_GRACE_MS:
                raise LedgerTooOld from None
            raise

    async def _read_accounts(self, node: Node, call: Call, lane: int) -> tuple[str, int, int]:
        """The lane's address, its next sequence number, and what the identity can spend."""
        signer = call["signer"]
        count = min(max(call["channels"], lane), MAX_CHANNELS) if lane else 0
        addresses = [signer, *await self.channel_keys.addresses(node.network["passphrase"], signer, count)]
        # Every lane asks for the whole pool, so that one request a ledger serves them all.
        found = await node.entries([ledger.account_key(address) for address in addresses])
        payer = ledger.account_in(found, signer)
        if payer is None:
            raise Refused(f"The account {signer} does not exist on {node.network['name']}. Fund it first.")
        source = ledger.account_in(found, addresses[lane]) if lane else payer
        if source is None:
            raise ChannelMissing
        return addresses[lane], source.sequence + 1, payer.spendable

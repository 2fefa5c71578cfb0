"""Opening a key's channel accounts, and closing them."""

from starwheel.model.actions import CloseChannels, OpenChannels, check_channel_count
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.channels import ALL_LANES, OWN_LANE
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.planner import Plan, Planner

MERGES_PER_TRANSACTION = 19  # An envelope holds 20 signatures, and one is the key's.


class OpenChannelsPlanner(Planner[OpenChannels]):
    uses_soroban = False

    def lanes(self, channels: int) -> range:
        return OWN_LANE

    async def plan(self, node: Node) -> Plan:
        count = self._operation.count
        check_channel_count(count)
        is_open = await self._channel_keys.survey(node, self._address)
        missing = [channel for channel in list(is_open)[:count] if not is_open[channel]]
        operations = [envelopes.create_account(self._address, channel) for channel in missing]
        return Plan(
            Contents(operations) if missing else None,
            value=sum(is_open.values()) + len(missing),
            outlay=len(missing) * ledger.MINIMUM_BALANCE,
        )


class CloseChannelsPlanner(Planner[CloseChannels]):
    uses_soroban = False

    def lanes(self, channels: int) -> range:
        return ALL_LANES

    async def plan(self, node: Node) -> Plan:
        is_open = await self._channel_keys.survey(node, self._address)
        remaining = [channel for channel in is_open if is_open[channel]]
        # The last go first, so that a close that stops halfway leaves fewer channels with no gaps.
        batch = remaining[-MERGES_PER_TRANSACTION:]
        operations = [envelopes.merge_account(channel, into=self._address) for channel in batch]
        contents = Contents(operations, cosigners=batch) if batch else None
        return Plan(contents, value=0, final=batch == remaining)

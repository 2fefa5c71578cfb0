"""All that differs between the kinds of operation. A new kind is a `Planner`, and a row in `_PLANNERS`."""

from typing import Any

from starwheel.model.actions import CloseChannels, Invoke, KeepAlive, OpenChannels, Operation
from starwheel.model.call import Order
from starwheel.soroban.transactions.channels import ChannelKeys
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.footprints import Footprints
from starwheel.soroban.transactions.planners.channels import CloseChannelsPlanner, OpenChannelsPlanner
from starwheel.soroban.transactions.planners.invoke import InvokePlanner
from starwheel.soroban.transactions.planners.keep_alive import KeepAlivePlanner
from starwheel.soroban.transactions.planners.planner import Plan, Planner, Result

__all__ = ["Plan", "Planner", "Result", "planner_for"]

_PLANNERS: dict[type[Operation], type[Planner[Any]]] = {
    Invoke: InvokePlanner,
    KeepAlive: KeepAlivePlanner,
    OpenChannels: OpenChannelsPlanner,
    CloseChannels: CloseChannelsPlanner,
}


def planner_for(
    order: Order, specs: Specs, channel_keys: ChannelKeys, footprints: Footprints
) -> Planner[Any]:
    return _PLANNERS[type(order.operation)](order.operation, order, specs, channel_keys, footprints)

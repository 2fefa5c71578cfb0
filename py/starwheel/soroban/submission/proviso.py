"""A call's condition, which is read again for each of its transactions."""

from starwheel.errors import Refused
from starwheel.model.call import Lookup, Order
from starwheel.model.reasons import Keeping, reason_of
from starwheel.soroban.errors import TransientError, WrongNetwork
from starwheel.soroban.reading import read
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.footprints import Footprints


class NotNeeded(Refused):
    """The condition has become false."""


async def require_condition(order: Order, node: Node, specs: Specs, footprints: Footprints) -> None:
    if (condition := order.only_if) is None:
        return
    since = max(order.since, node.tip.ledger)  # Another job may have done the work since.
    try:
        answer = await read(
            node, specs, footprints, Lookup(order.network, condition.call, condition.names, since)
        )
        why_not = condition.why_not(answer.value)
    except (TransientError, WrongNetwork):
        raise
    except Refused as refusal:
        raise Refused(Keeping.UNREADABLE(reason_of(refusal))) from None
    if why_not:
        raise NotNeeded(why_not)

"""What a transaction bids, within the limits on its fee."""

from starwheel.errors import Refused
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.reasons import Fault
from starwheel.soroban.transactions.envelopes import Contents

LOWEST_BID = 100
GENEROSITY = 100  # The statistics say what was charged a while ago, and a surge takes one ledger.
LARGEST_FEE = 2**32 - 1  # A transaction's fee field is 32 bits wide.


def wanted_bid(going_bid: int, misses: int) -> int:
    """The going rate, doubled for each of the call's transactions that was left out of the ledger."""
    return min(max(going_bid, LOWEST_BID) << misses, LARGEST_FEE)


def generous_bid(wanted: int, shared_room: int) -> int:
    """Only the clearing price is charged. But a bid is set aside in full, and other calls need room too."""
    return max(wanted, min(wanted * GENEROSITY, shared_room // MAX_CHANNELS))


def affordable_bid(wanted: int, contents: Contents, bumped: bool, limits: dict[Fault, int]) -> int:
    """The highest bid up to `wanted` that fits every limit. Each is keyed by the fault of passing it."""
    fault, room = min([*limits.items(), (Fault.FEE_OVER_MAXIMUM, LARGEST_FEE)], key=lambda limit: limit[1])
    bid = (room - contents.resource_fee) // contents.bids(bumped)
    if bid < LOWEST_BID:
        raise Refused(fault(fee=contents.fee(LOWEST_BID, bumped), room=max(room, 0)))
    return min(wanted, bid)

"""The next transaction that a call needs, given the ledger as it is now. No planner signs one."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from stellar_sdk import xdr

from starwheel.model.actions import Operation
from starwheel.model.call import Order
from starwheel.model.events import Emitted
from starwheel.model.upkeep import Limits
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import RawEvent, Simulated
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.authorization import Grant
from starwheel.soroban.transactions.channels import ChannelKeys, channel_lanes
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.footprints import Footprints

Kind = TypeVar("Kind", bound=Operation)


@dataclass(frozen=True, slots=True)
class Plan:
    contents: Contents | None  # None when nothing is left to do.
    value: Any = None  # The call's result, unless a contract returns it.
    returned: xdr.SCVal | None = None  # By the contract, in the simulation.
    final: bool = True  # If not, the call is planned again once this has landed.
    restores: bool = False
    later_fee: int = 0  # The resource fee of a transaction known to follow.
    optional_fee: int = 0  # That of those which follow only while the limits allow.
    memo: Any = None  # JSON for the next plan, which gets it even after a crash.
    outlay: int = 0  # Lumens that leave the account besides the fee.
    grants: Sequence[Grant] = ()
    arguments: Mapping[str, xdr.SCVal] = field(default_factory=dict)  # Of a contract call, by name.
    simulated: Simulated | None = None  # If it invokes a contract.


class Result(NamedTuple):
    value: Any
    known: bool = True


class Planner(ABC, Generic[Kind]):
    """Serves one call."""

    uses_soroban: ClassVar[bool] = True  # Soroban and classic transactions bid in separate markets.
    prepares_ahead: ClassVar[bool] = False
    max_steps: ClassVar[int] = 8  # Transactions before the last: restores, or batches of merges.

    def __init__(
        self, operation: Kind, order: Order, specs: Specs, channel_keys: ChannelKeys, footprints: Footprints
    ) -> None:
        self.overruns = 0  # Of the call's transactions, those that ran out of resources.
        self.room = Limits(order.max_fee, order.daily_budget)  # What is left of each.
        self.memo: Any = None  # Of the last plan that has landed.
        self._operation = operation
        self._order = order
        self._address = order.address
        self._names = order.names
        self._footprints = footprints
        self._specs = specs
        self._channel_keys = channel_keys

    @abstractmethod
    async def plan(self, node: Node) -> Plan: ...

    async def refund(self, node: Node, plan: Plan) -> int:
        """About how much of the plan's fee is offered and then not charged."""
        return 0

    def lanes(self, channels: int) -> range:
        """The accounts that may carry the call, when the key has so many channels."""
        return channel_lanes(channels)

    def look_ahead(self, node: Node, tasks: Tasks) -> None:
        """Start what may be done while a transaction is out. Nothing waits for it."""

    def events(self, node: Node, emitted: Sequence[RawEvent]) -> list[Emitted]:
        """Those of the call's last transaction, for its outcome."""
        return []

    async def prepare_result(self, node: Node) -> None:
        """Fetch what `result` needs. After a reload, the call can succeed without having been planned."""

    def result(self, planned: Any, returned: xdr.SCVal | None) -> Result:
        """The call's result, from its last plan's `value` and what its last transaction returned."""
        return Result(planned)

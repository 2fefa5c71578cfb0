"""A call: what the scheduler records of it, and what it and the submitter say to each other about it.

Times are epoch milliseconds and amounts are stroops.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from starwheel.model.actions import Invoke, Operation
from starwheel.model.condition import Condition
from starwheel.model.events import Emitted
from starwheel.model.ids import CallId
from starwheel.model.payments import Payment
from starwheel.model.readings import Authorization
from starwheel.model.reasons import Fault, Paying, Reason
from starwheel.model.settings import Payer

#: `failed` and `withdrawn` are proven not to have taken effect; `unknown` may have.
Status = Literal["succeeded", "failed", "unknown", "withdrawn"]

_CONTRACT_REFUSALS = (
    *(Fault.CONTRACT_REFUSED, Fault.CONTRACT_REFUSED_BY_NAME, Fault.SIMULATION_FAILED),
    *(Fault.SUB_CALL_REFUSED, Fault.SUB_CALL_REFUSED_BY_NAME),
)


def is_refusal(cause: Reason | None) -> bool:
    """By the contract itself."""
    return cause is not None and cause.find(*_CONTRACT_REFUSALS) is not None


def is_wrong_network(cause: Reason | None) -> bool:
    """Another passphrase, or a reset: the network's jobs must pause."""
    return cause is not None and cause.find(Fault.WRONG_NETWORK, Fault.NETWORK_RESET) is not None


@dataclass(frozen=True, slots=True)
class Endpoint:
    """A network, and the RPC servers through which it is reached."""

    name: str
    url: str  # May hold an API key, so it never goes into a message for the operator.
    passphrase: str
    fallback_url: str = ""  # A second server, for when the first fails. It is as secret.


@dataclass(frozen=True, slots=True)
class Lookup:
    """A call that is only simulated, for its result, with every name resolved."""

    network: Endpoint
    call: Invoke
    names: dict[str, str] = field(default_factory=dict)  # As in `Order`.
    since: int = 0  # A server that has not reached this ledger is lagging.
    closed_after: int = 0  # It waits a little for a ledger that closed at this time or later.
    of_run: bool = False  # Keep-alive jobs pay for what it touches. They do not for a dry run.


@dataclass(frozen=True, slots=True)
class Order:
    """All that the submitter needs to make a call, with every name resolved."""

    id: CallId  # Submitting one id again never makes a second call.
    operation: Operation
    network: Endpoint
    address: str  # Of the key that signs.
    due: int
    max_fee: int  # For the whole call, restores and failed attempts included.
    daily_budget: int  # For the key's fees on this network, per UTC day.
    approved: tuple[str, ...] = ()  # As in `Policy`.
    channels: int = 0  # How many channel accounts the key has on this network.
    start_by: int | None = None  # After this nothing is signed or sent, and the call ends as withdrawn.
    stale_at: int | None = None  # The same, from this instant on, but only for a call that has had to wait.
    # What the keys and aliases in its arguments and approvals stand for.
    names: dict[str, str] = field(default_factory=dict)
    job: tuple[str, ...] = ()  # Its app and name, by which another Starwheel knows it too.
    daily_caps: dict[str, str] = field(default_factory=dict)  # The key's, in whole tokens by contract.
    only_if: Condition | None = None  # Once it is false, the call ends as withdrawn.
    since: int = 0  # The ledger of its event or its condition. It is not simulated on an older one.
    neighbours: tuple[Lookup, ...] = ()  # For a keep-alive: what other jobs ask of its contract.

    def with_limits(self, of: "Order") -> "Order":
        """These are all that can change once a call has been submitted."""
        return replace(
            self,
            max_fee=of.max_fee,
            daily_budget=of.daily_budget,
            daily_caps=of.daily_caps,
            stale_at=of.stale_at,
            approved=of.approved,
            names=of.names | self.names,  # A new approval may bring one. Its arguments keep their meaning.
        )


@dataclass(frozen=True, slots=True)
class Progress:
    id: CallId
    stage: Reason
    hash: str = ""
    waits_for: Reason | None = None  # What keeps it from going on, and may clear by itself.


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    fee: int = 0
    hash: str = ""
    ledger: int | None = None
    sent_at: int | None = None
    value: Any = None
    has_value: bool = False  # False also when the network's metadata cannot be decoded.
    cause: Reason | None = None
    code: int | None = None  # The contract's error number.
    events: list[Emitted] = field(default_factory=list)  # Of a call that has succeeded.
    asked: list[Authorization] = field(default_factory=list)  # The sub-calls that were not approved.

    @property
    def done_elsewhere(self) -> bool:
        return self.cause is not None and self.cause.code is Fault.DONE_ELSEWHERE

    @property
    def wrong_network(self) -> bool:
        return is_wrong_network(self.cause)

    @property
    def counts_as_failure(self) -> bool:
        """Towards `max_failures`: the contract has refused, or the failure may have cost a fee."""
        return self.status == "unknown" or (
            self.status == "failed" and (is_refusal(self.cause) or self.fee > 0)
        )


@dataclass(frozen=True, slots=True)
class Journaled:
    """A call that the submitter found in its journal."""

    order: Order
    prepared: bool  # It was signed ahead of its time, and never submitted.


@dataclass(slots=True, eq=False)
class Call:
    id: CallId
    position: int  # In its run, from 0.
    operation: Operation
    payer: Payer
    due: int
    stage: Reason | None = None  # While it is under way.
    hash: str = ""  # Of its latest transaction.
    outcome: Outcome | None = None
    abandoned: bool = False  # The handler has stopped waiting for it.
    waits_for: Reason | None = None
    stale_at: int | None = None  # As in `Order`.
    round: int = 0  # Its run's, when it was last made.
    earlier_fees: int = 0  # Of the rounds before.
    job: tuple[str, ...] = ()  # As in `Order`, and as they were when its run began.
    payment: Payment | None = None  # If it is a transfer of a token that is known.
    only_if: Condition | None = None  # As in `Order`,
    since: int = 0  # and so is this.

    @property
    def status(self) -> Status | None:
        return self.outcome.status if self.outcome else None

    @property
    def unresolved(self) -> bool:
        """It is still out, or the operator must find its outcome."""
        return self.status in (None, "unknown")

    @property
    def had_no_effect(self) -> bool:
        return self.status in ("failed", "withdrawn")

    @property
    def is_unreached(self) -> bool:
        """It is on a payout's list, and has not been made."""
        return self._ended_as(Paying.NOT_REACHED)

    @property
    def is_off_the_list(self) -> bool:
        return self._ended_as(Paying.OFF_THE_LIST)

    @property
    def fee(self) -> int:
        return self.earlier_fees + (self.outcome.fee if self.outcome else 0)

    def end(self, outcome: Outcome) -> None:
        self.outcome, self.hash = outcome, "" if outcome.done_elsewhere else outcome.hash or self.hash
        self.stage = self.waits_for = None

    def _ended_as(self, code: Paying) -> bool:
        return bool(self.outcome and self.outcome.cause and self.outcome.cause.code is code)

"""The messages between the scheduler and the submitter.

They are plain JSON and free of stellar-sdk, which only the Soroban worker loads. Times are epoch
milliseconds and amounts are stroops.
"""

from collections.abc import Awaitable
from typing import Any, Literal, NotRequired, Protocol, TypedDict

STROOPS_PER_XLM = 10_000_000

#: `failed` and `withdrawn` are proven not to have taken effect; `unknown` may have.
Status = Literal["succeeded", "failed", "unknown", "withdrawn"]


class Network(TypedDict):
    name: str
    url: str  # May hold an API key, so it never goes into a message for the operator.
    passphrase: str


class Call(TypedDict):
    id: str  # Submitting one id again never makes a second call.
    kind: Literal["invoke", "keep_alive", "open_channels", "close_channels"]
    network: Network
    signer: str  # The identity's G address.
    contract: str  # A C address: the page resolves aliases.
    function: str
    args: dict[str, Any]
    due: int
    start_by: NotRequired[int]  # After this nothing is signed or sent, and the call ends as withdrawn.
    max_fee: int  # For the whole call, restores and failed attempts included.
    daily_budget: int  # For the signer's fees on this network, per UTC day.
    approved: list[str]  # Sub-calls that the operator approved, as the dry run spelled them.
    channels: int  # How many channel accounts the signer has on this network.


class Progress(TypedDict):
    id: str
    stage: str  # A few words for the operator: "queued behind 3 calls", "sent".
    hash: NotRequired[str]


class Outcome(TypedDict):
    status: Status
    fee: int
    hash: NotRequired[str]
    ledger: NotRequired[int]
    sent_at: NotRequired[int]
    value: NotRequired[Any]  # Left out when the network's metadata cannot be decoded.
    cause: NotRequired[str]
    code: NotRequired[int]  # The contract's error number.
    wrong_network: NotRequired[bool]  # Another passphrase, or a reset: the network's jobs must pause.


class Journaled(TypedDict):
    call: Call
    prepared: bool


class Submitter(Protocol):
    """`starwheel.soroban.service.Service` as the scheduler sees it, across the worker's boundary."""

    def open(self) -> Awaitable[list[Journaled]]: ...
    def submit(self, call: Call, withdrawn: bool) -> Awaitable[Outcome]: ...
    def prepare(self, call: Call) -> None: ...
    def discard(self, call_id: str) -> None: ...
    def withdraw(self, call_id: str) -> None: ...
    def acknowledge(self, call_id: str) -> None: ...
    def redirect(self, network: Network) -> None: ...

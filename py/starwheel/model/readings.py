"""What can be found out about a network, a key's funds, a job that is not yet saved, and the timers."""

from dataclasses import dataclass, field
from typing import Any, Literal

from starwheel.model.events import Event
from starwheel.model.reasons import Reason
from starwheel.model.tokens import Token
from starwheel.schedules.instants import DAY

RUNWAY_MS = 366 * DAY
#: Between the ledgers of a public network. For estimates, and until a network has shown its own pace.
USUAL_LEDGER_MS = 5_000


@dataclass(frozen=True, slots=True)
class Server:
    """What an RPC server says of itself."""

    passphrase: str
    protocol: int
    ledger: int
    friendbot: bool
    is_fallback: bool = False  # It was asked because the network's first server failed.


@dataclass(frozen=True, slots=True)
class Account:
    exists: bool
    balance: int
    spendable: int
    spent_today: int  # On fees.


@dataclass(frozen=True, slots=True)
class Channels:
    addresses: list[str]  # Of those that are open.
    reserve_each: int
    limit: int


@dataclass(frozen=True, slots=True)
class Holding:
    """What a key could transfer of one holder's tokens, in units."""

    balance: int  # Without any that is reserved or on offer.
    allowance: int | None = None  # None if the holder is the key itself.
    expires: int | None = None  # About when that allowance does, if the token says.
    spent_today: int = 0  # By the key, as its daily cap counts it.


@dataclass(frozen=True, slots=True)
class Approval:
    """An `approve` transaction that lacks only the holder's signature."""

    xdr: str
    passphrase: str  # Of the network, which the wallet asks for.
    spender: str
    units: int  # They replace any allowance that is left.
    ledger: int  # The allowance's last, which is no later than the network allows,
    expires: int  # and about when that closes.
    fee: int  # At most.
    valid_until: int  # Of the envelope. Any other transaction of the holder's voids it sooner.


@dataclass(frozen=True, slots=True)
class Runway:
    """How long one holder's tokens last, at the amounts that active jobs are to spend."""

    token: Token
    holder: str
    holding: Holding | None  # None if the token would not say.
    runs_out_at: int | None = None  # The first run that is not covered. Only `RUNWAY_MS` is searched.
    trouble: Reason | None = None
    advice: Reason | None = None


@dataclass(frozen=True, slots=True)
class Funds:
    account: Account
    fee: int  # Of a typical run, or 0 before any has paid.
    trouble: Reason | None = None
    advice: Reason | None = None
    lumens: Runway | None = None  # If jobs transfer the key's own. It counts the fees too.
    tokens: list[Runway] = field(default_factory=list)  # All else that its jobs spend.

    @property
    def runways(self) -> list[Runway]:
        return [self.lumens, *self.tokens] if self.lumens else self.tokens

    @property
    def troubles(self) -> list[tuple[Reason, Reason | None]]:
        """Each with its advice. That of its lumens is the key's own."""
        found = [(self.trouble, self.advice), *((each.trouble, each.advice) for each in self.tokens)]
        return [(trouble, advice) for trouble, advice in found if trouble]


@dataclass(frozen=True, slots=True)
class Assessment:
    """Whether a list can be paid."""

    token: Token
    total: int
    others: int  # What other runs need first, from the same holder.
    holding: Holding
    shortage: Reason | None  # Why nobody would be paid.
    obstacles: dict[int, Reason] = field(default_factory=dict)  # Of those who cannot receive, by position.
    fees: int = 0  # An estimate, or 0 if none could be made.
    offer: int = 0  # The fee that each payment offers, which is more than it is charged.


@dataclass(frozen=True, slots=True)
class Authorization:
    """One call that the key would authorize."""

    text: str  # The entry of a policy's `approved` that covers exactly this.
    own: bool  # It is the job's own call, which needs no approval.
    depth: int
    contract: str
    function: str
    args: list[Any]
    refusal: Reason | None = None  # Why the job's approvals do not cover it.
    token: Token | None = None  # If an argument is an amount of one.
    same_as: list[list[str]] = field(default_factory=list)  # For each argument, the job's own that equal it.


@dataclass(frozen=True, slots=True)
class Answer:
    """To a lookup."""

    value: Any
    ledger: int


@dataclass(frozen=True, slots=True)
class Verdict:
    """A job's condition, as it stands now."""

    value: Any = None  # That it compares.
    holds: bool = False
    refusal: Reason | None = None  # Why it could not be read, and so is neither true nor false.


@dataclass(frozen=True, slots=True)
class Simulation:
    value: Any
    fee: int  # That is offered, and so must fit the limits.
    authorizations: list[Authorization]
    restores: bool
    has_nonce: bool = False  # The ledger itself refuses a second landing,
    nonce_life_ms: int | None = None  # for this long, if the network says.
    refund: int = 0  # About so much of the fee is not charged.
    only_reads: bool = False  # It returns a value and changes nothing, so it need not be sent at all.

    @property
    def likely_fee(self) -> int:
        return self.fee - self.refund


@dataclass(frozen=True, slots=True)
class Trial:
    """A job's dry run: either a simulation, or why the network would refuse the call now."""

    simulation: Simulation | None = None
    refusal: Reason | None = None
    warning: Reason | None = None
    verdict: Verdict | None = None  # If it has a condition.
    event: Event | None = None  # If it waits for one: the latest, with which it was tried.
    answer: Answer | None = None  # If it only reads. It then has no simulation.

    @property
    def unapproved(self) -> list[Authorization]:
        return [each for each in self.simulation.authorizations if each.refusal] if self.simulation else []


@dataclass(frozen=True, slots=True)
class Timing:
    mode: Literal["worker", "starting", "fallback", "service"]
    drift: int  # Milliseconds by which the wall clock has left the monotonic one.
    slots: list[tuple[int, int]]  # Each occupied slot of the wheel, and how many timers it holds.
    heartbeat: int | None = None  # The worker's count of its wake-ups,
    beat_time: int | None = None  # and when the last was.
    fired_by_worker: int = 0
    replacements: int = 0  # Of the worker.

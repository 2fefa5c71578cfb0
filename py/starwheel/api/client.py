"""All that a dashboard knows of Starwheel, wherever the leader is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from starwheel.model.reasons import Reason

if TYPE_CHECKING:  # The Soroban worker imports this package for its replies, and must start fast.
    from starwheel.api.requests import Request
    from starwheel.model.state import State

R = TypeVar("R")

Role = Literal["starting", "leader", "follower"]
Permission = Literal["granted", "default", "denied"]
SandboxState = Literal["off", "building", "ready", "failed"]

#: How a key's secret is held: with no passphrase, or under one.
Custody = Literal["plain", "locked", "unlocked"]


@dataclass(frozen=True, slots=True)
class Home:
    """The place where the client runs, as opposed to the state that all clients share."""

    role: Role
    sandbox: SandboxState
    sandbox_detail: str
    polls_ms: int | None  # How often it polls, if it cannot have a wheel worker.
    notifications: Permission
    custody: dict[str, Custody]  # By address. A key whose secret is not here is absent.
    problems: dict[str, Reason]  # Of this place, by source. They add to the state's.
    persistent: bool | None = None  # Whether the browser has promised to keep the data. None if unknown.


class Client(Protocol):
    @property
    def state(self) -> "State":
        """Read it afresh each time, and never change it. It is another object after a change of leader."""

    @property
    def home(self) -> Home: ...

    def subscribe(self, callback: Callable[[], None]) -> None:
        """Call it after every change to `state` or `home`. It should only note that something changed."""

    async def send(self, request: "Request[R]") -> R:
        """A command returns once it has committed and `state` shows it. Raises `Refused`, `StorageFailed`."""

    def has_due_jobs(self) -> bool:
        """Whether a job is about to start on this thread, which the client should then keep free."""

    def after(self, delay_ms: int, callback: Callable[[], object]) -> object:
        """A timer that a hidden tab does not hold back."""

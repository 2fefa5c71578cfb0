"""All that a dashboard knows of Starwheel, wherever the leader is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

from starwheel.errors import Refused
from starwheel.model.reasons import Reason

if TYPE_CHECKING:  # The Soroban worker imports this package for its replies, and must start fast.
    from starwheel.api.requests import Request
    from starwheel.model.state import State

R = TypeVar("R")

Role = Literal["starting", "leader", "follower", "client"]  # The last, of a service.
Permission = Literal["granted", "default", "denied"]
SandboxState = Literal["off", "building", "ready", "failed"]

#: How a key's secret is held: with no passphrase, or under one.
Custody = Literal["plain", "locked", "unlocked"]

Link = Literal["live", "lost", "signed_out", "outdated"]


class Unreachable(Refused):
    """The leader is away, so the request was dropped and has changed nothing."""


@dataclass(frozen=True, slots=True)
class Connection:
    """To a service."""

    name: str  # Of the token that signed in.
    may_change: bool
    link: Link
    heard_at: int | None  # When the state was last known to be the service's.
    trouble: str  # Why the link is lost, if that is known.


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
    service: Connection | None = None  # None where a tab runs the jobs.

    @property
    def may_change(self) -> bool:
        return self.service is None or self.service.may_change

    @property
    def stale_since(self) -> int | None:
        return self.service.heard_at if self.service and self.service.link != "live" else None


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

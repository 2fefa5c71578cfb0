"""What a job does. Each kind reads and writes its own fields; `scheduler/actions/` carries it out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from starwheel.errors import Refused
from starwheel.model.checks import check_contract
from starwheel.model.placeholders import fill
from starwheel.model.words import shortened
from starwheel.schedules.wording import quoted

MAX_CHANNELS = 100

#: Gives the id of a contract that is named by its id or by an alias.
Resolver = Callable[[str], str]


class Columns(NamedTuple):
    """The three fields that every kind of action shares in a job file."""

    contract: str
    function: str
    args: Any


class Action(ABC):
    __slots__ = ()

    kind: ClassVar[str]  # Its name in job files and in storage.
    signs: ClassVar[bool] = True  # It waits while its key is locked.
    always_calls: ClassVar[bool] = False  # It is no use without its network, unlike code that may never call.
    pays_each_run: ClassVar[bool] = True  # One run's fee says what the next will cost.

    @classmethod
    @abstractmethod
    def read(cls, columns: Columns) -> Self:
        """Refused if they do not make an action of this kind."""

    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def summary(self) -> str:
        """In a few characters, for a table."""


class Operation(Action):
    """What one call asks of the network. As a job's action, it is that job's only call."""

    __slots__ = ()

    always_calls = True

    def bound(self, resolve: Resolver, at: int, timezone: str) -> "Operation":
        """As it is sent for a run at that time: with no alias or placeholder left."""
        return self

    def summary(self) -> str:
        return self.kind.replace("_", " ")


@dataclass(frozen=True, slots=True)
class Invoke(Operation):
    kind = "contract"

    contract: str
    function: str
    args: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, columns: Columns) -> Self:
        contract, function = check_contract(columns.contract), _function(columns)
        if not re.fullmatch(r"[A-Za-z0-9_]{1,32}", function):
            message = f"{quoted(function)} is not a function's name: up to 32 letters, digits and _."
            raise Refused(message, "function")
        return cls(contract, function, _named_args(columns))

    def columns(self) -> Columns:
        return Columns(self.contract, self.function, self.args)

    def bound(self, resolve: Resolver, at: int, timezone: str) -> Operation:
        return Invoke(resolve(self.contract), self.function, fill(self.args, at, timezone))

    def summary(self) -> str:
        return f"{shortened(self.contract)}.{self.function}"


@dataclass(frozen=True, slots=True)
class KeepAlive(Operation):
    kind = "keep_alive"
    pays_each_run = False  # Only the few runs that extend something do.

    contract: str
    days: dict[str, Any] = field(default_factory=dict)  # `threshold_days` and `extend_to_days`, if given.

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(check_contract(columns.contract), _named_args(columns))

    def columns(self) -> Columns:
        return Columns(self.contract, "", self.days)

    def bound(self, resolve: Resolver, at: int, timezone: str) -> Operation:
        return KeepAlive(resolve(self.contract), self.days)

    def summary(self) -> str:
        return f"keep {shortened(self.contract)} alive"


@dataclass(frozen=True, slots=True)
class OpenChannels(Operation):
    kind = "open_channels"

    count: int

    @classmethod
    def read(cls, columns: Columns) -> Self:
        count = _named_args(columns).get("count")
        return cls(count if type(count) is int else 0)  # The run refuses a count that is out of range.

    def columns(self) -> Columns:
        return Columns("", "", {"count": self.count})


@dataclass(frozen=True, slots=True)
class CloseChannels(Operation):
    kind = "close_channels"

    @classmethod
    def read(cls, columns: Columns) -> Self:
        _named_args(columns)
        return cls()

    def columns(self) -> Columns:
        return Columns("", "", {})


@dataclass(frozen=True, slots=True)
class Handler(Action):
    """Calls a function of the job's app."""

    kind = "handler"

    name: str
    args: list[Any] = field(default_factory=list)

    @classmethod
    def read(cls, columns: Columns) -> Self:
        name = _function(columns)
        if not isinstance(columns.args, list) and columns.args != {}:
            raise Refused('A handler takes a list of arguments, as in ["m1"].', "args")
        return cls(name, list(columns.args))

    def columns(self) -> Columns:
        return Columns("", self.name, self.args)

    def summary(self) -> str:
        return f"{self.name}()"


@dataclass(frozen=True, slots=True)
class CronEvent(Action):
    """Sends a tag to the `on_cron` function of the job's app."""

    kind = "event"
    signs = False

    tag: str

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(columns.function)

    def columns(self) -> Columns:
        return Columns("", self.tag, {})

    def summary(self) -> str:
        return f"event {self.tag}"


KINDS: dict[str, type[Action]] = {
    action.kind: action for action in (Invoke, KeepAlive, OpenChannels, CloseChannels, Handler, CronEvent)
}


def _function(columns: Columns) -> str:
    if not columns.function:
        raise Refused("The function is missing.", "function")
    return columns.function


def _named_args(columns: Columns) -> dict[str, Any]:
    if not isinstance(columns.args, dict):
        raise Refused('A call takes its arguments by name, as in {"meter": "m1"}.', "args")
    fill(columns.args, 0, "UTC")  # Refuses an unknown placeholder.
    return columns.args

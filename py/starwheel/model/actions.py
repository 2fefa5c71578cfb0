"""What a job does. Each kind reads and writes its own fields; `scheduler/actions/` carries it out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from starwheel.errors import Refused
from starwheel.model.checks import check_contract
from starwheel.model.coverage import check_args, days_in
from starwheel.model.lifetimes import check_days_outlast_gaps, days_between_runs, days_for
from starwheel.model.payees import Payee, from_lines, total_of_lines
from starwheel.model.placeholders import Moment, event_fields_in, fill
from starwheel.model.trigger import Trigger
from starwheel.model.words import counted, shortened
from starwheel.schedules.wording import quoted

MAX_CHANNELS = 100

#: Gives the id of a contract that is named by its id or by an alias.
Resolver = Callable[[str], str]
Checks = Mapping[str, Callable[[Any], object]]


class Columns(NamedTuple):
    """The three fields that every kind of action shares in a job file."""

    contract: str
    function: str
    args: Any


def check_channel_count(count: object) -> None:
    if type(count) is not int or not 1 <= count <= MAX_CHANNELS:
        raise Refused(f"A key can have from 1 to {MAX_CHANNELS} channel accounts.", "count")


def _function(name: str) -> str:
    if not name:
        raise Refused("The function is missing.", "function")
    return name


def _contract_function(name: str) -> str:
    # Dashes are the Stellar CLI's spelling, which the contract's spec resolves.
    if not re.fullmatch(r"[A-Za-z0-9_]{1,32}", _function(name).replace("-", "")):
        raise Refused(f"{quoted(name)} is not a function's name: up to 32 letters, digits and _.", "function")
    return name


def _named_args(args: Any) -> dict[str, Any]:
    if not isinstance(args, dict):
        raise Refused('A call takes its arguments by name, as in {"meter": "m1"}.', "args")
    event_fields_in(args)  # Refuses an unknown placeholder.
    return args


def _listed_args(args: Any) -> list[Any]:
    if not isinstance(args, list) and args != {}:
        raise Refused('A handler takes a list of arguments, as in ["m1"].', "args")
    return list(args)


def _check_opening(args: Any) -> None:
    if _named_args(args).keys() != {"count"}:
        raise Refused('Opening channels takes only their number, as in {"count": 4}.', "args")
    check_channel_count(args["count"])


def _check_closing(args: Any) -> None:
    if _named_args(args):
        raise Refused("Closing channels takes no arguments: it closes them all.", "args")


class Action(ABC):
    __slots__ = ()

    kind: ClassVar[str]  # Its name in job files and in storage.
    signs: ClassVar[bool] = True  # It waits while its key is locked.
    always_calls: ClassVar[bool] = False  # Every run sends something, unlike a read, or code.
    runs_code: ClassVar[bool] = False  # The operator's own, which cannot simply go on after a crash.
    pays_each_run: ClassVar[bool] = True  # One run's fee says what the next will cost.
    #: What new input must pass, by column. A stored job may hold less: `read` takes it, and its run fails.
    checks: ClassVar[Checks] = {}

    @classmethod
    @abstractmethod
    def read(cls, columns: Columns) -> Self:
        """Refused if they do not make an action of this kind."""

    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def summary(self) -> str:
        """In a few characters, for a table."""

    def check_against(self, trigger: Trigger) -> None:
        """Refused if it cannot do its work at those times. A stored job may fail this."""
        return


class Operation(Action):
    """What one call asks of the network. As a job's action, it is that job's only call."""

    __slots__ = ()

    always_calls = True

    def bound(self, resolve: Resolver, moment: Moment) -> Self:
        """As it is sent for that run: with no alias or placeholder left."""
        return self

    def fitted_to(self, trigger: Trigger) -> "Operation":
        """With what it must know of its job's schedule."""
        return self

    def summary(self) -> str:
        return self.kind.replace("_", " ")


@dataclass(frozen=True, slots=True)
class Invoke(Operation):
    kind = "contract"
    checks: ClassVar[Checks] = {
        "contract": check_contract,
        "function": _contract_function,
        "args": _named_args,
    }

    contract: str
    function: str
    args: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, columns: Columns) -> Self:
        contract, function, args = columns
        return cls(check_contract(contract), _contract_function(function), _named_args(args))

    def columns(self) -> Columns:
        return Columns(self.contract, self.function, self.args)

    def bound(self, resolve: Resolver, moment: Moment) -> Self:
        return replace(self, contract=resolve(self.contract), args=fill(self.args, moment))

    def summary(self) -> str:
        return f"{shortened(self.contract)}.{self.function}"


@dataclass(frozen=True, slots=True)
class KeepAlive(Operation):
    kind = "keep_alive"
    pays_each_run = False  # Only the few runs that extend something do.
    checks: ClassVar[Checks] = {
        "contract": check_contract,
        "args": lambda args: check_args(_named_args(args)),
    }

    contract: str
    args: dict[str, Any] = field(default_factory=dict)  # Those that are given: see `coverage.check_args`.
    gap_days: float = 0.0  # In a call: the longest time between two runs of its job.

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(check_contract(columns.contract), _named_args(columns.args))

    def columns(self) -> Columns:
        return Columns(self.contract, "", self.args)

    @property
    def days(self) -> dict[str, Any]:
        return days_in(self.args)

    @property
    def entries(self) -> list[Any]:
        return list(self.args.get("entries", ()))

    @property
    def covers_touched(self) -> bool:
        return self.args.get("touched") is not False

    def bound(self, resolve: Resolver, moment: Moment) -> Self:
        return replace(self, contract=resolve(self.contract))

    def fitted_to(self, trigger: Trigger) -> Operation:
        return replace(self, gap_days=days_between_runs(trigger))

    def check_against(self, trigger: Trigger) -> None:
        days_for(self.days, days_between_runs(trigger))
        check_days_outlast_gaps(self.days, trigger)

    def summary(self) -> str:
        return f"keep {shortened(self.contract)} alive"


@dataclass(frozen=True, slots=True)
class OpenChannels(Operation):
    kind = "open_channels"
    checks: ClassVar[Checks] = {"args": _check_opening}

    count: int

    @classmethod
    def read(cls, columns: Columns) -> Self:
        count = _named_args(columns.args).get("count")
        return cls(count if type(count) is int else 0)  # The run refuses a count that is out of range.

    def columns(self) -> Columns:
        return Columns("", "", {"count": self.count})


@dataclass(frozen=True, slots=True)
class CloseChannels(Operation):
    kind = "close_channels"
    checks: ClassVar[Checks] = {"args": _check_closing}

    @classmethod
    def read(cls, columns: Columns) -> Self:
        _named_args(columns.args)
        return cls()

    def columns(self) -> Columns:
        return Columns("", "", {})


@dataclass(frozen=True, slots=True)
class Payout(Action):
    """Pays a list of people in one token. A file gives `payees` and `from` as fields of the job."""

    kind = "payout"
    always_calls = True
    checks: ClassVar[Checks] = {"contract": check_contract}

    token: str  # An alias, a contract id or CODE:ISSUER.
    lines: str  # Its payees.
    source: str = ""  # The address whose allowance it spends, if not the key's own tokens.

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(check_contract(columns.contract), columns.args["payees"], columns.args["from"])

    def columns(self) -> Columns:
        return Columns(self.token, "", {"payees": self.lines, "from": self.source})

    @property
    def payees(self) -> tuple[Payee, ...]:
        return from_lines(self.lines)

    @property
    def count(self) -> int:
        return self.lines.count("\n") + 1

    @property
    def total(self) -> str:
        """In whole tokens."""
        return total_of_lines(self.lines)

    def summary(self) -> str:
        return f"pay {counted(self.count, 'payee')} in {shortened(self.token.partition(':')[0])}"


@dataclass(frozen=True, slots=True)
class Read(Action):
    """Simulates a contract's function and records its result. Nothing is signed or sent."""

    kind = "read"
    signs = False
    pays_each_run = False
    checks: ClassVar[Checks] = Invoke.checks

    call: Invoke

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(Invoke.read(columns))

    def columns(self) -> Columns:
        return self.call.columns()

    def summary(self) -> str:
        return f"read {self.call.summary()}"


@dataclass(frozen=True, slots=True)
class Handler(Action):
    """Calls a function of the job's app."""

    kind = "handler"
    runs_code = True
    checks: ClassVar[Checks] = {"function": _function, "args": _listed_args}

    name: str
    args: list[Any] = field(default_factory=list)

    @classmethod
    def read(cls, columns: Columns) -> Self:
        return cls(_function(columns.function), _listed_args(columns.args))

    def columns(self) -> Columns:
        return Columns("", self.name, self.args)

    def summary(self) -> str:
        return f"{self.name}()"


@dataclass(frozen=True, slots=True)
class CronEvent(Action):
    """Sends a tag to the `on_cron` function of the job's app."""

    kind = "event"
    runs_code = True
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
    action.kind: action
    for action in (Invoke, KeepAlive, OpenChannels, CloseChannels, Payout, Read, Handler, CronEvent)
}

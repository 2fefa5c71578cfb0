"""A contract's events, the filter that picks a job's, and how far a job has come through them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import checked_args, is_same
from starwheel.model.checks import check_contract, object_with
from starwheel.model.ids import JobId
from starwheel.model.reasons import Reason
from starwheel.model.words import shortened
from starwheel.schedules.wording import listed, quoted

FIELD_NAME = re.compile(r"\w{1,32}", re.ASCII)

PLACE = re.compile("[0-9]{19}-[0-9]{10}")  # Places are compared as text, which holds only at this width.
_LEDGER_BITS = 32  # The first number of a place holds its ledger above so many bits.


@dataclass(frozen=True, slots=True)
class Emitted:
    """An event, as the receipt of its call has it."""

    contract: str
    name: str
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        return self.fields[name]

    def get(self, name: str, default: Any = None) -> Any:
        return self.fields.get(name, default)


@dataclass(frozen=True, slots=True)
class Event(Emitted):
    id: str  # Its place among the network's events. Places sort as text.
    ledger: int
    at: int  # When that closed.
    hash: str  # Of its transaction.


def place_after(ledger: int) -> str:
    """After every event of that ledger, and before those of the next."""
    return f"{((ledger + 1) << _LEDGER_BITS) - 1:019}-{2**32 - 1}"


def ledger_of(place: str) -> int:
    return int(place.partition("-")[0]) >> _LEDGER_BITS


@dataclass(frozen=True, slots=True)
class EventFilter:
    contract: str
    event: str
    where: dict[str, Any] = field(default_factory=dict, hash=False)  # Triggers are keys of caches.
    #: Once its contract is an id: what the keys and aliases in `where` stand for.
    names: dict[str, str] = field(default_factory=dict, hash=False)

    @classmethod
    def read(cls, value: Any) -> "EventFilter":
        given = object_with(value, "on", {"contract": str, "event": str}, {"where": dict})
        if not given["event"].strip():
            raise Refused("The event's name is missing.")
        where = checked_args(given.get("where", {}))
        for name, wanted in where.items():
            if not FIELD_NAME.fullmatch(name):
                raise Refused(f"{quoted(name)} is not a field's name: up to 32 letters, digits and _.")
            if isinstance(wanted, float):
                raise Refused(f"An event holds only whole numbers, so {name} would never be {wanted}.")
        return cls(check_contract(given["contract"].strip()), checked_args(given["event"].strip()), where)

    def write(self) -> dict[str, Any]:
        return {"contract": self.contract, "event": self.event, "where": self.where}

    def matches(self, event: Emitted) -> bool:
        return (event.contract, event.name) == (self.contract, self.event) and all(
            is_same(event.get(name), wanted, self.names) for name, wanted in self.where.items()
        )

    def describe(self) -> str:
        terms = [f"{name} is {shortened(str(wanted))}" for name, wanted in self.where.items()]
        where = f" where {listed(terms)}" if terms else ""
        return f"On each {self.event} of {shortened(self.contract)}{where}"


@dataclass(frozen=True, slots=True)
class Ledgers:
    """Those whose events a server holds, with the times at which they closed."""

    first: int
    first_at: int
    last: int
    last_at: int


@dataclass(frozen=True, slots=True)
class EventPage:
    """Every wanted event between two places, in order. It may hold others too."""

    after: str  # Later than was asked for, if the server no longer holds that far back.
    through: str  # Never before `after`.
    events: list[Event]
    held: Ledgers

    @property
    def has_more(self) -> bool:
        return self.through < place_after(self.held.last)


@dataclass(frozen=True, slots=True)
class Listening:
    """How far a job has come through its events. It is stored with the job, and so with each claim."""

    since: int  # About when `cursor` was; at first, when the job was made.
    cursor: str = ""  # Every event up to this place has had its run.
    #: The network's last ledger when it first answered, or 0. Up to that, `since` tells which events count.
    began_in: int = 0
    owed: Event | None = None  # Its run was called off before it had any effect, so it comes first.
    taken: str = ""  # The id of the latest run's event, for as long as that could be owed.
    contract: str = ""  # Its id, once that is known. The job may name it by an alias.
    since_is_of_ledgers: bool = False  # Until it has a place, `since` is otherwise by our own clock.
    waiting: int = 0  # Events that have been seen and have not run. There may be more.
    let_through: int = -1  # Events up to this time are no flood, since the operator has resumed the job.
    #: By transaction, the jobs whose runs have led to it, if it has an event that this job waits for.
    echoes: Mapping[str, list[JobId]] = field(default_factory=dict)
    is_a_copy: bool = False  # Its original may be running, so it listens only from when it is resumed.
    trouble: Reason | None = None  # Why it hears nothing.

    def counts(self, event: Event) -> bool:
        return event.ledger > self.began_in or event.at >= self.since

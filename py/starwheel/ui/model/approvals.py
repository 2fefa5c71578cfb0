"""The terms on which a sub-call can be approved, and the entry that the operator's choice comes to."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from starwheel.errors import Refused
from starwheel.model.approvals import Entry, Number, SameAs, Term, Tokens, entry_in
from starwheel.model.payments import amount_place
from starwheel.model.placeholders import event_fields_in
from starwheel.model.readings import Authorization
from starwheel.model.settings import Settings
from starwheel.model.words import shortened
from starwheel.strkeys import is_address
from starwheel.ui.model.words import as_json

EXACTLY, UP_TO = "exactly", "up to"

_ADDRESS = re.compile(r'(?<![\w":])[GC][A-Z2-7]{55}(?![\w"])')  # Not as the text of a string.


def with_names(entry: str, settings: Settings, network: str) -> str:
    """Only for showing. An address that has no name stays in full, so that it stands out."""
    names = settings.names_on(network)
    return _ADDRESS.sub(lambda found: names.get(found[0], found[0]), entry)


def in_full(grant: Authorization) -> str:
    """Its exact entry, unless that is a digest."""
    arguments = ", ".join(map(as_json, grant.args))
    return grant.text if entry_in(grant.text) else f"{grant.contract}.{grant.function}({arguments})"


def call_of(grant: Authorization) -> str:
    arguments = (shortened(each) if _is_address(each) else as_json(each) for each in grant.args)
    contract = f"{shortened(grant.contract)}." if grant.contract else ""
    return f"{contract}{grant.function}({', '.join(arguments)})"


def amount_of(grant: Authorization) -> str:
    """As in ", for 12.50 USDC", or nothing."""
    place = amount_place(grant.function, len(grant.args))
    if place is None or type(units := grant.args[place]) is not int:
        return ""
    return f", for {grant.token.shown(units) if grant.token else f'{units:,} of its smallest unit'}"


class Leeway:
    """One argument of a sub-call, and the ways in which it may differ from run to run."""

    def __init__(
        self, grant: Authorization, place: int, term: Term, asked: int | None, template: Mapping[str, Any]
    ) -> None:
        """`asked` is None unless it can have a bound. `template` is the job's arguments, as written."""
        is_amount = place == amount_place(grant.function, len(grant.args))
        self.place, self._term, self._asked = place, term, asked
        self._token = grant.token if is_amount else None
        self.name = "Amount" if is_amount else f"Argument {place + 1}"
        self.unit = self._token.symbol if self._token else "units"
        self.bound = "" if asked is None else self._token.whole(asked) if self._token else str(asked)

        value, own = grant.args[place], grant.same_as[place]
        written = {name.replace("-", "_"): each for name, each in template.items()}
        rolling = [name for name in own if "{{" in json.dumps(written.get(name))]
        exactly = self._token.shown(value) if self._token else as_json(value)
        self.choices = {EXACTLY: f"Exactly {exactly}"} | ({} if asked is None else {UP_TO: "Up to…"})
        for name in rolling if _is_address(value) else own:
            source = ", which each event decides" if event_fields_in(written.get(name)) else ""
            self.choices[name] = f"Whatever the call's {name} is{source}"
        # A time never comes twice. An amount, or what an event says, is left open only when asked.
        timed = (name for name in rolling if not is_amount and not event_fields_in(written[name]))
        self.usual = next(timed, EXACTLY)

    def term(self, choice: str, typed: str, field: str) -> Term:
        if choice == EXACTLY:
            return self._term
        if choice != UP_TO:
            return SameAs(choice)
        if self._token:
            return Tokens.of(self._token, self._token.units(typed, field), up_to=True)
        assert isinstance(self._term, Number)
        if not (typed.isascii() and typed.isdigit() and len(typed) <= 78):
            raise Refused("Give the bound as a whole number.", field)
        return Number(self._term.kind, int(typed), up_to=True)

    def check_covers(self, term: Term, field: str) -> None:
        bound = term.units if isinstance(term, Number) and term.up_to else None
        if self._token and isinstance(term, Tokens) and term.up_to:
            bound = self._token.units(term.amount)
        if bound is not None and bound < (self._asked or 0):
            raise Refused(f"The call asked for {self.bound} {self.unit}, which is more than that.", field)


def leeways(
    grant: Authorization, among: Sequence[Authorization], template: Mapping[str, Any]
) -> list[Leeway]:
    """None for a call that is known only by its digest."""
    entry = entry_in(grant.text)
    found = (
        Leeway(grant, place, term, _asked_together(entry, place, among), template)
        for place, term in enumerate(entry.terms if entry else ())
        if entry
    )
    return [each for each in found if len(each.choices) > 1]


def entry_with(exact: Entry, terms: dict[int, Term], among: Sequence[Authorization]) -> Entry:
    """Where its bounds are for a number of sub-calls, that is as many as were asked for."""
    entry = exact.with_terms(terms)
    if not entry.bounds or entry.covers_any_number:
        return entry
    return replace(entry, occurrence=len(_alike(exact, entry.bounds, among)))


def _asked_together(entry: Entry, place: int, among: Sequence[Authorization]) -> int | None:
    """By all the sub-calls that a bound on this argument would be for."""
    term = entry.terms[place]
    if not (isinstance(term, Tokens) or (isinstance(term, Number) and term.units >= 0)):
        return None
    asked = (each.args[place] for each in _alike(entry, [place], among))
    return sum(units for units in asked if type(units) is int and units >= 0)


def _alike(entry: Entry, but_for: Iterable[int], among: Sequence[Authorization]) -> list[Authorization]:
    blank: dict[int, Term] = dict.fromkeys(but_for, Number("", 0, up_to=True))
    return [
        each
        for each in among
        if not each.own
        and (other := entry_in(each.text))
        and other.with_terms(blank) == entry.with_terms(blank)
    ]


def _is_address(value: Any) -> bool:
    return isinstance(value, str) and is_address(value)

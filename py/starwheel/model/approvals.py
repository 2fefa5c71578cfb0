"""An entry of a policy's `approved`, such as `usd.transfer(payer, C…, up to 12.50 USD)`.

Every value carries its type, so an entry means the same whatever a contract's spec or an RPC server says.
Two other kinds of entry are compared as they are: a call's digest, and the address of a payout's payee.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache
from typing import Any

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.arguments import MAX_ARGS_DEPTH, checked_args, parse_json
from starwheel.model.checks import is_name
from starwheel.model.payments import amount_place
from starwheel.model.tokens import Token
from starwheel.schedules.wording import quoted

MAX_APPROVED = 100
MAX_ENTRY_LENGTH = 1_000

_INTEGERS = ("u32", "i32", "u64", "i64", "u128", "i128", "u256", "i256", "timepoint", "duration")
_SCALARS = {
    **dict.fromkeys(_INTEGERS, r"-?[0-9]{1,78}"),
    "bool": "true|false",
    "symbol": "[A-Za-z0-9_]{0,32}",
    "bytes": "(?:[0-9a-fA-F]{2})*",
}
_NO_AMOUNTS = ("address", "symbol", "bool")
_ENTRY = re.compile(r"([^(]+)\.([A-Za-z0-9_]{1,32})\((.*)\)(?:#([1-9][0-9]{0,2}))?")
_TOKENS = re.compile(r"([0-9]{1,39}(?:\.[0-9]{1,38})?) +([\w.-]{1,12})")
_SAME_AS = re.compile(r"\{\{ *args\.(\w+) *\}\}")
_PUNCTUATION = re.compile(r'"(?:[^"\\]|\\.)*"|[\[\]{},]')
_UP_TO = "up to "


@dataclass(frozen=True, slots=True)
class Exactly:
    value: Any  # In the tagged spelling of a `Val`. An address in it may be a name.

    def __str__(self) -> str:
        return _spelled(self.value)


@dataclass(frozen=True, slots=True)
class Number:
    kind: str
    units: int
    up_to: bool = False

    def __str__(self) -> str:
        return f"{_UP_TO * self.up_to}{self.kind}:{self.units}"


@dataclass(frozen=True, slots=True)
class Tokens:
    """Whole tokens of the contract that is called."""

    amount: str
    symbol: str
    up_to: bool = False

    @classmethod
    def of(cls, token: Token, units: int, up_to: bool = False) -> "Tokens":
        """With all its decimals, which is how an entry holds the server to their number."""
        whole, fraction = divmod(units, 10**token.decimals)
        amount = f"{whole}.{fraction:0{token.decimals}}" if token.decimals else str(whole)
        return cls(amount, token.symbol, up_to)

    def __str__(self) -> str:
        return f"{_UP_TO * self.up_to}{self.amount} {self.symbol}"


@dataclass(frozen=True, slots=True)
class SameAs:
    """Whatever the call that the job makes has as its argument of this name."""

    name: str

    def __str__(self) -> str:
        return f"{{{{args.{self.name}}}}}"


Term = Exactly | Number | Tokens | SameAs


@dataclass(frozen=True, slots=True)
class Entry:
    contract: str  # Its id, or an alias.
    function: str
    terms: tuple[Term, ...]
    occurrence: int = 1  # Which of several equal sub-calls it covers or, with a bound, how many of them.

    @property
    def bounds(self) -> dict[int, Number | Tokens]:
        """By position."""
        terms = enumerate(self.terms)
        return {place: term for place, term in terms if isinstance(term, Number | Tokens) and term.up_to}

    @property
    def covers_any_number(self) -> bool:
        """Of sub-calls. Otherwise an amount that is not bounded could be repeated beside zeros that are."""
        bounds = self.bounds
        others = (term for place, term in enumerate(self.terms) if place not in bounds)
        in_tokens = any(isinstance(bound, Tokens) for bound in bounds.values())
        return bool(bounds) and (in_tokens or all(map(_is_no_amount, others)))

    def with_terms(self, changed: dict[int, Term]) -> "Entry":
        entry = replace(self, terms=tuple(changed.get(place, term) for place, term in enumerate(self.terms)))
        return replace(entry, occurrence=1) if entry.bounds else entry

    def __str__(self) -> str:
        call = f"{self.contract}.{self.function}({', '.join(map(str, self.terms))})"
        return call if self.occurrence == 1 else f"{call}#{self.occurrence}"


def term_for(tagged: Any) -> Term:
    """That stands for exactly this value."""
    kind, content = _tag_of(tagged)
    return Number(kind, int(content)) if kind in _INTEGERS else Exactly(tagged)


def check_entries(texts: Iterable[str]) -> None:
    """Single words pass, since 0.1.0 took any. They approve nothing but what they equal."""
    for text in texts:
        if re.search(r"[ (]", text):
            _read_entry(text)


@lru_cache(maxsize=1_024)
def entry_in(text: str) -> Entry | None:
    """None for the kinds that are compared as they are."""
    with suppress(Refused):
        return _read_entry(text)
    return None


def named_in(approved: Iterable[str]) -> list[Any]:
    """All that may be the name of a key or an alias."""
    return [
        [entry.contract, *(term.value for term in entry.terms if isinstance(term, Exactly))]
        for entry in filter(None, map(entry_in, approved))
    ]


def extended(approved: Sequence[str], added: Sequence[str]) -> list[str]:
    """A bound that is raised takes the place of the lower one."""
    kept = (old for old in approved if not any(_raises(new, old) for new in added))
    return list(dict.fromkeys([*kept, *added]))


def _raises(new_text: str, old_text: str) -> bool:
    new, old = entry_in(new_text), entry_in(old_text)
    if not (new and old) or new == old or old.bounds.keys() != new.bounds.keys():
        return False
    is_lower = all(_is_within(old.bounds[place], bound) for place, bound in new.bounds.items())
    is_alike = old.with_terms(dict(new.bounds)) == new.with_terms({})
    return is_lower and is_alike and old.occurrence <= new.occurrence


def _is_no_amount(term: Term) -> bool:
    return isinstance(term, Exactly) and (term.value == "void" or _tag_of(term.value)[0] in _NO_AMOUNTS)


def _is_within(lower: Term, higher: Term) -> bool:
    if isinstance(lower, Tokens) and isinstance(higher, Tokens):
        return Decimal(lower.amount) <= Decimal(higher.amount)
    return isinstance(lower, Number) and isinstance(higher, Number) and lower.units <= higher.units


def _read_entry(text: str) -> Entry:
    try:
        if not (parts := _ENTRY.fullmatch(text)):
            raise Refused('Write it as in "native.transfer(payer, G…, up to 12.5 XLM)".')
        terms = tuple(map(_read_term, _items(parts[3])))
        entry = Entry(_read_address(parts[1]), parts[2], terms, int(parts[4] or 1))
        for place, term in enumerate(terms):
            if isinstance(term, Tokens) and place != amount_place(entry.function, len(terms)):
                raise Refused(f"Argument {place + 1} is no token's amount. Give its units, as in i128:125.")
        if parts[4] and entry.covers_any_number:
            raise Refused(f"A bound is for all such sub-calls together, so leave out #{parts[4]}.")
    except Refused as refusal:
        raise Refused(f"The approval {quoted(text)} cannot be read. {refusal}", "approved") from None
    return entry


def _read_term(text: str) -> Term:
    if same := _SAME_AS.fullmatch(text):
        return SameAs(same[1])
    rest = text.removeprefix(_UP_TO).strip()
    up_to = rest != text
    if tokens := _TOKENS.fullmatch(rest):
        return Tokens(tokens[1], tokens[2], up_to)
    term = term_for(_read_value(rest, depth=1))
    if not up_to:
        return term
    if not isinstance(term, Number) or term.units < 0:
        raise Refused(f"A bound is a number, zero or more, and {quoted(rest)} is not.")
    return replace(term, up_to=True)


def _read_value(text: str, depth: int) -> Any:
    kind, colon, content = text.partition(":")
    if text == "void":
        return text
    if text.startswith("[") and text.endswith("]"):
        if depth > MAX_ARGS_DEPTH:
            raise Refused(f"It is nested more than {MAX_ARGS_DEPTH} levels deep.")
        return {"vec": [_read_value(item, depth + 1) for item in _items(text[1:-1])]}
    if text.startswith("{{"):
        raise Refused("The only placeholder here is {{args.NAME}}, as a whole argument.")
    if text.startswith("{"):
        return _read_tagged(text)
    if colon and kind in _SCALARS:
        if not re.fullmatch(_SCALARS[kind], content):
            raise Refused(f"{quoted(content)} is no {kind}.")
        return {kind: content == "true" if kind == "bool" else content}
    if re.fullmatch(r"-?[0-9][0-9.]*(?: .*)?", text):
        raise Refused(f"Give {quoted(text)} as whole tokens, as in 12.5 XLM, or with a type, as in u32:5.")
    return {"address": _read_address(text)}


def _read_tagged(text: str) -> Any:
    tagged = checked_args(parse_json(text, MAX_ARGS_DEPTH))
    if not _is_tagged(tagged):
        raise Refused(f'{quoted(text)} is no tagged value, such as {{"string": "rent"}}.')
    return tagged


def _is_tagged(value: Any) -> bool:
    """What has a short spelling must fit that, or it would be written back as something else."""
    kind, content = _tag_of(value)
    if kind == "vec" and isinstance(content, list):
        return all(item == "void" or _is_tagged(item) for item in content)
    if kind == "address":
        return isinstance(content, str) and (is_name(content) or strkeys.is_address(content))
    if kind in _SCALARS:
        return bool(re.fullmatch(_SCALARS[kind], json.dumps(content) if kind == "bool" else str(content)))
    return bool(kind)


def _read_address(text: str) -> str:
    if not (is_name(text) or strkeys.is_address(text)):
        raise Refused(f"{quoted(text)} is neither an address nor a name. Check for a typo.")
    return text


def _items(text: str) -> Iterator[str]:
    """What stands between the commas that no bracket or string holds."""
    start = depth = 0
    for mark in _PUNCTUATION.finditer(text):
        depth += (mark[0] in ("[", "{")) - (mark[0] in ("]", "}"))
        if mark[0] == "," and not depth:
            yield text[start : mark.start()].strip()
            start = mark.end()
    if text.strip():
        yield text[start:].strip()


def _spelled(tagged: Any) -> str:
    kind, content = _tag_of(tagged)
    if tagged == "void" or kind == "address":
        return str(content or tagged)
    if kind == "vec" and isinstance(content, list):
        return f"[{', '.join(map(_spelled, content))}]"
    if kind in _SCALARS:
        return f"{kind}:{json.dumps(content) if kind == 'bool' else content}"
    return json.dumps(tagged)


def _tag_of(tagged: Any) -> tuple[str, Any]:
    return next(iter(tagged.items())) if isinstance(tagged, dict) and len(tagged) == 1 else ("", None)

"""Whom a payout pays. A list is kept as one text, since a job is encoded whole each time that it is saved."""

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.checks import NOT_ONE_LINE, refuse_secret
from starwheel.model.tokens import MAX_DECIMALS, in_whole_tokens, plain_amount
from starwheel.schedules.wording import first_few, quoted, suggestion

MAX_PAYEES = 5_000
MAX_LABEL_LENGTH = 120


class Payee(NamedTuple):
    to: str
    amount: str  # In whole tokens, as `plain_amount` writes it.
    name: str = ""
    reference: str = ""

    @property
    def step(self) -> str:
        """A format: the nonce of its call comes from it."""
        return f"{self.to} {self.reference}".rstrip()

    def written(self) -> dict[str, str]:
        return {field: value for field, value in self._asdict().items() if value}


def check_address(value: object, field: str = "to") -> str:
    """An account, one with a muxed id, or a contract."""
    text = value.strip() if isinstance(value, str) else ""
    refuse_secret(text)
    if strkeys.is_address(text):
        return text
    if re.fullmatch("[GC][A-Z2-7]{55}|M[A-Z2-7]{68}", text):
        raise Refused(f"The checksum of the address {text} is wrong, so a character is mistyped.", field)
    if value in ("", None):
        raise Refused("The address is missing.", field)
    raise Refused(f"{quoted(value)} is no address, which is 56 capitals and digits starting with G.", field)


def check_label(value: object, field: str) -> str:
    """A name or a reference."""
    if not isinstance(value, str | int | None) or isinstance(value, bool):
        raise Refused(f"The {field} must be text, not {quoted(value)}.", field)
    text = "" if value is None else " ".join(str(value).split())
    refuse_secret(text)
    if len(text) > MAX_LABEL_LENGTH or NOT_ONE_LINE.search(text):
        raise Refused(f"The {field} must be plain text of at most {MAX_LABEL_LENGTH} characters.", field)
    return text


def read_payee(value: Any) -> Payee:
    if not isinstance(value, dict):
        raise Refused('A payee is an object, as in {"to": "G…", "amount": "1250.50"}.')
    for field in value.keys() - set(Payee._fields):
        raise Refused(f"Unknown field {quoted(field)}.{suggestion(str(field), Payee._fields)}")
    labels = (check_label(value.get(field), field) for field in ("name", "reference"))
    return Payee(check_address(value.get("to")), plain_amount(value.get("amount")), *labels)


def read_payees(value: Any) -> list[Payee]:
    """From JSON values. One refusal names all that are wrong."""
    if not isinstance(value, list) or not 1 <= len(value) <= MAX_PAYEES:
        raise Refused(f"A payout needs a list of 1 to {MAX_PAYEES:,} payees.", "payees")
    payees, mistakes = [], []
    numbers: dict[str, int] = {}
    for number, each in enumerate(value, 1):
        try:
            payees.append(payee := read_payee(each))
            if (first := numbers.setdefault(payee.step, number)) != number:
                raise Refused(f"It repeats payee {first}. To pay both, give each a reference of its own.")
        except Refused as refusal:
            mistakes.append(f"Payee {number}: {refusal}")
    refuse_all(mistakes)
    return payees


def refuse_all(mistakes: list[str]) -> None:
    if mistakes:
        raise Refused(" ".join(first_few(mistakes)), "payees")


def as_lines(payees: Iterable[Payee]) -> str:
    return "\n".join(map("\t".join, payees))


@lru_cache(maxsize=8)
def from_lines(lines: str) -> tuple[Payee, ...]:
    return tuple(Payee(*line.split("\t")) for line in lines.split("\n") if line)


@lru_cache(maxsize=256)
def total_of_lines(lines: str) -> str:
    return total_of(from_lines(lines))


def total_of(payees: Iterable[Payee]) -> str:
    """In whole tokens, and exact whatever the precision of decimals is set to."""
    ratios = (Decimal(payee.amount).as_integer_ratio() for payee in payees)
    return in_whole_tokens(sum(top * 10**MAX_DECIMALS // bottom for top, bottom in ratios), MAX_DECIMALS)

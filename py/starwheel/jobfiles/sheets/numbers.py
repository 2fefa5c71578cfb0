"""Amounts as people write them. Which mark sets off the decimals is for their column to say."""

import re
from contextlib import suppress
from decimal import Decimal
from typing import NamedTuple

from babel import Locale
from babel.numbers import NumberFormatError, parse_decimal

from starwheel.errors import Refused
from starwheel.jobfiles.cells import refuse_damaged
from starwheel.jobfiles.sheets.currencies import is_currency
from starwheel.jobfiles.sheets.grid import Cell
from starwheel.model.tokens import Token
from starwheel.schedules.wording import quoted

#: By decimal mark. India groups its digits by twos. The browser is given the data of only these.
LOCALES = {".": (Locale("en"), Locale("en", "IN")), ",": (Locale("de"),)}

_AMOUNT = re.compile(
    r"\+?([^\d.,]*|Fr\. ?)([.,]?[0-9](?:[0-9.,' \u2019]*[0-9])?)(?:[.,][-\u2013]{1,2})?(\D*)"
)
_NEGATIVE = re.compile(r"[^\d]*[-\u2212\u2013(].*\d.*|.*\d ?[-\u2212]")
_SMALL = re.compile(r"[0-9]([.,][0-9]+)?[Ee]-[0-9]{1,2}")  # A spreadsheet's way to write 0.0000001.
_OTHER_GROUPING = re.compile("[ '\u2019]")
_LONGEST = 100


class Written(NamedTuple):
    readings: dict[str, Decimal]  # By the decimal mark that gives each.
    currency: str


def is_numeric(cell: Cell) -> bool:
    """It is meant as an amount, if perhaps a bad one."""
    pattern = r"[-+(]?(?:[A-Za-z]{3,5} |[A-Z]{0,2}[^\w\s#])? ?-?[0-9][0-9.,' \u2019]*[^\d]{0,6}"
    is_unsaved = bool(cell.flaw) and not cell.text
    return cell.number is not None or is_unsaved or bool(re.fullmatch(pattern, cell.text[:_LONGEST]))


def written_in(cell: Cell, token: Token | None) -> Written:
    text = cell.text
    if cell.flaw or cell.no_amount:
        raise Refused(cell.flaw or cell.no_amount)
    if not text:
        raise Refused("The amount is missing. To pay nothing, remove the row.")
    if len(text) > _LONGEST:
        raise Refused(f"{quoted(text)} is too long for an amount.")
    if _NEGATIVE.fullmatch(text) and is_numeric(cell):
        raise Refused(f"The amount {quoted(text)} is negative, and a payout cannot take money back.")
    if cell.number is not None:
        return Written(dict.fromkeys(LOCALES, cell.number), cell.currency)
    if _SMALL.fullmatch(text):
        return Written(dict.fromkeys(LOCALES, Decimal(text.replace(",", "."))), "")
    refuse_damaged(text)
    if parts := _AMOUNT.fullmatch(text):
        units = [unit for part in (parts[1], parts[3]) if (unit := part.strip())]
        readings = {mark: value for mark in LOCALES if (value := _parsed(parts[2], mark)) is not None}
        if readings and len(units) < 2 and all(is_currency(unit, token) for unit in units):
            return Written(readings, "".join(units))
    raise Refused(f"{quoted(text)} is no amount. Write it in full, as in 1250.50.")


def _parsed(digits: str, mark: str) -> Decimal | None:
    grouping = "," if mark == "." else "."
    if grouping not in digits:
        digits = _OTHER_GROUPING.sub(grouping, digits)
    if not _OTHER_GROUPING.search(digits) and grouping not in digits.partition(mark)[2]:
        for locale in LOCALES[mark]:
            with suppress(NumberFormatError):
                return parse_decimal(digits, locale, strict=True)
    return None

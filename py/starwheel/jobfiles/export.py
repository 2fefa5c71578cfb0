"""CSV for a spreadsheet, in which text stays text.

Quoting does not stop a spreadsheet from running a formula, rounding a long number or seeing a date
in "1-2". A leading apostrophe does, so cells at risk get one.
"""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from starwheel.schedules.wording import MONTHS

DIGITS_KEPT = 15  # By every spreadsheet, of a number.

_BYTE_ORDER_MARK = "\ufeff"  # Without it, Excel does not read UTF-8.
_FORMULA_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_MONTH = "|".join([*MONTHS, "sept", *(month[:3] for month in MONTHS)])

# From twelve digits on, Excel shows 1.23457E+11, and saves that.
_SAFE_NUMBER = re.compile(r"(?=.{1,16}\Z)-?(?:0|[1-9][0-9]{0,10})(?:\.[0-9]+)?")
_REINTERPRETED = re.compile(
    rf"""[\t\r\n'] | [\s\x00-\x1f]*{_FORMULA_SIGN} | (?:true|false)\Z
    | (?=\D*\d) (?:[\d\s.,:/%()$€£+-] | {_MONTH} | [ap]m | e(?=[+-]?\d+\Z))*+ \Z""",
    re.IGNORECASE | re.VERBOSE,
)
# Where the list separator is a semicolon, a spreadsheet starts a new cell at each one, quoted or not.
_FORMULA_INSIDE = re.compile(rf'([;\t\r\n])(?=[ "]*{_FORMULA_SIGN})')


def csv_lines(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """To be saved as UTF-8. None is an empty cell; lists and dicts become JSON."""
    yield _BYTE_ORDER_MARK
    for row in chain([header], rows):
        text = io.StringIO()
        csv.writer(text).writerow(map(_cell, row))
        yield text.getvalue()


def _cell(value: object) -> str:
    if value is None:
        return ""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list | bool) else str(value)
    if _SAFE_NUMBER.fullmatch(text) or isinstance(value, bool | float):
        return text
    return ("'" if _REINTERPRETED.match(text) else "") + _FORMULA_INSIDE.sub(r"\1'", text)

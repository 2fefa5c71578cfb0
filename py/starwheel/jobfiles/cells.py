"""From a cell's text to its field's value, refusing what a spreadsheet has damaged."""

import re
import unicodedata
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import parse_args
from starwheel.schedules.dates import iso_spelling, looks_like_a_date
from starwheel.schedules.wording import quoted

_ROUNDED = r"-?[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+"
_FORMULA_ERROR = re.compile(r"#(?:NAME\?|VALUE!|REF!|NUM!|NULL!|DIV/0!|ERROR!|N/A|#+)")
_GROUPED = re.compile(r"[1-9][0-9]{0,2}(?P<mark>[,.'\u2019\s])[0-9]{3}(?:(?P=mark)[0-9]{3})*")
_RETYPE = "Format the column as text, and type the value again."


def is_formula_error(text: str) -> bool:
    return bool(_FORMULA_ERROR.fullmatch(text))


def read_cell(column: str, text: str) -> Any:
    try:
        return _value(column, text)
    except Refused as refusal:
        raise Refused(str(refusal), column) from None


def refuse_damaged(text: str) -> None:
    if is_formula_error(text):
        raise Refused(f"{quoted(text)} is a spreadsheet's error, not a value. {_RETYPE}")
    # Inside the arguments too, where a formula may have joined a number into the JSON.
    if rounded := re.search(rf'(?:^|[:,\[] ?"?)({_ROUNDED})(?:$|"? ?[,\]}}])', text):
        raise Refused(f"{quoted(rounded[1])} is a number that a spreadsheet has shortened. {_RETYPE}")


def _value(column: str, text: str) -> Any:
    refuse_damaged(text)
    match column:
        case "args" | "approved" | "on" | "only_if":
            return parse_args(text)
        case "max_runs" | "timeout_ms" | "max_failures" | "max_fee":
            return _whole_number(text, " of stroops" if column == "max_fee" else "")
        case "start" | "end" if re.fullmatch(r"[0-9]{10}|[0-9]{13}", text):
            return int(text)
        case "payees":
            return text  # A path, which must stay as the disk spells it.
        case "kind" | "missed" | "overlap":
            return text.lower()
        case "schedule" if looks_like_a_date(text):
            return iso_spelling(text)
    # A name identifies a job, so names that look the same must be the same.
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u202f]", " ", text))


def _whole_number(text: str, unit: str) -> int:
    digits = re.sub(r"[.,]00?$", "", text)
    if grouped := _GROUPED.fullmatch(digits):
        if grouped["mark"] in ",." and digits.count(grouped["mark"]) == 1 and digits == text:
            raise Refused(
                f"{quoted(text)} is ambiguous: its {quoted(grouped['mark'])} could mark thousands or "
                "decimals. Write digits only."
            )
        digits = digits.replace(grouped["mark"], "")
    if not re.fullmatch(r"[0-9]{1,20}", digits):
        raise Refused(f"{quoted(text)} is not a whole number{unit}.")
    return int(digits)

"""Reads one field of a job from outside, whatever the others hold."""

from collections.abc import Callable
from functools import partial
from typing import Any, get_args

from starwheel.errors import Refused
from starwheel.model.actions import KINDS
from starwheel.model.approvals import MAX_APPROVED, MAX_ENTRY_LENGTH
from starwheel.model.arguments import checked_args
from starwheel.model.bookmark import Bookmark
from starwheel.model.checks import NOT_ONE_LINE, refuse_secret
from starwheel.model.condition import Condition
from starwheel.model.events import EventFilter
from starwheel.model.payees import as_lines, check_address, read_payees
from starwheel.model.policy import MissedPolicy, OverlapPolicy
from starwheel.schedules import (
    checked_zone,
    parse_end,
    parse_instant,
    to_datetime,
    to_instant,
)
from starwheel.schedules.parsing import MAX_LENGTH as MAX_SCHEDULE_LENGTH
from starwheel.schedules.wording import listed, quoted

MAX_NAME_LENGTH = 200

_OPTIONAL = ("start", "end", "max_runs", "timeout_ms", "on", "only_if")

#: The first range that holds a number says what it is. The last takes in the rest of the 1970s.
_NOT_MILLISECONDS = (
    (20_000, 110_000, "looks like a date that a spreadsheet turned into a number"),
    (1970_01_01, 2200_00_00, "looks like a date without its dashes"),
    (10**9, 10**10, "looks like Unix seconds"),
    (1970_01_01_0000, 2200_00_00_0000, "looks like a date and time without their dashes"),
    (0, 315_532_800_000, "is too small to be meant"),
)


def read_field(name: str, value: Any, timezone: str) -> Any:
    if value is None and name in _OPTIONAL:
        return None
    try:
        if isinstance(value, str):
            refuse_secret(value)
        return _time(name, value, timezone) if name in ("start", "end") else _READERS[name](name, value)
    except Refused as refusal:
        raise Refused(str(refusal), name) from None


def _text(name: str, value: Any, longest: int = MAX_NAME_LENGTH, required: bool = True) -> str:
    if not isinstance(value, str):
        raise Refused(f"The {name} must be text, not {quoted(value)}.")
    refuse_secret(value)
    if len(value) > longest:
        raise Refused(f"The {name} is longer than {longest:,} characters.")
    text = " ".join(value.split()) if name == "schedule" else value.strip()
    if required and not text:
        raise Refused(f"The {name} is missing.")
    if NOT_ONE_LINE.search(text):
        raise Refused(f"The {name} holds a line break or a control character: {quoted(text)}.")
    return text


def _choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if value not in choices:
        raise Refused(f"{name} must be {listed(choices, 'or')}, not {quoted(value)}.")
    return str(value)


def _whole_number(name: str, value: Any, highest: int = 2**53 - 1) -> int:
    if type(value) not in (int, float) or not 1 <= value <= highest or value % 1:
        given = f"the text {quoted(value)}" if isinstance(value, str) else quoted(value)
        raise Refused(f"{name} must be a whole number from 1 to {highest:,}, not {given}.")
    return int(value)


def _time(name: str, value: Any, timezone: str) -> int:
    if isinstance(value, str):
        return (parse_end if name == "end" else parse_instant)(value, timezone)
    if not isinstance(value, (int, float)) or isinstance(value, bool):
        raise Refused(f"The {name} must be ISO text or epoch milliseconds, not {quoted(value)}.")
    for low, high, likeness in _NOT_MILLISECONDS:
        if low <= value < high:
            year = to_datetime(int(value)).year
            raise Refused(
                f"The {name} {value} {likeness}: as epoch milliseconds it is in {year}. "
                'Write it as text, such as "2027-01-31T09:00".'
            )
    return to_instant(value)


def read_approved(name: str, value: Any) -> tuple[str, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_APPROVED:
        raise Refused(f"{name} must be a list of at most {MAX_APPROVED} calls.")
    return tuple(_text("approved call", call, longest=MAX_ENTRY_LENGTH) for call in value)


def _holder(name: str, value: Any) -> str:
    address = "" if value in ("", None) else check_address(value, name)
    if address.startswith("M"):
        raise Refused("An allowance is given by an account (G…) or a contract, not by a muxed address.")
    return address


_READERS: dict[str, Callable[[str, Any], Any]] = {
    "name": _text,
    "schedule": partial(_text, longest=MAX_SCHEDULE_LENGTH),
    "timezone": lambda name, value: checked_zone(_text(name, value)),
    "app": _text,
    "kind": partial(_choice, choices=tuple(KINDS)),
    "contract": partial(_text, required=False),
    "function": partial(_text, required=False),
    "args": lambda _, value: checked_args(value),
    "network": _text,
    "owner": _text,
    "max_runs": _whole_number,
    "missed": partial(_choice, choices=get_args(MissedPolicy)),
    "overlap": partial(_choice, choices=get_args(OverlapPolicy)),
    "timeout_ms": partial(_whole_number, highest=2**31 - 1),
    "max_failures": _whole_number,
    "max_fee": _whole_number,
    "approved": read_approved,
    "payees": lambda _, value: as_lines(read_payees(value)),
    "from": _holder,
    "on": lambda _, value: EventFilter.read(value),
    "only_if": lambda _, value: Condition.read(value),
    "bookmark": lambda _, value: Bookmark.read(value),
}

"""Placeholders in a job's arguments, for its run's time and event. Text is replaced; nothing is evaluated."""

import json
import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from starwheel.errors import Refused
from starwheel.model.events import FIELD_NAME, Event
from starwheel.model.reasons import Keeping
from starwheel.schedules import to_datetime, to_iso
from starwheel.schedules.instants import HOUR, MINUTE
from starwheel.schedules.wording import listed, quoted

PLACEHOLDERS = {
    "at": "The scheduled time, in Unix seconds",
    "at+5m": "Five minutes after it, as for a deadline. Any of these takes + or - and s, m, h or d.",
    "at_ms": "The scheduled time, in Unix milliseconds",
    "date": "The scheduled day in the job's time zone, as 2027-01-31",
    "yyyymmdd": "The scheduled day in the job's time zone, as 20270131",
    "iso": "The scheduled time in UTC, as 2027-01-31T09:00:00Z",
}
#: What every event has besides its fields. A field of the same name comes first.
OF_EVERY_EVENT = ("id", "ledger", "hash")

_PLACEHOLDER = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_TIME = re.compile(r"(at|at_ms|date|yyyymmdd|iso)(?: *([+-]) *([0-9]{1,7}) *([smhd]))?")
_EVENT = re.compile(rf"event\.({FIELD_NAME.pattern})", re.ASCII)
_UNIT_MS = {"s": 1_000, "m": MINUTE, "h": HOUR, "d": 24 * HOUR}
_LONGEST_SHIFT_DAYS = 3_660


class Moment(NamedTuple):
    """What a run's placeholders are filled from."""

    at: int
    timezone: str
    event: Event | None = None


def fill(args: Any, moment: Moment) -> Any:
    """A copy of the arguments. A placeholder that is a whole value takes the type of an event's field."""
    if isinstance(args, str):
        if whole := _PLACEHOLDER.fullmatch(args):
            return _value(whole[1], moment)
        return _PLACEHOLDER.sub(lambda match: _as_text(_value(match[1], moment)), args)
    if isinstance(args, dict):
        return {key: fill(value, moment) for key, value in args.items()}
    if isinstance(args, list | tuple):
        return [fill(value, moment) for value in args]
    return args


def is_placeholder(value: Any) -> bool:
    """As a whole, and whether or not it is a known one."""
    return isinstance(value, str) and _PLACEHOLDER.fullmatch(value) is not None


def is_event_field(value: Any) -> bool:
    """Such a placeholder may be of any type. An amount is then in units, as the event has it."""
    whole = isinstance(value, str) and _PLACEHOLDER.fullmatch(value)
    return bool(whole and whole[1].startswith("event."))


def event_fields_in(args: Any) -> list[str]:
    """Those that its placeholders name. Refuses an unknown placeholder."""
    named = []
    for name in _placeholders_in(args):
        if of_event := _EVENT.fullmatch(name):
            named.append(of_event[1])
        else:
            _read_time(name)
    return named


def _placeholders_in(args: Any) -> Iterator[str]:
    if isinstance(args, str):
        yield from _PLACEHOLDER.findall(args)
    elif isinstance(args, dict | list | tuple):
        for value in args.values() if isinstance(args, dict) else args:
            yield from _placeholders_in(value)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _value(name: str, moment: Moment) -> Any:
    if of_event := _EVENT.fullmatch(name):
        return _field(of_event[1], moment.event)
    form, amount, unit = _read_time(name)
    at = moment.at + amount * _UNIT_MS[unit]
    match form:
        case "at":
            return str(at // 1000)
        case "at_ms":
            return str(at)
        case "iso":
            return to_iso(at)
    # Yesterday is a day on the calendar, also when it had 23 hours.
    days = amount if unit == "d" else 0
    day = to_datetime(moment.at if days else at, moment.timezone).date() + timedelta(days)
    return day.isoformat() if form == "date" else day.isoformat().replace("-", "")


def _field(name: str, event: Event | None) -> Any:
    if event and name in event.fields:
        return event[name]
    if event and name in OF_EVERY_EVENT:
        return getattr(event, name)
    raise Refused(Keeping.NO_SUCH_FIELD(field=name, fields=", ".join(event.fields if event else ())), "args")


def _read_time(name: str) -> tuple[str, int, str]:
    """Its form, and by how many of which unit it is shifted."""
    shown = quoted("{{" + name + "}}")
    if not (parts := _TIME.fullmatch(name)):
        known = listed(("{{" + each + "}}" for each in (*PLACEHOLDERS, "event.NAME")), "or")
        raise Refused(f"Unknown placeholder {shown}. Use {known}.", "args")
    amount, unit = int(parts[2] + parts[3]) if parts[2] else 0, parts[4] or "s"
    if abs(amount) * _UNIT_MS[unit] > _LONGEST_SHIFT_DAYS * _UNIT_MS["d"]:
        raise Refused(f"{shown} is more than {_LONGEST_SHIFT_DAYS:,} days away.", "args")
    return parts[1], amount, unit

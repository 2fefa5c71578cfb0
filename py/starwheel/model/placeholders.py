"""Placeholders for a run's scheduled time in a job's arguments. Text is replaced; nothing is evaluated."""

import re
from typing import Any

from starwheel.errors import Refused
from starwheel.schedules import to_datetime, to_iso
from starwheel.schedules.wording import listed, quoted

PLACEHOLDERS = {
    "at": "The scheduled time, in Unix seconds",
    "at_ms": "The scheduled time, in Unix milliseconds",
    "date": "The scheduled day in the job's time zone, as 2027-01-31",
    "yyyymmdd": "The scheduled day in the job's time zone, as 20270131",
    "iso": "The scheduled time in UTC, as 2027-01-31T09:00:00Z",
}

_PLACEHOLDER = re.compile(r"\{\{([^{}]*)\}\}")


def fill(args: Any, at: int, timezone: str) -> Any:
    """A copy of the arguments with the placeholders in their string values replaced."""
    if isinstance(args, str):
        return _PLACEHOLDER.sub(lambda match: _value(match[1].strip(), at, timezone), args)
    if isinstance(args, dict):
        return {key: fill(value, at, timezone) for key, value in args.items()}
    if isinstance(args, list | tuple):
        return [fill(value, at, timezone) for value in args]
    return args


def _value(name: str, at: int, timezone: str) -> str:
    match name:
        case "at":
            return str(at // 1000)
        case "at_ms":
            return str(at)
        case "date":
            return to_datetime(at, timezone).date().isoformat()
        case "yyyymmdd":
            return _value("date", at, timezone).replace("-", "")
        case "iso":
            return to_iso(at)
    known = listed(("{{" + each + "}}" for each in PLACEHOLDERS), "or")
    raise Refused(f"Unknown placeholder {quoted('{{' + name + '}}')}. Use {known}.", "args")

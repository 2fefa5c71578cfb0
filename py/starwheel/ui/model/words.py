"""Times, amounts and values as the operator reads them."""

import json
import re
from decimal import Context, Decimal
from functools import lru_cache
from itertools import pairwise
from typing import Any
from urllib.parse import urlsplit

from starwheel.calls import STROOPS_PER_XLM
from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.record import JobRecord
from starwheel.schedules import parse_schedule, to_datetime
from starwheel.schedules.instants import DAY, HOUR, MINUTE, SECOND

_UNITS = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))
_EXACT = Context(prec=28)  # The handlers file may have changed the page's own precision.
_AMOUNT = re.compile(r"[0-9]{1,8}(\.[0-9]{0,7})?|\.[0-9]{1,7}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(ms: int) -> str:
    """In its two largest units, as in "2 h 5 min"."""
    for (size, unit), (smaller, small_unit) in pairwise(_UNITS):
        if ms >= size:
            rest = ms % size // smaller
            return f"{ms // size:,} {unit}" + (f" {rest} {small_unit}" if rest else "")
    return f"{ms // SECOND} s"


def countdown(at: int, now: int) -> str:
    if at > now:
        return f"in {duration(at - now + SECOND - 1)}"
    return "now" if now - at < 2 * SECOND else f"{duration(now - at)} overdue"


def ago(at: int, now: int) -> str:
    for size, unit in _UNITS:
        if now - at >= size:
            return f"{(now - at) // size:,} {unit} ago"
    return "just now" if at <= now else countdown(at, now)


def lateness(ms: int | None) -> str:
    if ms is None:
        return ""
    return f"{ms:,} ms" if ms < 10 * SECOND else duration(ms)


@lru_cache(maxsize=512)
def moment(at: int, zone: str) -> str:
    """As in "Mon 4 Jan 2027, 09:00:00"."""
    local = to_datetime(at, zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M:%S}"


def short_moment(at: int, now: int, zone: str) -> str:
    """Leaves out what it shares with now: the day, or else the year."""
    day, time = moment(at, zone).split(", ")
    today = moment(now - now % MINUTE, zone).partition(",")[0]
    if day == today:
        return time
    return f"{day[:-5] if day[-4:] == today[-4:] else day[4:]}, {time[:5]}"


def exact_moment(at: int, zone: str) -> str:
    return f"{moment(at, zone)}.{at % SECOND:03}"


def xlm(stroops: int) -> str:
    """Exact, and fit to be typed back into a field."""
    return f"{_EXACT.divide(stroops, STROOPS_PER_XLM):f}"


def lumens(stroops: int) -> str:
    """Exact below one lumen, and to the cent above."""
    if stroops < STROOPS_PER_XLM:
        return f"{xlm(stroops)} XLM"
    return f"{_EXACT.divide(stroops, STROOPS_PER_XLM):,.2f}".removesuffix(".00") + " XLM"


def read_xlm(text: str, field: str) -> int:
    """Stroops. A comma is refused, since 1,500 means different amounts to different people."""
    if not _AMOUNT.fullmatch(text) or not Decimal(text):
        raise Refused("Give an amount of XLM above zero, such as 0.5, with at most 7 decimals.", field)
    return int(_EXACT.multiply(Decimal(text), STROOPS_PER_XLM))


def shortened(text: str) -> str:
    """A hash or an address by its two ends. An alias is short already."""
    return f"{text[:6]}…{text[-4:]}" if len(text) > 40 else text


def as_json(value: Any, indent: int | None = None) -> str:
    # A job that lives only in the page may hold any object.
    return json.dumps(value, ensure_ascii=False, indent=indent, default=repr, skipkeys=True)


def host_of(url: str) -> str:
    """The rest of a URL may hold an API key."""
    return urlsplit(url).netloc


def target(definition: Definition) -> str:
    """What a job does, in a few characters."""
    match definition.kind:
        case "contract":
            return f"{shortened(definition.contract)}.{definition.function}"
        case "keep_alive":
            return f"keep {shortened(definition.contract)} alive"
        case "handler":
            return f"{definition.function}()"
        case "event":
            return f"event {definition.function}"
    return definition.kind.replace("_", " ")


def sentence(definition: Definition) -> str:
    return _sentence(definition.schedule, definition.timezone, definition.start, definition.end)


def rhythm(job: JobRecord) -> str:
    """A task that re-arms itself is defined by its first time, but is known by its steps."""
    return job.steps.describe() if job.steps else sentence(job.definition)


@lru_cache(maxsize=4_096)
def _sentence(schedule: str, timezone: str, start: int | None, end: int | None) -> str:
    return parse_schedule(schedule, timezone, start, end).describe()

"""Schedule text: tells cron, an interval and an instant apart."""

import re
from functools import lru_cache

from starwheel.errors import Refused
from starwheel.schedules.dates import looks_like_a_date, parse_instant
from starwheel.schedules.instants import LAST_INSTANT
from starwheel.schedules.schedule import Bounded, Once, Schedule
from starwheel.schedules.steps import UNITS, Measure, Steps
from starwheel.schedules.wording import quoted
from starwheel.schedules.zones import zone, zone_name

MAX_LENGTH = 1_000

_EXAMPLES = "Write cron text (0 9 * * MON), an interval (every 15m) or a time (2027-01-31T09:00)."
_AMOUNT_AND_UNIT = r"([0-9]{1,15}) ?([A-Za-z]+)(?:,? and |,? |(?![A-Za-z]))"
_SHORT_UNITS = {
    **dict.fromkeys(("ms", "msec"), "millisecond"),
    **dict.fromkeys(("s", "sec", "secs"), "second"),
    **dict.fromkeys(("m", "min", "mins"), "minute"),
    **dict.fromkeys(("h", "hr", "hrs"), "hour"),
    **{"d": "day", "w": "week", "mo": "month", "y": "year"},
}


@lru_cache(maxsize=4_096)
def parse_schedule(
    text: str, timezone: str = "UTC", start: int | None = None, end: int | None = None
) -> Schedule:
    """The schedule that the text describes, from start to end inclusive. An interval begins at start."""
    timezone = zone_name(zone(timezone))
    try:
        rule = _rule(text, timezone, start)
    except Refused as refusal:
        raise Refused(_explained(str(refusal), text), "schedule") from None
    if start is None and end is None:
        return rule
    return Bounded(rule, start or 0, LAST_INSTANT if end is None else end)


def _explained(cause: str, text: str) -> str:
    """For another tool's text, with the tool's name and our spelling."""
    from starwheel.schedules.dialects import recognise  # Only a refusal pays for the import.

    foreign = isinstance(text, str) and len(text) <= MAX_LENGTH and recognise(" ".join(text.split()))
    if not foreign:
        return cause
    opening = f"{cause} " if foreign.is_cron else ""
    if foreign.spelling and _is_schedule(foreign.spelling):
        return f"{opening}This looks like {foreign.dialect}. If so, write: {foreign.spelling}"
    return f"{opening}This looks like {foreign.dialect}, and has no direct spelling here. {_EXAMPLES}"


def _is_schedule(text: str) -> bool:
    try:
        _rule(text, "UTC", None)
    except Refused:
        return False
    return True


def _rule(text: str, timezone: str, start: int | None) -> Schedule:
    if not isinstance(text, str) or not text.strip():
        raise Refused(f"The schedule is missing. {_EXAMPLES}")
    if len(text) > MAX_LENGTH:
        raise Refused(f"The schedule is longer than {MAX_LENGTH:,} characters.")
    words = text.split()
    text = " ".join(words)
    if text.lower().startswith("every"):
        measure, length = _interval(text[len("every") :].strip())
        if start is None:
            return Steps.aligned(measure, length, timezone)
        return Steps.starting(start, measure, length, timezone)
    if looks_like_a_date(text):
        return Once(parse_instant(text, timezone), timezone)
    if len(words) < 5 and not re.search(r"[*?=@]|^[0-9]+ [0-9]", text):
        raise Refused(f"{quoted(text)} is not a schedule. {_EXAMPLES}")

    from starwheel.schedules.cron import parse_cron  # A page with no cron job never loads croniter.

    return parse_cron(text, timezone)


def _interval(text: str) -> tuple[Measure, int]:
    spelled = f"1 {text}" if text.lower() in UNITS else text
    if not re.fullmatch(f"(?:{_AMOUNT_AND_UNIT})+", spelled):
        raise Refused(
            f"{quoted(text)} is not an interval. Use whole numbers, as in every 15m, every 1h30m or "
            "every 2 weeks. For certain weekdays or times of day, use cron text such as 0 9 * * MON."
        )
    lengths: dict[Measure, int] = {}
    for amount, unit in re.findall(_AMOUNT_AND_UNIT, spelled):
        if unit == "M":
            raise Refused(f"{amount}M could be minutes or months. Write {amount}m or {amount} months.")
        name = _SHORT_UNITS.get(unit.lower(), unit.lower().removesuffix("s"))
        if name not in UNITS:
            raise Refused(f"Unknown unit {quoted(unit)}. Use ms, s, m, h, days, weeks, months or years.")
        measure, size = UNITS[name]
        lengths[measure] = lengths.get(measure, 0) + int(amount) * size
    if len(lengths) > 1:
        raise Refused(
            f"{quoted(text)} mixes units that have no fixed ratio: days and months vary in length. "
            "Use one of them, as in every 36h or every 45 days."
        )
    return lengths.popitem()

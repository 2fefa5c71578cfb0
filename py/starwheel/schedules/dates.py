"""Dates and times as text: ISO 8601, and the spellings of spreadsheets where they have one meaning."""

import re
from datetime import UTC, date, datetime, time

from starwheel.errors import Refused
from starwheel.schedules.instants import (
    DAY,
    first_reaching,
    instants_showing,
    reading_of,
    to_datetime,
    to_instant,
    to_iso,
)
from starwheel.schedules.wording import MONTHS, quoted
from starwheel.schedules.zones import zone

_LONGEST = 80
_ADVICE = "Write it as 2027-01-31T09:00."
_TIME = re.compile(
    r"""(?:T|,?\ )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?
    (?:\ ?(?P<half>[AP])M)?
    (?:\ ?(?P<offset>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?$""",
    re.VERBOSE | re.ASCII,
)
_YEAR_FIRST = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", re.ASCII)
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4})", re.ASCII)
_DAY_AND_NAME = re.compile(r"(?P<day>\d\d?)[- ](?P<month>[A-Z]{3,9})[- ](?P<year>\d{4})", re.ASCII)
_NAME_AND_DAY = re.compile(r"(?P<month>[A-Z]{3,9}) (?P<day>\d\d?),? (?P<year>\d{4})", re.ASCII)


def looks_like_a_date(schedule: str) -> bool:
    """Whether schedule text is meant as an instant, rather than as cron or an interval."""
    date_or_time = re.search(r"\d:\d\d|\d{4}|^\d+[-/.]\w+[-/.]\d+$", schedule)
    return bool(date_or_time) and not re.search(r"(?i)[*?=@]|^every", schedule)


def iso_spelling(text: str) -> str:
    """The same date, time and offset (if any), as ISO 8601 writes them."""
    reading, offset = _reading_and_offset(text)
    return to_iso(reading).removesuffix("Z") + offset.replace("UTC", "Z")


def parse_instant(text: str, timezone: str = "UTC") -> int:
    """The one instant that the text names. Without an offset it is read in the zone."""
    tz = zone(timezone)
    reading, offset = _reading_and_offset(text)
    instants = instants_showing(reading, zone(offset) if offset else tz)
    if not instants:
        raise Refused(f"{quoted(text)} is skipped in {timezone}: the clocks go forward over it.")
    if len(instants) > 1:
        first, second = (to_datetime(instant, timezone).isoformat()[-6:] for instant in instants)
        raise Refused(
            f"{quoted(text)} is ambiguous in {timezone}: the clocks go back, so it happens twice. "
            f"Add {first} for the first time or {second} for the second."
        )
    return to_instant(instants[0])


def parse_end(text: str, timezone: str = "UTC") -> int:
    """As `parse_instant`, but a date alone takes in its whole day, however the clocks change in it."""
    if len(tidy := _tidy(text)) > _LONGEST or _TIME.search(tidy):
        return parse_instant(text, timezone)
    tz = zone(timezone)
    return to_instant(first_reaching(_reading_and_offset(text)[0] + DAY, tz) - 1)


def _tidy(text: str) -> str:
    return " ".join(text.upper().split())


def _reading_and_offset(text: str) -> tuple[int, str]:
    tidy = _tidy(text)
    if len(tidy) > _LONGEST:
        raise Refused(f"{quoted(text)} is too long for a date. {_ADVICE}")
    clock = _TIME.search(tidy)
    year, month, day = _date(tidy[: clock.start()] if clock else tidy, text)
    if not 1970 <= year <= 2199:
        raise Refused(f"{quoted(text)} is not in the years 1970 to 2199.")
    try:
        shown = datetime.combine(date(year, month, day), _time(clock) if clock else time(), UTC)
    except ValueError as error:
        raise Refused(f"{quoted(text)} is not a real date and time: {error}.") from None
    if not clock:
        return reading_of(shown), ""
    fraction = clock["fraction"] or "0"
    milliseconds: int = -(-int(fraction) * 1000 // 10 ** len(fraction))  # Rounded up: never early.
    return reading_of(shown) + milliseconds, _offset_name(clock["offset"]) if clock["offset"] else ""


def _date(part: str, text: str) -> tuple[int, int, int]:
    if match := _YEAR_FIRST.fullmatch(part):
        return int(match[1]), int(match[2]), int(match[3])
    if match := _YEAR_LAST.fullmatch(part):
        month, day = sorted((int(match[1]), int(match[2])))
        if 0 < month < day <= 12:
            raise Refused(
                f"{quoted(text)} is ambiguous: it could be {day} {MONTHS[month - 1]} or "
                f"{month} {MONTHS[day - 1]}. Write the year first, as {match[3]}-{month:02}-{day:02} "
                f"or {match[3]}-{day:02}-{month:02}."
            )
        return int(match[3]), month, day
    if match := _DAY_AND_NAME.fullmatch(part) or _NAME_AND_DAY.fullmatch(part):
        for month, name in enumerate(MONTHS, 1):
            if name.upper().startswith(match["month"]):
                return int(match["year"]), month, int(match["day"])
    if re.fullmatch(r"\d\d?[-/. ]\w+[-/. ]\d\d", part):
        raise Refused(f"{quoted(text)} is ambiguous: its year has two digits. {_ADVICE}")
    if re.fullmatch(r"\d{10}|\d{13}", part):
        raise Refused(f"{quoted(text)} looks like a Unix time, not a date. {_ADVICE}")
    if re.fullmatch(r"\d{5}([.,]\d+)?", part):
        raise Refused(f"{quoted(text)} looks like a date that a spreadsheet turned into a number. {_ADVICE}")
    raise Refused(f"{quoted(text)} is not a date and time. {_ADVICE}")


def _time(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        if not 1 <= hour <= 12:
            raise ValueError("with AM or PM, the hour must be in 1..12")
        hour = hour % 12 + (12 if clock["half"] == "P" else 0)
    return time(hour, int(clock["minute"]), int(clock["second"] or 0))


def _offset_name(offset: str) -> str:
    return "UTC" if offset.isalpha() else f"{offset[:3]}:{offset[3:].lstrip(':') or '00'}"

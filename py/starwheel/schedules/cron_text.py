"""The cron dialect: what a line means, or exactly why it is refused."""

import re
from calendar import monthrange
from dataclasses import dataclass, replace

from starwheel.errors import Refused
from starwheel.schedules.cron_fields import DAY, HOUR, MINUTE, MONTH, SECOND, WEEKDAY
from starwheel.schedules.wording import MONTHS, WEEKDAYS, listed, quoted
from starwheel.schedules.zones import zone, zone_name

ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
LAST = -1
SECONDS_FIRST = "With six fields, seconds come first"

_NTH_WEEKDAY = re.compile(r"(?P<weekday>\w+)(?:#(?P<nth>[0-9]+)|L)|L(?P<croniter>[0-9])", re.ASCII)


@dataclass(frozen=True)
class Days:
    """Which days of a month match."""

    dates: tuple[int, ...]  # LAST is the month's last day.
    nearest_weekday: bool  # W: the one date moves off a weekend, within its month.
    weekdays: tuple[int, ...]
    nth_weekdays: tuple[tuple[int, int], ...]  # (weekday, n or LAST), in place of `weekdays`.
    either: bool  # A day needs only its date or its weekday to match, not both.


@dataclass(frozen=True)
class Pattern:
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: Days
    months: tuple[int, ...]
    fixed_time: bool  # It names times of day, rather than a rhythm.
    may_mislead: bool = False  # Its six fields could also be five and a year.


def read_pattern(text: str, timezone: str) -> Pattern:
    words = _without_zone(text.split(), timezone)
    fields = _six_fields(words)
    if len(words) < 6:
        return _pattern(fields)
    try:
        pattern = _pattern(fields)
    except Refused as refusal:
        raise Refused(f"{refusal} {SECONDS_FIRST}.") from None
    return replace(pattern, may_mislead=_could_end_in_a_year(fields))


def _could_end_in_a_year(fields: list[str]) -> bool:
    # With a star for the seconds, the sentence begins with them anyway.
    if fields[5] != "*" or fields[0].startswith("*"):
        return False
    try:
        _pattern(["0", *fields[:5]])
    except Refused:
        return False
    return True


def _pattern(fields: list[str]) -> Pattern:
    second, minute, hour, day, month, weekday = fields
    pattern = Pattern(
        seconds=SECOND.expand(second),
        minutes=MINUTE.expand(minute),
        hours=HOUR.expand(hour),
        days=_days("*" if day == "?" else day, "*" if weekday == "?" else weekday),
        months=MONTH.expand(month),
        fixed_time=not minute.startswith("*") and not hour.startswith("*"),
    )
    earliest = pattern.days.dates[0]
    if not pattern.days.either and all(monthrange(2000, each)[1] < earliest for each in pattern.months):
        months = listed(MONTHS[each - 1] for each in pattern.months)
        verb = "has" if len(pattern.months) == 1 else "have"
        raise DAY.refusal(f"{months} {verb} no day {earliest}, so it would never run")
    return pattern


def _without_zone(words: list[str], timezone: str) -> list[str]:
    prefix, equals, name = words[0].partition("=")
    if not equals or prefix.upper() not in ("CRON_TZ", "TZ"):
        return words
    if (named := zone_name(zone(name))) != timezone:
        raise Refused(f"The schedule names the zone {named}, but the job's time zone is {timezone}.")
    return words[1:]


def _six_fields(words: list[str]) -> list[str]:
    if words and words[0].startswith("@"):
        if words[0].lower() not in ALIASES:
            raise Refused(f"{quoted(words[0])} is not an alias. The aliases are {listed(ALIASES)}.")
        if len(words) > 1:
            raise _extra_text(words[1:])
        words = ALIASES[words[0].lower()].split()
    if len(words) < 5:
        raise Refused(
            f"Found {len(words)} field{'' if len(words) == 1 else 's'}. Cron needs 5 "
            "(minute, hour, day of month, month, weekday), or 6 with seconds first."
        )
    fields = [word.upper() for word in words]
    if len(fields) == 5:
        return ["0", *fields]
    if not re.match(r"[0-9*?]|L[0-9]?$|SUN|MON|TUE|WED|THU|FRI|SAT", fields[5]):
        raise _extra_text(words[5:])
    if len(fields) > 6:
        raise _extra_text(words[6:])
    if fields[4] == "?" or re.fullmatch(r"[0-9]{4}.*", fields[5]):
        misplaced = "? in the month" if fields[4] == "?" else "the year in the weekday"
        raise Refused(
            f"Six fields are read seconds first, which puts {misplaced} field. "
            "There is no year field: leave it out."
        )
    if "?" in fields and (number := re.search(r"(?<![#/0-9])[0-9]+", fields[5])):
        raise _quartz_weekday(WEEKDAY.value(number[0]))
    return fields


def _extra_text(words: list[str]) -> Refused:
    return Refused(
        f"There is extra text after the schedule: {quoted(' '.join(words))}. "
        "Cron has 5 fields, or 6 with seconds first, and no year or command."
    )


def _quartz_weekday(number: int) -> Refused:
    in_quartz = WEEKDAYS[number - 1] if number else "no day"
    return WEEKDAY.refusal(
        f"{number} is {in_quartz} in Quartz but {WEEKDAYS[number % 7]} in cron, and this text looks like "
        f"Quartz. Use a day name, such as MON. {SECONDS_FIRST}"
    )


def _days(day: str, weekday: str) -> Days:
    nearest = re.fullmatch(r"([0-9]+|L)W", day)
    if "W" in day and not nearest:
        raise DAY.refusal(f"{quoted(day)} is not valid: W follows a single day, as in 15W or LW")
    if nearest and weekday != "*":
        raise DAY.refusal("W cannot be combined with a weekday: put * in the weekday field")
    dates: set[int] = set()
    for term in (nearest[1] if nearest else day).split(","):
        dates.update([LAST] if term == "L" else DAY.expand(term))

    nth_weekdays = _nth_weekdays(weekday)
    if nth_weekdays and day != "*":
        symbol = "#" if "#" in weekday else "L"
        raise WEEKDAY.refusal(f"{symbol} cannot be combined with a day of month: put * in that field")
    return Days(
        dates=tuple(sorted(dates)),
        nearest_weekday=bool(nearest),
        weekdays=() if nth_weekdays else WEEKDAY.expand(weekday),
        nth_weekdays=nth_weekdays,
        either=not day.startswith("*") and not weekday.startswith("*"),
    )


def _nth_weekdays(text: str) -> tuple[tuple[int, int], ...]:
    if "#" not in text and not any(_NTH_WEEKDAY.fullmatch(term) for term in text.split(",")):
        return ()
    found = set()
    for term in text.split(","):
        match = _NTH_WEEKDAY.fullmatch(term)
        if not match:
            raise WEEKDAY.refusal(
                f"{quoted(term)} cannot stand here: with # or L, each entry is one day, as in TUE#2,FRIL"
            )
        nth = int(match["nth"] or LAST)
        if nth == 0 or nth > 5:
            raise WEEKDAY.refusal(f"the number after # is 1 to 5, not {quoted(nth)}")
        found.add((WEEKDAY.value(match["weekday"] or match["croniter"]) % 7, nth))
    return tuple(sorted(found))

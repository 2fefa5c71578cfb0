"""Other tools' schedules, and how they are spelled here. Only text that has been refused comes this way."""

import re
from collections.abc import Callable
from typing import NamedTuple

from starwheel.schedules.wording import WEEKDAYS

_DAY_NAMES = [day[:3].upper() for day in WEEKDAYS]
_DAY_NAME = "|".join([*WEEKDAYS, *_DAY_NAMES])
_VALUES = r"[0-9*][0-9*,./]*"
_CALENDAR_EVENT = re.compile(
    rf"""(?:(?P<weekday>(?:{_DAY_NAME})(?:(?:,|\.\.|-)(?:{_DAY_NAME}))*)(?:\ |$))?
    (?:(?:(?P<year>{_VALUES})-)?(?P<month>{_VALUES})-(?P<day>{_VALUES})(?:\ |$))?
    (?:(?P<hour>{_VALUES}):(?P<minute>{_VALUES})(?::(?P<second>{_VALUES}))?)?""",
    re.IGNORECASE | re.VERBOSE,
)
_SYSTEMD_WORDS = {
    **{word: f"@{word}" for word in ("hourly", "daily", "monthly", "yearly", "annually")},
    **{"minutely": "* * * * *", "weekly": "0 0 * * MON", "quarterly": "0 0 1 1,4,7,10 *"},
}


class Foreign(NamedTuple):
    dialect: str
    spelling: str | None  # None where ours would not mean the same. It is unchecked.
    is_cron: bool = False  # Our own reading of it has something to say too.


def recognise(text: str) -> Foreign | None:
    """The text has single spaces."""
    for pattern, dialect, translate, is_cron in _DIALECTS:
        if match := re.fullmatch(pattern, text, re.IGNORECASE):
            return Foreign(dialect, translate(match[1].strip()), is_cron)
    return None


def _rate(text: str) -> str:
    days = re.fullmatch(r"([0-9]{1,9}) days?", text, re.IGNORECASE)
    return f"every {int(days[1]) * 24}h" if days else f"every {text}"  # Its days ignore clock changes.


def _quartz(text: str) -> str | None:
    """Seconds first, an optional year last, and weekdays counted from Sunday = 1."""
    fields = text.upper().split()
    if len(fields) < 6 or fields[6:] not in ([], ["*"]) or "?" not in (fields[3], fields[5]):
        return None
    weekday = re.sub(r"(?<![#/0-9])[1-7](?![0-9])", lambda day: _DAY_NAMES[int(day[0]) - 1], fields[5])
    if re.search(r"(?<![#/0-9])[0-9]", weekday):
        return None
    return " ".join([*fields[:5], weekday]).replace("?", "*").removeprefix("0 ")


def _aws(text: str) -> str | None:
    return _quartz(f"0 {text}")


def _systemd(text: str) -> str | None:
    event = _CALENDAR_EVENT.fullmatch(text)
    if not event or not text:
        return _SYSTEMD_WORDS.get(text.lower())
    parts = {
        name: re.sub(r"\b0+(?=[0-9])", "", (event[name] or usual).replace("..", "-")).upper()
        for names, usual in ((("second", "minute", "hour"), "0"), (("day", "month", "weekday", "year"), "*"))
        for name in names
    }
    # It wants both the date and the weekday to match, where cron wants either.
    if parts.pop("year") != "*" or "*" not in (parts["day"], parts["weekday"]):
        return None
    return " ".join(parts.values()).removeprefix("0 ")


_DIALECTS: list[tuple[str, str, Callable[[str], str | None], bool]] = [
    (r"@every (.*)", "an interval of Go's cron", "every {}".format, False),
    (r"rate ?\((.*)\)", "a rate of AWS EventBridge", _rate, False),
    (r"at ?\((.*)\)", "a time of AWS EventBridge", str, False),
    (r"cron ?\((.*)\)", "the cron of AWS EventBridge", _aws, False),
    (r"(\S+ \S+ (?:\? \S+ \S+|\S+ \S+ \?) \S+)", "the cron of AWS EventBridge", _aws, True),
    (r"((?:\S+ ){3}(?:\? \S+ \S+|\S+ \S+ \?)(?: [0-9*]\S*)?)", "Quartz", _quartz, True),
    (r"PT((?:[0-9]+[HMS])+)", "an ISO 8601 duration", lambda text: f"every {text.lower()}", False),
    (r"OnCalendar ?=(.*)", "a calendar event of systemd", _systemd, False),
    (
        # A date or a time with a star in it, or else a weekday and a time.
        rf"((?:(?:{_DAY_NAME})\S*+ )?(?:\*-\S++(?: {_VALUES}:\S++)?|(?=\S*\*){_VALUES}:\S++)(?: \S++)?"
        rf"|(?:{_DAY_NAME})\S*+ {_VALUES}:[0-9:,./]++)",
        "a calendar event of systemd",
        _systemd,
        False,
    ),
]

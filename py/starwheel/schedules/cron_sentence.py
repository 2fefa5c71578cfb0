"""A cron pattern in English.

cronsim writes the sentence. It is given text rebuilt from the pattern's values, because it misreads
or rejects parts of the dialect: ranges that wrap, W, and a full range beside the other day field.
"""

import re
from collections.abc import Sequence

from cronsim.explain import ORDINALS, Expression

from starwheel.schedules.cron_fields import DAY, HOUR, MINUTE, MONTH, SECOND, WEEKDAY, Field
from starwheel.schedules.cron_text import LAST, SECONDS_FIRST, Days, Pattern
from starwheel.schedules.wording import ordinal


def sentence(pattern: Pattern, timezone: str) -> str:
    days = pattern.days
    day, weekday = _day_fields(days)
    fields = [
        _text(SECOND, pattern.seconds),
        _text(MINUTE, pattern.minutes),
        _text(HOUR, pattern.hours),
        day,
        _text(MONTH, pattern.months),
        weekday,
    ]
    expression = Expression(fields)
    expression.day_and = not days.either
    words = expression.explain()
    if days.nearest_weekday and days.dates != (LAST,):
        words = words.replace("the last weekday", f"the weekday nearest the {ordinal(days.dates[0])}")
    words = _polished(words)
    if set(fields[1:]) != {"*"}:
        words += f" ({timezone})"
    return f"{words}. {SECONDS_FIRST}" if pattern.may_mislead else words


def _polished(words: str) -> str:
    for step, word in ORDINALS.items():  # "Every second second" is a riddle.
        words = re.sub(rf"(?<=very ){word} (?=second|minute|hour|day)", f"{ordinal(step)} ", words)
    words = re.sub(r"(\d+)th\b", lambda match: ordinal(int(match[1])), words)  # cronsim writes "21th".
    # Every 2nd day would otherwise read as the even ones.
    words = re.sub(r"every \w+ day of month(?! from)", r"\g<0> from 1 through 31", words)
    # A date cannot be on Monday *and* Friday.
    return re.sub(r"if it's on .*?(?= in |$)", lambda match: match[0].replace(" and ", " or "), words)


def _day_fields(days: Days) -> tuple[str, str]:
    if days.nearest_weekday:
        return "LW", "*"
    if days.nth_weekdays:
        return "*", ",".join(f"{day}L" if n == LAST else f"{day}#{n}" for day, n in days.nth_weekdays)
    dates = _text(DAY, [each for each in days.dates if each != LAST])
    if LAST in days.dates and dates != "*":
        dates = f"{dates},L".lstrip(",")
    # From Monday, so that a weekend reads "Saturday and Sunday".
    weekdays = "*" if len(days.weekdays) == 7 else WEEKDAY.write([day or 7 for day in days.weekdays])
    return ("*", "*") if days.either and "*" in (dates, weekdays) else (dates, weekdays)


def _text(field: Field, values: Sequence[int]) -> str:
    if len(values) == len(field.values):
        return "*"
    if len(values) < 4 or field is MONTH:
        return field.write(values)
    step = values[1] - values[0]
    if step == 1 or list(values) != list(range(values[0], values[-1] + 1, step)):
        return field.write(values)
    # "Every 7th minute" would hide that the count starts again each hour, so it gets its two ends.
    even = values[0] == 0 and len(values) * step == len(field.values)
    return f"*/{step}" if even else f"{values[0]}-{values[-1]}/{step}"

"""One cron field at a time: from text to values, and from values back to text."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from starwheel.errors import Refused
from starwheel.schedules.wording import MONTHS, WEEKDAYS, quoted

ALL = "*"

Choice = int | str | range | tuple[int | str, int | str]
Choices = Choice | Sequence[Choice] | None

_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>[0-9]{1,9}))?", re.ASCII)


@dataclass(frozen=True)
class Field:
    name: str
    values: range
    names: tuple[str, ...] = ()

    def refusal(self, cause: str) -> Refused:
        return Refused(f"In the {self.name} field, {cause}.")

    def expand(self, text: str) -> tuple[int, ...]:
        """The values of a list of terms, ascending."""
        return tuple(sorted({value for term in text.split(",") for value in self._expand_term(term)}))

    def value(self, word: str) -> int:
        """A number or a name. A weekday's 7 stays 7, because 0-7 is the whole week."""
        for value, name in zip(self.values, self.names, strict=False):
            if word.upper() in (name.upper(), name[:3].upper()):
                return value
        limits = f"{self.values[0]}-{self.values[-1]}"
        if self.names:
            limits += f" or {self.names[0][:3].upper()}-{self.names[-1][:3].upper()}"
        if not (word.isascii() and word.isdigit() and len(word) < 10):
            raise self.refusal(f"{quoted(word)} is not a value: use {limits}")
        if int(word) not in self.values and (self, int(word)) != (WEEKDAY, 7):
            raise self.refusal(f"{word} is outside the range {limits}")
        return int(word)

    def write(self, values: Collection[int]) -> str:
        """The values as a list, with neighbours merged into ranges."""
        terms = []
        for _, group in groupby(enumerate(sorted(values)), key=lambda pair: pair[1] - pair[0]):
            run = [value for _, value in group]
            terms.append(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]))
        return ",".join(terms)

    def _expand_term(self, term: str) -> list[int]:
        match = _TERM.fullmatch(term)
        if not match or match["first"] in ("R", "H"):
            raise self.refusal(_fault_in(term))
        size, lowest = len(self.values), self.values[0]
        step = int(match["step"] or 1)
        if step == 0:
            raise self.refusal("a step of zero never advances")
        if step > size:
            raise self.refusal(
                f"the step {step} is larger than the field, which starts again after {size} values. "
                f"An interval does this: every {step} {self.name.partition('-')[0].removeprefix('week')}s"
            )
        first = self.value(match["first"]) if match["first"] else lowest
        if match["last"]:
            last = 31 if (self, match["last"]) == (DAY, "L") else self.value(match["last"])
        else:
            last = first if match["first"] and not match["step"] else self.values[-1]
        if last < first:
            last += size
        return [(value - lowest) % size + lowest for value in range(first, last + 1, step)]


SECOND = Field("second", range(60))
MINUTE = Field("minute", range(60))
HOUR = Field("hour", range(24))
DAY = Field("day-of-month", range(1, 32))
MONTH = Field("month", range(1, 13), MONTHS)
WEEKDAY = Field("weekday", range(7), WEEKDAYS)


def _fault_in(term: str) -> str:
    if not term:
        return "a comma has no value beside it"
    if re.match(r"R\b", term):
        return "R picks a random time, which would change on each reload: choose a value"
    if re.match(r"H\b", term):
        return "H picks a time from a hash in Jenkins, which the text would not show: choose a value"
    if re.search("[\u2010-\u2015\u2212]", term):
        return f"{quoted(term)} has a typographic dash: use a plain hyphen (-)"
    if "?" in term:
        return "? is not allowed: it stands alone, for the day of month or the weekday"
    return f"{quoted(term)} is not a value, a range (1-5) or a step (*/5)"


def mkcron(
    minute: Choices = ALL,
    hour: Choices = ALL,
    day: Choices = ALL,
    month: Choices = ALL,
    weekday: Choices = ALL,
) -> str:
    """Cron text. Each field is ALL, a value, a (first, last) pair, a `range`, or a list of these."""
    arguments = {
        "minute": (MINUTE, minute),
        "hour": (HOUR, hour),
        "day": (DAY, day),
        "month": (MONTH, month),
        "weekday": (WEEKDAY, weekday),
    }
    texts = []
    for name, (field, choices) in arguments.items():
        try:
            texts.append(_write_choices(field, choices if isinstance(choices, list) else [choices]))
        except Refused as refusal:
            raise Refused(str(refusal), name) from None
    return " ".join(texts)


def _write_choices(field: Field, choices: Sequence[object]) -> str:
    values = {value for choice in choices for value in _chosen(field, choice)}
    if not values:
        raise field.refusal("no value is chosen")
    # Only ALL becomes a star: a star also decides how day fields combine, and what clock changes do.
    return ALL if ALL in choices or None in choices else field.write(values)


def _chosen(field: Field, choice: object) -> Sequence[int]:
    match choice:
        case None | "*":
            return field.values
        case range():
            return [value for each in choice for value in _chosen(field, each)]
        case tuple((int() | str() as first, int() | str() as last)):
            return field.expand(f"{field.value(str(first))}-{field.value(str(last))}")
        case int() | str():
            return field.expand(str(field.value(str(choice))))
    raise field.refusal(f"{quoted(choice)} is not a value, a (first, last) pair or a range")

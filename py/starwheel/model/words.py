"""Counts, lengths of time and long ids, as the operator reads them."""

from itertools import pairwise

from starwheel.schedules.instants import DAY, HOUR, MINUTE, SECOND

UNITS = ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (SECOND, "s"))


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(ms: int) -> str:
    """In its two largest units, as in "2 h 5 min"."""
    for (size, unit), (smaller, small_unit) in pairwise(UNITS):
        if ms >= size:
            rest = ms % size // smaller
            return f"{ms // size:,} {unit}" + (f" {rest} {small_unit}" if rest else "")
    return f"{ms // SECOND} s"


def shortened(text: str) -> str:
    """A hash or an address by its two ends. An alias is short already."""
    return f"{text[:6]}…{text[-4:]}" if len(text) > 40 else text

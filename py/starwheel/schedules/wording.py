"""Small pieces of English for sentences and refusals."""

import re
from collections.abc import Iterable

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_LONGEST_QUOTE = 60
_PART_OF_A_SEED = re.compile(r"\bS[A-D][A-Z2-7]{24,}", re.IGNORECASE)


def quoted(value: object) -> str:
    """A user's value, fit for a message: short, on one line, and never a secret key."""
    if value is None:
        return "null"
    if isinstance(value, int) and value.bit_length() > 256:
        return "a very long number"
    text = _PART_OF_A_SEED.sub("S…", str(value))
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…")


def suggestion(word: str, known: Iterable[str]) -> str:
    """' Did you mean …?' for the nearest known word, or nothing."""
    from difflib import get_close_matches  # Only a refusal pays for the import.

    near = get_close_matches(word[:_LONGEST_QUOTE], list(known), n=1, cutoff=0.7)
    return f" Did you mean {near[0]}?" if near else ""


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *head, last = words
    return f"{', '.join(head)} {conjunction} {last}" if head else last

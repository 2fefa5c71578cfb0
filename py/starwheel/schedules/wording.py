"""Small pieces of English for sentences and refusals."""

import re
from collections.abc import Iterable, Sequence

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")

_LONGEST_QUOTE = 60
_MISTAKES_SHOWN = 20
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
    """' Did you mean …?' if just one known word is a slip of the finger away. Being alike is not enough."""
    typed = _letters(word[:_LONGEST_QUOTE])
    near = [each for each in known if _is_slip(typed, _letters(each))]
    return f" Did you mean {near[0]}?" if len(near) == 1 else ""


def _letters(word: str) -> str:
    return re.sub(r"[\W_]", "", word.lower())


def _is_slip(typed: str, meant: str) -> bool:
    """The same, or with one letter after the first added, dropped, changed or swapped with the next."""
    same = next((at for at, pair in enumerate(zip(typed, meant, strict=False)) if pair[0] != pair[1]), None)
    if same is None:
        return abs(len(typed) - len(meant)) <= 1
    ours, theirs = typed[same:], meant[same:]
    swapped = ours[1::-1] + ours[2:]
    changed = len(meant) > 4 and ours[1:] == theirs[1:]  # In a short word, that makes another word.
    return same > 0 and (changed or theirs in (ours[1:], swapped) or ours == theirs[1:])


def first_few(mistakes: Sequence[object]) -> list[str]:
    """As many as one message can hold, and then how many more there are."""
    shown, more = list(map(str, mistakes[:_MISTAKES_SHOWN])), len(mistakes) - _MISTAKES_SHOWN
    return [*shown, f"And {more:,} more."] if more > 0 else shown


def ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def listed(words: Iterable[str], conjunction: str = "and") -> str:
    *head, last = words
    return f"{', '.join(head)} {conjunction} {last}" if head else last

"""The Stellar CLI also takes the name of a function or of an argument in kebab case."""

import re
from collections.abc import Collection

_WORD_START = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def meant(given: str, names: Collection[str]) -> str | None:
    """The one name that `given` spells. An exact match comes first."""
    if given in names:
        return given
    matches = [name for name in names if snake_case(name).replace("_", "-") == given]
    return matches[0] if len(matches) == 1 else None


def snake_case(name: str) -> str:
    return "_".join(filter(None, _WORD_START.sub("_", name).lower().split("_")))

"""Where in the arguments a value sits, and how a refusal speaks of it.

Refusals repeat names and map keys, never values, since a value may be a secret pasted by mistake.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from stellar_sdk.address import Address

from starwheel.errors import Refused
from starwheel.soroban.spec.model import MAX_DEPTH

_LONG_WORD = re.compile(r"[A-Za-z0-9]{33,}")
_SEED_LIKE = re.compile(r"S[A-Z0-9]{32}", re.IGNORECASE)  # Loose: a mistyped seed is still a secret.
_MAX_SHOWN = 80
_KINDS = {
    type(None): "null",
    bool: "true or false",
    int: "a number",
    float: "a number",
    str: "text",
    list: "an array",
    dict: "an object",
}


def shown(name: object) -> str:
    """The operator's own text, made fit to repeat in a message."""
    text = _LONG_WORD.sub(_unless_secret, str(name)).encode(errors="replace").decode()
    return text if len(text) <= _MAX_SHOWN else f"{text[:_MAX_SHOWN]}…"


def _unless_secret(word: re.Match[str]) -> str:
    if _SEED_LIKE.search(word[0]):
        try:
            Address(word[0])
        except ValueError:
            return "<hidden>"
    return word[0]


def listed(names: Iterable[str]) -> str:
    return ", ".join(names) or "none"


@dataclass(frozen=True)
class Place:
    path: str
    depth: int = 0

    def field(self, name: object) -> Place:
        return self.deeper(f".{shown(name)}")

    def item(self, key: object) -> Place:
        return self.deeper(f"[{shown(key)}]")

    def deeper(self, step: str = "") -> Place:
        if self.depth >= MAX_DEPTH:
            raise self.refuse(f"is nested more than {MAX_DEPTH} levels deep")
        return Place(self.path + step, self.depth + 1)

    def refuse(self, problem: str) -> Refused:
        return Refused(f"The argument “{self.path}” {problem}.", field=f"args.{self.path}")

    def needs(self, wanted: str, value: object) -> Refused:
        """The refusal of the wrong kind of JSON."""
        return self.refuse(f"needs {wanted}, not {_KINDS.get(type(value), type(value).__name__)}")

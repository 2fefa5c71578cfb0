"""A code with its data, and the one place where that becomes a sentence."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum
from string import Formatter
from typing import Any

from starwheel.model.amount import lumens, xlm
from starwheel.model.words import counted, duration
from starwheel.schedules import to_iso


class Code(Enum):
    """A member's name is stored, and so must never change. Its value is its sentence, which may."""

    def __call__(self, because: "Reason | None" = None, **data: Any) -> "Reason":
        return Reason(self, data, because)


@dataclass(frozen=True, slots=True)
class Reason:
    code: Code
    data: dict[str, Any] = field(default_factory=dict)  # JSON values. Never a URL, which may hold an API key.
    because: "Reason | None" = None

    def __str__(self) -> str:
        return self.worded(to_iso)

    def worded(self, instant: Callable[[int], str]) -> str:
        """With its times spelled another way, such as in the reader's zone."""
        because = self.because.worded(instant) if self.because else ""
        return _Sentences(instant).format(self.code.value, because=because, **self.data).strip()

    def find(self, *codes: Code) -> "Reason | None":
        """This reason or the nearest one behind it, if it has one of the codes."""
        return self if self.code in codes else self.because and self.because.find(*codes)


_STYLES: dict[str, Callable[[int], str]] = {"xlm": xlm, "lumens": lumens, "duration": duration}


class _Sentences(Formatter):
    """Adds the styles above, `{at:iso}` for a time, and `{n:count run}` for "1 run" and "2 runs"."""

    def __init__(self, instant: Callable[[int], str]) -> None:
        self._styles = _STYLES | {"iso": instant}

    def format_field(self, value: Any, format_spec: str) -> str:
        if format_spec.startswith("count "):
            return counted(value, format_spec.removeprefix("count "))
        return self._styles[format_spec](value) if format_spec in self._styles else format(value, format_spec)

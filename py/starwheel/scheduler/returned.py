"""What a run shows of the value that its handler has returned, or that it has read."""

import json
import reprlib
from dataclasses import asdict, is_dataclass
from datetime import date
from decimal import Decimal
from typing import Any

from starwheel.model.checks import without_secrets
from starwheel.model.reasons import MAX_TEXT_LENGTH


def shown_result(value: Any) -> Any:
    """A JSON value, or the beginning of one as text. It is stored, and viewers see it."""
    try:
        text = json.dumps(value, default=_plain, skipkeys=True, allow_nan=False)
        if len(text) > MAX_TEXT_LENGTH:
            return without_secrets(text[: 2 * MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH] + "…"
        return _cleaned(json.loads(text))
    except BaseException:  # Any object may be returned, and that must not fail a run that has done its work.
        return f"<{type(value).__name__}>"


def _plain(value: Any) -> Any:
    if is_dataclass(value) and not isinstance(value, type):
        return asdict(value)
    if isinstance(value, bytes):
        return value.hex()
    return str(value) if isinstance(value, Decimal | date) else reprlib.repr(value)


def _cleaned(value: Any) -> Any:
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_cleaned(each) for each in value]
    return without_secrets(value.encode(errors="replace").decode()) if isinstance(value, str) else value

"""Amounts of XLM. They are kept as whole stroops, and shown and typed in lumens."""

import re
from decimal import Context, Decimal

from starwheel.errors import Refused

STROOPS_PER_XLM = 10_000_000

_EXACT = Context(prec=28)  # The handlers file may have changed the thread's own precision.
_AMOUNT = r"[0-9]{1,8}(\.[0-9]{0,7})?|\.[0-9]{1,7}"


def xlm(stroops: int) -> str:
    """Exact, and fit to be typed back into a field."""
    return f"{_EXACT.divide(stroops, STROOPS_PER_XLM):f}"


def lumens(stroops: int) -> str:
    """Exact below one lumen, and to the cent above."""
    if stroops < STROOPS_PER_XLM:
        return f"{xlm(stroops)} XLM"
    return f"{_EXACT.divide(stroops, STROOPS_PER_XLM):,.2f}".removesuffix(".00") + " XLM"


def read_xlm(text: str, field: str) -> int:
    """Stroops. A comma is refused, since 1,500 means different amounts to different people."""
    if not re.fullmatch(_AMOUNT, text) or not Decimal(text):
        raise Refused("Give an amount of XLM above zero, such as 0.5, with at most 7 decimals.", field)
    return int(_EXACT.multiply(Decimal(text), STROOPS_PER_XLM))

"""Tokens and their amounts, which are kept as whole units and shown and typed in whole tokens."""

import re
from dataclasses import dataclass
from decimal import Decimal
from hashlib import sha256

from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.schedules.wording import quoted

MAX_UNITS = 2**127 - 1
MAX_DECIMALS = 38
ASSET_DECIMALS = 7  # Of lumens, and of every asset that an account issues.

_AMOUNT = re.compile(r"[0-9]{1,39}(\.[0-9]*)?|\.[0-9]+")
_ASSET = re.compile(r"([A-Za-z0-9]{1,12}):(G[A-Z2-7]{55})")


@dataclass(frozen=True, slots=True)
class Token:
    """As its contract describes itself. Any contract can claim any symbol."""

    contract: str
    symbol: str
    decimals: int

    def whole(self, units: int) -> str:
        """Exact, and fit to be typed back into a field."""
        return in_whole_tokens(units, self.decimals)

    def shown(self, units: int) -> str:
        """Exact, as in "1,250.50 USDC"."""
        tokens, _, fraction = self.whole(abs(units)).partition(".")
        cents = f".{fraction.ljust(min(self.decimals, 2), '0')}" if fraction else ""
        return f"{'-' * (units < 0)}{int(tokens):,}{cents} {self.symbol}"

    def units(self, amount: object, field: str = "amount") -> int:
        """Of an amount in whole tokens. Nothing is rounded."""
        plain = plain_amount(amount, field)
        tokens, _, fraction = plain.partition(".")
        if len(fraction) > self.decimals:
            message = f"{tokens}.{fraction} has more decimals than {self.symbol}, which has {self.decimals}."
            raise Refused(message, field)
        if (units := self.floored(plain)) > MAX_UNITS:
            raise Refused(f"{tokens} is more {self.symbol} than can exist.", field)
        return units

    def floored(self, amount: str) -> int:
        """The units in an amount that has been checked, though not against this token."""
        tokens, _, fraction = amount.partition(".")
        return int(tokens + fraction.ljust(self.decimals, "0")[: self.decimals])


def in_whole_tokens(units: int, decimals: int) -> str:
    tokens, fraction = divmod(abs(units), 10**decimals)
    return f"{'-' * (units < 0)}{tokens}.{str(fraction).zfill(decimals)}".rstrip("0").rstrip(".")


def plain_amount(amount: object, field: str = "amount") -> str:
    """Above zero, in digits with no needless zero. A comma is refused, since 1,500 has two readings."""
    if isinstance(amount, float):  # From JSON, where it was typed. With more digits, some may have been lost.
        amount = typed if len((typed := Decimal(repr(amount))).as_tuple().digits) <= 15 else amount
    text = f"{amount:f}" if isinstance(amount, Decimal) and abs(amount.adjusted()) < 80 else amount
    text = str(text) if type(text) is int and text <= MAX_UNITS else text
    if not (isinstance(text, str) and _AMOUNT.fullmatch(text := text.strip()) and text.strip("0.")):
        raise Refused(f'{quoted(amount)} is no amount. Give whole tokens above zero, as in "1250.50".', field)
    tokens, _, fraction = text.partition(".")
    if len(fraction := fraction.rstrip("0")) > MAX_DECIMALS:
        raise Refused(f"{quoted(amount)} has more decimals than any token.", field)
    return f"{int(tokens or 0)}.{fraction}".rstrip(".")


def is_asset(text: str) -> bool:
    """Whether it is written as CODE:ISSUER."""
    return bool((found := _ASSET.fullmatch(text)) and strkeys.decode("G", found[2]))


def contract_of_asset(asset: str, passphrase: str) -> str:
    """The id of the contract for "native" or CODE:ISSUER. This is its preimage's XDR: the page has no SDK."""
    encoded = bytes(4)
    if asset != "native":
        code, _, issuer = asset.partition(":")
        kind, length = (1, 4) if len(code) <= 4 else (2, 12)
        key = strkeys.decode("G", issuer) or b""
        encoded = kind.to_bytes(4) + code.encode().ljust(length, b"\0") + bytes(4) + key
    preimage = (8).to_bytes(4) + sha256(passphrase.encode()).digest() + (1).to_bytes(4) + encoded
    return strkeys.encode("C", sha256(preimage).digest())

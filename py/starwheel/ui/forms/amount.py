"""Keeps a token's amount what the operator meant, while its contract, its function and its view change.

A field holds whole tokens and the JSON holds units. Whichever was typed last is what carries over.
"""

from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.definition import Definition
from starwheel.model.payments import takes_amount, units_in
from starwheel.model.settings import Settings
from starwheel.model.spending import token_of
from starwheel.model.tokens import Token
from starwheel.ui.model.draft import read_amount


class Amount:
    def __init__(self, original: Definition | None, settings: Settings) -> None:
        self.whole = ""  # In whole tokens, unless units have been typed since.
        self.typed_blind = False  # Units were typed before the page could say what they come to.
        self._stored: tuple[str, str, int | None] | None = None
        if original and isinstance(call := original.action, Invoke):
            units, token = _units(call.args), token_of(original, settings)
            self._stored = original.payer.network, call.contract, units
            self.whole = token.whole(units) if token and units is not None else ""

    def carried_into(self, args: Any, token: Token) -> Any:
        """Refused if the amount does not fit that token."""
        if not (self.whole and isinstance(args, dict)):
            return args
        amount = read_amount(token, self.whole)
        return args if units_in(amount) == _units(args) else args | {"amount": amount}

    def vouch_for(self, network: str, call: Invoke, token: Token | None, *, is_unread: bool) -> None:
        """Refused unless the operator has been able to see what the amount comes to."""
        units = _units(call.args)
        is_new = (network, call.contract, units) != self._stored and (units is not None or self.whole)
        if not (takes_amount(call.function) and is_new):
            return
        if token is None and is_unread:
            message = "The token's decimals could not be read, so the amount cannot be checked. Try again."
            raise Refused(message, "args.amount")
        if token and units is not None and self.typed_blind:
            self.typed_blind = False
            raise Refused(f"{in_units(call.args, token)} If that is right, try again.", "args.amount")


def in_units(args: Any, token: Token | None) -> str:
    """What the JSON's amount means."""
    units, rule = _units(args), "In JSON, the amount is in the token's smallest unit"
    return f"{rule}: {units} is {token.shown(units)}." if token and units is not None else f"{rule}."


def _units(args: Any) -> int | None:
    return units_in(args.get("amount")) if isinstance(args, dict) else None

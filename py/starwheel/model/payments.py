"""A call that moves a token, as the operator thinks of it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from starwheel.model.actions import Action, Invoke, Payout, Read
from starwheel.model.arguments import names_in
from starwheel.model.definition import Definition
from starwheel.model.settings import Settings
from starwheel.model.tokens import Token

#: A token's functions that take an amount of it. SEP-41 fixes the order of their arguments, not the names.
TAKE_AMOUNTS = {
    "transfer": ("from", "to", "amount"),
    "transfer_from": ("spender", "from", "to", "amount"),
    "approve": ("from", "spender", "amount", "live_until_ledger"),
    "burn": ("from", "amount"),
    "burn_from": ("spender", "from", "amount"),
    "mint": ("to", "amount"),
    "clawback": ("from", "amount"),
}
TRANSFERS = ("transfer", "transfer_from")
#: A token's functions that return an amount of it.
GIVE_AMOUNTS = ("balance", "allowance", "total_supply")


@dataclass(frozen=True, slots=True)
class Payment:
    token: Token
    holder: str  # Whose tokens they are.
    to: str
    units: int
    name: str = ""
    reference: str = ""

    def as_call(self, signer: str) -> Invoke:
        """Anyone else's tokens are spent from an allowance."""
        args = {"from": self.holder, "to": self.to, "amount": self.units}
        if self.holder == signer:
            return Invoke(self.token.contract, "transfer", args)
        return Invoke(self.token.contract, "transfer_from", {"spender": signer, **args})


class Outlay(NamedTuple):
    """What each run of a job takes."""

    token: Token
    holder: str
    units: int


def takes_amount(function: str) -> bool:
    return function.replace("-", "_") in TAKE_AMOUNTS


def amount_place(function: str, count: int) -> int | None:
    """Among so many arguments. It is counted from the end, since some tokens take their admin first."""
    names = TAKE_AMOUNTS.get(function)
    place = count - len(names) + names.index("amount") if names else -1
    return place if place >= 0 else None


def token_named_by(action: Action) -> str:
    """The contract that it takes for a token, as it names it, or nothing."""
    has_amount = isinstance(action, Invoke) and takes_amount(action.function)
    return action.columns().contract if has_amount or isinstance(action, Payout) else ""


def tokens_read_by(job: Definition) -> list[str]:
    """The contracts that its read, its condition and its event take for tokens, as it names them."""
    reads = [job.action.call] if isinstance(job.action, Read) else []
    reads += [job.only_if.call] if job.only_if else []
    on = job.trigger.on
    watched = [on.contract] if on and on.event in TAKE_AMOUNTS else []
    return [call.contract for call in reads if call.function in GIVE_AMOUNTS] + watched


def token_given_by(call: Invoke, settings: Settings, network: str) -> Token | None:
    """If it returns an amount of one that is known."""
    return settings.token(network, call.contract) if call.function in GIVE_AMOUNTS else None


def units_in(value: Any) -> int | None:
    """Of an argument, which may be a number or its digits."""
    text = str(value)
    return int(text) if text.isascii() and text.isdigit() else None


def is_transfer(function: str) -> bool:
    return function.replace("-", "_") in TRANSFERS


def payment_in(call: Invoke, settings: Settings, network: str) -> Payment | None:
    """If it is a plain transfer, of a token that is known."""
    if not is_transfer(call.function):
        return None
    token, units = settings.token(network, call.contract), units_in(call.args.get("amount"))
    holder, to = call.args.get("from"), call.args.get("to")
    if not (token and isinstance(holder, str) and isinstance(to, str)) or units is None:
        return None
    names = names_in([holder, to], settings, network)
    return Payment(token, names.get(holder, holder), names.get(to, to), units)


def holder_of(definition: Definition, settings: Settings) -> str:
    """The address whose tokens a payout pays."""
    assert isinstance(definition.action, Payout)
    return definition.action.source or settings.key_of(definition.payer).address


def outlay_of(definition: Definition, settings: Settings) -> Outlay | None:
    """None if it moves no token, or if that cannot be known before it runs."""
    action, network = definition.action, definition.payer.network
    if isinstance(action, Invoke) and (payment := payment_in(action, settings, network)):
        return Outlay(payment.token, payment.holder, payment.units)
    token = settings.token(network, action.token) if isinstance(action, Payout) else None
    if token and isinstance(action, Payout) and settings.may_sign(definition.payer):
        return Outlay(token, holder_of(definition, settings), token.floored(action.total))
    return None

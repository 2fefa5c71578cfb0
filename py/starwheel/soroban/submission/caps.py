"""A key's daily caps, held against what its signature would authorize."""

from collections import Counter
from collections.abc import Sequence

from starwheel.errors import Refused
from starwheel.model.payments import TAKE_AMOUNTS
from starwheel.model.reasons import Fault
from starwheel.model.tokens import Token
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Entry
from starwheel.soroban.tokens.contract import TokenContract, i128_in
from starwheel.soroban.transactions.authorization import Grant

DECIMALS_KEEP_S = 10.0

#: Each function that parts with tokens, or lets another take them. A clawback is not the holder's doing.
_SPENDING = TAKE_AMOUNTS.keys() - {"clawback"}
_HARMLESS = ("trust", "set_authorized")


async def within_caps(context: Context, node: Node, entry: Entry, grants: Sequence[Grant]) -> dict[str, int]:
    """The units that the call would spend, by contract. The caller must hold them before its next await."""
    contracts = {grant.contract for grant in grants}
    tokens: dict[str, Token] = {}
    while unread := (contracts & entry.order.daily_caps.keys()) - tokens.keys():  # Caps may be amended.
        contract = unread.pop()
        tokens[contract] = await _token(context, node, contract)

    order, spent = entry.order, Counter[str]()
    for grant in grants:
        if (units := _units_of(grant)) is not None:
            spent[grant.contract] += units
        elif grant.contract in order.daily_caps:
            raise Refused(Fault.CAP_CANNOT_COUNT(call=grant.name))
    for contract, units in (+spent).items():
        if cap := order.daily_caps.get(contract):
            token = tokens[contract]
            room = max(token.floored(cap) - context.spending.tokens_used_besides(order, contract), 0)
            if units > room:
                raise Refused(Fault.OVER_CAP(amount=token.shown(units), room=token.shown(room)))
    return dict(+spent)


async def _token(context: Context, node: Node, contract: str) -> Token:
    async def read() -> Token:
        if token := await (await TokenContract.at(node, context.specs, contract)).token():
            return token
        raise Refused(Fault.CAP_WITHOUT_DECIMALS(contract=contract))

    return await context.tokens.get((node.network.passphrase, contract), read, DECIMALS_KEEP_S)


def _units_of(grant: Grant) -> int | None:
    """None if there is no telling."""
    if grant.called in _HARMLESS:
        return 0
    if grant.called not in _SPENDING or len(grant.args) != len(names := TAKE_AMOUNTS[grant.called]):
        return None
    units = i128_in(grant.args[names.index("amount")])
    return units if units is not None and units >= 0 else None

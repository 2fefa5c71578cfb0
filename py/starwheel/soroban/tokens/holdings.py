"""What a holder could really transfer, and what it has allowed another to."""

from stellar_sdk import scval

from starwheel.model.tokens import MAX_UNITS
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.replies import Simulated
from starwheel.soroban.tokens.contract import NATIVE, TokenContract, fields_of

#: SEP-41 has no way to ask. These are the names under which the usual implementations store it.
_EXPIRY_FIELDS = ("live_until_ledger", "expiration_ledger")


async def transferable(token: TokenContract, holder: str) -> int:
    if holder == token.issuer:
        return MAX_UNITS
    if token.asset == NATIVE and holder.startswith("G"):
        account = ledger.account_in(await token.node.entries([ledger.account_key(holder)]), holder)
        return account.spendable if account else 0
    if token.asset and holder.startswith("G"):
        key = ledger.trustline_key(holder, token.asset)
        line = ledger.trustline_in(await token.node.entries([key]), key)
        return line.spendable if line and line.authorized else 0
    address = scval.to_address(holder)
    if token.asset and (await token.ask("authorized", address)).value != scval.to_bool(True):
        return 0
    return token.units_in(await token.ask("balance", address))


async def allowance(token: TokenContract, holder: str, spender: str) -> tuple[int, int | None]:
    """What is left of it, and about when it expires."""
    answer = await token.ask("allowance", scval.to_address(holder), scval.to_address(spender))
    units = token.units_in(answer)
    if not units or (last := await _last_ledger(token, answer)) is None:
        return units, None
    return units, (await token.node.rpc.span()).instant_of(last)


async def _last_ledger(token: TokenContract, answer: Simulated) -> int | None:
    """From whichever entry the token has read for its answer."""
    footprint = answer.data.resources.footprint
    keys = [key.to_xdr() for key in (*footprint.read_only, *footprint.read_write) if key.contract_data]
    for entry in (await token.node.entries(keys[: ledger.MAX_KEYS])).by_key.values():
        fields = fields_of(entry.data())
        for name in _EXPIRY_FIELDS:
            if name in fields and (number := fields[name].u32):
                return number.uint32
    return None

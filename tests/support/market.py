"""A contract whose price moves, and that takes its payment in a sub-call."""

from stellar_sdk import scval

from starwheel.model.example_payees import EXAMPLE_PAYEES
from support.sandbox import OPERATOR, USD

ONE = 10**7
SELLER = EXAMPLE_PAYEES[0]

# A sub-call from pysoroban passes authorization only if its name is too long for a small symbol.
_PRICE = 'storage.instance.get_i128(Symbol("price"))'
_PAY = f'token.call_void(Symbol("transfer_from"), buyer, buyer, seller, {_PRICE})'
_PARTIES = "self, buyer: Address, token: Address, seller: Address"
_SOURCE = f"""
from pysoroban import Address, Symbol, contract, i128, public, storage, u64

@contract
class Market:
    @public
    def set_price(self, price: i128) -> None:
        storage.instance.set(Symbol("price"), price)

    @public
    def buy({_PARTIES}) -> None:
        buyer.require_auth()
        {_PAY}

    @public
    def buy_two({_PARTIES}) -> None:
        buyer.require_auth()
        {_PAY}
        {_PAY}

    @public
    def buy_until({_PARTIES}, deadline: u64) -> None:
        buyer.require_auth_for(seller, deadline)
        {_PAY}

    @public
    def buy_unasked({_PARTIES}) -> None:
        {_PAY}

    @public
    def pay_then_ask({_PARTIES}) -> None:
        {_PAY}
        buyer.require_auth()
"""

#: The arguments of each way to buy, and the sub-call that it makes, up to its amount.
PARTIES = {"buyer": OPERATOR.public_key, "token": USD, "seller": SELLER}
PAYMENT = f"{USD}.transfer_from({OPERATOR.public_key}, {OPERATOR.public_key}, {SELLER}, "


async def open_market(client, price):
    """Prices are in whole USD."""
    market, me = await client.deploy(_SOURCE), scval.to_address(OPERATOR.public_key)
    last = scval.to_uint32(await client.ledger() + 100_000)
    await client.invoke(USD, "approve", me, me, scval.to_int128(10**6 * ONE), last)
    await set_price(client, market, price)
    return market


async def set_price(client, market, price, source=OPERATOR):
    await client.invoke(market, "set_price", scval.to_int128(price * ONE), source=source)

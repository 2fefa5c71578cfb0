"""Gives lumens away, with one ordinary transaction from the treasury in each ledger."""

import asyncio
from itertools import islice

from stellar_sdk import Asset, Keypair, StrKey

from starwheel.errors import Refused
from starwheel.host.sandbox.draft import load_account
from starwheel.host.sandbox.engine import Json, base64
from starwheel.host.sandbox.genesis import TREASURY, from_treasury
from starwheel.host.sandbox.network import Network
from starwheel.host.sandbox.settings import XLM
from starwheel.host.sandbox.transaction import Transaction

GIFT_XLM = 10_000
_MAX_OPERATIONS = 100


class Friendbot:
    def __init__(self, network: Network) -> None:
        self._network = network
        self._waiting: dict[str, asyncio.Future[Json]] = {}
        self._sent: tuple[bytes, list[str]] | None = None

    async def fund(self, address: str) -> Json:
        """Create the account, or pay it again if it has less than the gift. Returns once that has landed."""
        if not StrKey.is_valid_ed25519_public_key(address):
            raise Refused("Friendbot needs an account's address: 56 characters, starting with G.", "addr")
        if (self._balance(address) or 0) >= GIFT_XLM * XLM:
            # The Stellar CLI looks for these words, and takes them for success.
            raise Refused(f"account already funded to starting balance ({GIFT_XLM:,} XLM)", "addr")
        if address not in self._waiting:
            self._waiting[address] = asyncio.get_running_loop().create_future()
        return await asyncio.shield(self._waiting[address])

    def before_close(self) -> None:
        addresses = list(islice(self._waiting, _MAX_OPERATIONS))
        if not addresses:
            return
        try:
            transaction = self._gifts(addresses)
        except Refused as refusal:
            self.refuse_all(str(refusal))
            return
        self._network.submit(transaction)
        self._sent = transaction.hash, addresses

    def after_close(self) -> None:
        if not self._sent:
            return
        (sent_hash, addresses), self._sent = self._sent, None
        landed = self._network.store.transaction(sent_hash)
        # Someone else may have created one of the accounts first. The next ledger then tries again.
        if landed and landed.succeeded:
            receipt = {
                "successful": True,
                "hash": landed.hash.hex(),
                "ledger": landed.ledger,
                "envelope_xdr": base64(landed.envelope),
                "result_xdr": base64(landed.result),
                "result_meta_xdr": base64(landed.meta),
            }
            for address in addresses:
                self._waiting.pop(address).set_result(receipt)

    def refuse_all(self, reason: str) -> None:
        while self._waiting:
            self._waiting.popitem()[1].set_exception(Refused(reason))

    def _gifts(self, addresses: list[str]) -> Transaction:
        builder = from_treasury(self._network.store, self._network.prices.classic)
        for address in addresses:
            if self._balance(address) is None:
                builder.append_create_account_op(address, str(GIFT_XLM))
            else:
                builder.append_payment_op(address, Asset.native(), str(GIFT_XLM))
        envelope = builder.build()
        envelope.sign(TREASURY)
        return Transaction(envelope.to_xdr_object())

    def _balance(self, address: str) -> int | None:
        account = load_account(self._network.store, Keypair.from_public_key(address).xdr_account_id())
        return account.balance.int64 if account else None

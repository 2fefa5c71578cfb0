"""Channel accounts' keys, derived so that the identity's secret alone recovers them."""

import asyncio
from hashlib import sha256

from starwheel.errors import Refused
from starwheel.soroban import ledger
from starwheel.soroban.node import Node
from starwheel.soroban.ports import Keys
from starwheel.soroban.sharing import Shared

MAX_CHANNELS = 100

# Changing this would strand every channel's reserve.
_DOMAIN = b"Starwheel channel account seed, version 1\n"


def seed_message(passphrase: str, number: int) -> bytes:
    """78 bytes. Whatever Stellar has a key sign is a 32-byte hash, or a payload of at most 64."""
    return _DOMAIN + sha256(passphrase.encode()).digest() + number.to_bytes(4)


class ChannelKeys:
    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        self._known: dict[tuple[str, str, int], list[str]] = {}
        self._deriving = Shared()

    async def addresses(self, passphrase: str, signer: str, count: int) -> list[str]:
        """The addresses of channels 1 to `count`, whose keys can then sign."""
        pool = passphrase, signer, count

        async def derive() -> list[str]:
            return await asyncio.gather(*(self._derive(passphrase, signer, n + 1) for n in range(count)))

        if pool not in self._known:
            self._known[pool] = await self._deriving.get(pool, derive)
        return self._known[pool]

    async def survey(self, node: Node, signer: str) -> dict[str, bool]:
        """Every possible channel's address, in order, and whether it is open."""
        addresses = await self.addresses(node.network["passphrase"], signer, MAX_CHANNELS)
        found = await node.entries([ledger.account_key(address) for address in addresses])
        return {address: ledger.account_key(address) in found.by_key for address in addresses}

    def forget(self) -> None:
        """Locking an identity may drop the keys derived from it."""
        self._known.clear()

    async def _derive(self, passphrase: str, signer: str, number: int) -> str:
        message = seed_message(passphrase, number)
        signature = await self._keys.sign(signer, message)
        if signature != await self._keys.sign(signer, message):
            raise Refused(
                "This browser randomizes Ed25519 signatures, so channel accounts made here "
                "could never be found again. Use Chromium or Firefox for them."
            )
        return await self._keys.adopt(sha256(_DOMAIN + signature).digest())

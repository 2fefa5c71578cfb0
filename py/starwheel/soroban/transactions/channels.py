"""Channel accounts, whose keys are derived so that one key's secret alone recovers them.

A lane is an account that supplies sequence numbers: 0 is the key's own, and n is its channel n.
"""

import asyncio
from hashlib import sha256

from starwheel.errors import Refused
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.reasons import Fault
from starwheel.soroban.ports import Keys
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.sharing import Shared
from starwheel.soroban.tasks import Tasks

OWN_LANE = range(1)
ALL_LANES = range(MAX_CHANNELS + 1)  # Asking for these means every one of them at once.

# Changing this would strand every channel's reserve.
_DOMAIN = b"Starwheel channel account seed, version 1\n"


def channel_lanes(channels: int) -> range:
    """A key's channels, or its own account if it has none."""
    return range(1, min(channels, MAX_CHANNELS) + 1) if channels > 0 else OWN_LANE


def seed_message(passphrase: str, number: int) -> bytes:
    """78 bytes. Whatever Stellar has a key sign is a 32-byte hash, or a payload of at most 64."""
    return _DOMAIN + sha256(passphrase.encode()).digest() + number.to_bytes(4)


class ChannelKeys:
    def __init__(self, keys: Keys, tasks: Tasks) -> None:
        self._tasks = tasks
        self._keys = keys
        self._known: dict[tuple[str, str, int], list[str]] = {}
        self._deriving = Shared(tasks)

    async def addresses(self, passphrase: str, address: str, count: int) -> list[str]:
        """The addresses of channels 1 to `count`, whose keys can then sign."""
        wanted = passphrase, address, count

        async def derive() -> list[str]:
            each = (self._tasks.start(self._derive(passphrase, address, n + 1)) for n in range(count))
            return await asyncio.gather(*each)

        if wanted not in self._known:
            self._known[wanted] = await self._deriving.get(wanted, derive)
        return self._known[wanted]

    async def survey(self, node: Node, address: str) -> dict[str, bool]:
        """Every possible channel's address, in order, and whether it is open."""
        channels = await self.addresses(node.network.passphrase, address, MAX_CHANNELS)
        found = await node.entries([ledger.account_key(channel) for channel in channels])
        return {channel: ledger.account_key(channel) in found.by_key for channel in channels}

    def forget(self) -> None:
        """Locking a key may drop the keys derived from it."""
        self._known.clear()

    async def _derive(self, passphrase: str, address: str, number: int) -> str:
        message = seed_message(passphrase, number)
        signature = await self._keys.sign(address, message)
        if signature != await self._keys.sign(address, message):
            raise Refused(Fault.RANDOM_SIGNATURES())
        return await self._keys.adopt(sha256(_DOMAIN + signature).digest())

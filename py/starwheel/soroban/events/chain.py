"""How far a network's chain was seen to have come while its events were read."""

import asyncio
from contextlib import suppress

from starwheel.errors import StorageFailed
from starwheel.model.codec import decode, encode
from starwheel.ports import Change, Storage, commit
from starwheel.soroban.errors import reading_storage
from starwheel.soroban.rpc.replies import Close

SAVE_EVERY_S = 300


class Chain:
    """Stored, so that a reset shows after a restart too, although no call may have been made."""

    def __init__(self, storage: Storage, name: str, passphrase: str) -> None:
        self.tip = Close(0, 0)
        self.moved_at = 0.0
        self._storage = storage
        self._key = f"heard/{name}/{passphrase}"
        self._stored: Close | None = None

    def saw(self, tip: Close) -> None:
        if tip.ledger > self.tip.ledger:
            self.tip, self.moved_at = tip, asyncio.get_running_loop().time()

    async def load(self) -> None:
        if self._stored is None:
            with reading_storage():
                text = (await self._storage.read("accounts")).get(self._key)
            self._stored = decode(text, Close) if text else Close(0, 0)
            self.saw(self._stored)

    async def save(self) -> None:
        if self._stored and self.tip.time - self._stored.time >= SAVE_EVERY_S:
            with suppress(StorageFailed):
                await commit(self._storage, [Change("accounts", self._key, encode(self.tip))])
                self._stored = self.tip

    async def forget(self) -> None:
        await commit(self._storage, [Change("accounts", self._key, None)])
        self.tip = self._stored = Close(0, 0)

"""The keys that this browser holds, and which of them can sign right now.

Tabs hand each other unlocked keys as non-extractable CryptoKeys, so that a failover needs no
passphrase. Neither a seed nor a passphrase ever leaves the tab where it was typed.
"""

from collections.abc import Callable
from typing import Any

import js

from starwheel import strkeys
from starwheel.api.client import Custody
from starwheel.browser import webcrypto
from starwheel.browser.database import Database
from starwheel.errors import Refused
from starwheel.interop import background, js_object, listen

MIN_PASSPHRASE_LENGTH = 10


def seed_of(secret: str) -> bytes:
    seed = strkeys.decode("S", secret.strip())
    if seed is None:
        raise Refused("A secret key is 56 capitals and digits, starting with S. Check for a typo.", "secret")
    return seed


class Keyring:
    def __init__(self, database: Database, changed: Callable[[], None]) -> None:
        self.unlocked: dict[str, Any] = {}  # CryptoKeys by address.
        self.custody: dict[str, Custody] = {}
        self._changed = changed
        self._database = database
        self._records: dict[str, Any] = {}
        self._channel = js.BroadcastChannel.new("starwheel-keys")

    async def open(self) -> None:
        listen(self._channel, "message", lambda event: background(self._hear(event.data)))
        await self._load()
        self._tell("hello")

    async def add(self, seed: bytes, passphrase: str | None) -> None:
        if passphrase is not None and len(passphrase) < MIN_PASSPHRASE_LENGTH:
            raise Refused(f"A passphrase needs at least {MIN_PASSPHRASE_LENGTH} characters.", "passphrase")
        address, key = await webcrypto.import_seed(seed)
        record = js_object(key=key) if passphrase is None else await webcrypto.seal(seed, passphrase)
        await self._database.write_key(address, record)
        await self._share(address, key)

    async def remove(self, address: str) -> None:
        await self._database.write_key(address, None)
        await self.lock(address)

    async def unlock(self, address: str, passphrase: str) -> None:
        if not self._is_sealed(address):
            raise Refused("This browser does not hold that key under a passphrase.", "passphrase")
        await self._share(address, await webcrypto.unseal(self._records[address], passphrase))

    async def lock(self, address: str) -> None:
        self.unlocked.pop(address, None)
        self._tell("locked", address)
        await self._load()

    async def _share(self, address: str, key: Any) -> None:
        self.unlocked[address] = key
        self._tell("unlocked", address, key)
        await self._load()

    async def _load(self) -> None:
        self._records = await self._database.read_keys()
        self.unlocked |= {
            address: record.key for address, record in self._records.items() if hasattr(record, "key")
        }
        self.custody = {address: self._custody_of(address) for address in self._records}
        self._changed()

    def _custody_of(self, address: str) -> Custody:
        if not self._is_sealed(address):
            return "plain"
        return "unlocked" if address in self.unlocked else "locked"

    def _is_sealed(self, address: str) -> bool:
        """Whether it is stored under a passphrase."""
        return hasattr(self._records.get(address), "sealed")

    def _tell(self, news: str, address: str = "", key: Any = None) -> None:
        self._channel.postMessage(js_object(news=news, address=address, key=key))

    async def _hear(self, message: Any) -> None:
        if message.news == "hello":
            for address in filter(self._is_sealed, self.unlocked):
                self._tell("unlocked", address, self.unlocked[address])
            return
        if message.news == "unlocked":
            self.unlocked[message.address] = message.key
        else:
            self.unlocked.pop(message.address, None)
        await self._load()

"""Carries out the commands that hold a secret or a passphrase, in the tab where it was typed."""

from starwheel.api import Client, commands
from starwheel.api.server.dispatcher import Routes
from starwheel.browser import webcrypto
from starwheel.browser.keyring import Keyring, seed_of
from starwheel.errors import Refused


class KeyRequests:
    def __init__(self, client: Client, keyring: Keyring) -> None:
        self._client = client
        self._keyring = keyring

    def routes(self) -> Routes:
        return {
            commands.AddKey: self.add,
            commands.RemoveKey: self.remove,
            commands.ReplaceSecret: self.replace_secret,
            commands.UnlockKey: self.unlock,
            commands.LockKey: self.lock,
        }

    async def add(self, request: commands.AddKey) -> None:
        seed = seed_of(request.secret)
        address, _ = await webcrypto.import_seed(seed)
        self._client.state.settings.check_new_key(request.key, address)  # Before a stored one is overwritten.
        await self._keyring.add(seed, request.passphrase)
        await self._client.send(commands.RegisterKey(request.key, address, request.scope))

    async def remove(self, request: commands.RemoveKey) -> None:
        address = self._address(request.key)
        await self._client.send(commands.UnregisterKey(request.key))
        await self._keyring.remove(address)

    async def replace_secret(self, request: commands.ReplaceSecret) -> None:
        seed = seed_of(request.secret)
        address, _ = await webcrypto.import_seed(seed)
        if address != self._address(request.key):
            raise Refused(f"That is the secret of {address}, not of the key {request.key!r}.", "secret")
        await self._keyring.add(seed, request.passphrase)

    async def unlock(self, request: commands.UnlockKey) -> None:
        await self._keyring.unlock(self._address(request.key), request.passphrase)

    async def lock(self, request: commands.LockKey) -> None:
        await self._keyring.lock(self._address(request.key))

    def _address(self, key: str) -> str:
        return self._client.state.settings.key(key).address

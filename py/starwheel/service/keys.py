"""`Keys` on secrets that are held in memory."""

from collections.abc import Iterable

from nacl.signing import SigningKey

from starwheel import strkeys
from starwheel.soroban.ports import KeyUnavailable


def address_of(seed: bytes) -> str:
    return strkeys.encode("G", bytes(SigningKey(seed).verify_key))


class MemoryKeys:
    def __init__(self, seeds: Iterable[bytes]) -> None:
        self._keys = {address_of(seed): SigningKey(seed) for seed in seeds}
        self.addresses = frozenset(self._keys)  # Without those of channel accounts, which are derived.

    async def sign(self, address: str, payload: bytes) -> bytes:
        if address not in self._keys:
            raise KeyUnavailable
        return self._keys[address].sign(payload).signature

    async def adopt(self, seed: bytes) -> str:
        self._keys[address := address_of(seed)] = SigningKey(seed)
        return address

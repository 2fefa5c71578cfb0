"""What the submitter asks of the world, besides a clock and storage."""

from typing import Protocol


class KeyUnavailable(Exception):
    """The key is locked or absent. A call that needs it waits."""


class NoReadableReply(OSError):
    """There was no reply, or a browser withheld it because the server does not allow the page's origin."""


class NoUrl(OSError):
    """A call that is under way still refers to a URL that has left the service's configuration."""


class RetryAfter(OSError):
    """A POST was refused, and the reply has a `Retry-After` header that can be read."""

    def __init__(self, header: str) -> None:
        super().__init__(header)
        self.header = header


class Http(Protocol):
    """Both methods return the status and the body, and raise `OSError` when there is no reply."""

    async def post(self, url: str, body: str) -> tuple[int, str]: ...

    async def get(self, url: str) -> tuple[int, str]: ...


class Keys(Protocol):
    async def sign(self, address: str, payload: bytes) -> bytes:
        """Return the Ed25519 signature of `payload`, or raise `KeyUnavailable`."""

    async def adopt(self, seed: bytes) -> str:
        """Hold the key with this 32-byte seed in memory only, and return its G address."""

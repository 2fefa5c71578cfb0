"""What monitoring asks of the world: a look at a network, and ways to reach the operator."""

from typing import Any, Literal, Protocol

from starwheel.model.call import Endpoint
from starwheel.model.readings import Approval, Channels, Server
from starwheel.scheduler.ports import Surveying

#: The HTTP status, or None if the server was not reached. A page may not read the answer of a server without
#: CORS: "unread" if it can tell that there was one, and "unknown" if it cannot.
Answer = int | Literal["unread", "unknown"] | None


class Inspecting(Surveying, Protocol):
    """Nothing here signs or sends a transaction. Each method raises only `Refused`."""

    async def describe(self, network: Endpoint, contract: str) -> dict[str, Any]: ...
    async def channels(self, network: Endpoint, address: str) -> Channels: ...
    async def approval(
        self, network: Endpoint, contract: str, holder: str, spender: str, units: int, until: int
    ) -> Approval: ...
    async def probe(self, url: str) -> Server: ...
    async def fund(self, network: Endpoint, address: str) -> None: ...
    async def accept_reset(self, network: Endpoint) -> None: ...


class Messenger(Protocol):
    def notify(self, title: str, body: str) -> bool | None:
        """Show it on the desktop. False if that is not allowed, and None if there is no desktop."""

    def resolve(self, url: str) -> str:
        """A service's leader holds only references. What they stand for must never be kept or shown."""

    async def announce(self, destination: str, title: str, body: str) -> bool:
        """Whether that place, which a service's configuration names, has taken this plain text."""

    async def post(self, url: str, body: str, content_type: str) -> Answer: ...
    async def ping(self, url: str) -> Answer: ...

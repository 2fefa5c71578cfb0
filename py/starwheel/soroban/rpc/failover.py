"""Which of a network's two servers is asked. One takes over only after it has passed a check."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from starwheel.model.call import Endpoint
from starwheel.model.reasons import Fault, reason_of
from starwheel.soroban.errors import TransientError
from starwheel.soroban.sharing import Shared
from starwheel.soroban.tasks import Tasks

T = TypeVar("T")

RETURN_AFTER_S = 60.0
_VITAL = ("getHealth", "getNetwork", "sendTransaction")  # A send's own faults come as a result.


class Failover:
    def __init__(self, network: Endpoint, is_fit: Callable[[str], Awaitable[bool]], tasks: Tasks) -> None:
        self.network = network
        #: While this stays the same, every answer comes from one server.
        self.switches = 0
        self._url = network.url
        self._is_fit = is_fit
        self._tasks = tasks
        self._shared = Shared(tasks)
        self._return_at = 0.0

    @property
    def other_url(self) -> str:
        """Of the server that is not in use. Empty if there is only one."""
        return self.network.fallback_url if self._url == self.network.url else self.network.url

    def redirect(self, network: Endpoint) -> None:
        if network != self.network:
            self.network = network
            if self._url != network.url:
                self._use(network.url)

    async def ask(self, request: Callable[[str], Awaitable[T]]) -> T:
        """Make the request of the server in use, and once more if another has taken over by its end."""
        self._consider_return()
        switches = self.switches
        try:
            return await self._ask_current(request)
        except TransientError as error:
            if self.switches == switches and self.network.fallback_url and _is_servers_fault(error):
                await self._try_other(switches)
            if self.switches == switches:
                raise
        return await self._ask_current(request)

    async def _ask_current(self, request: Callable[[str], Awaitable[T]]) -> T:
        switches = self.switches
        answer = await request(self._url)
        if self.switches != switches:  # The check that follows a proof would be put to another server.
            raise TransientError(Fault.RPC_SWITCHED())
        return answer

    def _consider_return(self) -> None:
        """In the background, since a server that is still down can take half a minute to show it."""
        now = asyncio.get_running_loop().time()
        if self._url != self.network.url and now >= self._return_at:
            self._return_at = now + RETURN_AFTER_S
            self._tasks.start(self._try_other(self.switches))

    async def _try_other(self, switches: int) -> None:
        network, other = self.network, self.other_url

        async def switch_if_fit() -> None:
            if await self._is_fit(other) and (self.network, self.switches) == (network, switches):
                self._use(other)

        if self.switches == switches:
            await self._shared.get((network, switches), switch_if_fit)

    def _use(self, url: str) -> None:
        self._url = url
        self.switches += 1
        self._return_at = asyncio.get_running_loop().time() + RETURN_AFTER_S


def _is_servers_fault(error: TransientError) -> bool:
    """A complaint may be about one request, which must not move every other call back and forth."""
    reason = reason_of(error)
    return reason.code is not Fault.RPC_COMPLAINED or reason.data["method"] in _VITAL

"""Carries out the requests that go to a network, with the names in them resolved."""

from collections.abc import Callable
from typing import Any

from starwheel import strkeys
from starwheel.api import commands, queries
from starwheel.api.server.dispatcher import Routes
from starwheel.errors import Refused
from starwheel.model.call import Endpoint
from starwheel.model.checks import check_url
from starwheel.model.readings import Approval, Channels, Server
from starwheel.model.settings import Payer, Urls
from starwheel.monitoring.ports import Inspecting
from starwheel.ports import Clock
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens


class NetworkRequests:
    def __init__(
        self,
        state: SchedulerState,
        inspector: Inspecting,
        tokens: Tokens,
        clock: Clock,
        funded: Callable[[], None],
        was_reset: Callable[[str], None],
    ) -> None:
        self._was_reset = was_reset
        self._funded = funded
        self._tokens = tokens
        self._clock = clock
        self._state = state
        self._inspector = inspector

    def routes(self) -> Routes:
        return {
            commands.Fund: self.fund,
            commands.AcceptReset: self.accept_reset,
            queries.DescribeContract: self.describe,
            queries.GetChannels: self.channels,
            queries.WriteApproval: self.approval,
            queries.ProbeServer: self.probe,
            queries.GetUrls: self.urls,
        }

    async def fund(self, request: commands.Fund) -> None:
        await self._inspector.fund(*self._account(request.payer))
        self._funded()

    async def accept_reset(self, request: commands.AcceptReset) -> None:
        await self._inspector.accept_reset(self._state.endpoint(request.network))
        self._was_reset(request.network)

    async def describe(self, request: queries.DescribeContract) -> dict[str, Any]:
        network = self._state.endpoint(request.network)
        return await self._inspector.describe(
            network, self._state.settings.contract(network.name, request.contract)
        )

    async def channels(self, request: queries.GetChannels) -> Channels:
        return await self._inspector.channels(*self._account(request.payer))

    async def approval(self, request: queries.WriteApproval) -> Approval:
        network, spender = self._account(request.payer)
        if strkeys.decode("G", request.holder) is None:
            raise Refused("Only an account, whose address starts with G, can sign in a wallet.", "holder")
        if request.holder == spender:
            raise Refused("That is the key's own account, which needs no allowance.", "holder")
        if request.until <= self._clock():
            raise Refused("That time has passed.", "until")
        token = await self._tokens.require(network.name, request.token)
        units = 0 if request.amount.strip() == "0" else token.units(request.amount)
        return await self._inspector.approval(
            network, token.contract, request.holder, spender, units, request.until
        )

    async def probe(self, request: queries.ProbeServer) -> Server:
        if declared := self._state.settings.declared:  # A service asks only the servers that it was given.
            raise Refused(declared.place_of("networks"))
        return await self._inspector.probe(check_url(request.url, "url"))

    def urls(self, _: queries.GetUrls) -> Urls:
        urls = self._state.urls
        return Urls(dict(urls.rpc), urls.heartbeat, urls.webhook, dict(urls.fallback_rpc))

    def _account(self, payer: Payer) -> tuple[Endpoint, str]:
        return self._state.endpoint(payer.network), self._state.settings.key_of(payer).address

"""Requests to a network's RPC servers. Whatever goes wrong is a `TransientError`, and never shows a URL."""

import asyncio
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from starwheel.model.call import Endpoint
from starwheel.model.reasons import Fault
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc import replies
from starwheel.soroban.rpc.failover import Failover
from starwheel.soroban.rpc.replies import Json
from starwheel.soroban.rpc.server import RpcServers
from starwheel.soroban.tasks import Tasks

T = TypeVar("T")

SILENT_AFTER_S = 5.0

_LONGEST_QUOTE = 1_000  # Several times the host's longest message.
_NO_TRANSACTION = "0" * 64


class RpcClient:
    def __init__(self, servers: RpcServers, network: Endpoint, tasks: Tasks, retries: int = 0) -> None:
        self.failover = Failover(network, self._is_fit, tasks)
        self._servers = servers
        self._tip = replies.Close(0, 0)  # As the server in use last gave it.
        self._retries = retries
        self._asked_at: float | None = None  # When the first request since the last to end was made.

    def is_silent(self) -> bool:
        """A request has been out for a while, and no other has ended meanwhile."""
        now = asyncio.get_running_loop().time()
        return self._asked_at is not None and now - self._asked_at >= SILENT_AFTER_S

    async def network(self) -> replies.NetworkInfo:
        return await self._ask("getNetwork", replies.network)

    async def span(self) -> replies.Span:
        """From getHealth, which refuses on a node that is far behind. An old server's has no close times."""
        span = await self._ask("getHealth", replies.health) or await self.transaction(_NO_TRANSACTION)
        if isinstance(span, replies.Landed):
            raise TransientError(Fault.RPC_FOUND_IMPOSSIBLE())
        self._tip = span.tip
        return span

    async def going_bid(self) -> tuple[int, int]:
        return await self._ask("getFeeStats", replies.going_bid)

    async def entries(self, keys: Sequence[str]) -> replies.Entries:
        return await self._ask("getLedgerEntries", replies.entries, keys=keys)

    async def simulate(
        self, envelope: str, leeway: int, auth_mode: str | None
    ) -> replies.Simulated | replies.SimulationError:
        params = {"transaction": envelope, "resourceConfig": {"instructionLeeway": leeway}}
        params |= {"authMode": auth_mode} if auth_mode else {}
        reply = await self._ask("simulateTransaction", replies.simulation, **params)
        if isinstance(reply, replies.SimulationError):
            reply = replace(reply, text=self._quote(reply.text))
            if not reply.by_host:
                raise TransientError(Fault.RPC_CANNOT_SIMULATE(complaint=reply.text))
        return reply

    async def send(self, envelope: str) -> replies.Sent:
        return await self._ask_once("sendTransaction", replies.sent, transaction=envelope)

    async def transaction(self, hash: str) -> replies.Landed | replies.Span:
        return await self._ask("getTransaction", replies.transaction, hash=hash)

    async def events(self, filters: list[Json], start: str | int, limit: int) -> replies.Events:
        """From after a place, or from the start of a ledger."""
        params: Json = {"filters": filters, "pagination": {"limit": limit}}
        if isinstance(start, int):
            params["startLedger"] = start
        else:
            params["pagination"]["cursor"] = start
        return await self._ask("getEvents", replies.events, **params)

    async def _ask(self, method: str, read: Callable[[Json], T], **params: object) -> T:
        """A transaction takes six answers to build. A flaky server would seldom give them all in a row."""
        backoff = Backoff()
        for _ in range(self._retries):
            try:
                return await self._ask_once(method, read, **params)
            except TransientError:
                await backoff.wait()
        return await self._ask_once(method, read, **params)

    async def _ask_once(self, method: str, read: Callable[[Json], T], **params: object) -> T:
        if self._asked_at is None:
            self._asked_at = asyncio.get_running_loop().time()
        try:
            return await self.failover.ask(lambda url: self._ask_at(url, method, read, **params))
        finally:
            self._asked_at = None

    async def _is_fit(self, url: str) -> bool:
        """Whether a server may take over. Only the first may bring the news that the network was reset."""
        network = self.failover.network
        try:
            if (await self._ask_at(url, "getNetwork", replies.network)).passphrase != network.passphrase:
                return False
            span: replies.Landed | replies.Span | None = await self._ask_at(url, "getHealth", replies.health)
            if span is None:
                span = await self._ask_at(url, "getTransaction", replies.transaction, hash=_NO_TRANSACTION)
        except TransientError:
            return False
        return isinstance(span, replies.Span) and (url == network.url or not span.contradicts(self._tip))

    async def _ask_at(self, url: str, method: str, read: Callable[[Json], T], **params: object) -> T:
        request: Json = {"jsonrpc": "2.0", "id": 1, "method": method}
        if params:
            request["params"] = params
        body = await self._servers.at(url).post(json.dumps(request))
        try:
            reply = json.loads(body)
            if not reply.get("error"):
                return read(reply["result"])
            complaint = self._quote(reply["error"]["message"], url)
        except replies.UNREADABLE:
            raise TransientError(Fault.RPC_UNREADABLE_ANSWER(method=method)) from None
        raise TransientError(Fault.RPC_COMPLAINED(method=method, complaint=complaint))

    def _quote(self, text: str, *other_urls: str) -> str:
        """A provider may echo the URL, or only the API key, which can be in any part of it."""
        network = self.failover.network
        urls = [url for url in (*other_urls, network.url, network.fallback_url) if "://" in url]
        for secret in (*sorted(urls, key=len, reverse=True), *re.findall(r"[\w%~+-]{8,}", " ".join(urls))):
            text = text.replace(secret, "…")
        text = " ".join(text.split())
        return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"

"""One network's events, a page at a time, for all of its jobs."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.call import Endpoint
from starwheel.model.events import Event, EventFilter, EventPage, Ledgers
from starwheel.model.reasons import Fault, reason_of
from starwheel.soroban.errors import TransientError, WrongNetwork
from starwheel.soroban.events.chain import Chain
from starwheel.soroban.events.decoding import ASSET, decoded, is_of_asset
from starwheel.soroban.events.requests import filters_for
from starwheel.soroban.events.source import Source, Stretch
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Json, PlacedEvent, Span
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.contracts import UNKNOWN, Specs

#: For a second server that may hold what the first does not. Meanwhile the first forgets more.
PATIENCE_S = 120.0


class Listener:
    def __init__(
        self, network: Endpoint, connect: Callable[[Endpoint], Node], chain: Chain, specs: Specs, tasks: Tasks
    ) -> None:
        def source(of: Endpoint) -> Source:
            return Source(lambda: connect(of), chain, tasks)

        self._passphrase = network.passphrase
        self._specs = specs
        self._tasks = tasks
        self._source = source(network)
        urls = (network.url, network.fallback_url) if network.fallback_url else ()
        self._alone = {url: source(replace(network, url=url, fallback_url="")) for url in urls}
        self._assets: set[str] = set()  # Known from their events, before which there is nothing to narrow.
        self._unanswered_since: float | None = None

    async def ledgers(self) -> Ledgers:
        return _ledgers(await self._source.check())

    async def page(self, wanted: list[EventFilter], after: str) -> EventPage:
        try:
            return await self._page(wanted, after)
        except TransientError as error:
            if reason_of(error).code is not Fault.RPC_SWITCHED:
                raise
        return await self._page(wanted, after)

    async def _page(self, wanted: list[EventFilter], after: str) -> EventPage:
        requests = filters_for(wanted, self._assets)
        if not requests:
            return EventPage(after, after, [], await self.ledgers())
        source, stretch = await self._read(requests, after)
        events = _matching(await self._decode(source, stretch.events), wanted)
        if events:
            await source.vouch_for(stretch)
        return EventPage(stretch.after, stretch.through, events, _ledgers(stretch.held))

    async def _read(self, requests: list[list[Json]], after: str) -> tuple[Source, Stretch]:
        """The other server is asked for what the one in use has forgotten, or will not give."""
        first = self._source
        try:
            stretch = await first.read(requests, after)
        except TransientError as error:
            other = self._alone.get(first.rpc.failover.other_url)
            if other is None or reason_of(error).code is not Fault.RPC_COMPLAINED:
                raise
            try:
                spare = await other.read(requests, after)
            except Refused:
                raise error from None
            if spare.after > after and self._is_patient():
                raise
            return other, spare
        if stretch.after > after and (other := self._alone.get(first.rpc.failover.other_url)):
            try:
                if (spare := await other.read(requests, after)).after < stretch.after:
                    first, stretch = other, spare
            except WrongNetwork:
                pass  # Only the server in use may bring that news.
            except TransientError:
                if self._is_patient():
                    raise
                return first, stretch
        self._unanswered_since = None
        return first, stretch

    def _is_patient(self) -> bool:
        now = asyncio.get_running_loop().time()
        if self._unanswered_since is None:
            self._unanswered_since = now
        return now - self._unanswered_since < PATIENCE_S

    async def _decode(self, source: Source, events: list[PlacedEvent]) -> list[Event]:
        for event in events:
            if event.contract not in self._assets and is_of_asset(event, self._passphrase):
                self._assets.add(event.contract)
        specs = dict.fromkeys(self._assets, ASSET)
        if others := list({event.contract for event in events} - self._assets):
            node = source.connect()
            # A node that is behind would give the spec before an upgrade.
            node.note_settled(events[-1].ledger)
            found = await asyncio.gather(*(self._tasks.start(self._spec(node, each)) for each in others))
            specs.update(zip(others, found, strict=True))
        named = ((event, decoded(event, specs[event.contract])) for event in events)
        return [
            Event(raw.contract, each.name, each.fields, raw.id, raw.ledger, raw.at, raw.hash)
            for raw, each in named
            # A transaction that fails pays one too.
            if not (each.name == "fee" and raw.contract in self._assets)
        ]

    async def _spec(self, node: Node, contract: str) -> ContractSpec:
        try:
            return await self._specs.if_any(node, contract)
        except Refused as refusal:
            if reason_of(refusal).code is Fault.NO_CONTRACT:
                return UNKNOWN
            raise


def _matching(events: list[Event], wanted: list[EventFilter]) -> list[Event]:
    filters = defaultdict(list)
    for each in wanted:
        filters[each.contract, each.event].append(each)
    return [
        event for event in events if any(each.matches(event) for each in filters[event.contract, event.name])
    ]


def _ledgers(span: Span) -> Ledgers:
    return Ledgers(span.oldest.ledger, span.oldest.time * 1000, span.tip.ledger, span.tip.time * 1000)

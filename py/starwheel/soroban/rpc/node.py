"""A network as one RPC server shows it: whether it is the right one, and how far it has come."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from starwheel.errors import StorageFailed
from starwheel.model.call import Endpoint
from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Fault
from starwheel.ports import Change, Clock, Storage, commit
from starwheel.soroban.errors import TransientError, WrongNetwork, reading_storage
from starwheel.soroban.rpc.client import RpcClient
from starwheel.soroban.rpc.replies import (
    USUAL_LEDGER_S,
    Close,
    Entries,
    NetworkInfo,
    Simulated,
    SimulationError,
    Span,
)
from starwheel.soroban.sharing import Shared
from starwheel.soroban.tasks import Tasks

CHECK_KEEPS_S = 2.0
BID_KEEPS_S = 10.0
SLOWEST_PACE_S = 6.0
SHORTEST_POLL_S = 0.03

_NOTHING = Close(0, 0)


class Node:
    def __init__(
        self,
        network: Endpoint,
        rpc: RpcClient,
        storage: Storage,
        clock: Clock,
        tasks: Tasks,
        marks: bool = True,
    ) -> None:
        """Only one node `marks` the last ledger in storage, since a missing mark tells it of a reset."""
        self._marks = marks
        self.network = network
        self.rpc = rpc
        self.tip = _NOTHING
        self.ledger_s = USUAL_LEDGER_S
        #: The last ledger known to have changed one of our accounts. Nothing is built on older state.
        self.settled = 0
        self._storage = storage
        self._clock = clock
        self._tasks = tasks
        self._shared = Shared(tasks)
        self._mark_key = f"ledger/{network.name}/{network.passphrase}"
        self._pace_s = 0.5  # Between ledgers. Learned, from a guess that errs toward polling too often.
        self._advanced_at = 0.0

    async def identify(self) -> NetworkInfo:
        info = await self.rpc.network()
        if info.passphrase != self.network.passphrase:
            self._forget()
            raise WrongNetwork(
                Fault.WRONG_NETWORK(network=self.network.name, passphrase=self.network.passphrase)
            )
        return info

    async def read_tip(self) -> None:
        self._observe((await self.rpc.span()).tip)

    async def check(self) -> None:
        await self._shared.get("check", self.check_now, CHECK_KEEPS_S)

    async def check_now(self, also_saw: Close = _NOTHING) -> Span:
        """Raise `WrongNetwork` unless this is the job's network, and the chain that we last saw."""
        switches = self.rpc.failover.switches
        _, span = await asyncio.gather(self._tasks.start(self.identify()), self._tasks.start(self.rpc.span()))
        if self.rpc.failover.switches != switches:  # One server cannot vouch for what the other has said.
            raise TransientError(Fault.RPC_SWITCHED())
        # The mark is read each time because an inspector may accept a reset.
        with reading_storage():
            stored = (await self._storage.read("accounts")).get(self._mark_key)
        mark = decode(stored, Close) if stored else _NOTHING
        if stored is None and span.contradicts(self.tip):
            self._forget()
        for seen in (self.tip, mark, also_saw):
            if span.contradicts(seen):
                raise WrongNetwork(
                    Fault.NETWORK_RESET(network=self.network.name, after=seen.ledger, tip=span.tip.ledger)
                )
        self._observe(span.tip)
        self.ledger_s = span.ledger_s
        if self._marks and span.tip.ledger > mark.ledger:
            with suppress(StorageFailed):
                await self._store_mark(encode(span.tip))
        return span

    async def accept_reset(self) -> None:
        await self._store_mark(None)

    async def _store_mark(self, record: str | None) -> None:
        await commit(self._storage, [Change("accounts", self._mark_key, record)])

    async def ledger_after(self, ledger: int) -> None:
        """Wait for a later ledger. However many wait, there is one poll, and none while nobody does."""
        while self.tip.ledger <= ledger:
            await self._shared.get("poll", self._poll)

    async def pause(self) -> None:
        await asyncio.sleep(max(self._pace_s / 8, SHORTEST_POLL_S))

    async def going_bid(self, soroban: bool) -> int:
        for_soroban, for_classic = await self._shared.get("bid", self.rpc.going_bid, BID_KEEPS_S)
        return for_soroban if soroban else for_classic

    def note_settled(self, ledger: int) -> None:
        self.settled = max(self.settled, ledger)

    async def entries(self, keys: Sequence[str]) -> Entries:
        settled = self.settled

        async def read() -> Entries:
            entries = await self.rpc.entries(keys)
            if entries.ledger < settled:
                raise TransientError(Fault.RPC_LAGGING())
            return entries

        return await self._shared.get((settled, *keys), read, self._pace_s / 4)

    async def simulate(
        self, envelope: str, leeway: int, auth_mode: str | None
    ) -> Simulated | SimulationError:
        settled = self.settled
        reply = await self.rpc.simulate(envelope, leeway, auth_mode)
        if reply.ledger < settled:
            raise TransientError(Fault.RPC_LAGGING())
        return reply

    async def _poll(self) -> None:
        # No ledger is expected in the first half of the interval since the last one.
        since_s = (self._clock() - self._advanced_at) / 1000
        await (asyncio.sleep(self._pace_s / 2) if 0 <= since_s < self._pace_s / 8 else self.pause())
        span = await self.rpc.span()
        if span.tip.ledger < self.tip.ledger or span.contradicts(self.tip):
            await self.check()
        else:
            self._observe(span.tip)

    def _observe(self, tip: Close) -> None:
        if tip.ledger <= self.tip.ledger:
            return
        now = self._clock()
        if self.tip.ledger:
            interval_s = (now - self._advanced_at) / 1000 / (tip.ledger - self.tip.ledger)
            self._pace_s = (self._pace_s + min(max(interval_s, 0), SLOWEST_PACE_S)) / 2
        self.tip, self._advanced_at = tip, now

    def _forget(self) -> None:
        self.tip, self.settled = _NOTHING, 0

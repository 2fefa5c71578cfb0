"""A look at a network for the operator. Nothing here signs or sends a transaction, or writes the journal."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlencode

from starwheel.errors import Refused, StorageFailed
from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.call import Endpoint, Lookup, Order
from starwheel.model.events import EventFilter, EventPage, Ledgers
from starwheel.model.readings import Account, Answer, Approval, Channels, Holding, Server, Simulation
from starwheel.model.reasons import Fault, Paying, Reason
from starwheel.model.tokens import Token
from starwheel.ports import Clock, Storage
from starwheel.soroban import reading
from starwheel.soroban.approvals import Review
from starwheel.soroban.errors import ContractRefused, reading_storage
from starwheel.soroban.events.chain import Chain
from starwheel.soroban.events.listener import Listener
from starwheel.soroban.ports import Http, Keys, KeyUnavailable
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.client import RpcClient
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.server import RpcServers
from starwheel.soroban.sharing import Shared
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.submission.journal import Journal
from starwheel.soroban.submission.spending import Spending
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.tokens import holdings
from starwheel.soroban.tokens.approval import write_approval
from starwheel.soroban.tokens.contract import TokenContract
from starwheel.soroban.tokens.receivers import Receivers
from starwheel.soroban.transactions import fees, nonce
from starwheel.soroban.transactions.channels import ChannelKeys
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.due_ledger import LedgerTooOld, newer_ledger, plan_as_of
from starwheel.soroban.transactions.footprints import Footprints
from starwheel.soroban.transactions.planners import Plan, Planner, planner_for


class Inspector:
    """Its caches are its own, so that closing a submitter cuts short none of its requests."""

    def __init__(self, http: Http, keys: Keys, storage: Storage, clock: Clock) -> None:
        self._http = http
        self._storage = storage
        self._clock = clock
        self._tasks = Tasks()
        self._servers = RpcServers(http, clock)
        self._clients: dict[Endpoint, RpcClient] = {}  # Kept, since each knows which of its servers works.
        self._watched: dict[Endpoint, Node] = {}
        self._specs = Specs(self._tasks)
        self._under_way = Shared(self._tasks)
        self._chains: dict[tuple[str, str], Chain] = {}
        self._listeners: dict[Endpoint, Listener] = {}
        self._channel_keys = ChannelKeys(keys, self._tasks)
        self._footprints = Footprints(storage, clock, self._tasks, "read")

    async def dry_run(self, order: Order) -> Simulation:
        node = await self._identified(order.network)
        await node.read_tip()
        planner = planner_for(order, self._specs, self._channel_keys, self._footprints)
        try:
            plan = await self._plan(order.due, planner, node)
        except KeyUnavailable:
            raise Refused(Fault.KEY_LOCKED()) from None
        fee = 0
        if plan.contents:
            bid = fees.wanted_bid(await node.going_bid(planner.uses_soroban), misses=0)
            fee = plan.contents.fee(bid, bumped=0 not in planner.lanes(order.channels))
            fee += plan.later_fee + plan.optional_fee
        value = planner.result(plan.value, plan.returned).value
        simulation = Simulation(
            value, fee, await Review(node, self._specs, order, plan).describe(), plan.restores
        )
        if plan.simulated:
            simulation = replace(simulation, only_reads=plan.simulated.only_reads)
        with suppress(ContractRefused):  # Things have changed since, which a second dry run will show.
            simulation = replace(simulation, refund=await planner.refund(node, plan))
        return (
            replace(simulation, has_nonce=True, nonce_life_ms=await nonce.life_ms(node))
            if any(grant.is_root for grant in plan.grants)
            else simulation
        )

    async def read(self, lookup: Lookup) -> Answer:
        return await reading.read(self._watching(lookup.network), self._specs, self._footprints, lookup)

    async def describe(self, network: Endpoint, contract: str) -> dict[str, Any]:
        return (await self._specs.of(await self._identified(network), contract)).describe()

    async def ledgers(self, network: Endpoint) -> Ledgers:
        return await self._listener(network).ledgers()

    async def check_events(self, network: Endpoint, wanted: EventFilter, fields: list[str]) -> None:
        async def fetch() -> ContractSpec:
            return await self._specs.if_any(await self._identified(network), wanted.contract)

        spec = await self._under_way.get((network, wanted.contract), fetch)  # Many jobs may name it.
        spec.check_events(wanted, fields)

    async def events(self, network: Endpoint, wanted: list[EventFilter], after: str) -> EventPage:
        return await self._listener(network).page(wanted, after)

    async def account(self, network: Endpoint, address: str) -> Account:
        node = await self._identified(network)
        found = ledger.account_in(await node.entries([ledger.account_key(address)]), address)
        with reading_storage():
            spending = await Spending.load(self._storage, self._clock)
        return Account(
            exists=found is not None,
            balance=found.balance if found else 0,
            spendable=found.spendable if found else 0,
            spent_today=spending.today(network.passphrase, address),
        )

    async def token(self, network: Endpoint, contract: str) -> Token | None:
        return await (await self._token_at(network, contract)).token()

    async def holding(self, network: Endpoint, contract: str, holder: str, signer: str) -> Holding:
        token = await self._token_at(network, contract)
        balance = await holdings.transferable(token, holder)
        allowance, expires = (
            (None, None) if holder == signer else await holdings.allowance(token, holder, signer)
        )
        with reading_storage():
            # The journal is read first, so a call that ends in between counts twice and is never missed.
            entries = await Journal(self._storage).load()
            spending = await Spending.load(self._storage, self._clock)
        for entry in entries:
            spending.hold_tokens(entry.order, entry.spends)
        return Holding(
            balance, allowance, expires, spending.tokens_used(network.passphrase, signer, contract)
        )

    async def receivers(
        self, network: Endpoint, contract: str, holder: str, signer: str, sums: list[tuple[str, int]]
    ) -> dict[int, Reason]:
        found = await self._token_at(network, contract)
        if (token := await found.token()) is None:
            raise Refused(Paying.NOT_A_TOKEN(contract=contract), "contract")
        return await Receivers(found, token, holder, signer).obstacles(sums)

    async def approval(
        self, network: Endpoint, contract: str, holder: str, spender: str, units: int, until: int
    ) -> Approval:
        return await write_approval(await self._token_at(network, contract), holder, spender, units, until)

    async def channels(self, network: Endpoint, address: str) -> Channels:
        try:
            is_open = await self._channel_keys.survey(await self._identified(network), address)
        except KeyUnavailable:
            raise Refused(Fault.KEY_LOCKED()) from None
        return Channels([each for each in is_open if is_open[each]], ledger.MINIMUM_BALANCE, MAX_CHANNELS)

    async def probe(self, url: str) -> Server:
        rpc = RpcClient(self._servers, Endpoint("", url, ""), self._tasks)
        info, span = await asyncio.gather(rpc.network(), rpc.span())
        return Server(info.passphrase, info.protocol, span.tip.ledger, info.friendbot_url is not None)

    async def fund(self, network: Endpoint, address: str) -> None:
        ledger.public_key(address)
        url = (await self._connect(network).identify()).friendbot_url
        if url is None or not url.lower().startswith(("https://", "http://")):
            raise Refused(f"{network.name} has no friendbot. Send lumens to the address instead.")
        query = urlencode({"addr": address})
        try:
            status, _ = await self._http.get(f"{url}{'&' if '?' in url else '?'}{query}")
        except OSError:
            raise Refused("Friendbot did not answer.") from None
        if status != 200:
            hint = " The account may be funded already." if status == 400 else ""
            raise Refused(f"Friendbot answered with HTTP {status}.{hint}")

    async def accept_reset(self, network: Endpoint) -> None:
        try:
            await self._connect(network).accept_reset()
            await self._chain(network).forget()
        except StorageFailed as error:
            raise Refused(f"The reset could not be recorded: {error}") from None
        self._watched.clear()

    async def _plan(self, due: int, planner: Planner[Any], node: Node) -> Plan:
        """As the call itself would, but an operator is waiting: in the end the last refusal stands."""
        deadline = asyncio.get_running_loop().time() + reading.LEDGER_WAIT_S
        while True:
            try:
                return await plan_as_of(due, planner, node, self._clock)
            except LedgerTooOld as early:
                try:
                    async with asyncio.timeout_at(deadline):
                        await newer_ledger(due, node)
                except TimeoutError:
                    raise early.refusal from None

    async def _token_at(self, network: Endpoint, contract: str) -> TokenContract:
        return await TokenContract.at(await self._identified(network), self._specs, contract)

    def _connect(self, network: Endpoint) -> Node:
        if network not in self._clients:
            self._clients[network] = RpcClient(self._servers, network, self._tasks)
        return Node(network, self._clients[network], self._storage, self._clock, self._tasks, marks=False)

    def _watching(self, network: Endpoint) -> Node:
        """A node that is kept, so that jobs which ask again and again share its checks and its polls."""
        if network not in self._watched:
            self._watched[network] = self._connect(network)
        return self._watched[network]

    def _listener(self, network: Endpoint) -> Listener:
        if network not in self._listeners:
            chain = self._chain(network)
            self._listeners[network] = Listener(network, self._connect, chain, self._specs, self._tasks)
        return self._listeners[network]

    def _chain(self, network: Endpoint) -> Chain:
        """It outlasts a change of URL."""
        known_as = network.name, network.passphrase
        return self._chains.setdefault(known_as, Chain(self._storage, *known_as))

    async def _identified(self, network: Endpoint) -> Node:
        """A node with no memory, so that the operator always sees the network as it is now."""
        node = self._connect(network)
        await node.identify()
        return node

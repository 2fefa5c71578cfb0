"""The Soroban worker's methods. They take and return plain JSON, and raise only `Refused`.

Every tab may read. Only the leading tab opens the journal and submits.
"""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from starwheel.calls import Call, Network, Outcome, Progress
from starwheel.errors import Refused, StorageFailed
from starwheel.ports import Clock, Storage
from starwheel.soroban import fees, ledger
from starwheel.soroban.channels import MAX_CHANNELS, ChannelKeys
from starwheel.soroban.contracts import Specs
from starwheel.soroban.desk import Desk
from starwheel.soroban.journal import Entry, Journal
from starwheel.soroban.lanes import lanes_for
from starwheel.soroban.node import Node
from starwheel.soroban.plans import Planner
from starwheel.soroban.ports import Http, Keys, KeyUnavailable
from starwheel.soroban.preparation import Preparation, same_call
from starwheel.soroban.rpc import Rpc
from starwheel.soroban.run import Run
from starwheel.soroban.sharing import Shared

UNATTENDED_RETRIES = 2  # Of each read. An operator who is waiting is told at once instead.

_UNLOCK = "Unlock the key first: its channel accounts are derived from it."


class Service:
    def __init__(
        self, http: Http, keys: Keys, storage: Storage, clock: Clock, report: Callable[[Progress], None]
    ) -> None:
        self._http = http
        self._keys = keys
        self._storage = storage
        self._clock = clock
        self._report = report
        self._specs = Specs()
        self._channel_keys = ChannelKeys(keys)
        self._opening = Shared()
        self._desk: Desk | None = None
        self._runs: dict[str, Run] = {}
        self._preparations: dict[str, Preparation] = {}

    # The leader's methods

    async def open(self) -> list[dict[str, Any]]:
        """Load the journal and start nothing. Each entry keeps its account until submitted or discarded."""
        await self._opened()
        return [{"call": run.entry.call, "prepared": run.entry.prepared} for run in self._runs.values()]

    async def submit(self, call: Call, withdrawn: bool = False) -> Outcome:
        """Return the call's final outcome. Its id gives the same one until that is acknowledged."""
        try:
            desk = await self._opened()
        except (Refused, StorageFailed) as error:
            return {"status": "unknown", "fee": 0, "cause": f"The journal could not be read. {error}"}
        desk.redirect(call["network"])
        run = self._runs.get(call["id"]) or self._begin(desk, call)
        if withdrawn:
            run.withdraw()
        return await asyncio.shield(run.start(call))

    async def withdraw(self, id: str) -> None:
        """Send nothing more for this call. What is already out is followed to its end."""
        if preparation := self._preparations.get(id):
            preparation.abandon()
        if run := self._runs.get(id):
            run.withdraw()

    async def acknowledge(self, id: str) -> None:
        """Forget a call whose outcome is safely in the history."""
        run = self._runs.get(id)
        if run and run.entry.outcome and (run.task is None or run.task.done()):
            await self._forget(run)

    async def redirect(self, network: Network) -> None:
        """The network has a new URL."""
        if self._desk:
            self._desk.redirect(network)

    async def prepare(self, call: Call) -> None:
        """Sign and journal a call that is about to be due, if an account is free. Never sends."""
        id = call["id"]
        if self._desk is None or id in self._runs or call["kind"] != "invoke":
            return
        if earlier := self._preparations.get(id):
            if same_call(call, earlier.entry.call):
                return
            earlier.abandon()
        preparation = Preparation(self._desk, call, on_abandon=lambda: self._preparations.pop(id))
        if building := preparation.start():
            self._preparations[id] = preparation
            await asyncio.wait([building])

    async def discard(self, id: str) -> None:
        """Drop a prepared call whose run was never claimed."""
        if preparation := self._preparations.get(id):
            preparation.abandon()
        elif (run := self._runs.get(id)) and run.task is None and not run.entry.outcome:
            if run.entry.prepared:
                await self._forget(run)
            else:  # It was submitted once, so its account is not free until its fate is known.
                run.withdraw()
                run.start(run.entry.call)

    # Any tab's methods

    async def dry_run(self, call: Call) -> dict[str, Any]:
        node = await self._identified(call["network"])
        try:
            plan = await Planner(self._specs, self._channel_keys).plan(node, call)
        except KeyUnavailable:
            raise Refused(_UNLOCK) from None
        value, fee = plan.value, 0
        if plan.spec and value is not None:
            value = plan.spec.decode_result(call["function"], value)
        if plan.contents:
            bid = fees.wanted_bid(await node.going_bid(soroban=plan.contents.data is not None), misses=0)
            fee = plan.contents.fee(bid, bumped=0 not in lanes_for(call)) + plan.later_fee
        authorizations = [grant.describe() for grant in plan.grants]
        return {"value": value, "fee": fee, "authorizations": authorizations, "restores": plan.restores}

    async def describe(self, network: Network, contract: str) -> Any:
        return (await self._specs.of(await self._identified(network), contract)).describe()

    async def account(self, network: Network, address: str) -> dict[str, Any]:
        node = await self._identified(network)
        account = ledger.account_in(await node.entries([ledger.account_key(address)]), address)
        spending = fees.Spending(self._clock, await self._storage.read("accounts"))
        return {
            "exists": account is not None,
            "balance": account.balance if account else 0,
            "spendable": account.spendable if account else 0,
            "spent_today": spending.today(network["passphrase"], address),
        }

    async def channels(self, network: Network, signer: str) -> dict[str, Any]:
        try:
            is_open = await self._channel_keys.survey(await self._identified(network), signer)
        except KeyUnavailable:
            raise Refused(_UNLOCK) from None
        addresses = [address for address in is_open if is_open[address]]
        return {
            "open": len(addresses),
            "addresses": addresses,
            "reserve_each": ledger.MINIMUM_BALANCE,
            "limit": MAX_CHANNELS,
        }

    async def probe(self, url: str) -> dict[str, Any]:
        if not _is_web_address(url):
            raise Refused("An RPC server's URL starts with https:// or http://.", "url")
        rpc = Rpc(self._http, url)
        info, span = await asyncio.gather(rpc.network(), rpc.span())
        return {
            "passphrase": info.passphrase,
            "protocol": info.protocol,
            "ledger": span.tip.ledger,
            "friendbot": info.friendbot_url is not None,
        }

    async def fund(self, network: Network, address: str) -> None:
        ledger.public_key(address)
        url = (await self._connect(network).identify()).friendbot_url
        if url is None or not _is_web_address(url):
            raise Refused(f"{network['name']} has no friendbot. Send lumens to the address instead.")
        try:
            status, _ = await self._http.get(
                f"{url}{'&' if '?' in url else '?'}{urlencode({'addr': address})}"
            )
        except OSError:
            raise Refused("Friendbot did not answer.") from None
        if status != 200:
            hint = " The account may be funded already." if status == 400 else ""
            raise Refused(f"Friendbot answered with HTTP {status}.{hint}")

    async def accept_reset(self, network: Network) -> None:
        try:
            await self._connect(network).accept_reset()
        except StorageFailed as error:
            raise Refused(f"The reset could not be recorded: {error}") from None

    def _connect(self, network: Network, retries: int = 0) -> Node:
        return Node(network, Rpc(self._http, network["url"], retries), self._storage, self._clock)

    async def _identified(self, network: Network) -> Node:
        """A node with no memory, so that the operator always sees the network as it is now."""
        node = self._connect(network)
        await node.identify()
        return node

    async def _opened(self) -> Desk:
        return self._desk or await self._opening.get("journal", self._load)

    async def _load(self) -> Desk:
        journal = Journal(self._storage)
        entries = await journal.load()
        self._desk = Desk(
            keys=self._keys,
            clock=self._clock,
            journal=journal,
            spending=fees.Spending(self._clock, await self._storage.read("accounts")),
            specs=self._specs,
            channel_keys=self._channel_keys,
            connect=lambda network: self._connect(network, UNATTENDED_RETRIES),
        )
        for entry in entries:
            run = self._runs[entry.call["id"]] = Run(self._desk, entry, self._report)
            run.reload()
        return self._desk

    def _begin(self, desk: Desk, call: Call) -> Run:
        preparation = self._preparations.get(call["id"])
        if preparation and preparation.claim(call):
            del self._preparations[call["id"]]
            run = Run(desk, preparation.entry, self._report)
            run.take_over(preparation)
        else:
            run = Run(desk, Entry(call), self._report)
        self._runs[call["id"]] = run
        return run

    async def _forget(self, run: Run) -> None:
        assert self._desk is not None
        del self._runs[run.entry.call["id"]]
        dropped = self._desk.journal.drop(run.entry.call["id"])
        run.release()
        await asyncio.wait([dropped])


def _is_web_address(url: str) -> bool:
    return url.lower().startswith(("https://", "http://"))

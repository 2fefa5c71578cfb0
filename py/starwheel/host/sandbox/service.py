"""The sandbox as the server sees it: built and started in the background, and stopped cleanly."""

import asyncio
import contextlib
import logging
import sqlite3
from pathlib import Path
from typing import Literal, Self

from starwheel.errors import Refused
from starwheel.host.sandbox import genesis, rpc
from starwheel.host.sandbox.build import ensure_engine
from starwheel.host.sandbox.engine import Engine, Json
from starwheel.host.sandbox.friendbot import Friendbot
from starwheel.host.sandbox.network import Network
from starwheel.host.sandbox.params import INTERNAL_ERROR, RpcError
from starwheel.host.sandbox.settings import BASE_FEE, PASSPHRASE, Prices, Settings
from starwheel.host.sandbox.store import Store

log = logging.getLogger(__name__)

State = Literal["building", "ready", "failed"]


class Sandbox:
    def __init__(
        self,
        state_file: Path,
        cache_dir: Path,
        *,
        ledger_seconds: float = 5.0,
        friendbot_url: str,
        settings: Settings = Settings(),  # noqa: B008 (it is frozen)
    ) -> None:
        if not 0 < ledger_seconds <= 3600:
            raise Refused("The time between ledgers must be above 0 and at most 3,600 seconds.")
        self._state_file = state_file
        self._cache_dir = cache_dir
        self._ledger_seconds = ledger_seconds
        self.friendbot_url = friendbot_url
        self._settings = settings
        self._state: State = "building"
        self._detail = "The sandbox is starting."
        self._settled = asyncio.Event()
        self._network: Network
        self._methods: rpc.Methods
        self._friendbot: Friendbot

    async def __aenter__(self) -> Self:
        self._task = asyncio.create_task(self._run())
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._state, self._detail = "failed", "The sandbox has stopped."
        self._settled.set()
        self._task.cancel()
        await asyncio.wait([self._task])

    async def ready(self) -> None:
        await self._settled.wait()
        if self._state != "ready":
            raise Refused(self._detail)

    def describe(self) -> Json:
        return {
            "state": self._state,
            "detail": self._detail,
            "passphrase": PASSPHRASE,
            "operator_seed": genesis.OPERATOR.secret,
            "operator_address": genesis.OPERATOR.public_key,
            "aliases": {"meter": genesis.METER, "native": genesis.NATIVE, "usd": genesis.USD},
        }

    async def rpc(self, body: bytes) -> Json:
        return await rpc.respond(body, self._call)

    async def fund(self, address: str) -> Json:
        if self._state != "ready":
            raise Refused(self._detail)
        return await self._friendbot.fund(address)

    async def friendbot(self, address: str) -> tuple[int, Json]:
        """`fund` over HTTP: the status and the body. A refusal is an RFC 7807 problem, as friendbot's is."""
        try:
            return 200, await self.fund(address)
        except Refused as refusal:
            return 400, {"type": "about:blank", "title": "Bad Request", "status": 400, "detail": str(refusal)}

    def surge(self, soroban: int = BASE_FEE, *, classic: int = BASE_FEE) -> None:
        """Act as if ledgers were full at these prices, in stroops an operation. The defaults end a surge."""
        if self._state != "ready":
            raise Refused(self._detail)
        if min(soroban, classic) < BASE_FEE:
            raise Refused(f"A clearing price is at least the base fee, {BASE_FEE} stroops.")
        self._network.prices = Prices(soroban, classic)

    async def _call(self, method: str, params: Json) -> Json:
        if self._state != "ready":
            raise RpcError(INTERNAL_ERROR, self._detail)
        return await self._methods.call(method, params)

    def _report(self, state: State, detail: str) -> None:
        self._state, self._detail = state, detail
        log.log(logging.ERROR if state == "failed" else logging.INFO, detail)
        if state != "building":
            self._settled.set()

    async def _run(self) -> None:
        try:
            await self._serve()
        except Refused as refusal:
            self._report("failed", str(refusal))
        except sqlite3.Error as error:
            advice = "If the disk has room, move that file away to start a new sandbox."
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                advice = "Another Starwheel is running on it: stop that one first."
            self._report("failed", f"The sandbox cannot use {self._state_file} ({error}). {advice}")
        except Exception as error:
            log.exception("The sandbox met a fault.")
            self._report("failed", f"The sandbox stopped ({error}). Start Starwheel again.")

    async def _serve(self) -> None:
        async with contextlib.AsyncExitStack() as stack:
            store = Store(self._state_file, self._settings.retention)
            stack.callback(store.close)
            program = await ensure_engine(self._cache_dir, lambda detail: self._report("building", detail))
            engine = Engine(program, self._settings)
            stack.push_async_callback(engine.close)
            network = Network(store, engine, self._settings, self._ledger_seconds)
            await genesis.establish(network)
            self._network = network
            self._methods = rpc.Methods(network, self.friendbot_url)
            self._friendbot = Friendbot(network)
            stack.callback(self._friendbot.refuse_all, "The sandbox has stopped.")
            self._report("ready", "The sandbox is ready.")
            await self._close_ledgers(network)

    async def _close_ledgers(self, network: Network) -> None:
        clock = asyncio.get_running_loop().time
        due = clock() + self._ledger_seconds
        while True:
            await asyncio.sleep(due - clock())
            # Counted from now, so that a stall is followed by one late ledger and not by a burst.
            due = clock() + self._ledger_seconds
            self._friendbot.before_close()
            await network.close_ledger()
            self._friendbot.after_close()

"""The page's end of the Soroban worker. One that dies is replaced, and its requests are sent again."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import js
from pyodide.ffi import JsException, create_proxy

from starwheel.api.replies import Reply, result_of
from starwheel.browser.locks import SUBMITTER_LOCK, until_free
from starwheel.browser.reach import reach
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import background, js_object
from starwheel.model.call import Endpoint, Journaled, Lookup, Order, Outcome, Progress
from starwheel.model.codec import from_data, to_data
from starwheel.model.events import EventFilter, EventPage, Ledgers
from starwheel.model.ids import CallId
from starwheel.model.readings import Account, Answer, Approval, Channels, Holding, Server, Simulation
from starwheel.model.reasons import Fault, Problem, Reason, reason_of
from starwheel.model.tables import DailySpending
from starwheel.model.tokens import Token
from starwheel.monitoring.ports import Inspecting
from starwheel.ports import new_future
from starwheel.scheduler.ports import Submitting
from starwheel.timing.timers import Timers

_REBOOT_MS = 1_000

log = logging.getLogger(__name__)


class SorobanClient(Submitting, Inspecting):
    """A request made while there is no worker waits for the next."""

    _report: Callable[[Progress], None]  # From `open`, before which there is no progress.

    def __init__(self, timers: Timers, on_problem: Callable[[Reason | None], None]) -> None:
        self.ready = False
        self._timers = timers
        self._on_problem = on_problem
        self._worker: Any = None
        self._closed = False
        self._keys: dict[str, Any] = {}
        self._journal: asyncio.Future[list[Journaled]] | None = None  # Set once this tab leads.
        self._serials = itertools.count()
        self._replies: dict[int, asyncio.Future[Reply]] = {}
        self._unanswered: dict[int, tuple[str, list[Any]]] = {}
        self._submits: dict[CallId, list[Any]] = {}  # The arguments of each unanswered submit.
        self._on_message = create_proxy(self._hear)
        self._on_error = create_proxy(lambda event: self._replace(event.target, event.message))

    def start(self) -> None:
        if not self._closed:
            background(self._boot())

    def set_keys(self, keys: dict[str, Any]) -> None:
        """Every unlocked CryptoKey, by its address."""
        self._keys = keys
        if self._worker:
            self._worker.postMessage(js_object(**keys))

    # Submitting

    def open(self, report: Callable[[Progress], None]) -> Awaitable[list[Journaled]]:
        self._report = report
        self._journal = new_future()
        if self.ready:
            background(self._open_journal(self._worker))
        return self._journal

    async def submit(self, order: Order, withdrawn: bool) -> Outcome:
        args = self._submits[order.id] = [order, withdrawn]
        try:
            outcome = from_data(await self._ask("submit", args), Outcome)
        except (Refused, StorageFailed) as error:  # A fault of ours: it may be out, for all we know.
            outcome = Outcome("unknown", cause=reason_of(error))
        self._submits.pop(order.id, None)
        return outcome

    def amend(self, order: Order) -> None:
        if args := self._submits.get(order.id):  # For the worker's successor, should it need one.
            args[0] = args[0].with_limits(order)
        self._tell("amend", order)

    def prepare(self, order: Order) -> None:
        self._tell("prepare", order)

    def discard(self, call_id: CallId) -> None:
        self._tell("discard", call_id)

    def withdraw(self, call_id: CallId) -> None:
        if call_id in self._submits:
            self._submits[call_id][1] = True  # For the worker's successor, should it need one.
        self._tell("withdraw", call_id)

    def acknowledge(self, call_id: CallId) -> None:
        background(self._ask("acknowledge", [call_id]))  # Asked, so that a new worker hears it too.

    def redirect(self, network: Endpoint) -> None:
        for args in self._submits.values():
            if args[0].network.name == network.name:
                args[0] = replace(args[0], network=network)
        self._tell("redirect", network)

    def count_spent(self, payer: str, day: DailySpending) -> None:
        if self.ready:  # At once, so that it is ahead of any call that follows.
            self._post(None, "count_spent", [payer, day])
        else:
            background(self._ask("count_spent", [payer, day]))

    async def close(self) -> None:
        """End the worker for good. Every request is cancelled, an inspection too."""
        self._closed = True
        if self._worker:
            self._end_worker()
        for waiting in (*self._replies.values(), self._journal):
            if waiting:
                waiting.cancel()

    # Inspecting

    async def dry_run(self, order: Order) -> Simulation:
        return from_data(await self._ask("dry_run", [order]), Simulation)

    async def read(self, lookup: Lookup) -> Answer:
        return from_data(await self._ask("read", [lookup]), Answer)

    async def describe(self, network: Endpoint, contract: str) -> dict[str, Any]:
        return from_data(await self._ask("describe", [network, contract]), dict[str, Any])

    async def ledgers(self, network: Endpoint) -> Ledgers:
        return from_data(await self._ask("ledgers", [network]), Ledgers)

    async def check_events(self, network: Endpoint, wanted: EventFilter, fields: list[str]) -> None:
        await self._ask("check_events", [network, wanted, fields])

    async def events(self, network: Endpoint, wanted: list[EventFilter], after: str) -> EventPage:
        return from_data(await self._ask("events", [network, wanted, after]), EventPage)

    async def account(self, network: Endpoint, address: str) -> Account:
        return from_data(await self._ask("account", [network, address]), Account)

    async def token(self, network: Endpoint, contract: str) -> Token | None:
        found = await self._ask("token", [network, contract])
        return from_data(found, Token) if found else None

    async def holding(self, network: Endpoint, contract: str, holder: str, signer: str) -> Holding:
        return from_data(await self._ask("holding", [network, contract, holder, signer]), Holding)

    async def receivers(
        self, network: Endpoint, contract: str, holder: str, signer: str, sums: list[tuple[str, int]]
    ) -> dict[int, Reason]:
        found = await self._ask("receivers", [network, contract, holder, signer, sums])
        return from_data(found, dict[int, Reason])

    async def approval(
        self, network: Endpoint, contract: str, holder: str, spender: str, units: int, until: int
    ) -> Approval:
        found = await self._ask("approval", [network, contract, holder, spender, units, until])
        return from_data(found, Approval)

    async def channels(self, network: Endpoint, address: str) -> Channels:
        return from_data(await self._ask("channels", [network, address]), Channels)

    async def probe(self, url: str) -> Server:
        try:
            return from_data(await self._ask("probe", [url]), Server)
        except Refused as refusal:
            # Only a page can find out which, and so the worker has named both.
            is_unclear = reason_of(refusal).code is Fault.RPC_SILENT_OR_CLOSED
            if is_unclear and (answer := await reach(url)) != "unknown":
                raise Refused(Fault.RPC_CLOSED_TO_PAGE() if answer else Fault.RPC_SILENT()) from None
            raise

    async def fund(self, network: Endpoint, address: str) -> None:
        await self._ask("fund", [network, address])

    async def accept_reset(self, network: Endpoint) -> None:
        await self._ask("accept_reset", [network])

    # Messages

    async def _ask(self, method: str, args: list[Any]) -> Any:
        serial = next(self._serials)
        self._unanswered[serial] = (method, args)
        if self.ready:
            self._post(serial, method, args)
        return await self._result(serial)

    def _tell(self, method: str, argument: object) -> None:
        """Lost if there is no worker, which `_open_journal` makes good."""
        if self.ready:
            self._post(None, method, [argument])

    def _post(self, serial: int | None, method: str, args: list[Any]) -> None:
        self._worker.postMessage(json.dumps([serial, method, [to_data(arg) for arg in args]]))

    async def _result(self, serial: int) -> Any:
        reply = self._replies[serial] = new_future()
        if self._closed:
            reply.cancel()
        return result_of(await reply)

    def _hear(self, event: Any) -> None:
        message = json.loads(event.data)
        if "progress" in message:
            self._report(from_data(message["progress"], Progress))
            return
        self._unanswered.pop(message["serial"], None)
        reply = self._replies.pop(message["serial"])
        if not reply.cancelled():
            reply.set_result(message)

    # The worker's life

    async def _boot(self) -> None:
        worker = js.starwheel.sorobanWorker = js.starwheel.startWorker("soroban")
        try:
            await worker.ready
        except JsException as error:
            self._worker = worker
            self._replace(worker, error.message)
            return
        self._worker = worker
        if self._closed:
            self._end_worker()
            return
        worker.onmessage, worker.onerror = self._on_message, self._on_error
        self.set_keys(self._keys)
        if self._journal and not await self._open_journal(worker):
            return
        self.ready = True
        self._on_problem(None)
        for serial, (method, args) in self._unanswered.items():
            self._post(serial, method, args)

    async def _open_journal(self, worker: Any) -> bool:
        assert self._journal
        serial = next(self._serials)
        self._post(serial, "open", [])
        try:
            journal = from_data(await self._result(serial), list[Journaled])
        except (Refused, StorageFailed) as error:
            self._replace(worker, str(error))
            return False
        if worker != self._worker:  # It was ended just after its reply.
            return False
        background(self._await_death(worker))
        if not self._journal.done():
            self._journal.set_result(journal)
            return True
        for found in journal:  # What the page does not wait for must give up its account.
            if found.order.id not in self._submits:
                self._post(None, "discard", [found.order.id])
        return True

    async def _await_death(self, worker: Any) -> None:
        """A worker that is ended from outside raises no event, but it does let go of its lock."""
        await until_free(SUBMITTER_LOCK)
        self._replace(worker, "it was ended")

    def _replace(self, worker: Any, cause: str) -> None:
        if worker != self._worker:
            return
        self._end_worker()
        if not self._closed:
            log.error("The Soroban worker stopped: %s", cause)
            self._on_problem(Problem.WORKER_STOPPED(error=cause))
            self._timers.after(_REBOOT_MS, self.start)

    def _end_worker(self) -> None:
        self._worker.onmessage = self._worker.onerror = None
        self._worker.terminate()
        self._worker, self.ready = None, False

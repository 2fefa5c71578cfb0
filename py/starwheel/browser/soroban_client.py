"""The page's end of the Soroban worker. One that dies is replaced, and its requests are sent again."""

import asyncio
import itertools
import json
import logging
from collections.abc import Awaitable, Callable
from typing import Any

import js
from pyodide.ffi import JsException, create_proxy

from starwheel.browser.interop import SUBMITTER_LOCK, background, js_object, new_future, until_free
from starwheel.browser.replies import result_of
from starwheel.calls import Call, Journaled, Network, Outcome, Progress
from starwheel.errors import Refused, StorageFailed
from starwheel.timing.timers import Timers

_REBOOT_MS = 1_000

log = logging.getLogger(__name__)


class SorobanClient:
    def __init__(self, timers: Timers, on_problem: Callable[[str | None], None]) -> None:
        self.on_progress: Callable[[Progress], None] = lambda progress: None
        self.ready = False
        self._timers = timers
        self._on_problem = on_problem
        self._worker: Any = None
        self._keys: dict[str, Any] = {}
        self._journal: asyncio.Future[list[Journaled]] | None = None  # Set once this tab leads.
        self._serials = itertools.count()
        self._replies: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._unanswered: dict[int, tuple[str, list[Any]]] = {}
        self._submits: dict[str, list[Any]] = {}  # The arguments of each unanswered submit, by call id.
        self._on_message = create_proxy(self._hear)
        self._on_error = create_proxy(lambda event: self._replace(event.target, event.message))

    def start(self) -> None:
        background(self._boot())

    def set_keys(self, keys: dict[str, Any]) -> None:
        self._keys = keys
        if self._worker:
            self._worker.postMessage(js_object(**keys))

    async def ask(self, method: str, *args: Any) -> Any:
        """Call a method of `starwheel.soroban.service.Service`, once the worker is ready."""
        return await self._ask(method, list(args))

    # `Submitter`

    def open(self) -> Awaitable[list[Journaled]]:
        self._journal = new_future()
        if self.ready:
            background(self._open_journal(self._worker))
        return self._journal

    async def submit(self, call: Call, withdrawn: bool) -> Outcome:
        args = self._submits[call["id"]] = [call, withdrawn]
        try:
            outcome: Outcome = await self._ask("submit", args)
        except (Refused, StorageFailed) as error:  # A fault of ours: it may be out, for all we know.
            outcome = {"status": "unknown", "fee": 0, "cause": str(error)}
        del self._submits[call["id"]]
        return outcome

    def prepare(self, call: Call) -> None:
        self._tell("prepare", call)

    def discard(self, call_id: str) -> None:
        self._tell("discard", call_id)

    def withdraw(self, call_id: str) -> None:
        if call_id in self._submits:
            self._submits[call_id][1] = True  # For the worker's successor, should it need one.
        self._tell("withdraw", call_id)

    def acknowledge(self, call_id: str) -> None:
        background(self.ask("acknowledge", call_id))  # Asked, so that a new worker hears it too.

    def redirect(self, network: Network) -> None:
        for call, _ in self._submits.values():
            if call["network"]["name"] == network["name"]:
                call["network"] = network
        self._tell("redirect", network)

    async def _ask(self, method: str, args: list[Any]) -> Any:
        serial = next(self._serials)
        self._unanswered[serial] = (method, args)
        if self.ready:
            return await self._request(serial, method, args)
        return result_of(await self._reply(serial))

    async def _request(self, serial: int, method: str, args: list[Any]) -> Any:
        self._worker.postMessage(json.dumps([serial, method, args]))
        return result_of(await self._reply(serial))

    def _reply(self, serial: int) -> "asyncio.Future[dict[str, Any]]":
        reply = self._replies[serial] = new_future()
        return reply

    def _tell(self, method: str, argument: Any) -> None:
        """Lost if there is no worker, which `_open_journal` makes good."""
        if self.ready:
            self._worker.postMessage(json.dumps([None, method, [argument]]))

    def _hear(self, event: Any) -> None:
        message = json.loads(event.data)
        if "progress" in message:
            self.on_progress(message["progress"])
            return
        self._unanswered.pop(message["serial"], None)
        reply = self._replies.pop(message["serial"])
        if not reply.cancelled():
            reply.set_result(message)

    async def _boot(self) -> None:
        worker = js.starwheel.sorobanWorker = js.starwheel.startWorker("soroban")
        try:
            await worker.ready
        except JsException as error:
            self._worker = worker
            self._replace(worker, error.message)
            return
        self._worker = worker
        worker.onmessage, worker.onerror = self._on_message, self._on_error
        self.set_keys(self._keys)
        if self._journal and not await self._open_journal(worker):
            return
        self.ready = True
        self._on_problem(None)
        for serial, (method, args) in self._unanswered.items():
            worker.postMessage(json.dumps([serial, method, args]))

    async def _open_journal(self, worker: Any) -> bool:
        assert self._journal
        try:
            journal: list[Journaled] = await self._request(next(self._serials), "open", [])
        except (Refused, StorageFailed) as error:
            self._replace(worker, str(error))
            return False
        background(self._await_death(worker))
        if not self._journal.done():
            self._journal.set_result(journal)
            return True
        for found in journal:  # What the page does not wait for must give up its account.
            if found["call"]["id"] not in self._submits:
                worker.postMessage(json.dumps([None, "discard", [found["call"]["id"]]]))
        return True

    async def _await_death(self, worker: Any) -> None:
        """A worker that is ended from outside raises no event, but it does let go of its lock."""
        await until_free(SUBMITTER_LOCK)
        self._replace(worker, "it was ended")

    def _replace(self, worker: Any, cause: str) -> None:
        if worker != self._worker:
            return
        log.error("The Soroban worker stopped: %s", cause)
        self._on_problem(
            f"Contract calls are waiting: the Soroban worker stopped ({cause}). Starting another."
        )
        worker.onmessage = worker.onerror = None
        worker.terminate()
        self._worker, self.ready = None, False
        self._timers.after(_REBOOT_MS, self.start)

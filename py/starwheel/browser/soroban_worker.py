"""The Soroban worker: the submitter and the inspector on the browser's HTTP, WebCrypto and IndexedDB.

The page posts `[serial, method, arguments]` as JSON, with no serial if it wants no reply, or else its keys.
"""

import asyncio
import gc
import json
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

import js

from starwheel.api.replies import reply_to
from starwheel.browser import webcrypto
from starwheel.browser.database import Database
from starwheel.browser.locks import SUBMITTER_LOCK, hold_lock
from starwheel.browser.rpc_http import WorkerHttp
from starwheel.interop import background, listen, now
from starwheel.model.actions import Invoke
from starwheel.model.call import Endpoint, Journaled, Lookup, Order, Outcome, Progress
from starwheel.model.codec import from_data, to_data
from starwheel.model.events import EventFilter
from starwheel.model.ids import CallId, Due, JobId, RunId
from starwheel.model.reasons import Stage
from starwheel.model.tables import DailySpending
from starwheel.soroban.inspector import Inspector
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.rpc.replies import Close
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.submitter import Submitter

if TYPE_CHECKING:  # The worker would start later for loading these packages.
    from starwheel.monitoring.ports import Inspecting
    from starwheel.scheduler.ports import Submitting

#: What the page may ask for, by name, each with the types of its arguments.
Methods = dict[str, tuple[Callable[..., object], list[type]]]

_BURST_S = 0.1


class WorkerKeys:
    def __init__(self) -> None:
        self.from_page: dict[str, Any] = {}
        self._derived: dict[str, Any] = {}

    async def sign(self, address: str, payload: bytes) -> bytes:
        key = self.from_page.get(address) or self._derived.get(address)
        if key is None:
            raise KeyUnavailable
        return await webcrypto.sign(key, payload)

    async def adopt(self, seed: bytes) -> str:
        address, self._derived[address] = await webcrypto.import_seed(seed)
        return address


async def serve() -> None:
    http, keys = WorkerHttp(js.postJson), WorkerKeys()
    # The page has a connection of its own, on which it hears of both and tells the operator.
    database = await Database.open(blocked=lambda: None, superseded=lambda: None)
    methods = _offered(Submitter(http, keys, database, now), Inspector(http, keys, database, now))

    async def call(name: str, args: list[Any]) -> Any:
        method, kinds = methods[name]
        result = method(*(from_data(arg, kind) for arg, kind in zip(args, kinds, strict=True)))
        return to_data(await result) if isinstance(result, Awaitable) else None

    async def answer(serial: int | None, name: str, args: list[Any]) -> None:
        reply = await reply_to(lambda: call(name, args))
        if serial is not None:
            _post(serial=serial, **reply)

    def hear(event: Any) -> None:
        if isinstance(data := event.data, str):
            serial, name, args = json.loads(data)
            if name == "submit":
                _put_off_collections()
            background(answer(serial, name, args))
        else:
            keys.from_page = dict(js.Object.entries(data))

    listen(js.self, "message", hear)
    js.postMessage("ready")
    # The page goes on meanwhile, and no message of its is heard until this is done.
    _warm_codec()
    gc.freeze()  # A collection that walked all of stellar-sdk would make a send late.


def _offered(submitter: "Submitting", inspector: "Inspecting") -> Methods:
    """The two ports. To close the submitter, the page ends the worker."""

    async def open_journal() -> list[Journaled]:
        await hold_lock(SUBMITTER_LOCK)  # The last leader's worker may outlive its page for a moment.
        return await submitter.open(lambda progress: _post(progress=to_data(progress)))

    return {
        "open": (open_journal, []),
        "submit": (submitter.submit, [Order, bool]),
        "amend": (submitter.amend, [Order]),
        "prepare": (submitter.prepare, [Order]),
        "discard": (submitter.discard, [CallId]),
        "withdraw": (submitter.withdraw, [CallId]),
        "acknowledge": (submitter.acknowledge, [CallId]),
        "redirect": (submitter.redirect, [Endpoint]),
        "count_spent": (submitter.count_spent, [str, DailySpending]),
        "dry_run": (inspector.dry_run, [Order]),
        "read": (inspector.read, [Lookup]),
        "describe": (inspector.describe, [Endpoint, str]),
        "ledgers": (inspector.ledgers, [Endpoint]),
        "check_events": (inspector.check_events, [Endpoint, EventFilter, list[str]]),
        "events": (inspector.events, [Endpoint, list[EventFilter], str]),
        "account": (inspector.account, [Endpoint, str]),
        "token": (inspector.token, [Endpoint, str]),
        "holding": (inspector.holding, [Endpoint, str, str, str]),
        "receivers": (inspector.receivers, [Endpoint, str, str, str, list[tuple[str, int]]]),
        "approval": (inspector.approval, [Endpoint, str, str, str, int, int]),
        "channels": (inspector.channels, [Endpoint, str]),
        "probe": (inspector.probe, [str]),
        "fund": (inspector.fund, [Endpoint, str]),
        "accept_reset": (inspector.accept_reset, [Endpoint]),
    }


def _put_off_collections() -> None:
    """A burst of sends allocates just enough to bring one on, which would hold up the rest."""
    if gc.isenabled():
        gc.disable()
        asyncio.get_running_loop().call_later(_BURST_S, gc.enable)


def _warm_codec() -> None:
    """cattrs compiles a type's functions on their first use, which would make the first send late."""
    call_id = CallId(RunId(JobId(0), Due(0)))
    order = Order(call_id, Invoke("", ""), Endpoint("", "", ""), "", due=0, max_fee=0, daily_budget=0)
    attempt = Attempt("", [], 0, "", 0, 0, 0, 0, 0, final=True, value=None)
    outcome = Outcome("succeeded")
    for read_and_written in (order, Close(0, 0)):
        from_data(to_data(read_and_written), type(read_and_written))
    entry = Entry(order, attempt=attempt, outcome=outcome)
    for written in (entry, outcome, Progress(call_id, Stage.SENT()), DailySpending(0, 0)):
        to_data(written)


def _post(**message: Any) -> None:
    js.postMessage(json.dumps(message))

"""Several tabs: the one that holds a Web Lock leads, and the others mirror it and send it their commands."""

import asyncio
import itertools
import json
import os
from collections.abc import Awaitable, Callable
from typing import Any

import js

from starwheel.browser.interop import background, hold_lock, listen, new_future, until_free
from starwheel.browser.replies import reply_to, result_of
from starwheel.jobs.store import Store
from starwheel.ports import Change, Storage

_LEADER_LOCK = "starwheel-leader"
_FOLLOWER_LOCK = "starwheel-follower-"
_LEADER_CHANGED = "The leading tab closed just then. Check whether this took effect, and try again if not."

Execute = Callable[[str, dict[str, Any]], Awaitable[Any]]


class Tabs:
    def __init__(self, store: Store, storage: Storage) -> None:
        self.leading = False
        self.alone = True  # No other tab could take over from this one.
        self._store = store
        self._storage = storage
        self._id = os.urandom(8).hex()
        self._leader = ""
        self._led = asyncio.Event()  # Some tab, this one or another, takes commands.
        self._execute: Execute | None = None
        self._serials = itertools.count()
        self._replies: dict[int, asyncio.Future[dict[str, Any]]] = {}
        self._mirroring: asyncio.Task[None] | None = None
        self._unapplied: list[Change] | None = None  # Gathered while the mirror is loading.
        self._problems: dict[str, str] = {}
        self._channel = js.BroadcastChannel.new("starwheel")

    async def wait_to_lead(self) -> None:
        listen(self._channel, "message", lambda event: self._hear(json.loads(event.data)))
        # Holding a lock also keeps the browser from freezing a tab, which could then not take over.
        stop_following = await hold_lock(_FOLLOWER_LOCK + self._id)
        self._send(kind="hello")
        await hold_lock(_LEADER_LOCK)
        stop_following()
        self.leading = True
        self._change_leader(self._id)
        self._store.problems = {
            key: text for key, text in self._store.problems.items() if key not in self._problems
        }

    def lead(self, execute: Execute) -> None:
        self._execute = execute
        self._store.subscribe(self._share_problems)
        self._led.set()
        self._introduce()

    @property
    def following(self) -> bool:
        return self._led.is_set() and not self.leading

    def publish(self, changes: list[Change]) -> None:
        self._send(kind="changes", changes=changes)

    async def command(self, name: str, params: dict[str, Any]) -> Any:
        await self._led.wait()
        if self._execute:
            return await self._execute(name, params)
        serial = next(self._serials)
        reply = self._replies[serial] = new_future()
        self._send(kind="command", to=self._leader, serial=serial, name=name, params=params)
        return result_of(await reply)

    def _send(self, **message: Any) -> None:
        self._channel.postMessage(json.dumps({"from": self._id, **message}))

    def _hear(self, message: dict[str, Any]) -> None:
        if message.get("to", self._id) != self._id:
            return
        match message["kind"]:
            case "hello" if self._execute:
                self._introduce()
            case "command":
                background(self._obey(message))
            case "leader" if not self.leading and message["from"] != self._leader:
                self._change_leader(message["from"])
                self._unapplied = message["page_only"]
                self._adopt_problems(message["problems"])
                self._mirroring = asyncio.ensure_future(self._mirror())
            case "changes" if message["from"] == self._leader and self._unapplied is not None:
                self._unapplied += message["changes"]
            case "changes" if message["from"] == self._leader:
                self._store.replay(message["changes"])
            case "problems" if message["from"] == self._leader:
                self._adopt_problems(message["problems"])
            case "reply" if (reply := self._replies.pop(message["serial"], None)) and not reply.cancelled():
                reply.set_result(message)

    # The leader

    def _introduce(self) -> None:
        keys = [str(job.id) for job in self._store.jobs.values() if job.page_only]
        page_only = [("jobs", key, self._store.encode("jobs", key)) for key in keys]
        self._send(kind="leader", page_only=page_only, problems=self._store.problems)
        if self.alone:
            background(self._await_solitude())

    async def _await_solitude(self) -> None:
        """Kept up to date, because a closing page cannot wait for an answer."""
        self.alone = False
        while others := [
            lock.name
            for lock in (await js.navigator.locks.query()).held
            if lock.name.startswith(_FOLLOWER_LOCK)
        ]:
            await until_free(others[0])
        self.alone = True

    def _share_problems(self) -> None:
        if self._store.problems is not self._problems:
            self._problems = self._store.problems
            self._send(kind="problems", problems=self._problems)

    async def _obey(self, message: dict[str, Any]) -> None:
        reply = await reply_to(lambda: self.command(message["name"], message["params"]))
        self._send(kind="reply", to=message["from"], serial=message["serial"], **reply)

    # A follower

    def _change_leader(self, leader: str) -> None:
        """A command that the last leader did not answer is never sent again: it may have been carried out."""
        self._leader = leader
        self._led.clear()
        if self._mirroring:
            self._mirroring.cancel()
        while self._replies:
            if not (reply := self._replies.popitem()[1]).cancelled():
                reply.set_result({"refused": _LEADER_CHANGED, "field": ""})

    async def _mirror(self) -> None:
        """Whatever storage gave, replaying every commit since the reading began brings it up to date."""
        await self._store.load(self._storage)
        await self._store.load_history(self._storage)
        unapplied, self._unapplied = self._unapplied, None
        self._led.set()
        self._store.replay(unapplied or [])

    def _adopt_problems(self, problems: dict[str, str]) -> None:
        for source in self._problems | problems:
            self._store.set_problem(source, problems.get(source))
        self._problems = problems

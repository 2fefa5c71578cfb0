"""The virtual world with the service's own wiring, wheel and SQLite in place of a page's."""

import asyncio
import json
import sqlite3
from dataclasses import replace
from types import SimpleNamespace

from starwheel import strkeys
from starwheel.api.commands import ApplyJobs
from starwheel.api.requests import read_request
from starwheel.apps.registry import Apps
from starwheel.model.declaration import Declaration
from starwheel.service.config import Config
from starwheel.service.home import Service, Surroundings
from starwheel.service.outbound import SANDBOX_URL
from starwheel.service.sqlite import Sqlite
from starwheel.service.storage import ThreadedStorage
from support.networked import NetworkedWorld
from support.world import Storage, World

FILE = "/etc/jobs.json"


def applying(jobs, **options) -> ApplyJobs:
    return read_request("apply", json.loads(json.dumps({"file": FILE, "jobs": jobs, **options})))


class InAService:
    """Mixed into a world. `declaration` plays --config, and `jobs` --jobs."""

    declaration = Declaration()
    jobs = None

    def __init__(self, *args, **options):
        super().__init__(*args, **options)
        self.waiting = set()

    async def load(self, unlocked=None):
        self.crash()
        if not self.tables:
            self.database = Sqlite(":memory:")
        self.page = Process(self)
        await self.page.start(frozenset([self.operator] if unlocked is None else unlocked))
        await self.run(0)
        return self.page

    async def stop(self):
        """As on SIGTERM."""
        stopping = asyncio.ensure_future(self.page.stop())
        while not (stopping.done() or self.page.dead):
            await self.run(100)
        self.crash()

    async def apply(self, jobs, **options):
        """What is said of each difference."""
        self.differences = await self.send(applying(jobs, **options))
        await self.run(0)
        return [difference.said.code for difference in self.differences]

    async def set_alerts(self, heartbeat_url, webhook_url):
        self.declaration = replace(self.declaration, heartbeat=heartbeat_url, webhook=webhook_url)
        await self.load()

    def named(self, name):
        return next((job for job in self.page.state.listed() if job.definition.name == name), None)


class ServiceWorld(InAService, World):
    pass


class NetworkedServiceWorld(InAService, NetworkedWorld):
    def set_outage(self, down):
        super().set_outage(down)
        self.down = {SANDBOX_URL} if down else set()


class Process(Service):
    """Stands where a `Page` does."""

    def __init__(self, world):
        self.world, self.dead, self.apps = world, False, Apps()
        self.storage = _Storage(self)
        self.submitter = world.submitter_for(self)
        about = {
            "operator_seed": strkeys.encode("S", bytes(32)),
            "operator_address": world.operator,
            "passphrase": world.network.passphrase,
            "aliases": world.aliases,
        }
        sandbox = SimpleNamespace(describe=lambda: about)
        config = Config(world.declaration)
        super().__init__(
            Surroundings(self.storage, None, config, self.apps, sandbox=sandbox, clock=world.now)
        )
        wake = self.timekeeping.wake
        self.wake = self.timekeeping.wake = lambda: self.dead or wake()

    async def start(self, unlocked):
        world = self.world
        world.handlers(self.apps)
        self.keys.addresses = unlocked
        await self._open()
        if not world.beats:
            self.leader._heartbeat = SimpleNamespace(start=lambda: None, wake=lambda: None)
        await super().start(None if world.jobs is None else applying(world.jobs))

    def _adapters(self):
        outside = self.world.outside
        return replace(super()._adapters(), submitter=self.submitter, inspector=outside, messenger=outside)


class _Storage(ThreadedStorage):
    """Its thread's work is done in turns of the virtual loop, where the world's faults strike."""

    def __init__(self, process):
        self.failing = False
        self._process = process
        self._mirror = Storage(process)  # For the checkers, which read the world's tables.
        database = process.world.database
        reads = {name: getattr(database, name) for name in ("read", "get", "scan", "count")}
        super().__init__(SimpleNamespace(**reads, write=self._write))

    def _run(self, work):
        future = self._loop.create_future()
        self._process.world.waiting.add(future)  # Or the tasks of a dead process would be collected, and run.
        future.add_done_callback(self._process.world.waiting.discard)

        def do():
            if self._process.dead or future.cancelled():
                return
            try:
                result = work()
            except sqlite3.Error as error:
                future.set_exception(error)
            else:
                if not self._process.dead:
                    future.set_result(result)

        self._loop.call_soon(do)
        return future

    def _write(self, changes):
        world = self._process.world
        world.writes += 1
        number, commits = world.crash_at_write or (None, True)
        self._process.dead = number == world.writes
        if self.failing and not self._process.dead:
            raise sqlite3.OperationalError("database or disk is full")
        if commits or not self._process.dead:
            world.database.write(changes)
            self._mirror.apply(changes)

"""The real scheduler in a virtual world, which outlives the pages that run in it."""

import asyncio
import functools
import json
import logging
from collections import Counter, defaultdict

from starwheel import strkeys
from starwheel.jobs.apps import Apps
from starwheel.jobs.commands import Commands
from starwheel.jobs.engine import Engine
from starwheel.jobs.store import Store
from starwheel.timing.timers import Timers
from support.virtual import MemoryStorage, run_virtual

START = 1_798_761_600_000  # 2027-01-01T00:00:00Z
SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000
OPERATOR = strkeys.encode("G", bytes(32))
METER = strkeys.encode("C", bytes(32))
SANDBOX = {"name": "sandbox", "url": "http://127.0.0.1/rpc?key=hidden", "passphrase": "Sandbox"}


def virtual(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        run_virtual(test(*args, **kwargs))

    return run


class World:
    """`handlers(apps)` plays the --handlers file: it runs on each load."""

    def __init__(self, handlers=lambda apps: None):
        self.handlers = handlers
        self.network, self.operator, self.aliases = SANDBOX, OPERATOR, {"meter": METER}
        self.clock_error = 0
        self.tables = defaultdict(dict)
        self.records = {}  # Every run ever committed to the history, evicted or not.
        self.writes = 0
        self.crash_at_write = None  # (its number, whether it commits)
        self.journal = {}
        self.landed = Counter()  # By call id.
        self.sent = []
        self.answer = lambda call: {"status": "succeeded", "fee": 100, "hash": "ab", "value": 1}
        self.call_ms = 5 * SECOND
        self.page = None
        self.faults = []  # Errors that the scheduler caught and only logged.
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: self.faults.append(handler.format(record))
        for name in ("starwheel.jobs.slices", "starwheel.timing.timers"):
            logging.getLogger(name).handlers = [handler]
        asyncio.get_running_loop().set_exception_handler(self._note_fault)

    def _note_fault(self, loop, context):
        if "exception" in context:
            self.faults.append(repr(context["exception"]))

    def submitter_for(self, page):
        return Submitter(page)

    def now(self):
        return START + round(asyncio.get_running_loop().time() * 1_000) + self.clock_error

    async def load(self, unlocked=None):
        """Ends the page before it without warning, as a reload or a crash does."""
        self.crash()
        self.page = Page(self)
        await self.page.start(frozenset([self.operator] if unlocked is None else unlocked))
        await self.run(0)
        return self.page

    def crash(self):
        if self.page:
            self.page.dead = True

    async def run(self, ms):
        await asyncio.sleep(ms / 1_000)
        await asyncio.sleep(0.0001)  # Passes only once nothing else is ready.

    async def jump(self, ms):
        """The wall clock moves and nothing runs meanwhile: a suspend, or a clock being set."""
        self.clock_error += ms
        self.page.wake()
        await self.run(0)

    async def command(self, name, /, **params):
        return json.loads(json.dumps(await self.page.commands.execute(name, params)))

    async def act(self, action, *ids):
        return await self.command("act", action=action, ids=list(ids))

    async def create(self, schedule, **fields):
        defaults = {"name": "job", "schedule": schedule, "contract": "meter", "function": "snapshot"}
        return await self.command("create", fields=defaults | fields)

    def job(self, job_id):
        return self.page.store.jobs[job_id]

    def history(self):
        """As committed: (scheduled time since the start, state, how many times)."""
        return sorted((run["at"] - START, run["state"], run["count"]) for run in self.records.values())


class Page:
    def __init__(self, world):
        self.world = world
        self.dead = False
        self.store = Store()
        self.storage = Storage(self)
        self.submitter = world.submitter_for(self)
        self.timers = Timers(world.now)
        self.timers.on_schedule = self._ring_by
        self.apps = Apps()
        self._alarm = None

    async def start(self, unlocked):
        self.world.handlers(self.apps)
        await self.store.load(self.storage)
        self.engine = Engine(
            self.store, self.storage, self.timers, self.submitter, self.apps, asyncio.ensure_future
        )
        self.commands = Commands(self.engine)
        self.commands.configuration.use_sandbox(self.world.network, self.world.operator, self.world.aliases)
        await self.engine.start(unlocked)

    def wake(self):
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None
        if not self.dead:
            self.timers.tick()
            if (deadline := self.timers.next_deadline()) is not None:
                self._ring_by(deadline)

    def _ring_by(self, deadline):
        loop = asyncio.get_running_loop()
        when = loop.time() + max(deadline - self.world.now(), 0) / 1_000
        if self._alarm is None or when < self._alarm.when():
            if self._alarm:
                self._alarm.cancel()
            self._alarm = loop.call_at(when, self.wake)


class Storage(MemoryStorage):
    def __init__(self, page):
        super().__init__(page.world.tables)
        self.page = page

    def _commit(self, changes, then):
        world = self.page.world
        if self.page.dead:
            return
        world.writes += 1
        if world.crash_at_write and world.crash_at_write[0] == world.writes:
            self.page.dead = True
            if world.crash_at_write[1]:
                self.apply(changes)
        else:
            super()._commit(changes, then)

    def apply(self, changes):
        super().apply(changes)
        for table, key, text in changes:
            if table == "history" and text:
                self.page.world.records[key] = json.loads(text)


class Submitter:
    """Keeps only the real one's promise: one landing for an id, until that id is acknowledged."""

    def __init__(self, page):
        self.page = page
        self.world = page.world
        self.withdrawn = set()

    async def open(self):
        return [
            {"call": entry["call"], "prepared": entry["prepared"]} for entry in self.world.journal.values()
        ]

    async def submit(self, call, withdrawn):
        await self._pause(0)
        entry = self.world.journal.setdefault(call["id"], {"call": call})
        entry["prepared"] = False
        await self._pause(self.world.call_ms / 2)
        if "outcome" not in entry and (withdrawn or call["id"] in self.withdrawn):
            entry["outcome"] = {"status": "withdrawn", "fee": 0}
        elif "outcome" not in entry:
            entry["outcome"] = self.world.answer(entry["call"])
            self.world.sent.append(entry["call"])
            self.world.landed[call["id"]] += entry["outcome"]["status"] == "succeeded"
        await self._pause(self.world.call_ms / 2)
        return entry["outcome"]

    def prepare(self, call):
        if not self.page.dead:
            self.world.journal.setdefault(call["id"], {"call": call, "prepared": True})

    def discard(self, call_id):
        if not self.page.dead and self.world.journal.get(call_id, {}).get("prepared"):
            del self.world.journal[call_id]

    def withdraw(self, call_id):
        self.withdrawn.add(call_id)

    def acknowledge(self, call_id):
        if not self.page.dead:
            self.world.journal.pop(call_id, None)

    def redirect(self, network):
        pass

    async def _pause(self, ms):
        if ms:
            await asyncio.sleep(ms / 1_000)
        if self.page.dead:
            await asyncio.Event().wait()

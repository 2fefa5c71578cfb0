"""The real scheduler in a virtual world, which outlives the pages that run in it."""

import asyncio
import functools
import json
import logging
from collections import Counter, defaultdict
from types import SimpleNamespace

from starwheel import strkeys
from starwheel.api.commands import ActOnJobs
from starwheel.api.replication import read_message, write_message
from starwheel.api.requests import read_request
from starwheel.apps.registry import Apps
from starwheel.errors import Refused
from starwheel.leader import Adapters, Leader
from starwheel.model.call import Endpoint, Journaled, Outcome
from starwheel.model.codec import dumps, to_data
from starwheel.model.readings import Server, Timing
from starwheel.model.tables import calls_of, run_id_of
from starwheel.scheduler.state import SchedulerState
from starwheel.timing.timers import Timers
from support.records import flat_runs
from support.virtual import MemoryStorage, run_virtual

START = 1_798_761_600_000  # 2027-01-01T00:00:00Z
SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000
OPERATOR = strkeys.encode("G", bytes(32))
METER = strkeys.encode("C", bytes(32))
SANDBOX = Endpoint("sandbox", "http://127.0.0.1/rpc?key=hidden", "Sandbox")


def virtual(test):
    @functools.wraps(test)
    def run(*args, **kwargs):
        run_virtual(test(*args, **kwargs))

    return run


class World:
    """`handlers(apps)` plays the --handlers file: it runs on each load."""

    def __init__(self, handlers=lambda apps: None, *, beats=False):
        self.beats = beats  # A heartbeat each minute makes a virtual month slow.
        self.outside = Outside(self)
        self.listeners = []  # Each hears the text of every message that the leader broadcasts.
        self.handlers = handlers
        self.network, self.operator, self.aliases = SANDBOX, OPERATOR, {"meter": METER}
        self.clock_error = 0
        self.tables = defaultdict(dict)
        self.records = {}  # Every run ever committed to the history, evicted or not, as `flat_run` gives it.
        self.writes = 0
        self.crash_at_write = None  # (its number, whether it commits)
        self.journal = {}
        self.landed = Counter()  # By call id.
        self.sent = []
        self.answer = lambda order: Outcome("succeeded", 100, "ab", value=1, has_value=True)
        self.call_ms = 5 * SECOND
        self.page = None
        self.faults = []  # Errors that the scheduler caught and only logged.
        handler = logging.Handler(logging.ERROR)
        handler.emit = lambda record: self.faults.append(handler.format(record))
        for name in (
            "starwheel.scheduler.slices",
            "starwheel.timing.timers",
            "starwheel.scheduler.events.watcher",
        ):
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
        """As JSON, both ways."""
        request = read_request(name, json.loads(json.dumps(params)))
        return json.loads(dumps(to_data(await self.send(request), request.answer_type())))

    async def send(self, request):
        return await self.page.leader.dispatcher.send(request)

    def begin(self, name, /, **params):
        """Carries a command out, and does not wait for its commit."""
        request = read_request(name, params)
        return self.page.leader.dispatcher.routes[type(request)](request)

    async def act(self, action, *ids, **options):
        """The refusals."""
        reports = await self.send(ActOnJobs(action, list(ids), **options))
        return [str(report.said) for report in reports if not report.changed]

    async def create(self, schedule, **fields):
        defaults = {"name": "job", "schedule": schedule, "contract": "meter", "function": "snapshot"}
        return await self.command("create", job=defaults | fields)

    def job(self, job_id):
        return self.page.state.jobs[job_id]

    def history(self):
        """As committed: (scheduled time since the start, state, how many times)."""
        return sorted((run["at"] - START, run["state"], run["count"]) for run in self.records.values())


class Page:
    def __init__(self, world):
        self.world = world
        self.dead = False
        self.state = SchedulerState()
        self.storage = Storage(self)
        self.submitter = world.submitter_for(self)
        self.timers = Timers(world.now, lambda: world.now() - world.clock_error, self._ring_by)
        self.apps = Apps()
        self.breadcrumb = [0]
        self._alarm = None

    async def start(self, unlocked):
        world = self.world
        world.handlers(self.apps)
        adapters = Adapters(
            storage=self.storage,
            timers=self.timers,
            timing=lambda: Timing("fallback", 0, []),
            spawn=asyncio.ensure_future,
            breadcrumb=self.breadcrumb,
            submitter=self.submitter,
            inspector=world.outside,
            messenger=world.outside,
            web=world.outside,
            broadcast=self.broadcast,
        )
        self.leader = await Leader.open(adapters, self.state, self.apps)
        if not world.beats:
            self.leader._heartbeat = SimpleNamespace(start=lambda: None, wake=lambda: None)
        self.leader.configuration.use_sandbox(world.network, world.operator, world.aliases)
        self.leader.start(unlocked)

    def broadcast(self, message):
        for listener in [] if self.dead else self.world.listeners:
            asyncio.get_running_loop().call_soon(listener, write_message(message))

    def receive(self, text):
        if not self.dead and hasattr(self, "leader"):
            self.leader.gateway.receive(read_message(text), self.broadcast)

    def wake(self):
        if self._alarm:
            self._alarm.cancel()
        self._alarm = None
        if not self.dead:
            self.timers.follow_clock()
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
        calls = self.tables["calls"]
        for table, key, text, _ in changes:
            if table == "runs" and text:
                tally, prefix = json.loads(text)["tally"], calls_of(run_id_of(key)).after
                texts = [
                    calls[f"{prefix}{position:08}"] for position in range(tally["calls"] if tally else 0)
                ]
                [run] = flat_runs([text], texts)
                self.page.world.records[run["id"]] = run


class Outside:
    """The networks as monitoring sees them, and whoever gets the alerts."""

    def __init__(self, world):
        self.world = world
        self.reachable = True
        self.notifications, self.posts, self.pings = [], [], 0
        self.status = 200  # The `Answer` of the webhook and of the heartbeat URL.
        self.announced = []  # What Apprise's destinations have taken.
        self.refusing, self.silent = set(), set()  # Of those destinations.

    async def probe(self, url):
        if not self.reachable:
            raise Refused("No answer.")
        return Server(self.world.network.passphrase, 25, 1, True)

    async def token(self, network, contract):
        return None

    def notify(self, title, body):
        self.notifications.append((self.world.now() - START, title, body))
        return True

    def resolve(self, url):
        return url

    async def announce(self, destination, title, body):
        if destination in self.silent:
            await asyncio.sleep(60)
        elif destination not in self.refusing:
            self.announced.append((self.world.now() - START, destination, title, body))
            return True
        return False

    async def post(self, url, body, content_type):
        decoded = json.loads(body) if content_type == "application/json" else body
        self.posts.append((self.world.now() - START, decoded))
        return self.status

    async def ping(self, url):
        self.pings += 1
        return self.status


class Submitter:
    """Keeps only the real one's promise: one landing for an id, until that id is acknowledged."""

    def __init__(self, page):
        self.page = page
        self.world = page.world
        self.withdrawn = set()

    async def open(self, report):
        self.report = report
        return [Journaled(entry["order"], entry["prepared"]) for entry in self.world.journal.values()]

    async def submit(self, order, withdrawn):
        await self._pause(0)
        entry = self.world.journal.setdefault(str(order.id), {"order": order})
        entry["prepared"] = False
        await self._pause(self.world.call_ms / 2)
        if "outcome" not in entry and (withdrawn or order.id in self.withdrawn):
            entry["outcome"] = Outcome("withdrawn")
        elif "outcome" not in entry:
            entry["outcome"] = self.world.answer(entry["order"])
            self.world.sent.append(entry["order"])
            self.world.landed[str(order.id)] += entry["outcome"].status == "succeeded"
        await self._pause(self.world.call_ms / 2)
        return entry["outcome"]

    def prepare(self, order):
        if not self.page.dead:
            self.world.journal.setdefault(str(order.id), {"order": order, "prepared": True})

    def discard(self, call_id):
        if not self.page.dead and self.world.journal.get(str(call_id), {}).get("prepared"):
            del self.world.journal[str(call_id)]

    def withdraw(self, call_id):
        self.withdrawn.add(call_id)

    def acknowledge(self, call_id):
        if not self.page.dead:
            self.world.journal.pop(str(call_id), None)
            self.withdrawn.discard(call_id)

    def amend(self, order):
        pass

    def redirect(self, network):
        pass

    def count_spent(self, payer, day):
        pass

    async def close(self):
        pass

    async def _pause(self, ms):
        if ms:
            await asyncio.sleep(ms / 1_000)
        if self.page.dead:
            await asyncio.Event().wait()

"""Polls each network for the events of its jobs: once for all of them, and not at all without one."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import compress

from starwheel.errors import Refused
from starwheel.model.call import Call, is_wrong_network
from starwheel.model.events import Ledgers, ledger_of
from starwheel.model.reasons import Fault, Keeping, Reason, Why, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.scheduler.background import Background
from starwheel.scheduler.events.book import EventBook
from starwheel.scheduler.events.inbox import Inbox
from starwheel.scheduler.events.pace import Pace
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.orders import filter_of
from starwheel.scheduler.ports import Surveying
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState

_NEAR = 100  # Ledgers. A job that is further behind has a request of its own, so as to delay no other.
_FIRST_REST_MS, _LONGEST_REST_MS = 500, 30_000
_BLIP_MS = 10_000  # Shorter trouble is not worth telling.
_IDLE_MS = 1_000
_VETTED_AT_ONCE = 50
_NOT_LISTENING = (Why.ALL_PAUSED, Why.LEAVING, Why.HANDED_OVER, Why.NO_URL)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Network:
    name: str
    jobs: dict[LiveJob, int] = field(default_factory=dict)  # With when a faulty filter is looked at again.
    woken: asyncio.Event = field(default_factory=asyncio.Event)
    pace: Pace = field(default_factory=Pace)
    failing_since: int | None = None


class Watcher:
    def __init__(
        self,
        state: SchedulerState,
        slices: Slices,
        background: Background,
        inspector: Surveying,
        book: EventBook,
        plan: Callable[[LiveJob], None],
        wrong_network: Callable[[str, Reason], None],
    ) -> None:
        self._state = state
        self._slices = slices
        self._background = background
        self._clock = background.clock
        self._inspector = inspector
        self._book = book
        self._plan = plan
        self._wrong_network = wrong_network
        self._networks: dict[str, _Network] = {}

    def follow(self, job: LiveJob) -> None:
        """The job may have begun to listen."""
        name = job.definition.payer.network
        if not _listens_on(job, name):
            return
        if name not in self._networks:
            self._networks[name] = _Network(name)
            self._background.spawn(self._watch(self._networks[name]))
        network, heard = self._networks[name], job.listening
        if job not in network.jobs or (heard and not heard.trouble and not job.inbox.wanted):
            network.jobs[job] = 0
            if network.failing_since is None:
                network.woken.set()

    def notice_call(self, job: LiveJob, call: Call) -> None:
        """Keeps track of which runs set off which, so that a loop is found through any number of jobs."""
        network, event = self._networks.get(call.payer.network), job.run and job.run.event
        if not (network and event and job.listening and call.outcome):
            return
        lineage = [*job.listening.echoes.get(event.hash, ()), job.id]
        for listener in network.jobs:
            if (wanted := listener.inbox.wanted) and any(map(wanted.matches, call.outcome.events)):
                self._book.note_echo(listener, call.outcome.hash, lineage)

    async def _watch(self, network: _Network) -> None:
        while True:
            network.jobs = {job: at for job, at in network.jobs.items() if _listens_on(job, network.name)}
            if not network.jobs:
                del self._networks[network.name]
                return
            network.woken = woken = asyncio.Event()
            try:
                rest = await self._poll(network)
                network.failing_since = None
            except Refused as refusal:
                rest = self._fail(network, reason_of(refusal))
            except Exception as error:  # Or its jobs would look as if nothing had happened.
                log.exception("Polling %s for events failed", network.name)
                rest = self._fail(network, Fault.UNEXPECTED(error=type(error).__name__))
            if rest:
                self._background.after(rest, woken.set)
                await woken.wait()

    async def _poll(self, network: _Network) -> int:
        """Returns how long to rest."""
        if unplaced := {job: job.listening for job in network.jobs if not _is_placed(job)}:
            held = await self._inspector.ledgers(self._state.endpoint(network.name))
            for job, heard in unplaced.items():
                if job.listening is heard:
                    self._book.place(job, held)
        ready = await self._vet_all(network)
        wanting = [job for job in ready if _is_placed(job) and job.inbox.wanted and not job.inbox.is_full]
        front = max((ledger_of(job.read_to) for job in wanting), default=0)
        near = {job: job.inbox for job in wanting if ledger_of(job.read_to) >= front - _NEAR}
        behind = {job: job.inbox for job in wanting if job not in near}
        if not near:
            return _IDLE_MS
        asked_at = self._clock()
        reached = await self._read(network, near)
        # Whatever moves a job's place, or changes what it listens for, gives it a new inbox.
        unchanged = {job: inbox for job, inbox in behind.items() if job.inbox is inbox}
        is_through = await self._read(network, unchanged) if unchanged else not behind
        return network.pace.rest_ms(reached, asked_at, self._clock()) if reached and is_through else 0

    async def _vet_all(self, network: _Network) -> list[LiveJob]:
        """Those that have a filter to read by. At a start, each one's takes a trip to the server."""
        ready, unvetted = [], []
        async for job in self._slices.paced(list(network.jobs)):
            if self._clock() < network.jobs[job] or not _listens_on(job, network.name):
                continue
            if not job.inbox.wanted:
                unvetted.append(job)
            elif await self._vet(network, job):
                ready.append(job)
        for first in range(0, len(unvetted), _VETTED_AT_ONCE):
            jobs = unvetted[first : first + _VETTED_AT_ONCE]
            passed = await asyncio.gather(*(self._background.spawn(self._vet(network, job)) for job in jobs))
            ready += compress(jobs, passed)
        return ready

    async def _vet(self, network: _Network, job: LiveJob) -> bool:
        """A filter that could never match must not pass for a quiet contract."""
        definition, inbox = job.definition, job.inbox
        try:
            wanted = filter_of(self._state, definition)
            if inbox.wanted != wanted:  # It is new, or an alias or a key stands for another address now.
                self._book.aim(job, wanted.contract)
                inbox = job.inbox = Inbox()
                endpoint = self._state.endpoint(network.name)
                await self._inspector.check_events(endpoint, wanted, definition.event_fields)
                inbox.wanted = wanted
        except Refused as refusal:
            if is_outage(cause := reason_of(refusal)) or is_wrong_network(cause):
                raise
            if job.inbox is inbox:
                network.jobs[job] = self._clock() + _LONGEST_REST_MS
                self._book.note_trouble(job, Keeping.DEAF(cause))
            return False
        return job.inbox is inbox

    async def _read(self, network: _Network, inboxes: dict[LiveJob, Inbox]) -> Ledgers | None:
        """One page. Returns the server's ledgers, unless there is more to read."""
        wanted = [inbox.wanted for inbox in inboxes.values() if inbox.wanted]
        after = min(job.read_to for job in inboxes)
        page = await self._inspector.events(self._state.endpoint(network.name), wanted, after)
        async for job in self._slices.paced(list(inboxes)):
            if job.inbox is inboxes[job] and _listens_on(job, network.name):
                self._book.note_trouble(job, None)
                self._book.receive(job, page)
                self._plan(job)
        return None if page.has_more and page.through > after else page.held

    def _fail(self, network: _Network, cause: Reason) -> int:
        now = self._clock()
        network.failing_since = since = min(network.failing_since or now, now)
        if is_wrong_network(cause):
            self._wrong_network(network.name, cause)
        elif now - since >= _BLIP_MS:
            for job in network.jobs:
                self._book.note_trouble(job, Keeping.DEAF(cause))
        return min(max(now - since, 2 * _FIRST_REST_MS) // 2, _LONGEST_REST_MS)


def _listens_on(job: LiveJob, network: str) -> bool:
    is_free = job.state == "active" and not (job.held and job.held.code in _NOT_LISTENING)
    return is_free and job.listens and job.definition.payer.network == network


def _is_placed(job: LiveJob) -> bool:
    return bool(job.listening and job.listening.began_in)

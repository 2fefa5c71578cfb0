"""The one definition of health: every job that the operator expects to run can run."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from starwheel.errors import Refused, StorageFailed
from starwheel.model.readings import Server
from starwheel.model.reasons import Problem, Reason, reason_of
from starwheel.model.reasons.problems import is_of_telling
from starwheel.model.settings import Payer
from starwheel.monitoring.ports import Inspecting
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

_NETWORK = "network "  # With its name, the source of a network's problem.


class Obstacle(NamedTuple):
    reason: Reason
    job: str = ""  # The name of the job that it stops, unless it is a problem of the whole scheduler.


class Health:
    def __init__(self, state: SchedulerState, writer: Writer, inspector: Inspecting) -> None:
        self._state = state
        self._writer = writer
        self._inspector = inspector
        self._refreshing = asyncio.Lock()  # Or a slow failure could overwrite a later recovery.
        self.refreshed = asyncio.Event()  # Until then, `obstacles` knows nothing of the networks.

    @property
    def lacks_network(self) -> bool:
        return any(source.startswith(_NETWORK) for source in self._state.problems)

    def obstacles(self) -> dict[str, Obstacle]:
        """By subject. They are what the page shows: the state's problems, and each job's obstacle."""
        problems, jobs = self._state.problems.items(), self._state.listed()
        found = {source: Obstacle(problem) for source, problem in problems if not is_of_telling(source)}
        for job in jobs:
            if reason := job.obstacle:
                found[f"job {job.id}"] = Obstacle(reason, job.definition.name)
        return found

    async def obstacle(self) -> Reason | None:
        """The first, after a fresh look at the storage and the networks."""
        faults = await self._look()
        known = (
            each.reason for subject, each in self.obstacles().items() if not subject.startswith(_NETWORK)
        )
        return next(known, None) or next(iter(faults.values()), None)

    async def refresh(self) -> None:
        """Brings the state's problems up to date. A tab with nobody outside to tell is left idle."""
        state = self._state
        is_watched = state.urls.heartbeat or state.urls.webhook or state.settings.declared
        async with self._refreshing:
            faults = await self._look() if is_watched else {}
        for source in [*faults, *(source for source in state.problems if source.startswith(_NETWORK))]:
            state.set_problem(source, faults.get(source))
        self.refreshed.set()

    def note_reached(self, network: str) -> None:
        """A call has just landed there, so its problem need not stand until the next look."""
        self._state.set_problem(_NETWORK + network, None)

    def payers_in_use(self) -> set[Payer]:
        """A handler may never call at all, so it counts only if its last run did."""
        callers = (job for job in self._state.active() if job.last_run and job.last_run.tally)
        return self._state.payers() | {job.definition.payer for job in callers}

    async def check_network(self, name: str) -> Server:
        network = self._state.endpoint(name)
        try:
            server = await self._inspector.probe(network.url)
        except Refused as refusal:
            if not network.fallback_url:
                raise
            try:
                server = replace(await self._inspector.probe(network.fallback_url), is_fallback=True)
            except Refused:
                raise refusal from None
        if server.passphrase != network.passphrase:
            raise Refused(Problem.SERVER_ELSEWHERE(network=name))
        return server

    async def _look(self) -> dict[str, Reason]:
        """The networks' problems, by source."""
        with suppress(StorageFailed):  # The writer makes that a problem itself.
            await self._writer.commit()
        networks = sorted({payer.network for payer in self.payers_in_use()})
        faults = await asyncio.gather(*map(self._fault_of, networks))
        return {_NETWORK + name: fault for name, fault in zip(networks, faults, strict=True) if fault}

    async def _fault_of(self, network: str) -> Reason | None:
        try:
            await self.check_network(network)
        except Refused as refusal:
            return Problem.NETWORK_UNUSABLE(reason_of(refusal), network=network)
        return None

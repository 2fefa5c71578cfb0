"""The service's leader: its adapters, what its files declare, and its start and stop."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from starwheel import strkeys
from starwheel.api.commands import ApplyJobs
from starwheel.api.replication import Message
from starwheel.apps.link import Threads
from starwheel.apps.registry import Apps
from starwheel.errors import Refused, StorageFailed
from starwheel.leader import Adapters, Leader
from starwheel.model.audit import Caller
from starwheel.model.call import Endpoint
from starwheel.model.declaration import Difference
from starwheel.model.definition import MAX_SERVICE_JOBS
from starwheel.model.reasons import Problem, reason_of
from starwheel.model.settings import Settings
from starwheel.model.words import counted
from starwheel.ports import Clock, Storage
from starwheel.scheduler.state import SchedulerState
from starwheel.service.config import Config
from starwheel.service.fetching import ServiceWeb
from starwheel.service.keys import MemoryKeys
from starwheel.service.logs import log_problems
from starwheel.service.messenger import ServiceMessenger
from starwheel.service.outbound import SANDBOX_URL, Outbound, OwnSandbox
from starwheel.service.timekeeping import Timekeeping, now
from starwheel.soroban.inspector import Inspector
from starwheel.soroban.submission.submitter import Submitter

#: How long a stop waits for handlers that are at work. Then their runs are interrupted, as by a crash.
GRACE_S = 5

AT_START = Caller("(start-up)")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Surroundings:
    """All that a service is given. The simulations give it virtual time, and a model for a network."""

    storage: Storage
    outbound: Outbound
    config: Config = field(default_factory=Config)
    apps: Apps = field(default_factory=Apps)
    threads: Threads = field(default_factory=Threads)
    sandbox: OwnSandbox | None = None
    clock: Clock = now


class Service:
    leader: Leader

    @classmethod
    async def open(cls, surroundings: Surroundings) -> "Service":
        """Its leader takes requests, and runs nothing until `start`."""
        service = cls(surroundings)
        await service._open()
        return service

    def __init__(self, surroundings: Surroundings) -> None:
        self.surroundings = surroundings
        self.state = SchedulerState()
        log_problems(self.state)
        self.timekeeping = Timekeeping(surroundings.clock)
        self.audience: set[Callable[[Message], object]] = set()  # Each hears what the leader broadcasts.
        seeds = list(surroundings.config.seeds)
        if sandbox := surroundings.sandbox:
            seeds += filter(None, [strkeys.decode("S", sandbox.describe()["operator_seed"])])
        self.keys = MemoryKeys(seeds)

    async def start(self, jobs: ApplyJobs | None = None, *, takes_over: bool = False) -> None:
        """The files are followed first, so that a job that has left them does not catch up."""
        leader = self.leader
        if takes_over and jobs and (jobs.read_at or 0) <= self.state.settings.jobs_read_at:
            log.info("%s is left out, since the jobs follow a file that is at least as new.", jobs.file)
            jobs = None
        offered = Settings()
        if about := self.surroundings.sandbox and self.surroundings.sandbox.describe():
            offered = Settings({"sandbox": about["passphrase"]}, aliases={"sandbox": about["aliases"]})
        for deed in leader.declared_settings.follow(self.surroundings.config.declaration, offered):
            leader.audit.note(AT_START.name, deed)
        if about:
            network = Endpoint("sandbox", SANDBOX_URL, about["passphrase"])
            leader.configuration.use_sandbox(network, about["operator_address"], about["aliases"])
        try:
            # The writer keeps trying, and no job starts until it has succeeded.
            with suppress(StorageFailed):
                for difference in await leader.dispatcher.send(jobs, AT_START) if jobs else ():
                    _log_difference(difference)
        except Refused as refusal:
            if not takes_over:
                raise
            self._go_on_without_file(refusal)
        leader.start(self.keys.addresses)
        for cause, count in Counter(str(job.held) for job in self.state.active() if job.held).items():
            log.warning("%s cannot run. %s", counted(count, "job"), cause)

    async def stop(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.leader.wind_down(), GRACE_S)
        try:
            await self.leader.stop()
        except StorageFailed as failure:
            log.error(
                "The last changes could not be saved, so the next start goes on as after a crash: %s", failure
            )

    def _go_on_without_file(self, refusal: Refused) -> None:
        """It may be the last standby, and the jobs as they are were good enough until now."""
        state, before = self.state, self.state.settings.jobs_read_at
        state.set_problem("jobs", Problem.JOB_FILE_REFUSED(reason_of(refusal)))
        state.subscribe(
            lambda: None if state.settings.jobs_read_at == before else state.set_problem("jobs", None)
        )

    async def _open(self) -> None:
        self.leader = await Leader.open(self._adapters(), self.state, self.surroundings.apps)

    def _adapters(self) -> Adapters:
        around = self.surroundings
        ports = around.outbound, self.keys, around.storage, around.clock
        return Adapters(
            storage=around.storage,
            timers=self.timekeeping.timers,
            timing=self.timekeeping.status,
            spawn=asyncio.create_task,
            breadcrumb=[0],
            submitter=Submitter(*ports),
            inspector=Inspector(*ports),
            messenger=ServiceMessenger(around.outbound, around.config.apprise),
            web=ServiceWeb(),
            broadcast=self._broadcast,
            threads=around.threads,
            capacity=MAX_SERVICE_JOBS,
        )

    def _broadcast(self, message: Message) -> None:
        for listener in list(self.audience):
            listener(message)


def _log_difference(difference: Difference) -> None:
    is_plain = difference.changes and not difference.doubt
    fields = f" ({', '.join(difference.fields)})" if difference.fields else ""
    text = f"{difference.said}{fields} {difference.doubt or ''}".strip()
    log.log(logging.INFO if is_plain else logging.WARNING, "%s", text)

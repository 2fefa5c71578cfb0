"""The leader's state: what clients see, and what only the scheduler needs."""

import asyncio
import json

from starwheel.errors import Refused
from starwheel.model.call import Endpoint
from starwheel.model.codec import decode, from_data
from starwheel.model.ids import JobId, RunId
from starwheel.model.reasons import Reason
from starwheel.model.settings import Urls
from starwheel.model.state import State
from starwheel.model.tables import SETTINGS
from starwheel.ports import Storage
from starwheel.scheduler.callers import Callers
from starwheel.scheduler.live import LiveJob, LiveRun


class SchedulerState(State):
    jobs: dict[JobId, LiveJob]

    def __init__(self) -> None:
        super().__init__()
        self.unresolved: dict[RunId, LiveRun] = {}  # With their calls, for the operator to resolve.
        self.callers = Callers()
        self.unlocked: frozenset[str] = frozenset()  # The addresses that can sign.
        self.complete = asyncio.Event()  # `flagged` has been read too, which jobs do not wait for.
        # With `settings`, these are the records in `tables.SETTINGS`.
        self.urls = Urls()
        self.next_id = 1
        self.finished: list[str] = []
        self.alive: int | None = None

    async def load(self, storage: Storage) -> None:
        settings, texts = await asyncio.gather(storage.read("settings"), storage.read("jobs"))
        for name, kind in SETTINGS.items():
            if name in settings:
                setattr(self, name, decode(settings[name], kind))
        jobs = from_data(json.loads(f"[{','.join(texts.values())}]"), list[LiveJob])
        self.jobs = {job.id: job for job in sorted(jobs, key=lambda job: job.id)}
        for job in self.jobs.values():
            job.saved_due = job.last_due
            self.callers.note(job)

    def is_paused(self, job: LiveJob) -> bool:
        return job.state == "paused" or self.settings.paused_all

    def live(self) -> list[LiveJob]:
        """`listed`, as the scheduler holds them."""
        return [job for job in self.jobs.values() if job.state != "deleted"]

    def endpoint(self, network: str) -> Endpoint:
        passphrase, url = self.settings.passphrase(network), self.urls.of(network)
        if not url:
            message = f"The network {network!r} has no RPC URL yet. Set one in {self.settings.place}."
            raise Refused(message, "network")
        return Endpoint(network, url, passphrase, self.urls.fallback_rpc.get(network, ""))

    def set_problem(self, source: str, problem: Reason | None) -> None:
        if self.problems.get(source) != problem:
            self.problems = {key: each for key, each in (self.problems | {source: problem}).items() if each}
            self.notify()

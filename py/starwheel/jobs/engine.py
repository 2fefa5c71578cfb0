"""Puts the scheduler together."""

import asyncio

from starwheel.calls import Submitter
from starwheel.jobs.actions import JobActions
from starwheel.jobs.apps import Apps
from starwheel.jobs.control import Control
from starwheel.jobs.invoker import Invoker
from starwheel.jobs.preparer import Preparer
from starwheel.jobs.recovery import Recovery
from starwheel.jobs.roster import Roster
from starwheel.jobs.runner import Runner, Spawn
from starwheel.jobs.scheduler import Scheduler
from starwheel.jobs.slices import Slices
from starwheel.jobs.startup import StartUp
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.ports import Storage
from starwheel.timing.timers import Timers


class Engine:
    """Only the leading tab has one. Its store must be loaded already."""

    def __init__(
        self, store: Store, storage: Storage, timers: Timers, submitter: Submitter, apps: Apps, spawn: Spawn
    ) -> None:
        clock = timers.clock
        self.store = store
        self.apps = apps
        self.submitter = submitter
        self.writer = writer = Writer(store, storage, timers)
        self.invoker = invoker = Invoker(clock, store, writer, submitter)
        self._storage = storage
        self._slices = slices = Slices(clock)
        self._runner = Runner(timers, slices, spawn, store.settings)
        self._actions = JobActions(
            store.settings, apps, invoker, Preparer(timers, slices, invoker, submitter)
        )
        roster = Roster(store, writer)
        self._scheduler = Scheduler(timers, writer, roster, slices, self._runner, self._actions)
        self._recovery = Recovery(clock, store, writer, invoker, submitter)
        self.control = Control(clock, store, writer, roster, self._scheduler, self._actions, invoker)
        invoker.on_outcome = self._runner.call_ended
        invoker.on_wrong_network = self.control.pause_network

    async def start(self, unlocked: frozenset[str]) -> None:
        await self._recovery.apply_claims(self._storage)
        self._actions.unlocked = unlocked
        self.apps.connect(self.control, self.invoker)
        self._recovery.resume_runs(self._runner, self._scheduler)
        for job in list(self.store.jobs.values()):
            self._scheduler.plan(job)
        self._background = asyncio.gather(
            StartUp(self.control).run(self.apps.start_functions()),
            self.store.load_history(self._storage),
            self._recovery.take_over_journal(),
        )
        # The first use of cron imports croniter, which is better done now than between two due times.
        self._slices.each(lambda job: job.schedule, self.store.listed())

    def set_unlocked(self, addresses: frozenset[str]) -> None:
        if addresses != self._actions.unlocked:
            self._actions.unlocked = addresses
            self.control.reconsider()

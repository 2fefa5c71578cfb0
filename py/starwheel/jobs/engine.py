"""Puts the scheduler together, and picks up where the last leader stopped."""

import asyncio
import json
from collections.abc import Coroutine
from typing import Any

from starwheel.jobs.actions import JobActions
from starwheel.jobs.apps import Apps
from starwheel.jobs.control import Control
from starwheel.jobs.invoker import Invoker, Submitter
from starwheel.jobs.preparer import Preparer
from starwheel.jobs.roster import Roster
from starwheel.jobs.run import Run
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
        self._slices = slices = Slices(timers.clock)
        self.store = store
        self.apps = apps
        self.writer = Writer(store, storage, timers)
        self.invoker = Invoker(timers.clock, store, self.writer, submitter)
        self._storage = storage
        self._runner = Runner(timers, slices, spawn)
        self._actions = JobActions(
            store.settings, apps, self.invoker, Preparer(timers, slices, self.invoker, submitter)
        )
        roster = Roster(store, self.writer)
        self._scheduler = Scheduler(timers, self.writer, roster, slices, self._runner, self._actions)
        self.control = Control(
            timers.clock, store, self.writer, roster, self._scheduler, self._actions, self.invoker
        )
        self._runner.on_timeout = self.invoker.withdraw
        self.invoker.on_wrong_network = self.control.pause_network
        self._tasks: list[asyncio.Future[None]] = []

    async def start(self, unlocked: frozenset[str]) -> None:
        await self._apply_claims()
        self._actions.unlocked = unlocked
        self.apps.connect(self.control, self.invoker)
        resumed = self._recover_runs()
        for job in list(self.store.jobs.values()):
            self._scheduler.plan(job)
        # The first use of cron imports croniter, which is better done now than between two due times.
        self._slices.each(lambda job: job.schedule, self.store.listed())
        startup = StartUp()
        for app, function in self.apps.start_functions():
            self._background(startup.run(self.store, app, function))
        self._background(self.store.load_history(self._storage))
        self._background(self.invoker.open(resumed))

    def set_unlocked(self, addresses: frozenset[str]) -> None:
        if addresses != self._actions.unlocked:
            self._actions.unlocked = addresses
            self.control.reconsider()

    async def _apply_claims(self) -> None:
        """A claim that is ahead of its job stands for a run that may have started."""
        for key, text in (await self._storage.read("claims")).items():
            claimed = [(self.store.jobs[id_], at) for id_, at in json.loads(text) if id_ in self.store.jobs]
            self.writer.adopt_claim(key, claimed)
            for job, at in claimed:
                if at > job.last_due:
                    job.run, job.last_due = job.new_run(at), at
                    job.runs += 1

    def _recover_runs(self) -> list[Run]:
        """App code is never repeated. A call is resumed: the journal knows how far it got."""
        resumed = []
        for job in list(self.store.jobs.values()):
            run = job.run
            if run and run.state == "running" and not job.definition.runs_app_code:
                run.started = run.started or self.control.clock()
                resumed.append(run)
                self._runner.follow(job, run, self.invoker.run_scheduled(job, run))
                self.writer.save(job)
            elif run:
                if run.state == "running":
                    run.state, run.code, run.cause = "interrupted", 1, "The page closed during the run."
                self._scheduler.settle(job)
        return resumed

    def _background(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.append(asyncio.ensure_future(work))

"""Picks up where the last leader stopped: its claims, its runs under way, its loose ends and its journal."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from starwheel.errors import Refused, StorageFailed
from starwheel.model.call import Call, Order
from starwheel.model.ids import CallId, Due, OnEvent, RunId
from starwheel.model.life import RunEvent
from starwheel.model.reasons import Why
from starwheel.model.settings import Payer
from starwheel.ports import Clock, Storage
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.actions.performer import Performer
from starwheel.scheduler.invoker import Invoker
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.persistence.claimer import CLAIM_LEAD_MS
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.planner import Planner
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.results import LooseEnds, judge
from starwheel.scheduler.runner import Runner
from starwheel.scheduler.state import SchedulerState

#: Beyond one for each call that it has made. A handler that is what crashes the page must not do so for ever.
_MAX_REPLAYS = 3


class Recovery:
    def __init__(
        self,
        clock: Clock,
        state: SchedulerState,
        writer: Writer,
        history: History,
        loose_ends: LooseEnds,
        invoker: Invoker,
        submitter: Submitting,
    ) -> None:
        self._clock = clock
        self._state = state
        self._writer = writer
        self._history = history
        self._loose_ends = loose_ends
        self._invoker = invoker
        self._submitter = submitter
        self._resumed: set[RunId] = set()
        self._owed: set[RunId] = set()

    async def load(self, storage: Storage) -> None:
        """What must be known before anything starts."""
        await asyncio.gather(self._load_runs_under_way(storage), self._load_unresolved())

    async def load_unseen_trouble(self) -> None:
        with suppress(StorageFailed):  # The writer reports that.
            async for run in self._history.unseen_trouble(self._state.settings.dismissed_until):
                self._state.note_run(run)
        self._state.complete.set()
        self._state.notify()

    def resume_runs(self, performers: Performers, runner: Runner, planner: Planner) -> None:
        for job in list(self._state.jobs.values()):
            if run := job.run:
                self._resume(job, run, performers.of(job.definition), runner, planner)
                planner.run_changed(job)
            if job.run and job.run is not run and not job.run.round:
                self._owed.add(job.run.id)
            if event := job.listening and job.listening.owed:
                self._owed.add(RunId(job.id, OnEvent(event.at, event.id)))
            self._owed.update(RunId(job.id, Due(at)) for at in job.backlog)

    async def take_over_journal(self) -> None:
        strays: dict[RunId, list[Order]] = defaultdict(list)
        for found in await self._submitter.open(self._invoker.note_progress):
            call_id = found.order.id
            if call_id.run in self._resumed:
                continue
            if found.prepared:  # Its run was never claimed, so it was never sent.
                self._submitter.discard(call_id)
            elif call_id.run in self._owed:  # It was called off without effect, and its time runs afresh.
                self._submitter.acknowledge(call_id)
            else:
                strays[call_id.run].append(found.order)
        self._invoker.opened.set()
        await asyncio.gather(*(self._settle_strays(*each) for each in strays.items()))

    async def _load_runs_under_way(self, storage: Storage) -> None:
        await self._apply_claims(storage)
        await asyncio.gather(
            *(self._history.load_calls(job.run) for job in self._state.jobs.values() if job.run)
        )

    async def _apply_claims(self, storage: Storage) -> None:
        """A claim that is ahead of its job stands for a run that may have started."""
        for job_id, at in await self._writer.claims.load(storage):
            if (job := self._state.jobs.get(job_id)) and at > job.last_due:
                job.run, job.last_due = job.new_run(Due(at)), at
                job.runs += 1
                await self._wait_out_lead(at)

    async def _wait_out_lead(self, at: int) -> None:
        """A takeover can be quicker than a claim's lead, and no run may be resumed before its time."""
        while 0 < (ahead_ms := at - self._clock()) <= CLAIM_LEAD_MS:
            await asyncio.sleep(ahead_ms / 1_000)

    async def _load_unresolved(self) -> None:
        async for record in self._history.on_shelf("unresolved"):
            self._state.note_run(record)
            self._loose_ends.keep(await self._history.load_calls(LiveRun.of(record)), record)

    def _resume(
        self, job: LiveJob, run: LiveRun, performer: Performer[Any], runner: Runner, planner: Planner
    ) -> None:
        cut_off = run.state == "running"
        for call in run.calls:
            if call.outcome and call.round == run.round:
                job.saw(call.payer.network, call.outcome.ledger, self._clock())
        if cut_off and run.unchecked:
            planner.begin(job, run)
            self._owed.add(run.id)
            return
        if cut_off:
            run.resumes, run.cause = run.resumes + 1, None
        if cut_off and (rest := performer.resume(job, run)):
            run.started = run.started or (self._clock() if run.round or run.catch_up else run.at)
            runner.follow(job, run, rest)
        else:
            self._invoker.resume(job, run)
            if (
                cut_off
                and performer.replays(job)
                and not run.stopped
                and run.resumes <= _MAX_REPLAYS + len(run.calls)
            ):
                has_begun = run.args is not None or not run.is_untouched
                run.unchecked = job.definition.only_if is not None and not has_begun
                planner.begin(job, run)
            elif cut_off:
                run.apply(RunEvent.CUT_OFF, Why.CUT_OFF())
                run.code = 1
        if not run.is_over:
            self._resumed.add(run.id)

    async def _settle_strays(self, run_id: RunId, orders: list[Order]) -> None:
        """Either only their acknowledgement was lost, or they are all that a page-only job left behind."""
        run = self._state.unresolved.get(run_id)
        if run is None and await self._history.run(run_id) is None:
            run = self._stand_in(run_id)
        if run and (unfinished := self._adopt(run, orders)):
            self._loose_ends.file(run)
            await asyncio.gather(*(self._follow_stray(run, order) for order in unfinished))
        for order in orders:
            self._writer.when_saved(run_id.job, partial(self._acknowledge, order.id))

    def _acknowledge(self, call_id: CallId) -> None:
        job = self._state.jobs.get(call_id.run.job)
        if not (job and job.run and job.run.id == call_id.run):  # A retry may be making that call again.
            self._submitter.acknowledge(call_id)

    async def _follow_stray(self, run: LiveRun, order: Order) -> None:
        with suppress(Refused):  # The network's URL may have changed since, or it may be gone.
            order = replace(order, network=self._state.endpoint(order.network.name))
        # Its job is gone, so nobody could call it off. Only what is already out is followed.
        outcome = await self._submitter.submit(order, True)
        call = run.open_calls.pop(order.id)
        call.end(outcome)
        self._writer.save_call(call)
        if not run.open_calls:
            judge(run)
        self._loose_ends.file(run)  # In the same turn, so that the outcome never commits without it.

    def _adopt(self, run: LiveRun, orders: list[Order]) -> list[Order]:
        """Add the calls that the run has no record of. Returns those that have no outcome."""
        known = {call.id for call in run.calls}
        for order in orders:
            if order.id not in known:
                run.add(
                    Call(order.id, len(run.calls), order.operation, Payer("", order.network.name), order.due)
                )
                self._writer.save_call(run.calls[-1])
        return [order for order in orders if order.id in run.open_calls]

    def _stand_in(self, run_id: RunId) -> LiveRun:
        run = LiveRun(run_id, "", f"task:{run_id.job}", ended=self._clock(), cut_short=True, series="gone")
        run.apply(RunEvent.CUT_OFF, Why.CUT_OFF())
        return run

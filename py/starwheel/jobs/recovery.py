"""Picks up where the last leader stopped: its claims, its runs under way, and its journal."""

import asyncio
from functools import partial

from starwheel.calls import Call, Submitter
from starwheel.jobs.invoker import Invoker
from starwheel.jobs.run import Run, record_of
from starwheel.jobs.runner import Runner
from starwheel.jobs.scheduler import Scheduler
from starwheel.jobs.store import Store
from starwheel.jobs.verdict import judge
from starwheel.jobs.writer import Writer
from starwheel.ports import Clock, Storage

_CUT_OFF = "The page closed during the run."


class Recovery:
    def __init__(
        self, clock: Clock, store: Store, writer: Writer, invoker: Invoker, submitter: Submitter
    ) -> None:
        self._clock = clock
        self._store = store
        self._writer = writer
        self._invoker = invoker
        self._submitter = submitter
        self._resumed: set[str] = set()  # By run id.

    async def apply_claims(self, storage: Storage) -> None:
        """A claim that is ahead of its job stands for a run that may have started."""
        for job_id, at in await self._writer.claims.load(storage):
            if (job := self._store.jobs.get(job_id)) and at > job.last_due:
                job.run, job.last_due = job.new_run(at), at
                job.runs += 1

    def resume_runs(self, runner: Runner, scheduler: Scheduler) -> None:
        """App code is never repeated. Calls are resumed: the journal knows how far they got."""
        for job in list(self._store.jobs.values()):
            if (run := job.run) is None:
                continue
            if run.state == "running" and not job.definition.runs_app_code:
                run.started = run.started or run.at  # A claim is written at the due time.
                runner.follow(job, run, self._invoker.run_scheduled(job, run))
            elif run.state == "running":
                run.state, run.code, run.cause = "interrupted", 1, _CUT_OFF
            if run.state != "running":
                self._invoker.resume(job, run)
            if not run.is_over:
                self._resumed.add(run.id)
            scheduler.run_changed(job)

    async def take_over_journal(self) -> None:
        strays = []
        for found in await self._submitter.open():
            if _run_id(found["call"]) in self._resumed:
                continue
            if found["prepared"]:  # Its run was never claimed, so it was never sent.
                self._submitter.discard(found["call"]["id"])
            else:
                strays.append(found["call"])
        self._invoker.opened.set()
        await self._store.history_loaded.wait()
        await asyncio.gather(*map(self._settle_stray, strays))

    async def _settle_stray(self, call: Call) -> None:
        """Either only its acknowledgement was lost, or it is all that a page-only job left behind."""
        run = self._store.history.get(_run_id(call)) or self._stand_in(_run_id(call))
        record = next((record for record in run.calls if record["id"] == call["id"]), None)
        if record is None:
            run.calls.append(record := record_of(call, ""))
        if "status" not in record:
            self._writer.record(run)
            call["network"] = self._store.settings.networks.get(record["network"], call["network"])
            # Its job is gone, so nobody could call it off. Only what is already out is followed.
            record.update(await self._submitter.submit(call, True))
            if not run.open_calls:
                judge(run)
            self._writer.record(run)
        self._writer.when_saved(run.job, partial(self._submitter.acknowledge, call["id"]))

    def _stand_in(self, run_id: str) -> Run:
        job, _, at = run_id.partition("@")
        run = Run(int(job), "", f"task:{job}", int(at.removesuffix("m")), "interrupted", at.endswith("m"))
        run.ended, run.cause = self._clock(), _CUT_OFF
        return run


def _run_id(call: Call) -> str:
    return call["id"].partition("#")[0]

"""The scheduler's side of a contract call: it names the call, follows it, and files its outcome.

A call's id is its run's id and its position in the run. The submitter makes at most one call for an
id, and keeps the outcome until it is told that the history has it. So after a crash, every call
without an outcome is simply submitted again. A run does not end before its calls have.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from starwheel.calls import Call, Outcome, Progress, Submitter
from starwheel.errors import CallFailed, Refused
from starwheel.jobs.placeholders import fill
from starwheel.jobs.policies import MISSED_AFTER_MS
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import CallRecord, Run, record_of
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.ports import Clock


class Receipt(NamedTuple):
    hash: str
    value: Any
    fee: int  # Stroops.


class Invoker:
    def __init__(self, clock: Clock, store: Store, writer: Writer, submitter: Submitter) -> None:
        self.on_outcome: Callable[[JobRecord], None] = lambda job: None
        self.on_wrong_network: Callable[[str, str], None] = lambda network, cause: None
        self.opened = asyncio.Event()  # Set once the journal has been taken over.
        self._clock = clock
        self._store = store
        self._writer = writer
        self._submitter = submitter
        self._out: dict[str, tuple[JobRecord, CallRecord]] = {}
        self._tasks: set[asyncio.Future[Outcome]] = set()

    def scheduled_call(self, job: JobRecord, run: Run) -> Call:
        """The one call of a job that runs no code of its own."""
        definition = job.definition
        args = fill(definition.args, run.at, definition.timezone)
        # A run that starts late on purpose, by the operator's decision, is due from then.
        due = run.started if run.started and run.started - run.at >= MISSED_AFTER_MS else run.at
        return self._store.settings.call_for(definition, f"{run.id}#0", due, args)

    async def run_scheduled(self, job: JobRecord, run: Run) -> None:
        call = self._as_recorded(job, run.calls[0]) if run.calls else self.scheduled_call(job, run)
        run.calls = [record_of(call, run.calls[0]["owner"] if run.calls else job.definition.owner)]
        receipt = _receipt(await self._follow(job, run, run.calls[0], call))
        if call["kind"] in ("open_channels", "close_channels"):
            self._note_channels(job, receipt.value)

    def invoke(
        self, job: JobRecord, run: Run, contract: str, function: str, args: Any
    ) -> Coroutine[Any, Any, Receipt]:
        """The call is made and recorded whether or not the handler stays to hear the outcome."""
        definition = replace(job.definition, kind="contract", contract=contract, function=function)
        call = self._store.settings.call_for(definition, f"{run.id}#{len(run.calls)}", self._clock(), args)
        record = record_of(call, definition.owner)
        if any(_is_blind_retry(record, earlier) for earlier in run.calls):
            raise Refused(
                "This run made the same call before and did not learn its outcome. It may land twice."
            )
        run.calls.append(record)
        return self._hear(record, self._keep(self._follow_when_saved(job, run, record, call)))

    def resume(self, job: JobRecord, run: Run) -> None:
        """Finish the calls that a handler had made when it was cut off."""
        for record in run.open_calls:
            self._keep(self._follow(job, run, record, self._as_recorded(job, record)))

    def on_progress(self, progress: Progress) -> None:
        if progress["id"] in self._out:
            job, record = self._out[progress["id"]]
            record.update(progress)
            self._writer.save(job)

    def withdraw(self, run: Run, cause: str) -> None:
        """Send nothing more for this run. What is already out is followed to its end."""
        run.stopped = run.stopped or cause
        for record in run.open_calls:
            self._submitter.withdraw(record["id"])

    def finish(self, run: Run) -> None:
        """The run is in the history: once that has committed, the journal can forget its calls."""
        for record in run.calls:
            self._writer.when_saved(run.job, partial(self._submitter.acknowledge, record["id"]))

    def _as_recorded(self, job: JobRecord, record: CallRecord) -> Call:
        """A call goes on as it began, whatever has been edited since."""
        began = {field: record[field] for field in ("contract", "function", "network", "owner")}
        kind = "contract" if job.definition.runs_app_code else job.definition.kind
        definition = replace(job.definition, kind=kind, **began)
        return self._store.settings.call_for(definition, record["id"], record["due"], record["args"])

    async def _hear(self, record: CallRecord, following: Awaitable[Outcome]) -> Receipt:
        try:
            outcome = await asyncio.shield(following)
        except asyncio.CancelledError:
            record["abandoned"] = record["heard"] = True
            self._submitter.withdraw(record["id"])
            raise
        record["heard"] = True
        return _receipt(outcome)

    async def _follow_when_saved(self, job: JobRecord, run: Run, record: CallRecord, call: Call) -> Outcome:
        """The call must be on record, and a re-arm must be safe, before any money moves."""
        saved = asyncio.Event()
        self._writer.save(job)
        self._writer.when_saved(job.id, saved.set)
        await saved.wait()
        return await self._follow(job, run, record, call)

    async def _follow(self, job: JobRecord, run: Run, record: CallRecord, call: Call) -> Outcome:
        await self.opened.wait()
        self._out[call["id"]] = (job, record)
        outcome = await self._submitter.submit(call, bool(run.stopped or record.get("abandoned")))
        del self._out[call["id"]]
        record.pop("stage", None)
        record.update(outcome)
        self.on_outcome(job)
        if outcome.get("wrong_network"):
            self.on_wrong_network(call["network"]["name"], outcome.get("cause", ""))
        return outcome

    def _note_channels(self, job: JobRecord, count: int) -> None:
        identities, definition = self._store.settings.identities, job.definition
        identities[definition.owner]["channels"][definition.network] = count
        self._writer.set("identities", identities)

    def _keep(self, work: Awaitable[Outcome]) -> "asyncio.Future[Outcome]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _is_blind_retry(record: CallRecord, earlier: CallRecord) -> bool:
    in_doubt = earlier.get("abandoned") or earlier.get("status") == "unknown"
    same = all(record[field] == earlier[field] for field in ("contract", "function", "args"))
    return bool(in_doubt and same and earlier.get("status") not in ("failed", "withdrawn"))


def _receipt(outcome: Outcome) -> Receipt:
    if outcome["status"] != "succeeded":
        raise CallFailed(outcome.get("cause", outcome["status"]), outcome["status"], outcome.get("code") or 1)
    return Receipt(outcome.get("hash", ""), outcome.get("value"), outcome["fee"])

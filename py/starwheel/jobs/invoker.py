"""The scheduler's side of a contract call: it names the call, follows it, and files its outcome.

A call's id is its run's id and its position in the run. The submitter makes at most one call for an
id, and keeps the outcome until it is told that the history has it.
"""

import asyncio
from collections.abc import Awaitable, Callable, Collection, Generator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Protocol, TypedDict

from starwheel.calls import Call, Outcome, Progress
from starwheel.errors import CallFailed, Refused
from starwheel.jobs.placeholders import fill
from starwheel.jobs.policies import MISSED_AFTER_MS
from starwheel.jobs.record import SUCCESS, JobRecord, Result
from starwheel.jobs.run import Run
from starwheel.jobs.store import Store
from starwheel.jobs.writer import Writer
from starwheel.ports import Clock

_NEVER_SENT = "The page closed before it was sent."


class Journaled(TypedDict):
    call: Call
    prepared: bool


class Submitter(Protocol):
    """`starwheel.soroban.service.Service`, which lives in its own worker."""

    def open(self) -> Awaitable[list[Journaled]]: ...
    def submit(self, call: Call, withdrawn: bool) -> Awaitable[Outcome]: ...
    def prepare(self, call: Call) -> None: ...
    def discard(self, call_id: str) -> None: ...
    def withdraw(self, call_id: str) -> None: ...
    def acknowledge(self, call_id: str) -> None: ...


class Receipt(NamedTuple):
    hash: str
    value: Any
    fee: int  # Stroops.


class _Pending:
    def __init__(self, outcome: "asyncio.Future[Outcome]") -> None:
        self._outcome = outcome

    def __await__(self) -> Generator[Any, None, Receipt]:
        return _receipt((yield from asyncio.shield(self._outcome).__await__()))


class Invoker:
    def __init__(self, clock: Clock, store: Store, writer: Writer, submitter: Submitter) -> None:
        self.on_wrong_network: Callable[[str, str], None] = lambda network, cause: None
        self.opened = asyncio.Event()
        self._clock = clock
        self._store = store
        self._writer = writer
        self._submitter = submitter
        self._resumable: dict[str, Call] = {}
        self._out: dict[str, tuple[Run, dict[str, Any]]] = {}
        self._tasks: set[asyncio.Future[Any]] = set()

    def scheduled_call(self, job: JobRecord, run: Run) -> Call:
        """The one call of a job that runs no code of its own."""
        definition = job.definition
        args = fill(definition.args, run.at, definition.timezone)
        return self._store.settings.call_for(definition, f"{run.id}#0", run.at, args)

    async def run_scheduled(self, job: JobRecord, run: Run) -> None:
        await self.opened.wait()
        # The journal's call is the one that may be out, whatever has been edited since.
        call = self._resumable.pop(f"{run.id}#0", None) or self.scheduled_call(job, run)
        run.calls = [_entry_for(call)]
        receipt = _receipt(await self._follow(run, run.calls[0], call))
        if call["kind"] in ("open_channels", "close_channels"):
            self._note_channels(job, receipt.value)

    def invoke(self, job: JobRecord, run: Run, contract: str, function: str, args: Any) -> Awaitable[Receipt]:
        """The call is made and recorded whether or not the handler stays to hear the outcome."""
        definition = replace(job.definition, kind="contract", contract=contract, function=function)
        call = self._store.settings.call_for(definition, f"{run.id}#{len(run.calls)}", self._clock(), args)
        entry = _entry_for(call)
        run.calls.append(entry)
        self._out[call["id"]] = (run, entry)
        return _Pending(self._keep(self._follow_when_saved(job, run, entry, call)))

    def on_progress(self, progress: Progress) -> None:
        if progress["id"] in self._out:
            run, entry = self._out[progress["id"]]
            entry.update(progress)
            self._save(run)

    def withdraw(self, run: Run, cause: str) -> None:
        """Send nothing more for this run. What is already out is followed to its end."""
        run.stopped = run.stopped or cause
        for entry in run.calls:
            if entry["id"] in self._out:
                self._submitter.withdraw(entry["id"])
                self._save(run)

    def resolve(self, call_id: str, landed: bool) -> None:
        """Record what the operator found out about a call whose outcome was unknown."""
        run = self._store.history.unresolved.get(call_id.partition("#")[0])
        entry = next((entry for entry in run.calls if entry["id"] == call_id), None) if run else None
        if run is None or entry is None or entry.get("status") != "unknown":
            raise Refused("That call's outcome is not unknown.")
        entry["status"] = "succeeded" if landed else "failed"
        entry["cause"] = f"The operator found that it {'landed' if landed else 'did not land'}."
        if not run.unresolved:
            all_landed = all(entry["status"] == "succeeded" for entry in run.calls)
            run.state, run.code = ("succeeded", 0) if all_landed else ("failed", 1)
            run.cause = entry["cause"]
        self._save(run)

    def finish(self, run: Run) -> None:
        """The run is in the history: once that has committed, the journal can forget its calls."""
        for entry in run.calls:
            if "status" in entry:
                self._writer.when_saved(run.job, partial(self._submitter.acknowledge, entry["id"]))

    async def open(self, resumed: Collection[Run]) -> None:
        """Take over the journal from the last leader. `resumed` are the runs that will submit again."""
        by_call_id = {f"{run.id}#0": run for run in resumed}
        journal = await self._submitter.open()
        await self._store.history_loaded.wait()
        for found in journal:
            call = found["call"]
            if by_call_id.pop(call["id"], None):
                self._resumable[call["id"]] = call
            elif found["prepared"]:  # Its run was never claimed, so it was never sent.
                self._submitter.discard(call["id"])
            else:
                self._adopt(call)
        for run in by_call_id.values():
            skips = self._store.jobs[run.job].definition.missed == "skip"
            if skips and not run.stopped and self._clock() - run.at >= MISSED_AFTER_MS:
                run.stopped = "The page closed before the call was sent, and it is too late now."
        self._close_unsent()
        self.opened.set()

    def _adopt(self, call: Call) -> None:
        """Follow a call whose run has ended without it."""
        run_id = call["id"].partition("#")[0]
        run = self._store.history.get(run_id) or _lost_run(run_id, self._clock())
        entry = next((entry for entry in run.calls if entry["id"] == call["id"]), None)
        if entry is None:
            run.calls.append(entry := _entry_for(call))
        if "status" in entry:  # Only the acknowledgement was lost.
            self._submitter.acknowledge(call["id"])
            return
        self._out[call["id"]] = (run, entry)
        self._keep(self._follow(run, entry, call))

    def _close_unsent(self) -> None:
        """A call that an earlier page recorded but never journaled was never signed."""
        for run in list(self._store.history.unresolved.values()):
            for entry in run.calls:
                if "status" not in entry and entry["id"] not in self._out:
                    self._file(run, entry, {"status": "withdrawn", "fee": 0, "cause": _NEVER_SENT})

    async def _follow_when_saved(
        self, job: JobRecord, run: Run, entry: dict[str, Any], call: Call
    ) -> Outcome:
        """The history must know of the call, and a re-arm must be safe, before any money moves."""
        saved = asyncio.Event()
        self._save(run)
        self._writer.when_saved(job.id, saved.set)
        await saved.wait()
        await self.opened.wait()
        return await self._follow(run, entry, call)

    async def _follow(self, run: Run, entry: dict[str, Any], call: Call) -> Outcome:
        self._out[call["id"]] = (run, entry)
        outcome = await self._submitter.submit(call, bool(run.stopped))
        del self._out[call["id"]]
        self._file(run, entry, outcome)
        if outcome.get("wrong_network"):
            self.on_wrong_network(call["network"]["name"], outcome.get("cause", ""))
        return outcome

    def _file(self, run: Run, entry: dict[str, Any], outcome: Outcome) -> None:
        entry.pop("stage", None)
        entry.update(outcome)
        if run.state != "running" and outcome["status"] == "unknown":
            run.state, run.code, run.cause = "unknown", 1, outcome.get("cause", "")
        elif run.state == "succeeded" and outcome["status"] != "succeeded":  # Its handler did not wait.
            run.state, run.code, run.cause = (
                "failed",
                outcome.get("code", 1),
                outcome.get("cause", run.stopped),
            )
        self._save(run)
        if not self._is_current(run):
            self.finish(run)

    def _save(self, run: Run) -> None:
        if self._is_current(run):
            self._writer.save(self._store.jobs[run.job])
            return
        self._writer.record(run)
        job = self._store.jobs.get(run.job)
        if job and job.last_run and job.last_run[0] == run.at:
            job.last_run = (run.at, run.state)
            job.result = SUCCESS if run.state == "succeeded" else Result(run.code or 1, run.cause)
            self._writer.save(job)

    def _is_current(self, run: Run) -> bool:
        job = self._store.jobs.get(run.job)
        return job is not None and job.run is run

    def _note_channels(self, job: JobRecord, count: int) -> None:
        identities, definition = self._store.settings.identities, job.definition
        if definition.owner in identities:
            identities[definition.owner]["channels"][definition.network] = count
            self._writer.set("identities", identities)

    def _keep(self, work: Awaitable[Outcome]) -> "asyncio.Future[Outcome]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task


def _entry_for(call: Call) -> dict[str, Any]:
    """What the history keeps of a call. The network's URL may hold an API key, so only its name is kept."""
    return {
        "id": call["id"],
        "network": call["network"]["name"],
        "contract": call["contract"],
        "function": call["function"] or call["kind"],
        "args": call["args"],
    }


def _lost_run(run_id: str, now: int) -> Run:
    """A record for the call of a page-only job, which left no other trace."""
    job, _, at = run_id.partition("@")
    run = Run(int(job), "", f"task:{job}", int(at.removesuffix("m")), "interrupted", at.endswith("m"))
    run.ended, run.cause = now, "The page closed during the run."
    return run


def _receipt(outcome: Outcome) -> Receipt:
    if outcome["status"] != "succeeded":
        raise CallFailed(outcome.get("cause", outcome["status"]), outcome["status"], outcome.get("code") or 1)
    return Receipt(outcome.get("hash", ""), outcome.get("value"), outcome["fee"])

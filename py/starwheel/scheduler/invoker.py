"""The scheduler's side of a contract call: it names the call, follows it, and files its outcome.

The submitter makes at most one call for an id, and keeps the outcome until it is told that the history has
it. So after a crash, every call without an outcome is simply submitted again. A run does not end before its
calls have.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any, NamedTuple

from starwheel.errors import CallFailed, Refused
from starwheel.model.actions import Invoke
from starwheel.model.call import Call, Order, Outcome, Progress
from starwheel.model.ids import CallId, JobId
from starwheel.model.reasons import Reason
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import order_for, resolver_for
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.state import SchedulerState


class Receipt(NamedTuple):
    hash: str
    value: Any
    fee: int  # Stroops.


class Invoker:
    def __init__(
        self,
        state: SchedulerState,
        writer: Writer,
        submitter: Submitting,
        background: Background,
        staged: Callable[[JobId], None],
        ended: Callable[[LiveJob, Call], None],
    ) -> None:
        """`staged` hears that a job's stage has changed, and `ended` that one of its calls has an outcome."""
        self.opened = asyncio.Event()  # Set once the journal has been taken over.
        self._state = state
        self._writer = writer
        self._submitter = submitter
        self._background = background
        self._staged = staged
        self._ended = ended

    async def make(self, job: LiveJob, run: LiveRun, call: Call) -> Receipt:
        """Make a run's only call, or go on with it. The run's claim stands for it, so it is sent at once."""
        if call.outcome:  # From before a crash. Only a journal that is open can be told to forget it.
            await self.opened.wait()
            return _receipt(call.outcome)
        order = order_for(self._state, call, job.definition.policy)
        if not run.calls:
            run.add(call)
            self._save(job, call)
        return _receipt(await self._follow(job, run, call, order))

    def invoke(self, job: LiveJob, run: LiveRun, asked: Invoke) -> Coroutine[Any, Any, Receipt]:
        """A handler's call. It is made and recorded whether or not the handler stays to hear the outcome."""
        payer, position = job.definition.payer, len(run.calls)
        operation = Invoke(resolver_for(self._state, payer)(asked.contract), asked.function, asked.args)
        call = Call(CallId(run.id, str(position)), position, operation, payer, self._background.clock())
        order = order_for(self._state, call, job.definition.policy)
        if any(
            other.operation == operation and other.status not in ("failed", "withdrawn")
            for other in run.doubted
        ):
            raise Refused(
                "This run made the same call before and did not learn its outcome. It may land twice."
            )
        run.add(call)
        return self._hear(
            job, run, call, self._background.spawn(self._follow_when_saved(job, run, call, order))
        )

    def resume(self, job: LiveJob, run: LiveRun) -> None:
        """Finish the calls that a handler had made when it was cut off."""
        for call in run.open_calls.values():
            order = order_for(self._state, call, job.definition.policy)
            self._background.spawn(self._follow(job, run, call, order))

    def note_progress(self, progress: Progress) -> None:
        """A stage is only shown. Were it stored, a queue would rewrite all its calls at every ledger."""
        job = self._state.jobs.get(progress.id.run.job)
        if job and job.run and (call := job.run.open_calls.get(progress.id)):
            call.stage = progress.stage
            if progress.hash not in ("", call.hash):
                call.hash = progress.hash
                self._save(job, call)
            self._show_stage(job, job.run)

    def withdraw(self, run: LiveRun, cause: Reason) -> None:
        """Send nothing more for this run. What is already out is followed to its end."""
        run.stopped = run.stopped or cause
        for call_id in run.open_calls:
            self._submitter.withdraw(call_id)

    def finish(self, job: LiveJob, run: LiveRun) -> None:
        """The run is in the history: once that has committed, the journal can forget its calls."""
        for call in run.calls:
            if job.page_only:
                self._writer.save_call(call)
            self._writer.when_saved(job.id, partial(self._submitter.acknowledge, call.id))

    def _save(self, job: LiveJob, call: Call) -> None:
        """A page-only job's calls are stored only with their run. After a crash, nothing would own them."""
        if not job.page_only:
            self._writer.save_call(call)

    def _show_stage(self, job: LiveJob, run: LiveRun) -> None:
        stage = next((call.stage for call in reversed(run.open_calls.values()) if call.stage), None)
        if stage != self._state.stages.get(job.id):
            if stage:
                self._state.stages[job.id] = stage
            else:
                del self._state.stages[job.id]
            self._staged(job.id)
            self._state.notify()

    async def _hear(self, job: LiveJob, run: LiveRun, call: Call, following: Awaitable[Outcome]) -> Receipt:
        try:
            outcome = await asyncio.shield(following)
        except asyncio.CancelledError:
            call.abandoned = True
            run.doubted.append(call)
            self._submitter.withdraw(call.id)
            self._note_heard(job, run, call)
            raise
        self._note_heard(job, run, call)
        return _receipt(outcome)

    def _note_heard(self, job: LiveJob, run: LiveRun, call: Call) -> None:
        call.heard = True
        if job.run is run:  # Otherwise the run has been judged, and it no longer matters.
            self._save(job, call)

    async def _follow_when_saved(self, job: LiveJob, run: LiveRun, call: Call, order: Order) -> Outcome:
        """The call must be on record, and a re-arm and the job's id must be safe, before any money moves."""
        self._save(job, call)
        await self._writer.saved(job.id)
        return await self._follow(job, run, call, order)

    async def _follow(self, job: LiveJob, run: LiveRun, call: Call, order: Order) -> Outcome:
        await self.opened.wait()
        outcome = await self._submitter.submit(order, bool(run.stopped or call.abandoned))
        call.end(outcome)
        del run.open_calls[call.id]
        if outcome.status == "unknown":
            run.doubted.append(call)
        self._save(job, call)
        self._show_stage(job, run)
        self._ended(job, call)
        return outcome


def _receipt(outcome: Outcome) -> Receipt:
    if outcome.status != "succeeded":
        raise CallFailed(outcome.cause or outcome.status, outcome.status, outcome.code or 1)
    return Receipt(outcome.hash, outcome.value, outcome.fee)

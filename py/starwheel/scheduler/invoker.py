"""The scheduler's side of a contract call: it names the call, follows it, and files its outcome.

The submitter makes at most one call for an id, and keeps the outcome until it is told that the history has
it. So after a crash, every call without an outcome is simply submitted again. A run does not end before its
calls have.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

from starwheel.errors import CallFailed, Refused
from starwheel.model.actions import Invoke
from starwheel.model.call import Call, Order, Outcome, Progress
from starwheel.model.events import Emitted
from starwheel.model.foresight import stale_at
from starwheel.model.ids import CallId, JobId
from starwheel.model.payments import Payment, payment_in
from starwheel.model.reasons import Fault, Reason, Why
from starwheel.scheduler import replay
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import order_for, resolver_for
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.ports import Submitting
from starwheel.scheduler.state import SchedulerState


class _Unpacked(NamedTuple):
    hash: str
    value: Any
    fee: int  # Stroops.


class Receipt(_Unpacked):
    """Its events are no item of the tuple, since handlers unpack that into three names."""

    _events: Sequence[Emitted] = ()

    @classmethod
    def of(cls, outcome: Outcome) -> Self:
        receipt = cls(outcome.hash, outcome.value, outcome.fee)
        receipt._events = outcome.events
        return receipt

    @property
    def events(self) -> list[Emitted]:
        return list(self._events)


class _ReceiptFromElsewhere(Receipt):
    """A handler must not go on from a value that nobody returned."""

    @property
    def value(self) -> Any:
        raise Refused(Fault.VALUE_UNKNOWN())

    @property
    def events(self) -> list[Emitted]:
        raise Refused(Fault.VALUE_UNKNOWN())

    def __iter__(self) -> Iterator[Any]:
        raise Refused(Fault.VALUE_UNKNOWN())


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
        # Handlers' calls that have no outcome yet.
        self._following: dict[CallId, asyncio.Future[Outcome]] = {}

    async def make(self, job: LiveJob, run: LiveRun, call: Call) -> Receipt:
        """Make a run's only call, or go on with it. The run's claim stands for it, so it is sent at once."""
        if call.outcome:  # From before a crash. Only a journal that is open can be told to forget it.
            await self.opened.wait()
            return _receipt(call.outcome)
        order = order_for(self._state, call, job.definition.policy)
        if call.id not in run.open_calls:
            self.record(job, run, call)
        return _receipt(await self._follow(job, run, call, order))

    def invoke(
        self,
        job: LiveJob,
        run: LiveRun,
        asked: Invoke,
        step: str | None,
        payment: Payment | None = None,
        obstacle: Reason | None = None,
    ) -> Coroutine[Any, Any, Receipt]:
        """A handler's call. It is made and recorded whether or not the handler stays to hear the outcome.

        With an `obstacle`, it is only recorded, as failed.
        """
        payer, step = job.definition.payer, step or str(len(run.asked))
        operation = Invoke(resolver_for(self._state, payer)(asked.contract), asked.function, asked.args)
        recorded = replay.recorded_call(run, step, operation)
        if recorded and recorded.operation == operation and not replay.is_made_again(run, recorded):
            run.asked.add(step)
            return self._hear(job, run, recorded)
        position = recorded.position if recorded else len(run.calls)
        call = Call(CallId(run.id, step), position, operation, payer, self._background.clock())
        call.round, call.job, call.payment = run.round, (run.app, run.name), payment
        call.since = job.ledger_for_calls(call.due)
        order = order_for(self._state, call, job.definition.policy)
        if any(other.operation == operation and not other.had_no_effect for other in run.doubted):
            raise Refused(
                "This run made the same call before and did not learn its outcome. It may land twice."
            )
        run.asked.add(step)
        call.outcome = Outcome("failed", cause=obstacle) if obstacle else None
        self.record(job, run, call)
        if not obstacle:
            self._pursue(call, self._follow_when_saved(job, run, call, order))
        return self._hear(job, run, call)

    async def pay(self, job: LiveJob, run: LiveRun, call: Call) -> Outcome:
        """One of a payout's calls. The journal forgets each as it ends, since there may be thousands."""
        order = order_for(self._state, call, job.definition.policy)
        self.record(job, run, call)
        self._pursue(call, self._follow_when_saved(job, run, call, order))
        outcome = await asyncio.shield(self._following[call.id])
        run.unjournaled.add(call.id)
        self._writer.when_saved(job.id, partial(self._submitter.acknowledge, call.id))
        return outcome

    async def all_ended(self, run: LiveRun) -> None:
        await asyncio.gather(*(asyncio.shield(self._following[call_id]) for call_id in run.open_calls))

    def record(self, job: LiveJob, run: LiveRun, call: Call) -> None:
        """Puts a call in its run, at its position. One that has an outcome already is never submitted."""
        if call.payment is None and isinstance(call.operation, Invoke):
            call.payment = payment_in(call.operation, self._state.settings, call.payer.network)
        if call.position < len(run.calls):
            run.make_again(call)
        else:
            run.add(call)
        (run.unjournaled.add if call.outcome else run.unjournaled.discard)(call.id)
        self._save(job, call)

    def show_progress(self, job: LiveJob, run: LiveRun, progress: Reason | None) -> None:
        run.progress = progress
        self._show_stage(job, run)

    def resume(self, job: LiveJob, run: LiveRun) -> None:
        """Finish the calls that a handler had made when it was cut off."""
        for call in run.open_calls.values():
            self._pursue(
                call, self._follow(job, run, call, order_for(self._state, call, job.definition.policy))
            )

    def amend(self, job: LiveJob) -> None:
        """The limits of its calls may have changed."""
        if job.run and job.run.woken:
            job.run.woken.set()
        for call in job.run.open_calls.values() if job.run else ():
            self._submitter.amend(order_for(self._state, call, job.definition.policy))

    def note_progress(self, progress: Progress) -> None:
        """A stage is only shown. Were it stored, a queue would rewrite all its calls at every ledger."""
        job = self._state.jobs.get(progress.id.run.job)
        if job and job.run and (call := job.run.open_calls.get(progress.id)):
            call.stage, call.waits_for = progress.stage, progress.waits_for
            if progress.hash not in ("", call.hash):
                call.hash = progress.hash
                self._save(job, call)
            if call.waits_for and call.stale_at is None and (at := stale_at(job, job.run)) is not None:
                call.stale_at = at
                self._save(job, call)
                self.amend(job)
            self._show_stage(job, job.run)
            self._note_waiting(job, job.run, call)

    def withdraw(self, run: LiveRun, cause: Reason) -> None:
        """Send nothing more for this run. What is already out is followed to its end."""
        run.stopped = run.stopped or cause
        if run.woken:
            run.woken.set()
        for call_id in run.open_calls:
            self._submitter.withdraw(call_id)

    def finish(self, job: LiveJob, run: LiveRun) -> None:
        """The run is in the history: once that has committed, the journal can forget its calls."""
        for call in run.calls:
            if job.page_only:
                self._writer.save_call(call)
            paid_before = run.listed_in is not None and call.round < run.round
            if not (call.id in run.unjournaled or call.is_unreached or paid_before):
                self._writer.when_saved(job.id, partial(self._submitter.acknowledge, call.id))

    def forget(self, job: LiveJob, run: LiveRun) -> None:
        """The run has had no effect and leaves no record, so that its time can run afresh."""
        for call in run.calls:
            self._writer.drop_call(call)
            self._writer.when_saved(job.id, partial(self._submitter.acknowledge, call.id))

    def _save(self, job: LiveJob, call: Call) -> None:
        """A page-only job's calls are stored only with their run. After a crash, nothing would own them."""
        if not job.page_only:
            self._writer.save_call(call)

    def _show_stage(self, job: LiveJob, run: LiveRun) -> None:
        stages = (call.stage for call in reversed(run.open_calls.values()) if call.stage)
        stage = run.progress or next(stages, None)
        if stage != self._state.stages.get(job.id):
            if stage:
                self._state.stages[job.id] = stage
            else:
                del self._state.stages[job.id]
            self._staged(job.id)
            self._state.notify()

    def _note_waiting(self, job: LiveJob, run: LiveRun, call: Call) -> None:
        if not (call.waits_for or run.waits_for):
            return
        cause = call.waits_for or next(
            (each.waits_for for each in run.open_calls.values() if each.waits_for), None
        )
        if (cause and cause.code) is not (run.waits_for and run.waits_for.code):
            run.waits_for, run.waited = cause, cause or run.waits_for
            self._writer.save(job)

    def _note_failing(self, job: LiveJob, run: LiveRun, outcome: Outcome) -> None:
        """A handler that tries again and again must not pass for one that is at work."""
        run.failed_in_row = 0 if outcome.status == "succeeded" else run.failed_in_row + 1
        failing = run.failed_in_row >= max(job.definition.policy.max_failures, 2)
        if run.state == "running" and run.listed_in is None and failing != bool(run.cause):
            run.cause = Why.KEEPS_FAILING(outcome.cause) if failing else None
            self._writer.save(job)

    def _pursue(self, call: Call, following: Awaitable[Outcome]) -> None:
        self._following[call.id] = self._background.spawn(following)

    async def _hear(self, job: LiveJob, run: LiveRun, call: Call) -> Receipt:
        try:
            return _receipt(call.outcome or await asyncio.shield(self._following[call.id]))
        except asyncio.CancelledError:
            call.abandoned = True
            run.doubted.append(call)
            if call.outcome is None:
                self._submitter.withdraw(call.id)
                self._save(job, call)
            raise

    async def _follow_when_saved(self, job: LiveJob, run: LiveRun, call: Call, order: Order) -> Outcome:
        """The call must be on record, and a re-arm and the job's id must be safe, before any money moves."""
        await self._writer.saved(job.id)
        return await self._follow(job, run, call, order)

    async def _follow(self, job: LiveJob, run: LiveRun, call: Call, order: Order) -> Outcome:
        await self.opened.wait()
        outcome = await self._submitter.submit(order, bool(run.stopped or call.abandoned))
        if run.listed_in is not None and outcome.status == "withdrawn" and not outcome.cause:
            outcome = replace(outcome, cause=run.stopped)  # Each payee has a cause.
        call.end(outcome)
        job.saw(call.payer.network, outcome.ledger, self._background.clock())
        del run.open_calls[call.id]
        self._following.pop(call.id, None)
        if outcome.status == "unknown":
            run.doubted.append(call)
        self._save(job, call)
        self._show_stage(job, run)
        self._note_waiting(job, run, call)
        self._note_failing(job, run, outcome)
        self._ended(job, call)
        return outcome


def _receipt(outcome: Outcome) -> Receipt:
    if outcome.status != "succeeded":
        raise CallFailed(outcome.cause or outcome.status, outcome.status, outcome.code or 1)
    return (_ReceiptFromElsewhere if outcome.done_elsewhere else Receipt).of(outcome)

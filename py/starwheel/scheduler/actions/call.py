"""A job that is exactly one call. After a crash it goes on from its journal."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from starwheel.model.actions import Operation
from starwheel.model.call import Order
from starwheel.model.definition import Definition
from starwheel.model.events import Event
from starwheel.model.ids import RunId
from starwheel.model.life import JobEvent
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.scheduler.actions.performer import Performer
from starwheel.scheduler.invoker import Receipt
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import condition_of, only_call, order_for, resolver_for
from starwheel.scheduler.replay import is_made_again


class CallPerformer(Performer[Operation]):
    ending = JobEvent.FINISH

    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        return partial(self._call, job, run)

    def check_settings(self, definition: Definition) -> None:
        super().check_settings(definition)
        resolve = resolver_for(self._means.state, definition.payer)
        if contract := self._action(definition).columns().contract:
            resolve(contract)

    def resume(self, job: LiveJob, run: LiveRun) -> Awaitable[Any]:
        return self._call(job, run)

    def order(self, definition: Definition, run_id: RunId, event: Event | None = None) -> Order:
        state = self._means.state
        call = only_call(state, definition, run_id, run_id.occasion.at, event)
        return order_for(state, call, definition.policy)

    async def _call(self, job: LiveJob, run: LiveRun) -> Receipt:
        call = run.calls[0] if run.calls else None
        if call is None or is_made_again(run, call):  # A retry makes it as the job is now, mended.
            # A run that starts late on purpose, by the operator's decision, is due from then.
            # So is an event's, whose time comes from another clock.
            is_late = run.event or (run.lateness or 0) >= MISSED_AFTER_MS
            state, due = self._means.state, run.started if run.started and is_late else run.at
            call = only_call(state, job.definition, run.id, due, run.event)
            call.only_if = condition_of(state, job.definition, run.at, run.event)
            call.since = job.ledger_for_calls(self._means.clock())
            call.job = run.app, run.name  # It may have been renamed since its run began.
            call.round = run.round
        return await self._means.invoker.make(job, run, call)

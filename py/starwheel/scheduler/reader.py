"""Reads contracts for jobs: a simulation, which needs no key, costs nothing and queues behind nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from starwheel.errors import CallFailed, Refused
from starwheel.model.actions import Invoke
from starwheel.model.call import Lookup, is_wrong_network
from starwheel.model.condition import is_outdated
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.model.readings import Answer
from starwheel.model.reasons import Keeping, Reason, reason_of
from starwheel.ports import Clock
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import condition_of, lookup_for
from starwheel.scheduler.patience import Patience
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.ports import Surveying
from starwheel.scheduler.state import SchedulerState


class Reader:
    def __init__(
        self,
        clock: Clock,
        state: SchedulerState,
        writer: Writer,
        inspector: Surveying,
        patience: Patience,
        wrong_network: Callable[[str, Reason], None],
    ) -> None:
        self._clock = clock
        self._state = state
        self._writer = writer
        self._inspector = inspector
        self._patience = patience
        self._wrong_network = wrong_network

    async def read(self, job: LiveJob, run: LiveRun, call: Invoke) -> Answer:
        """Waits out a server that is down. Raises `Refused`, or `CallFailed` if the run is called off."""

        async def attempt() -> Answer:
            return await self._ask(job, lookup_for(self._state, job.definition.payer.network, call))

        return await self._patience.until(job, run, attempt)

    async def clear(self, job: LiveJob, run: LiveRun) -> None:
        """Returns once the run's condition has held, and storage knows that its action may have begun."""
        while run.unchecked:
            await self._patience.until(job, run, partial(self.require_condition, job, run))
            run.unchecked, read_at = False, self._clock()
            self._writer.save(job)
            await self._writer.saved(job.id)
            run.unchecked = is_outdated(read_at, self._clock())  # Storage may have been down.

    async def require_condition(self, job: LiveJob, run: LiveRun) -> None:
        """One reading. A false condition withdraws the run."""
        definition, run.checked_at = job.definition, self._clock()
        try:
            why_not = await self._why_not(job, run, 0)
            # A contract may open at the very time of the run, and the last ledger closed before that.
            if why_not and _is_only_chance(job, run):
                why_not = await self._why_not(job, run, run.at)
        except Refused as refusal:
            raise Refused(Keeping.UNREADABLE(reason_of(refusal))) from None
        if job.definition.call_terms != definition.call_terms:
            await self.require_condition(job, run)
        elif why_not:
            raise CallFailed(why_not, "withdrawn", 1)

    async def _why_not(self, job: LiveJob, run: LiveRun, closed_after: int) -> Reason | None:
        if (condition := condition_of(self._state, job.definition, run.at, run.event)) is None:
            return None
        lookup = lookup_for(self._state, job.definition.payer.network, condition.call)
        return condition.why_not((await self._ask(job, replace(lookup, closed_after=closed_after))).value)

    async def _ask(self, job: LiveJob, lookup: Lookup) -> Answer:
        try:
            answer = await self._inspector.read(
                replace(lookup, since=job.seen.ledger_at(self._clock()), of_run=True)
            )
        except Refused as refusal:
            if is_wrong_network(cause := reason_of(refusal)):
                self._wrong_network(lookup.network.name, cause)
            raise
        job.saw(lookup.network.name, answer.ledger, self._clock())
        return answer


def _is_only_chance(job: LiveJob, run: LiveRun) -> bool:
    """No other run will soon read it again."""
    if run.event or run.by_hand or run.checked_at - run.at >= MISSED_AFTER_MS:
        return False
    return job.coming is None or job.coming - run.at > MISSED_AFTER_MS

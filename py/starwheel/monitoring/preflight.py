"""The checks before a job is saved: would its call succeed, what will it cost, and can its key keep up?"""

from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive, Operation, Read
from starwheel.model.definition import Definition
from starwheel.model.ids import ByHand, JobId, RunId
from starwheel.model.lifetimes import days_between_runs
from starwheel.model.placeholders import Moment
from starwheel.model.readings import USUAL_LEDGER_MS, Simulation, Trial
from starwheel.model.reasons import Forecast, Keeping, Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.settings import Payer
from starwheel.model.spending import calls_per_run
from starwheel.model.trigger import Trigger
from starwheel.model.upkeep import Finding, Limits
from starwheel.monitoring.ports import Inspecting
from starwheel.monitoring.trials import latest_event, verdict_on
from starwheel.ports import Clock
from starwheel.scheduler.actions import Performers
from starwheel.scheduler.orders import lookup_for
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules.instants import DAY, HOUR, MINUTE

_NO_JOB = JobId(0)


class Preflight:
    def __init__(
        self,
        clock: Clock,
        slices: Slices,
        state: SchedulerState,
        performers: Performers,
        inspector: Inspecting,
    ) -> None:
        self._clock = clock
        self._slices = slices
        self._state = state
        self._performers = performers
        self._inspector = inspector

    def lack(self, job: Definition) -> Reason | None:
        """What the job needs that the settings do not have."""
        try:
            self._performers.of(job).check_settings(job)
        except Refused as refusal:
            return reason_of(refusal)
        return None

    def flaw(self, job: Definition) -> Reason | None:
        """A lack, or a mistake that can be found without asking the network."""
        try:
            self._performers.of(job).checked(job)
        except Refused as refusal:
            return reason_of(refusal)
        return None

    async def dry_run(self, job: Definition) -> Trial:
        state, inspector, now, trial = self._state, self._inspector, self._clock(), Trial()
        self._performers.of(job).check_settings(job)
        try:
            event = await latest_event(state, inspector, job) if job.trigger.on else None
            if job.event_fields and event is None:
                return Trial(warning=Keeping.NO_RECENT_EVENT())
            trial = Trial(verdict=await verdict_on(state, inspector, job, now, event), event=event)
            return await self._try_action(job, trial, now)
        except Refused as refusal:
            if refusal.field:  # A mistake in the job. One with no field is the network's answer.
                raise
            cause = reason_of(refusal)
            unchecked = Forecast.UNCHECKED(cause, network=job.payer.network)
            return replace(trial, refusal=unchecked if is_outage(cause) else cause)

    async def _try_action(self, job: Definition, trial: Trial, now: int) -> Trial:
        if isinstance(job.action, Read):
            call = job.action.call.bound(str, Moment(now, job.trigger.timezone, trial.event))
            return replace(
                trial, answer=await self._inspector.read(lookup_for(self._state, job.payer.network, call))
            )
        if not isinstance(job.action, Operation) and (job.only_if or job.trigger.on):
            return trial
        order = self._performers.of(job).order(job, RunId(_NO_JOB, ByHand(now)), trial.event)
        simulation = await self._inspector.dry_run(order)
        warning = _cost_warning(job, simulation, order.daily_budget, now)
        if isinstance(job.action, KeepAlive) and (finding := Finding.read(simulation.value)):
            limits = Limits(order.max_fee, order.daily_budget)
            warning = warning or finding.warning(limits, now, _latest_next_run(job.trigger, now))
        return replace(trial, simulation=simulation, warning=warning)

    async def overload(
        self, trigger: Trigger, payer: Payer, replacing: JobId | None, calls: int
    ) -> Reason | None:
        """A network takes one call per account per ledger."""
        now, accounts = self._clock(), self._state.settings.accounts_of(payer)
        first = trigger.times.next_after(now)
        if first is None or payer.key not in self._state.settings.keys:
            return None
        in_hour, at_once = calls * _runs_within(trigger, now, HOUR), calls
        async for job in self._slices.paced(self._state.active_on(payer)):
            if job.id != replacing and job.definition.action.always_calls:
                each = calls_per_run(job.definition.action)
                in_hour += each * min(job.timetable.count(first - 1, first - 1 + HOUR), job.runs_to_fund)
                at_once += each * job.timetable.count(first - 1, first)
        per_account, wait = HOUR // USUAL_LEDGER_MS, (at_once - 1) // accounts * USUAL_LEDGER_MS
        if in_hour > (capacity := accounts * per_account):
            channels = -(-in_hour // per_account)
            return Forecast.TOO_MANY_CALLS(key=payer.key, calls=in_hour, capacity=capacity, channels=channels)
        return Forecast.TOO_MANY_AT_ONCE(key=payer.key, calls=at_once, wait=wait) if wait >= MINUTE else None


def _cost_warning(job: Definition, simulation: Simulation, daily_budget: int, now: int) -> Reason | None:
    if simulation.fee > job.policy.max_fee:
        return Forecast.FEE_OVER_CEILING(fee=simulation.fee, ceiling=job.policy.max_fee)
    daily = simulation.likely_fee * _runs_within(job.trigger, now, DAY)
    if daily > daily_budget and job.action.pays_each_run and not job.only_if:
        return Forecast.DAY_OVER_BUDGET(cost=daily, budget=daily_budget)
    return None


def _latest_next_run(trigger: Trigger, now: int) -> int | None:
    """After a run at this moment, if its longest gap came next."""
    gap = days_between_runs(trigger)
    return now + round(gap * DAY) if gap else None


def _runs_within(trigger: Trigger, now: int, span: int) -> int:
    """Counted from its first run, so that a job that starts next year is not free."""
    first = trigger.times.next_after(now)
    count = 0 if first is None else trigger.times.count(first - 1, first - 1 + span)
    return min(count, trigger.max_runs or count)

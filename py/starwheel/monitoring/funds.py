"""Whether a key's lumens and its daily budget will last."""

from starwheel.model.readings import Account, Funds
from starwheel.model.reasons import Forecast
from starwheel.model.settings import Payer
from starwheel.monitoring.ports import Inspecting
from starwheel.ports import Clock
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules.instants import DAY

LOW_DAYS = 7
LOW_RUNS = 10


class FundsWatch:
    def __init__(self, clock: Clock, slices: Slices, state: SchedulerState, inspector: Inspecting) -> None:
        self._clock = clock
        self._slices = slices
        self._state = state
        self._inspector = inspector

    async def check(self, payer: Payer) -> Funds:
        network, key = self._state.endpoint(payer.network), self._state.settings.key_of(payer)
        account = await self._inspector.account(network, key.address)
        return _judged(payer, account, *await self._usage(payer), key.daily_budget)

    async def _usage(self, payer: Payer) -> tuple[int, int]:
        """The mean fee of its jobs' last runs, and what the next `LOW_DAYS` will cost at those fees."""
        fees, ahead, now = [], 0, self._clock()
        async for job in self._slices.paced(self._state.active_on(payer)):
            tally = job.last_run.tally if job.last_run and job.definition.action.pays_each_run else None
            if tally and tally.fee:
                fees.append(tally.fee)
                ahead += tally.fee * min(job.timetable.count(now, now + LOW_DAYS * DAY), job.runs_left)
        return sum(fees) // len(fees) if fees else 0, ahead


def _judged(payer: Payer, account: Account, fee: int, ahead: int, budget: int) -> Funds:
    spendable = account.spendable
    if not account.exists:
        trouble, advice = Forecast.NO_ACCOUNT, Forecast.FUND_IT()
    elif spendable <= max(ahead, LOW_RUNS * fee):
        trouble = Forecast.LOW_FUNDS
        advice = (
            Forecast.CAN_RUN(spendable=spendable, runs=spendable // fee)
            if fee
            else Forecast.CAN_SPEND(spendable=spendable)
        )
    elif account.spent_today + fee > budget:
        trouble, advice = Forecast.BUDGET_USED, Forecast.RAISE_BUDGET(budget=budget)
    else:
        return Funds(account, fee)
    return Funds(account, fee, trouble(key=payer.key, network=payer.network), advice)

"""Whether a key's lumens, its daily budget and the tokens that its jobs spend will last."""

from collections import defaultdict
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.actions import Handler, Payout
from starwheel.model.job import JobRecord
from starwheel.model.payments import Outlay, outlay_of
from starwheel.model.readings import Account, Funds, Runway
from starwheel.model.reasons import Forecast, Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.settings import Payer
from starwheel.model.spending import calls_per_run
from starwheel.model.tokens import Token, contract_of_asset
from starwheel.model.words import shortened
from starwheel.monitoring.ports import Inspecting
from starwheel.monitoring.runway import runs_out_at
from starwheel.ports import Clock
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules.instants import DAY

LOW_DAYS = 7
LOW_RUNS = 10

_Spenders = dict[JobRecord, int]  # With the units that each run takes.


class FundsWatch:
    def __init__(self, clock: Clock, slices: Slices, state: SchedulerState, inspector: Inspecting) -> None:
        self._clock = clock
        self._slices = slices
        self._state = state
        self._inspector = inspector

    async def check(self, payer: Payer) -> Funds:
        network, key = self._state.endpoint(payer.network), self._state.settings.key_of(payer)
        account = await self._inspector.account(network, key.address)
        jobs = self._slices.paced(self._state.active_on(payer))
        fees = {job: fee async for job in jobs if (fee := _fee_per_run(job))}
        funds = Funds(account, sum(fees.values()) // len(fees) if fees else 0)
        own_lumens = contract_of_asset("native", network.passphrase), key.address
        for (token, holder), spenders in (await self._spenders(payer.network)).items():
            if (token.contract, holder) == own_lumens:
                costs = fees | {job: units + fees.get(job, 0) for job, units in spenders.items()}
                funds = replace(funds, lumens=await self._runway(payer, token, holder, costs))
            elif any(job.definition.payer == payer for job in spenders):
                funds.tokens.append(await self._runway(payer, token, holder, spenders))
        trouble, advice = await self._judge(funds, fees, key.daily_budget) or (None, None)
        return replace(
            funds, trouble=trouble and trouble(key=payer.key, network=payer.network), advice=advice
        )

    async def _spenders(self, network: str) -> dict[tuple[Token, str], _Spenders]:
        """By token and holder. Several keys may draw on one treasury."""
        found: dict[tuple[Token, str], _Spenders] = defaultdict(dict)
        tokens: dict[str, Token] = {}
        async for job in self._slices.paced(self._state.active()):
            if job.definition.payer.network == network and (outlay := self._outlay(job)):
                token = tokens.setdefault(outlay.token.contract, outlay.token)
                found[token, outlay.holder][job] = outlay.units
        return found

    def _outlay(self, job: JobRecord) -> Outlay | None:
        """A handler is taken to pay what it last did."""
        settings, tally = self._state.settings, job.last_run and job.last_run.tally
        key = settings.keys.get(job.definition.payer.key)
        if isinstance(job.definition.action, Handler) and key and tally and tally.paid:
            is_own = tally.function == "transfer"
            return Outlay(tally.paid.token, key.address, tally.paid.total) if is_own else None
        return outlay_of(job.definition, settings)

    async def _runway(self, payer: Payer, token: Token, holder: str, spenders: _Spenders) -> Runway:
        network, key = self._state.endpoint(payer.network), self._state.settings.key_of(payer)
        try:
            holding = await self._inspector.holding(network, token.contract, holder, key.address)
        except Refused as refusal:
            if is_outage(cause := reason_of(refusal)):
                raise
            return Runway(token, holder, None, trouble=Forecast.UNREAD(cause, symbol=token.symbol))
        now, own = self._clock(), {job: n for job, n in spenders.items() if job.definition.payer == payer}
        ends = [(await runs_out_at(holding.balance, spenders.items(), now, self._slices), False)]
        if holding.allowance is not None:
            ends.append((await runs_out_at(holding.allowance, own.items(), now, self._slices), True))
        if holding.expires is not None:
            ends += [(_first_after(job, holding.expires), True) for job in own]
        at, by_allowance = min(((at, by) for at, by in ends if at is not None), default=(None, False))
        runway = Runway(token, holder, holding, at)
        is_told = all(job.forewarning or job.obstacle for job in own)
        left = (holding.allowance or 0) if by_allowance else holding.balance
        if at is None or is_told or (at > now + LOW_DAYS * DAY and left >= max(own.values())):
            return runway
        code = Forecast.LOW_ALLOWANCE if by_allowance else Forecast.LOW_TOKEN
        who = f"The key “{payer.key}”" if holder == key.address else shortened(holder)
        trouble = code(holder=who, symbol=token.symbol, network=payer.network)
        return replace(runway, trouble=trouble, advice=Forecast.RUNS_OUT(left=token.shown(left), at=at))

    async def _judge(self, funds: Funds, fees: _Spenders, budget: int) -> tuple[Forecast, Reason] | None:
        account, now = funds.account, self._clock()
        if not account.exists:
            return Forecast.NO_ACCOUNT, Forecast.FUND_IT()
        if (lumens := funds.lumens) and lumens.advice:
            return Forecast.LOW_FUNDS, lumens.advice
        ahead, calls = 0, 0
        async for job, fee in self._slices.paced(list(fees.items())):
            ahead += fee * min(job.timetable.count(now, now + LOW_DAYS * DAY), job.runs_to_fund)
            calls += calls_per_run(job.definition.action)
        if account.spendable <= max(ahead, LOW_RUNS * funds.fee):
            return Forecast.LOW_FUNDS, _what_it_buys(account, 0 if lumens else funds.fee)
        if account.spent_today + sum(fees.values()) // max(calls, 1) > budget:
            return Forecast.BUDGET_USED, Forecast.RAISE_BUDGET(budget=budget)
        return None


def _fee_per_run(job: JobRecord) -> int:
    """By its last run. A payout's list may have grown since, or have been paid only in part."""
    action = job.definition.action
    if not (tally := job.last_run.tally if job.last_run and action.pays_each_run else None):
        return 0
    return tally.fee * action.count // max(tally.landed, 1) if isinstance(action, Payout) else tally.fee


def _first_after(job: JobRecord, instant: int) -> int | None:
    first = job.coming
    if first is None or first > instant:
        return first
    has_more = 1 + job.timetable.count(first, instant) < job.runs_left
    return job.timetable.next_after(instant) if has_more else None


def _what_it_buys(account: Account, fee: int) -> Reason:
    if fee:
        return Forecast.CAN_RUN(spendable=account.spendable, runs=account.spendable // fee)
    return Forecast.CAN_SPEND(spendable=account.spendable)

"""A job that pays a list of people.

A run waits until the funds cover everyone. Then it puts a call for each payee on record, as not reached, and
only then makes them, a few at a time. So every payee has a status, and a crash needs no list to go on from.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from starwheel.errors import CallFailed, Refused
from starwheel.model.actions import Payout
from starwheel.model.call import Call, Outcome
from starwheel.model.definition import Definition
from starwheel.model.ids import CallId
from starwheel.model.life import JobEvent
from starwheel.model.mending import Mending, mend
from starwheel.model.payees import refuse_all
from starwheel.model.payments import Payment
from starwheel.model.reasons import Doubt, Paying, Reason
from starwheel.scheduler.actions.performer import Means, Performer
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.orders import resolver_for

_RECORDED_AT_ONCE = 100
_OUT_FOR_EACH_ACCOUNT = 2  # So that an account's next call is at hand when its last one lands.

_NOT_REACHED = Outcome("withdrawn", cause=Paying.NOT_REACHED())

_Purse = tuple[str, str, str]  # A network, a token and its holder.


class _Cleared(NamedTuple):
    """What a run may now pay, from its job as it was at that moment."""

    definition: Definition
    mending: Mending
    payments: Sequence[Payment] = ()
    obstacles: dict[int, Reason] = {}  # noqa: RUF012 (never changed)


class PayoutPerformer(Performer[Payout]):
    performs = (Payout,)
    ending = JobEvent.FINISH

    def __init__(self, means: Means) -> None:
        super().__init__(means)
        self._promised: dict[_Purse, dict[LiveRun, int]] = defaultdict(dict)  # What each run has yet to pay.
        self._turns: dict[_Purse, asyncio.Lock] = defaultdict(asyncio.Lock)

    def entry(self, job: LiveJob, run: LiveRun) -> Callable[[], Any]:
        return partial(self._run, job, run)

    def resume(self, job: LiveJob, run: LiveRun) -> Awaitable[Any]:
        self._means.invoker.resume(job, run)
        return self._run(job, run)

    def replays(self, job: LiveJob) -> bool:
        return True

    def check_settings(self, definition: Definition) -> None:
        super().check_settings(definition)
        resolver_for(self._means.state, definition.payer)(self._action(definition).token)

    def checked(self, definition: Definition) -> Definition:
        """What can be known without the network. The rest is looked at as soon as the job is saved."""
        self.check_settings(definition)
        action, settings, mistakes = self._action(definition), self._means.state.settings, []
        token = settings.token(definition.payer.network, action.token)
        issuer, contract = (
            action.token.partition(":")[2],
            settings.contract(definition.payer.network, action.token),
        )
        for number, payee in enumerate(action.payees, 1):
            try:
                if payee.to in (issuer, contract):
                    raise Refused(Paying.IS_THE_ISSUER() if payee.to == issuer else Paying.IS_THE_TOKEN())
                if payee.to.startswith("C") and payee.to not in definition.policy.approved:
                    raise Refused(f"{Paying.IS_A_CONTRACT()} In a file, list its address under approved.")
                if token:
                    token.units(payee.amount)
            except Refused as refusal:
                mistakes.append(f"Payee {number}: {refusal}")
        refuse_all(mistakes)
        return definition

    def doubt(self, job: LiveJob, run: LiveRun) -> Reason | None:
        mending = mend(run.calls, self._action(job.definition).payees)
        if run.calls and (mending.added or mending.dropped):
            return Doubt.LIST_CHANGED(
                name=run.name, at=run.at, added=mending.added, gone=len(mending.dropped)
            )
        if mending.swapped:
            return Doubt.ROWS_SWAPPED(name=run.name, at=run.at, rows=mending.swapped)
        network, first = job.definition.payer.network, run.calls[0] if run.calls else None
        with suppress(Refused):  # The run itself meets that.
            contract = self._means.state.settings.contract(network, self._action(job.definition).token)
            if first and first.payment and contract != first.payment.token.contract:
                return Doubt.OTHER_TOKEN(name=run.name, at=run.at, was=first.payment.token.symbol)
        return None

    async def _run(self, job: LiveJob, run: LiveRun) -> None:
        await self._means.invoker.all_ended(run)
        try:
            if run.listed_in != run.round:
                cleared = await self._means.patience.until(job, run, partial(self._clear_list, job, run))
                await self._record(job, run, cleared)
            elif payments := [call.payment for call in _waiting(run) if call.payment]:
                await self._means.patience.until(job, run, partial(self._clear_if_needed, job, run, payments))
            await self._pay(job, run)
        finally:
            for promised in self._promised.values():
                promised.pop(run, None)

    async def _clear_list(self, job: LiveJob, run: LiveRun) -> _Cleared | Reason:
        definition = job.definition
        action = self._action(definition)
        mending = mend(run.calls, action.payees)
        if not mending.unpaid:
            return _Cleared(definition, mending)
        token = await self._means.tokens.require(definition.payer.network, action.token)
        payments = await self._means.assessor.payments(definition, token, [row for row, _ in mending.unpaid])
        found = await self._clear_if_needed(job, run, payments)
        if job.definition is not definition:  # It was mended meanwhile.
            return await self._clear_list(job, run)
        return found if isinstance(found, Reason) else _Cleared(definition, mending, payments, found)

    async def _clear_if_needed(
        self, job: LiveJob, run: LiveRun, payments: Sequence[Payment]
    ) -> dict[int, Reason] | Reason:
        found = await self._clear(job.definition, run, payments)
        if (run.waited or run.resumes) and run.is_untouched and not isinstance(found, Reason):
            await self._means.reader.require_condition(job, run)
        return found

    async def _clear(
        self, definition: Definition, run: LiveRun, payments: Sequence[Payment]
    ) -> dict[int, Reason] | Reason:
        """One run at a time, or two could each find that the same funds cover it."""
        purse = _purse_of(definition.payer.network, payments[0])
        async with self._turns[purse]:
            self._promised[purse].pop(run, None)
            # Before the balance is read, and so never too little.
            others = sum(self._promised[purse].values())
            found = await self._means.assessor.assess(definition, payments, others)
            if found.shortage:
                return found.shortage
            self._promised[purse][run] = found.total
            return found.obstacles

    async def _record(self, job: LiveJob, run: LiveRun, cleared: _Cleared) -> None:
        invoker, writer, payer = self._means.invoker, self._means.writer, cleared.definition.payer
        signer = self._means.state.settings.key_of(payer).address
        run.listed_in = -1 if run.listed_in is None else run.listed_in
        for call in cleared.mending.dropped:
            invoker.record(job, run, replace(call, outcome=Outcome("withdrawn", cause=Paying.OFF_THE_LIST())))
        for number, ((payee, old), payment) in enumerate(
            zip(cleared.mending.unpaid, cleared.payments, strict=True)
        ):
            position = old.position if old else len(run.calls)
            call = Call(CallId(run.id, payee.step), position, payment.as_call(signer), payer, run.at)
            call.payment, call.round, call.job = payment, run.round, (run.app, run.name)
            obstacle = cleared.obstacles.get(number)
            call.outcome = Outcome("failed", cause=obstacle) if obstacle else _NOT_REACHED
            invoker.record(job, run, call)
            if number % _RECORDED_AT_ONCE == _RECORDED_AT_ONCE - 1:
                await writer.saved(job.id)
        run.listed_in = run.round
        writer.save(job)

    async def _pay(self, job: LiveJob, run: LiveRun) -> None:
        invoker, waiting = self._means.invoker, _waiting(run)
        turns, paid = iter(waiting), sum(call.status == "succeeded" for call in run.calls)
        payees = sum(not call.is_off_the_list for call in run.calls)

        async def take_turns() -> None:
            nonlocal paid
            while not run.stopped and (listed := next(turns, None)):
                assert listed.payment
                outcome = await invoker.pay(job, run, replace(listed, outcome=None, due=self._means.clock()))
                paid += outcome.status == "succeeded"
                self._promised[_purse_of(listed.payer.network, listed.payment)][run] -= listed.payment.units
                invoker.show_progress(job, run, Paying.PROGRESS(paid=paid, payees=payees))

        at_once = _OUT_FOR_EACH_ACCOUNT * self._means.state.settings.accounts_of(job.definition.payer)
        invoker.show_progress(job, run, Paying.PROGRESS(paid=paid, payees=payees))
        try:
            ends = await asyncio.gather(*(take_turns() for _ in range(at_once)), return_exceptions=True)
        finally:
            invoker.show_progress(job, run, None)
        for error in filter(None, ends):
            raise error
        if run.stopped and any(call.status == "withdrawn" and not call.is_off_the_list for call in run.calls):
            raise CallFailed(run.stopped, "withdrawn", 1)


def _waiting(run: LiveRun) -> list[Call]:
    return [call for call in run.calls if call.is_unreached]


def _purse_of(network: str, payment: Payment) -> _Purse:
    return network, payment.token.contract, payment.holder

"""Whether a list can be paid now. The one check, for saving, on demand, a day before and at the time."""

from collections.abc import Sequence
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.call import Call
from starwheel.model.definition import Definition
from starwheel.model.ids import ByHand, CallId, JobId, RunId
from starwheel.model.payees import Payee, refuse_all
from starwheel.model.payments import Payment, holder_of
from starwheel.model.readings import Assessment, Holding, Simulation
from starwheel.model.reasons import Fault, Paying, Reason, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.tokens import Token, contract_of_asset
from starwheel.model.words import shortened
from starwheel.ports import Clock
from starwheel.scheduler.orders import order_for
from starwheel.scheduler.ports import Surveying
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState
from starwheel.schedules.instants import DAY

_FEE_TRIES = 3


class Assessor:
    def __init__(self, clock: Clock, slices: Slices, state: SchedulerState, surveyor: Surveying) -> None:
        self._clock = clock
        self._slices = slices
        self._state = state
        self._surveyor = surveyor

    async def payments(self, job: Definition, token: Token, payees: Sequence[Payee]) -> list[Payment]:
        """Refused if an amount does not fit the token."""
        holder, payments, mistakes = holder_of(job, self._state.settings), [], []
        async for payee in self._slices.paced(payees):
            try:
                units = token.units(payee.amount)
                payments.append(Payment(token, holder, payee.to, units, payee.name, payee.reference))
            except Refused as refusal:
                mistakes.append(f"{payee.name or shortened(payee.to)}: {refusal}")
        refuse_all(mistakes)
        return payments

    async def assess(
        self, job: Definition, payments: Sequence[Payment], others: int, ahead_of: int | None = None
    ) -> Assessment:
        """`others` is what other runs need first.

        At the time itself, they are under way, and it ends at the first shortage. Ahead of it, it finds all.
        """
        token, holder, total = payments[0].token, payments[0].holder, sum(each.units for each in payments)
        network, key = self._state.endpoint(job.payer.network), self._state.settings.key_of(job.payer)
        holding = await self._surveyor.holding(network, token.contract, holder, key.address)
        spent = holding.spent_today + others
        if ahead_of is not None:  # A daily cap starts afresh at midnight UTC.
            spent = holding.spent_today if ahead_of // DAY <= self._clock() // DAY else 0
        cap = self._state.settings.caps_of(job.payer).get(token.contract)
        room = None if cap is None else max(token.floored(cap) - spent, 0)
        found = Assessment(
            token, total, others, holding, _shortage(token, holder, total, others, holding, room)
        )
        if found.shortage and ahead_of is None:
            return found
        obstacles = await self.obstacles(job, payments)
        payable = [each for position, each in enumerate(payments) if position not in obstacles]
        account = await self._surveyor.account(network, key.address)
        one = await self._try_one(job, payable)
        fees, offer = (one.likely_fee * len(payable), one.fee) if one else (0, 0)
        needed = fees + (one.refund if one else 0)  # The last must still be able to make its offer.
        pays_lumens = holder == key.address and token.contract == contract_of_asset(
            "native", network.passphrase
        )
        for_fees = max(account.spendable - (total + others) * pays_lumens, 0)
        shortage = found.shortage
        if not account.exists:
            shortage = Fault.NO_ACCOUNT(address=key.address, network=network.name)
        elif needed > for_fees:
            shortage = shortage or Paying.FEES_SHORT(needed=needed, available=for_fees)
        return replace(found, shortage=shortage, obstacles=obstacles, fees=fees, offer=offer)

    async def obstacles(self, job: Definition, payments: Sequence[Payment]) -> dict[int, Reason]:
        """Why each that cannot be received cannot, by its position."""
        contract, holder = payments[0].token.contract, payments[0].holder
        signer = self._state.settings.key_of(job.payer).address
        sums = [(each.to, each.units) for each in payments]
        found = await self._surveyor.receivers(
            self._state.endpoint(job.payer.network), contract, holder, signer, sums
        )
        for position, (to, _) in enumerate(sums):
            if to.startswith("C") and to not in job.policy.approved:
                found.setdefault(position, Paying.IS_A_CONTRACT())
        return found

    async def _try_one(self, job: Definition, payable: Sequence[Payment]) -> Simulation | None:
        """With the smallest amount, which even short funds cover."""
        now, signer = self._clock(), self._state.settings.key_of(job.payer).address
        for payment in payable[:_FEE_TRIES]:
            operation = replace(payment, units=1).as_call(signer)
            call = Call(CallId(RunId(JobId(0), ByHand(now))), 0, operation, job.payer, due=0)
            try:
                return await self._surveyor.dry_run(order_for(self._state, call, job.policy))
            except Refused as refusal:
                if is_outage(reason_of(refusal)):
                    raise
        return None


def _shortage(
    token: Token, holder: str, total: int, others: int, holding: Holding, room: int | None
) -> Reason | None:
    said = {"needed": token.shown(total), "holder": shortened(holder)}
    if total > holding.balance:
        return Paying.FUNDS_SHORT(None, available=token.shown(holding.balance), **said)
    if total + others > holding.balance:
        available = token.shown(holding.balance)
        return Paying.FUNDS_SPOKEN_FOR(None, available=available, others=token.shown(others), **said)
    if holding.allowance is not None and total + others > holding.allowance:
        return Paying.ALLOWANCE_SHORT(None, available=token.shown(max(holding.allowance - others, 0)), **said)
    if room is not None and total > room:
        return Paying.OVER_CAP(None, available=token.shown(room), **said)
    return None

"""`job.pay`: a handler's transfer in whole tokens, checked as a payout's is."""

from collections.abc import Coroutine
from functools import partial
from typing import Any

from starwheel.errors import Refused
from starwheel.model.payees import Payee
from starwheel.model.payments import Payment
from starwheel.model.reasons import Reason
from starwheel.scheduler.background import Background
from starwheel.scheduler.invoker import Invoker, Receipt
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.patience import Patience
from starwheel.scheduler.payouts.assessor import Assessor
from starwheel.scheduler.replay import claim_step, is_made_again
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens


class SinglePayments:
    def __init__(
        self,
        state: SchedulerState,
        background: Background,
        invoker: Invoker,
        tokens: Tokens,
        assessor: Assessor,
        patience: Patience,
    ) -> None:
        self._state = state
        self._background = background
        self._invoker = invoker
        self._tokens = tokens
        self._assessor = assessor
        self._patience = patience

    def pay(
        self, job: LiveJob, run: LiveRun, token: str, payee: Payee, step: str | None
    ) -> Coroutine[Any, Any, Receipt]:
        """Its step is settled now, so that a replay finds it however long the checks take."""
        step = claim_step(run, step)
        run.unmade.add(step)
        return self._pay(job, run, token, payee, step)

    async def _pay(self, job: LiveJob, run: LiveRun, token: str, payee: Payee, step: str) -> Receipt:
        # In a task of the scheduler's own, since a service takes this coroutine's steps outside any.
        checking = self._patience.until(job, run, partial(self._check, job, run, token, payee, step))
        try:
            payment, obstacle = await self._background.spawn(checking)
        finally:
            run.waits_for = None  # Also if the handler goes on without it.
        run.unmade.discard(step)
        run.asked.discard(step)
        if run.state != "running":
            raise Refused("The run has ended, so the payment was not made.")
        return await self._invoker.invoke(job, run, payment.as_call(payment.holder), step, payment, obstacle)

    async def _check(
        self, job: LiveJob, run: LiveRun, name: str, payee: Payee, step: str
    ) -> tuple[Payment, Reason | None]:
        payer, recorded = job.definition.payer, run.by_step.get(step)
        is_settled = recorded is not None and not is_made_again(run, recorded)
        token = self._state.settings.token(payer.network, name) if is_settled else None
        token = token or await self._tokens.require(payer.network, name)
        holder = self._state.settings.key_of(payer).address
        payment = Payment(token, holder, payee.to, token.units(payee.amount), payee.name, payee.reference)
        obstacles = {} if is_settled else await self._assessor.obstacles(job.definition, [payment])
        return payment, obstacles.get(0)

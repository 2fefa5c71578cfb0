"""Answers the questions about payouts and tokens."""

from dataclasses import replace

from starwheel.api import queries
from starwheel.api.server.dispatcher import Routes
from starwheel.errors import Refused
from starwheel.model.actions import Invoke, Payout
from starwheel.model.call import Call
from starwheel.model.mending import mend
from starwheel.model.payments import is_transfer, payment_in
from starwheel.model.readings import Assessment
from starwheel.monitoring.lookahead import Lookahead
from starwheel.scheduler.persistence.history import History
from starwheel.scheduler.state import SchedulerState
from starwheel.scheduler.tokens import Tokens


class PayoutRequests:
    def __init__(self, state: SchedulerState, history: History, tokens: Tokens, lookahead: Lookahead) -> None:
        self._state = state
        self._history = history
        self._tokens = tokens
        self._lookahead = lookahead

    def routes(self) -> Routes:
        return {
            queries.GetToken: lambda request: self._tokens.read(request.network, request.contract),
            queries.CheckPayout: self.check,
            queries.ListUnpaid: self.unpaid,
            queries.ListPayments: self.payments,
        }

    async def check(self, request: queries.CheckPayout) -> Assessment:
        if not isinstance(request.job.action, Payout):
            raise Refused("That job is no payout.", "kind")
        return await self._lookahead.check(request.job, request.replacing)

    async def unpaid(self, request: queries.ListUnpaid) -> list[dict[str, str]]:
        record = await self._history.run(request.run)
        calls = (await self._history.with_calls(record)).calls if record else []
        job = self._state.jobs.get(request.run.job)
        if not (record and job and isinstance(job.definition.action, Payout)):
            raise Refused("That is no run of a payout, or its job has been deleted.", "run")
        return [payee.written() for payee, _ in mend(calls, job.definition.action.payees).unpaid]

    async def payments(self, request: queries.ListPayments) -> list[Call]:
        calls = await self._history.calls(request.run, request.first, request.limit)
        return [await self._with_payment(call) for call in calls]

    async def _with_payment(self, call: Call) -> Call:
        operation, network = call.operation, call.payer.network
        if call.payment or not (isinstance(operation, Invoke) and is_transfer(operation.function)):
            return call
        if not self._state.settings.token(network, operation.contract):
            await self._tokens.read(network, operation.contract)
        return replace(call, payment=payment_in(operation, self._state.settings, network))

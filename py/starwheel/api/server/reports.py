"""Answers the requests about the history, and about how things stand or would stand."""

from collections.abc import Callable

from starwheel.api import commands, queries
from starwheel.api.server.dispatcher import Routes
from starwheel.model.call import Call
from starwheel.model.history import RunPage
from starwheel.model.readings import Funds, Server, Timing, Trial
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.monitoring.alerts import Alerts
from starwheel.monitoring.funds import FundsWatch
from starwheel.monitoring.health import Health
from starwheel.monitoring.preflight import Preflight
from starwheel.scheduler.persistence.audit import AuditTrail
from starwheel.scheduler.persistence.history import History


class ReportRequests:
    def __init__(
        self,
        history: History,
        audit: AuditTrail,
        preflight: Preflight,
        funds: FundsWatch,
        health: Health,
        alerts: Alerts,
        timing: Callable[[], Timing],
    ) -> None:
        self._history = history
        self._audit = audit
        self._preflight = preflight
        self._funds = funds
        self._health = health
        self._alerts = alerts
        self._timing = timing

    def routes(self) -> Routes:
        return {
            queries.ListRuns: self.runs,
            queries.GetRun: self.run,
            queries.ListCalls: self.calls,
            queries.ListAudit: lambda request: self._audit.page(request.after, request.limit),
            queries.DryRun: self.dry_run,
            queries.CheckLoad: self.check_load,
            queries.CheckJobs: self.check_jobs,
            queries.GetFunds: self.funds,
            queries.CheckNetwork: self.check_network,
            queries.GetHealth: lambda _: self._health.obstacle(),
            queries.GetTiming: lambda _: self._timing(),
            commands.SendTestAlert: lambda _: self._alerts.send_test(),
        }

    async def runs(self, request: queries.ListRuns) -> RunPage:
        return await self._history.page(request.filter, request.after, request.limit)

    async def run(self, request: queries.GetRun) -> Run | None:
        return await self._history.run(request.id)

    async def calls(self, request: queries.ListCalls) -> list[Call]:
        return await self._history.calls(request.run, request.first, request.limit)

    async def dry_run(self, request: queries.DryRun) -> Trial:
        return await self._preflight.dry_run(request.job)

    async def check_load(self, request: queries.CheckLoad) -> Reason | None:
        return await self._preflight.overload(
            request.trigger, request.payer, request.replacing, request.calls
        )

    def check_jobs(self, request: queries.CheckJobs) -> list[Reason | None]:
        return [self._preflight.flaw(job) for job in request.jobs]

    async def funds(self, request: queries.GetFunds) -> Funds:
        return await self._funds.check(request.payer)

    async def check_network(self, request: queries.CheckNetwork) -> Server:
        return await self._health.check_network(request.network)

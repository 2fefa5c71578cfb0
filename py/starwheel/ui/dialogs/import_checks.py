"""Tries the calls of a job file on their networks, as the editor tries one."""

from collections.abc import Callable

from starwheel.api import Client
from starwheel.api.queries import CheckPayout, DryRun
from starwheel.errors import Refused
from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.reasons import Forecast, Paying
from starwheel.ui.model.imports import call_of, worth_trying
from starwheel.ui.pacing import paced

MOST_TRIED = 50  # Each takes several requests, and public servers limit those.


class CallChecks:
    """One call at a time. The leader keeps each contract's spec, so that is fetched once."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._findings: dict[str, str] = {}  # By call. Empty for one that would succeed.
        self._outages: dict[str, str] = {}  # By network.
        # A payout that is here already must not be counted as due beside its own update.
        self._namesakes = {(job.definition.app, job.definition.name): job.id for job in client.state.listed()}

    def finding(self, job: Definition) -> str | None:
        """What is wrong with its call, or None if that has not been tried."""
        return self._findings.get(call_of(job), self._outages.get(job.payer.network))

    async def run(self, jobs: list[Definition], wanted: Callable[[], bool]) -> None:
        calls = {call_of(job): job async for job in paced(jobs)}
        for job in worth_trying(calls)[:MOST_TRIED]:
            if wanted() and job.payer.network not in self._outages:
                self._findings[call_of(job)] = await self._try(job)

    async def _try(self, job: Definition) -> str:
        try:
            if isinstance(job.action, Payout):
                trouble = await self._check_list(job)
                if trouble or not (job.only_if or job.trigger.on):
                    return trouble
            trial = await self._client.send(DryRun(job))
        except Refused as mistake:
            return str(mistake)
        if trial.refusal and trial.refusal.code is Forecast.UNCHECKED:
            self._outages[job.payer.network] = str(trial.refusal)
            return str(trial.refusal)
        if trial.verdict and trial.verdict.refusal:
            return f"Its condition could not be read. {trial.verdict.refusal}"
        if trial.refusal is None:
            if trial.unapproved:
                return "It makes sub-calls with your key that are not approved. Review them in the editor."
            if trial.simulation and trial.simulation.only_reads:
                return 'Its call changes nothing, yet pays a fee. With "kind": "read" it is free.'
            return str(trial.warning or "")
        return f"It would fail if it ran now. {trial.refusal}"

    async def _check_list(self, job: Definition) -> str:
        found = await self._client.send(CheckPayout(job, self._namesakes.get((job.app, job.name))))
        first = next(iter(found.obstacles.values()), None)
        troubles = found.shortage, first and Paying.CANNOT_RECEIVE(first, count=len(found.obstacles))
        return " ".join(map(str, filter(None, troubles)))

"""Keeping a contract alive. A run can succeed, and still have found the contract in danger."""

from starwheel.model.actions import KeepAlive
from starwheel.model.reasons import Reason
from starwheel.model.upkeep import Finding, Limits
from starwheel.scheduler.actions.call import CallPerformer
from starwheel.scheduler.live import LiveJob, LiveRun


class KeepAlivePerformer(CallPerformer):
    performs = (KeepAlive,)

    def caveat(self, job: LiveJob, run: LiveRun) -> Reason | None:
        outcome = run.calls[-1].outcome if run.calls else None
        if outcome is None or (finding := Finding.read(outcome.value)) is None:
            return None
        warning = None
        if key := self._means.state.settings.keys.get(job.definition.payer.key):
            limits = Limits(job.definition.policy.max_fee, key.daily_budget)
            warning = finding.warning(limits, outcome.sent_at or run.started or run.at, job.coming)
        return finding.lapse(warning)

"""Keeping a contract alive. A run can succeed, and still have found the contract in danger."""

from starwheel.model.actions import KeepAlive
from starwheel.model.reasons import Reason, Upkeep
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
        # A call that goes on after a reload no longer knows of its restore, but has paid for it.
        restored = finding.restored or (outcome.fee > 0 and not finding.extended)
        return Upkeep.WAS_ARCHIVED(warning) if restored else warning

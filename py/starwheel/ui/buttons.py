"""Which buttons a job offers."""

from starwheel.model.actions import Payout
from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.ui.forms import FORMS
from starwheel.ui.model.status import awaits_its_only_time, is_editable, may_have_events, may_retry


def buttons_for(job: JobRecord) -> set[str]:
    """By their `data-action`."""
    has_form = not job.page_only and job.definition.action.kind in FORMS
    offered = {
        "pause": job.can(JobEvent.PAUSE),
        "resume": job.can(JobEvent.RESUME),
        "run_now": not (job.listening or awaits_its_only_time(job)),
        "retry": job.last_run is not None and may_retry(job.last_run, job),
        "stop": isinstance(job.definition.action, Payout) and job.run is not None and not job.run.stopped,
        "acknowledge": job.fault is not None and not job.acknowledged,
        "skip_next": not job.ended and (job.coming is not None or may_have_events(job)),
        # Only while there is something to stop.
        "cancel": not job.source and (not job.ended or job.run is not None),
        "delete": not job.source and job.can(JobEvent.DELETE),
        "edit": has_form and is_editable(job),
        "duplicate": has_form,
    }
    return {action for action, can in offered.items() if can}

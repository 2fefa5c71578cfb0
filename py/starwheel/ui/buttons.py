"""Which buttons a job offers."""

from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.ui.forms import FORMS


def buttons_for(job: JobRecord) -> set[str]:
    """By their `data-action`."""
    editable = not job.page_only and job.definition.action.kind in FORMS
    offered = {
        "pause": job.can(JobEvent.PAUSE),
        "resume": job.can(JobEvent.RESUME),
        "run_now": True,
        "skip_next": not job.ended,
        "cancel": not job.ended or job.run is not None,  # Only while there is something to stop.
        "delete": job.can(JobEvent.DELETE),
        "edit": editable,
        "duplicate": editable,
    }
    return {action for action, can in offered.items() if can}

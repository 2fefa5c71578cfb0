"""Format 1 skipped a coming time by moving `last_due` up to it, which silences the job after an edit."""

from starwheel.model.job import JobRecord
from starwheel.model.reasons import Why
from starwheel.model.run import Run


def separate_skips(job: JobRecord, history: list[Run]) -> None:
    """Its next time stays. Without the skip's own record, so does everything else."""
    skips = [run for run in history if _is_skip(run)]
    others = [run for run in history if not _is_skip(run)]
    if job.last_run and _is_skip(job.last_run):
        job.last_run = max(others, key=lambda run: run.ended or 0, default=None)
    if job.last_due not in (run.at for run in skips):
        return
    taken = [*others, *job.questions, *([job.run] if job.run else [])]
    # Records may have been dropped, but no time after the last click can have come due before it.
    dealt_with = max([*(run.ended or run.at for run in skips), *(run.last_at for run in taken), *job.backlog])
    if dealt_with < job.last_due:
        job.skipped = sorted(run.at for run in skips if dealt_with < run.at <= job.last_due)
        job.last_due = dealt_with


def _is_skip(run: Run) -> bool:
    return run.state == "skipped" and run.cause is not None and run.cause.code is Why.SKIPPED_BY_HAND

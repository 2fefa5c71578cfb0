"""A job on its way out to a backup, and back in. The copy that it came from may have gone on running."""

from dataclasses import replace

from starwheel.model.bookmark import Bookmark
from starwheel.model.definition import Definition
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import to_iso


def remainder(job: LiveJob) -> Definition | None:
    """What is left of it, if anything. A task that has stopped short is kept, so that it is not forgotten."""
    coming, trigger = job.coming, job.definition.trigger
    max_runs = None if trigger.max_runs is None else job.runs_left
    if job.listens and not job.ended:
        return replace(job.definition, trigger=replace(trigger, max_runs=max_runs))
    if coming is None and job.is_task:
        coming = job.timetable.next_after(job.last_due) or job.last_due
    if (
        coming is None
        or not job.runs_left
        or job.page_only
        or job.state not in ("active", "paused", "failed")
    ):
        return None
    schedule = to_iso(coming) if job.is_task and coming >= 0 else trigger.schedule
    bookmark = Bookmark(
        max(coming, job.last_due + 1), tuple(job.skipped), job.steps, job.runs if max_runs else 0
    )
    return replace(
        job.definition, trigger=replace(trigger, schedule=schedule, max_runs=max_runs), bookmark=bookmark
    )


def restore(job: LiveJob, bookmark: Bookmark, now: int) -> None:
    """The times since the export are taken to have run."""
    job.skipped, job.steps = sorted(bookmark.skipped), bookmark.rhythm_of(job.definition.trigger)
    job.next_at, passed = bookmark.resumed(job.definition.trigger, now)
    if job.definition.trigger.max_runs is not None:
        job.runs = bookmark.runs + passed
        job.definition = replace(job.definition, trigger=bookmark.in_full(job.definition.trigger))

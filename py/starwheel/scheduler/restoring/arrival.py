"""What becomes of one job of a backup, beside its namesake if it has one. Nothing here changes the state.

Whichever of the two has come further leads. What the other still owed is recorded as missed, unless the
leading one has dealt with that time too.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, fields, replace
from typing import Literal

from starwheel.errors import Refused
from starwheel.model.call import Call
from starwheel.model.definition import Definition
from starwheel.model.fields import FIELDS, amended, flattened
from starwheel.model.foresight import Span, is_retimed
from starwheel.model.job import FILE_AT_SOURCE, JobRecord
from starwheel.model.life import JobEvent, RunEvent
from starwheel.model.reasons import Keeping, Reason, Restoring, Why
from starwheel.scheduler.accounting import unrun
from starwheel.scheduler.backups import remainder
from starwheel.scheduler.events.book import stretch
from starwheel.scheduler.live import LiveJob, LiveRun
from starwheel.scheduler.restoring.records import with_calls
from starwheel.scheduler.results import judge

#: The source has stopped; it had, but too long ago to rely on; or it may have gone on.
Source = Literal["stopped", "stale", "running"]

_STORED = [field.name for field in fields(JobRecord)]
_UNCHECKED = (Why.RESTORED, Why.RESTORED_AS_PAUSED, Why.RESTORED_TOO_LATE, Why.IMPORTED)


@dataclass(frozen=True, slots=True)
class Circumstances:
    source: Source
    since: int  # When the source began to move, or else when the backup was taken.
    taken_at: int
    now: int
    paused_all: bool  # At the source.


class Arrival:
    def __init__(
        self,
        record: JobRecord,
        calls: Sequence[Call],
        here: LiveJob | None,
        around: Circumstances,
        caution: Reason | None,
    ) -> None:
        """`calls` are those of its run under way. With a `caution` it arrives paused, and that says why."""
        self.here = here
        self.runs: list[LiveRun] = []  # New records.
        self.notes: list[Reason] = []
        self.taken_as_run = 0
        self.stops = False  # The job that is here is to be cancelled.
        self._around = around
        self._theirs = self.job = _copy_of(record)
        self._end_run(calls)
        self.leads = here is None or self._is_ahead_of(here)
        self.was_active = self.leads and record.state == "active" and not around.paused_all
        if record.state == "deleted":
            return
        if here is None or self.leads:
            self._lead(caution or (Why.UNDER_WAY_IN_BACKUP() if record.run else None))
        else:
            self._follow(here)
        name = self.job.definition.name
        if record.run and (self.changes):
            self.notes.append(Restoring.UNDER_WAY(name=name))
        if missed := sum(run.count for run in self.runs if run.state == "missed"):
            self.notes.append(Restoring.MISSED(name=name, times=missed))

    @property
    def changes(self) -> bool:
        return self.leads or self.stops or self.job.first_at != (self.here and self.here.first_at)

    def _is_ahead_of(self, here: LiveJob) -> bool:
        theirs = self._theirs
        if _is_unchecked_copy(here) and _is_untouched(here):  # Its latest times were only taken to have run.
            is_later = self._around.taken_at > here.restored_from
            return is_later or theirs.last_due > here.last_due
        if theirs.last_due != here.last_due:
            return theirs.last_due > here.last_due
        if theirs.listening and here.listening and not _is_untouched(here):  # Events can share an instant.
            return theirs.listening.cursor > here.listening.cursor and self._around.source != "running"
        if self._around.source != "running":
            return _is_untouched(here)
        # Neither has run. Unless one was made afresh and the other has moved on, there is nothing to join.
        has_moved_on = theirs.state != here.state or (theirs.next_at or 0) <= self._around.now
        differs = here.first_at != theirs.first_at or bool(here.startup_key and has_moved_on)
        return _is_untouched(here) and here.restored_at < 0 and differs

    def _end_run(self, calls: Sequence[Call]) -> None:
        job = self._theirs
        job.advance()
        if not job.run:
            return
        run, job.run = with_calls(job.run, calls), None
        if run.state == "running":
            run.apply(RunEvent.CUT_OFF, Why.UNDER_WAY_IN_BACKUP())
            run.code = 1
        run.cut_short = run.state != "succeeded" and job.definition.action.runs_code
        run.waits_for = None
        judge(run)
        job.unsuccessful += run.state != "succeeded" and not run.by_hand
        if run.by_hand:
            job.ran_by_hand = max(job.ran_by_hand, run.at)
        _keep_rhythm(job)
        self._record(job, run)

    # The backup's job has come further

    def _lead(self, caution: Reason | None) -> None:
        job, here, around = self.job, self.here, self._around
        if here:
            self._take_place_of(here)
        if here and job.ended and not here.ended:
            self.notes.append(Restoring.STOPS(name=job.definition.name))
        job.restored_from = around.taken_at
        if around.source != "stopped" or caution:
            job.restored_at = around.now
        if around.source != "stopped":
            self._give_up_owed(job)
            job.retries, job.listening = [], job.listening and replace(job.listening, is_a_copy=True)
            self._pass_times(job, around.now)
        if here:
            self._pass_times(job, here.last_due)
            job.last_due = max(job.last_due, here.last_due)
        if job.state == "active" and around.paused_all and around.source == "stopped":
            job.apply(JobEvent.PAUSE)
        elif self.taken_as_run and job.next_at is None and not job.ended and len(self.runs) == 1:
            job.apply(JobEvent.CANCEL, Why.RESTORED_TOO_LATE())
            self.notes.append(Restoring.NO_TIME_LEFT(name=job.definition.name))
        elif job.state == "active" and (caution or around.source != "stopped"):
            job.apply(JobEvent.PAUSE, Why.RESTORED(caution))
            if caution:
                self.notes.append(Restoring.PAUSED(caution, name=job.definition.name))
        elif job.state == "active" and here and here.state == "paused" and not _is_unchecked_copy(here):
            job.apply(JobEvent.PAUSE, here.note)
        elif job.state == "paused" and around.source != "stopped" and not job.note:
            job.note = Why.RESTORED_AS_PAUSED()

    def _take_place_of(self, here: LiveJob) -> None:
        job = self.job
        if here.run:
            raise Refused(f"“{here.definition.name}” is running here. Pause it, and restore again.")
        if not _is_untouched(here):
            job.backlog = [at for at in job.backlog if not _has_dealt_with(here, at)]
            job.questions = [each for each in job.questions if not _has_dealt_with(here, each.at)]
            job.retries = sorted({*job.retries, *here.retries}, key=lambda each: each.occasion.at)
            job.runs, job.restored_at = _runs_of_both(job, here), self._around.now
            self._give_up_owed(_copy_of(here))
        if here.state == "cancelled" and not (_is_unchecked_copy(here) or _was_too_late(here) or job.ended):
            self._give_up_owed(job)
            job.next_at, job.retries = None, []
            job.apply(JobEvent.CANCEL, here.note)
        definition = _definition_of_both(job, here)
        if is_retimed(job, definition) and not job.ended:
            is_owed = not job.is_task or job.next_at is not None
            after = max(job.last_due, self._around.since)
            job.steps, job.next_at = None, definition.trigger.times.next_after(after) if is_owed else None
        if definition.event_source != job.definition.event_source:
            job.listening = here.listening
        job.definition = definition
        if here.source != FILE_AT_SOURCE:
            job.source = here.source
        job.skipped = sorted({*job.skipped, *here.skipped})
        job.ran_by_hand = max(job.ran_by_hand, here.ran_by_hand)
        if here.first_at is not None and job.first_at is not None:
            job.first_at = min(job.first_at, here.first_at)
        if here.startup_key and not _is_unchecked_copy(here):
            job.startup_key, job.declared = here.startup_key, here.declared
        job.advance()

    # The job that is here has come further

    def _follow(self, here: LiveJob) -> None:
        theirs = self._theirs
        job = self.job = _copy_of(here)
        began = here.first_at
        if began is None or began <= (theirs.first_at or -1):
            return  # It is the same job, or one that began before it.
        theirs.backlog = [at for at in theirs.backlog if at < began]
        theirs.questions = [each for each in theirs.questions if each.at < began]
        self._give_up_owed(theirs)
        self._pass_times(theirs, min(began - 1, self._around.now))
        if theirs.listening and theirs.listens and theirs.listening.since < began:
            cause = Keeping.LEFT_OUT(Keeping.COPY(), since=theirs.listening.since, until=began)
            self._record(theirs, LiveRun.of(stretch(theirs, began, RunEvent.MISS, cause)))
        job.runs, job.first_at = _runs_of_both(theirs, here), theirs.first_at
        job.missed += theirs.missed
        job.unsuccessful += theirs.unsuccessful
        job.ran_by_hand, job.restored_at = max(job.ran_by_hand, theirs.ran_by_hand), self._around.now
        self.stops = theirs.ended and not here.ended
        self.notes.append(
            (Restoring.STOPS if self.stops else Restoring.RAN_HERE_TOO)(name=job.definition.name)
        )

    # Times that do not run here

    def _give_up_owed(self, job: LiveJob) -> None:
        for at in job.backlog:
            job.runs -= 1
            self._record(job, LiveRun.of(unrun(job, at, RunEvent.MISS, Why.PERHAPS_RUN_ELSEWHERE())))
        for question in job.questions:
            run = LiveRun.of(replace(question, choices=[]))
            run.apply(RunEvent.MISS, Why.PERHAPS_RUN_ELSEWHERE())
            self._record(job, run)
        job.backlog, job.questions = [], []
        _keep_rhythm(job)

    def _pass_times(self, job: LiveJob, until: int) -> None:
        first, rest = job.coming, remainder(job)
        if first is None or first > until or not (rest and rest.bookmark):
            return
        span = Span.overdue(first, job.timetable, job.within_end(until))
        if self._around.source == "running":
            job.next_at, passed = rest.bookmark.resumed(rest.trigger, until)
            run, self.taken_as_run = unrun(job, first, RunEvent.SKIP, Why.TAKEN_AS_RUN()), max(passed, 1)
            run.count = min(self.taken_as_run, span.size)
            job.runs += self.taken_as_run
        else:
            cause = Why.PERHAPS_RUN_ELSEWHERE() if self._around.source == "stale" else Why.OVERDUE()
            run, job.next_at = unrun(job, first, RunEvent.MISS, cause), job.timetable.next_after(until)
            run.count = span.size
        job.last_due = span.newest[-1]
        run.until = job.last_due if run.count > 1 else None
        job.advance()
        self._record(job, LiveRun.of(run))

    def _record(self, job: LiveJob, run: LiveRun) -> None:
        run.ended, run.series = self._around.now, job.series
        job.missed += run.count if run.state == "missed" else 0
        job.last_recorded = run.as_record()
        if run.state != "skipped" and not (job.last_run and job.last_run.last_at > run.last_at):
            job.last_run = job.last_recorded
        self.runs.append(run)


def _copy_of(record: JobRecord) -> LiveJob:
    values = (getattr(record, name) for name in _STORED)
    return LiveJob(*(copy(value) if isinstance(value, list) else value for value in values))  # type: ignore[arg-type]


def _keep_rhythm(job: LiveJob) -> None:
    """A task whose run did not get to name its next time goes on as it did the last time."""
    if job.steps and job.next_at is None and not job.ended:
        job.next_at = job.timetable.next_after(job.last_due)


def _is_unchecked_copy(job: LiveJob) -> bool:
    """It came from a backup, and has not been resumed."""
    return job.note is not None and job.note.code in _UNCHECKED


def _was_too_late(job: LiveJob) -> bool:
    return job.note is not None and job.note.code is Why.IMPORTED_TOO_LATE


def _is_untouched(job: LiveJob) -> bool:
    return not (job.run or job.retries) and (job.last_due < 0 or _is_unchecked_copy(job))


def _has_dealt_with(job: LiveJob, at: int) -> bool:
    return (job.first_at or -1) <= at <= job.last_due


def _runs_of_both(one: LiveJob, other: LiveJob) -> int:
    """A time that both have run counts once."""
    older, newer = sorted((one, other), key=lambda job: job.first_at or -1)
    if newer.first_at is None or older.first_at == newer.first_at:
        before = 0
    elif older.first_at is None or older.last_due < newer.first_at:
        before = older.runs
    else:
        before = min(older.runs, 1 + older.timetable.count(older.first_at, newer.first_at - 1))
    return max(older.runs, before + newer.runs)


def _definition_of_both(theirs: LiveJob, here: LiveJob) -> Definition:
    """The backup's, with what its code and its operator have set, unless this place declares otherwise."""
    if _is_unchecked_copy(here) and here.source in ("", FILE_AT_SOURCE):
        return theirs.definition
    if not here.startup_key or theirs.definition.action.kind != here.definition.action.kind:
        return here.definition
    last = (flattened(theirs.definition) if here.source else {}) | theirs.declared
    ours = flattened(here.definition)
    changed = {
        name: ours[name]
        for name, value in here.declared.items()
        if name in FIELDS and last.get(name, value) != value
    }
    definition = amended(theirs.definition, **changed)
    return replace(definition, name=here.definition.name) if here.source else definition

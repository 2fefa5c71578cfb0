"""Accounts for a job's due times: each one joins the backlog or gets a record, exactly once.

These are the only functions that move a job past a time that it does not run on the spot.
"""

from collections.abc import Callable
from dataclasses import replace

from starwheel.model.foresight import Choice, Span, catch_up, outdated, times_chosen
from starwheel.model.ids import Due
from starwheel.model.life import RunEvent
from starwheel.model.policy import MAX_BACKLOG, MISSED_AFTER_MS
from starwheel.model.reasons import Reason, Why
from starwheel.model.run import Run
from starwheel.ports import Clock
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer

MAX_QUESTIONS = 10

#: Up to this late, a time has merely come. Beyond it, it is overdue, and so may be the one after it.
PROMPT_MS = 1_000


class Accounting:
    def __init__(self, writer: Writer, clock: Clock, report: Callable[[Run], None]) -> None:
        """`report` hears of each run that has ended, and of each new question."""
        self._writer = writer
        self._clock = clock
        self._report = report

    def take_overdue(self, job: LiveJob) -> None:
        """Deal with the next time if it has come, unless that must wait for the end of the run under way."""
        run = job.run
        skips = job.definition.policy.overlap == "skip"
        if run and not job.is_task and (run.waits_for or (skips and run.is_extra)):
            job.deferred = True  # As if the tab were closed: the missed policy will decide.
        else:
            self._take(job)

    def set_aside(self, job: LiveJob) -> None:
        """It is about to be paused or retimed. What it owes by now stays owed, under its missed policy."""
        job.advance()
        while job.next_at is not None and job.next_at <= self._clock():
            self._take(job)
        job.catch_up_until = max([job.catch_up_until, *job.backlog])

    def give_back(self, job: LiveJob, at: int) -> None:
        """Its latest time waited in vain and sent nothing, so it is overdue once more, with any others."""
        job.runs -= 1
        job.next_at, job.last_due = at, at - 1  # Only within this turn, so storage never sees it go back.
        self._take(job, overdue=True)
        job.last_due = max(job.last_due, at)

    def uncount(self, job: LiveJob) -> None:
        """A run that was called off does not use up one of `max_runs`."""
        job.runs -= 1
        if job.next_at is None and not job.ended and not job.is_task:
            job.next_at = job.timetable.next_after(job.last_due)
            job.advance()

    def skip_next(self, job: LiveJob, at: int) -> None:
        """`last_due` stays behind, so that another schedule can still have times before this one."""
        job.skipped = sorted([*job.skipped, at])
        job.advance()
        self.record(job, unrun(job, at, RunEvent.SKIP, Why.SKIPPED_BY_HAND()))

    def skip_through(self, job: LiveJob, until: int, cause: Reason, event: RunEvent = RunEvent.SKIP) -> None:
        job.advance()
        if job.next_at is not None and job.next_at <= until:
            span = Span.overdue(job.next_at, job.timetable, job.within_end(until))
            self.record(job, _pass_over(job, span, event, cause))

    def drop_pending(self, job: LiveJob, cause: Reason) -> None:
        self._drop(job, list(job.backlog), RunEvent.SKIP, cause)
        self.skip_through(job, self._clock(), cause)
        while job.questions:
            self.answer(job, job.questions[0], "skip", cause)

    def drop_outdated(self, job: LiveJob, *, newer_is_due: bool) -> bool:
        times = outdated(job, self._clock(), newer_is_due=newer_is_due)
        self._drop(job, times, RunEvent.MISS, Why.OVERDUE(job.kept_back))
        return bool(times)

    def keep_rhythm(self, job: LiveJob, run: Run) -> None:
        """A task that never got to decide about its next time goes on as it did the last time."""
        called_off = run.state in ("skipped", "missed") and (run.started is None or run.stopped)
        undecided = called_off or run.unchecked or (run.state == "interrupted" and not run.tally)
        if undecided and job.steps and run.at == job.last_due and job.next_at is None and not job.ended:
            job.next_at = job.timetable.next_after(run.at)
            job.advance()

    def ask(self, job: LiveJob, cause: Reason) -> None:
        """Let the operator decide about the next time, which has passed."""
        assert job.next_at is not None
        self._ask(job, Span(job.next_at, 1, [job.next_at]), cause)

    def answer(self, job: LiveJob, question: Run, choice: Choice, cause: Reason) -> int:
        """Run the newest of a question's times, and record the others as missed. Returns how many run."""
        job.questions.remove(question)
        chosen = times_chosen(job, question, choice)
        passed = question.choices[: len(question.choices) - len(chosen)]
        _enqueue(job, chosen)
        job.catch_up_until = max([job.catch_up_until, *chosen])
        question.count -= len(chosen)
        if question.count:
            question.apply(RunEvent.MISS, cause)
            question.choices, question.ended = [], None
            question.until = passed[-1] if question.count > 1 else None
            self.record(job, question)
        return len(chosen)

    def record(self, job: LiveJob, run: Run) -> Run:
        """Returns the row that it has in the history."""
        run.ended, run.series = self._clock(), job.series
        if run.state == "missed":
            job.missed += run.count
        elif run.state in ("succeeded", "not_needed"):
            job.succeeded_at = run.ended
        if run.by_hand and (run.state in ("succeeded", "partial") or run.unresolved):
            job.ran_by_hand = max(job.ran_by_hand, run.at)
        last, row = job.last_run, _joined(job.last_run, run)
        job.last_recorded = row
        looks_back = last is not None and (run.round or run.started is None) and run.last_at < last.last_at
        if run.state != "skipped" and not looks_back:
            job.last_run, job.acknowledged = row, job.acknowledged and job.state != "active"
        self._writer.save_run(row)
        self._report(run)
        return row

    def _take(self, job: LiveJob, *, overdue: bool = False) -> None:
        job.advance()
        first, now, run = job.next_at, self._clock(), job.run
        if first is None or first > now:
            return
        overdue |= now - first >= PROMPT_MS or job.deferred
        # Times that came during a catch-up are regular runs, or a slow job would be catching up for ever.
        catching_up = overdue and not (job.deferred and job.kept_back is None)
        if overdue and job.backlog:
            self.drop_outdated(job, newer_is_due=True)
        overlaps = run and not (run.waits_for or run.is_extra or job.is_task)
        if overdue and (now - first >= MISSED_AFTER_MS or job.timetable.count(first, job.within_end(now))):
            self._take_gap(job, first, now)
        elif overlaps and job.definition.policy.overlap == "skip":
            self.skip_through(job, first, Why.OVERLAPPED())
        elif len(job.backlog) >= MAX_BACKLOG:
            self.skip_through(job, first, Why.BACKLOG_FULL(waiting=MAX_BACKLOG))
        else:
            _enqueue(job, [first])
        if catching_up:
            job.catch_up_until = job.last_due
        job.deferred = False

    def _take_gap(self, job: LiveJob, first: int, now: int) -> None:
        lost, running = catch_up(job, first, now)
        if lost.size and job.definition.policy.missed == "ask":
            self._ask(job, lost, Why.OVERDUE(job.kept_back))
        elif lost.size:
            self.record(job, _pass_over(job, lost, RunEvent.MISS, Why.OVERDUE(job.kept_back)))
        _enqueue(job, running)

    def _ask(self, job: LiveJob, span: Span, cause: Reason) -> None:
        question = _pass_over(job, span, RunEvent.ASK, cause)
        question.choices, question.ended = span.newest, self._clock()
        job.questions.append(question)
        if len(job.questions) > MAX_QUESTIONS:
            self.answer(job, job.questions[0], "skip", Why.UNDECIDED())
        self._report(question)

    def _drop(self, job: LiveJob, times: list[int], event: RunEvent, cause: Reason) -> None:
        for at in times:
            job.backlog.remove(at)
            self.uncount(job)
            run = unrun(job, at, event, cause)
            self.keep_rhythm(job, run)
            self.record(job, run)


def unrun(job: LiveJob, at: int, event: RunEvent, cause: Reason | None) -> Run:
    run = job.new_run(Due(at)).as_record()
    run.apply(event, cause)
    return run


def _joined(last: Run | None, run: Run) -> Run:
    """A stretch of runs that were not needed is one row, with the last one's cause."""
    if last is None or last.name != run.name or run.at < last.last_at:  # It could lie before the row begins.
        return run
    if _is_plainly_needless(last) and _is_plainly_needless(run):
        return replace(last, count=last.count + 1, until=run.at, ended=run.ended, cause=run.cause)
    return run


def _is_plainly_needless(run: Run) -> bool:
    return run.state == "not_needed" and not (run.by_hand or run.round or run.tally)


def _enqueue(job: LiveJob, times: list[int]) -> None:
    job.backlog += times
    job.runs += len(times)
    job.last_due = max([job.last_due, *times])
    job.advance()


def _pass_over(job: LiveJob, span: Span, event: RunEvent, cause: Reason) -> Run:
    job.last_due = span.newest[-1]
    job.next_at = job.timetable.next_after(job.last_due)
    job.advance()
    run = unrun(job, span.first, event, cause)
    run.count, run.until = span.size, job.last_due if span.size > 1 else None
    return run

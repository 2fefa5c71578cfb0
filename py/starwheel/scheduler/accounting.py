"""Accounts for a job's due times: each one joins the backlog or gets a record, exactly once.

These are the only functions that move a job past a time that it does not run on the spot.
"""

from collections.abc import Callable

from starwheel.model.foresight import Span, catch_up
from starwheel.model.ids import Due
from starwheel.model.life import RunEvent
from starwheel.model.policy import MAX_BACKLOG, MISSED_AFTER_MS
from starwheel.model.reasons import Reason, Why
from starwheel.model.run import Run
from starwheel.ports import Clock
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import Writer

MAX_QUESTIONS = 10


class Accounting:
    def __init__(self, writer: Writer, clock: Clock, report: Callable[[Run], None]) -> None:
        """`report` hears of each run that has ended, and of each new question."""
        self._writer = writer
        self._clock = clock
        self._report = report

    def take_overdue(self, job: LiveJob) -> None:
        """Deal with the next time, if it has come, by the job's missed and overlap policies."""
        job.advance()
        now = self._clock()
        if job.next_at is None or job.next_at > now:
            return
        if now - job.next_at >= MISSED_AFTER_MS:
            self._take_gap(job, job.next_at, now)
        elif job.run and job.definition.policy.overlap == "skip" and not job.is_task:
            self.skip_through(job, job.next_at, Why.OVERLAPPED())
        elif len(job.backlog) >= MAX_BACKLOG:
            self.skip_through(job, job.next_at, Why.BACKLOG_FULL(waiting=MAX_BACKLOG))
        else:
            self.enqueue(job, [job.next_at])

    def enqueue(self, job: LiveJob, times: list[int]) -> None:
        job.backlog += times
        job.runs += len(times)
        job.last_due = max([job.last_due, *times])
        job.advance()

    def skip_through(self, job: LiveJob, until: int, cause: Reason, event: RunEvent = RunEvent.SKIP) -> None:
        job.advance()
        if job.next_at is not None and job.next_at <= until:
            span = Span.overdue(job.next_at, job.timetable, _within_end(job, until))
            self.record(job, _pass_over(job, span, event, cause))

    def drop_backlog(self, job: LiveJob, cause: Reason) -> None:
        job.runs -= len(job.backlog)
        while job.backlog:
            run = _unrun(job, job.backlog.pop(0), RunEvent.SKIP, cause)
            self.keep_rhythm(job, run)
            self.record(job, run)

    def keep_rhythm(self, job: LiveJob, run: Run) -> None:
        """A task whose run was called off before it began could not re-arm, and goes on as if it had."""
        called_off = run.state in ("skipped", "missed") and run.started is None
        if called_off and job.steps and run.at == job.last_due and job.next_at is None and not job.ended:
            job.next_at = job.steps.next_after(run.at)
            job.advance()

    def ask(self, job: LiveJob, cause: Reason) -> None:
        """Let the operator decide about the next time, which has passed."""
        assert job.next_at is not None
        self._ask(job, Span(job.next_at, 1, [job.next_at]), cause)

    def answer(self, job: LiveJob, question: Run, how_many: int, cause: Reason) -> None:
        """Run the newest of a question's times, and record the others as missed."""
        job.questions.remove(question)
        how_many = min(how_many, question.count, job.runs_left, MAX_BACKLOG - len(job.backlog))
        cut = len(question.choices) - how_many
        passed, chosen = question.choices[:cut], question.choices[cut:]
        self.enqueue(job, chosen)
        question.count -= how_many
        if question.count:
            question.apply(RunEvent.MISS, cause)
            question.choices, question.ended = [], None
            question.until = passed[-1] if question.count > 1 else None
            self.record(job, question)

    def record(self, job: LiveJob, run: Run) -> None:
        run.ended = self._clock()
        if run.state == "missed":
            job.missed += run.count
        job.last_run = run
        self._writer.save_run(run)
        self._report(run)

    def _take_gap(self, job: LiveJob, first: int, now: int) -> None:
        policy = job.definition.policy.missed
        room = min(MAX_BACKLOG - len(job.backlog), job.runs_left)
        lost, running = catch_up(policy, first, job.timetable, _within_end(job, now), now, room)
        if lost.size and policy == "ask":
            self._ask(job, lost, Why.OVERDUE())
        elif lost.size:
            self.record(job, _pass_over(job, lost, RunEvent.MISS, Why.OVERDUE()))
        # A task names its own next time, so its later runs cannot be queued ahead of it.
        self.enqueue(job, running[:1] if job.is_task else running)

    def _ask(self, job: LiveJob, span: Span, cause: Reason) -> None:
        question = _pass_over(job, span, RunEvent.ASK, cause)
        question.choices, question.ended = span.newest, self._clock()
        job.questions.append(question)
        if len(job.questions) > MAX_QUESTIONS:
            self.answer(job, job.questions[0], 0, Why.UNDECIDED())
        self._report(question)


def _pass_over(job: LiveJob, span: Span, event: RunEvent, cause: Reason) -> Run:
    job.last_due = span.newest[-1]
    job.next_at = job.timetable.next_after(job.last_due)
    job.advance()
    run = _unrun(job, span.first, event, cause)
    run.count, run.until = span.size, job.last_due if span.size > 1 else None
    return run


def _unrun(job: LiveJob, at: int, event: RunEvent, cause: Reason) -> Run:
    run = job.new_run(Due(at)).as_record()
    run.apply(event, cause)
    return run


def _within_end(job: LiveJob, instant: int) -> int:
    end = job.definition.trigger.end
    return instant if end is None else min(instant, end)

"""Accounts for a job's due times: each one joins the backlog or gets a record, exactly once.

These are the only functions that move a job past a time that it does not run on the spot.
"""

from starwheel.jobs.policies import MAX_BACKLOG, MISSED_AFTER_MS, Span, catch_up
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run, RunState
from starwheel.jobs.writer import Writer
from starwheel.ports import Clock

MAX_QUESTIONS = 10


class Accounting:
    def __init__(self, writer: Writer, clock: Clock) -> None:
        self._writer = writer
        self._clock = clock

    def take_overdue(self, job: JobRecord) -> None:
        """Deal with the next time, if it has come, by the job's missed and overlap policies."""
        job.advance()
        now = self._clock()
        if job.next_at is None or job.next_at > now:
            return
        if now - job.next_at >= MISSED_AFTER_MS:
            self._take_gap(job, job.next_at, now)
        elif job.run and job.definition.overlap == "skip" and not job.is_task:
            self.skip_through(job, job.next_at, "The run before it had not finished.")
        elif len(job.backlog) >= MAX_BACKLOG:
            self.skip_through(job, job.next_at, f"{MAX_BACKLOG} runs were already waiting.")
        else:
            self.enqueue(job, [job.next_at])

    def enqueue(self, job: JobRecord, times: list[int]) -> None:
        job.backlog += times
        job.runs += len(times)
        job.last_due = max([job.last_due, *times])
        job.advance()

    def skip_through(self, job: JobRecord, until: int, cause: str, state: RunState = "skipped") -> None:
        job.advance()
        if job.next_at is not None and job.next_at <= until:
            span = Span.overdue(job.next_at, job.timetable, self._within_end(job, until))
            self.record(job, self._pass_over(job, span, state, cause))

    def drop_backlog(self, job: JobRecord, cause: str) -> None:
        job.runs -= len(job.backlog)
        while job.backlog:
            run = job.new_run(job.backlog.pop(0))
            run.state, run.cause = "skipped", cause
            self.keep_rhythm(job, run)
            self.record(job, run)

    def keep_rhythm(self, job: JobRecord, run: Run) -> None:
        """A task whose run was called off before it began could not re-arm, and goes on as if it had."""
        called_off = run.state in ("skipped", "missed") and run.started is None
        if called_off and job.steps and run.at == job.last_due and job.next_at is None and not job.ended:
            job.next_at = job.steps.next_after(run.at)
            job.advance()

    def ask(self, job: JobRecord, cause: str) -> None:
        """Let the operator decide about the next time, which has passed."""
        assert job.next_at is not None
        self._ask(job, Span(job.next_at, 1, [job.next_at]), cause)

    def answer(self, job: JobRecord, question: Run, how_many: int, cause: str) -> None:
        """Run the newest of a question's times, and record the others as missed."""
        job.questions.remove(question)
        how_many = min(how_many, question.count, job.runs_left, MAX_BACKLOG - len(job.backlog))
        cut = len(question.choices) - how_many
        passed, chosen = question.choices[:cut], question.choices[cut:]
        self.enqueue(job, chosen)
        question.count -= how_many
        if question.count:
            question.state, question.cause, question.choices, question.ended = "missed", cause, [], None
            question.until = passed[-1] if question.count > 1 else None
            self.record(job, question)

    def record(self, job: JobRecord, run: Run) -> None:
        if run.ended is None:
            run.ended = self._clock()
        if run.state == "missed":
            job.missed += run.count
        job.last_run = (run.at if run.until is None else run.until, run.state)
        self._writer.record(run)

    def _take_gap(self, job: JobRecord, first: int, now: int) -> None:
        policy = job.definition.missed
        room = min(MAX_BACKLOG - len(job.backlog), job.runs_left)
        lost, running = catch_up(policy, first, job.timetable, self._within_end(job, now), now, room)
        cause = "Starwheel could not run it at the time."
        if lost.size and policy == "ask":
            self._ask(job, lost, cause)
        elif lost.size:
            self.record(job, self._pass_over(job, lost, "missed", cause))
        # A task names its own next time, so its later runs cannot be queued ahead of it.
        self.enqueue(job, running[:1] if job.is_task else running)

    def _ask(self, job: JobRecord, span: Span, cause: str) -> None:
        question = self._pass_over(job, span, "asking", cause)
        question.choices, question.ended = span.newest, self._clock()
        job.questions.append(question)
        if len(job.questions) > MAX_QUESTIONS:
            self.answer(job, job.questions[0], 0, "Nobody decided before later runs were missed too.")
        self._writer.on_record(question)

    def _pass_over(self, job: JobRecord, span: Span, state: RunState, cause: str) -> Run:
        job.last_due = span.newest[-1]
        job.next_at = job.timetable.next_after(job.last_due)
        job.advance()
        run = job.new_run(span.first)
        run.state, run.cause, run.count = state, cause, span.size
        run.until = job.last_due if span.size > 1 else None
        return run

    def _within_end(self, job: JobRecord, instant: int) -> int:
        return instant if job.definition.end is None else min(instant, job.definition.end)

"""What a job's missed policy makes of its overdue times, and when a command needs a second thought.

Pure decisions. The scheduler carries them out, and the dashboard's questions are made of them.
"""

from dataclasses import replace
from typing import Literal, NamedTuple

from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.job import JobRecord
from starwheel.model.policy import MAX_BACKLOG, MISSED_AFTER_MS
from starwheel.model.reasons import Doubt, Fault, Reason, Why
from starwheel.model.run import Run
from starwheel.schedules import Schedule, without

Lifting = Literal["pause", "pause_all", "lock", "budget"]
Choice = Literal["skip", "latest", "all"]  # Which of a question's missed times are to run.


class Span(NamedTuple):
    """Consecutive due times, however many."""

    first: int
    size: int
    newest: list[int]  # The last few of them, oldest first.

    @classmethod
    def overdue(cls, first: int, timetable: Schedule, until: int, listed: int = 1) -> "Span":
        # The first time may have been set by `again_at`, so it need not be on the timetable.
        newest = [first, *timetable.latest(first, until, listed)][-listed:]
        return cls(first, 1 + timetable.count(first, until), newest)


def catch_up(job: JobRecord, first: int, now: int) -> tuple[Span, list[int]]:
    """Divide the times from `first` to now into those that do not run and those that do."""
    policy = job.definition.policy.missed
    # One more than can run, to end the record of those that do not. Beside a question, one may run unasked.
    listed = {"all": MAX_BACKLOG + 1, "ask": MAX_BACKLOG + 2}.get(policy, 2)
    span = Span.overdue(first, job.timetable, job.within_end(now), listed)
    if policy == "all" and not job.is_task and job.runs_left < span.size <= MAX_BACKLOG - len(job.backlog):
        return Span(first, 0, []), span.newest[: job.runs_left]  # Those after them were never its times.
    just_late = int(now - span.newest[-1] < MISSED_AFTER_MS)
    wanted = {"latest": 1, "all": MAX_BACKLOG, "skip": just_late, "ask": just_late}[policy]
    running = min(wanted, MAX_BACKLOG - len(job.backlog), job.runs_left, span.size)
    cut = len(span.newest) - running
    # A task names its own next time, so its later runs cannot be queued ahead of it.
    return Span(first, span.size - running, span.newest[:cut]), span.newest[cut:][
        : 1 if job.is_task else None
    ]


def times_chosen(job: JobRecord, question: Run, choice: Choice) -> list[int]:
    """Those of a question's times that would run: the newest, as far as the job has room for them."""
    wanted = {"skip": 0, "latest": 1, "all": MAX_BACKLOG}[choice]
    # If some are not listed, one that is must remain, as the last of the missed.
    offered = question.count if question.count <= len(question.choices) else len(question.choices) - 1
    most = min(wanted, offered, MAX_BACKLOG - len(job.backlog), job.runs_left)
    return question.choices[-most:] if most > 0 else []


def outdated(job: JobRecord, now: int, *, newer_is_due: bool) -> list[int]:
    """The catch-ups in its backlog that have waited so long that its missed policy no longer runs them."""
    policy, catch_ups = job.definition.policy.missed, [at for at in job.backlog if at <= job.catch_up_until]
    if policy not in ("latest", "skip"):
        return []
    stale = newer_is_due or (policy == "skip" and catch_ups and now - catch_ups[-1] >= MISSED_AFTER_MS)
    return catch_ups if stale else catch_ups[:-1]


def stale_at(job: JobRecord, run: Run) -> int | None:
    """From when a closed tab would no longer have run this time. A call that waits goes by the same rule."""
    policy = job.definition.policy.missed
    chosen = run.by_hand or run.round or (policy == "ask" and (run.lateness or 0) >= MISSED_AFTER_MS)
    if chosen or run.listed_in is not None or policy == "all":
        return None
    if job.definition.action.runs_code and not run.unchecked:
        return None
    following = job.timetable.next_after(run.at)
    limits = [following] if following is not None and following == job.within_end(following) else []
    return min(limits + [run.at + MISSED_AFTER_MS] * (policy != "latest"), default=None)


def due_at_once(job: JobRecord, now: int, *, was_paused: bool) -> list[int]:
    """The times that it would run now, if nothing held it back. Those of a pause never run."""
    coming, run = job.coming, job.run
    waiting = [run.at] if run and run.waits_for else []
    if run and waiting and (stale := stale_at(job, run)) is not None and stale <= now:
        job, coming, waiting = replace(job, runs=job.runs - 1), run.at, []
    overdue = not was_paused and coming is not None and coming <= now
    running = catch_up(job, coming, now)[1] if overdue and coming is not None else []
    dropped = outdated(job, now, newer_is_due=overdue)
    return [*waiting, *(at for at in job.backlog if at not in dropped), *running]


def doubt_about_running(job: JobRecord) -> Reason | None:
    name, last = job.definition.name, job.last_run
    if last and last.state != "succeeded" and last.tally and last.tally.landed:
        return Doubt.PARTLY_PAID(name=name, landed=last.tally.landed)
    return Doubt.HAS_ENDED(name=name, state=job.state) if job.ended else None


def doubt_about_arguments(job: JobRecord, run: Run) -> Reason | None:
    """A handler may keep its place in its arguments. This run left it, and something else has moved it."""
    if run.args is None or run.args_left is not None or run.args == job.definition.action.columns().args:
        return None
    return Doubt.ARGUMENTS_CHANGED(name=job.definition.name, at=run.at)


def doubt_about_retry(job: JobRecord, run: Run) -> Reason | None:
    name = job.definition.name
    limit = job.definition.trigger.max_runs
    is_one_off = job.is_task and not job.steps
    by_hand = job.run.at if job.run and job.run.by_hand else job.ran_by_hand
    if by_hand > run.at:
        return Doubt.MADE_UP_SINCE(name=name, at=run.at, last=by_hand)
    if (run.ended or 0) <= job.restored_at:
        return Doubt.RESTORED(name=name, at=run.at)
    has_other_run = job.has_more or job.retries or job.run or job.runs > job.unsuccessful
    if is_one_off and (has_other_run or job.ran_by_hand not in (-1, run.at)):
        return Doubt.RUNS_ONCE(name=name)
    counts = run.state == "missed" and not run.by_hand
    if counts and min(run.count, MAX_BACKLOG) + len(job.retries) > job.runs_left:
        return Doubt.BEYOND_MAX_RUNS(name=name, limit=limit)
    return doubt_about_arguments(job, run)


def doubt_about_edit(job: JobRecord, new: Definition, now: int) -> Reason | None:
    waits_for = job.run.waits_for if job.run else None
    if (
        waits_for
        and waits_for.find(Fault.FEE_OVER_CEILING, Fault.OUTBID)
        and new.policy.max_fee > job.definition.policy.max_fee
    ):
        return Doubt.RELEASES(name=new.name)
    if waits_for and isinstance(new.action, Payout) and new.call_terms != job.definition.call_terms:
        return Doubt.PAYS_AT_ONCE(name=new.name)
    rekeyed = job.held and job.held.code is Why.KEY_LOCKED and new.payer.key != job.definition.payer.key
    if rekeyed and (released := due_at_once(job, now, was_paused=False)):
        return Doubt.UNLOCKS(name=new.name, runs=len(released))
    if job.run and job.is_task:
        return None  # It cannot be given another time at all.
    last, was, limit = job.run or job.last_run, job.coming, new.trigger.max_runs
    has_run = job.runs > len(job.backlog) or (last is not None and last.by_hand)
    coming = without(new.trigger.times, job.skipped).next_after(max(now, job.last_due))
    orphaned = [at for at in job.skipped if at > now and new.trigger.times.next_after(at - 1) != at]
    if orphaned and coming is not None and is_retimed(job, new):
        return Doubt.UNSKIPS(name=new.name, at=orphaned[0], next=coming)
    if last is None or not has_run or coming is None or (limit is not None and limit <= job.runs):
        return None
    if was is None and (job.is_task or job.state != "cancelled"):
        return Doubt.RUNS_AGAIN(name=new.name, last=last.at, next=coming)
    if was is not None and coming < was and is_retimed(job, new):
        return Doubt.RUNS_SOONER(name=new.name, last=last.at, next=coming, was=was)
    return None


def is_retimed(job: JobRecord, definition: Definition) -> bool:
    old, new = job.definition.trigger, definition.trigger
    rezoned = new.timezone != old.timezone and not job.steps
    return not new.on and (rezoned or (new.schedule, new.start) != (old.schedule, old.start))

"""A backup's runs under other ids, and which of two records of one run knows more."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from starwheel.errors import Refused
from starwheel.model.call import Call, Outcome
from starwheel.model.ids import CallId, JobId, RunId
from starwheel.model.life import RUN_LIFE, RunEvent
from starwheel.model.reasons import Fault, Why
from starwheel.model.run import Run
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.results import judge

_GONE = JobId(0)  # No job has it.
_GUESSES = (Why.TAKEN_AS_RUN, Why.PERHAPS_RUN_ELSEWHERE, Why.UNDER_WAY_IN_BACKUP)


def renumbered(run: Run, job: JobId, ids: Mapping[JobId, JobId]) -> Run:
    made = {key: replace(each, id=ids.get(each.id, _GONE)) for key, each in run.made.items()}
    series = str(job) if run.series == str(run.job) else run.series
    return replace(run, id=RunId(job, run.id.occasion), series=series, made=made, choices=list(run.choices))


def with_calls(record: Run, calls: Sequence[Call]) -> LiveRun:
    """The journal does not travel, so a call that was still out cannot be followed."""
    run = LiveRun.of(record)
    if len(calls) < (record.tally.calls if record.tally else 0):
        raise Refused(f"The backup is damaged: a run of {run.name!r} lacks some of its calls.")
    for call in calls:
        copy = replace(call, id=CallId(run.id, call.id.step))
        if copy.outcome is None:
            copy.end(Outcome("unknown", cause=Fault.MAY_HAVE_LANDED(Why.UNDER_WAY_IN_BACKUP())))
        run.add(copy)
    if run.doubted and run.ended is not None and run.state != "unknown":
        if RunEvent.CALL_UNKNOWN not in RUN_LIFE[run.state]:
            raise Refused(f"The backup is damaged: a run of {run.name!r} does not agree with its calls.")
        judge(run)
    return run


def knowledge(run: Run) -> tuple[int, ...]:
    """Of two records, the greater stays. Above all, none may forget a call that has landed."""
    is_guess = run.cause is not None and run.cause.find(*_GUESSES) is not None
    return run.tally.landed if run.tally else 0, run.round, not is_guess, not run.unresolved, -run.count

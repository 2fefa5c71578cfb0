"""What a handler gets when it is run again and comes to a step, or a job, that is on record."""

from hashlib import sha256
from itertools import chain

from starwheel.errors import Refused
from starwheel.model.actions import Operation
from starwheel.model.call import Call
from starwheel.model.codec import dumps
from starwheel.model.definition import Definition
from starwheel.model.reasons import Why
from starwheel.scheduler.live import LiveRun

_SHOWN_LENGTH = 300


def claim_step(run: LiveRun, step: str | None) -> str:
    """For a call that is made a little later."""
    run.asked.add(step := _unasked(run, step or str(len(run.asked))))
    return step


def _unasked(run: LiveRun, step: str) -> str:
    if step in run.asked:
        raise Refused(f"This run has had a step {step!r} already. Each call needs its own.", "step")
    return step


def recorded_call(run: LiveRun, step: str, operation: Operation) -> Call | None:
    """Once the code has left its recorded path, no step says any longer what has been paid."""
    recorded = run.by_step.get(_unasked(run, step))
    if not run.diverged and recorded and recorded.operation != operation and not _is_vacant(run, recorded):
        run.diverged = Why.DIVERGED(step=step, asked=shown(operation), recorded=shown(recorded.operation))
    if run.diverged:
        raise Refused(run.diverged)
    return recorded


def is_made_again(run: LiveRun, call: Call) -> bool:
    """Only by a retry, and not if the handler may have made up for it itself, with the same call later on."""
    if not call.had_no_effect or call.round == run.round:
        return False
    return not any(
        each.round < run.round and not each.had_no_effect and each.operation == call.operation
        for each in run.calls[call.position + 1 :]
    )


def is_superseded(run: LiveRun, call: Call) -> bool:
    """One of a handler's several tries at a call, which a retry has since made land."""
    return call.round < run.round and any(
        each.round > call.round and each.status == "succeeded" and each.operation == call.operation
        for each in run.calls
    )


def perhaps_made_up_for(run: LiveRun) -> Call | None:
    """A failure that the handler went on from, so that it may have paid in another way."""
    last_landed = max((call.position for call in run.calls if call.status == "succeeded"), default=0)
    earlier = (call for call in run.calls[:last_landed] if call.had_no_effect)
    beside_a_job = (call for call in run.calls if run.made and call.status == "failed")
    return next(chain(earlier, beside_a_job), None)


def key_of_job(run: LiveRun, definition: Definition, name: str | None) -> str:
    """By what it calls, and how many of that kind came before. Its time may have come from the clock."""
    kind = sha256(dumps([definition.app, name, *definition.action.columns()]).encode()).hexdigest()[:16]
    more_on_record = _has_jobs_ahead(run)
    number = run.jobs_asked[kind] = run.jobs_asked.get(kind, 0) + 1
    run.jobs_asked_in_all += 1
    key = f"{kind} {number}"
    if more_on_record and key not in run.made and not _has_news(run):
        run.diverged = run.diverged or Why.OTHER_JOB()
    if run.diverged:
        raise Refused(run.diverged)
    return key


def has_effects_ahead(run: LiveRun) -> bool:
    """Its code has yet to come to a call that it cannot make again, or to a job that it has made."""
    calls = (call for call in run.calls if call.id.step not in run.asked)
    return _has_jobs_ahead(run) or any(_stands(run, call) for call in calls)


def is_overtaken(run: LiveRun, call: Call) -> bool:
    """It had no effect, and a retry that has read the contract afresh has found no need for it."""
    return bool(run.reads) and call.id.step not in run.asked and not _stands(run, call)


def _stands(run: LiveRun, call: Call) -> bool:
    return not call.had_no_effect or call.round == run.round


def _has_jobs_ahead(run: LiveRun) -> bool:
    return len(run.made) > run.jobs_asked_in_all


def _has_news(run: LiveRun) -> bool:
    """This retry has made a call, whose outcome may lead the handler another way than before."""
    return run.round > 0 and any(call.round == run.round for call in run.calls)


def _is_vacant(run: LiveRun, call: Call) -> bool:
    """Its position is free for the handler's next call, and no later one holds a payment."""
    rest = run.calls[call.position :]
    if run.reads and not any(_stands(run, each) for each in rest):  # It goes by what it has read afresh.
        return True
    return call.id.step.isdecimal() and all(each.had_no_effect for each in rest) and is_superseded(run, call)


def shown(operation: Operation) -> str:
    return f"{operation.summary()} {dumps(operation.columns().args)}"[:_SHOWN_LENGTH]

"""What a handler gets when it is run again and comes to a step that is on record."""

from starwheel.errors import Refused
from starwheel.model.actions import Operation
from starwheel.model.call import Call
from starwheel.model.codec import dumps
from starwheel.model.reasons import Why
from starwheel.scheduler.live import LiveRun

_SHOWN_LENGTH = 300


def recorded_call(run: LiveRun, step: str, operation: Operation) -> Call | None:
    """Once the code has left its recorded path, no step says any longer what has been paid."""
    recorded = run.by_step.get(step)
    if step in run.asked:
        raise Refused(f"This run has had a step {step!r} already. Each call needs its own.", "step")
    if not run.diverged and recorded and recorded.operation != operation:
        run.diverged = Why.DIVERGED(step=step, asked=_shown(operation), recorded=_shown(recorded.operation))
    if run.diverged:
        raise Refused(run.diverged)
    return recorded


def is_made_again(run: LiveRun, call: Call) -> bool:
    """Only by a retry, and not if the handler may have made up for it itself, with the same call later on."""
    if not call.had_no_effect or call.round == run.round:
        return False
    later = run.calls[call.position + 1 :] if call.id.step.isdecimal() else []
    return not any(
        each.operation == call.operation and each.round < run.round and not each.had_no_effect
        for each in later
    )


def _shown(operation: Operation) -> str:
    return f"{operation.summary()} {dumps(operation.columns().args)}"[:_SHOWN_LENGTH]

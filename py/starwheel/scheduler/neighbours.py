"""The calls and reads that jobs make of one contract, from which a keep-alive call learns of its data."""

from collections.abc import Iterator
from functools import partial

from starwheel.errors import Refused
from starwheel.model.actions import Invoke, KeepAlive, Read
from starwheel.model.call import Call
from starwheel.model.coverage import MAX_SIMULATED
from starwheel.model.definition import Definition
from starwheel.model.placeholders import Moment
from starwheel.scheduler.state import SchedulerState


def neighbours_of(state: SchedulerState, call: Call) -> list[Invoke]:
    """As they would be made at the call's time. A paused job counts, since it may be resumed."""
    operation, settings, network = call.operation, state.settings, call.payer.network
    if not (isinstance(operation, KeepAlive) and operation.covers_touched):
        return []
    aliases = settings.aliases.get(network, {})
    spellings = {operation.contract, *(alias for alias in aliases if aliases[alias] == operation.contract)}
    found: list[Invoke] = []
    for job in state.jobs.values():
        definition = job.definition
        if job.state not in ("active", "paused") or definition.payer.network != network:
            continue
        for template in _calls_of(definition):
            if template.contract in spellings and len(found) < MAX_SIMULATED:
                moment = Moment(call.due, definition.trigger.timezone)
                try:
                    bound = template.bound(partial(settings.contract, network), moment)
                except Refused:  # It needs an event, so only its runs show what it touches.
                    continue
                found += [] if bound in found else [bound]
    return found


def _calls_of(definition: Definition) -> Iterator[Invoke]:
    action = definition.action
    if isinstance(action, Invoke | Read):
        yield action.call if isinstance(action, Read) else action
    if definition.only_if:
        yield definition.only_if.call

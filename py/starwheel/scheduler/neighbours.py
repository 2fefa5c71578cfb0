"""The calls and reads that jobs make of one contract, from which a keep-alive call learns of its data."""

from contextlib import suppress
from functools import partial

from starwheel.errors import Refused
from starwheel.model.actions import Invoke, KeepAlive
from starwheel.model.call import Call
from starwheel.model.coverage import MAX_SIMULATED
from starwheel.model.placeholders import Moment
from starwheel.scheduler.state import SchedulerState


def neighbours_of(state: SchedulerState, call: Call) -> list[Invoke]:
    """As they would be made at the call's time. One more than are simulated shows that some are left out."""
    operation, settings, network = call.operation, state.settings, call.payer.network
    if not (isinstance(operation, KeepAlive) and operation.covers_touched):
        return []
    aliases, resolve = settings.aliases.get(network, {}), partial(settings.contract, network)
    spellings = [*(alias for alias in aliases if aliases[alias] == operation.contract), operation.contract]
    found: list[Invoke] = []
    for job, template in (each for spelling in spellings for each in state.callers.of(network, spelling)):
        with suppress(Refused):  # That job's own run will say what is wrong with it.
            bound = template.bound(resolve, Moment(call.due, job.definition.trigger.timezone))
            found += [] if bound in found else [bound]
        if len(found) > MAX_SIMULATED:
            break
    return found

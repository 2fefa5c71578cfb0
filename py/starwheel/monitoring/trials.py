"""The parts of a dry run that come before the call: the job's event, and its condition."""

from starwheel.errors import Refused
from starwheel.model.definition import Definition
from starwheel.model.events import Event, place_after
from starwheel.model.readings import Verdict
from starwheel.model.reasons import reason_of
from starwheel.scheduler.orders import condition_of, filter_of, lookup_for
from starwheel.scheduler.ports import Surveying
from starwheel.scheduler.state import SchedulerState

#: Ledgers to look back, one after the other: about a minute, an hour and half a day.
_LOOKS_BACK = (12, 720, 8_640)
_PAGES_PER_LOOK = 3


async def latest_event(state: SchedulerState, inspector: Surveying, job: Definition) -> Event | None:
    """Or a recent one, if the contract has many. Refused if the filter could never match."""
    network, wanted = state.endpoint(job.payer.network), filter_of(state, job)
    await inspector.check_events(network, wanted, job.event_fields)
    held = await inspector.ledgers(network)
    for back in _LOOKS_BACK:
        after = place_after(max(held.last - back, held.first - 1))
        found: list[Event] = []
        for _ in range(_PAGES_PER_LOOK):
            page = await inspector.events(network, [wanted], after)
            after, found = page.through, [*found, *filter(wanted.matches, page.events)]
            if not page.has_more:
                break
        if found:
            return found[-1]
    return None


async def verdict_on(
    state: SchedulerState, inspector: Surveying, job: Definition, now: int, event: Event | None
) -> Verdict | None:
    value = None
    try:
        if (condition := condition_of(state, job, now, event)) is None:
            return None
        answer = await inspector.read(lookup_for(state, job.payer.network, condition.call))
        value = answer.value
        value = condition.value_in(value)
        return Verdict(value, condition.holds_for(value))
    except Refused as refusal:
        return Verdict(value, refusal=reason_of(refusal))

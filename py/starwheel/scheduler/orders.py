"""From the names in a job to an order that the submitter can carry out."""

from dataclasses import replace
from functools import partial

from starwheel.model.actions import Invoke, Operation, Resolver
from starwheel.model.approvals import named_in
from starwheel.model.arguments import names_in
from starwheel.model.call import Call, Lookup, Order
from starwheel.model.condition import Condition
from starwheel.model.definition import Definition
from starwheel.model.events import Event, EventFilter
from starwheel.model.ids import CallId, RunId
from starwheel.model.payments import token_given_by
from starwheel.model.placeholders import Moment
from starwheel.model.policy import Policy
from starwheel.model.settings import Payer
from starwheel.scheduler.neighbours import neighbours_of
from starwheel.scheduler.state import SchedulerState


def resolver_for(state: SchedulerState, payer: Payer) -> Resolver:
    """Refused if the payer could make no call at all, which matters more than a missing alias."""
    state.endpoint(payer.network)
    state.settings.key_of(payer)
    return partial(state.settings.contract, payer.network)


def only_call(
    state: SchedulerState, definition: Definition, run_id: RunId, due: int, event: Event | None
) -> Call:
    """The call of a job whose action is one operation."""
    action, payer = definition.action, definition.payer
    assert isinstance(action, Operation)
    moment = Moment(run_id.occasion.at, definition.trigger.timezone, event)
    operation = action.bound(resolver_for(state, payer), moment)
    job = definition.app, definition.name
    return Call(CallId(run_id), 0, operation.fitted_to(definition.trigger), payer, due, job=job)


def order_for(state: SchedulerState, call: Call, policy: Policy) -> Order:
    """A call goes on as it began, whatever has been edited since. Only its limits follow."""
    network, key = state.endpoint(call.payer.network), state.settings.key_of(call.payer)
    named = [call.operation.columns().args, named_in(policy.approved)]
    return Order(
        id=call.id,
        operation=call.operation,
        network=network,
        address=key.address,
        due=call.due,
        max_fee=policy.max_fee,
        daily_budget=key.daily_budget,
        daily_caps=state.settings.caps_of(call.payer),
        approved=policy.approved,
        channels=key.channels.get(network.name, 0),
        start_by=policy.start_by(call.due),
        stale_at=call.stale_at,
        job=call.job,
        only_if=call.only_if,
        since=call.since,
        neighbours=tuple(lookup_for(state, network.name, each) for each in neighbours_of(state, call)),
        names=names_in(named, state.settings, network.name),
    )


def lookup_for(state: SchedulerState, network: str, call: Invoke) -> Lookup:
    endpoint, contract = state.endpoint(network), state.settings.contract(network, call.contract)
    return Lookup(endpoint, replace(call, contract=contract), names_in(call.args, state.settings, network))


def condition_of(
    state: SchedulerState, definition: Definition, at: int, event: Event | None
) -> Condition | None:
    """As it is read for that run."""
    if definition.only_if is None:
        return None
    network, moment = definition.payer.network, Moment(at, definition.trigger.timezone, event)
    bound = definition.only_if.bound(partial(state.settings.contract, network), moment)
    token = token_given_by(bound.call, state.settings, network)
    return replace(bound, names=names_in(bound.template, state.settings, network), token=token)


def filter_of(state: SchedulerState, definition: Definition) -> EventFilter:
    wanted, network = definition.trigger.on, definition.payer.network
    assert wanted
    names = names_in(list(wanted.where.values()), state.settings, network)
    return replace(wanted, contract=state.settings.contract(network, wanted.contract), names=names)

"""The model's records from and to flat fields, which tests can write and compare at a glance."""

from collections import defaultdict

from starwheel.model.actions import Invoke
from starwheel.model.call import Call
from starwheel.model.codec import decode, from_data
from starwheel.model.definition import Definition
from starwheel.model.fields import amended
from starwheel.model.reasons import Reason
from starwheel.model.run import Run
from starwheel.model.trigger import Trigger


def contract_job(name, schedule, timezone="UTC", *, contract, function, app="dashboard", **fields):
    """Built without the checks that `read_definition` makes."""
    return amended(
        Definition(name, Trigger(schedule, timezone), Invoke(contract, function), app=app), **fields
    )


def said(reason):
    """The sentence of a reason that came as JSON."""
    return str(from_data(reason, Reason)) if reason else ""


def flat_run(run, calls=()):
    """What is unknown is left out."""
    return _known(
        id=str(run.id),
        job=run.job,
        app=run.app,
        name=run.name,
        at=run.at,
        manual=run.by_hand,
        state=run.state,
        started=run.started,
        ended=run.ended,
        count=run.count,
        until=run.until,
        cause=str(run.cause or ""),
        calls=[flat_call(call) for call in sorted(calls, key=lambda call: call.position)] or None,
    )


def flat_call(call):
    fields = _known(id=str(call.id), **call.operation.columns()._asdict(), hash=call.hash or None)
    if outcome := call.outcome:
        fields |= _known(
            status=outcome.status, fee=outcome.fee, ledger=outcome.ledger, sent_at=outcome.sent_at
        )
        fields |= _known(value=outcome.value, cause=outcome.cause and str(outcome.cause))
    return fields


def flat_runs(run_texts, call_texts):
    """From the text of stored records."""
    calls = defaultdict(list)
    for call in (decode(text, Call) for text in call_texts):
        calls[call.id.run].append(call)
    return [flat_run(run, calls[run.id]) for run in (decode(text, Run) for text in run_texts)]


def _known(**fields):
    return {name: value for name, value in fields.items() if value is not None}

"""An entry of the submitter's journal. It is written as plain JSON, since the page cannot import its type."""

from dataclasses import replace
from typing import Any

from starwheel.model.arguments import names_in
from starwheel.model.call import Endpoint, Order
from starwheel.model.codec import to_data
from starwheel.model.ids import CallId, JobId
from starwheel.model.job import JobRecord
from starwheel.model.migrations.from_1.operations import read_operation
from starwheel.model.migrations.from_1.runs import read_outcome
from starwheel.model.migrations.from_1.settings import channel_count
from starwheel.model.settings import Settings

_UNCHANGED = ("prepared", "attempt", "fee", "sent_at", "hash", "ledger", "steps", "failures", "misses")


def read_entry(old: dict[str, Any], settings: Settings, jobs: dict[JobId, JobRecord]) -> dict[str, Any]:
    order = _order(old["call"], settings)
    if job := jobs.get(order.id.run.job):
        named = job.run if job.run and job.run.id == order.id.run else job.definition
        order = replace(order, job=(named.app, named.name))
    return {
        "order": to_data(order),
        "outcome": old["outcome"] and to_data(read_outcome(old["outcome"])),
        **{name: old[name] for name in _UNCHANGED},
    }


def _order(call: dict[str, Any], settings: Settings) -> Order:
    """It must equal the scheduler's own for the job, or a prepared envelope is taken for an edited one."""
    network, operation = call["network"], read_operation(call["kind"], call)
    return Order(
        id=CallId.parse(call["id"]),
        operation=operation,
        network=Endpoint(network["name"], network["url"], network["passphrase"]),
        address=call["signer"],
        due=call["due"],
        max_fee=call["max_fee"],
        daily_budget=call["daily_budget"],
        approved=tuple(call["approved"]),
        channels=channel_count(call["channels"]),
        start_by=call.get("start_by"),
        names=names_in(operation.columns().args, settings, network["name"]),
    )

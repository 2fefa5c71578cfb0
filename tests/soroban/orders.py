"""Ids and operations for the tests' orders."""

from starwheel.model.actions import Invoke
from starwheel.model.ids import CallId, Due, JobId, RunId
from support.model_network import CONTRACT


def call_id(name):
    return CallId(RunId(JobId(1), Due(0)), step=name)


def snapshot(at, meter="m"):
    return Invoke(CONTRACT, "snapshot", {"meter": meter, "at": at})


def tariff(rate, opens_at):
    return Invoke(CONTRACT, "recalculate_tariff", {"rate": rate, "opens_at": opens_at})

"""A job of format 1, whose definition was 19 flat fields."""

from typing import Any

from starwheel.model.actions import Action, CronEvent, Handler
from starwheel.model.codec import from_data
from starwheel.model.definition import Definition
from starwheel.model.ids import Due, RunId
from starwheel.model.job import SUCCESS, JobRecord, Result
from starwheel.model.life import RunState
from starwheel.model.migrations.from_1.operations import read_operation
from starwheel.model.migrations.from_1.runs import read_run
from starwheel.model.migrations.from_1.sentences import read_reason
from starwheel.model.policy import Policy
from starwheel.model.run import Run
from starwheel.model.settings import Payer
from starwheel.model.trigger import Trigger
from starwheel.schedules import Steps, plain_zone


def read_job(old: dict[str, Any]) -> JobRecord:
    """Without its last run."""
    return JobRecord(
        id=old["id"],
        definition=_definition(old["definition"]),
        next_at=old["next_at"],
        state=old["state"],
        note=read_reason(old["note"]),
        held=read_reason(old["held"]),
        last_due=old["last_due"],
        steps=old["steps"] and _steps(old["steps"]),
        backlog=old["backlog"],
        questions=[read_run(question) for question in old["questions"]],
        # Its state is kept: a handler may have ended while its calls are still out.
        run=old["run"] and read_run(old["run"]),
        runs=old["runs"],
        missed=old["missed"],
        failures=old["failures"],
        result=old["result"] and _result(*old["result"]),
        startup_key=old["startup_key"],
        declared=old["declared"],
    )


def find_last_run(job: JobRecord, history: list[Run], at: int, state: RunState) -> Run:
    """Only a time and a state were stored. For a span the time is its last, and it does not say "by hand"."""
    bare = Run(RunId(job.id, Due(at)), job.definition.app, job.definition.name, state, series=str(job.id))
    matching = (run for run in history if run.last_at == at and run.state == state)
    return max(matching, key=lambda run: run.ended or 0, default=bare)


def _definition(old: dict[str, Any]) -> Definition:
    return Definition(
        name=old["name"],
        trigger=Trigger(
            old["schedule"], plain_zone(old["timezone"]), old["start"], old["end"], old["max_runs"]
        ),
        action=_action(old),
        policy=Policy(
            missed=old["missed"],
            overlap=old["overlap"],
            timeout_ms=old["timeout_ms"],
            max_failures=old["max_failures"],
            max_fee=old["max_fee"],
            approved=tuple(old["approved"]),
        ),
        payer=Payer(old["owner"], old["network"]),
        app=old["app"],
    )


def _steps(old: dict[str, Any]) -> Steps:
    return from_data(old | {"timezone": plain_zone(old["timezone"])}, Steps)


def _action(old: dict[str, Any]) -> Action:
    match old["kind"]:
        case "handler":
            return Handler(old["function"], list(old["args"]))  # An imported one may have {} for none.
        case "event":
            return CronEvent(old["function"])
        case kind:
            return read_operation(kind, old)


def _result(code: int, message: str) -> Result:
    return SUCCESS if (code, message) == (0, "success") else Result(code, read_reason(message))

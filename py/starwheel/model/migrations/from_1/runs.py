"""A run of format 1, which held its calls. A call's record was updated with the fields of its outcome."""

from typing import Any

from starwheel.model.call import Call, Outcome
from starwheel.model.ids import ByHand, CallId, Due, RunId
from starwheel.model.migrations.from_1.operations import read_operation
from starwheel.model.migrations.from_1.sentences import read_reason
from starwheel.model.run import Run
from starwheel.model.settings import Payer

_KEEP_ALIVE_ARGS = {"threshold_days", "extend_to_days"}


def read_run(old: dict[str, Any]) -> Run:
    """Without a tally. A field that was None or [] was not stored."""
    return Run(
        id=RunId(old["job"], ByHand(old["at"]) if old["manual"] else Due(old["at"])),
        app=old["app"],
        name=old["name"],
        state=old["state"],
        started=old.get("started"),
        ended=old.get("ended"),
        count=old["count"],
        until=old.get("until"),
        choices=old.get("choices", []),
        cause=read_reason(old["cause"]),
        code=old["code"],
        stopped=read_reason(old["stopped"]),
        series=str(old["job"]),
    )


def read_calls(run: dict[str, Any], job_kind: str | None) -> list[Call]:
    """`job_kind` is None if the job is gone."""
    return [
        Call(
            id=CallId.parse(old["id"]),
            position=position,
            operation=read_operation(_kind_of(old, job_kind), old),
            payer=Payer(old["owner"], old["network"]),
            due=old["due"],
            stage=None if "status" in old else read_reason(old.get("stage", "")),
            hash=old.get("hash", ""),
            outcome=read_outcome(old) if "status" in old else None,
            abandoned=old.get("abandoned", False),
            job=(run["app"], run["name"]),
        )
        for position, old in enumerate(run.get("calls", []))
    ]


def read_outcome(old: dict[str, Any]) -> Outcome:
    """`wrong_network` came only with a sentence that `read_reason` knows, so the cause now carries it."""
    return Outcome(
        status=old["status"],
        fee=old["fee"],
        hash=old.get("hash", ""),
        ledger=old.get("ledger"),
        sent_at=old.get("sent_at"),
        value=old.get("value"),
        has_value="value" in old,
        cause=read_reason(old.get("cause", "")),
        code=old.get("code"),
    )


def _kind_of(call: dict[str, Any], job_kind: str | None) -> str:
    """The kind was stored in place of a missing function, and a contract's function can have that name."""
    if job_kind is not None:
        return "contract" if job_kind in ("handler", "event") else job_kind
    function: str = call["function"]
    if function in ("open_channels", "close_channels") and not call["contract"]:
        return function
    return function if function == "keep_alive" and call["args"].keys() <= _KEEP_ALIVE_ARGS else "contract"

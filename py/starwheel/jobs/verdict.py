"""How a run ended, judged from what its handler did and from what became of its calls."""

from typing import Any

from starwheel.errors import Refused
from starwheel.jobs.run import Run


def judge(run: Run) -> None:
    """`run.state` says how the handler ended. The calls have the last word, since they move the money."""
    unknown = [call for call in run.calls if call["status"] == "unknown"]
    unheard = [call for call in run.calls if call["status"] != "succeeded" and not call.get("heard")]
    landed = sum(call["status"] == "succeeded" for call in run.calls)
    if unknown:
        _blame(run, unknown[0])
        run.state = "unknown"
        return
    if run.state == "succeeded" and unheard:
        _blame(run, unheard[0])
    if run.state != "succeeded" and landed:
        # Never "skipped" or plain "failed", which would invite a second payment.
        run.state = "interrupted" if run.state == "interrupted" else "failed"
        run.cause = f"{run.cause} {landed} of its {len(run.calls)} calls landed."


def resolve(run: Run | None, call_id: str, landed: bool) -> Run:
    """Record what the operator found out about a call whose outcome was unknown."""
    call = next((call for call in run.calls if call["id"] == call_id), None) if run else None
    if run is None or call is None or call.get("status") != "unknown":
        raise Refused("That call's outcome is not unknown.")
    call["status"] = "succeeded" if landed else "failed"
    call["cause"] = f"The operator found that it {'landed' if landed else 'did not land'}."
    if not run.unresolved:
        all_landed = all(call["status"] == "succeeded" for call in run.calls)
        run.state, run.code = ("succeeded", 0) if all_landed else ("failed", 1)
        run.cause = call["cause"]
    return run


def _blame(run: Run, call: dict[str, Any]) -> None:
    run.state, run.code, run.cause = "failed", call.get("code", 1), call.get("cause", run.stopped)

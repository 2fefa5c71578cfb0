"""The word for the state of a job or a run. Its tone gives it a shape and a colour."""

import re
from typing import Literal, NamedTuple

from starwheel.jobs.record import IMPORTED, SUCCESS, JobRecord
from starwheel.jobs.run import Run
from starwheel.jobs.store import Store
from starwheel.ui.model.words import as_json, counted, shortened

Tone = Literal["ok", "live", "busy", "paused", "off", "warn", "bad", "unknown"]

#: Most urgent first.
TONES: tuple[Tone, ...] = ("unknown", "bad", "warn", "busy", "live", "paused", "ok", "off")
TROUBLED = TONES[:3]


class Status(NamedTuple):
    word: str
    tone: Tone
    detail: str = ""


RUN_STATUS = {
    "running": Status("Running", "busy"),
    "succeeded": Status("Succeeded", "ok"),
    "failed": Status("Failed", "bad"),
    "unknown": Status("Unknown", "unknown"),
    "interrupted": Status("Interrupted", "bad"),
    "missed": Status("Missed", "warn"),
    "skipped": Status("Skipped", "off"),
    "asking": Status("Undecided", "warn"),
    "withdrawn": Status("Withdrawn", "off"),
}

_CONTRACT_ERROR = re.compile(r"The contract refused with error (\d+): (.+)\.")
_SCHEDULED = Status("Scheduled", "live")


def job_status(job: JobRecord, paused_all: bool) -> Status:
    if job.saved_due is None and not job.page_only:
        return Status("Saving", "busy", "Not stored yet")
    if job.questions:
        missed = sum(question.count for question in job.questions)
        return Status("Undecided", "warn", counted(missed, "missed run"))
    if job.run:
        waiting = f", {len(job.backlog)} waiting" if job.backlog else ""
        return Status("Running", "busy", (stage_of(job.run) + waiting).removeprefix(", "))
    if job.state != "active":
        return _at_rest(job)
    if paused_all:
        return Status("Paused", "paused", "All jobs are paused.")
    if job.held:
        return Status("Waiting", "warn", job.held)
    last = job.last_run[1] if job.last_run else ""
    if last == "unknown":
        return Status("Unknown", "unknown", "Its last call may have landed")
    if last in ("failed", "interrupted"):
        return Status("Failing", "bad", f"{job.failures} in a row" if job.failures > 1 else "")
    return _SCHEDULED


def _at_rest(job: JobRecord) -> Status:
    match job.state:
        case "paused":
            return Status("Paused", "bad" if stopped_by_fault(job) else "paused", job.note)
        case "failed" if job.last_run and job.last_run[1] == "unknown":
            return Status("Unknown", "unknown", "Its call may have landed")
        case "failed" if job.last_run and job.last_run[1] == "succeeded":  # As the operator found out.
            return Status("Done", "ok")
        case "failed":
            return Status("Failed", "bad", job.result.message if job.result else "")
        case "done":
            return Status("Done", "ok")
    return Status("Cancelled", "off", job.note)


def stopped_by_fault(job: JobRecord) -> bool:
    return job.state == "paused" and job.note not in ("", IMPORTED)


def stage_of(run: Run) -> str:
    return next((str(call["stage"]) for call in reversed(run.calls) if "stage" in call), "")


def last_run_of(job: JobRecord, store: Store) -> Run | None:
    """None also for a span of times, which is filed under its first."""
    if job.last_run is None:
        return None
    run_id = f"{job.id}@{job.last_run[0]}"
    return store.history.get(run_id) or store.history.get(f"{run_id}m")


def result_of(run: Run) -> str:
    """A run's outcome in one line: its cause, its stage, or what its last call returned."""
    if run.cause or run.state == "running":
        times = f"{run.count:,} times. " if run.count > 1 else ""
        return times + (run.cause or stage_of(run))
    match run.calls[-1:]:
        case [{"function": "keep_alive", "value": {"days_left": int(days) | float(days)}}]:
            return f"Alive for {days:g} days"
        case [{"value": value}] if value is not None:
            return f"→ {as_json(value)[:200]}"
    return ""


def hash_of(run: Run) -> str:
    return str(run.calls[-1].get("hash", "")) if run.calls else ""


def glance_at(run: Run) -> str:
    """For a narrow cell, so what matters comes first."""
    if named := _CONTRACT_ERROR.fullmatch(run.cause):
        return f"{named[2]} · error {named[1]}"
    proof = shortened(hash_of(run)) if run.state == "succeeded" else ""
    return " · ".join(filter(None, [result_of(run), proof]))


def actions_for(job: JobRecord) -> set[str]:
    """What the operator can do to it now."""
    editable = not job.page_only and job.definition.kind in ("contract", "keep_alive", "handler")
    possible = {
        "pause": job.state == "active",
        "resume": job.state in ("paused", "cancelled"),
        "run_now": True,
        "skip_next": not job.ended,
        "cancel": not job.ended or job.run is not None,
        "delete": True,
        "edit": editable,
        "duplicate": editable,
    }
    return {action for action, can in possible.items() if can}


def reset_networks(store: Store) -> set[str]:
    """Those whose reset has stopped a job."""
    return {
        job.definition.network
        for job in store.jobs.values()
        if job.state in ("paused", "failed") and "was reset" in job.note + (job.result or SUCCESS).message
    }

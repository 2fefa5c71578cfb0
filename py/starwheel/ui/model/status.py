"""The word for the state of a job or a run. Its tone gives it a shape and a colour."""

from typing import Literal, NamedTuple

from starwheel.model.actions import KeepAlive
from starwheel.model.ids import OnEvent
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Code, Fault, Reason, Upkeep, Why
from starwheel.model.reasons.upkeep import LAPSES
from starwheel.model.run import Run, Tally
from starwheel.model.settings import Settings
from starwheel.model.spending import account_of, payees_paid
from starwheel.model.state import State
from starwheel.model.words import counted, shortened
from starwheel.ui.model.keeping import amount_in, result_in_words, token_at, waiting_in_words
from starwheel.ui.model.words import as_json, said, short_moment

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
    "partial": Status("Partly done", "bad"),
    "failed": Status("Failed", "bad"),
    "unknown": Status("Unknown", "unknown"),
    "interrupted": Status("Interrupted", "bad"),
    "missed": Status("Missed", "warn"),
    "skipped": Status("Skipped", "off"),
    "not_needed": Status("Not needed", "off"),
    "asking": Status("Undecided", "warn"),
    "withdrawn": Status("Withdrawn", "off"),
}

_SCHEDULED = Status("Scheduled", "live")
_LISTENING = Status("Listening", "live")


def job_status(job: JobRecord, state: State, zone: str = "") -> Status:
    if job.id in state.unsaved and not job.page_only:
        return Status("Saving", "busy", "Not stored yet")
    if job.questions:
        missed = sum(question.count for question in job.questions)
        return Status("Undecided", "warn", counted(missed, "missed run"))
    if job.run and job.obstacle:
        return Status("Waiting" if job.run.waits_for else "Failing", "warn", said(job.obstacle, zone))
    if job.run:
        waiting = f", {len(job.backlog)} waiting" if job.backlog else ""
        return Status("Running", "busy", (stage_of(job.run, state) + waiting).removeprefix(", "))
    if job.state != "active":
        return _at_rest(job, zone)
    if move := state.settings.move:
        return Status("Moving" if move.handed_over is None else "Moved", "paused", "It does not run here.")
    if state.settings.paused_all:
        return Status("Paused", "paused", "All jobs are paused.")
    if job.held:
        return Status("Waiting", "warn", said(job.held, zone))
    if job.listening and job.listening.trouble:
        return Status("Cannot hear", "warn", said(job.listening.trouble, zone))
    last = job.last_run.state if job.last_run else ""
    if last == "unknown":
        return Status("Unknown", "unknown", "Its last call may have landed")
    if job.last_run and last == "partial" and (paid := payees_paid(job.last_run)):
        return Status("Partly paid", "bad", f"Its last run paid {paid}")
    if last in ("partial", "failed", "interrupted"):
        return Status("Failing", "bad", f"{job.failures} in a row" if job.failures > 1 else "")
    if warning := upkeep_warning(job, state):
        return Status("Lapsed" if warning.code in LAPSES else "At risk", "warn", said(warning, zone))
    if job.forewarning:
        return Status("At risk", "warn", said(job.forewarning, zone))
    return _LISTENING if job.listening else _SCHEDULED


def upkeep_warning(job: JobRecord, state: State) -> Reason | None:
    """That of a keep-alive job's last run, less the limits that have been raised since."""
    warning = job.last_run.cause if job.last_run and job.state == "active" else None
    key = state.settings.keys.get(job.definition.payer.key)
    limits: dict[Code, int] = {
        Upkeep.OVER_CEILING: job.definition.policy.max_fee,
        Upkeep.OVER_BUDGET: key.daily_budget if key else 0,
    }
    while warning and warning.code in limits and warning.data["fee"] <= limits[warning.code]:
        warning = warning.because
    return warning if warning and isinstance(warning.code, Upkeep) else None


def _at_rest(job: JobRecord, zone: str) -> Status:
    last, cause = job.last_run.state if job.last_run else "", job.result.cause if job.result else None
    match job.state:
        case "paused":
            owed = f"{counted(len(job.backlog), 'run')} still owed." if job.backlog else ""
            detail = f"{said(job.note, zone)} {owed}".strip()
            return Status("Paused", "bad" if job.stopped_by_fault else "paused", detail)
        case "failed" if last == "unknown":
            return Status("Unknown", "unknown", "Its call may have landed")
        case "failed" if cause and cause.code is Why.SHORTFALL:
            return Status("Fell short", "bad", said(cause))
        case "failed" if last == "succeeded":  # As the operator found out.
            return Status("Done", "ok")
        case "failed":
            return Status("Failed", "bad", said(cause, zone))
        case "done":
            return Status("Done", "ok")
    return Status("Cancelled", "off", said(job.note, zone))


def is_paused(job: JobRecord, state: State) -> bool:
    return job.state == "paused" or (job.state == "active" and state.settings.paused_all)


def next_fire(job: JobRecord, state: State) -> int | None:
    return None if job.ended or is_paused(job, state) or state.settings.move else job.coming


def next_event(job: JobRecord, state: State) -> str:
    """What stands for its next time, if it runs on an event and one may come."""
    listens = job.listens and not (job.ended or is_paused(job, state) or state.settings.move)
    return waiting_in_words(job) or ("On an event" if listens else "")


def may_have_events(job: JobRecord) -> bool:
    """That wait for their runs. It does not look for any while it cannot run."""
    heard = job.listening
    if heard is None or job.events_owed_since is None:
        return False
    return bool(heard.waiting or job.state == "paused" or job.held or heard.trouble)


def starts_afresh(job: JobRecord) -> bool:
    """Resuming it leaves out the events that have come so far."""
    return job.listening is not None and job.events_owed_since is None


def awaits_its_only_time(job: JobRecord) -> bool:
    """A one-off whose time is undecided. Run now and then "Run it" would pay it twice."""
    return job.is_task and bool(job.questions)


def is_editable(job: JobRecord) -> bool:
    return not (job.page_only or job.source)


def may_retry(run: Run, job: JobRecord | None) -> bool:
    if job is None or job.page_only or job.state in ("cancelled", "deleted"):
        return False
    return run.can_be_retried and run.id not in job.retries and not (job.run and job.run.id == run.id)


def is_done_elsewhere(run: Run | None) -> bool:
    return run is not None and run.cause is not None and run.cause.code is Fault.DONE_ELSEWHERE


def run_status(run: Run) -> Status:
    if run.cause and isinstance(run.cause.code, Upkeep):
        return Status("Warning", "warn")
    if is_done_elsewhere(run):
        return Status("Elsewhere", "warn")
    if run.state == "partial" and (paid := payees_paid(run)):
        return Status(f"{paid} paid", "bad")
    return Status("Waiting", "warn") if run.waits_for else RUN_STATUS[run.state]


def marks_of(run: Run) -> str:
    """How it differs from a run that started by its schedule and went through once."""
    marks = {"by hand": run.by_hand, "retried": run.round, "resumed": run.resumes}
    return ", ".join(mark for mark, applies in marks.items() if applies)


def stage_of(run: Run, state: State) -> str:
    """How far its latest call has come, while it is under way."""
    return said(state.stages.get(run.job)) if run.ended is None else ""


def result_of(
    run: Run, stage: str = "", zone: str = "", settings: Settings | None = None, now: int | None = None
) -> str:
    """A run's outcome in one line: what it paid, its cause, its stage, or what was returned."""
    paid, cause = account_of(run)
    value = "" if run.value is None else f"→ {returned_by(run)[:200]}"
    if paid:
        return f"{paid} {said(cause, zone) or value}".rstrip()
    if run.cause or run.state == "running":
        is_stretch = run.state == "not_needed"
        until = f", until {short_moment(run.last_at, now, zone)}" if now and is_stretch else ""
        times = f"{run.count:,} times{until}. " if run.count > 1 else ""
        return times + (said(run.waits_for or run.cause, zone) or stage)
    match run.tally:
        case Tally(kind=KeepAlive.kind, value={"days_left": int(days) | float(days)}):
            return f"Alive for {days:g} days"
        case Tally(value=returned) as tally if returned is not None and not value:
            token = token_at(tally.contract, settings) if settings else None
            return f"→ {result_in_words(tally.function, returned, token)[:200]}"
    return value


def returned_by(run: Run) -> str:
    """What its handler has returned, or what it has read."""
    return amount_in(run.value, run.token) or as_json(run.value)


def lateness_of(run: Run) -> int | None:
    """An event has no time that it could be late for."""
    return None if isinstance(run.id.occasion, OnEvent) else run.lateness


def hash_of(run: Run) -> str:
    return run.tally.hash if run.tally else ""


def glance_at(run: Run, zone: str = "", settings: Settings | None = None) -> str:
    """For a narrow cell, so what matters comes first. A span of times is left to the job's dialog."""
    if run.until is not None:
        return f"{run.count:,} times in a row" if run.state == "not_needed" else ""
    if run.cause and run.cause.code is Fault.CONTRACT_REFUSED_BY_NAME:
        return f"{run.cause.data['name']} · error {run.cause.data['number']}"
    proof = shortened(hash_of(run)) if run.state == "succeeded" and run.listed_in is None else ""
    return " · ".join(filter(None, [result_of(run, "", zone, settings), proof]))


def reset_networks(state: State) -> set[str]:
    """Those whose reset has stopped a job."""
    return {
        job.definition.payer.network
        for job in state.jobs.values()
        if job.state in ("paused", "failed")
        for reason in (job.note, job.result.cause if job.result else None)
        if reason and reason.find(Fault.NETWORK_RESET)
    }

"""What needs the operator. Like troubles share a line, so that 1,000 failures are not 1,000 lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.readings import Funds
from starwheel.model.reasons import Code, Fault, Keeping, Paying, Problem, Reason, Why
from starwheel.model.reasons.forecasts import OUTAGES, Forecast
from starwheel.model.run import Run
from starwheel.model.spending import account_of, payees_paid
from starwheel.model.state import State
from starwheel.model.words import counted, duration
from starwheel.ui.model.lifetimes import headline
from starwheel.ui.model.status import Tone, is_done_elsewhere, is_editable, may_retry, upkeep_warning
from starwheel.ui.model.words import named, said, short_moment

_MOST_CAUSES = 5  # That get a line each.
_TOLD_ELSEWHERE = (Why.ALL_PAUSED, Why.LEAVING, Why.HANDED_OVER, Problem.AWAITS_DECISION)
_LOCKS = (Why.KEY_LOCKED, Fault.KEY_UNAVAILABLE)
_OVERRUNS = (Keeping.FLOOD, Keeping.LOOP)
_GAPS = (Keeping.GAP, Keeping.GAP_AT_START)


class Offer(NamedTuple):
    label: str
    action: str
    value: str = ""


class Notice(NamedTuple):
    tone: Tone
    title: str
    detail: str = ""
    offers: tuple[Offer, ...] = ()
    weight: int = 1  # What it adds to the count in the page's title.
    dismissible: bool = False


#: The causes that are mended in Settings, with the label of the way there.
_IN_SETTINGS: dict[Code, str] = {
    Fault.NETWORK_RESET: "Accept the reset in Settings",
    Why.NO_URL: "Set its URL in Settings",
    Fault.FEE_OVER_BUDGET: "Raise the budget in Settings",
    Paying.OVER_CAP: "Raise the cap in Settings",
    **dict.fromkeys(
        (Paying.FUNDS_SHORT, Paying.FUNDS_SPOKEN_FOR, Paying.FEES_SHORT), "See the funds in Settings"
    ),
    **dict.fromkeys((Fault.NO_ACCOUNT, Fault.FUNDS_SHORT, Fault.FEE_OVER_FUNDS), "See the funds in Settings"),
    **dict.fromkeys((Fault.WRONG_NETWORK, *OUTAGES), "Check the server in Settings"),
    Fault.OVER_CAP: "See the cap in Settings",
}
#: Those that only its configuration can mend, in a service.
_IN_CONFIGURATION = (Why.KEY_UNDECLARED, Why.NO_URL, Fault.FEE_OVER_BUDGET, Fault.OVER_CAP, Paying.OVER_CAP)


def needs_attention(state: State, now: int, zone: str) -> list[Notice]:
    """Most urgent first."""
    obstacles = ((job, job.obstacle) for job in state.jobs.values())
    blocked = {job: why for job, why in obstacles if why and why.code not in _TOLD_ELSEWHERE}
    counted_already = {job.id for job in blocked}
    trouble = past_trouble(state)
    return [
        *_unknown(trouble["unknown"], counted_already),
        *_blocked(state, blocked, zone),
        *_failed(state, trouble["failed"], counted_already, zone),
        *_forewarned(state, counted_already, zone),
        *_at_risk(state, counted_already, zone),
        *_held_elsewhere([job for job in state.active() if is_done_elsewhere(job.last_run)]),
        *_undecided([job for job in state.jobs.values() if job.questions], counted_already),
        *_gap(state, trouble, now, zone),
        *_unheard(trouble["unheard"], counted_already, zone),
        *_missed(state, trouble["missed"], counted_already, zone),
    ]


def past_trouble(state: State) -> dict[str, list[Run]]:
    """The flagged runs, oldest first, by the line that tells of them."""
    lines: dict[str, list[Run]] = {"unknown": [], "failed": [], "gap": [], "unheard": [], "missed": []}
    since, until = _unseen_gap(state) or (0, -1)
    for run in sorted(state.flagged.values(), key=lambda run: run.ended or 0):
        if run.unresolved:
            if run.state == "unknown":
                lines["unknown"].append(run)
        elif run.cause and run.cause.code in _GAPS:
            lines["unheard"].append(run)
        elif run.state == "missed":
            lines["gap" if since <= run.at and run.last_at <= until else "missed"].append(run)
        else:
            lines["failed"].append(run)
    return lines


def for_a_viewer(notice: Notice) -> Notice:
    """Its ways to look, under labels that promise no more than that."""
    looks = [offer for offer in notice.offers if offer.action in ("go", "open_job", "open_run")]
    return notice._replace(
        offers=tuple(
            each._replace(label="Open settings" if each.value == "settings" else "Show") for each in looks
        )
    )


def funds_notices(funds: Funds, zone: str) -> Iterator[Notice]:
    for trouble, advice in funds.troubles:
        tone: Tone = "bad" if trouble.code in (Forecast.NO_ACCOUNT, Forecast.BUDGET_USED) else "warn"
        yield Notice(tone, str(trouble), said(advice, zone), (Offer("Open settings", "go", "settings"),))


def _unknown(runs: list[Run], counted_already: set[JobId]) -> Iterator[Notice]:
    if runs:
        subject = f"a run of “{runs[0].name}”" if len(runs) == 1 else counted(len(runs), "run")
        detail = "The call may or may not have landed, so it is not sent again."
        offer = Offer("Resolve", "open_run", str(runs[0].id))
        weight = sum(run.job not in counted_already for run in runs)
        yield Notice("unknown", f"The outcome of {subject} is unknown.", detail, (offer,), weight)


# Jobs that cannot run


def _blocked(state: State, blocked: dict[JobRecord, Reason], zone: str) -> Iterator[Notice]:
    by_key: dict[str, list[JobRecord]] = defaultdict(list)
    by_cause: dict[object, list[JobRecord]] = defaultdict(list)
    for job, why in blocked.items():
        payer = job.definition.payer
        if why.code in _LOCKS and payer.key in state.settings.keys and not state.settings.declared:
            by_key[payer.key].append(job)
        else:
            by_cause[_plight([job]), _kind(why)].append(job)
    for name, jobs in by_key.items():
        title, detail = f"The key “{name}” is locked.", f"{named(jobs)} cannot run until you unlock it."
        yield Notice("bad", title, detail, (Offer("Unlock", "unlock", name),), len(jobs))
    groups = sorted(by_cause.values(), key=len, reverse=True)
    for jobs in groups[:_MOST_CAUSES]:
        why = blocked[jobs[0]]
        title = f"{named(jobs)} {_plight(jobs)}."
        is_in_title = _has_stopped(jobs[0]) and why.code in (Why.STOPPED, Why.KEEPS_FAILING)
        detail = said(why.because if is_in_title else why, zone)
        if any(blocked[job] != why for job in jobs):
            detail = f"{named(jobs[:1])}, for one: {detail}"
        mends = (
            _for_overrun(jobs) if why.code in _OVERRUNS else (*_remedy(state, why, jobs), *_for_stopped(jobs))
        )
        yield Notice("bad", title, detail, (*mends, _show(jobs)), len(jobs))
    if rest := [job for jobs in groups[_MOST_CAUSES:] for job in jobs]:
        title = f"{counted(len(rest), 'more job')} cannot run."
        yield Notice("bad", title, "The table gives the cause of each.", (_show(rest),), len(rest))


def _plight(alike: list[JobRecord]) -> str:
    if not _has_stopped(alike[0]):
        return "cannot run"
    if alike[0].state != "active":
        return "stopped"
    return "is failing" if len(alike) == 1 else "are failing"


def _has_stopped(job: JobRecord) -> bool:
    return job.fault is not None and job.obstacle == job.fault


def _remedy(state: State, why: Reason, jobs: list[JobRecord]) -> Iterator[Offer]:
    if state.settings.declared and why.find(*_IN_CONFIGURATION):
        yield Offer("See where it is set", "go", "settings")
    elif cause := why.find(*_IN_SETTINGS):
        yield Offer(_IN_SETTINGS[cause.code], "go", "settings")
    elif why.find(Fault.FEE_OVER_CEILING, Fault.OUTBID) and len(jobs) == 1 and is_editable(jobs[0]):
        yield Offer("Raise its ceiling", "edit", str(jobs[0].id))
    elif why.find(Keeping.UNREADABLE, Keeping.DEAF) and len(jobs) == 1 and is_editable(jobs[0]):
        yield Offer("Edit", "edit", str(jobs[0].id))


def _for_overrun(jobs: list[JobRecord]) -> Iterator[Offer]:
    ids = ",".join(str(job.id) for job in jobs)
    if len(jobs) == 1 and is_editable(jobs[0]):
        yield Offer("Narrow its filter", "edit", ids)
    yield Offer("Skip waiting events", "skip_next", ids)
    yield Offer("Resume", "resume", ids)


def _for_stopped(jobs: list[JobRecord]) -> Iterator[Offer]:
    if _has_stopped(jobs[0]):
        ids = ",".join(str(job.id) for job in jobs)
        if any(job.last_run and may_retry(job.last_run, job) for job in jobs):
            yield Offer("Retry", "retry", ids)
        yield Offer("Acknowledge", "acknowledge", ids)


def _show(jobs: list[JobRecord]) -> Offer:
    if len(jobs) == 1:
        return Offer("Show", "open_job", str(jobs[0].id))
    return Offer("Show", "go", "jobs?group=trouble")


def _forewarned(state: State, counted_already: set[JobId], zone: str) -> Iterator[Notice]:
    jobs = [
        job for job in state.active() if job.forewarning and not job.run and job.id not in counted_already
    ]
    jobs.sort(key=lambda job: job.coming or 0)
    for job in jobs[:_MOST_CAUSES]:
        yield Notice("warn", f"{named([job])} needs a look.", said(job.forewarning, zone), (_show([job]),))
    if rest := jobs[_MOST_CAUSES:]:
        title = f"{counted(len(rest), 'more payout')} may not pay everyone."
        yield Notice("warn", title, "The table gives the cause of each.", (_show(rest),), len(rest))


def _at_risk(state: State, counted_already: set[JobId], zone: str) -> Iterator[Notice]:
    by_code: dict[Code, list[tuple[JobRecord, Reason]]] = defaultdict(list)
    for job in state.jobs.values():
        if job.id not in counted_already and (warning := upkeep_warning(job, state)):
            by_code[warning.code].append((job, warning))
    for code, found in by_code.items():
        jobs, (first, warning) = [job for job, _ in found], found[0]
        detail = (f"{named([first])}, for one: " if len(jobs) > 1 else "") + said(warning, zone)
        offer = (
            Offer(f"Edit {named([first])}", "edit", str(first.id)) if is_editable(first) else _show([first])
        )
        yield Notice("warn", f"{named(jobs)} {headline(code)}.", detail, (offer,), len(jobs))


def _held_elsewhere(jobs: list[JobRecord]) -> Iterator[Notice]:
    if jobs:
        title = f"Another Starwheel seems to hold {named(jobs)}."
        detail = "It made the last call, so this one did not. Pause one of the two."
        yield Notice("warn", title, detail, (Offer("Show", "open_job", str(jobs[0].id)),), len(jobs))


def _undecided(jobs: list[JobRecord], counted_already: set[JobId]) -> Iterator[Notice]:
    if jobs:
        title = f"{named(jobs)} {'waits' if len(jobs) == 1 else 'wait'} for your decision."
        offer = Offer("Decide", "open_job", str(jobs[0].id))
        weight = sum(job.id not in counted_already for job in jobs)
        yield Notice("warn", title, "Choose whether the missed times still run.", (offer,), weight)


# Runs that went wrong


def _failed(state: State, runs: list[Run], counted_already: set[JobId], zone: str) -> Iterator[Notice]:
    if not runs:
        return
    latest, job_ids, cause = runs[-1], {run.job for run in runs}, _cause_of(runs, zone)
    if len(job_ids) == 1:
        title = f"“{latest.name}” failed{f' {len(runs):,} times' if len(runs) > 1 else ''}."
        if len(runs) == 1 and (paid := payees_paid(latest)):
            title, cause = f"“{latest.name}” paid {paid}.", said(account_of(latest)[1], zone)
        why = Offer("See why", "open_run", str(latest.id))
    else:
        title = f"{counted(len(runs), 'run')} of {counted(len(job_ids), 'job')} failed."
        why = Offer("See why", "go", "history?state=trouble")
    # The line of a job that has stopped offers its last run.
    blocked = (state.jobs[job_id] for job_id in counted_already)
    offered = {job.last_run.id for job in blocked if job.last_run and _has_stopped(job)}
    offers = (*_retry(state, [run for run in runs if run.id not in offered], "failed"), why)
    yield Notice("bad", title, cause, offers, len(job_ids - counted_already), True)


def _gap(state: State, trouble: dict[str, list[Run]], now: int, zone: str) -> Iterator[Notice]:
    if not (gap := _unseen_gap(state)):
        return
    (since, until), runs = gap, trouble["gap"]
    span = " to ".join(short_moment(end, now, zone) for end in gap)
    title = f"Nothing was running for {duration(until - since)}, from {span}."
    if runs:
        offers = (*_retry(state, runs, "gap"), Offer("Show", "go", "history?state=missed"))
        yield Notice("warn", title, _tally(runs), offers, len({run.job for run in runs}), dismissible=True)
        return
    elsewhere = [*trouble["missed"], *(question for job in state.jobs.values() for question in job.questions)]
    touched = any(run.at <= until and since <= run.last_at for run in elsewhere)
    yield Notice("warn", title, "" if touched else "No run is recorded as missed.", (), 0, dismissible=True)


def _unheard(runs: list[Run], counted_already: set[JobId], zone: str) -> Iterator[Notice]:
    """Nothing can be retried: only a server that holds more could tell what came."""
    if runs:
        job_ids = {run.job for run in runs}
        title = f"{_whose(runs)} may have missed events."
        detail = f"{_cause_of(runs, zone)} Look them up in an explorer."
        offer = (
            Offer("Show", "open_run", str(runs[0].id))
            if len(runs) == 1
            else Offer("Show", "go", "history?state=missed")
        )
        yield Notice("warn", title, detail, (offer,), len(job_ids - counted_already), dismissible=True)


def _missed(state: State, runs: list[Run], counted_already: set[JobId], zone: str) -> Iterator[Notice]:
    if runs:
        offers = (*_retry(state, runs, "missed"), Offer("Show", "go", "history?state=missed"))
        weight = len({run.job for run in runs} - counted_already)
        yield Notice("warn", _tally(runs), _cause_of(runs, zone), offers, weight, dismissible=True)


def _unseen_gap(state: State) -> tuple[int, int] | None:
    gap = state.settings.gap
    return gap if gap and gap[1] > state.settings.dismissed_until else None


def _retry(state: State, runs: list[Run], line: str) -> Iterator[Offer]:
    if any(may_retry(run, state.jobs.get(run.job)) for run in runs):
        yield Offer("Retry", "retry_trouble", line)


def _tally(missed: list[Run]) -> str:
    return f"{_whose(missed)} missed {counted(sum(run.count for run in missed), 'run')}."


def _whose(runs: list[Run]) -> str:
    jobs = len({run.job for run in runs})
    return f"“{runs[0].name}”" if jobs == 1 else counted(jobs, "job")


def _cause_of(runs: list[Run], zone: str) -> str:
    latest = runs[-1].cause
    if all(run.cause == latest for run in runs):
        return said(latest, zone)
    kind = _kind(latest)
    mixed = any(_kind(run.cause) != kind for run in runs)
    return f"{'The causes differ. ' if mixed else ''}The latest: {said(latest, zone)}"


def _kind(reason: Reason | None) -> object:
    """Equal for reasons that differ only in a measure, such as a fee, a count or a value that was read."""
    if reason is None:
        return None
    if reason.code is Keeping.CANNOT_COMPARE:
        return reason.code, reason.data["test"]
    names = [value for name, value in reason.data.items() if isinstance(value, str) or name == "number"]
    return reason.code, *names, _kind(reason.because)

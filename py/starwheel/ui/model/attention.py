"""What needs the operator. Like troubles share a line, so that 1,000 failures are not 1,000 lines."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from starwheel.model.job import JobRecord
from starwheel.model.readings import Funds
from starwheel.model.reasons import Problem, Why
from starwheel.model.run import Run
from starwheel.model.state import State
from starwheel.model.words import counted, duration
from starwheel.ui.model.status import Tone
from starwheel.ui.model.words import said, short_moment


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


def needs_attention(state: State, now: int, zone: str) -> list[Notice]:
    """Most urgent first."""
    flagged = sorted(state.flagged.values(), key=lambda run: run.ended or 0)
    trouble = [run for run in flagged if not run.unresolved]
    jobs = [job for job in state.jobs.values() if job.held or job.note or job.questions]
    return [
        *_unknown([run for run in flagged if run.state == "unknown" and run.unresolved]),
        *_waiting(state, jobs),
        *_stopped(jobs),
        *_failed(state, trouble),
        *_undecided(jobs),
        *_missed(state, trouble, now, zone),
    ]


def funds_notice(funds: Funds) -> Notice | None:
    if funds.trouble is None:
        return None
    tone: Tone = "warn" if funds.trouble.code is Problem.LOW_FUNDS else "bad"
    return Notice(tone, str(funds.trouble), said(funds.advice), (Offer("Open settings", "go", "settings"),))


def _unknown(runs: list[Run]) -> Iterator[Notice]:
    if runs:
        subject = f"a run of “{runs[0].name}”" if len(runs) == 1 else counted(len(runs), "run")
        detail = "The call may or may not have landed, so it is not sent again."
        offer = Offer("Resolve", "open_run", str(runs[0].id))
        yield Notice("unknown", f"The outcome of {subject} is unknown.", detail, (offer,), len(runs))


def _waiting(state: State, jobs: list[JobRecord]) -> Iterator[Notice]:
    if state.settings.paused_all:
        return
    by_key: dict[str, list[JobRecord]] = defaultdict(list)
    others: list[JobRecord] = []
    for job in jobs:
        if job.held and job.state == "active":
            (by_key[job.definition.payer.key] if job.held.code is Why.KEY_LOCKED else others).append(job)
    for name, held in by_key.items():
        detail = f"{_subject(held)} cannot run until you unlock it."
        yield Notice("bad", f"The key “{name}” is locked.", detail, (Offer("Unlock", "unlock", name),))
    if others:
        title = f"{_subject(others)} cannot run."
        yield Notice("bad", title, said(others[0].held), (_show(others),), len(others))


def _stopped(jobs: list[JobRecord]) -> Iterator[Notice]:
    if stopped := [job for job in jobs if job.stopped_by_fault]:
        title = f"{_subject(stopped)} stopped."
        yield Notice("bad", title, said(stopped[0].note), (_show(stopped),), len(stopped))


def _failed(state: State, trouble: list[Run]) -> Iterator[Notice]:
    runs = [run for run in trouble if run.state != "missed"]
    if not runs:
        return
    latest, job_ids = runs[-1], {run.job for run in runs}
    if len(job_ids) == 1:
        title = f"“{latest.name}” failed{f' {len(runs):,} times' if len(runs) > 1 else ''}."
        offer = Offer("See why", "open_run", str(latest.id))
    else:
        title = f"{counted(len(runs), 'run')} of {counted(len(job_ids), 'job')} failed."
        offer = Offer("See why", "go", "history?state=trouble")
    # A job that has stopped is in the count already.
    weight = sum(job_id not in state.jobs or not state.jobs[job_id].stopped_by_fault for job_id in job_ids)
    yield Notice("bad", title, said(latest.cause), (offer,), weight, dismissible=True)


def _undecided(jobs: list[JobRecord]) -> Iterator[Notice]:
    if asking := [job for job in jobs if job.questions]:
        title = f"{_subject(asking)} {'waits' if len(asking) == 1 else 'wait'} for your decision."
        offer = Offer("Decide", "open_job", str(asking[0].id))
        yield Notice("warn", title, "Choose whether the missed times still run.", (offer,), len(asking))


def _missed(state: State, trouble: list[Run], now: int, zone: str) -> Iterator[Notice]:
    runs = [run for run in trouble if run.state == "missed"]
    times, jobs = sum(run.count for run in runs), len({run.job for run in runs})
    whose = f"“{runs[0].name}”" if jobs == 1 else counted(jobs, "job")
    missed = f"{whose} missed {counted(times, 'run')}." if runs else ""
    offers = (Offer("Show", "go", "history?state=missed"),) if runs else ()
    since, until = state.settings.gap or (0, 0)
    if until > state.settings.dismissed_until:
        span = " to ".join(short_moment(end, now, zone) for end in (since, until))
        title = f"Nothing was running for {duration(until - since)}, from {span}."
        if not runs and not any(job.questions for job in state.jobs.values()):
            missed = "No run is recorded as missed."
        yield Notice("warn", title, missed, offers, jobs, dismissible=True)
    elif runs:
        yield Notice("warn", missed, said(runs[-1].cause), offers, jobs, dismissible=True)


def _subject(jobs: list[JobRecord]) -> str:
    return f"“{jobs[0].definition.name}”" if len(jobs) == 1 else counted(len(jobs), "job")


def _show(jobs: list[JobRecord]) -> Offer:
    if len(jobs) == 1:
        return Offer("Show", "open_job", str(jobs[0].id))
    return Offer("Show", "go", "jobs?group=trouble")

"""What needs the operator. Like troubles share a line, so that 1,000 failures are not 1,000 lines."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
from starwheel.jobs.store import Store
from starwheel.ui.model.status import Tone, stopped_by_fault
from starwheel.ui.model.words import counted, duration, short_moment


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


def needs_attention(store: Store, unlocked: Collection[str], now: int, zone: str) -> list[Notice]:
    """Most urgent first."""
    seen_until = store.settings.values.get("dismissed_until", 0)
    trouble = store.history.trouble_since(seen_until)
    jobs = [job for job in store.jobs.values() if job.held or job.note or job.questions]
    return [
        *_unknown(store),
        *_waiting(store, jobs, unlocked),
        *_stopped(jobs),
        *_failed(store, trouble),
        *_undecided(jobs),
        *_missed(store, trouble, seen_until, now, zone),
    ]


def _unknown(store: Store) -> Iterator[Notice]:
    runs = [run for run in store.history.unresolved.values() if run.state == "unknown"]
    if runs:
        subject = f"a run of “{runs[0].name}”" if len(runs) == 1 else counted(len(runs), "run")
        detail = "The call may or may not have landed, so it is not sent again."
        offer = Offer("Resolve", "open_run", runs[0].id)
        yield Notice("unknown", f"The outcome of {subject} is unknown.", detail, (offer,), len(runs))


def _waiting(store: Store, jobs: list[JobRecord], unlocked: Collection[str]) -> Iterator[Notice]:
    if store.settings.paused_all:
        return
    locked = {name for name, key in store.settings.identities.items() if key["address"] not in unlocked}
    by_key: dict[str, list[JobRecord]] = defaultdict(list)
    others: list[JobRecord] = []
    for job in jobs:
        if job.held and job.state == "active":
            owner = job.definition.owner
            (by_key[owner] if owner in locked and job.definition.kind != "event" else others).append(job)
    for name, held in by_key.items():
        detail = f"{_subject(held)} cannot run until you unlock it."
        yield Notice("bad", f"The key “{name}” is locked.", detail, (Offer("Unlock", "unlock", name),))
    if others:
        yield Notice("bad", f"{_subject(others)} cannot run.", others[0].held, (_show(others),), len(others))


def _stopped(jobs: list[JobRecord]) -> Iterator[Notice]:
    if stopped := [job for job in jobs if stopped_by_fault(job)]:
        yield Notice("bad", f"{_subject(stopped)} stopped.", stopped[0].note, (_show(stopped),), len(stopped))


def _failed(store: Store, trouble: list[Run]) -> Iterator[Notice]:
    runs = [run for run in trouble if run.state != "missed"]
    if not runs:
        return
    latest, job_ids = runs[-1], {run.job for run in runs}
    if len(job_ids) == 1:
        title = f"“{latest.name}” failed{f' {len(runs):,} times' if len(runs) > 1 else ''}."
        offer = Offer("See why", "open_run", latest.id)
    else:
        title = f"{counted(len(runs), 'run')} of {counted(len(job_ids), 'job')} failed."
        offer = Offer("See why", "go", "history?state=trouble")
    # A job that has stopped is in the count already.
    weight = sum(job_id not in store.jobs or not stopped_by_fault(store.jobs[job_id]) for job_id in job_ids)
    yield Notice("bad", title, latest.cause, (offer,), weight, dismissible=True)


def _undecided(jobs: list[JobRecord]) -> Iterator[Notice]:
    if asking := [job for job in jobs if job.questions]:
        title = f"{_subject(asking)} {'waits' if len(asking) == 1 else 'wait'} for your decision."
        offer = Offer("Decide", "open_job", str(asking[0].id))
        yield Notice("warn", title, "Choose whether the missed times still run.", (offer,), len(asking))


def _missed(store: Store, trouble: list[Run], seen_until: int, now: int, zone: str) -> Iterator[Notice]:
    runs = [run for run in trouble if run.state == "missed"]
    times, jobs = sum(run.count for run in runs), len({run.job for run in runs})
    whose = f"“{runs[0].name}”" if jobs == 1 else counted(jobs, "job")
    missed = f"{whose} missed {counted(times, 'run')}." if runs else ""
    offers = (Offer("Show", "go", "history?state=missed"),) if runs else ()
    gap = store.settings.values.get("gap")
    if gap and gap["until"] > seen_until:
        span = " to ".join(short_moment(gap[end], now, zone) for end in ("from", "until"))
        title = f"Nothing was running for {duration(gap['until'] - gap['from'])}, from {span}."
        if not runs and not any(job.questions for job in store.jobs.values()):
            missed = "No run is recorded as missed."
        yield Notice("warn", title, missed, offers, jobs, dismissible=True)
    elif runs:
        yield Notice("warn", missed, runs[-1].cause, offers, jobs, dismissible=True)


def _subject(jobs: list[JobRecord]) -> str:
    return f"“{jobs[0].definition.name}”" if len(jobs) == 1 else counted(len(jobs), "job")


def _show(jobs: list[JobRecord]) -> Offer:
    if len(jobs) == 1:
        return Offer("Show", "open_job", str(jobs[0].id))
    return Offer("Show", "go", "jobs?group=trouble")

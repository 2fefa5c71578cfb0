"""Which jobs and runs a table shows, and in what order."""

import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter, itemgetter
from typing import Any, TypeVar

from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import TROUBLE, Run
from starwheel.jobs.store import Store
from starwheel.ui.model.status import TONES, TROUBLED, job_status
from starwheel.ui.model.words import rhythm
from starwheel.ui.pacing import give_way, paced

T = TypeVar("T")

_GROUPS: dict[str, Callable[[JobRecord, bool], bool]] = {
    "trouble": lambda job, paused_all: job_status(job, paused_all).tone in TROUBLED,
    "active": lambda job, _: job.state == "active",
    "paused": lambda job, _: job.state == "paused",
    "ended": lambda job, _: job.ended,
}

_ORDERS: dict[str, Callable[[JobRecord, bool], Any]] = {
    "": lambda job, _: job.id,
    "name": lambda job, _: job.definition.name.casefold(),
    "app": lambda job, _: job.definition.app.casefold(),
    "schedule": lambda job, _: rhythm(job),
    "next": lambda job, _: (job.state == "active" and job.next_at) or sys.maxsize,
    "status": lambda job, paused_all: TONES.index(job_status(job, paused_all).tone),
    "last": lambda job, _: -job.last_run[0] if job.last_run else 0,
    "missed": lambda job, _: -job.missed,
}


@dataclass(frozen=True)
class JobQuery:
    search: str = ""
    group: str = ""
    app: str = ""
    network: str = ""
    order: str = ""
    reverse: bool = False


async def list_jobs(store: Store, query: JobQuery) -> list[int]:
    if query == JobQuery():  # The usual case, asked for several times a second.
        return sorted([job.id for job in store.listed()])
    words, paused_all = query.search.casefold().split(), store.settings.paused_all
    in_group, rank = _GROUPS.get(query.group), _ORDERS[query.order]
    ranked = []
    async for job in paced(store.listed()):
        definition = job.definition
        if (
            query.app in ("", definition.app)
            and query.network in ("", definition.network)
            and (in_group is None or in_group(job, paused_all))
            and (not words or _has_all(_job_text(job), words))
        ):
            ranked.append((rank(job, paused_all), job.id))
    await give_way()
    ranked.sort(key=itemgetter(0), reverse=query.reverse)
    return [job_id for _, job_id in ranked]


@dataclass(frozen=True)
class RunQuery:
    search: str = ""
    state: str = ""  # A run's state, or "trouble".
    job: int | None = None


async def list_runs(store: Store, query: RunQuery) -> list[Run]:
    """Newest first, those under way included."""
    runs = [*store.history, *(job.run for job in store.jobs.values() if job.run and job.run.ended is None)]
    await give_way()
    if query.job is not None:
        runs = [run for run in runs if run.job == query.job]
    if query.state:
        states = TROUBLE if query.state == "trouble" else {query.state}
        runs = [run for run in runs if run.state in states]
    if words := query.search.casefold().split():
        runs = [run async for run in paced(runs) if _has_all(_run_text(run), words)]
    await give_way()
    runs.sort(key=attrgetter("at"), reverse=True)
    return runs


def find_run(store: Store, run_id: str) -> Run | None:
    job = store.jobs.get(int(run_id.partition("@")[0]))
    return job.run if job and job.run and job.run.id == run_id else store.history.get(run_id)


def in_order_already(present: list[T], wanted: list[T], fixed: T | None) -> set[T]:
    """The most items that can stay put while `present` is rearranged into `wanted`. `fixed` is one."""
    places = {item: place for place, item in enumerate(wanted)}
    if fixed in places:
        at, pivot = present.index(fixed), places[fixed]
        present = [item for index, item in enumerate(present) if (index < at) == (places[item] < pivot)]
    longest: list[list[T]] = []  # For each length, the rising chain that ends lowest.
    for item in present:
        length = bisect_left(longest, places[item], key=lambda chain: places[chain[-1]])
        longest[length : length + 1] = [[*(longest[length - 1] if length else []), item]]
    return set(longest[-1]) if longest else set()


def _has_all(text: str, words: list[str]) -> bool:
    return all(map(text.casefold().__contains__, words))


def _job_text(record: JobRecord) -> str:
    job = record.definition
    names = f"{job.name} {job.app} {job.contract}.{job.function} {job.network} {job.owner}"
    return f"{names} {job.schedule} {rhythm(record)}"


def _run_text(run: Run) -> str:
    calls = [f"{call['contract']} {call['function']} {call.get('hash', '')}" for call in run.calls]
    return " ".join([run.name, run.app, run.cause, *calls])

"""Which jobs the table shows, and in what order."""

import sys
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.state import State
from starwheel.ui.model.status import TONES, TROUBLED, job_status
from starwheel.ui.model.words import rhythm
from starwheel.ui.pacing import give_way, paced

T = TypeVar("T")

_GROUPS: dict[str, Callable[[JobRecord, State], bool]] = {
    "trouble": lambda job, state: job_status(job, state).tone in TROUBLED,
    "active": lambda job, _: job.state == "active",
    "paused": lambda job, _: job.state == "paused",
    "ended": lambda job, _: job.ended,
}

_ORDERS: dict[str, Callable[[JobRecord, State], Any]] = {
    "": lambda job, _: job.id,
    "name": lambda job, _: job.definition.name.casefold(),
    "app": lambda job, _: job.definition.app.casefold(),
    "schedule": lambda job, _: rhythm(job),
    "next": lambda job, _: (job.state == "active" and job.next_at) or sys.maxsize,
    "status": lambda job, state: TONES.index(job_status(job, state).tone),
    "last": lambda job, _: -job.last_run.last_at if job.last_run else 0,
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


async def list_jobs(state: State, query: JobQuery) -> list[JobId]:
    if query == JobQuery():  # The usual case, asked for several times a second.
        return sorted([job.id for job in state.listed()])
    words = query.search.casefold().split()
    in_group, rank = _GROUPS.get(query.group), _ORDERS[query.order]
    ranked = []
    async for job in paced(state.listed()):
        definition = job.definition
        if (
            query.app in ("", definition.app)
            and query.network in ("", definition.payer.network)
            and (in_group is None or in_group(job, state))
            and (not words or _has_all(_job_text(job), words))
        ):
            ranked.append((rank(job, state), job.id))
    await give_way()
    ranked.sort(key=itemgetter(0), reverse=query.reverse)
    return [job_id for _, job_id in ranked]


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
    contract, function, _ = job.action.columns()
    names = f"{job.name} {job.app} {contract}.{function} {job.payer.network} {job.payer.key}"
    return f"{names} {job.trigger.schedule} {rhythm(record)}"

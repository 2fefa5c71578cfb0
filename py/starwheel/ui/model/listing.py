"""Which jobs the table shows, and in what order."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, TypeVar

from starwheel.model.definition import Definition
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.search import matches_job, words_of
from starwheel.model.settings import Settings
from starwheel.model.state import State
from starwheel.schedules import Steps
from starwheel.ui.model.status import TONES, TROUBLED, is_paused, job_status, next_fire
from starwheel.ui.model.words import rhythm
from starwheel.ui.pacing import give_way, paced

T = TypeVar("T")

_GROUPS: dict[str, Callable[[JobRecord, State], bool]] = {
    "trouble": lambda job, state: job_status(job, state).tone in TROUBLED,
    "active": lambda job, state: not job.ended and not is_paused(job, state),
    "paused": is_paused,
    "ended": lambda job, _: job.ended,
}

_ORDERS: dict[str, Callable[[JobRecord, State], Any]] = {
    "": lambda job, _: job.id,
    "name": lambda job, _: job.definition.name.casefold(),
    "app": lambda job, _: job.definition.app.casefold(),
    "schedule": lambda job, _: rhythm(job),
    "next": lambda job, state: next_fire(job, state) or math.inf,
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


class Searching:
    """Remembers what a search has made of each job, since the table is listed afresh for every frame."""

    def __init__(self) -> None:
        self._terms: object = None
        self._verdicts: dict[JobId, tuple[Definition, Steps | None, bool]] = {}

    def matcher(self, search: str, settings: Settings) -> Callable[[JobRecord], bool]:
        words = words_of(search)
        terms = words, repr(settings.aliases), {name: key.address for name, key in settings.keys.items()}
        if terms != self._terms:
            self._terms, self._verdicts = terms, {}
        verdicts = self._verdicts

        def matches(job: JobRecord) -> bool:
            known = verdicts.get(job.id)
            if known is None or known[0] is not job.definition or known[1] is not job.steps:
                found = matches_job(job, words, settings, rhythm(job))
                known = verdicts[job.id] = job.definition, job.steps, found
            return known[2]

        return matches if words else lambda _: True


async def list_jobs(
    state: State, query: JobQuery, searching: Searching | None = None, outdated: Callable[[], bool] = bool
) -> list[JobId]:
    """It is cut short once it is `outdated`."""
    if query == JobQuery():  # The usual case, asked for several times a second.
        return sorted([job.id for job in state.listed()])
    matches = (searching or Searching()).matcher(query.search, state.settings)
    in_group, rank = _GROUPS.get(query.group), _ORDERS[query.order]
    ranked = []
    async for job in paced(state.listed()):
        if outdated():
            break
        definition = job.definition
        if (
            query.app in ("", definition.app)
            and query.network in ("", definition.payer.network)
            and (in_group is None or in_group(job, state))
            and matches(job)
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

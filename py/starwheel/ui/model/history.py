"""Runs and calls, which the leader gives out a page at a time."""

from collections.abc import AsyncIterator
from datetime import date, datetime, time

from starwheel.api import Client
from starwheel.api.queries import GetRun, ListCalls, ListRuns
from starwheel.model.call import Call
from starwheel.model.history import RunFilter
from starwheel.model.ids import RunId
from starwheel.model.run import Run
from starwheel.model.state import State
from starwheel.model.words import counted
from starwheel.schedules import zone
from starwheel.schedules.instants import LAST_INSTANT
from starwheel.ui.pacing import give_way

PAGE = 50
LONG_PAGE = 100  # For walking many runs. More would hold up the thread that starts jobs.


class RunList:
    """The newest runs that match a filter: as many as have been loaded."""

    def __init__(self, client: Client, wanted: RunFilter) -> None:
        self.runs: dict[str, Run] = {}  # By id, newest first.
        self.has_more = True
        self._client = client
        self._wanted = wanted
        self._next: RunId | None = None
        self._total: int | None = None
        self._newer: set[str] = set()  # Ids of the runs that have come since the first page.

    @property
    def count(self) -> str:
        known = len(self._newer.union(self.runs))
        if self.has_more and self._total is None:
            return f"{known:,}+ runs"
        return counted(known if self._total is None else self._total, "run")

    def lacks(self, rows: int) -> bool:
        return self.has_more and len(self.runs) < rows

    async def load_page(self, limit: int = PAGE) -> None:
        """It may add none and still have more, since a search reads only so many runs at a time."""
        await give_way()
        page = await self._client.send(ListRuns(self._wanted, self._next, limit))
        if self._next is None:
            self._total = page.total
        self.runs |= {str(run.id): run for run in page.runs}
        self._next, self.has_more = page.next, page.next is not None

    async def recount(self) -> None:
        """Take note of new runs without listing them."""
        after = None
        while True:
            await give_way()
            page = await self._client.send(ListRuns(self._wanted, after, PAGE))
            if after is None:
                self._total = page.total
            new = {str(run.id) for run in page.runs} - self._newer - self.runs.keys()
            self._newer |= new
            if self._total is not None or page.next is None or len(new) < len(page.runs):
                return
            after = page.next

    async def update(self, ids: list[str]) -> None:
        """Ask again for those of these runs that may have changed since they were loaded."""
        for run_id in ids:
            run = self.runs.get(run_id)
            if run and (run.ended is None or run.unresolved or run.can_be_retried):
                latest = await self._client.send(GetRun(run.id))
                self.runs[run_id] = latest or run


def day_bounds(day: str, timezone: str) -> tuple[int | None, int | None]:
    """The first and last instants of a day such as 2027-01-31, if the text is one."""
    try:
        chosen = date.fromisoformat(day)
    except ValueError:
        return None, None
    # The clocks may go back across midnight, and then the day's last hour comes twice.
    ends = (
        datetime.combine(chosen, at, zone(timezone)) for at in (time(), time(23, 59, 59, 999_000, fold=1))
    )
    first, last = (max(0, min(round(end.timestamp() * 1000), LAST_INSTANT)) for end in ends)
    return first, last


def history_stamp(state: State) -> object:
    """Differs whenever a run has been recorded or dropped. A new leader counts afresh."""
    return state, state.history_version


async def calls_of(client: Client, run_id: RunId, most: int) -> list[Call]:
    """The first of a run's calls."""
    calls: list[Call] = []
    for first in range(0, most, PAGE):
        await give_way()
        calls += await client.send(ListCalls(run_id, first, PAGE))
        if len(calls) < first + PAGE:
            break
    return calls


async def all_runs(client: Client, wanted: RunFilter) -> list[Run]:
    """All that match, newest first."""
    listed = RunList(client, wanted)
    while listed.has_more:
        await listed.load_page(LONG_PAGE)
    return list(listed.runs.values())


async def runs_with_calls(client: Client, wanted: RunFilter) -> AsyncIterator[tuple[Run, list[Call]]]:
    for run in await all_runs(client, wanted):
        await give_way()
        yield run, await calls_of(client, run.id, run.tally.calls) if run.tally else []

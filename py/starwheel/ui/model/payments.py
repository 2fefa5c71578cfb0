"""The payments of a payout's run, which the leader gives out a page at a time."""

from collections.abc import Callable

from starwheel.api import Client
from starwheel.api.paging import each_run
from starwheel.api.queries import ListCalls
from starwheel.model.history import RunFilter
from starwheel.model.ids import JobId
from starwheel.model.run import Run
from starwheel.ui.model.history import PAGE
from starwheel.ui.model.payroll import Line, line_of
from starwheel.ui.pacing import give_way, paced


class Payments:
    """Follows one run at a time, and reads again only the pages that can have changed."""

    def __init__(self, client: Client) -> None:
        self.network = ""  # Of its calls. Its job may since have moved to another.
        self._client = client
        self._basis: object = None
        self._pages: dict[int, list[Line]] = {}
        self._settled: set[int] = set()

    async def of(self, run: Run) -> list[Line]:
        under_way, count = run.ended is None, run.tally.calls if run.tally else 0
        if self._basis != (basis := (run.id, run.round, run.listed_in, run.ended)):
            self._basis, self._pages, self._settled = basis, {}, set()
        is_past_the_front = False  # Payees are paid in order, so nothing has happened beyond one who waits.
        for first in range(0, count, PAGE):
            if first in self._settled or (is_past_the_front and first in self._pages):
                continue
            await give_way()
            calls = await self._client.send(ListCalls(run.id, first, PAGE))
            self.network = calls[-1].payer.network if calls else self.network
            is_past_the_front |= under_way and all(call.is_unreached for call in calls)
            is_open = any(call.unresolved or (under_way and call.is_unreached) for call in calls)
            self._pages[first] = [line_of(call, under_way=under_way) async for call in paced(calls)]
            if len(calls) == PAGE and not is_open:
                self._settled.add(first)
        return [line for first in sorted(self._pages) for line in self._pages[first]]


async def last_paying_run(client: Client, job: JobId) -> Run | None:
    """The latest that got as far as its list."""
    return await _latest(client, job, lambda run: run.listed_in is not None and run.tally is not None)


async def last_run_that_paid(client: Client, job: JobId) -> Run | None:
    return await _latest(client, job, lambda run: bool(run.tally and run.tally.landed))


async def _latest(client: Client, job: JobId, fits: Callable[[Run], bool]) -> Run | None:
    async for run in each_run(client.send, RunFilter(job)):
        if fits(run):
            return run
    return None

"""Walks the history for any client, a page at a time."""

from collections.abc import AsyncIterator
from itertools import count

from starwheel.api import queries
from starwheel.api.backups import Send
from starwheel.model.call import Call
from starwheel.model.history import RunFilter
from starwheel.model.ids import RunId
from starwheel.model.run import Run

PER_PAGE = 50  # A page is decoded in one piece, on the thread that starts jobs.


async def each_run(send: Send, wanted: RunFilter) -> AsyncIterator[Run]:
    """Newest first."""
    after = None
    while True:
        page = await send(queries.ListRuns(wanted, after, PER_PAGE))
        for run in page.runs:
            yield run
        if not (after := page.next):
            return


async def each_call(
    send: Send, run: RunId, query: type[queries.ListCalls | queries.ListPayments] = queries.ListCalls
) -> AsyncIterator[Call]:
    for first in count(0, PER_PAGE):
        calls = await send(query(run, first, PER_PAGE))
        for call in calls:
            yield call
        if len(calls) < PER_PAGE:
            return

"""The payment report, for any client: its rows, from the history, and its files.

Gathering raises `Refused` or `StorageFailed`, and can be cancelled at any point.
"""

from collections.abc import AsyncIterator

from starwheel.api import queries
from starwheel.api.backups import Send
from starwheel.api.paging import each_call, each_run
from starwheel.errors import Refused
from starwheel.jobfiles.report import Entry, Report, Status, as_csv, as_xlsx
from starwheel.model.call import Call
from starwheel.model.history import RunFilter
from starwheel.model.ids import JobId, RunId
from starwheel.model.payments import is_transfer
from starwheel.model.run import Run

__all__ = ["Report", "as_csv", "as_xlsx", "report_of_range", "report_of_run"]


async def report_of_run(send: Send, run_id: RunId, timezone: str = "UTC") -> Report:
    """Every payment of a run, made or not, in the order of its list. Dates are written in `timezone`."""
    if not (run := await send(queries.GetRun(run_id))):
        raise Refused(f"There is no run {run_id}.", "run")
    return Report([entry async for entry in _entries(send, run)], timezone)


async def report_of_range(
    send: Send,
    since: int | None = None,
    until: int | None = None,
    job: JobId | None = None,
    timezone: str = "UTC",
) -> Report:
    """The payments dated from `since` to `until`, both included, oldest first.

    A payment is dated when it was sent, and one that never was when it was due.
    """
    if since is not None and until is not None and until < since:
        raise Refused("The range ends before it starts.", "until")
    entries = []
    # A run of any age may have been retried within the range.
    async for run in each_run(send, RunFilter(job, until=until)):
        if since is None or run.ended is None or run.state == "running" or max(run.at, run.ended) >= since:
            entries += [
                entry
                async for entry in _entries(send, run)
                if (since is None or entry.at >= since) and (until is None or entry.at <= until)
            ]
    return Report(sorted(entries, key=lambda entry: entry.at), timezone)


async def _entries(send: Send, run: Run) -> AsyncIterator[Entry]:
    tally = run.tally
    if not tally or (tally.calls == 1 and not is_transfer(tally.function)):
        return
    async for call in each_call(send, run.id, queries.ListPayments):
        if payment := call.payment:
            outcome = call.outcome
            at = outcome.sent_at if outcome and outcome.sent_at else call.due
            cause = str(outcome.cause) if outcome and outcome.cause else ""
            yield Entry(at, payment, _status(call), call.hash, call.fee, run.name, call.payer.network, cause)


def _status(call: Call) -> Status:
    if call.is_off_the_list:
        return Status.REMOVED
    if call.outcome and call.outcome.done_elsewhere:
        return Status.PAID_ELSEWHERE
    statuses = {None: Status.UNDER_WAY, "succeeded": Status.PAID, "unknown": Status.UNKNOWN}
    return statuses.get(call.status, Status.NOT_PAID)

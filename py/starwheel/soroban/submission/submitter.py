"""Takes the scheduler's orders, and sees each through once. Only one may have the journal open."""

import asyncio
from collections.abc import Callable
from typing import Any

from starwheel.errors import Refused, StorageFailed
from starwheel.model.call import Endpoint, Journaled, Order, Outcome, Progress
from starwheel.model.ids import CallId
from starwheel.model.reasons import Fault
from starwheel.model.tables import DailySpending
from starwheel.ports import Clock, Storage, new_future
from starwheel.soroban.ports import Http, Keys
from starwheel.soroban.sharing import Shared
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Entry
from starwheel.soroban.submission.preparation import Preparation, identity_of
from starwheel.soroban.submission.spending import Spending
from starwheel.soroban.submission.submission import Submission
from starwheel.soroban.tasks import Tasks


class Submitter:
    """`open` comes first. Every other method takes effect at once, whether or not its future is awaited."""

    _report: Callable[[Progress], None]

    def __init__(self, http: Http, keys: Keys, storage: Storage, clock: Clock) -> None:
        self._http = http
        self._keys = keys
        self._storage = storage
        self._clock = clock
        self._tasks = Tasks()
        self._loading = Shared(self._tasks)
        self._context: Context | None = None  # While the journal is open.
        self._submissions: dict[CallId, Submission] = {}
        self._preparations: dict[CallId, Preparation] = {}
        self._restored: dict[str, DailySpending] = {}  # Storage may not have them yet when it is read.

    async def open(self, report: Callable[[Progress], None]) -> list[Journaled]:
        """Load the journal and start nothing. Each entry keeps its account until submitted or discarded."""
        self._report = report
        await self._loaded()
        return [Journaled(each.entry.order, each.entry.prepared) for each in self._submissions.values()]

    def submit(self, order: Order, withdrawn: bool = False) -> asyncio.Future[Outcome]:
        """The call's final outcome. Its id gives the same one until that is acknowledged."""
        if self._context is None:
            return self._tasks.start(self._submit_once_loaded(order, withdrawn))
        self._context.redirect(order.network)
        submission = self._submissions.get(order.id) or self._begin(self._context, order)
        if withdrawn:
            submission.withdraw()
        return asyncio.shield(submission.start(order))

    def amend(self, order: Order) -> None:
        """A submitted call has other limits now: see `Order.with_limits`."""
        if submission := self._submissions.get(order.id):
            submission.amend(order)

    def prepare(self, order: Order) -> asyncio.Future[None]:
        """Sign and journal a call that is about to be due, if an account is free. Never sends."""
        if self._context is None or order.id in self._submissions:
            return _end_of(None)
        if earlier := self._preparations.get(order.id):
            if identity_of(order) == earlier.identity:
                return _end_of(None)
            earlier.abandon()
        preparation = Preparation(self._context, order, on_abandon=lambda: self._preparations.pop(order.id))
        if building := preparation.start():
            self._preparations[order.id] = preparation
        return _end_of(building)

    def discard(self, call_id: CallId) -> asyncio.Future[None]:
        """Drop a prepared call whose run was never claimed."""
        submission = self._submissions.get(call_id)
        if preparation := self._preparations.get(call_id):
            preparation.abandon()
        elif submission and submission.task is None and not submission.entry.outcome:
            if submission.entry.prepared:
                return self._forget(submission)
            # It was submitted once, so its account is not free until its fate is known.
            submission.withdraw()
            submission.start(submission.entry.order)
        return _end_of(None)

    def withdraw(self, call_id: CallId) -> None:
        """Send nothing more for this call. What is already out is followed to its end."""
        if preparation := self._preparations.get(call_id):
            preparation.abandon()
        if submission := self._submissions.get(call_id):
            submission.withdraw()

    def acknowledge(self, call_id: CallId) -> asyncio.Future[None]:
        """Forget a call whose outcome is safely in the history."""
        submission = self._submissions.get(call_id)
        if submission and submission.entry.outcome and (submission.task is None or submission.task.done()):
            return self._forget(submission)
        return _end_of(None)

    def redirect(self, network: Endpoint) -> None:
        """The network has a new URL."""
        if self._context:
            self._context.redirect(network)

    def count_spent(self, payer: str, day: DailySpending) -> None:
        """A restore has raised what is stored under this `spent_key`."""
        self._restored[payer] = day
        if self._context:
            self._context.spending.raise_to(self._restored)
        for preparation in list(self._preparations.values()):  # They were checked against less.
            preparation.abandon()

    def close(self) -> asyncio.Future[None]:
        """Stop for good, as a crash would: no send or write begins, and an awaited outcome is cancelled."""
        self._context = None
        self._submissions.clear()
        self._preparations.clear()
        return self._tasks.close()

    async def _submit_once_loaded(self, order: Order, withdrawn: bool) -> Outcome:
        try:
            await self._loaded()
        except (Refused, StorageFailed) as error:
            return Outcome("unknown", cause=Fault.JOURNAL_UNREADABLE(error=str(error)))
        return await self.submit(order, withdrawn)

    async def _loaded(self) -> None:
        if self._context is None:
            await self._loading.get("journal", self._load)

    async def _load(self) -> None:
        spending = await Spending.load(self._storage, self._clock)
        context = Context(self._http, self._keys, self._storage, self._clock, self._tasks, spending)
        for entry in await context.journal.load():
            submission = self._submissions[entry.order.id] = Submission(context, entry, self._report)
            submission.reload()
        spending.raise_to(self._restored)
        self._context = context

    def _begin(self, context: Context, order: Order) -> Submission:
        preparation = self._preparations.get(order.id)
        if preparation and preparation.claim(order):
            del self._preparations[order.id]
            submission = Submission(context, preparation.entry, self._report, preparation)
        else:
            submission = Submission(context, Entry(order), self._report)
        self._submissions[order.id] = submission
        return submission

    def _forget(self, submission: Submission) -> asyncio.Future[None]:
        assert self._context is not None
        call_id = submission.entry.order.id
        del self._submissions[call_id]
        dropped = self._context.journal.drop(call_id)
        submission.turn.release()
        self._context.spending.release_tokens(submission.entry.order)
        return _end_of(dropped)


def _end_of(work: asyncio.Future[Any] | None) -> asyncio.Future[None]:
    """Ends when the work has, however it went. Cancelling it leaves the work alone."""
    ended: asyncio.Future[None] = new_future()

    def end(_work: object) -> None:
        if not ended.cancelled():
            ended.set_result(None)

    if work is None:
        end(work)
    else:
        work.add_done_callback(end)
    return ended

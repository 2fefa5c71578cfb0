"""One call, from its submission to its outcome, through as many transactions as that safely takes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from starwheel.errors import StorageFailed
from starwheel.model.call import Order, Outcome, Progress
from starwheel.model.reasons import Fault, Reason, Stage
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import TransientError
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.rpc.replies import Landed
from starwheel.soroban.submission import outcomes
from starwheel.soroban.submission.account_queue import Ticket
from starwheel.soroban.submission.builder import ChannelMissing, LedgerTooOld, TransactionBuilder
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.life import State
from starwheel.soroban.submission.preparation import Preparation, same_call
from starwheel.soroban.submission.tracker import TransactionTracker
from starwheel.soroban.transactions.channels import ALL_LANES, OWN_LANE
from starwheel.soroban.transactions.planners import Plan, Result

MAX_WAITS = 16  # Five minutes or more of transient errors, with nothing out.
KEY_POLL_S = 1.0


class TooLate(Exception):
    """The order's `start_by` has passed."""


class Submission:
    def __init__(self, context: Context, entry: Entry, report: Callable[[Progress], None]) -> None:
        self.entry = entry
        self.task: asyncio.Task[Outcome] | None = None
        self._context = context
        self._report = report
        self._builder = TransactionBuilder(context, entry)
        self._stage: Reason | None = None
        self._ticket: Ticket | None = None
        self._building: asyncio.Task[Plan] | None = None
        self._withdrawn = False
        self._reloaded = False  # The attempt comes from an earlier process, which may have sent it.
        self._edited: Order | None = None  # Takes over once that attempt is proven void.

    def reload(self) -> None:
        """Reserve the account and the fee of a transaction found in the journal."""
        order, attempt = self.entry.order, self.entry.attempt
        if attempt is not None:
            self._reloaded = True
            self._ticket = Ticket(order.due, self._builder.lanes, self._tell)
            lanes = ALL_LANES if self._ticket.wanted == ALL_LANES else range(attempt.lane, attempt.lane + 1)
            self._context.queue(order).hold(self._ticket, lanes)
            self._context.spending.hold(order, attempt.fee)

    def take_over(self, preparation: Preparation) -> None:
        self._ticket, self._builder = preparation.ticket, preparation.builder

    def start(self, order: Order) -> asyncio.Task[Outcome]:
        if self.task is None:
            if self._reloaded and self.entry.prepared and not same_call(order, self.entry.order):
                self._edited = order
            self.amend(order)
            self.task = self._context.tasks.start(self._run())
        return self.task

    def amend(self, order: Order) -> None:
        self.entry.order = _with_limits(self.entry.order, order)
        self._edited = self._edited and _with_limits(self._edited, order)

    def withdraw(self) -> None:
        self._withdrawn = True
        if self._building:
            self._building.cancel()

    def release(self) -> None:
        self._context.spending.release(self.entry.order)
        if self._ticket:
            self._context.queue(self.entry.order).release(self._ticket)
            self._ticket = None

    async def _run(self) -> Outcome:
        entry = self.entry
        if entry.outcome is not None:
            return entry.outcome
        try:
            outcome = await self._pursue()
        except Exception as error:
            outcome = self._give_up(error)
        self.release()
        entry.attempt, entry.prepared, entry.outcome = None, False, outcome
        await self._store_outcome()
        return outcome

    async def _pursue(self) -> Outcome:
        entry = self.entry
        while not self._withdrawn and (early_ms := entry.order.due - self._context.clock()) > 0:
            await asyncio.sleep(min(early_ms / 1000, 1))
        while True:
            if entry.attempt and (outcome := await self._track(entry.attempt)):
                return outcome
            if self._withdrawn:
                return outcomes.withdrawn(entry)
            if self._edited:
                self.release()
                entry.order, self._edited = self._edited, None
                self._builder = TransactionBuilder(self._context, entry)
            entry.prepared = False
            # Building is a task of its own because it is the only part that a withdrawal may cut short.
            self._building = self._context.tasks.start(self._build())
            await asyncio.wait([self._building])
            if not self._building.cancelled() and (plan := self._building.result()).contents is None:
                return outcomes.succeeded(entry, Result(plan.value))

    async def _build(self) -> Plan:
        wanted, backoff = self._builder.lanes, Backoff()
        while True:
            if self._withdrawn:  # `gather` drops a cancellation that comes together with a fault.
                raise asyncio.CancelledError
            self._context.spending.release(self.entry.order)
            lane = await self._wait_for_lane(wanted)
            if self._is_too_late():
                raise TooLate
            try:
                return await self._build_on(lane)
            except ChannelMissing:
                self.release()
                wanted = OWN_LANE
            except KeyUnavailable:
                await self._wait_for_key()
            except (TransientError, StorageFailed) as error:
                if backoff.waits >= MAX_WAITS:
                    raise
                self._tell(Stage.RETRYING(because=outcomes.cause_of(error)))
                await backoff.wait()

    async def _build_on(self, lane: int) -> Plan:
        node = self._context.node(self.entry.order.network)
        self._tell(Stage.SIMULATING())
        while True:
            try:
                return await self._builder.build(lane)
            except LedgerTooOld:
                self._tell(Stage.AWAITING_LEDGER())
                if node.tip.time * 1000 < self.entry.order.due:
                    await node.ledger_after(node.tip.ledger)

    async def _wait_for_lane(self, wanted: range) -> int:
        if self._ticket is None:
            self._ticket = Ticket(self.entry.order.due, wanted, self._tell)
            self._context.queue(self.entry.order).join(self._ticket)
        await self._ticket.granted.wait()
        return self._ticket.held[0]

    async def _wait_for_key(self) -> None:
        context, order = self._context, self.entry.order
        self._tell(Stage.AWAITING_KEY())
        context.spending.release(order)
        context.channel_keys.forget()
        while not self._withdrawn:
            await asyncio.sleep(KEY_POLL_S)
            with suppress(KeyUnavailable):
                await context.keys.sign(order.address, b"Starwheel: is this key unlocked yet?")
                return

    async def _track(self, attempt: Attempt) -> Outcome | None:
        """Follow one transaction to its end. None means that the call needs, and may have, another."""
        entry, planner = self.entry, self._builder.planner
        node = self._context.node(entry.order.network)
        reloaded, self._reloaded = self._reloaded, False
        if reloaded:
            self._tell(Stage.RESUMING())
        elif entry.sent_at is None and not self._withdrawn:
            entry.sent_at = int(self._context.clock())
        tracker = TransactionTracker(node, attempt, self._may_send, self._tell)
        state = await tracker.follow(reloaded)
        landed = tracker.landed
        if state is State.SUCCEEDED and attempt.final:
            await planner.prepare_result(node)

        # From here on nothing waits, so the journal never sees the attempt gone but its result missing.
        self._account_for(attempt, state, landed)
        if landed:
            entry.hash, entry.ledger = tracker.hash, landed.ledger
        if state is State.UNKNOWN:
            return outcomes.unknown(entry, attempt, tracker.wrong_network)
        if landed is None:
            return outcomes.after_miss(entry, tracker.refusal, self._withdrawn)
        if not landed.succeeded:
            return outcomes.after_failure(entry, landed, self._withdrawn)
        if not attempt.final:
            return outcomes.after_step(entry)
        return outcomes.succeeded(entry, planner.result(attempt.value, landed.value))

    def _may_send(self) -> bool:
        return not self._withdrawn and self._edited is None and not self._is_too_late()

    def _is_too_late(self) -> bool:
        start_by = self.entry.order.start_by
        return start_by is not None and self._context.clock() > start_by

    def _account_for(self, attempt: Attempt, state: State, landed: Landed | None) -> None:
        entry, spending = self.entry, self._context.spending
        entry.attempt = None
        spending.release(entry.order)
        if landed:
            fee = landed.result.fee if landed.result else attempt.fee
            entry.fee += fee
            spending.charge(entry.order, fee)
        elif state is State.UNKNOWN:
            spending.charge(entry.order, attempt.fee)

    def _give_up(self, error: Exception) -> Outcome:
        if attempt := self.entry.attempt:
            self._account_for(attempt, State.UNKNOWN, None)
            return outcomes.unknown(self.entry, attempt, error)
        if isinstance(error, TooLate):
            return outcomes.withdrawn(self.entry, Fault.TOO_LATE())
        return outcomes.failed(self.entry, error)

    async def _store_outcome(self) -> None:
        backoff = Backoff()
        while True:
            try:
                await self._context.save(self.entry)
                return
            except StorageFailed as error:
                # An older record would be resumed after a reload, and could contradict this outcome.
                if self.entry.order.id not in self._context.journal:
                    return
                self._tell(Stage.UNSAVED(because=outcomes.cause_of(error)))
                await backoff.wait()

    def _tell(self, stage: Reason) -> None:
        if stage != self._stage and not self._context.tasks.closed:
            self._stage = stage
            attempt = self.entry.attempt
            self._report(Progress(self.entry.order.id, stage, attempt.hashes[0] if attempt else ""))


def _with_limits(order: Order, of: Order) -> Order:
    return replace(order, max_fee=of.max_fee, daily_budget=of.daily_budget, stale_at=of.stale_at)

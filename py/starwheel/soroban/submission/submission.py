"""One call, from its submission to its outcome, through as many transactions as that safely takes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from starwheel.errors import Refused, StorageFailed
from starwheel.model.actions import Invoke
from starwheel.model.call import Order, Outcome, Progress
from starwheel.model.reasons import Fault, Reason, Stage
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import ContractRefused, TransientError
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.submission import outcomes
from starwheel.soroban.submission.builder import ChannelMissing, TransactionBuilder
from starwheel.soroban.submission.charges import account_for, release_tokens
from starwheel.soroban.submission.closing import close
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.life import State
from starwheel.soroban.submission.preparation import Preparation, identity_of
from starwheel.soroban.submission.proviso import NotNeeded
from starwheel.soroban.submission.standing import Standing
from starwheel.soroban.submission.tracker import TransactionTracker
from starwheel.soroban.submission.turn import Turn
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.channels import OWN_LANE
from starwheel.soroban.transactions.due_ledger import LedgerTooOld, newer_ledger
from starwheel.soroban.transactions.nonce import NonceForgotten, NonceUsed
from starwheel.soroban.transactions.planners import Plan, Result

KEY_POLL_S = 1.0
CLOCK_CHECK_S = 30.0  # A timer does not follow a clock that is set.
#: After so many faults from a server that is up, the trouble may be this call's alone.
WAITS_ON_ACCOUNT = 6


class Submission:
    def __init__(
        self,
        context: Context,
        entry: Entry,
        report: Callable[[Progress], None],
        preparation: Preparation | None = None,
    ) -> None:
        """A `preparation` of this entry hands over its account, and what it has learnt in building."""
        self.entry = entry
        self.task: asyncio.Task[Outcome] | None = None
        self._context = context
        self._standing = Standing(context, entry, report)
        self._builder = preparation.builder if preparation else TransactionBuilder(context, entry)
        self.turn = Turn(context, entry, self._standing)
        self.turn.ticket = preparation.ticket if preparation else None
        self._untaken: Reason | None = None  # Why the last transaction never landed, if that is to wait for.
        self._building: asyncio.Task[Plan] | None = None
        self._withdrawn = False
        self._reloaded = False  # The attempt comes from an earlier process, which may have sent it.
        self._edited: Order | None = None  # Takes over once that attempt is proven void.

    def reload(self) -> None:
        """Reserve the account, the fee and the tokens of a call found in the journal."""
        order, attempt = self.entry.order, self.entry.attempt
        self._context.spending.hold_tokens(order, self.entry.spends)
        if attempt is not None:
            self._reloaded = True
            self.turn.reserve(attempt, self._builder.lanes)

    def start(self, order: Order) -> asyncio.Task[Outcome]:
        if self.task is None:
            if self._reloaded and self.entry.prepared and identity_of(order) != identity_of(self.entry.order):
                self._edited = order
            self.amend(order)
            self.task = self._context.tasks.start(self._run())
        return self.task

    def amend(self, order: Order) -> None:
        old = self.entry.order
        if (order.max_fee, order.daily_budget, order.daily_caps) != (
            old.max_fee,
            old.daily_budget,
            old.daily_caps,
        ):
            self.turn.woken.set()
        self.entry.order = old.with_limits(order)
        self._edited = self._edited and self._edited.with_limits(order)

    def withdraw(self) -> None:
        self._withdrawn = True
        if self.task and self.entry.attempt:
            self._standing.go_on(landed=True)  # It no longer waits for a send to get through.
        if self._building:
            self._building.cancel()

    async def _run(self) -> Outcome:
        entry = self.entry
        if entry.outcome is not None:
            return entry.outcome
        try:
            outcome = entry.verdict or await self._pursue()
        except Exception as error:
            outcome = self._give_up(error)
        self.turn.release()
        return await close(self._context, entry, self._standing, outcome)

    async def _pursue(self) -> Outcome:
        entry = self.entry
        while not self._withdrawn and (early_ms := entry.order.due - self._context.clock()) > 0:
            await asyncio.sleep(min(early_ms / 1000, 1))
        if self.turn.ticket:
            self._standing.hold(self.turn.ticket)
        while True:
            if entry.attempt and (outcome := await self._track(entry.attempt)):
                return outcome
            if self._withdrawn:
                return outcomes.withdrawn(entry)
            if self._edited:
                self.turn.release()
                entry.order, self._edited = self._edited, None
                self._builder = TransactionBuilder(self._context, entry)
            if self._is_past_start():
                return self._too_late()
            entry.prepared = False
            if (plan := await self._build_in_time()) and plan.contents is None:
                return outcomes.succeeded(entry, Result(plan.value))

    async def _build_in_time(self) -> Plan | None:
        """Building is a task of its own because it is the only part that may be cut short."""
        building = self._building = self._context.tasks.start(self._build())
        start_by = self.entry.order.start_by
        while start_by is not None and not building.done():
            if self._is_past_start():
                building.cancel()
            left_s = max(start_by + 1 - self._context.clock(), 1) / 1000
            await asyncio.wait([building], timeout=min(left_s, CLOCK_CHECK_S))
        if not building.done():
            await asyncio.wait([building])
        return None if building.cancelled() else building.result()

    async def _build(self) -> Plan:
        """Outlasts every passing cause."""
        wanted, backoff = self._builder.lanes, Backoff()
        aside_for, self._untaken = self._untaken, None
        while True:
            # `gather` drops a cancellation that comes together with a fault.
            if self._withdrawn or self._is_past_start():
                raise asyncio.CancelledError
            self._context.spending.release(self.entry.order)
            release_tokens(self._context, self.entry)
            if aside_for:
                await self.turn.step_aside(aside_for)
            lane, aside_for = await self.turn.wait_for_lane(wanted), None
            try:
                return await self._build_on(lane)
            except ChannelMissing:
                self.turn.release()
                wanted = OWN_LANE
            except KeyUnavailable:
                await self._wait_for_key()
            except (TransientError, StorageFailed) as error:
                if backoff.waits >= WAITS_ON_ACCOUNT and self._builder.reached_server:
                    aside_for = outcomes.cause_of(error)
                else:
                    self._standing.stumble(Stage.RETRYING, outcomes.cause_of(error), backoff)
                    await backoff.wait()
            except Refused as error:
                if not outcomes.is_passing_limit(self.entry, aside_for := outcomes.cause_of(error)):
                    raise

    async def _build_on(self, lane: int) -> Plan:
        self._standing.reach(Stage.SIMULATING())
        self.turn.woken.clear()
        while True:
            try:
                plan = await self._builder.build(lane)
            except LedgerTooOld:
                self._standing.reach(Stage.AWAITING_LEDGER())
                await newer_ledger(self.entry.order.due, self._context.node(self.entry.order.network))
            else:
                if not self._standing.is_untaken:
                    self.turn.got_through()
                return plan

    async def _wait_for_key(self) -> None:
        context, order = self._context, self.entry.order
        self._standing.wait(Fault.KEY_UNAVAILABLE(), Stage.AWAITING_KEY())
        context.spending.release(order)
        release_tokens(self._context, self.entry)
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
        discarded = not reloaded and not self._may_send()
        if reloaded:
            self._standing.reach(Stage.RESUMING())
        elif entry.sent_at is None and not discarded:
            entry.sent_at = int(self._context.clock())
        if (signature := attempt.signature) and not discarded:
            earlier = entry.shown or signature
            entry.shown = replace(signature, after=earlier.after, until=max(earlier.until, signature.until))
        tracker = TransactionTracker(node, attempt, self._may_send, self._builder.raise_bid, self._standing)
        planner.look_ahead(node, self._context.tasks)
        state = await tracker.follow(reloaded)
        attempt = tracker.attempt
        if landed := tracker.landed:
            self._standing.go_on(landed=True)
            self.turn.got_through()
        if state is State.SUCCEEDED and attempt.final:
            await planner.prepare_result(node)

        # From here on nothing waits, so the journal never sees the attempt gone but its result missing.
        account_for(self._context, self.entry, attempt, state, landed)
        if landed:
            entry.hash, entry.ledger = tracker.hash, landed.ledger
        if state is State.UNKNOWN:
            return outcomes.unknown(entry, attempt, tracker.wrong_network)
        if landed is None and discarded:
            self.turn.got_through()
            if self._is_wanted():  # Only its condition must be read again.
                return None
            return outcomes.withdrawn(entry) if self._withdrawn else self._too_late()
        if landed is None:
            return self._after_miss(tracker)
        if not landed.succeeded:
            return outcomes.after_failure(entry, landed, self._withdrawn)
        if not attempt.final:
            return outcomes.after_step(entry, attempt, planner.max_steps)
        self._note_footprint(attempt)
        entry.spends = attempt.spends  # An earlier signature, perhaps for more, can no longer be used.
        outcome = outcomes.succeeded(entry, planner.result(attempt.value, landed.value))
        return replace(outcome, events=planner.events(node, landed.events))

    def _note_footprint(self, attempt: Attempt) -> None:
        order = self.entry.order
        if isinstance(order.operation, Invoke) and (resources := envelopes.opened(attempt.envelope)[1].data):
            self._context.footprints.note(order.network, order.operation.function, resources)

    def _after_miss(self, tracker: TransactionTracker) -> Outcome | None:
        if not tracker.offered:  # An outage is no reason to bid more.
            return None
        outcome = outcomes.after_miss(self.entry, tracker.refusal, self._withdrawn)
        self._untaken = tracker.outbid or outcomes.why_untaken(self.entry, tracker.refusal)
        return outcome

    def _may_send(self) -> bool:
        return self._is_wanted() and not self._builder.is_outdated

    def _is_wanted(self) -> bool:
        return not (self._withdrawn or self._edited or self._is_past_start() or self._is_stale())

    def _is_past_start(self) -> bool:
        start_by = self.entry.order.start_by
        return start_by is not None and self._context.clock() > start_by

    def _is_stale(self) -> bool:
        """Only a call that has had to wait is given the time, which may have been before a reload.

        A stale call is still built, since nothing else shows that its cause is gone.
        """
        stale_at = self.entry.order.stale_at
        return stale_at is not None and self._context.clock() >= stale_at

    def _too_late(self) -> Outcome:
        return outcomes.withdrawn(self.entry, Fault.TOO_LATE(because=self._standing.waited_for))

    def _give_up(self, error: Exception) -> Outcome:
        if attempt := self.entry.attempt:
            account_for(self._context, self.entry, attempt, State.UNKNOWN, None)
            return outcomes.unknown(self.entry, attempt, error)
        if isinstance(error, NonceUsed | NonceForgotten):
            return outcomes.by_nonce(self.entry, error)
        if isinstance(error, NotNeeded):
            return outcomes.withdrawn(self.entry, outcomes.cause_of(error))
        if isinstance(error, ContractRefused) and self._is_stale():
            return self._too_late()
        return outcomes.failed(self.entry, error)

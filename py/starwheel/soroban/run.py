"""One call, from its submission to its outcome, through as many transactions as that safely takes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from starwheel.calls import Call, Outcome, Progress, Status
from starwheel.errors import Refused, StorageFailed
from starwheel.soroban.desk import ChannelMissing, Desk, LedgerTooOld
from starwheel.soroban.faults import Backoff, ContractRefused, Passing, WrongNetwork
from starwheel.soroban.follower import Follower
from starwheel.soroban.journal import Attempt, Entry
from starwheel.soroban.lanes import ALL, OWN, Ticket, lanes_for
from starwheel.soroban.life import State
from starwheel.soroban.plans import Plan
from starwheel.soroban.ports import KeyUnavailable
from starwheel.soroban.preparation import Preparation, same_call
from starwheel.soroban.replies import UNREADABLE, Landed
from starwheel.soroban.spec import ContractSpec

MAX_FAILURES = 3  # Transactions that land and fail. Each costs a fee.
MAX_MISSES = 5  # Transactions that never land.
MAX_STEPS = 8  # Restores, or batches of merges.
MAX_WAITS = 16  # Five minutes or more of passing faults, with nothing out.
KEY_POLL_S = 1.0

#: The state moved between simulation and ledger. A contract's own refusal also lands as TRAPPED, and the
#: next simulation then names it without another fee.
_STALE_SIMULATION = (
    "_TRAPPED",
    "_RESOURCE_LIMIT_EXCEEDED",
    "_ENTRY_ARCHIVED",
    "_INSUFFICIENT_REFUNDABLE_FEE",
)
_NEEDS_A_PERSON = {
    "txBAD_AUTH": "the key's signature is not enough for its account",
    "txINSUFFICIENT_BALANCE": "the key's account cannot pay the fee",
    "txMALFORMED": "the transaction is malformed",
    "txFROZEN_KEY_ACCESSED": "the call touches a frozen ledger entry",
}


class TooLate(Exception):
    """The call's `start_by` has passed."""


class Run:
    def __init__(self, desk: Desk, entry: Entry, report: Callable[[Progress], None]) -> None:
        self.entry = entry
        self.task: asyncio.Task[Outcome] | None = None
        self._desk = desk
        self._report = report
        self._stage = ""
        self._ticket: Ticket | None = None
        self._spec: ContractSpec | None = None
        self._building: asyncio.Task[Plan] | None = None
        self._withdrawn = False
        self._reloaded = False  # The attempt comes from an earlier process, which may have sent it.
        self._edited: Call | None = None  # Takes over once that attempt is proven void.

    def reload(self) -> None:
        """Reserve the account and the fee of a transaction found in the journal."""
        call, attempt = self.entry.call, self.entry.attempt
        if attempt is not None:
            self._reloaded = True
            self._ticket = Ticket(call["due"], lanes_for(call), self._tell)
            lanes = ALL if self._ticket.wanted == ALL else range(attempt.lane, attempt.lane + 1)
            self._desk.pool(call).hold(self._ticket, lanes)
            self._desk.spending.hold(call, attempt.fee)

    def take_over(self, preparation: Preparation) -> None:
        self._ticket, self._spec = preparation.ticket, preparation.spec

    def start(self, call: Call) -> asyncio.Task[Outcome]:
        if self.task is None:
            if self._reloaded and self.entry.prepared and not same_call(call, self.entry.call):
                self._edited = call
            self.task = asyncio.create_task(self._run())
        return self.task

    def withdraw(self) -> None:
        self._withdrawn = True
        if self._building:
            self._building.cancel()

    def release(self) -> None:
        self._desk.spending.release(self.entry.call)
        if self._ticket:
            self._desk.pool(self.entry.call).release(self._ticket)
            self._ticket = None

    async def _run(self) -> Outcome:
        entry = self.entry
        if entry.outcome is not None:
            return entry.outcome
        try:
            outcome = await self._pursue()
        except Exception as error:
            outcome = self._explain(error)
        self.release()
        entry.attempt, entry.prepared, entry.outcome = None, False, outcome
        await self._store_outcome()
        return outcome

    async def _pursue(self) -> Outcome:
        while not self._withdrawn and (early_ms := self.entry.call["due"] - self._desk.clock()) > 0:
            await asyncio.sleep(min(early_ms / 1000, 1))
        while True:
            if self.entry.attempt and (outcome := await self._follow(self.entry.attempt)):
                return outcome
            if self._withdrawn:
                return self._outcome("withdrawn")
            if self._edited:
                self.release()
                self.entry.call, self._edited = self._edited, None
            self.entry.prepared = False
            # Building is a task of its own because it is the only part that a withdrawal may cut short.
            self._building = asyncio.create_task(self._build())
            await asyncio.wait([self._building])
            if not self._building.cancelled():
                plan = self._building.result()
                self._spec = plan.spec
                if plan.contents is None:
                    return {**self._outcome("succeeded"), "value": plan.value}

    async def _build(self) -> Plan:
        call, backoff = self.entry.call, Backoff()
        wanted = lanes_for(call)
        while True:
            if self._withdrawn:  # `gather` drops a cancellation that comes together with a fault.
                raise asyncio.CancelledError
            self._desk.spending.release(call)
            lane = await self._wait_for_lane(wanted)
            if self._is_too_late():
                raise TooLate
            try:
                return await self._build_on(lane)
            except ChannelMissing:
                self.release()
                wanted = OWN
            except KeyUnavailable:
                await self._wait_for_key()
            except (Passing, StorageFailed) as fault:
                if backoff.waits >= MAX_WAITS:
                    raise
                self._tell(f"will try again. {_cause(fault)}")
                await backoff.wait()

    async def _build_on(self, lane: int) -> Plan:
        node = self._desk.node(self.entry.call)
        self._tell("simulating")
        while True:
            try:
                return await self._desk.build(self.entry, lane)
            except LedgerTooOld:
                self._tell("waiting for the first ledger after the due time")
                if node.tip.time * 1000 < self.entry.call["due"]:
                    await node.ledger_after(node.tip.ledger)

    async def _wait_for_lane(self, wanted: range) -> int:
        if self._ticket is None:
            self._ticket = Ticket(self.entry.call["due"], wanted, self._tell)
            self._desk.pool(self.entry.call).join(self._ticket)
        await self._ticket.granted.wait()
        return self._ticket.held[0]

    async def _wait_for_key(self) -> None:
        self._tell("waiting for its key, which is locked or missing")
        self._desk.spending.release(self.entry.call)
        self._desk.channel_keys.forget()
        while not self._withdrawn:
            await asyncio.sleep(KEY_POLL_S)
            with suppress(KeyUnavailable):
                await self._desk.keys.sign(self.entry.call["signer"], b"Starwheel: is this key unlocked yet?")
                return

    async def _follow(self, attempt: Attempt) -> Outcome | None:
        """Follow one transaction to its end. None means that the call needs, and may have, another."""
        entry, desk = self.entry, self._desk
        reloaded, self._reloaded = self._reloaded, False
        if reloaded:
            self._tell("resuming from the journal")
        elif entry.sent_at is None and not self._withdrawn:
            entry.sent_at = int(desk.clock())
        follower = Follower(desk.node(entry.call), attempt, self._may_send, self._tell)
        state = await follower.follow(reloaded)
        landed = follower.landed
        if state is State.SUCCEEDED and attempt.final and entry.call["kind"] == "invoke":
            await self._recover_spec()

        # From here on nothing waits, so the journal never sees the attempt gone but its result missing.
        self._account_for(attempt, state, landed)
        if landed:
            entry.hash, entry.ledger = follower.hash, landed.ledger
        if state is State.UNKNOWN:
            return self._unknown(attempt, follower.wrong_network)
        if landed is None:
            return self._after_miss(follower.refusal)
        return self._after_success(attempt, landed) if landed.succeeded else self._after_failure(landed)

    def _may_send(self) -> bool:
        return not self._withdrawn and self._edited is None and not self._is_too_late()

    def _is_too_late(self) -> bool:
        return "start_by" in self.entry.call and self._desk.clock() > self.entry.call["start_by"]

    def _account_for(self, attempt: Attempt, state: State, landed: Landed | None) -> None:
        entry, spending = self.entry, self._desk.spending
        entry.attempt = None
        spending.release(entry.call)
        if landed:
            fee = landed.result.fee if landed.result else attempt.fee
            entry.fee += fee
            spending.charge(entry.call, fee)
        elif state is State.UNKNOWN:
            spending.charge(entry.call, attempt.fee)

    def _after_success(self, attempt: Attempt, landed: Landed) -> Outcome | None:
        if not attempt.final:
            self.entry.steps += 1
            if self.entry.steps < MAX_STEPS:
                return None
            return self._outcome("failed", f"The call still needed preparing after {MAX_STEPS} transactions.")
        outcome = self._outcome("succeeded")
        if self.entry.call["kind"] != "invoke":
            outcome["value"] = attempt.value
        elif self._spec and landed.value:
            with suppress(*UNREADABLE):
                outcome["value"] = self._spec.decode_result(self.entry.call["function"], landed.value)
        return outcome

    def _after_failure(self, landed: Landed) -> Outcome | None:
        self.entry.failures += 1
        code = landed.result.code if landed.result else "an unreadable result"
        if code.endswith(_STALE_SIMULATION) and self.entry.failures < MAX_FAILURES and not self._withdrawn:
            return None
        return self._outcome("failed", f"The transaction failed in ledger {landed.ledger} with {code}.")

    def _after_miss(self, refusal: str | None) -> Outcome | None:
        self.entry.misses += 1
        if self._withdrawn:
            return None
        if refusal in _NEEDS_A_PERSON:
            return self._outcome("failed", f"The network refused: {_NEEDS_A_PERSON[refusal]} ({refusal}).")
        if self.entry.misses < MAX_MISSES:
            return None
        last = f" The last was refused with {refusal}." if refusal else ""
        return self._outcome("failed", f"The network took none of {MAX_MISSES} transactions in time.{last}")

    async def _recover_spec(self) -> None:
        """After a reload the spec is needed again, but a success does not wait long for its value."""
        call, backoff = self.entry.call, Backoff()
        while self._spec is None and backoff.waits < 4:
            try:
                self._spec = await self._desk.specs.of(self._desk.node(call), call["contract"])
            except UNREADABLE:
                await backoff.wait()

    def _unknown(self, attempt: Attempt, error: Exception | None) -> Outcome:
        reason = _cause(error) if error else "The RPC server no longer keeps the ledgers that it could be in."
        outcome = self._outcome("unknown", f"The transaction may have landed. {reason}")
        outcome["hash"] = attempt.hashes[0]
        outcome.pop("ledger", None)
        if isinstance(error, WrongNetwork):
            outcome["wrong_network"] = True
        return outcome

    def _explain(self, error: Exception) -> Outcome:
        if attempt := self.entry.attempt:
            self._account_for(attempt, State.UNKNOWN, None)
            return self._unknown(attempt, error)
        if isinstance(error, TooLate):
            return self._outcome("withdrawn", "It could not be sent in time, and its job does not run late.")
        outcome = self._outcome("failed", _cause(error))
        if isinstance(error, ContractRefused) and error.code is not None:
            outcome["code"] = error.code
        if isinstance(error, WrongNetwork):
            outcome["wrong_network"] = True
        return outcome

    def _outcome(self, status: Status, cause: str = "") -> Outcome:
        entry = self.entry
        outcome: Outcome = {"status": status, "fee": entry.fee}
        if entry.hash:
            outcome["hash"], outcome["ledger"] = entry.hash, entry.ledger
        if entry.sent_at is not None:
            outcome["sent_at"] = entry.sent_at
        if cause:
            outcome["cause"] = cause
        return outcome

    async def _store_outcome(self) -> None:
        backoff = Backoff()
        while True:
            try:
                await self._desk.save(self.entry)
                return
            except StorageFailed as fault:
                # An older record would be resumed after a reload, and could contradict this outcome.
                if self.entry.call["id"] not in self._desk.journal:
                    return
                self._tell(f"finished. {_cause(fault)}")
                await backoff.wait()

    def _tell(self, stage: str) -> None:
        if stage != self._stage:
            self._stage = stage
            progress: Progress = {"id": self.entry.call["id"], "stage": stage}
            if self.entry.attempt:
                progress["hash"] = self.entry.attempt.hashes[0]
            self._report(progress)


def _cause(error: Exception) -> str:
    if isinstance(error, StorageFailed):
        return f"The journal could not be written: {error}"
    # Only our own messages are known to be free of URLs.
    return (
        str(error) if isinstance(error, Refused) else f"Starwheel met an unexpected {type(error).__name__}."
    )

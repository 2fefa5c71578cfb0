"""What a call says of itself: how far it has come, and what it waits for."""

from collections.abc import Callable

from starwheel.model.call import Progress
from starwheel.model.reasons import Fault, Reason, Stage
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.submission.account_queue import Ticket
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Entry

#: A node accepts what no ledger will take, so only a landing shows that one of these is gone.
_UNTIL_LANDED = (Fault.NEVER_TAKEN, Fault.CANNOT_PAY, Fault.OUTBID)


class Standing:
    """A cause is kept through every further try, until the network has heard of the call."""

    def __init__(self, context: Context, entry: Entry, report: Callable[[Progress], None]) -> None:
        self.waited_for: Reason | None = None  # The latest cause, even if it is gone.
        self._context = context
        self._entry = entry
        self._report = report
        self._stage = Stage.SIMULATING()
        self._cause: Reason | None = None
        self._untaken: Reason | None = None
        self._ahead: Reason | None = None  # What the calls ahead of it in the queue wait for.
        self._ticket: Ticket | None = None  # While it holds an account.
        self._said: Progress | None = None

    @property
    def is_untaken(self) -> bool:
        return self._untaken is not None

    def reach(self, stage: Reason) -> None:
        self._stage = stage
        self._say()

    def queue(self, stage: Reason, ahead: Reason | None) -> None:
        self._ahead = ahead
        self.reach(stage)

    def hold(self, ticket: Ticket) -> None:
        """The call has its account, and with it the trouble of whoever had that last."""
        self._ticket = ticket
        ahead, self._ahead = self._ahead, None
        if ahead:
            self.wait(ahead)
        self._expect_answers()

    def let_go(self) -> None:
        self._ticket = None
        self._expect_answers()

    def wait(self, cause: Reason, stage: Reason | None = None) -> None:
        if cause.code in _UNTIL_LANDED:
            self._untaken = cause
        self._set_cause(cause)
        self.reach(stage or self._stage)

    def stumble(self, stage: Stage, cause: Reason, backoff: Backoff) -> None:
        if backoff.is_lasting:
            self.wait(cause, stage(because=cause))
        else:
            self.reach(stage(because=cause))

    def go_on(self, landed: bool = False) -> None:
        if landed:
            self._untaken = None
        self._set_cause(self._untaken)
        self._say()

    def _set_cause(self, cause: Reason | None) -> None:
        self._cause = cause
        if self._ticket:
            self._context.queue(self._entry.order).mark(self._ticket, stuck_for=cause)
            self._expect_answers()

    def _expect_answers(self) -> None:
        """A request into a black hole takes half a minute to fail, which is too long to say nothing."""
        if self._ticket and not self._ticket.stuck_for:
            self._context.patrol.add(self._check_silence)
        else:
            self._context.patrol.discard(self._check_silence)

    def _check_silence(self) -> None:
        if self._context.node(self._entry.order.network).rpc.is_silent():
            self.wait(Fault.RPC_SILENT())

    def _say(self) -> None:
        attempt, cause = self._entry.attempt, self._cause or self._ahead
        self.waited_for = cause or self.waited_for
        progress = Progress(self._entry.order.id, self._stage, attempt.hashes[0] if attempt else "", cause)
        if progress != self._said and not self._context.tasks.closed:
            self._said = progress
            self._report(progress)

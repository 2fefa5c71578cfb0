"""What the end of a transaction, or an error, means for its call.

Each `after_` function counts the transaction in the entry. None means that the call may have another.
"""

from dataclasses import replace

from starwheel.errors import Refused, StorageFailed
from starwheel.model.call import Outcome, Status
from starwheel.model.reasons import Fault, Reason, reason_of
from starwheel.soroban.errors import ContractRefused, NotApproved
from starwheel.soroban.rpc.replies import Landed
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.transactions.nonce import NonceForgotten, NonceUsed
from starwheel.soroban.transactions.planners import Result

MAX_FAILURES = 3  # Transactions that land and fail. Each costs a fee.
MAX_MISSES = 5  # Transactions that never land, before the call waits or fails.

_OVERRUN = ("_RESOURCE_LIMIT_EXCEEDED", "_INSUFFICIENT_REFUNDABLE_FEE")
#: The state moved between simulation and ledger. A contract's own refusal also lands as TRAPPED, and the
#: next simulation then names it without another fee.
_STALE_SIMULATION = ("_TRAPPED", "_ENTRY_ARCHIVED", *_OVERRUN)
_NEEDS_A_PERSON = {
    "txBAD_AUTH": Fault.SIGNATURE_TOO_WEAK,
    "opBAD_AUTH": Fault.SIGNATURE_TOO_WEAK,
    "txMALFORMED": Fault.MALFORMED,
    "txFROZEN_KEY_ACCESSED": Fault.ENTRY_FROZEN,
}
#: These speak of the network or of the account as they are now, and not of the transaction.
_PASSING_REFUSALS = (
    *(None, "txINSUFFICIENT_FEE", "txTOO_EARLY", "txTOO_LATE", "txINTERNAL_ERROR"),
    *("txBAD_SEQ", "txNO_ACCOUNT", "txINSUFFICIENT_BALANCE"),
)
_PASSING_LIMITS = (Fault.FEE_OVER_BUDGET, Fault.FEE_OVER_FUNDS, Fault.NO_ACCOUNT, Fault.OVER_CAP)


def is_passing_limit(entry: Entry, cause: Reason) -> bool:
    """A ceiling that failed transactions have eaten is not one: raising it would pay for more of them."""
    return cause.code in _PASSING_LIMITS or (cause.code is Fault.FEE_OVER_CEILING and not entry.failures)


def after_step(entry: Entry, attempt: Attempt, max_steps: int) -> Outcome | None:
    """A transaction succeeded that only prepares for the call's last."""
    entry.steps += 1
    entry.memo = attempt.memo
    if entry.steps < max_steps:
        return None
    return _outcome(entry, "failed", Fault.TOO_MANY_STEPS(count=max_steps))


def after_failure(entry: Entry, landed: Landed, withdrawn: bool) -> Outcome | None:
    entry.failures += 1
    result = landed.result.code if landed.result else "an unreadable result"
    entry.overruns += result.endswith(_OVERRUN)
    if needs_a_person := why_hopeless(result):
        return _outcome(entry, "failed", needs_a_person)
    if result.endswith(_STALE_SIMULATION) and entry.failures < MAX_FAILURES and not withdrawn:
        return None
    return _outcome(entry, "failed", Fault.FAILED_IN_LEDGER(ledger=landed.ledger, result=result))


def after_miss(entry: Entry, refusal: str | None, withdrawn: bool) -> Outcome | None:
    entry.misses += 1
    if withdrawn:
        return None
    if needs_a_person := why_hopeless(refusal):
        return _outcome(entry, "failed", needs_a_person)
    if refusal in _PASSING_REFUSALS or entry.misses < MAX_MISSES:
        return None
    return _outcome(entry, "failed", why_untaken(entry, refusal))


def why_hopeless(result: str | None) -> Reason | None:
    return _NEEDS_A_PERSON[result](result=result) if result in _NEEDS_A_PERSON else None


def why_untaken(entry: Entry, refusal: str | None) -> Reason | None:
    """After a miss, what keeps the call out of the ledger, unless that may still be chance."""
    if refusal == "txINSUFFICIENT_BALANCE":
        return Fault.CANNOT_PAY(result=refusal)
    if entry.misses < MAX_MISSES:
        return None
    last = Fault.LAST_REFUSED(result=refusal) if refusal else None
    return Fault.NEVER_TAKEN(because=last, count=entry.misses)


def succeeded(entry: Entry, result: Result) -> Outcome:
    return replace(_outcome(entry, "succeeded"), value=result.value, has_value=result.known)


def by_nonce(entry: Entry, finding: NonceUsed | NonceForgotten) -> Outcome:
    if isinstance(finding, NonceForgotten):
        return unproven(entry, Fault.NONCE_FORGOTTEN())
    return Outcome("succeeded", entry.fee, sent_at=entry.sent_at, cause=Fault.DONE_ELSEWHERE())


def unproven(entry: Entry, because: Reason) -> Outcome:
    return _outcome(entry, "unknown", Fault.MAY_HAVE_LANDED(because=because))


def withdrawn(entry: Entry, cause: Reason | None = None) -> Outcome:
    return _outcome(entry, "withdrawn", cause)


def failed(entry: Entry, error: Exception) -> Outcome:
    """Only for a call with no transaction out."""
    code = error.code if isinstance(error, ContractRefused) else None
    asked = error.asked if isinstance(error, NotApproved) else []
    return replace(_outcome(entry, "failed", cause_of(error)), code=code, asked=asked)


def unknown(entry: Entry, attempt: Attempt, error: Exception | None) -> Outcome:
    cause = Fault.MAY_HAVE_LANDED(because=cause_of(error) if error else Fault.HISTORY_GONE())
    return replace(_outcome(entry, "unknown", cause), hash=attempt.hashes[0], ledger=None)


def cause_of(error: Exception) -> Reason:
    if isinstance(error, StorageFailed):
        return Fault.JOURNAL_UNWRITABLE(error=str(error))
    # Only our own messages are known to be free of URLs.
    return reason_of(error) if isinstance(error, Refused) else Fault.UNEXPECTED(error=type(error).__name__)


def _outcome(entry: Entry, status: Status, cause: Reason | None = None) -> Outcome:
    ledger = entry.ledger if entry.hash else None
    return Outcome(status, entry.fee, entry.hash or "", ledger, entry.sent_at, cause=cause)

"""Whether a transaction may enter a ledger. The checks, and their order, follow stellar-core's."""

from stellar_sdk import xdr

from starwheel.host.sandbox import classic
from starwheel.host.sandbox.draft import load_account, spendable
from starwheel.host.sandbox.resources import has_lifetime, is_persistent, priced, resource_problem
from starwheel.host.sandbox.results import MALFORMED, SUCCESS, Code, Outcome, Verdict
from starwheel.host.sandbox.settings import Settings
from starwheel.host.sandbox.store import Entries, Ledger
from starwheel.host.sandbox.transaction import SOROBAN_OPERATIONS, Transaction


def refusal(
    transaction: Transaction, settings: Settings, entries: Entries, ledger: Ledger, latest_close: float
) -> Verdict | None:
    """Why the transaction cannot be in `ledger`, which closes between its close time and `latest_close`."""
    return (
        _check_bump(transaction, entries)
        or _check_form(transaction, settings)
        or _check_bounds(transaction, ledger, latest_close)
        or _check_bid(transaction)
        or check_source(transaction, entries, ledger)
        or _check_signatures_and_operations(transaction, settings)
    )


def can_pay(entries: Entries, payer: xdr.AccountID, fees: int) -> bool:
    account = load_account(entries, payer)
    return account is not None and spendable(account) >= fees


def _check_bump(transaction: Transaction, entries: Entries) -> Verdict | None:
    if not transaction.bump:
        return None
    if transaction.fee < 0:
        return Verdict(Code.txMALFORMED, outer=True)
    # A bump may not bid less per operation than the transaction inside it.
    inner_bid = transaction.body.fee.uint32 - transaction.resource_fee
    operations = transaction.billed_operations
    needed = max(transaction.inclusion_fee(), priced(inner_bid, operations, per=operations - 1))
    if transaction.inclusion_bid < needed:
        return Verdict(Code.txINSUFFICIENT_FEE, outer=True, fee=transaction.resource_fee + needed)
    if not load_account(entries, transaction.payer):
        return Verdict(Code.txNO_ACCOUNT, outer=True)
    if not transaction.bump_signatures.signers:
        return Verdict(Code.txBAD_AUTH, outer=True)
    if transaction.bump_signatures.has_extra:
        return Verdict(Code.txBAD_AUTH_EXTRA, outer=True)
    return None


def _check_form(transaction: Transaction, settings: Settings) -> Verdict | None:
    body, operations = transaction.body, transaction.operations
    if not operations:
        return Verdict(Code.txMISSING_OPERATION)
    more = body.cond.v2
    if more and (more.min_seq_age.duration.uint64 or more.min_seq_ledger_gap.uint32 or more.extra_signers):
        return Verdict(Code.txNOT_SUPPORTED, reason="the sandbox has no sequence age, gap or extra signers")
    is_soroban = any(operation.body.type in SOROBAN_OPERATIONS for operation in operations)
    if is_soroban != bool(transaction.soroban) or (is_soroban and len(operations) > 1):
        return Verdict(Code.txMALFORMED, reason="a Soroban transaction is one operation and its resources")
    if not is_soroban:
        return None
    sources = [body.source_account, operations[0].source_account]
    is_tagged = body.memo.type != xdr.MemoType.MEMO_NONE or any(each and each.med25519 for each in sources)
    if is_tagged and operations[0].body.invoke_host_function_op:
        return Verdict(Code.txSOROBAN_INVALID, reason="a contract call takes no memo and no muxed source")
    if problem := resource_problem(transaction, settings):
        return Verdict(Code.txSOROBAN_INVALID, reason=problem)
    return None


def _check_bounds(transaction: Transaction, ledger: Ledger, latest_close: float) -> Verdict | None:
    more = transaction.body.cond.v2
    times = more.time_bounds if more else transaction.body.cond.time_bounds
    ledgers = more.ledger_bounds if more else None
    if (times and times.min_time.time_point.uint64 > ledger.close_time) or (
        ledgers and ledgers.min_ledger.uint32 > ledger.sequence
    ):
        return Verdict(Code.txTOO_EARLY)
    # An upper bound of 0 is no bound.
    if (times and 0 < times.max_time.time_point.uint64 < latest_close) or (
        ledgers and 0 < ledgers.max_ledger.uint32 <= ledger.sequence
    ):
        return Verdict(Code.txTOO_LATE)
    return None


def _check_bid(transaction: Transaction) -> Verdict | None:
    is_low = transaction.inclusion_bid < transaction.inclusion_fee()
    return Verdict(Code.txINSUFFICIENT_FEE) if is_low else None


def check_source(transaction: Transaction, entries: Entries, ledger: Ledger) -> Verdict | None:
    account = load_account(entries, transaction.source)
    if not account:
        return Verdict(Code.txNO_ACCOUNT)
    more = transaction.body.cond.v2
    lowest = more.min_seq_num.sequence_number.int64 if more and more.min_seq_num else transaction.sequence - 1
    follows = lowest <= account.seq_num.sequence_number.int64 < transaction.sequence
    # The ledger's starting number belongs to the accounts that it creates.
    return None if follows and transaction.sequence != ledger.sequence << 32 else Verdict(Code.txBAD_SEQ)


def _check_signatures_and_operations(transaction: Transaction, settings: Settings) -> Verdict | None:
    if transaction.source not in transaction.signatures.signers:
        return Verdict(Code.txBAD_AUTH)
    outcomes = [_check_operation(transaction, operation, settings) for operation in transaction.operations]
    if any(outcome.code != "SUCCESS" for outcome in outcomes):
        return Verdict(Code.txFAILED, outcomes)
    return Verdict(Code.txBAD_AUTH_EXTRA) if transaction.signatures.has_extra else None


def _check_operation(transaction: Transaction, operation: xdr.Operation, settings: Settings) -> Outcome:
    source = transaction.source_of(operation)
    if source not in transaction.signatures.signers:
        return Outcome("opBAD_AUTH")
    if not transaction.soroban:
        return classic.check(operation.body, source)
    footprint = transaction.soroban.resources.footprint
    is_sound = True
    if extension := operation.body.extend_footprint_ttl_op:
        is_sound = not footprint.read_write and all(map(has_lifetime, footprint.read_only))
        is_sound &= extension.extend_to.uint32 < settings.max_ttl
    elif operation.body.restore_footprint_op:
        is_sound = not footprint.read_only and all(map(is_persistent, footprint.read_write))
    return SUCCESS if is_sound else MALFORMED

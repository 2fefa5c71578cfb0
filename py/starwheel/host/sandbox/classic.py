"""The classic operations that keys, channel accounts, payees and issuers need."""

from stellar_sdk import xdr

from starwheel.host.sandbox import subentries
from starwheel.host.sandbox.draft import Draft, account_key, load_account, new_account, spendable
from starwheel.host.sandbox.results import MALFORMED, SUCCESS, Outcome
from starwheel.host.sandbox.settings import MINIMUM_BALANCE
from starwheel.host.sandbox.transaction import account_of

_ISSUER_FLAGS = xdr.AccountFlags.AUTH_REQUIRED_FLAG | xdr.AccountFlags.AUTH_REVOCABLE_FLAG


def check(body: xdr.OperationBody, source: xdr.AccountID) -> Outcome:
    """What can be told without reading the ledger."""
    if creation := body.create_account_op:
        return MALFORMED if creation.starting_balance.int64 < 0 or creation.destination == source else SUCCESS
    if body.payment_op:
        return MALFORMED if body.payment_op.amount.int64 <= 0 else SUCCESS
    if body.destination:
        return MALFORMED if account_of(body.destination) == source else Outcome("SUCCESS", xdr.Int64(0))
    if (trust := body.change_trust_op) and not trust.line.liquidity_pool:
        is_sound = trust.limit.int64 >= 0 and subentries.issuer_of(trust.line) not in (None, source)
        return SUCCESS if is_sound else MALFORMED
    if data := body.manage_data_op:
        return SUCCESS if data.data_name.string64 else Outcome("INVALID_NAME")
    if (options := body.set_options_op) and _sets_only_issuer_flags(options):
        return Outcome("BAD_FLAGS") if _bits(options.set_flags) & _bits(options.clear_flags) else SUCCESS
    return Outcome("opNOT_SUPPORTED")


def apply(body: xdr.OperationBody, source_id: xdr.AccountID, draft: Draft) -> Outcome:
    """Run an operation that passed `check`. No balance can overflow: there are too few lumens."""
    source = load_account(draft, source_id)
    if not source:
        return Outcome("opNO_ACCOUNT")
    if body.create_account_op:
        return _create(body.create_account_op, source, draft)
    if body.payment_op:
        return _pay(body.payment_op, source, draft)
    if body.change_trust_op:
        return subentries.change_trust(body.change_trust_op, source, draft)
    if body.manage_data_op:
        return subentries.manage_data(body.manage_data_op, source, draft)
    if options := body.set_options_op:
        source.flags = xdr.Uint32(
            source.flags.uint32 & ~_bits(options.clear_flags) | _bits(options.set_flags)
        )
        draft.save(source)
        return SUCCESS
    assert body.destination
    return _merge(account_of(body.destination), source, draft)


def credit(draft: Draft, account_id: xdr.AccountID, amount: int) -> None:
    if account := load_account(draft, account_id):
        account.balance = xdr.Int64(account.balance.int64 + amount)
        draft.save(account)


def _sets_only_issuer_flags(options: xdr.SetOptionsOp) -> bool:
    given = {name for name, value in vars(options).items() if value is not None}
    flags = _bits(options.set_flags) | _bits(options.clear_flags)
    return given <= {"set_flags", "clear_flags"} and not flags & ~_ISSUER_FLAGS


def _bits(flags: xdr.Uint32 | None) -> int:
    return flags.uint32 if flags else 0


def _create(creation: xdr.CreateAccountOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    amount = creation.starting_balance.int64
    if load_account(draft, creation.destination):
        return Outcome("ALREADY_EXIST")
    if amount < MINIMUM_BALANCE:
        return Outcome("LOW_RESERVE")
    if amount > spendable(source):
        return Outcome("UNDERFUNDED")
    credit(draft, source.account_id, -amount)
    draft.save(new_account(creation.destination, amount, draft.sequence))
    return SUCCESS


def _pay(payment: xdr.PaymentOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    amount, destination = payment.amount.int64, account_of(payment.destination)
    if not load_account(draft, destination):
        return Outcome("NO_DESTINATION")
    if subentries.issuer_of(payment.asset):
        return subentries.pay(payment.asset, source.account_id, destination, amount, draft)
    if destination == source.account_id:
        return SUCCESS
    if amount > spendable(source):
        return Outcome("UNDERFUNDED")
    credit(draft, source.account_id, -amount)
    credit(draft, destination, amount)
    return SUCCESS


def _merge(destination: xdr.AccountID, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    if not load_account(draft, destination):
        return Outcome("NO_ACCOUNT")
    if source.num_sub_entries.uint32:
        return Outcome("HAS_SUB_ENTRIES")
    # Created again, the account could otherwise reuse a sequence number.
    if source.seq_num.sequence_number.int64 >= draft.sequence << 32:
        return Outcome("SEQNUM_TOO_FAR")
    credit(draft, destination, source.balance.int64)
    draft.remove(account_key(source.account_id))
    return Outcome("SUCCESS", source.balance)

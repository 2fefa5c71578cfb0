"""The classic operations that keys and channel accounts need: create, pay in lumens, and merge."""

from stellar_sdk import xdr

from starwheel.host.sandbox.draft import Draft, account_key, load_account, new_account
from starwheel.host.sandbox.results import MALFORMED, SUCCESS, Outcome
from starwheel.host.sandbox.settings import MINIMUM_BALANCE
from starwheel.host.sandbox.transaction import account_of


def check(body: xdr.OperationBody, source: xdr.AccountID) -> Outcome:
    """What can be told without reading the ledger."""
    if creation := body.create_account_op:
        return MALFORMED if creation.starting_balance.int64 < 0 or creation.destination == source else SUCCESS
    if body.payment_op and body.payment_op.asset.type == xdr.AssetType.ASSET_TYPE_NATIVE:
        return MALFORMED if body.payment_op.amount.int64 <= 0 else SUCCESS
    if body.destination:
        return MALFORMED if account_of(body.destination) == source else Outcome("SUCCESS", xdr.Int64(0))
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
    assert body.destination
    return _merge(account_of(body.destination), source, draft)


def credit(draft: Draft, account_id: xdr.AccountID, amount: int) -> None:
    if account := load_account(draft, account_id):
        account.balance = xdr.Int64(account.balance.int64 + amount)
        draft.save(account)


def _create(creation: xdr.CreateAccountOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    amount = creation.starting_balance.int64
    if load_account(draft, creation.destination):
        return Outcome("ALREADY_EXIST")
    if amount < MINIMUM_BALANCE:
        return Outcome("LOW_RESERVE")
    if source.balance.int64 - amount < MINIMUM_BALANCE:
        return Outcome("UNDERFUNDED")
    credit(draft, source.account_id, -amount)
    draft.save(new_account(creation.destination, amount, draft.sequence))
    return SUCCESS


def _pay(payment: xdr.PaymentOp, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    amount, destination = payment.amount.int64, account_of(payment.destination)
    if destination == source.account_id:
        return SUCCESS
    if not load_account(draft, destination):
        return Outcome("NO_DESTINATION")
    if source.balance.int64 - amount < MINIMUM_BALANCE:
        return Outcome("UNDERFUNDED")
    credit(draft, source.account_id, -amount)
    credit(draft, destination, amount)
    return SUCCESS


def _merge(destination: xdr.AccountID, source: xdr.AccountEntry, draft: Draft) -> Outcome:
    if not load_account(draft, destination):
        return Outcome("NO_ACCOUNT")
    # Created again, the account could otherwise reuse a sequence number.
    if source.seq_num.sequence_number.int64 >= draft.sequence << 32:
        return Outcome("SEQNUM_TOO_FAR")
    credit(draft, destination, source.balance.int64)
    draft.remove(account_key(source.account_id))
    return Outcome("SUCCESS", source.balance)

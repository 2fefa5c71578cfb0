"""What a call has held of its key's daily limits is charged, or given back."""

from starwheel.soroban.rpc.replies import Landed
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.journal import Attempt, Entry
from starwheel.soroban.submission.life import State


def account_for(
    context: Context, entry: Entry, attempt: Attempt, state: State, landed: Landed | None
) -> None:
    spending = context.spending
    entry.attempt = None
    spending.release(entry.order)
    if landed:
        fee = landed.result.fee if landed.result else attempt.fee
        entry.fee += fee
        spending.charge(entry.order, fee)
    elif state is State.UNKNOWN:
        spending.charge(entry.order, attempt.fee)


def release_tokens(context: Context, entry: Entry) -> None:
    """Unless a signature of this call is out, with which anyone could still make it."""
    if not entry.shown:
        entry.spends = {}
        context.spending.release_tokens(entry.order)

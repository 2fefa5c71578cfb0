"""What a job, a call or a run comes to in whole tokens, for the page, the log and the command line."""

from functools import lru_cache

from starwheel.model.actions import Action, Invoke, Payout
from starwheel.model.definition import Definition
from starwheel.model.payments import token_named_by, units_in
from starwheel.model.reasons import Paying, Reason
from starwheel.model.run import Run
from starwheel.model.settings import Settings
from starwheel.model.tokens import Token
from starwheel.model.words import counted


def token_of(job: Definition, settings: Settings) -> Token | None:
    """That of its amounts, if it has any and that is known."""
    name = token_named_by(job.action)
    return settings.token(job.payer.network, name) if name else None


def comes_to(action: Action, token: Token | None) -> str:
    """As in "1,250.50 USDC", or nothing if that is not known."""
    if token and isinstance(action, Payout):
        return token.shown(token.floored(action.total))
    units = units_in(action.args.get("amount")) if isinstance(action, Invoke) else None
    return token.shown(units) if token and units is not None else ""


def deed(action: Action, token: Token | None) -> str:
    """Its summary, with its amount near the start, where a narrow cell does not cut it off."""
    if isinstance(action, Payout):
        return _payout(action, token)
    amount = comes_to(action, token)
    return f"{action.columns().function} {amount}" if amount else action.summary()


@lru_cache(maxsize=64)  # A table asks at every frame, and counting takes a pass over the list.
def _payout(action: Payout, token: Token | None) -> str:
    return f"pay {comes_to(action, token)} to {counted(action.count, 'payee')}" if token else action.summary()


def calls_per_run(action: Action) -> int:
    return action.count if isinstance(action, Payout) else 1


def payees_paid(run: Run) -> str:
    """As in "23 of 25", for a payout's run that has paid some and not all."""
    paid = run.tally.paid if run.tally and run.listed_in is not None else None
    return f"{paid.paid:,} of {paid.payees:,}" if paid and 0 < paid.paid < paid.payees else ""


def amount_paid(run: Run) -> str:
    """As in "250 USDC", or "230 USDC of 250 USDC". Nothing if it made no payments."""
    if not (paid := run.tally.paid if run.tally else None):
        return ""
    total = paid.token.shown(paid.total)
    return total if paid.units == paid.total else f"{paid.token.shown(paid.units)} of {total}"


def account_of(run: Run) -> tuple[str, Reason | None]:
    """A sentence on what an ended run has paid, if it was to pay, and what its cause adds to that."""
    paid, cause = run.tally.paid if run.tally else None, run.cause
    if paid is None or run.state == "running":
        return "", cause
    total = paid.token.shown(paid.total)
    if cause and cause.code is Paying.PARTLY_PAID:
        return f"Paid {paid.paid:,} of {paid.payees:,}: {amount_paid(run)}.", cause.because
    if run.unresolved:
        return f"It was to pay {total}.", cause
    if not paid.paid:
        return f"Did not pay {total}.", cause
    whom = f" to {paid.paid:,} payees" if run.listed_in is not None and paid.paid > 1 else ""
    return f"Paid {amount_paid(run)}{whom}.", cause

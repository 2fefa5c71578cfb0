"""A list of payees as the treasurer reads it: a line for each, and what a job or a call pays."""

from collections.abc import Sequence
from typing import NamedTuple

from starwheel.model.actions import Action, Invoke, Payout
from starwheel.model.call import Call
from starwheel.model.mending import payee_of
from starwheel.model.payees import Payee, total_of
from starwheel.model.payments import payment_in, token_named_by, units_in
from starwheel.model.settings import Settings
from starwheel.model.tokens import MAX_DECIMALS, Token
from starwheel.model.words import counted, shortened
from starwheel.ui.model.status import Status, Tone
from starwheel.ui.model.words import said
from starwheel.ui.pacing import paced

_SUMMED_AT_ONCE = 100


class Note(NamedTuple):
    text: str
    tone: Tone | None = None  # With one, it stands out.
    gravity: float = 0  # As that of an amount which is so many times off.


class Line(NamedTuple):
    payee: Payee
    status: Status | None = None
    notes: Sequence[Note] = ()
    key: str = ""  # The value of its buttons.
    hash: str = ""

    @property
    def needs_a_look(self) -> bool:
        troubled = self.status is not None and self.status.tone in ("warn", "bad", "unknown")
        return troubled or any(note.tone for note in self.notes)

    def matches(self, words: Sequence[str]) -> bool:
        said = (*(self.status or ("", "", ""))[::2], *(note.text for note in self.notes))
        text = " ".join((*self.payee, *said, self.hash)).casefold()
        return all(word in text for word in words)


def name_of(payee: Payee) -> str:
    return payee.name or payee.reference or shortened(payee.to)


def shown(amount: str, token: Token | None) -> str:
    """With every digit, even those that the token does not have."""
    exact = Token("", token.symbol if token else "", MAX_DECIMALS)
    return exact.shown(exact.floored(amount)).rstrip()


async def total_in(payees: Sequence[Payee]) -> str:
    starts = paced(range(0, len(payees), _SUMMED_AT_ONCE))
    return total_of([Payee("", total_of(payees[at : at + _SUMMED_AT_ONCE])) async for at in starts])


def what_it_pays(action: Action, settings: Settings, network: str) -> str:
    """In whole tokens. Nothing if it names no amount of a token that is known."""
    token = settings.token(network, name) if (name := token_named_by(action)) else None
    if isinstance(action, Payout):
        total = shown(action.total, token) + ("" if token else f" of {shortened(action.token)}")
        source = f", from {shortened(action.source)}" if action.source else ""
        return f"{total} to {counted(action.count, 'payee')}{source}"
    if not (token and isinstance(action, Invoke)) or (units := units_in(action.args.get("amount"))) is None:
        return ""
    payment = payment_in(action, settings, network)
    return token.shown(units) + (f" to {shortened(payment.to)}" if payment else "")


def status_of(call: Call, *, under_way: bool) -> Status:
    """Of one payment. `under_way` is said of its run."""
    cause = said(call.outcome.cause) if call.outcome else ""
    if call.status is None:
        waits = call.waits_for
        return Status("Waiting", "warn", said(waits)) if waits else Status("Paying", "busy", said(call.stage))
    if call.status == "succeeded":
        return Status("Paid", "ok", cause)
    if call.status == "unknown":
        return Status("Unknown", "unknown", cause)
    if call.is_off_the_list:
        return Status("Removed", "off", cause)
    if call.is_unreached:
        return Status("To come", "paused") if under_way else Status("Unpaid", "bad", "The run ended first.")
    return Status("Unpaid", "bad", cause)


def line_of(call: Call, *, under_way: bool) -> Line:
    return Line(payee_of(call), status_of(call, under_way=under_way), key=str(call.id), hash=call.hash)

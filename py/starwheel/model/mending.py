"""Which rows of a payout's list a run still has to pay, when that list may have changed since it began.

A row is known by its step. But the row of someone who was paid may have been edited too, and must not pass
for a new one. So what is left on both sides is paired by whatever still tells who it is.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from starwheel.model.call import Call
from starwheel.model.payees import Payee

_Trait = Callable[[Payee], str]


@dataclass(slots=True)
class Mending:
    unpaid: list[tuple[Payee, Call | None]] = field(
        default_factory=list
    )  # Each with the call that it takes over.
    dropped: list[Call] = field(default_factory=list)  # Unpaid, and no longer on the list.

    @property
    def added(self) -> int:
        return sum(call is None for _, call in self.unpaid)


def payee_of(call: Call) -> Payee:
    assert call.payment
    payment = call.payment
    return Payee(payment.to, payment.token.whole(payment.units), payment.name, payment.reference)


def mend(calls: Sequence[Call], payees: Sequence[Payee]) -> Mending:
    gone = {call.id.step: call for call in calls}
    paired = {payee: gone.pop(payee.step) for payee in payees if payee.step in gone}
    if gone:
        recorded = [payee_of(call) for call in calls]
        _pair(paired, gone, payees, lambda payee: payee.to)
        _pair(paired, gone, payees, _if_unique(recorded, lambda payee: payee.reference))
        _pair(paired, gone, payees, _if_unique(recorded, lambda payee: payee.name.casefold()))
        if all(call.had_no_effect for call in gone.values()):  # Or the new row might be a paid one's.
            _pair(paired, gone, payees, lambda payee: payee.amount)
    rows = ((payee, paired.get(payee)) for payee in payees)
    unpaid = [(payee, call) for payee, call in rows if call is None or call.had_no_effect]
    return Mending(
        unpaid, [call for call in gone.values() if call.had_no_effect and not call.is_off_the_list]
    )


def _if_unique(recorded: list[Payee], trait: _Trait) -> _Trait:
    counts = Counter(map(trait, recorded))
    return lambda payee: trait(payee) if counts[trait(payee)] == 1 else ""


def _pair(paired: dict[Payee, Call], gone: dict[str, Call], payees: Sequence[Payee], trait: _Trait) -> None:
    alike: dict[str, list[Call]] = defaultdict(list)
    for call in gone.values():
        alike[trait(payee_of(call))].append(call)
    rows = [payee for payee in payees if payee not in paired and trait(payee)]
    # Of two invoices for one address, each goes with its own amount. Otherwise one that was paid goes first.
    for needs_amount in (True, False):
        for payee in rows:
            calls = [] if payee in paired else alike[trait(payee)]
            fitting = [call for call in calls if not needs_amount or payee_of(call).amount == payee.amount]
            if fitting:
                calls.remove(call := min(fitting, key=lambda call: call.had_no_effect))
                paired[payee] = gone.pop(call.id.step)

"""Which rows of a payout's list a run still has to pay, when that list may have changed since it began.

A row is known by its step. But the row of someone who was paid may have been edited too, and must not pass
for a new one. So what is left on both sides is paired by whatever still tells who it is.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from starwheel.model.call import Call
from starwheel.model.payees import Payee
from starwheel.strkeys import unmuxed

_Trait = Callable[[Payee], str]


@dataclass(slots=True)
class Mending:
    unpaid: list[tuple[Payee, Call | None]]  # Each with the call that it takes over.
    dropped: list[Call]  # Unpaid, and no longer on the list.
    swapped: int  # Unpaid rows that now read as a paid one did, whose own amount has changed.

    @property
    def added(self) -> int:
        return sum(call is None or call.is_off_the_list for _, call in self.unpaid)


def payee_of(call: Call) -> Payee:
    assert call.payment
    payment = call.payment
    return Payee(payment.to, payment.token.whole(payment.units), payment.name, payment.reference)


def mend(calls: Sequence[Call], payees: Sequence[Payee]) -> Mending:
    gone = {call.id.step: call for call in calls}
    paired = {payee: gone.pop(payee.step) for payee in payees if payee.step in gone}
    if gone and len(paired) < len(payees):
        _recognise(paired, gone, payees, {call: payee_of(call) for call in calls})
    rows = ((payee, paired.get(payee)) for payee in payees)
    unpaid = [(payee, call) for payee, call in rows if call is None or call.had_no_effect]
    dropped = [call for call in gone.values() if call.had_no_effect and not call.is_off_the_list]
    paid = ((payee, payee_of(call)) for payee, call in paired.items() if not call.had_no_effect)
    given_up = {(was.to, was.amount) for payee, was in paid if payee.amount != was.amount}
    return Mending(unpaid, dropped, sum((payee.to, payee.amount) in given_up for payee, _ in unpaid))


def _recognise(
    paired: dict[Payee, Call], gone: dict[str, Call], payees: Sequence[Payee], recorded: dict[Call, Payee]
) -> None:
    """The surest sign first. A name goes before a reference, which may be no more than a row's number."""
    # One that was paid is taken first, from the end.
    calls = sorted(gone.values(), key=lambda call: (call.had_no_effect, call.is_off_the_list))[::-1]

    def pair(trait: _Trait, of_call: _Trait | None = None, *, any_name: bool = False) -> None:
        # Of two invoices for one address, each goes with its own amount.
        for by_amount in (True, False):
            alike: dict[tuple[str, str], list[Call]] = defaultdict(list)
            rows = [row for row in payees if row not in paired]
            for call in (call for call in calls if rows and call.id.step in gone):
                alike[(of_call or trait)(recorded[call]), recorded[call].amount * by_amount].append(call)
            for row in rows:
                fitting = alike.get((sign, row.amount * by_amount)) if (sign := trait(row)) else None
                if fitting and (any_name or _may_be_one(row, recorded[fitting[-1]])):
                    paired[row] = gone.pop(fitting.pop().id.step)

    pair(lambda row: row.name and f"{row.to} {_name(row)}")
    pair(lambda row: row.to, any_name=True)
    pair(_if_unique(recorded.values(), lambda row: row.name and f"{_name(row)}\t{row.reference}"))
    pair(_if_unique(recorded.values(), _name))
    pair(_if_unique(recorded.values(), lambda row: row.reference))
    # An account and its M… form. Two ids in one account are two people.
    pair(lambda row: unmuxed(row.to), lambda row: row.to)
    pair(lambda row: row.to, lambda row: unmuxed(row.to))
    # An amount says little: not enough while a paid row is missing, nor for a copy of one.
    if all(call.had_no_effect for call in gone.values()):
        paid = [row for call, row in recorded.items() if not call.had_no_effect]
        accounts, names = {unmuxed(row.to) for row in paid}, {_name(row) for row in paid if row.name}
        pair(
            lambda row: "" if unmuxed(row.to) in accounts or _name(row) in names else row.amount,
            lambda row: row.amount,
        )


def _name(payee: Payee) -> str:
    return payee.name.casefold()


def _may_be_one(row: Payee, other: Payee) -> bool:
    return not (row.name and other.name) or _name(row) == _name(other)


def _if_unique(recorded: Iterable[Payee], trait: _Trait) -> _Trait:
    counts = Counter(map(trait, recorded))
    return lambda payee: trait(payee) if counts[trait(payee)] == 1 else ""

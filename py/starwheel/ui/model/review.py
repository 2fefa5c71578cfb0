"""What the check of a payout comes to: what bars saving it, what needs a second thought, and its figures."""

from collections.abc import Iterator, Sequence
from math import ceil

from starwheel.model.actions import MAX_CHANNELS
from starwheel.model.amount import lumens
from starwheel.model.payees import Payee
from starwheel.model.readings import USUAL_LEDGER_MS, Assessment
from starwheel.model.reasons import Fault, Paying, Reason
from starwheel.model.words import counted, duration
from starwheel.schedules.instants import MINUTE
from starwheel.ui.model.payroll import name_of
from starwheel.ui.model.status import Status
from starwheel.ui.model.words import moment, said

_LONG_MS = 5 * MINUTE
_MOST_NAMED = 3

#: Waiting does not mend these.
_NEVER = (
    Paying.MUXED_FROM_ALLOWANCE,
    Paying.MUXED_UNSUPPORTED,
    Paying.NEEDS_MEMO,
    Paying.IS_THE_TOKEN,
    Paying.IS_THE_ISSUER,
    Paying.IS_THE_PAYER,
)


def readiness(obstacle: Reason | None) -> Status:
    if obstacle is None:
        return Status("Can receive", "ok")
    if obstacle.code is Paying.IS_A_CONTRACT:
        return Status("To approve", "warn", said(obstacle))
    return Status("Refused" if obstacle.code in _NEVER else "Cannot receive", "bad", said(obstacle))


def contracts_to_approve(found: Assessment, payees: Sequence[Payee]) -> list[Payee]:
    return [payees[at] for at, obstacle in found.obstacles.items() if obstacle.code is Paying.IS_A_CONTRACT]


def refusal(found: Assessment, payees: Sequence[Payee]) -> str:
    """Why it cannot be saved."""
    names = [name_of(payees[at]) for at, obstacle in found.obstacles.items() if obstacle.code in _NEVER]
    return f"{counted(len(names), 'payee')} must be changed or removed: {some_of(names)}." if names else ""


def troubles(
    found: Assessment, payees: Sequence[Payee], max_fee: int, budget: int, coming: int | None, zone: str
) -> Iterator[str]:
    """What would keep someone from being paid, but may be put right in time."""
    if found.shortage:
        yield f"Nobody would be paid. {said(found.shortage, zone)}"
    if (expires := found.holding.expires) and coming and expires <= coming:
        yield f"The allowance expires before the next run, on about {moment(expires, zone)}."
    passing = (at for at, each in found.obstacles.items() if each.code not in (*_NEVER, Paying.IS_A_CONTRACT))
    if names := [name_of(payees[at]) for at in passing]:
        yield f"{counted(len(names), 'payee')} cannot receive {found.token.symbol} yet: {some_of(names)}."
    if found.offer > max_fee:
        yield f"A payment offers a fee of {lumens(found.offer)}, over the job's ceiling of {lumens(max_fee)}."
    if found.fees > budget:
        yield f"The fees are over the key's daily budget of {lumens(budget)}, so some would wait for days."


def key_needs_lumens(found: Assessment) -> bool:
    return bool(found.shortage and found.shortage.find(Fault.NO_ACCOUNT, Paying.FEES_SHORT))


def fees_of(found: Assessment, max_fee: int, budget: int) -> str:
    if not found.fees:
        return "Not known, since no payment could be tried."
    covered = found.offer <= max_fee and found.fees <= budget
    within = f", within the key's daily budget of {lumens(budget)} and the job's ceiling" * covered
    return f"About {lumens(found.fees)}{within}"


def time_for(count: int, accounts: int) -> str:
    return f"About {duration(ceil(count / accounts) * USUAL_LEDGER_MS)}, paying {accounts} at a time"


def channels_for(count: int, accounts: int) -> int:
    """How many channel accounts are worth offering, or 0."""
    wanted = min(ceil(count * USUAL_LEDGER_MS / (2 * MINUTE)), MAX_CHANNELS)
    return wanted if count / accounts * USUAL_LEDGER_MS > _LONG_MS and wanted > accounts else 0


def some_of(names: Sequence[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join([*names[:_MOST_NAMED], *[f"and {more:,} more"] * (more > 0)])

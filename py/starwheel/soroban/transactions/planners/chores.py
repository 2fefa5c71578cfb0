"""What each entry needs of a keep-alive call, in which order, and how much fits in one transaction."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from starwheel.soroban.transactions.fees import LARGEST_FEE
from starwheel.soroban.transactions.planners.coverage import Kept
from starwheel.soroban.transactions.planners.rent import Rent
from starwheel.soroban.transactions.terms import Terms

_ENVELOPE_BYTES = 1_000  # At most, besides its footprint.
_LARGEST_ESTIMATE = 0.8 * LARGEST_FEE


class Aims(NamedTuple):
    """In ledgers."""

    threshold: int
    extend_to: int
    restored_to: int  # The life that a restore gives.
    gap: float  # The longest between two runs.

    def usual_fee(self, rent: Rent) -> int:
        """At worst, one run finds an entry just above the threshold, and the next a whole gap below."""
        return rent.fee(self.extend_to - max(self.threshold - self.gap, 0))

    def restore_fee(self, rent: Rent) -> int:
        """With the extension that would have to follow."""
        following = rent.fee(self.extend_to - self.restored_to) if self.restored_to < self.threshold else 0
        return rent.restore_fee(self.restored_to) + following


@dataclass(frozen=True, slots=True)
class Chore:
    entry: Kept
    restores: bool
    extends: bool
    first_fee: int  # Its share of the next transaction that it is in. Both are estimates, or else 0.
    fee: int  # In all.
    paid: bool = True


def chores_for(entries: list[Kept], aims: Aims, rents: dict[str, Rent], extended: set[str]) -> list[Chore]:
    """The contract's own first. Then live data, which is cheaper to save, and of that what the job names."""
    chores = []
    for entry in sorted(entries, key=_rank):
        rent = rents.get(entry.key, Rent(0, 0))
        if not entry.left:
            first_fee, extends = rent.restore_fee(aims.restored_to), aims.restored_to < aims.threshold
            chores.append(Chore(entry, True, extends, first_fee, aims.restore_fee(rent)))
        # Where the threshold is the whole life, an entry is below it again one ledger later.
        elif entry.left < aims.threshold and entry.key not in extended:
            fee = rent.fee(aims.extend_to - entry.left)
            chores.append(Chore(entry, False, True, fee, fee))
    return chores


def within(chores: list[Chore], room: int) -> list[Chore]:
    """Data gets what the contract's own leave. One dear entry does not hold back the cheap ones after it."""
    judged = []
    for chore in chores:
        paid = chore.entry.is_own or chore.fee < room
        judged.append(replace(chore, paid=paid))
        room -= chore.fee if paid else 0
    return judged


def next_batch(chores: list[Chore], terms: Terms) -> list[Chore]:
    """Never empty while there is a chore to pay for. The contract's own do not share a transaction's fate."""
    batch: list[Chore] = []
    key_bytes, entry_bytes, fee = _ENVELOPE_BYTES, 0, 0
    for chore in chores:
        if not chore.paid or (batch and _kind(chore) != _kind(batch[0])):
            continue
        key_bytes += len(chore.entry.key) * 3 // 4
        entry_bytes += chore.entry.size
        fee += chore.first_fee
        fits = len(batch) < terms.footprint_entries and key_bytes <= terms.transaction_bytes
        if chore.restores:
            fits = fits and len(batch) < terms.restored_entries and entry_bytes <= terms.restored_bytes
        if batch and not (fits and fee <= _LARGEST_ESTIMATE):
            break
        batch.append(chore)
    return batch


def _rank(entry: Kept) -> tuple[bool, bool, bool, int]:
    return not entry.is_own, not (entry.is_own or entry.left), not entry.wanted.named, entry.left


def _kind(chore: Chore) -> tuple[bool, bool]:
    return chore.entry.is_own, chore.restores

"""What it costs to keep a ledger entry. It is simulated, since code's rent depends on its size in memory."""

from contextlib import suppress
from typing import NamedTuple

from starwheel.errors import Refused
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.coverage import Kept
from starwheel.soroban.transactions.planners.simulation import Simulator

_LEAST_PROBE = 100  # Ledgers. Over fewer, rounding hides the rate.
_PADDING = 1.15  # That a simulation puts on rent. It must be offered, and is not charged.


class Rent(NamedTuple):
    fixed: float
    per_ledger: float

    def fee(self, ledgers: float) -> int:
        """That an extension by so many must offer."""
        return round(self.fixed + self.per_ledger * ledgers)

    def restore_fee(self, ledgers: int) -> int:
        """A restore also reads and writes the entry, which costs about the fixed part again."""
        return self.fee(ledgers) + round(self.fixed)

    def charged(self, ledgers: float) -> int:
        return round(self.per_ledger * ledgers / _PADDING)


async def extension(simulator: Simulator, address: str, keys: list[str], to: int) -> tuple[Contents, int]:
    """The transaction, and the ledger that it was simulated on."""
    draft = Contents([envelopes.extend(address, to)], envelopes.footprint(read_only=keys))
    simulated = await simulator.simulate(draft)
    return Contents(draft.operations, simulated.data), simulated.ledger


async def restoration(simulator: Simulator, address: str, keys: list[str]) -> Contents:
    draft = Contents([envelopes.restore(address)], envelopes.footprint(read_write=keys))
    return Contents(draft.operations, (await simulator.simulate(draft)).data)


async def rents_of(
    simulator: Simulator, address: str, entries: list[Kept], ledger: int, shortest: int, longest: int
) -> dict[str, Rent]:
    """By key, of those that can be priced. A price that cannot be had must not keep an extension back.

    Data of one durability has one rate for a byte, so a single entry is tried for all.
    """
    rents: dict[str, Rent] = {}
    for parts in (("code",), ("instance", "persistent"), ("temporary",)):
        alike = [each for each in entries if each.wanted.part in parts]
        # A simulation takes an archived entry as just restored.
        sample = min(alike, key=lambda each: each.left or shortest, default=None)
        if sample is None or longest - (left := sample.left or shortest) < 2 * _LEAST_PROBE:
            continue
        with suppress(Refused):
            near, near_at = await extension(simulator, address, [sample.key], left + _LEAST_PROBE)
            far, far_at = await extension(simulator, address, [sample.key], longest)
            bought = near_at - ledger + _LEAST_PROBE
            further = max(far_at + longest - (near_at + left + _LEAST_PROBE), 1)
            per_ledger = (far.resource_fee - near.resource_fee) / further
            fixed = max(near.resource_fee - per_ledger * bought, 0)
            rents |= {each.key: Rent(fixed, per_ledger * each.size / sample.size) for each in alike}
    return rents

"""What it costs to keep a ledger entry. It is simulated, since code's rent depends on its size in memory."""

from typing import NamedTuple

from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.simulation import Simulator

_LEAST_PROBE = 100  # Ledgers. Over fewer, rounding hides the rate.


class Rent(NamedTuple):
    fixed: float
    per_ledger: float

    def fee(self, ledgers: float) -> int:
        return round(self.fixed + self.per_ledger * ledgers)


async def extension(simulator: Simulator, address: str, keys: list[str], to: int) -> tuple[Contents, int]:
    """The transaction, and the ledger up to which it keeps the entries."""
    draft = Contents([envelopes.extend(address, to)], envelopes.footprint(read_only=keys))
    simulated = await simulator.simulate(draft)
    return Contents(draft.operations, simulated.data), simulated.ledger + to


async def restoration(simulator: Simulator, address: str, keys: list[str]) -> Contents:
    draft = Contents([envelopes.restore(address)], envelopes.footprint(read_write=keys))
    return Contents(draft.operations, (await simulator.simulate(draft)).data)


async def rent_of_live(
    simulator: Simulator, address: str, key: str, ledger: int, left: int, longest: int
) -> Rent | None:
    """From two extensions beyond its present life. None if that leaves no room for them."""
    if longest - left < 2 * _LEAST_PROBE:
        return None
    near, near_until = await extension(simulator, address, [key], left + _LEAST_PROBE)
    far, far_until = await extension(simulator, address, [key], longest)
    per_ledger = (far.resource_fee - near.resource_fee) / max(far_until - near_until, 1)
    return Rent(near.resource_fee - per_ledger * (near_until - ledger - left), per_ledger)


async def rent_of_archived(simulator: Simulator, address: str, key: str, shortest: int) -> Rent:
    """A restore buys the shortest life that the network grants, and is nearly all rent."""
    return Rent(0, (await restoration(simulator, address, [key])).resource_fee / shortest)

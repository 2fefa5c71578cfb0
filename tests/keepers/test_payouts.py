"""A payout with a condition."""

import pytest

from starwheel.model.readings import Answer
from support.treasury import PAYDAY, Treasury, people
from support.world import HOUR, MINUTE, OPERATOR, SECOND, virtual


class Guarded(Treasury):
    is_open = True

    async def begin(self, payees=3):
        self.outside.read = self._read
        await self.payout(people(payees), only_if={"contract": "meter", "function": "is_open"})
        await self.until(PAYDAY - SECOND)

    async def _read(self, lookup):
        return Answer(self.is_open, 10)


@virtual
async def test_it_is_read_again_after_a_wait_for_funds():
    world = Guarded()
    world.balances[OPERATOR] = 0
    await world.begin()
    await world.run(HOUR)
    world.is_open, world.balances[OPERATOR] = False, 10**9
    await world.run(HOUR)
    assert (world.received(3), [state for _, state, _ in world.history()]) == ([0] * 3, ["not_needed"])


@pytest.mark.parametrize("write", range(1, 7))
@virtual
async def test_after_a_crash_it_goes_on_only_if_it_had_begun_to_pay_or_is_still_needed(write):
    world = Guarded()
    await world.begin(payees=101)  # Its list takes more than one write.
    world.crash_at_write = world.writes + write, True
    await world.run(MINUTE)
    assert world.page.dead
    world.is_open = False
    has_begun = any("not_reached" not in text.lower() for text in world.tables["calls"].values())
    await world.load()
    await world.run(HOUR)
    [(_, state, _)] = world.history()
    paid = sum(map(bool, world.received(101)))
    assert (state, paid) == (("succeeded", 101) if has_begun else ("not_needed", 0))

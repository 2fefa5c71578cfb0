"""A treasurer who mends, stops and retries among crashes and outages. One seed drives both."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from starwheel import Refused
from starwheel.api.commands import Retry
from starwheel.model import mending
from starwheel.model.ids import Due, RunId
from support.treasury import PAYDAY, ServiceTreasury, Treasury, address, payee
from support.virtual import run_virtual
from support.world import HOUR, MINUTE, OPERATOR, SECOND

PEOPLE, PAYDAYS = 8, 6


class Simulation:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.world = world = ServiceTreasury() if seed % 2 else Treasury()
        self.rows = [payee(number, reference=f"S-{number}") for number in range(PEOPLE)]
        self.owners = {row["to"]: row["name"] for row in self.rows}
        self.paid = Counter()  # By payday and person, whatever their address.
        transfer = world.answer

        def answer(order):
            outcome = transfer(order)
            who = order.id.run.occasion.at, self.owners[order.operation.args["to"]]
            self.paid[who] += outcome.status == "succeeded"
            return outcome

        world.answer = answer

    async def live(self):
        world, chance = self.world, self.chance
        await world.payout(self.rows, schedule="every 4h", missed="all", overlap="queue", max_failures=99)
        days = [PAYDAY + number * 4 * HOUR for number in range(PAYDAYS)]
        for day in days:
            await world.act("resume", 1)
            await world.until(day - 1)
            await chance.choice([self.crash, self.hinder, self.mend])()
            await world.until(
                max(day + chance.choice([0, 1, 50]), world.now())
            )  # A pause before it would skip it.
            for _ in range(12):
                await chance.choice([self.crash, self.hinder, self.mend, self.mend, self.act, self.retry])()
                await world.run(chance.choice([0, 2, 2_501, 7 * SECOND]))
        await self.calm(days)
        assert not world.faults
        assert +self.paid == Counter((day, row["name"]) for day in days for row in self.rows)
        calls = [call for run in world.records.values() for call in run.get("calls", [])]
        assert sum(call["status"] == "succeeded" for call in calls) == PEOPLE * PAYDAYS
        assert world.journal == {}

    async def crash(self):
        world = self.world
        world.crash_at_write = (world.writes + self.chance.randint(1, 4), self.chance.random() < 0.5)
        await world.run(6 * SECOND)
        world.crash_at_write = None
        await world.load()

    async def hinder(self):
        world, chance = self.world, self.chance
        world.outside.reachable = chance.random() < 0.8
        world.balances[OPERATOR] = chance.choice([3_000, 10**9, 10**9, 10**9])
        world.untrusting, world.refusing = ({chance.choice(self.rows)["to"]} for _ in range(2))

    async def mend(self):
        rows = self.chance.sample(self.rows, PEOPLE)
        self.owners[new := address(len(self.owners))] = rows[0]["name"]
        change = self.chance.choice([{"to": new}, {"reference": new[-8:]}, {"amount": "7"}])
        rows[0] = rows[0] | change
        with suppress(Refused):
            await self.world.relist(rows)
            self.rows = rows

    async def act(self):
        await self.world.act(self.chance.choice(["stop", "pause", "resume", "resume"]), 1)

    async def retry(self):
        await self.world.send(Retry([RunId.parse(run) for run in self.world.records]))

    async def calm(self, days):
        world = self.world
        world.outside.reachable, world.untrusting, world.refusing = True, set(), set()
        world.balances[OPERATOR] = 10**9
        await world.act("resume", 1)
        await world.run(30 * MINUTE)
        await world.send(Retry([RunId(1, Due(day)) for day in days]))
        await world.run(30 * MINUTE)
        await world.load()
        await world.run(MINUTE)
        world.crash()


def simulate(seed):
    """Returns how many runs it has checked."""

    async def main():
        await (simulation := Simulation(seed)).live()
        return len(simulation.world.records)

    try:
        return run_virtual(main())
    except Exception as error:
        error.add_note(f"Simulation seed: {seed}")
        raise


@pytest.mark.parametrize("seed", range(30))
def test_everyone_is_paid_exactly_once_for_each_payday(seed):
    simulate(seed)


def test_that_fails_if_an_edited_row_passes_for_a_new_one(monkeypatch):
    monkeypatch.setattr(mending, "_recognise", lambda *_: None)
    with pytest.raises(AssertionError):
        for seed in range(30):
            simulate(seed)

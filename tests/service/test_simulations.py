"""The seeded simulations of the scheduler and of the operator, in the service. And one of a file in git."""

import random
from collections import Counter

import pytest

from scheduler import operator_simulation, test_simulation
from starwheel.scheduler import declared_jobs
from starwheel.scheduler.registry import JobRegistry
from starwheel.schedules import to_iso
from starwheel.service.sqlite import Sqlite
from support.service_world import NetworkedServiceWorld, ServiceWorld, applying
from support.virtual import run_virtual
from support.world import MINUTE, START


def busy_hours(seed):
    return test_simulation.busy_hours(seed, ServiceWorld)


@pytest.mark.parametrize("seed", range(6))
def test_every_due_time_is_accounted_for_once(seed):
    busy_hours(seed)


def test_that_fails_on_a_database_that_loses_claims(monkeypatch):
    write = Sqlite.write
    monkeypatch.setattr(
        Sqlite, "write", lambda self, changes: write(self, [it for it in changes if it.table != "claims"])
    )
    with pytest.raises(AssertionError):
        for seed in range(30):
            busy_hours(seed)


def test_no_click_pays_twice():
    seen = sum(
        (operator_simulation.simulate(seed, home=NetworkedServiceWorld) for seed in range(4)), Counter()
    )
    assert {"retried", "refused", "unhealthy", "landed"} <= seen.keys()


class FileInGit:
    """Jobs come, change, go and come back, among crashes and stops. The ledger has no nonces to help."""

    def __init__(self, seed):
        self.chance, self.world = random.Random(seed), NetworkedServiceWorld(ledger_s=1)
        self.world.model.needs_auth = False
        every = {"schedule": "every 2m", "start": START + MINUTE, "missed": "all"}
        self.all = {
            "steady": every,
            "fickle": every,
            "limited": every | {"max_runs": 3},
            "once": {"schedule": to_iso(START + 3 * MINUTE)},
        }
        self.present = set(self.all)
        self.absences = []  # Of "fickle".

    def file(self):
        call = {"contract": "meter", "function": "snapshot", "max_failures": self.chance.randint(3, 4)}
        return [
            {"name": name, "args": {"meter": name, "at": "{{at_ms}}"}, **call, **self.all[name]}
            for name in sorted(self.present)
        ]

    async def live(self):
        world, chance = self.world, self.chance
        world.jobs = self.file()
        await world.load()
        absent_since = None
        for _ in range(25):
            await world.run(2 * MINUTE - (world.now() - START - MINUTE) % (2 * MINUTE) - 2_500)
            await world.run(chance.choice([0, 2_499, 2_501, 3_000, 5_000]))
            if chance.random() < 0.5:
                self.present ^= {chance.choice(["fickle", "limited", "once"])}
            if chance.random() < 0.3 and world.landed_for("once"):
                self.all["once"] = {"schedule": to_iso(world.now() + MINUTE)}
            world.jobs = self.file()
            await chance.choice([self.apply, self.apply, self.crash, self.restart])()
            if absent_since:
                self.absences.append((absent_since, world.now()))
            absent_since = None if "fickle" in self.present else world.now()
            if (job := world.named("once")) and job.state == "done" and not job.source:
                await world.act("delete", job.id)
        await world.run(3 * MINUTE)
        world.crash()
        self.check()

    async def apply(self):
        await self.world.send(applying(self.world.jobs))

    async def crash(self):
        self.world.crash()
        await self.world.run(self.chance.choice([0, 5 * MINUTE]))
        await self.world.load()

    async def restart(self):
        await self.world.stop()
        await self.world.load()

    def check(self):
        world = self.world
        assert not world.faults
        assert world.landed_for("steady")[:24] == list(range(START + MINUTE, world.now(), 2 * MINUTE))[:24]
        for name in self.all:
            assert max(Counter(world.landed_for(name)).values(), default=1) == 1, f"{name} landed twice"
        assert len(world.landed_for("once")) <= 1
        assert len(world.landed_for("limited")) <= 3
        assert not [
            at for at in world.landed_for("fickle") for start, end in self.absences if start < at < end
        ]


def in_git(seed):
    async def main():
        await FileInGit(seed).live()

    try:
        run_virtual(main())
    except Exception as error:
        error.add_note(f"Simulation seed: {seed}")
        raise


@pytest.mark.parametrize("seed", range(10))
def test_a_file_that_keeps_changing_repeats_nothing(seed):
    in_git(seed)


@pytest.mark.parametrize(
    ("owner", "name", "broken"),
    [
        (declared_jobs.DeclaredJobs, "_remove", lambda *_: None),
        (JobRegistry, "know_by", lambda *_: None),
    ],
)
def test_that_fails_when_a_job_is_not_stopped_or_is_forgotten(monkeypatch, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(AssertionError):
        for seed in range(10):
            in_git(seed)

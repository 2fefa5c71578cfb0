"""A claim's place is used again, but never while a crash would still need it."""

import json
import random
from collections import Counter

import pytest

from starwheel.scheduler.persistence.writer import Writer
from support.virtual import run_virtual
from support.world import HOUR, MINUTE, SECOND, START, World, virtual


@virtual
async def test_claims_do_not_pile_up():
    world = World()
    await world.load()
    await world.create("every 1m")
    await world.run(HOUR + 30 * SECOND)
    assert len(world.sent) == 60
    assert len(world.tables["claims"]) == 1


@pytest.mark.parametrize("key", ["1", f"{START + MINUTE}-7"])
@virtual
async def test_a_stored_claim_counts_under_any_key_and_its_place_is_used_again(key):
    started = []

    def note(job):
        started.append(world.now() - START)

    world = World(lambda apps: apps.app("a").handler(note))
    page = await world.load()
    page.apps.app("a").schedule(note, START + MINUTE, MINUTE)
    await world.run(SECOND)
    world.crash()
    world.tables["claims"][key] = json.dumps([[1, START + MINUTE]])
    await world.run(MINUTE)
    await world.load()
    await world.run(5 * MINUTE)
    assert started == [minutes * MINUTE for minutes in range(2, 7)]
    assert world.history()[0] == (MINUTE, "interrupted", 1)
    assert key in world.tables["claims"] and len(world.tables["claims"]) <= 2


async def starts_among_crashes(seed):
    """A stream of runs on a disk whose writes are slow, overtake each other and sometimes fail."""
    chance, started = random.Random(seed), Counter()

    def count(job):
        started[job.id(), round(job.at().timestamp() * 1_000)] += not world.page.dead

    world = World(lambda apps: apps.app("a").handler(count))
    page = await world.load()
    for number in range(12):
        page.apps.app("a").schedule(count, START + SECOND + number * 30, SECOND)
    await world.run(0)
    for _ in range(12):
        page.storage.seconds_a_write = lambda: chance.choice([0.001, 0.02, 0.15])
        await world.run(chance.randrange(SECOND))
        page.storage.failing = chance.random() < 0.3
        await world.run(chance.randrange(200))
        page.storage.failing = False
        await world.run(chance.randrange(SECOND))
        page = await world.load()
    await world.command("pause_all", paused=True)
    await world.run(MINUTE)
    assert {f"{job}@{at}" for job, at in +started} <= world.records.keys()
    return started


@pytest.mark.parametrize("seed", range(10))
def test_no_run_starts_twice_or_goes_unrecorded(seed):
    started = run_virtual(starts_among_crashes(seed))
    assert started.total() > 100
    assert max(started.values()) == 1


def test_runs_would_start_twice_if_claims_were_overwritten_sooner(monkeypatch):
    monkeypatch.setattr(Writer, "_is_saved", lambda *_: True)
    assert any(max(run_virtual(starts_among_crashes(seed)).values()) > 1 for seed in range(10))

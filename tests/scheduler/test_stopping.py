"""A leader that is stopped leaves nothing behind, and the next one loses nothing."""

import asyncio

import pytest

from starwheel import Refused
from support.world import HOUR, MINUTE, SECOND, START, World, virtual


@pytest.mark.parametrize("moment", [MINUTE - SECOND, MINUTE + 10, MINUTE + SECOND])
@virtual
async def test_stopping_before_during_and_after_a_claim(moment):
    started = []

    def plain(job):
        started.append(world.now() - START)

    async def calling(job):
        await job.invoke("meter", "snapshot")

    world = World(lambda apps: [apps.app("a").handler(each) for each in (plain, calling)], beats=True)
    page = await world.load()
    await world.create("every 1h", start=START + MINUTE)
    for handler in (plain, calling):
        page.apps.app("a").schedule(handler, START + MINUTE, HOUR)
    page.storage.seconds_a_write = lambda: 0.05
    await world.run(moment)
    await page.leader.stop()
    await page.leader.stop()
    writes = world.writes
    await world.run(10 * SECOND)
    assert (page.timers.next_deadline(), world.writes, len(asyncio.all_tasks())) == (None, writes, 1)
    with pytest.raises(Refused, match="has stopped"):
        await world.act("run_now", 1)
    with pytest.raises(Refused, match="has not started"):
        page.apps.app("a").tasks()

    await world.load()
    await world.run(MINUTE)
    states = {run["job"]: run["state"] for run in world.records.values()}
    assert states == {1: "succeeded", 2: "succeeded", 3: "succeeded" if moment < MINUTE else "interrupted"}
    assert (len(started), list(world.landed.values()), world.journal, world.faults) == (1, [1, 1], {}, [])


@virtual
async def test_a_run_whose_claim_failed_starts_before_the_leader_has_stopped():
    world = World(lambda apps: apps.app("a").handler(str))
    page = await world.load()
    page.apps.app("a").task(START + SECOND, str)
    await world.run(0)
    page.storage.failing = True
    await world.run(SECOND + 10)
    page.storage.failing = False
    await page.leader.stop()
    assert world.history() == [(SECOND, "succeeded", 1)]

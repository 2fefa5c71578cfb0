"""While a crowd of calls is being sent, the scheduler's other work rests, and none of it is lost."""

import pytest

from support.world import HOUR, MINUTE, SECOND, START, World, virtual

CROWD, REST_MS = 20, 40


async def one_more_job_than(accounts, handlers=lambda apps: None):
    """The last job's call finds no free account, so it is left to the slices."""
    world, sent_at = World(handlers), []
    answer, world.call_ms = world.answer, 0
    world.answer = lambda order: sent_at.append(world.now() - START - MINUTE) or answer(order)
    await world.load()
    world.page.state.settings.keys["operator"].channels["sandbox"] = accounts
    for number in range(accounts + 1):
        await world.create("every 1m", name=f"job {number}")
    return world, sent_at


@pytest.mark.parametrize(("accounts", "rest_ms"), [(CROWD - 1, 0), (CROWD, REST_MS)])
@virtual
async def test_other_work_waits_for_a_crowd_and_for_nothing_less(accounts, rest_ms):
    world, sent_at = await one_more_job_than(accounts)
    await world.run(MINUTE + SECOND)
    assert sent_at == [0] * accounts + [rest_ms]
    await world.run(MINUTE)
    assert [state for _, state, _ in world.history()] == ["succeeded"] * 2 * (accounts + 1)


@virtual
async def test_nothing_is_written_behind_during_the_rest_and_everything_after_it():
    world, _ = await one_more_job_than(CROWD)
    await world.run(MINUTE - 1)
    claimed = world.writes
    await world.run(REST_MS)
    assert world.writes == claimed
    await world.run(2)
    assert world.history() == [(MINUTE, "succeeded", 1)] * (CROWD + 1)


async def crowd_and_handler(after_ms):
    async def call(event, last):
        await event.job.invoke("meter", "snapshot", {"meter": "m"})

    world, sent_at = await one_more_job_than(CROWD, lambda apps: apps.app("a").on_cron(resume=True)(call))
    world.page.apps.app("a").cron.delay(MINUTE + after_ms, "tag")
    return world, sent_at


@virtual
async def test_a_handlers_call_does_not_wait_for_the_rest():
    world, sent_at = await crowd_and_handler(0)
    await world.run(MINUTE + SECOND)
    assert sent_at == [0] * (CROWD + 1) + [REST_MS]


@virtual
async def test_a_claim_that_is_taken_back_during_the_rest_is_gone_at_once():
    world, sent_at = await crowd_and_handler(30)
    await world.run(MINUTE + 10)
    await world.jump(-HOUR)
    await world.run(1)
    await world.load()
    await world.run(SECOND)
    assert len(sent_at) == CROWD + 1


@virtual
async def test_a_clock_that_is_set_back_makes_the_rest_no_longer():
    world, sent_at = await one_more_job_than(CROWD)
    await world.run(MINUTE + 10)
    await world.jump(-HOUR)
    await world.run(REST_MS)
    assert len(sent_at) == CROWD + 1


@pytest.mark.parametrize("stops", [False, True])
@virtual
async def test_a_stop_or_a_crash_during_the_rest_loses_and_doubles_nothing(stops):
    world, _ = await one_more_job_than(CROWD)
    await world.run(MINUTE + 10)
    if stops:
        await world.page.leader.stop()
        world.crash()
    await world.load()
    await world.run(SECOND)
    assert list(world.landed.values()) == [1] * (CROWD + 1)
    assert world.history() == [(MINUTE, "succeeded", 1)] * (CROWD + 1)


@virtual
async def test_a_pause_during_the_rest_holds_back_the_call_that_waits():
    world, sent_at = await one_more_job_than(CROWD)
    await world.run(MINUTE + 10)
    assert not await world.act("pause", CROWD + 1)
    await world.run(SECOND)
    assert len(sent_at) == CROWD

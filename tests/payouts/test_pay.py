"""`job.pay`, and what a plain transfer comes to."""

import asyncio
from contextlib import suppress

import pytest

from starwheel import CallFailed
from starwheel.api.commands import Retry
from starwheel.api.queries import GetRun
from starwheel.model.ids import Due, RunId
from support.treasury import USD, Treasury, address
from support.world import HOUR, MINUTE, START, virtual

RUN = RunId(1, Due(START))


async def after_running(handler, **world_fields):
    world = Treasury(lambda apps: apps.app("a").handler(resume=True)(handler))
    vars(world).update(world_fields)
    (await world.load()).apps.app("a").task(START, handler)
    return world


async def three(job):
    await asyncio.gather(*(job.pay("usd", address(number), "12.50") for number in range(3)))


@virtual
async def test_it_pays_whole_tokens_once_across_an_outage_and_a_crash():
    world = await after_running(three)
    world.outside.reachable = False
    await world.run(2 * MINUTE)
    assert world.job(1).obstacle and not world.sent
    world.outside.reachable = True
    while not world.sent:
        await world.run(100)
    await world.load()
    await world.run(HOUR)
    run = await world.send(GetRun(RUN))
    assert (run.state, run.tally.paid.units, world.received(3)) == ("succeeded", 3_750, [1_250] * 3)


@virtual
async def test_one_who_cannot_receive_is_a_failed_call_that_retry_makes():
    async def careful(job):
        await job.pay("usd", address(0), 1)
        with suppress(CallFailed):
            await job.pay("usd", address(1), 1)

    world = await after_running(careful, untrusting={address(1)})
    await world.run(HOUR)
    assert ((await world.send(GetRun(RUN))).state, len(world.sent)) == ("partial", 1)
    world.untrusting.clear()
    await world.send(Retry([RUN]))
    await world.run(HOUR)
    assert world.received(2) == [100, 100]


@pytest.mark.parametrize(
    ("token", "to", "amount", "cause"),
    [
        ("usd", address(0), 12.5, "A float may have been rounded"),
        ("usd", address(0), "0.001", "more decimals than USD"),
        ("usd", "nobody", "1", "is no address"),
        ("usd", address(0, "C"), "1", "This is a contract"),
        ("meter", address(0), "1", "is no token"),
    ],
)
@virtual
async def test_a_mistake_fails_the_run_and_pays_nothing(token, to, amount, cause):
    async def mistaken(job):
        await job.pay(token, to, amount)

    world = await after_running(mistaken)
    await world.run(HOUR)
    assert cause in str((await world.send(GetRun(RUN))).cause) and not world.sent


@pytest.mark.filterwarnings("ignore:coroutine")
@virtual
async def test_a_payment_that_is_not_awaited_fails_its_run():
    def forgetful(job):
        job.pay("usd", address(0), "1")

    world = await after_running(forgetful)
    await world.run(HOUR)
    assert "did not wait for job.pay" in str((await world.send(GetRun(RUN))).cause)


@virtual
async def test_a_plain_transfer_is_recorded_with_its_token():
    world = Treasury()
    await world.load()
    args = {"from": "operator", "to": address(0), "amount": 1250}
    world.balances["operator"] = 10**6
    await world.create("every 1h", contract="usd", function="transfer", args=args)
    await world.run(HOUR + MINUTE)
    paid = world.job(1).last_run.tally.paid
    assert (paid.token, paid.token.shown(paid.units)) == (USD, "12.50 USD")

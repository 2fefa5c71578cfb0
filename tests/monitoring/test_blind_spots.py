"""Stopped jobs that look as if they ran, and alerts that could be lost or say too much."""

from starwheel import strkeys
from starwheel.api.commands import Retry, SendTestAlert
from starwheel.model.ids import Due, RunId
from support.networked import NetworkedWorld
from support.payroll import Payroll, pay
from support.world import HOUR, MINUTE, SECOND, START, World, virtual

ARGS = {"meter": "m", "at": 1}


def raising(job, text):
    raise ValueError(text)


async def watched(world):
    world.beats = True
    await world.load()
    await world.command(
        "set_alerts", heartbeat_url="https://ping.invalid/1", webhook_url="https://hook.invalid/2"
    )
    return world


async def pings_in(world, ms):
    world.outside.pings = 0
    await world.run(ms)
    return world.outside.pings


def told(world):
    return "\n".join(body["text"] for _, body in world.outside.posts)


@virtual
async def test_a_spent_budget_stays_unhealthy_after_its_time_is_missed():
    world = await watched(NetworkedWorld())
    await world.command("set_budget", key="operator", stroops=1)
    await world.create("every 1h", args=ARGS, missed="skip")
    await world.run(HOUR + 5 * MINUTE)
    assert await pings_in(world, 3 * HOUR) == 0


@virtual
async def test_one_refusal_does_not_hide_that_a_job_cannot_make_its_call():
    async def misspelt(job):
        if job.err() is None:
            await job.invoke("meter", "recalculate_tariff", {"rate": 1, "opens_at": 2**40})
        await job.invoke("meter", "snapshoot", ARGS)

    world = await watched(NetworkedWorld(misspelt))
    await world.create("every 5m", app="test", kind="handler", function="misspelt", args=[])
    await world.run(12 * MINUTE)
    assert (await pings_in(world, HOUR), world.job(1).failures) == (0, 1)


@virtual
async def test_retries_that_wait_for_a_key_are_unhealthy_though_their_job_is_acknowledged():
    world = await watched(Payroll(pay))
    await world.create("every 1h", args={"to": "x"})
    world.refuses = {"x"}
    await world.run(4 * HOUR)
    world.refuses = set()
    await world.act("acknowledge", 1)
    await world.send(Retry([RunId(1, Due(START + hour * HOUR)) for hour in (1, 2, 3)]))
    await world.run(SECOND)
    await world.load(unlocked=[])
    await world.run(5 * MINUTE)
    assert await pings_in(world, HOUR) == 0


@virtual
async def test_a_noisy_job_does_not_use_up_the_tries_of_an_alert_in_doubt():
    world = await watched(World(lambda apps: apps.app("a").handler(raising)))
    await world.send(SendTestAlert())
    world.outside.status = "unread"
    world.page.apps.app("a").task(world.now(), raising, ["x"], name="payroll")
    await world.create("every 1m", app="a", kind="handler", function="raising", args=["y"])
    await world.run(6 * MINUTE)
    world.outside.status = 200
    world.outside.posts.clear()
    await world.run(2 * HOUR)
    assert "payroll" in told(world)


@virtual
async def test_conditions_that_do_not_fit_in_an_alert_are_counted():
    world = await watched(World(lambda apps: apps.app("a").handler(raising)))
    for number in range(15):
        world.page.apps.app("a").task(START + SECOND, raising, [f"error {number}"])
    await world.run(HOUR)
    assert "And 5 more problems." in told(world)


@virtual
async def test_an_alert_quotes_no_secret_url_or_argument():
    secret = strkeys.new_secret()

    async def careless(job):
        await job.invoke("meter", "transfer", {"salary": 123456, "at": world.now()})
        raise ValueError(f"{secret} at https://rpc.invalid/k3y")

    world = await watched(Payroll(careless))
    world.page.apps.app("a").task(START, careless)
    await world.run(5 * MINUTE)
    assert secret not in str(world.records)
    await world.retry()
    assert "(a secret key) at (a URL)" in told(world)
    assert "asked for one call" in told(world)
    assert not any(text in str(world.outside.posts) for text in (secret, "k3y", "123456"))

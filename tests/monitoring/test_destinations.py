"""A service's destinations, in virtual time. tests/service/test_apprise.py has the real Apprise."""

from starwheel.api.commands import SendTestAlert
from starwheel.model.declaration import Declaration
from support.service_world import ServiceWorld
from support.world import HOUR, MINUTE, SECOND, virtual


def failing(job):
    raise ValueError("No.")


async def told(*names):
    world = ServiceWorld(beats=True)
    world.declaration = Declaration(webhook="alerts.webhook_url", apprise=list(names))
    world.handlers = lambda apps: apps.app("a").handler(failing)
    await world.load()
    job = {"name": "Pay", "app": "a", "kind": "handler", "function": "failing", "schedule": "every 1 day"}
    await world.command("create", job=job)
    return world


async def fail(world, then_ms):
    """Its job stays active, so nothing but the run is told of."""
    await world.run(SECOND)
    await world.act("run_now", 1)
    await world.run(then_ms - SECOND)


def taken(world):
    return [(at // SECOND, name, title) for at, name, title, _ in world.outside.announced]


@virtual
async def test_one_that_is_down_is_tried_by_itself_and_across_a_crash():
    world = await told("chat", "mail")
    world.outside.refusing = {"mail"}
    await fail(world, 90 * SECOND)
    assert [str(problem) for problem in world.page.state.problems.values()] == [
        "The alert to mail could not be delivered, and the service's log says why. "
        "Its alerts are kept, and tried again each minute."
    ]
    assert not world.page.leader.health.obstacles()
    await fail(world, 10 * SECOND)
    await world.load()
    world.outside.refusing = set()
    await world.run(HOUR)
    assert taken(world) == [
        (3, "chat", "Starwheel runs: 1 failed"),
        (93, "chat", "Starwheel runs: 1 failed"),
        (123, "mail", "Starwheel runs: 2 failed"),
    ]
    assert (len(world.outside.posts), world.page.state.problems) == (2, {})


@virtual
async def test_one_that_hangs_delays_no_other_and_loses_nothing_that_comes_meanwhile():
    world = await told("chat", "mail")
    world.outside.silent = {"chat"}
    await fail(world, 30 * SECOND)
    world.outside.silent = set()
    await fail(world, HOUR)
    assert taken(world) == [
        (3, "mail", "Starwheel runs: 1 failed"),
        (63, "mail", "Starwheel runs: 1 failed"),
        (65, "chat", "Starwheel runs: 2 failed"),
    ]
    assert [at // SECOND for at, _ in world.outside.posts] == [3, 63]


@virtual
async def test_a_crash_before_the_first_try_loses_no_alert():
    world = await told("chat")
    await fail(world, 2 * SECOND)
    assert not taken(world)
    await world.load()
    await world.run(HOUR)
    assert [body for *_, body in world.outside.announced] == ["Pay: ValueError: No."]


@virtual
async def test_one_that_leaves_the_configuration_is_owed_nothing():
    world = await told("chat")
    world.outside.refusing = {"chat"}
    await fail(world, MINUTE)
    world.outside.refusing = set()
    for names in ([], ["chat"]):
        world.declaration = Declaration(apprise=names)
        await world.load()
        await world.run(HOUR)
    assert (taken(world), world.page.state.problems) == ([], {})


@virtual
async def test_a_test_alert_goes_to_each():
    world = await told("chat", "mail")
    world.outside.refusing = {"mail"}
    assert list(map(str, await world.send(SendTestAlert())))[-3:] == [
        "The webhook answered with HTTP 200.",
        "The alert to chat was delivered.",
        "The alert to mail could not be delivered, and the service's log says why.",
    ]

from starwheel.api.commands import SendTestAlert
from support.world import HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual

URLS = {"heartbeat_url": "https://ping.invalid/1", "webhook_url": "https://hook.invalid/2"}


def failing(job):
    job.again_in("eons", 1)


@virtual
async def test_1000_failures_are_one_alert_and_later_ones_wait_a_minute():
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    for _ in range(999):
        page.apps.app("a").task(START + SECOND, failing)
    page.apps.app("a").task(START + 10 * SECOND, failing)
    await world.run(HOUR)
    assert [(at, post["text"].splitlines()[0], len(post["runs"])) for at, post in world.outside.posts] == [
        (3 * SECOND, "Starwheel runs: 999 failed", 10),
        (63 * SECOND, "Starwheel runs: 1 failed", 1),
    ]
    assert [at for at, _, _ in world.outside.notifications] == [3 * SECOND, 63 * SECOND]


@virtual
async def test_a_webhook_that_is_overloaded_is_tried_again_and_shown_meanwhile():
    world = World()
    page = await world.load()
    await world.command("set_alerts", **URLS)
    world.outside.status = 503
    page.apps.app("a").task(START + SECOND, failing)
    await world.run(90 * SECOND)
    assert str(page.state.problems["alerts"]) == "The webhook answered with HTTP 503."
    world.outside.status = 200
    await world.run(HOUR)
    assert ([at // SECOND for at, _ in world.outside.posts], page.state.problems) == ([3, 63, 123], {})


@virtual
async def test_a_test_alert_says_what_became_of_each_way_out():
    world = World()
    await world.load()
    await world.create("every 1 day")
    await world.command("set_alerts", **URLS)
    world.outside.status, world.outside.reachable = None, False
    assert list(map(str, await world.send(SendTestAlert()))) == [
        "A desktop notification was shown.",
        "The webhook gave no answer that the browser may read. Check at the other end whether it arrived.",
        "The heartbeat is withheld. No answer.",
    ]


@virtual
async def test_the_heartbeat_stops_whenever_jobs_could_not_run():
    world = World(beats=True)
    page = await world.load()
    await world.create("every 1 day")
    await world.command("set_alerts", **URLS)
    await world.run(SECOND)
    faults = [
        lambda on: setattr(world.outside, "reachable", not on),
        lambda on: setattr(page.storage, "failing", on),
        lambda on: page.leader.set_unlocked(frozenset() if on else frozenset({OPERATOR})),
        lambda on: world.begin("pause_all", paused=on),
    ]
    for fault in faults:
        for on in (False, True):
            world.outside.pings = 0
            fault(on)
            await world.run(3 * MINUTE)
            assert world.outside.pings == (0 if on else 3)
        fault(False)


@virtual
async def test_a_gap_is_measured_only_while_there_were_jobs():
    world = World(beats=True)
    page = await world.load()
    await world.run(MINUTE)
    assert page.timers.next_deadline() is None
    await world.jump(HOUR)
    await world.create("every 1 day")
    await world.run(2 * MINUTE + SECOND)
    assert page.state.settings.gap is None
    world.crash()
    await world.run(5 * HOUR)
    page = await world.load()
    assert page.state.settings.gap == (START + HOUR + 3 * MINUTE, world.now())


@virtual
async def test_jobs_that_a_corrected_clock_has_silenced_are_reported():
    world = World(beats=True)
    await world.load()
    await world.create("every 1h")
    await world.jump(1_000 * HOUR)
    await world.run(MINUTE)
    world.clock_error = 0
    page = await world.load()
    assert "have run up to 2027-02-11T16:00:00Z" in str(page.state.problems["clock"])

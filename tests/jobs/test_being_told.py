from starwheel import Refused
from starwheel.jobs.digests import Digests
from starwheel.jobs.pulse import Pulse
from support.world import HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual


@virtual
async def test_1000_failures_are_one_alert_and_later_ones_wait_a_minute():
    world, digests = World(), []
    page = await world.load()
    page.engine.writer.on_record = Digests(
        page.timers, lambda digest: digests.append((world.now(), digest))
    ).note
    for _ in range(999):
        page.apps.app("a").task(START + SECOND, lambda job: job.again_in("eons", 1))
    page.apps.app("a").task(START + 10 * SECOND, lambda job: job.again_in("eons", 1))
    await world.run(HOUR)
    assert [(at - START, digest.title, len(digest.runs)) for at, digest in digests] == [
        (3 * SECOND, "Starwheel runs: 999 failed", 10),
        (63 * SECOND, "Starwheel runs: 1 failed", 1),
    ]


async def load_with_pulse(world):
    async def probe(network):
        if not world.reachable:
            raise Refused("No answer.")

    async def ping(url):
        world.pings += 1

    page = await world.load()
    world.reachable, world.pings = True, 0
    Pulse(page.store, page.engine.writer, page.timers, probe, ping).start()
    return page


@virtual
async def test_the_heartbeat_stops_whenever_jobs_could_not_run():
    world = World()
    page = await load_with_pulse(world)
    await world.create("every 1 day")
    await world.command("set_alerts", heartbeat_url="https://ping.invalid/1", webhook_url="")
    await world.run(SECOND)
    faults = [
        lambda on: setattr(world, "reachable", not on),
        lambda on: setattr(page.storage, "failing", on),
        lambda on: page.engine.set_unlocked(frozenset() if on else frozenset({OPERATOR})),
        page.engine.control.pause_all,
    ]
    for fault in faults:
        for on in (False, True):
            world.pings = 0
            fault(on)
            await world.run(3 * MINUTE)
            assert world.pings == (0 if on else 3)
        fault(False)


@virtual
async def test_a_gap_is_measured_only_while_there_were_jobs():
    world = World()
    page = await load_with_pulse(world)
    await world.run(MINUTE)
    assert page.timers.next_deadline() is None
    await world.jump(HOUR)
    await world.create("every 1 day")
    await world.run(2 * MINUTE + SECOND)
    assert "gap" not in page.store.settings.values
    world.crash()
    await world.run(5 * HOUR)
    page = await load_with_pulse(world)
    assert page.store.settings.values["gap"] == {"from": START + HOUR + 3 * MINUTE, "until": world.now()}


@virtual
async def test_jobs_that_a_corrected_clock_has_silenced_are_reported():
    world = World()
    page = await load_with_pulse(world)
    await world.create("every 1h")
    await world.jump(1_000 * HOUR)
    await world.run(MINUTE)
    world.clock_error = 0
    page = await load_with_pulse(world)
    assert "have run up to 2027-02-11T16:00:00Z" in page.store.problems["clock"]

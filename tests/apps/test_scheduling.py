"""`app.schedule` with a schedule's text, and cron entries that call contracts."""

import asyncio
from dataclasses import replace

import pytest

from starwheel import Refused
from starwheel.model.reasons import Fault
from starwheel.schedules import to_iso
from support.networked import NetworkedWorld
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual


def world_that(start):
    """`start(app, note)` is its start-up code, which a test may replace."""

    def register(apps):
        app = world.app = apps.app("test")

        @app.handler
        def note(job, *args):
            world.seen.append((world.now() - START, *args))

        app.on_cron(lambda event, last: None)
        app.on_start(lambda: world.start(app, note))

    world = World(register)
    world.seen, world.start = [], start
    return world


@pytest.mark.parametrize(
    ("text", "options", "hours"),
    [
        ("0 9,17 * * *", {}, [9, 17]),
        ("0 9 * * *", {"timezone": "America/New_York"}, [14]),
        ("every 8h", {"max_runs": 2}, [8, 16]),
        ("2027-01-01T12:00", {"timezone": "Europe/Berlin"}, [11]),
        ("2027-01-01T01:00Z", {"interval_ms": 10 * HOUR}, [1, 11, 21]),
    ],
)
@pytest.mark.parametrize("name", [None, "named"])
@virtual
async def test_any_schedule_text_makes_one_job_however_often_it_starts(text, options, hours, name):
    world = world_that(lambda app, note: app.schedule(note, text, args=["x"], name=name, **options))
    for _ in range(3):
        await world.load()
        await world.run(7.5 * HOUR)
    assert world.seen == [(hour * HOUR, "x") for hour in hours]
    assert not world.page.state.problems


@virtual
async def test_an_instant_that_start_up_works_out_from_the_clock_runs_once():
    world = world_that(lambda app, note: app.schedule(note, to_iso(world.now() + MINUTE)))
    for _ in range(3):
        await world.load()
        await world.run(HOUR)
    assert world.seen == [(MINUTE,)]


@virtual
async def test_a_named_job_follows_its_text_and_its_zone_also_from_being_a_task():
    world = world_that(lambda app, note: app.task(START + 9 * DAY, note, name="n"))
    await world.load()
    for text, zone in [("0 9 * * *", "UTC"), ("0 9 * * *", "Asia/Dubai"), ("0 20 * * *", "Asia/Dubai")]:
        world.start = lambda app, note, text=text, zone=zone: app.schedule(
            note, text, name="n", timezone=zone
        )
        await world.load()
        await world.run(DAY)
    assert world.seen == [(9 * HOUR,), (DAY + 5 * HOUR,), (2 * DAY + 16 * HOUR,)]


@virtual
async def test_an_option_is_followed_that_the_stored_declaration_never_had():
    world = world_that(lambda app, note: app.cron.add("0 9 * * *", "t"))
    await world.load()
    job, control = world.job(1), world.page.apps.link.control
    control.registry.know_by(job, job.startup_key, {})
    control.editing.edit(job, replace(job.definition, policy=replace(job.definition.policy, max_fee=5)))
    await world.run(SECOND)
    condition = {"contract": "meter", "function": "count", "test": "< 3"}
    world.start = lambda app, note: app.cron.add("0 9 * * *", "t", owner="payer", only_if=condition)
    await world.load()
    now = world.job(1).definition
    assert (now.payer.key, now.only_if.test, now.policy.max_fee) == ("payer", "< 3", 5)


@virtual
async def test_mistakes_are_named_and_change_nothing():
    world = world_that(lambda app, note: None)
    await world.load()
    app, note = world.app, world.app.handlers["note"]
    for cause, mistake in {
        "not a schedule": lambda: app.schedule(note, "daily"),
        "leave out interval_ms": lambda: app.schedule(note, "every 1h", 5),
        "has passed": lambda: app.schedule(note, "2020-01-01T00:00Z"),
        "needs its function": lambda: app.schedule(note, "every 1h", only_if={"contract": "meter"}),
        "Unknown option 'max_runs'": lambda: app.cron.add("0 9 * * *", "t", max_runs=3),
        "Unknown option 'key'": lambda: app.cron.delay(5, "t", key="payer"),
    }.items():
        with pytest.raises(Refused, match=cause):
            mistake()
    assert not world.page.state.jobs


@pytest.mark.parametrize("resume", [True, False])
@virtual
async def test_a_cron_entry_goes_on_after_a_crash_and_makes_no_call_twice(resume):
    async def on_cron(event, last):
        assert (tuple(event), event.job.address()) == (("0 1 * * *", "t"), OPERATOR)
        for step in "ab":
            await event.job.invoke("meter", "snapshot", {"meter": step}, step=step)
            await asyncio.sleep(60)

    world = World(lambda apps: apps.app("a").on_cron(resume=resume)(on_cron))
    (await world.load()).apps.app("a").cron.add("0 1 * * *", "t", max_fee=77)
    await world.run(HOUR + 30 * SECOND)
    await world.load()
    await world.run(5 * MINUTE)
    if not resume:
        assert world.history() == [(HOUR, "interrupted", 1)]
        await world.command("retry", runs=[f"1@{START + HOUR}"])
        await world.run(5 * MINUTE)
    assert world.history() == [(HOUR, "succeeded", 1)]
    assert [(order.id.step, order.max_fee) for order in world.sent] == [("a", 77), ("b", 77)]


@virtual
async def test_a_locked_key_holds_up_only_the_cron_entry_that_calls():
    async def on_cron(event, last):
        if event.tag == "calls":
            await event.job.invoke("meter", "snapshot", {"meter": "m", "at": 1})

    world = NetworkedWorld()
    world.handlers, world.keys.locked = lambda apps: apps.app("a").on_cron(on_cron), True
    cron = (await world.load(unlocked=[])).apps.app("a").cron
    for tag in ("calls", "prints"):
        cron.delay(SECOND, tag)
    await world.run(HOUR)
    assert (world.states(), world.model.sends) == ({"succeeded": 1}, [])
    assert world.job(1).run.waits_for.code is Fault.KEY_UNAVAILABLE
    world.keys.locked = False
    world.page.leader.set_unlocked(frozenset([world.operator]))
    await world.run(5 * MINUTE)
    assert (world.states(), world.landed_for("m")) == ({"succeeded": 2}, [1])

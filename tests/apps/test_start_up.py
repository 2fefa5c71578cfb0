"""What becomes of a stored job that start-up code no longer makes."""

import asyncio

import pytest

from starwheel.model.reasons import Problem, Why
from support.service_world import ServiceWorld
from support.world import DAY, HOUR, MINUTE, START, World, virtual

in_both_homes = pytest.mark.parametrize("home", [World, ServiceWorld])


async def started(start, home=World):
    def register(apps):
        app = apps.app("test")

        @app.handler
        def pay(job, who, amount):
            world.paid.append((who, amount))

        app.on_cron(lambda event, last: world.paid.append(event.tag))
        app.daily = lambda *args, **options: app.schedule(pay, "0 9 * * *", args=args, **options)
        app.on_start(lambda: world.start(app))

    world = home(register)
    world.paid = []
    await restart(world, start)
    return world


async def restart(world, start):
    world.start = start
    await world.load()


async def paid_in_a_day(world):
    world.paid.clear()
    await world.run(DAY)
    return world.paid


def paying(amount, who="ann", before=lambda app: None, after=lambda app: None):
    return lambda app: (before(app), app.daily(who, amount), after(app))[-1]


def if_missing(*wanted):
    def start(app):
        for args in wanted:
            if args not in [task.args() for task in app.tasks()]:
                app.daily(*args)

    return start


def listing(app):
    app.tasks()


def raising(app):
    raise OSError("no feed")


def never_ending(app):
    return asyncio.sleep(10 * DAY)


@in_both_homes
@pytest.mark.parametrize(
    "code",
    [
        lambda amount: paying(amount, before=listing),
        lambda amount: paying(amount, after=listing),
        lambda amount: paying(amount, after=raising),
        lambda amount: paying(amount, after=never_ending),
        lambda amount: if_missing(["ann", amount]),
    ],
)
@virtual
async def test_only_the_new_amount_is_paid_whatever_else_the_code_does(code, home):
    world = await started(code(10), home)
    await restart(world, code(20))
    assert await paid_in_a_day(world) == [("ann", 20)]
    assert world.job(1).awaits_start_up or world.job(1).fault.code is Why.REPLACED
    await restart(world, code(20))
    assert await paid_in_a_day(world) == [("ann", 20)]


@in_both_homes
@pytest.mark.parametrize(
    "line",
    [
        paying(10),
        lambda app: app.daily("ann", 10, name="rent"),
        lambda app: app.cron.add("0 9 * * *", "rent"),
    ],
)
@virtual
async def test_a_job_stops_with_its_line_and_goes_on_when_that_is_back(line, home):
    world = await started(line, home)
    await restart(world, lambda app: None)
    assert await paid_in_a_day(world) == []
    assert world.job(1).fault.code is Why.LEFT_OUT
    await restart(world, line)
    assert len(await paid_in_a_day(world)) == 1
    assert list(world.page.state.jobs) == [1]


@virtual
async def test_a_job_on_an_event_stops_with_its_line():
    lines = [("meter", "transfer")]

    def register(apps):
        @(app := apps.app("test")).handler
        def deposit(job, event): ...

        app.on_start(lambda: listing(app))
        if lines:
            app.on_event(*lines.pop())(deposit)

    world = World(register)
    await world.load()
    assert world.job(1).state == "active"
    await world.load()
    assert world.job(1).fault.code is Why.LEFT_OUT


@virtual
async def test_a_job_that_the_operator_resumes_is_kept():
    world = await started(paying(10))
    await restart(world, lambda app: None)
    await world.act("resume", 1)
    await world.load()
    assert await paid_in_a_day(world) == [("ann", 10)]


@in_both_homes
@pytest.mark.parametrize(("amount", "paid"), [(None, []), (20, [("ann", 20)])])
@virtual
async def test_an_overdue_time_waits_for_what_slow_code_makes_of_its_job(amount, paid, home):
    async def start(app):
        await asyncio.sleep(5)
        if amount:
            app.daily("ann", amount, name="rent")

    world = await started(lambda app: app.daily("ann", 10, name="rent"), home)
    world.crash()
    await world.run(10 * HOUR)
    await restart(world, start)
    await world.run(MINUTE)
    assert world.paid == paid


@virtual
async def test_code_that_makes_only_what_is_missing_keeps_its_jobs():
    world = await started(if_missing(["ann", 10]))
    await world.load()
    await restart(world, if_missing(["ann", 10], ["bob", 10]))
    assert sorted(await paid_in_a_day(world)) == [("ann", 10), ("bob", 10)]
    await restart(world, lambda app: (listing(app), never_ending(app))[-1])
    assert len(await paid_in_a_day(world)) == 2
    assert not world.page.state.problems


@pytest.mark.parametrize("first", [paying(10, after=listing), paying(10, before=listing)])
@virtual
async def test_listing_is_no_excuse_for_a_job_that_was_made_regardless(first):
    world = await started(first)
    await world.load()
    await restart(world, paying(10, "bob", before=listing))
    assert await paid_in_a_day(world) == [("bob", 10)]


@virtual
async def test_code_that_raises_stops_no_job_that_it_did_not_get_to():
    world = await started(paying(10))
    await restart(world, raising)
    assert await paid_in_a_day(world) == [("ann", 10)]


@virtual
async def test_without_the_handlers_file_a_job_only_waits():
    world = await started(paying(10))
    handlers, world.handlers = world.handlers, lambda apps: None
    await world.load()
    await world.run(10 * HOUR)
    world.handlers = handlers
    await world.load()
    await world.run(MINUTE)
    assert world.paid == [("ann", 10)]


@virtual
async def test_jobs_that_wait_long_for_the_code_are_a_problem_and_lose_nothing():
    async def start(app):
        await asyncio.sleep((START + 10 * HOUR - world.now()) / 1_000)
        app.daily("ann", 10)
        await never_ending(app)

    world = await started(paying(10))
    await restart(world, start)
    await world.run(9 * HOUR + MINUTE)
    assert [each.code for each in world.page.state.problems.values()] == [Problem.START_UP_UNFINISHED]
    assert not world.paid
    await world.run(HOUR)
    assert (world.paid, world.page.state.problems) == ([("ann", 10)], {})


@virtual
async def test_deleting_the_job_that_waits_ends_the_problem():
    world = await started(paying(10))
    await restart(world, never_ending)
    await world.run(MINUTE)
    assert world.page.state.problems
    await world.act("delete", 1)
    await world.run(MINUTE)
    assert not world.page.state.problems

"""Code that makes many jobs in one turn: each is checked and kept as one made alone would be."""

import random
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from starwheel import Refused
from starwheel.apps.definitions import Definitions
from starwheel.apps.when import read_when
from starwheel.model.actions import Handler
from starwheel.schedules import to_iso
from support.sandbox import OPERATOR
from support.world import DAY, HOUR, MINUTE, SECOND, START, World, virtual

NAMES = ["a", "b", " padded ", "", "two\nlines", "x" * 201, 7, OPERATOR.secret]
BERLIN = datetime(2027, 3, 28, 9, tzinfo=ZoneInfo("Europe/Berlin"))
TIMES = [START, START + 1, START + 2 * DAY, START // 1_000, 20270131, BERLIN, to_iso(START + HOUR)]
TEXTS = ["0 9 * * *", "0  9 * * *", "every 15m", "every 500ms"]
CONDITION = {"contract": "meter", "function": "count", "test": "== 1"}
OPTIONS = [
    {},
    {"max_runs": 1},
    {"max_runs": True},
    {"end": START + DAY},
    {"timezone": "Asia/Tokyo", "missed": "all", "owner": "other"},
    {"only_if": CONDITION},
    {"only_if": CONDITION | {"test": "== true"}},
]


def outcome(definitions, *given):
    try:
        return repr(definitions.read(*given))
    except Refused as refusal:
        return refusal.field, str(refusal)


@pytest.mark.parametrize("options", OPTIONS)
def test_a_job_is_read_the_same_whatever_came_before_it(options):
    chance, used, kinds = random.Random(17), Definitions("test"), set()
    for _ in range(40):
        interval_ms, text = chance.choice([None, 500, MINUTE]), chance.choice([None, None, *TEXTS])
        for _ in range(12):
            chosen = options if chance.random() < 0.8 else chance.choice(OPTIONS)
            asked = (text, None) if text else (chance.choice(TIMES), interval_ms)
            when = read_when(*asked, chosen.get("timezone"))
            name, action = chance.choice(NAMES[: chance.choice([2, 8])]), Handler("f", [chance.random()])
            alone = outcome(Definitions("test"), name, action, when, chosen)
            assert outcome(used, name, action, when, chosen) == alone
            kinds.add(type(alone))
    assert kinds == {str, tuple}


def test_an_option_that_is_changed_in_place_is_read_again():
    definitions, when = Definitions("test"), read_when(START, None, None)
    options = {"only_if": dict(CONDITION)}
    first = definitions.read("a", Handler("f"), when, options)
    options["only_if"]["test"] = "== 2"
    second = definitions.read("b", Handler("f"), when, options)
    assert [job.only_if.write()["test"] for job in (first, second)] == ["== 1", "== 2"]


async def world_with_note():
    def register(apps):
        world.app = apps.app("test")

        @world.app.handler
        def note(job, number):
            world.seen.append((number, world.now() - START))

        world.note = note

    world = World(register)
    world.seen = []
    await world.load()
    return world


@virtual
async def test_jobs_near_and_far_off_each_run_once_at_their_time():
    world = await world_with_note()
    for number in range(1, 301):
        world.app.schedule(world.note, START + number * 100, args=[number])
    await world.run(MINUTE)
    assert world.seen == [(number, number * 100) for number in range(1, 301)]


@virtual
async def test_jobs_for_one_time_start_in_their_order_though_it_comes_near_while_they_are_made():
    world = await world_with_note()
    for number in range(6):
        world.app.schedule(world.note, START + 5_003, args=[number])
        world.clock_error += 1
    await world.run(MINUTE)
    assert [number for number, _ in world.seen] == list(range(6))


@virtual
async def test_after_a_stall_no_job_overtakes_one_that_was_claimed_ahead():
    world = await world_with_note()
    for number, at in enumerate([100, 120]):
        world.app.schedule(world.note, START + at, args=[number])
    later = max(world.page.state.jobs.values(), key=lambda job: job.id)
    await world.run(80)
    world.clock_error += 50
    world.page.timers.fire([later.timer])  # The worker's messages come one at a time.
    await world.run(SECOND)
    assert [number for number, _ in world.seen] == [0, 1]


@virtual
async def test_a_job_that_is_stopped_in_the_turn_that_made_it_never_runs():
    world = await world_with_note()
    jobs = [world.app.schedule(world.note, START + MINUTE, args=[number]) for number in range(3)]
    jobs[0].cancel()
    jobs[1].delete()
    await world.run(SECOND)
    assert [job.state for job in world.page.state.jobs.values()] == ["cancelled", "active"]
    await world.load()
    await world.run(HOUR)
    assert world.seen == [(2, MINUTE)]


@pytest.mark.parametrize("interval_ms", [None, MINUTE])
@virtual
async def test_a_time_after_the_end_is_refused_in_the_middle_of_a_loop(interval_ms):
    world = await world_with_note()
    world.app.schedule(world.note, START + HOUR, interval_ms, args=[0], end=START + HOUR)
    with pytest.raises(Refused, match=r"has passed|is before the start"):
        world.app.schedule(world.note, START + HOUR + 1, interval_ms, args=[1], end=START + HOUR)
    await world.run(DAY)
    assert world.seen == [(0, HOUR)]

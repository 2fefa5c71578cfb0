import asyncio
from collections import Counter

import pytest

from starwheel import Refused
from support.world import DAY, HOUR, MINUTE, SECOND, START, World, virtual


async def two_apps(answer=lambda event: None):
    def register(apps):
        for name in "ab":

            def on_cron(event, last, name=name):
                world.events.append((name, event, last, world.now() - START))
                return answer(event)

            apps.app(name).on_cron(on_cron)

    world = World(register)
    world.events = []
    page = await world.load()
    return world, page.apps.app("a").cron, page.apps.app("b").cron


@virtual
async def test_two_apps_with_one_tag_and_schedule_do_not_meet():
    world, a, b = await two_apps()
    a.add("0 2 * * *", "nightly", True)
    b.add("0 2 * * *", "nightly", True)
    await world.run(3 * HOUR)
    assert [name for name, *_ in world.events] == ["a", "b"]
    assert world.events[0][1]._asdict() == {"when": "0 2 * * *", "tag": "nightly"}
    assert (a.rm("0  2 * * *", "nightly"), a.rm("0 2 * * *", "nightly")) == (True, False)
    assert (a.ls(), len(b.ls())) == ([], 1)


@virtual
async def test_ls_is_soonest_first_and_filters_by_tag():
    _, a, _ = await two_apps()
    a.add("0 9 * * *", "report", True)
    a.add("0 3 * * *", "report", False)
    a.delay(MINUTE, "soon")
    assert [(entry.tag, entry.next_at.hour, entry.retrigger) for entry in a.ls()] == [
        ("soon", 0, False),
        ("report", 3, False),
        ("report", 9, True),
    ]
    assert len(a.ls("report")) == 2


@virtual
async def test_adding_again_updates_the_entry_and_the_last_event_says_so():
    world, a, _ = await two_apps()
    a.add("0 * * * *", "hourly", True)
    await world.run(HOUR)
    a.add("0 * * * *", "hourly", False)
    await world.run(DAY)
    assert [(last, at) for _, _, last, at in world.events] == [(False, HOUR), (True, 2 * HOUR)]
    assert a.ls() == []


async def later_false():
    await asyncio.sleep(1)
    return False


@pytest.mark.parametrize("answer", [lambda event: False, lambda event: later_false()])
@virtual
async def test_returning_false_removes_the_entry(answer):
    world, a, _ = await two_apps(answer)
    a.add("* * * * *", "once is enough", True)
    await world.run(HOUR)
    assert (len(world.events), a.ls()) == (1, [])


@virtual
async def test_three_entries_due_each_second_all_fire_each_second_from_one_place_each():
    world, a, _ = await two_apps()
    for tag in "xyz":
        a.add("* * * * * *", tag, True)
    await world.run(10 * SECOND)
    assert [(event.tag, at) for _, event, _, at in world.events] == [
        (tag, second * SECOND) for second in range(1, 11) for tag in "xyz"
    ]
    assert world.page.timers.occupancy().total() == 3


@virtual
async def test_an_overdue_entry_is_sent_and_rescheduled():
    world, a, _ = await two_apps()
    a.add("* * * * * *", "tick", True)
    await world.jump(5_500)
    assert (len(world.events), a.ls()[0].next_at.second) == (1, 6)
    assert world.history() == [(SECOND, "missed", 4), (5 * SECOND, "succeeded", 1)]


@virtual
async def test_equal_delays_are_separate_events():
    world, a, _ = await two_apps()
    a.delay(250, "ping")
    a.delay(250, "ping")
    await world.run(SECOND)
    assert [(last, at) for _, _, last, at in world.events] == [(True, 250)] * 2


@virtual
async def test_bad_entries_are_refused_and_mkcron_builds_good_ones():
    _, a, _ = await two_apps()
    with pytest.raises(Refused, match="hour"):
        a.add("0 24 * * *", "tag", True)
    with pytest.raises(Refused, match="zero or more"):
        a.delay(-1, "tag")
    a.add(a.mkcron(minute=[0, 30], hour=(9, 17)), "tag", True)
    assert [entry.when for entry in a.ls()] == ["0,30 9-17 * * *"]


@virtual
async def test_coroutines_add_remove_and_list_while_entries_fire():
    world, a, _ = await two_apps()
    a.add("* * * * * *", "steady", True)

    async def churn(number):
        for turn in range(40):
            tag = f"{number}-{turn}"
            a.add("* * * * * *", tag, True)
            await asyncio.sleep(0.1 * (number + 1))
            assert len(a.ls(tag)) == 1
            assert a.rm("* * * * * *", tag)

    await asyncio.gather(*map(churn, range(10)))
    await world.run(500)
    assert [entry.tag for entry in a.ls()] == ["steady"]
    assert max(Counter((event.tag, at) for _, event, _, at in world.events).values()) == 1
    assert sum(event.tag == "steady" for _, event, _, _ in world.events) == 40


@virtual
async def test_an_entry_can_be_added_again_from_its_own_last_event():
    world, a, _ = await two_apps(lambda event: a.add(event.when, event.tag, False))
    a.add("0 * * * *", "chain", False)
    await world.run(3 * HOUR)
    assert len(world.events) == 3

"""Whenever a job cannot run, the page, the heartbeat and the alerts all say so. On the real submitter."""

import asyncio
import contextlib

import pytest

from starwheel import CallFailed
from starwheel.api.queries import GetHealth
from starwheel.model.reasons import Problem
from starwheel.schedules import to_iso
from support.networked import NetworkedWorld
from support.world import HOUR, MINUTE, SECOND, virtual

URLS = {"heartbeat_url": "https://ping.invalid/1", "webhook_url": "https://hook.invalid/2"}
ARGS = {"meter": "m", "at": 1}


async def calling(job):
    await job.invoke("meter", "snapshot", ARGS)


async def stubborn(job):
    while True:
        with contextlib.suppress(CallFailed):
            await job.invoke("meter", "no_such_function", ARGS)
        await asyncio.sleep(10)


async def slow(job):
    await asyncio.sleep(3_600)


class Watched(NetworkedWorld):
    def __init__(self):
        super().__init__(calling, stubborn, slow, beats=True)

    async def open(self):
        await self.load()
        await self.command("set_alerts", **URLS)
        return self

    async def handler_job(self, function, schedule):
        fields = {"name": "job", "app": "test", "kind": "handler", "function": function, "schedule": schedule}
        return await self.command("create", job=fields)

    def news(self):
        return [news for _, post in self.outside.posts for news in post["conditions"]]

    async def pings_in(self, ms):
        self.outside.pings = 0
        await self.run(ms)
        return self.outside.pings


# Each brings a fault about, and returns what mends it.


async def paused_itself(world):
    too_early = {"rate": 1, "opens_at": 2**40}
    await world.create("every 10s", function="recalculate_tariff", args=too_early, max_failures=1)
    await world.run(20 * SECOND)
    return lambda: world.act("acknowledge", 1)


async def spent_budget(world):
    await world.command("set_budget", key="operator", stroops=1)
    await world.create("every 10s", args=ARGS)
    await world.run(20 * SECOND)
    return lambda: world.command("set_budget", key="operator", stroops=10**10)


async def task_ended_by_a_crash(world):
    await world.handler_job("slow", to_iso(world.now() + SECOND))
    await world.run(2 * SECOND)
    await world.load()
    return lambda: world.act("acknowledge", 1)


async def handler_waiting_on_a_dead_rpc(world):
    async def mend():
        world.down.clear()

    world.down.add(world.network.url)
    await world.handler_job("calling", "every 10s")
    await world.run(40 * SECOND)
    return mend


async def handler_between_runs_on_a_dead_rpc(world):
    async def mend():
        world.outside.reachable = True

    await world.handler_job("calling", "every 1h")
    await world.run(HOUR + MINUTE)
    world.outside.reachable = False
    return mend


async def handler_retrying_for_ever(world):
    await world.handler_job("stubborn", "every 10s")
    await world.run(2 * MINUTE)
    return lambda: world.act("delete", 1)


async def locked_key(world):
    async def mend():
        world.page.leader.set_unlocked(frozenset({world.operator}))

    await world.create("every 1 day", args=ARGS)
    world.page.leader.set_unlocked(frozenset())
    return mend


async def pause_all(world):
    await world.create("every 1 day", args=ARGS)
    await world.command("pause_all", paused=True)
    return lambda: world.command("pause_all", paused=False)


async def broken_handlers_file(world):
    world.page.state.set_problem("handlers", Problem.HANDLERS_RAISED(error="SyntaxError"))
    return world.load


async def undecided_one_off(world):
    at = world.now() + MINUTE
    await world.create(to_iso(at), args=ARGS, missed="ask")
    await world.jump(HOUR)
    return lambda: world.command("decide", id=1, at=at, choice="latest")


@pytest.mark.parametrize(
    "fault",
    [
        paused_itself,
        spent_budget,
        task_ended_by_a_crash,
        handler_waiting_on_a_dead_rpc,
        handler_between_runs_on_a_dead_rpc,
        handler_retrying_for_ever,
        locked_key,
        pause_all,
        broken_handlers_file,
        undecided_one_off,
    ],
)
@virtual
async def test_a_fault_stops_the_heartbeat_and_is_told_once_and_so_is_its_end(fault):
    world = await Watched().open()
    await world.run(SECOND)
    mend = await fault(world)
    assert await world.pings_in(125 * SECOND) == 0
    await world.run(MINUTE if world.outside.posts else 0)  # An alert of its run has begun a quiet minute.
    assert [news["over"] for news in world.news()] == [False]
    assert await world.pings_in(20 * MINUTE) == 0
    state = world.page.state
    shown = [*state.problems.values(), *(job.obstacle for job in state.listed())]
    assert await world.send(GetHealth()) in filter(None, shown)

    await mend()
    await world.run(5 * MINUTE)
    assert await world.pings_in(3 * MINUTE) == 3
    assert ([news["over"] for news in world.news()], world.faults) == ([False, True], [])


@virtual
async def test_a_job_that_the_operator_paused_is_no_fault():
    world = await Watched().open()
    await world.act("pause", await world.create("every 10s", args=ARGS))
    await world.run(SECOND)
    assert (await world.pings_in(10 * MINUTE), world.outside.posts) == (10, [])


@virtual
async def test_a_hiccup_is_no_news_and_nor_is_a_key_that_is_unlocked_soon_after_a_reload():
    world = await Watched().open()
    await world.create("every 1 day", args=ARGS)
    for _ in range(5):
        page = await world.load(unlocked=[])
        world.outside.reachable = False
        await world.run(40 * SECOND)
        world.outside.reachable = True
        page.leader.set_unlocked(frozenset({world.operator}))
        await world.run(2 * MINUTE)
    assert world.outside.posts == []


@virtual
async def test_a_standing_condition_is_one_line_for_all_its_jobs_and_no_reload_repeats_it():
    world = await Watched().open()
    for number in range(50):
        await world.create("every 1 day", name=f"Pay {number}", args=ARGS)
    for _ in range(3):
        await world.load(unlocked=[])
        await world.run(10 * MINUTE)
    assert [post["text"] for _, post in world.outside.posts] == [
        "Starwheel: jobs cannot run\nPay 0, Pay 1, Pay 2 and 47 more: The key 'operator' is locked."
    ]


@virtual
async def test_the_last_job_to_stop_is_told_of_and_then_the_page_sleeps():
    world = Watched()
    page = await world.load()
    await paused_itself(world)
    await world.run(10 * MINUTE)
    assert [title for _, title, _ in world.outside.notifications][-1] == "Starwheel: jobs cannot run"
    assert page.timers.next_deadline() is None

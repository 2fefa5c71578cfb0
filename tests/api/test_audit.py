"""Who may change things, and the trail that each change leaves."""

import asyncio

import pytest

from starwheel import Refused
from starwheel.api import commands, queries
from starwheel.api.requests import Command
from starwheel.api.server.deeds import DEEDS
from starwheel.model.audit import Caller
from support.world import MINUTE, START, World, virtual

ADA, VIEWER = Caller("ada"), Caller("vic", may_change=False)


async def with_a_job():
    world = World()
    await world.load()
    await world.create("every 1h")
    return world, world.page.leader.dispatcher


async def trail(world, **page):
    return [(it.at - START, it.who, str(it.did)) for it in await world.send(queries.ListAudit(**page))]


@virtual
async def test_every_command_says_what_it_leaves_in_the_trail():
    _, dispatcher = await with_a_job()
    assert {kind for kind in dispatcher.routes if issubclass(kind, Command)} <= DEEDS.keys()


@virtual
async def test_a_change_is_noted_once_with_who_and_when_and_a_refusal_not_at_all():
    world, dispatcher = await with_a_job()
    await world.run(MINUTE)
    for request_id in ("first", "first", "second"):
        await dispatcher.send_once(commands.ActOnJobs("pause", [1]), request_id, ADA)
    await dispatcher.send(commands.SetAlerts("", "https://hook.invalid/hush"), ADA)
    await world.load()
    assert await trail(world) == [
        (MINUTE, "ada", "Set the URLs for alerts."),
        (MINUTE, "ada", "Paused “job”."),
        (0, "", "Created “job”."),
    ]
    [first] = await world.send(queries.ListAudit(limit=1))
    assert await trail(world, after=first.key) == (await trail(world))[1:]


@pytest.mark.parametrize("commits", [False, True])
@virtual
async def test_a_change_and_its_entry_survive_a_crash_together(commits):
    world, dispatcher = await with_a_job()
    world.crash_at_write = (world.writes + 1, commits)
    sending = asyncio.ensure_future(dispatcher.send(commands.ActOnJobs("pause", [1]), ADA))
    await world.run(MINUTE)
    await world.load()
    assert not sending.done()
    assert (world.job(1).state, len(await trail(world))) == (("paused", 2) if commits else ("active", 1))


@virtual
async def test_a_viewer_changes_nothing_sees_no_url_and_gets_nobody_elses_answer():
    world, dispatcher = await with_a_job()
    await dispatcher.send_once(commands.PauseAll(True), "known", Caller("vic"))
    for request in (commands.PauseAll(False), queries.GetUrls(), queries.ProbeServer("https://x.invalid")):
        with pytest.raises(Refused, match="as a viewer"):
            await dispatcher.send_once(request, "known", VIEWER)
    assert world.page.state.settings.paused_all
    assert len(await dispatcher.send(queries.ListJobs(), VIEWER)) == 1

"""A click never pays again unasked, and each answer says what has really changed."""

from datetime import UTC, datetime

import pytest

from starwheel import Refused, strkeys
from starwheel.api.commands import ActOnJobs, EditJob, MoveJobs
from starwheel.model.call import Outcome
from starwheel.model.reasons import Done, Doubt, Fault, reason_of
from starwheel.model.settings import Payer
from starwheel.schedules import to_iso
from support.world import DAY, HOUR, METER, MINUTE, OPERATOR, SECOND, START, World, virtual


async def world_with(*schedules, **fields):
    world = World()
    await world.load()
    for number, schedule in enumerate(schedules):
        await world.create(schedule, name=f"job {number + 1}", **fields)
    return world


def times(world):
    return [order.id.run.occasion.at - START for order in world.sent]


@pytest.mark.parametrize("action", ["pause", "resume", "run_now", "skip_next", "cancel", "acknowledge"])
@virtual
async def test_a_bulk_action_leaves_jobs_that_have_ended_alone_and_says_so(action):
    world = await world_with(to_iso(START), "every 1 day")
    await world.act("cancel", 2)
    await world.run(MINUTE)
    assert len(await world.act(action, 1, 2)) == 2
    await world.run(2 * DAY)
    assert (times(world), [job.state for job in world.page.state.listed()]) == ([0], ["done", "cancelled"])
    with pytest.raises(Refused, match="one job at a time"):
        ActOnJobs(action, [1, 2], confirmed=True)


@virtual
async def test_run_now_is_refused_on_an_undecided_one_off():
    world = await world_with(to_iso(START + MINUTE), missed="ask")
    await world.jump(HOUR)
    assert "Decide first" in (await world.act("run_now", 1, confirmed=True))[0]


@pytest.mark.parametrize("action", ["run_now", "skip_next"])
@virtual
async def test_a_question_that_the_job_has_overtaken_is_not_acted_on(action):
    world = await world_with("every 1h")
    await world.run(HOUR + MINUTE)
    assert "has run since you were asked" in (await world.act(action, 1, asked_at=START + HOUR - SECOND))[0]


@virtual
async def test_cancelling_a_job_whose_call_is_out_says_that_it_may_land():
    world = await world_with(to_iso(START))
    await world.run(3 * SECOND)
    [report] = await world.send(ActOnJobs("cancel", [1]))
    assert str(report.said) == "Cancelled “job 1”. A call of it is on its way, and may still land."


@pytest.mark.parametrize(
    ("schedule", "fields", "doubt"),
    [
        ("2027-01-01 01:00", {"schedule": "2027-01-01 05:00"}, Doubt.RUNS_AGAIN),
        ("2027-01-01 01:00", {"timezone": "America/New_York"}, Doubt.RUNS_AGAIN),
        ("0 1 1 * *", {"timezone": "America/New_York"}, Doubt.RUNS_SOONER),
    ],
)
@virtual
async def test_an_edit_that_pays_again_must_be_confirmed(schedule, fields, doubt):
    world = await world_with(schedule)
    await world.run(HOUR + MINUTE)
    await world.send(EditJob(1, {"name": "renamed"}))
    with pytest.raises(Refused) as refusal:
        await world.send(EditJob(1, fields))
    assert reason_of(refusal.value).code is doubt
    assert (await world.send(EditJob(1, fields, confirmed=True))).code is Done.SAVED
    await world.run(DAY)
    assert len(world.sent) == 2


async def restored(world, after):
    """Exports now, and goes on in a new profile once the old one has run for a while longer."""
    backup = await world.command("export")
    await world.run(after)
    world.tables.clear()
    world.journal.clear()
    world.sent.clear()
    await world.load()
    await world.act("resume", *await world.command("import", jobs=backup))


@virtual
async def test_a_skip_survives_an_export():
    world = await world_with("every 1 day")
    await world.act("skip_next", 1)
    await restored(world, MINUTE)
    await world.run(2 * DAY)
    assert times(world) == [2 * DAY]


@pytest.mark.parametrize(("hours", "left"), [(0.5, [1, 2, 3]), (1.5, [2, 3]), (5, [])])
@virtual
async def test_a_restored_job_does_not_repeat_the_runs_made_since_its_backup(hours, left):
    world = await world_with("every 1h", max_runs=3)
    await restored(world, hours * HOUR)
    await world.run(DAY)
    assert times(world) == [hour * HOUR for hour in left]


@pytest.mark.parametrize("fails", [False, True])
@virtual
async def test_a_monthly_task_comes_back_in_its_rhythm_even_if_it_had_stopped(fails):
    def monthly(job):
        seen.append(f"{job.at():%m-%d}")
        assert not (fails and seen[-1] == "02-28")
        job.again_in("months", 1)

    seen, world = [], World(lambda apps: apps.app("a").handler(monthly))
    page = await world.load()
    page.apps.app("a").task(datetime(2027, 1, 31, tzinfo=UTC), monthly)
    await world.run((60 if fails else 35) * DAY)
    await restored(world, (0 if fails else 25) * DAY)
    await world.run(65 * DAY)
    assert seen == ["01-31", "02-28", "03-31", "04-30"]


@virtual
async def test_a_one_off_that_is_exported_while_it_pays_does_not_pay_again():
    world = await world_with(to_iso(START))
    await world.run(SECOND)
    await restored(world, 3 * SECOND)
    await world.run(HOUR)
    assert (world.sent, world.job(1).state, world.job(1).questions) == ([], "cancelled", [])


@virtual
async def test_a_keys_jobs_move_together_or_not_at_all():
    world = await world_with("every 1h", "every 2h", args={"from": OPERATOR})
    await world.command("register_key", key="new", address=strkeys.encode("G", b"n" * 32), scope="test")
    with pytest.raises(Refused, match="no key named 'nobody'"):
        await world.send(MoveJobs("operator", "nobody"))
    assert str(await world.send(MoveJobs("operator", "new"))) == (
        "Moved 2 jobs to the key 'new'. The arguments of 2 jobs still name the old key's address."
    )
    assert world.page.state.payers() == {Payer("new")}


@virtual
async def test_channels_open_at_the_job_limit_and_keep_their_network_from_being_removed():
    world = await world_with(*["every 1 day"] * 1_000)
    await world.command("resize_channels", payer={}, count=5)
    await world.command("set_network", name="twin", url="https://rpc.invalid", passphrase="Sandbox")
    await world.command("set_channels", payer={"network": "twin"}, count=5)
    with pytest.raises(Refused, match="has channel accounts there"):
        await world.command("remove_network", name="twin")


@virtual
async def test_a_removed_alias_of_the_sandbox_stays_removed():
    world = await world_with()
    await world.command("remove_alias", network="sandbox", alias="meter")
    assert (await world.load()).state.settings.aliases == {"sandbox": {}}


@virtual
async def test_an_order_says_what_the_names_in_its_arguments_stand_for():
    world = await world_with(
        to_iso(START), args={"from": "operator", "to": [{"token": "meter"}], "memo": "hello"}
    )
    await world.run(MINUTE)
    assert world.sent[0].names == {"operator": OPERATOR, "meter": METER}


@virtual
async def test_an_argument_that_refers_to_itself_is_passed_on_and_stops_no_saving():
    world, loop, seen = await world_with(), [], []
    loop.append(loop)
    world.page.apps.app("a").task(START + SECOND, lambda job, *args: seen.extend(args), [loop, 1])
    await world.create("every 1h")
    assert world.job(1).definition.action.args == ["<list>", 1]
    await world.run(MINUTE)
    assert (seen[0] is loop, list(world.tables["jobs"]), world.faults) == (True, ["2"], [])


@virtual
async def test_giving_a_held_job_another_key_says_first_what_would_go():
    world = await world_with("every 1h", missed="all")
    await world.load(unlocked=())
    await world.command("register_key", key="new", address=strkeys.encode("G", b"n" * 32), scope="test")
    await world.run(2 * HOUR + MINUTE)
    with pytest.raises(Refused, match="has 2 runs waiting for a locked key"):
        await world.send(EditJob(1, {"owner": "new"}))


@virtual
async def test_a_job_whose_call_cannot_be_made_at_all_is_not_paused_and_not_healthy():
    world = await world_with("every 1h")
    world.answer = lambda order: Outcome("failed", cause=Fault.NO_CONTRACT(contract="C", network="sandbox"))
    for mend in (lambda: world.act("acknowledge", 1), lambda: world.send(EditJob(1, {"function": "other"}))):
        await world.run(5 * HOUR + MINUTE)
        assert (world.job(1).state, bool(world.job(1).obstacle.find(Fault.NO_CONTRACT))) == ("active", True)
        await mend()
        assert world.job(1).obstacle is None

"""Late, overlapping and operator-steered runs, shown on contract jobs."""

import json
from copy import deepcopy
from dataclasses import replace

import pytest

from starwheel import Refused, strkeys
from starwheel.errors import StorageFailed
from starwheel.model.call import Outcome
from starwheel.model.reasons import Fault, Why
from starwheel.model.settings import MAINNET
from starwheel.scheduler.persistence import retention
from starwheel.schedules import to_iso
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, START, World, virtual

FAILS = Outcome("failed", cause=Fault.CONTRACT_REFUSED(number=1))


async def world_with(schedule, **fields):
    world = World()
    await world.load()
    await world.create(schedule, **fields)
    return world


def sent(world):
    """The scheduled times, which a call's id holds."""
    return [call.id.run.occasion.at - START for call in world.sent]


@virtual
async def test_an_hours_stall_runs_a_minutely_job_once():
    world = await world_with("every 1m", args={"at": "{{at}}"})
    await world.jump(HOUR + SECOND)
    await world.run(10 * SECOND)
    assert world.history() == [(MINUTE, "missed", 59), (HOUR, "succeeded", 1)]
    assert (world.job(1).missed, world.sent[0].operation.args) == (59, {"at": str((START + HOUR) // 1_000)})


@pytest.mark.parametrize(
    ("policy", "late", "hours_run"),
    [
        ("latest", 30 * MINUTE, [5]),
        ("skip", 30 * MINUTE, []),
        ("skip", 59 * SECOND, [5]),
        ("all", 30 * MINUTE, [1, 2, 3, 4, 5]),
        ("ask", 30 * MINUTE, []),
    ],
)
@virtual
async def test_missed_policy(policy, late, hours_run):
    world = await world_with("every 1h", missed=policy)
    await world.jump(5 * HOUR + late)
    await world.run(MINUTE)
    assert sent(world) == [hour * HOUR for hour in hours_run]
    assert world.job(1).next_at == START + 6 * HOUR


@pytest.mark.parametrize("schedule", ["every 1m", "* * * * *"])
@virtual
async def test_10000_missed_times_are_one_record_and_the_catch_up_is_bounded(schedule):
    world = await world_with(schedule, missed="all")
    world.call_ms = 10
    await world.jump(10_100 * MINUTE + SECOND)
    await world.run(MINUTE)
    assert world.history()[0] == (MINUTE, "missed", 10_000)
    assert sent(world) == [minute * MINUTE for minute in range(10_001, 10_102)]


@pytest.mark.parametrize(
    ("choice", "hours_run", "missed"), [("skip", [], 3), ("latest", [3], 2), ("all", [1, 2, 3], 0)]
)
@virtual
async def test_ask_waits_through_a_reload_for_one_decision(choice, hours_run, missed):
    world = await world_with("every 1h", missed="ask")
    await world.jump(3 * HOUR + 5 * MINUTE)
    await world.load()
    await world.command("decide", id=1, at=START + HOUR, choice=choice)
    with pytest.raises(Refused, match="decided already"):
        await world.command("decide", id=1, at=START + HOUR, choice=choice)
    await world.run(MINUTE)
    assert (sent(world), world.job(1).missed) == ([hour * HOUR for hour in hours_run], missed)


@pytest.mark.parametrize(("listed", "last_missed"), [(101, 49), (100, 50)])  # Older questions list fewer.
@virtual
async def test_all_of_more_times_than_can_run_leaves_the_rest_on_record(listed, last_missed):
    world = await world_with("every 1h", missed="ask")
    await world.jump(150 * HOUR + SECOND)  # The newest time is merely late, and runs unasked.
    await world.run(MINUTE)
    del world.job(1).questions[0].choices[:-listed]
    await world.command("decide", id=1, at=START + HOUR, choice="all")
    await world.run(20 * MINUTE)
    assert sorted(sent(world)) == [hour * HOUR for hour in range(last_missed + 1, 151)]
    [missed] = [run for run in world.records.values() if run["state"] == "missed"]
    assert (missed["count"], missed["until"]) == (last_missed, START + last_missed * HOUR)


@pytest.mark.parametrize(("overlap", "seconds_run"), [("skip", [10, 40]), ("queue", [10, 20, 30])])
@virtual
async def test_overlap_policy(overlap, seconds_run):
    world = await world_with("every 10s", overlap=overlap)
    world.call_ms = 25 * SECOND
    await world.run(75 * SECOND)
    assert sent(world) == [second * SECOND for second in seconds_run]
    assert ((20 * SECOND, "skipped", 1) in world.history()) == (overlap == "skip")


@virtual
async def test_the_queue_is_bounded():
    world = await world_with("every 1s", overlap="queue")
    world.call_ms = HOUR
    await world.run(111 * SECOND)
    assert (len(world.job(1).backlog), len(world.history())) == (100, 10)


@virtual
async def test_a_clock_set_back_repeats_nothing():
    world = await world_with("every 1h")
    await world.run(2 * HOUR + MINUTE)
    await world.jump(-2 * HOUR)
    await world.load()
    await world.command("edit", id=1, fields={"schedule": "every 30m"}, confirmed=True)
    await world.run(3 * HOUR)
    assert sent(world) == [minutes * MINUTE for minutes in (60, 120, 150, 180)]


@virtual
async def test_a_queued_time_waits_if_the_clock_is_set_back_before_it():
    world = await world_with("every 10s", overlap="queue", max_runs=2)
    world.call_ms = 15 * SECOND
    await world.run(21 * SECOND)
    await world.jump(-HOUR)
    await world.run(2 * HOUR)
    assert [run["started"] - START for run in world.records.values()] == [10 * SECOND, 20 * SECOND]


@virtual
async def test_start_end_and_max_runs_bound_a_job_also_when_catching_up():
    world = await world_with("every 1h", start=START + 2 * HOUR, end=START + 4 * HOUR)
    await world.create("every 1h", name="twice", max_runs=2, missed="all", start=START + DAY)
    await world.run(10 * HOUR)
    await world.jump(DAY)
    await world.run(DAY)
    assert [at // HOUR for at in sent(world)] == [2, 3, 4, 24, 25]
    assert [job["state"] for job in await world.command("list")] == ["done", "done"]


@pytest.mark.parametrize("everything", [False, True])
@virtual
async def test_resuming_fires_no_backlog(everything):
    world = await world_with("every 1h", missed="all")
    await world.create(to_iso(START + HOUR), name="payout")
    await (world.command("pause_all", paused=True) if everything else world.act("pause", 1, 2))
    await world.run(3 * HOUR + MINUTE)
    await world.load()
    await (world.command("pause_all", paused=False) if everything else world.act("resume", 1, 2))
    await world.run(HOUR)
    assert world.history() == [(HOUR, "skipped", 3), (4 * HOUR, "succeeded", 1)]
    assert [question.at for question in world.job(2).questions] == [START + HOUR]


@virtual
async def test_skip_next_and_run_now_leave_the_rhythm_alone():
    world = await world_with("every 1h")
    await world.act("skip_next", 1)
    await world.run(10 * MINUTE)
    await world.act("run_now", 1)
    assert "running already" in (await world.act("run_now", 1))[0]
    await world.run(2 * HOUR)
    assert world.history() == [
        (10 * MINUTE, "succeeded", 1),
        (HOUR, "skipped", 1),
        (2 * HOUR, "succeeded", 1),
    ]


@pytest.mark.parametrize("claimed", [False, True])
@virtual
async def test_an_edit_while_due_neither_loses_nor_doubles_the_run(claimed):
    world = await world_with("every 1h")
    world.clock_error += HOUR
    if claimed:
        world.page.wake()
    await world.command("edit", id=1, fields={"schedule": "every 30m"}, confirmed=True)
    world.page.wake()
    await world.run(31 * MINUTE)
    assert sent(world) == [HOUR, 90 * MINUTE]


@virtual
async def test_moving_an_overdue_payout_pays_once():
    world = await world_with(to_iso(START + HOUR))
    await world.load(unlocked=())
    await world.run(2 * HOUR)
    await world.command("edit", id=1, fields={"schedule": to_iso(START + DAY)})
    world.page.leader.set_unlocked(frozenset({OPERATOR}))
    await world.run(DAY - 2 * HOUR + SECOND)
    with pytest.raises(Refused, match="running now"):
        await world.command("edit", id=1, fields={"schedule": to_iso(START + 2 * DAY)})
    await world.run(2 * DAY)
    assert sent(world) == [DAY]


@virtual
async def test_a_locked_key_holds_its_jobs_under_their_missed_policy():
    world = await world_with("every 1h")
    await world.load(unlocked=())
    await world.run(3 * HOUR + MINUTE)
    assert (str(world.job(1).held), world.sent) == ("The key 'operator' is locked.", [])
    world.page.leader.set_unlocked(frozenset({OPERATOR}))
    await world.run(MINUTE)
    assert world.history() == [(HOUR, "missed", 2), (3 * HOUR, "succeeded", 1)]


@pytest.mark.parametrize("action", ["cancel", "pause", "delete"])
@pytest.mark.parametrize("moment", [-SECOND, SECOND])
@virtual
async def test_stopping_a_job_discards_its_prepared_call_and_withdraws_its_unsent_one(action, moment):
    world = await world_with("every 1h")
    await world.run(HOUR + moment)
    assert len(world.journal) == 1
    await world.act(action, 1)
    await world.run(DAY)
    assert (world.sent, world.journal) == ([], {})
    if action == "pause":
        assert (world.job(1).backlog, world.history()) == ([START + HOUR] * (moment > 0), [])
        return
    assert world.history() == ([(HOUR, "skipped", 1)] if moment > 0 else [])


@pytest.mark.parametrize("reloads", [False, True])
@virtual
async def test_an_edit_replaces_the_prepared_call(reloads):
    world = await world_with("every 1h", args={"amount": 1})
    await world.run(HOUR - SECOND)
    stale = deepcopy(world.journal)
    await world.command("edit", id=1, fields={"args": {"amount": 2}})
    if reloads:  # The discard never reached the worker.
        world.crash()
        world.journal = stale
        await world.load()
    await world.run(MINUTE)
    assert [call.operation.args for call in world.sent] == [{"amount": 2}]


@virtual
async def test_a_job_pauses_after_its_failures_in_a_row():
    world = await world_with("every 1h", max_failures=2)
    answers = iter([FAILS, world.answer(None), FAILS, FAILS])
    world.answer = lambda call: next(answers)
    await world.run(DAY)
    assert (len(world.sent), str(world.job(1).note)) == (4, "Paused after 2 failures in a row.")


@virtual
async def test_a_reset_network_pauses_all_its_jobs_with_the_reason():
    world = await world_with("every 1h")
    await world.create("every 1 day", name="other")
    reset = Fault.NETWORK_RESET(network="sandbox", after=9, tip=1)
    world.answer = lambda call: replace(FAILS, cause=reset)
    await world.run(2 * DAY)
    assert [(job.state, job.note) for job in world.page.state.listed()] == [("paused", reset)] * 2


@virtual
async def test_an_unknown_outcome_is_never_retried_nor_evicted_until_resolved(monkeypatch):
    monkeypatch.setattr(retention, "KEPT", dict.fromkeys(retention.KEPT, 5))
    world = await world_with(to_iso(START + SECOND))
    world.answer = lambda call: Outcome("unknown", cause=Why.TEXT(text="History has expired."))
    await world.run(MINUTE)
    world.answer = lambda call: FAILS
    await world.create("every 1m", name="noise", max_failures=1_000)
    await world.run(HOUR)
    await world.load()
    assert (len(world.tables["runs"]), sent(world).count(SECOND)) == (6, 1)
    assert "Resolve its unknown outcome first" in (await world.act("run_now", 1))[0]
    await world.command("resolve", call_id=f"1@{START + SECOND}#0", landed=True)
    assert (world.history()[0], world.page.state.unresolved) == ((SECOND, "succeeded", 1), {})
    assert "hidden" not in json.dumps([world.tables["runs"], world.tables["calls"]]), "the URL's API key"


@virtual
async def test_no_run_starts_and_nothing_is_called_saved_while_writes_fail():
    world = await world_with("every 1h")
    world.page.storage.failing = True
    with pytest.raises(StorageFailed, match="Not saved yet: the disk is full"):
        await world.create("every 1 day", name="other")
    await world.run(HOUR + 30 * SECOND)
    assert (world.sent, world.job(2).saved_due) == ([], None)
    assert "the disk is full" in str(world.page.state.problems["storage"])
    world.page.storage.failing = False
    await world.run(MINUTE)
    assert (sent(world), world.page.state.problems, len(world.tables["jobs"])) == ([HOUR], {}, 2)


@virtual
async def test_a_backup_holds_what_remains_and_imports_paused_and_once():
    world = await world_with("every 1h", max_runs=3)
    await world.create(to_iso(START + MINUTE), name="paid")
    await world.run(HOUR + MINUTE)
    backup = await world.command("export")
    assert [(job["name"], job["max_runs"]) for job in backup] == [("job", 2)]
    restored = World()
    await restored.load()
    assert (await restored.command("import", jobs=backup), await restored.command("import", jobs=backup)) == (
        [1],
        [],
    )
    with pytest.raises(Refused, match="at most 1,000"):
        await restored.command("import", jobs=[backup[0] | {"name": str(number)} for number in range(1_000)])
    await restored.run(DAY)
    assert (restored.sent, [job["state"] for job in await restored.command("list")]) == ([], ["paused"])


@virtual
async def test_keys_stay_on_their_networks_and_networks_keep_their_passphrase():
    world = await world_with("every 1h")
    await world.command("set_network", name="mainnet", url="https://rpc.invalid/key", passphrase=MAINNET)
    await world.command("register_key", key="play", address=strkeys.encode("G", b"p" * 32), scope="test")
    for owner, cause in [("operator", "only on the sandbox"), ("play", "only on test networks")]:
        with pytest.raises(Refused, match=cause):
            await world.create("every 1h", name="real", network="mainnet", owner=owner)
    with pytest.raises(Refused, match="another network"):
        await world.command("set_network", name="testnet", url="https://rpc.invalid/key", passphrase=MAINNET)
    with pytest.raises(Refused, match="must start with https"):
        await world.command("set_network", name="mainnet", url="http://rpc.invalid/", passphrase=MAINNET)
    with pytest.raises(Refused, match="'job' uses 'operator'"):
        await world.command("unregister_key", key="operator")


@pytest.mark.parametrize("name", ["Mainnet", "SANDBOX"])
@virtual
async def test_a_network_cannot_pass_for_another_by_its_capitals(name):
    world = await world_with("every 1h")
    with pytest.raises(Refused, match="but for its capitals"):
        await world.command("set_network", name=name, url="https://rpc.invalid/", passphrase="Another")


@virtual
async def test_channels_are_not_resized_while_all_jobs_are_paused():
    world = await world_with("every 1h")
    await world.command("pause_all", paused=True)
    with pytest.raises(Refused, match="Resume them first"):
        await world.command("resize_channels", payer={}, count=5)
    assert len(world.page.state.jobs) == 1


@virtual
async def test_calls_use_the_channels_that_were_opened():
    world = await world_with("every 1h")
    world.answer = lambda call: Outcome("succeeded", 100, value=call.operation.columns().args.get("count"))
    await world.command("resize_channels", payer={}, count=50)
    await world.run(HOUR + MINUTE)
    assert [(call.operation.kind, call.channels) for call in world.sent] == [
        ("open_channels", 0),
        ("contract", 50),
    ]


@virtual
async def test_a_steady_stream_of_claims_does_not_hold_up_the_history():
    world = World(lambda apps: apps.app("a").handler(str))
    page = await world.load()
    page.storage.seconds_a_write = lambda: 0.05
    for number in range(200):
        page.apps.app("a").schedule(str, START + SECOND + number * 20)
    await world.run(4 * SECOND)
    assert len(world.history()) > 140


@virtual
async def test_calls_that_must_queue_for_an_account_start_after_the_rest_of_their_batch():
    started = []
    world = World()
    page = await world.load()
    await world.command("register_key", key="other", address=strkeys.encode("G", b"1" * 32), scope="test")
    page.leader.set_unlocked(frozenset(key.address for key in page.state.settings.keys.values()))
    await world.command("set_channels", payer={}, count=2)
    for name, owner in zip("abcde", ["operator"] * 4 + ["other"], strict=True):
        await world.create(to_iso(START + MINUTE), name=name, owner=owner)

    def note_started(job):
        started.extend(run.name for each in page.state.listed() if (run := each.run).started)

    page.apps.app("a").schedule(note_started, START + MINUTE)
    await world.run(2 * MINUTE)
    assert started[:-1] == ["a", "b", "e"]
    assert list(world.landed.values()) == [1] * 5


@virtual
async def test_a_burst_of_rearms_is_saved_without_waiting_for_other_writes():
    def daily(job):
        job.again_in("days", 1)

    world = World(lambda apps: apps.app("a").handler(daily))
    page = await world.load()
    for _ in range(200):
        page.apps.app("a").task(START + SECOND, daily)
    await world.run(0)
    page.storage.seconds_a_write = lambda: 0.05
    await world.run(SECOND + 110)  # The claim, and one write more.
    page = await world.load()
    assert [job.next_at for job in page.state.listed()] == [START + SECOND + DAY] * 200


@pytest.mark.parametrize("mishap", ["freeze", "pause"])
@virtual
async def test_a_task_called_off_between_its_claim_and_its_start_keeps_its_rhythm(mishap):
    def hourly(job):
        job.again_in("hours", 1)

    world = World(lambda apps: apps.app("a").handler(hourly))
    page = await world.load()
    task = page.apps.app("a").task(START + HOUR, hourly, missed="skip")
    await world.run(2 * HOUR - SECOND)
    page.storage.seconds_a_write = lambda: 1
    await world.run(SECOND + 500)
    await (world.jump(2 * MINUTE) if mishap == "freeze" else world.act("pause", task.id()))
    await world.run(MINUTE)
    await world.act("resume", task.id())
    await world.run(HOUR)
    assert world.history() == [(HOUR, "succeeded", 1), (2 * HOUR, "missed", 1), (3 * HOUR, "succeeded", 1)]

"""A job with a condition, on the real submitter and inspector, in virtual time."""

import pytest

from starwheel import Refused
from starwheel.api.queries import DryRun
from starwheel.model.fields import read_definition
from starwheel.model.reasons import Fault, Keeping
from starwheel.schedules import to_iso
from support.keepers import KeeperWorld, code_of, fewer_than
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual

PAIR = ("m", 1)


@virtual
async def test_a_false_condition_costs_nothing_tells_nobody_and_is_one_row(home):
    world = home()
    job = await world.upkeep()
    await world.run(5 * MINUTE + 30 * SECOND)
    sends, balance = len(world.model.sends), world.model.balance(world.operator)
    await world.load()
    await world.run(20 * MINUTE)
    assert world.rows() == [("succeeded", 1)] * 3 + [("not_needed", 22)]
    stretch = world.runs()[-1]
    assert (stretch.at, stretch.until) == (START + 4 * MINUTE, START + 25 * MINUTE)
    assert str(stretch.cause) == "Its condition was false: it read 3, and the test is < 3."
    assert (len(world.model.sends), world.model.balance(world.operator)) == (sends, balance)
    assert (world.told, world.job(job).obstacle, world.tables["journal"], world.faults) == ("", None, {}, [])


@virtual
async def test_a_stretch_ends_when_the_job_is_needed_again():
    world = KeeperWorld()
    await world.upkeep(times=1)
    await world.run(3 * MINUTE + 30 * SECOND)
    world.model.counts.clear()
    await world.run(3 * MINUTE)
    assert world.rows() == [("succeeded", 1), ("not_needed", 2), ("succeeded", 1), ("not_needed", 2)]


@virtual
async def test_a_time_that_a_slow_read_overlaps_does_not_end_the_stretch():
    world = KeeperWorld()
    world.model.latency_s = 0.7
    await world.upkeep("every 1s", times=0)
    await world.run(MINUTE)
    states = [state for state, _ in world.rows()]
    assert (states.count("not_needed"), set(states), world.told) == (1, {"not_needed", "skipped"}, "")


@virtual
async def test_a_time_that_is_made_up_for_later_joins_no_stretch_that_began_after_it():
    world = KeeperWorld()
    job = await world.upkeep("every 10m", times=0, missed="ask")
    world.crash()
    await world.run(15 * MINUTE)
    await world.load()
    await world.run(20 * MINUTE)
    await world.command("decide", id=job, at=START + 10 * MINUTE, choice="all")
    await world.run(MINUTE)
    rows = [(run.at - START, run.last_at - START, run.count) for run in world.runs()]
    assert rows == [(10 * MINUTE, 10 * MINUTE, 1), (20 * MINUTE, 30 * MINUTE, 2)]


@virtual
async def test_it_is_read_on_a_ledger_that_has_the_jobs_own_last_call(home):
    world = home()
    await world.upkeep("every 10s", times=1)
    await world.run(17 * SECOND)
    assert world.rows() == [("succeeded", 1)]
    world.model.lag = 4
    await world.load()
    await world.run(2 * MINUTE)
    assert (world.model.counts[PAIR], len(world.model.sends), world.rows()[-1][0]) == (1, 1, "not_needed")


@virtual
async def test_it_is_read_at_the_due_time_and_not_when_a_call_would_be_signed_ahead():
    world = KeeperWorld()
    await world.upkeep(times=1)
    await world.run(MINUTE - 500)
    assert world.model.reads == 0
    world.model.counts[PAIR] = 1
    await world.run(30 * SECOND)
    assert (world.rows(), world.model.sends) == ([("not_needed", 1)], [])


@virtual
async def test_a_rare_job_is_not_passed_over_on_a_ledger_from_before_its_time():
    world = KeeperWorld()
    world.model.counts[PAIR] = 1
    await world.upkeep(to_iso(START + MINUTE + 2 * SECOND), times=1)
    await world.run(MINUTE + 4 * SECOND)
    world.model.counts[PAIR] = 0  # As the first ledger after the due time closes.
    await world.run(MINUTE)
    assert world.rows() == [("succeeded", 1)]


@virtual
async def test_it_is_read_again_after_the_call_has_waited(home):
    world = home()
    job = await world.upkeep("every 1h", times=1, max_fee=1)
    await world.run(HOUR + MINUTE)
    assert code_of(world.job(job).obstacle) is Fault.FEE_OVER_CEILING
    world.model.counts[PAIR] = 1
    await world.command("edit", id=job, fields={"max_fee": 10**7}, confirmed=True)
    await world.run(5 * MINUTE)
    assert (world.rows(), world.model.sends, world.job(job).obstacle) == ([("not_needed", 1)], [], None)
    assert world.tables["journal"] == {}


@virtual
async def test_a_signed_call_that_could_not_be_sent_does_not_go_on_an_old_reading():
    world = KeeperWorld()
    await world.upkeep("every 1h", times=1)

    def fail_from_the_first_send(method, params):
        world.model.offline |= method == "sendTransaction"

    world.model.intercept = fail_from_the_first_send
    await world.run(HOUR + 35 * SECOND)
    assert world.model.sends
    world.model.intercept, world.model.offline = lambda *_: None, False
    world.model.counts[PAIR] = 1
    await world.run(10 * MINUTE)
    assert (world.model.landings, world.rows()) == ([], [("not_needed", 1)])


@virtual
async def test_two_jobs_behind_one_key_do_not_both_do_what_is_needed_once():
    world = KeeperWorld()
    for name in "ab":
        await world.upkeep(times=1, name=name)
    await world.run(MINUTE + 40 * SECOND)
    assert (world.model.counts[PAIR], sorted(world.rows())) == (1, [("not_needed", 1), ("succeeded", 1)])


@virtual
async def test_a_server_that_is_down_makes_it_wait_and_its_missed_policy_decides(home):
    world = home()
    job = await world.upkeep("every 10m")
    world.set_outage(True)
    await world.run(35 * MINUTE)
    assert world.job(job).obstacle.find(Keeping.UNREADABLE)
    assert "could not be read" in world.told
    world.set_outage(False)
    await world.run(3 * MINUTE)
    assert world.rows() == [("missed", 2), ("succeeded", 1)]
    assert (world.runs()[-1].at, world.runs()[-1].state) == (START + 30 * MINUTE, "succeeded")
    assert (world.job(job).obstacle, world.faults) == (None, [])


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({}, Fault.CONTRACT_REFUSED_BY_NAME),
        ({"path": "total"}, Keeping.NO_SUCH_PATH),
        ({"test": ""}, Keeping.CANNOT_COMPARE),
        ({"test": "== Open"}, Keeping.CANNOT_COMPARE),
    ],
)
@virtual
async def test_one_that_cannot_be_read_is_not_false(changed, code):
    world = KeeperWorld()
    world.model.broken = not changed
    job = await world.upkeep(only_if=fewer_than(3) | changed)
    await world.run(3 * MINUTE - SECOND)
    assert (world.rows(), world.model.sends) == ([("failed", 1)] * 2, [])
    assert world.job(job).obstacle.find(code)
    assert "could not be read" in world.told


@virtual
async def test_a_run_that_was_not_needed_uses_up_none_of_max_runs():
    world = KeeperWorld()
    world.model.counts[PAIR] = 9
    job = await world.upkeep(max_runs=1)
    await world.run(3 * MINUTE + 30 * SECOND)
    world.model.counts.clear()
    await world.run(5 * MINUTE)
    assert (world.rows(), world.job(job).state) == ([("not_needed", 3), ("succeeded", 1)], "done")


@virtual
async def test_run_now_and_retry_read_it_too():
    world = KeeperWorld()
    world.model.broken = True
    job = await world.upkeep("every 1h", times=0)
    await world.run(HOUR + MINUTE)
    world.model.broken = False
    assert (await world.retry(world.runs()[0])).changed
    await world.run(MINUTE)
    assert await world.act("run_now", job) == []
    await world.run(MINUTE)
    assert (world.rows(), world.model.sends) == ([("not_needed", 1)] * 2, [])
    assert world.job(job).obstacle is None


@virtual
async def test_a_retry_goes_on_with_a_run_whose_first_call_made_the_condition_false():
    tries = []

    async def two_steps(job):
        await job.invoke("meter", "snapshot", {"meter": "m", "at": 1})
        tries.append(1)
        if len(tries) == 1:
            raise Refused("Not yet.")
        await job.invoke("meter", "snapshot", {"meter": "m", "at": 2})

    world = KeeperWorld(two_steps)
    await world.upkeep("every 1h", 1, kind="handler", app="test", function="two_steps", contract="", args=[])
    await world.run(HOUR + MINUTE)
    await world.retry(world.runs()[0])
    await world.run(MINUTE)
    assert (world.swept("m"), world.rows()) == ([1, 2], [("succeeded", 1)])


@virtual
async def test_a_handler_that_waited_for_its_condition_in_a_crash_still_runs_and_only_once():
    started = []

    def note(job):
        started.append(job.at())
        return {"seen": len(started)}

    world = KeeperWorld(note)
    await world.upkeep("every 1d", kind="handler", app="test", function="note", contract="", args=[])
    world.set_outage(True)
    await world.run(DAY + HOUR)  # Past its timeout, which is for its own work.
    await world.load()
    world.set_outage(False)
    await world.run(MINUTE)
    assert (len(started), world.rows(), world.runs()[0].value) == (1, [("succeeded", 1)], {"seen": 1})


@virtual
async def test_a_pause_calls_back_a_run_that_waits_for_its_condition():
    world = KeeperWorld()
    job = await world.upkeep("every 1d")
    world.set_outage(True)
    await world.run(DAY + MINUTE)
    await world.act("pause", job)
    world.set_outage(False)
    await world.run(HOUR)
    assert (world.job(job).run, world.rows(), world.model.sends) == (None, [], [])
    await world.act("resume", job)
    await world.run(MINUTE)
    assert world.rows() == [("succeeded", 1)]


@virtual
async def test_a_condition_that_is_added_or_removed_applies_to_the_next_run():
    world = KeeperWorld()
    job = await world.upkeep(only_if=None)
    await world.run(MINUTE - SECOND)  # Its call has been signed ahead.
    await world.command("edit", id=job, fields={"only_if": fewer_than(0)})
    await world.run(30 * SECOND)
    await world.command("edit", id=job, fields={"only_if": None})
    await world.run(MINUTE)
    assert (world.rows(), world.swept("m")) == ([("not_needed", 1), ("succeeded", 1)], [1])


@virtual
async def test_a_read_job_needs_no_key_and_sends_nothing(home):
    world = home()
    world.model.counts[PAIR] = 7
    await world.load(unlocked=())
    await world.create(
        "every 1m", kind="read", function="count", args={"meter": "m", "at": 1}, owner="nobody"
    )
    await world.run(2 * MINUTE + 5 * SECOND)
    assert [(run.state, run.value, run.tally) for run in world.runs()] == [("succeeded", 7, None)] * 2
    assert (world.model.sends, world.tables["journal"]) == ([], {})


@virtual
async def test_the_dry_run_shows_the_value_now():
    world = KeeperWorld()
    world.model.counts[PAIR] = 7
    await world.load()
    job = {"name": "x", "schedule": "every 1m", "contract": "meter", "args": {"meter": "m", "at": 1}}
    trial = await world.send(
        DryRun(read_definition(job | {"function": "snapshot", "only_if": fewer_than(3)}))
    )
    assert (trial.verdict.value, trial.verdict.holds, bool(trial.simulation)) == (7, False, True)
    trial = await world.send(DryRun(read_definition(job | {"function": "count", "kind": "read"})))
    assert (trial.answer.value, trial.simulation) == (7, None)


@virtual
async def test_an_alias_that_is_not_there_is_refused_at_once():
    world = KeeperWorld()
    with pytest.raises(Refused, match="metre") as refusal:
        await world.upkeep(only_if=fewer_than(3) | {"contract": "metre"})
    assert refusal.value.field == "only_if"


@virtual
async def test_a_reset_that_a_condition_meets_pauses_the_job():
    world = KeeperWorld()
    job = await world.upkeep(times=1)
    await world.run(150 * SECOND)
    world.model.reset()
    world.model.create_account(world.operator)
    await world.run(MINUTE)
    assert (world.job(job).state, code_of(world.job(job).note)) == ("paused", Fault.NETWORK_RESET)
    await world.command("accept_reset", network="sandbox")
    await world.act("resume", job)
    await world.run(MINUTE)
    assert world.swept("m") == [1]

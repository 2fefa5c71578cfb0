"""Each event makes exactly one run, in order: on the real submitter and inspector, in virtual time."""

from functools import partial

import pytest

from starwheel import Refused
from starwheel.api.queries import DryRun, Foresee, ListRuns
from starwheel.model.fields import read_definition
from starwheel.model.history import EVERY_RUN
from starwheel.model.reasons import Fault, Keeping
from starwheel.scheduler.events.inbox import MAX_WAITING
from support.keepers import CUSTOMER, DEPOSITS, SHOP, KeeperWorld, code_of, fewer_than
from support.model_network import TOKEN
from support.world import HOUR, MINUTE, SECOND, START, virtual

HANDLER = {"kind": "handler", "app": "test", "function": "hear", "contract": "", "args": []}


def with_a_handler(home=KeeperWorld):
    heard = []

    def hear(job, event):
        heard.append(event["amount"])

    return home(hear), heard


def recorded(meter):
    return {"contract": "meter", "event": "recorded", "where": {"meter": meter}}


@virtual
async def test_events_of_one_ledger_each_have_a_run_in_order(home):
    world = home()
    await world.on_deposit()
    ids = world.deposit(3, 1, 2, 2)
    world.deposit(7, to=CUSTOMER)
    world.deposit(8, failed=True)
    world.deposit(9, memo=42)
    await world.run(2 * MINUTE)
    assert world.swept() == [3, 1, 2, 2, 9]
    assert [run.event.id for run in world.runs()][:4] == ids
    assert [run.event["amount"] for run in (await world.send(ListRuns(EVERY_RUN))).runs] == [9, 2, 2, 1, 3]
    assert (world.told, world.tables["journal"], world.faults) == ("", {}, [])


@pytest.mark.parametrize("clock_error", [0, 10 * MINUTE, -10 * MINUTE])
@virtual
async def test_it_starts_from_when_the_job_was_made_whatever_the_clock_says(clock_error):
    world, heard = with_a_handler()
    clock = world.model._clock
    world.model._clock = lambda: clock() - world.clock_error
    await world.run(HOUR)
    world.deposit(1)
    await world.run(10 * SECOND)
    world.clock_error = clock_error
    await world.on_deposit(**HANDLER)
    world.deposit(2)
    await world.run(MINUTE)
    assert heard == [2]


@virtual
async def test_an_event_in_the_second_in_which_the_job_was_made_is_heard_by_a_slow_first_poll():
    world, heard = with_a_handler(partial(KeeperWorld, ledger_s=0.1))
    await world.load()
    await world.run(10_300)
    world.set_outage(True)
    await world.create("", on=DEPOSITS, **HANDLER)
    world.deposit(1)
    await world.run(2 * SECOND)
    world.set_outage(False)
    await world.run(5 * SECOND)
    assert heard == [1]


@virtual
async def test_a_job_that_was_made_in_an_outage_hears_what_came_since():
    world, heard = with_a_handler()
    await world.run(HOUR)
    world.deposit(1)
    await world.run(10 * SECOND)
    world.set_outage(True)
    job = await world.on_deposit(**HANDLER)
    world.deposit(2)
    await world.run(HOUR)
    assert code_of(world.job(job).obstacle) is Keeping.DEAF
    assert "cannot be read" in world.told
    await world.load()
    world.set_outage(False)
    await world.run(MINUTE)
    assert (heard, world.job(job).obstacle) == ([2], None)


@virtual
async def test_events_that_came_while_it_was_down_all_run_over_many_pages(home):
    world, heard = with_a_handler(home)
    await world.on_deposit(**HANDLER)
    world.crash()
    for hour in range(30):  # More ledgers than one request scans, and more events than an inbox holds.
        world.deposit(*range(50 * hour, 50 * hour + 50))
        await world.run(HOUR)
    await world.load()
    await world.run(5 * MINUTE)
    assert (heard, world.told, world.faults) == (list(range(1_500)), "", [])


@pytest.mark.parametrize("commits", [True, False])
@virtual
async def test_a_crash_at_any_write_repeats_and_loses_none(commits):
    for write in range(1, 16):
        world = KeeperWorld()
        await world.on_deposit()
        world.crash_at_write = world.writes + write, commits
        world.deposit(1, 2, 3)
        await world.run(MINUTE)
        assert world.page.dead
        await world.load()
        await world.run(3 * MINUTE)
        assert (world.swept(), world.rows()) == ([1, 2, 3], [("succeeded", 1)] * 3), write
        world.crash()


@virtual
async def test_a_lagging_node_loses_and_repeats_none():
    world, heard = with_a_handler()
    await world.on_deposit(**HANDLER)
    for amount in range(40):
        world.model.lag = (0, 4, 1, 5)[amount % 4]
        world.deposit(amount)
        await world.run(7 * SECOND)
    await world.run(MINUTE)
    assert heard == list(range(40))


@virtual
async def test_a_stretch_that_the_server_no_longer_holds_is_recorded_and_told(home):
    world, heard = with_a_handler(home)
    await world.on_deposit(**HANDLER)
    world.crash()
    world.deposit(1)
    await world.run(HOUR)
    world.model.advance()
    world.model.drop_before(oldest := world.model.ledger)
    world.deposit(2)
    await world.run(MINUTE)
    await world.load()
    await world.run(3 * MINUTE)
    await world.load()
    await world.run(MINUTE)
    [gap] = [run for run in world.runs() if run.state == "missed"]
    assert (heard, gap.cause.code, gap.cause.data["last"]) == ([2], Keeping.GAP, oldest - 1)
    assert "no longer holds" in world.told
    assert "are not known" in str((await world.retry(gap)).said)


@virtual
async def test_a_quiet_job_keeps_its_place_within_what_the_server_holds():
    world, _ = with_a_handler()
    world.model.retention = 200
    await world.on_deposit(**HANDLER)
    writes = world.writes
    await world.run(HOUR)
    assert world.writes - writes < 100  # Of 720 polls. The heartbeat makes 60.
    await world.load()
    await world.run(MINUTE)
    assert world.rows() == []


@pytest.mark.parametrize("ledger_s", [1, 5])
@virtual
async def test_jobs_share_one_poll_a_ledger_and_there_is_none_without_them(ledger_s):
    world = KeeperWorld(ledger_s=ledger_s)
    await world.load()
    await world.run(MINUTE)
    assert not world.model.requests
    jobs = [
        await world.on_deposit(name=f"job {n}", on=recorded(f"m{n}") if n else DEPOSITS) for n in range(9)
    ]
    await world.run(MINUTE)
    world.model.requests.clear()
    await world.run(200 * ledger_s * SECOND)
    assert 200 <= world.model.requests["getEvents"] <= 300
    await world.act("pause", *jobs[:4])
    await world.act("delete", *jobs[4:])
    await world.run(10 * SECOND)
    world.model.requests.clear()
    await world.run(HOUR)
    assert not world.model.requests


@virtual
async def test_the_call_is_sent_before_the_next_ledger_closes():
    world = KeeperWorld()
    await world.on_deposit()
    await world.run(MINUTE)
    for amount in range(30):
        world.deposit(amount)
        await world.run(21_300)
    ledgers = zip(world.runs(), world.model.landings, strict=True)
    assert {landing.ledger - run.event.ledger for run, landing in ledgers} == {1}


@virtual
async def test_a_job_that_triggers_itself_is_held_and_loses_nothing(home):
    world = home()
    job = await world.on_deposit(on=recorded("echo"), args={"meter": "echo", "at": "{{event.times}}"})
    await world.create("2027-01-01T00:01:00Z", name="first", args={"meter": "echo", "at": 0})
    await world.run(10 * MINUTE)
    assert (len(world.runs("job")), code_of(world.job(job).obstacle)) == (2, Keeping.LOOP)
    assert "Its own calls keep making the event" in world.told
    await world.command("edit", id=job, fields={"args": {"meter": "mended", "at": "{{event.times}}"}})
    await world.act("resume", job)
    await world.run(10 * MINUTE)
    assert (len(world.swept("mended")), world.job(job).obstacle) == (1, None)


@virtual
async def test_two_jobs_that_trigger_each_other_are_held_and_a_chain_is_not():
    world = KeeperWorld()
    for heard, made in ["ab", "ba", "pq", "qr", "rs", "st"]:
        await world.on_deposit(name=heard, on=recorded(heard), args={"meter": made, "at": 1})
    for meter in "ap":
        await world.create("2027-01-01T00:01:00Z", name=f"first {meter}", args={"meter": meter, "at": 0})
    await world.run(20 * MINUTE)
    held = {job.definition.name for job in world.page.state.listed() if code_of(job.note) is Keeping.LOOP}
    assert held in ({"a"}, {"b"}, {"a", "b"})
    assert (len(world.swept("b")) in (2, 3), world.swept("t")) == (True, [1])


@virtual
async def test_a_handler_that_hears_its_own_call_and_lets_it_be_is_no_loop():
    async def hear(job, event):
        if event["at"] == 0:
            await job.invoke("meter", "snapshot", {"meter": "m", "at": 1})

    world = KeeperWorld(hear)
    job = await world.on_deposit(on=recorded("m"), **HANDLER)
    await world.create("every 1m", name="source", args={"meter": "m", "at": 0}, max_runs=5)
    await world.run(10 * MINUTE)
    assert (world.swept("m"), world.job(job).state) == ([0, 1] * 5, "active")


@virtual
async def test_a_flood_is_held_and_a_resume_runs_all_of_it():
    heard = []

    async def hear(job, event):
        heard.append(event["amount"])
        if len(heard) < 50:
            await job.invoke("meter", "snapshot", {"meter": "m", "at": 1})

    world = KeeperWorld(hear)
    job = await world.on_deposit(**HANDLER)
    world.deposit(*range(3 * MAX_WAITING))
    await world.run(5 * MINUTE)
    assert (heard, code_of(world.job(job).obstacle)) in [(list(range(n)), Keeping.FLOOD) for n in (0, 1)]
    assert "Over 1,000 events" in world.told
    await world.load()
    await world.act("resume", job)
    await world.run(10 * MINUTE)
    assert heard == list(range(3 * MAX_WAITING))


@virtual
async def test_events_wait_through_a_pause_and_a_locked_key_and_the_resume_says_so(home):
    world = home()
    job = await world.on_deposit()
    await world.act("pause", job)
    world.deposit(1)
    await world.run(HOUR)
    [prospect] = await world.send(Foresee("pause", [job]))
    assert START <= prospect.events_since < START + MINUTE
    await world.load(unlocked=())
    await world.act("resume", job)
    world.deposit(2)
    await world.run(MINUTE)
    assert (world.swept(), world.job(job).listening.waiting) == ([], 2)
    await world.load()
    await world.run(MINUTE)
    assert world.swept() == [1, 2]


@virtual
async def test_a_run_that_a_pause_calls_back_comes_first_afterwards():
    world = KeeperWorld()
    job = await world.on_deposit(max_fee=1)
    world.deposit(1, 2)
    await world.run(20 * MINUTE)
    await world.act("pause", job)
    await world.run(MINUTE)
    await world.load()
    await world.command("edit", id=job, fields={"max_fee": 10**7})
    await world.act("resume", job)
    await world.run(MINUTE)
    assert (world.swept(), world.rows()) == ([1, 2], [("succeeded", 1)] * 2)


@pytest.mark.parametrize("acts", [["pause", "skip_next", "resume"], ["pause", "cancel", "resume"]])
@virtual
async def test_events_that_the_operator_leaves_out_are_on_record(acts):
    world, heard = with_a_handler()
    job = await world.on_deposit(**HANDLER)
    for amount, act in enumerate(acts):
        assert await world.act(act, job, confirmed=True) == []
        world.deposit(amount)
        await world.run(2 * MINUTE)
    assert heard == ([2] if "cancel" in acts else [1, 2])
    assert {run.cause.code for run in world.runs() if not run.event} == {Keeping.LEFT_OUT}


@virtual
async def test_a_failed_run_holds_up_no_other_and_is_retried_with_its_event():
    heard = []

    def hear(job, event):
        heard.append(event["amount"])
        if heard == [1]:
            raise Refused("Not yet.")

    world = KeeperWorld(hear)
    await world.on_deposit(**HANDLER)
    world.deposit(1, 2)
    await world.run(MINUTE)
    await world.load()
    await world.retry(world.runs()[0])
    await world.run(MINUTE)
    assert (heard, world.rows()) == ([1, 2, 1], [("succeeded", 1)] * 2)


@virtual
async def test_a_condition_can_look_at_the_event():
    world = KeeperWorld()
    world.model.counts["m", 1] = 5
    await world.on_deposit(only_if=fewer_than("{{event.amount}}"))
    world.deposit(4, 5, 6, 1)
    await world.run(2 * MINUTE)
    assert (world.swept(), world.rows()) == ([6], [("not_needed", 2), ("succeeded", 1), ("not_needed", 1)])


@virtual
async def test_start_end_and_max_runs_bound_it():
    world, heard = with_a_handler()
    await world.on_deposit(**HANDLER, start=START + HOUR, end=START + 2 * HOUR)
    twice = await world.on_deposit(name="twice", max_runs=2)
    for amount in range(3):
        await world.run(30 * MINUTE)
        world.deposit(amount)
        await world.run(30 * MINUTE)
    assert (heard, world.swept(), world.job(twice).state) == ([1], [0, 1], "done")
    assert [job.id for job in world.page.state.listed()] == [twice]
    await world.command("edit", id=twice, fields={"max_runs": 3})
    world.deposit(3, 4)
    await world.run(MINUTE)
    assert world.swept() == [0, 1, 3]


@virtual
async def test_a_narrower_filter_applies_to_the_events_that_wait():
    world, heard = with_a_handler()
    job = await world.on_deposit(**HANDLER)
    await world.load(unlocked=())
    world.deposit(1, 2, 1)
    await world.run(MINUTE)
    await world.command("edit", id=job, fields={"on": DEPOSITS | {"where": {"to": SHOP, "amount": "1"}}})
    await world.run(MINUTE)
    assert world.job(job).listening.waiting == 2
    await world.load()
    await world.run(MINUTE)
    assert heard == [1, 1]


@pytest.mark.parametrize(
    ("changed", "code"),
    [
        ({"on": DEPOSITS | {"event": "Transfer"}}, Keeping.NO_SUCH_EVENT),
        ({"on": DEPOSITS | {"where": {"recipient": SHOP}}}, Keeping.NO_SUCH_FIELD),
        ({"on": DEPOSITS | {"where": {"to": "shop"}}}, Keeping.NEVER_MATCHES),
        ({"args": {"meter": "deposit", "at": "{{event.sum}}"}}, Keeping.NO_SUCH_FIELD),
    ],
)
@virtual
async def test_a_filter_that_cannot_match_is_unhealthy_and_stops_no_other_job(changed, code):
    world = KeeperWorld()
    wrong = await world.on_deposit(name="wrong", **changed)
    await world.on_deposit()
    world.deposit(1)
    await world.run(MINUTE)
    assert (bool(world.job(wrong).obstacle.find(code)), world.swept()) == (True, [1])
    await world.command("edit", id=wrong, fields={"on": DEPOSITS, "args": {"meter": "mended", "at": 0}})
    await world.run(20 * SECOND)
    assert world.job(wrong).obstacle is None


@virtual
async def test_a_job_whose_filter_was_misspelt_hears_what_came_meanwhile():
    world = KeeperWorld()
    job = await world.on_deposit(on=DEPOSITS | {"where": {"recipient": SHOP}})
    world.deposit(1)
    await world.run(HOUR)
    await world.command("edit", id=job, fields={"on": DEPOSITS})
    await world.run(MINUTE)
    assert world.swept() == [1]


@virtual
async def test_after_a_reset_it_pauses_and_then_hears_the_new_network():
    world, heard = with_a_handler()
    job = await world.on_deposit(**HANDLER)
    world.deposit(1)
    await world.run(MINUTE)
    world.model.reset()
    await world.run(MINUTE)
    assert code_of(world.job(job).note) is Fault.NETWORK_RESET
    world.deposit(2)
    await world.command("accept_reset", network="sandbox")
    await world.act("resume", job)
    await world.run(MINUTE)
    assert heard == [1, 2]


@virtual
async def test_what_makes_no_sense_for_an_event_is_refused():
    def hear(job, event):
        job.again_in("hours", 1)

    def deaf(job):
        pass

    world = KeeperWorld(hear, deaf)
    job = await world.on_deposit(**HANDLER)
    assert "It runs on an event" in (await world.act("run_now", job))[0]
    with pytest.raises(Refused, match="between a schedule and an event"):
        await world.command("edit", id=job, fields={"on": None, "schedule": "every 1m"})
    with pytest.raises(Refused, match="must take the event"):
        await world.on_deposit(**HANDLER | {"function": "deaf", "name": "deaf"})
    world.deposit(1)
    await world.run(2 * HOUR)
    assert [str(run.cause) for run in world.runs()] == [
        "This job runs on events, and has no next time. Make a task for that."
    ]


@virtual
async def test_the_dry_run_tries_the_latest_event():
    world = KeeperWorld()
    await world.load()
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "m", "at": "{{event.amount}}"}}
    request = DryRun(read_definition({"name": "x", "on": DEPOSITS, **call}))
    assert code_of((await world.send(request)).warning) is Keeping.NO_RECENT_EVENT
    world.deposit(1, 2)
    await world.run(2 * HOUR)
    trial = await world.send(request)
    assert (trial.event.contract, trial.event["amount"], bool(trial.simulation)) == (TOKEN, 2, True)

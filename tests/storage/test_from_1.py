"""Everything that format 1 could hold comes out with its meaning."""

import json
from dataclasses import replace

import pytest

from starwheel.model import tables
from starwheel.model.actions import CloseChannels, CronEvent, Handler, Invoke, KeepAlive, OpenChannels
from starwheel.model.call import Endpoint, Order, Outcome
from starwheel.model.codec import decode, from_data, to_data
from starwheel.model.fields import KEEPER_FIELDS, flattened
from starwheel.model.ids import CallId
from starwheel.model.job import SUCCESS, Result
from starwheel.model.life import JOB_LIFE, RUN_LIFE
from starwheel.model.reasons import Fault, Why
from starwheel.model.run import Run, Tally
from starwheel.model.settings import MAINNET, Key, Payer, Settings, Urls
from starwheel.schedules import Steps
from starwheel.soroban.submission.journal import Entry
from storage.format_1 import (
    AT,
    ELSEWHERE,
    METER,
    RESET,
    STORED,
    Migrated,
    old_call,
    old_entry,
    old_job,
    old_run,
    released_store,
    store_of,
)
from support.released import without_unused
from support.world import World, virtual

LANDED = {"status": "succeeded", "fee": 100, "hash": "ab", "ledger": 7, "sent_at": AT + 5}

# Jobs


def test_what_the_release_stored_opens_whole():
    store = Migrated(released_store())
    for key, text in STORED["jobs"].items():
        old, job = json.loads(text), store.job(key)
        fields = flattened(job.definition) | {"approved": list(job.definition.policy.approved)}
        assert without_unused(fields) == without_unused(old["definition"]) | dict.fromkeys(KEEPER_FIELDS)
        for field in ("id", "next_at", "state", "last_due", "runs", "startup_key", "declared", "steps"):
            assert to_data(getattr(job, field)) == old[field]
    assert (store.job(1).result, store.job(2).result) == (SUCCESS, None)
    [question] = store.job(5).questions
    assert (str(question.id), question.state, question.choices) == ("5@1798699834000", "asking", [AT - 3_000])
    assert [(run.name, run.tally and run.tally.fee) for run in store.runs()] == [
        ("done", 21_803),
        ("task", None),
    ]
    assert [call.status for call in store.calls(f"6@{AT}")] == [None]
    assert list(store.setting("settings").keys) == ["operator", "treasury"]
    assert store.storage.tables["history"] == {}
    assert all(store.storage.tables[name] == STORED[name] for name in ("accounts", "keys"))


def test_no_field_of_a_job_is_lost_or_checked_as_new_input():
    defined = {"name": "n" * 300, "schedule": "every 1ms", "timezone": "Asia/Tokyo", "app": "a"}
    defined |= {"kind": "contract", "contract": "?", "function": "no such", "args": {"at": "{{unknown}}"}}
    defined |= {"network": "gone", "owner": "gone too", "start": 9, "end": 8, "max_runs": 7, "missed": "all"}
    defined |= {"overlap": "queue", "timeout_ms": None, "max_failures": 6, "max_fee": 5, "approved": ("x",)}
    progress = {"next_at": 50, "last_due": 40, "backlog": [30, 40], "runs": 4, "failures": 2}
    old = old_job(**defined, **progress) | {"missed": 3}
    job = Migrated(store_of([old])).job()
    assert flattened(job.definition) == defined | dict.fromkeys(KEEPER_FIELDS)
    assert ({name: getattr(job, name) for name in progress}, job.missed) == (progress, 3)


@pytest.mark.parametrize(
    ("kind", "contract", "function", "args", "action"),
    [
        ("contract", "meter", "keep_alive", {"n": 2**70}, Invoke("meter", "keep_alive", {"n": 2**70})),
        ("keep_alive", "meter", "unused", {"threshold_days": 3}, KeepAlive("meter", {"threshold_days": 3})),
        ("open_channels", "", "", {"count": 4}, OpenChannels(4)),
        ("open_channels", "", "", {"count": "4"}, OpenChannels(0)),
        ("close_channels", "", "", {}, CloseChannels()),
        ("handler", "", "pay", [1, None], Handler("pay", [1, None])),
        ("handler", "unused", "pay", {}, Handler("pay", [])),
        ("event", "", "nightly", {}, CronEvent("nightly")),
    ],
)
def test_each_kind_of_job(kind, contract, function, args, action):
    old = old_job(kind=kind, contract=contract, function=function, args=args)
    assert Migrated(store_of([old])).job().definition.action == action


def test_each_state_of_a_job_and_of_a_run():
    jobs = [old_job(number, state=state) for number, state in enumerate(JOB_LIFE)]
    ended = [state for state in RUN_LIFE if state not in ("running", "asking")]
    store = Migrated(store_of(jobs, [old_run(at=AT - age, state=state) for age, state in enumerate(ended)]))
    assert [store.job(job["id"]).state for job in jobs] == list(JOB_LIFE)
    assert [run.state for run in store.runs(job=1)] == ended
    assert {run.state for run in store.runs(state="trouble")} == {
        "partial",
        "failed",
        "unknown",
        "interrupted",
        "missed",
    }


def test_a_result_keeps_its_code_and_its_message():
    found = "The operator found that it landed."
    store = Migrated(store_of([old_job(1, result=[0, found]), old_job(2, result=[7, "No."])]))
    assert store.job(1).result == Result(0, Why.TEXT(text=found))
    assert store.job(2).result == Result(7, Why.TEXT(text="No."))


@pytest.mark.parametrize(
    ("last_run", "run_id", "ended"),
    [
        ([AT, "succeeded"], f"1@{AT}", 1),
        ([AT, "failed"], f"1@{AT}m", 2),
        ([AT + 30, "missed"], f"1@{AT + 10}", 3),
        ([AT + 40, "skipped"], f"1@{AT + 40}", None),
    ],
    ids=["due", "by hand at the same instant", "a span", "no longer in the history"],
)
def test_the_last_run_is_found_in_the_history(last_run, run_id, ended):
    history = [
        old_run(ended=1),
        old_run(state="failed", manual=True, ended=2),
        old_run(at=AT + 10, state="missed", count=3, until=AT + 30, ended=3),
        old_run(job=2, at=AT + 40, state="skipped", ended=4),
    ]
    run = Migrated(store_of([old_job(last_run=last_run)], history)).job().last_run
    assert (str(run.id), [run.last_at, run.state], run.ended, run.name) == (run_id, last_run, ended, "weekly")


def test_a_zone_that_misleads_becomes_its_offset():
    steps = Steps.starting(AT, "days", 1, "Etc/GMT+2")
    job = Migrated(store_of([old_job(timezone="Etc/GMT+2", steps=steps.to_json())])).job()
    assert (job.definition.trigger.timezone, job.steps) == ("-02:00", replace(steps, timezone="-02:00"))


DAY = 86_400_000


def skip(days, clicked=AT + 60):
    return old_run(at=AT + days * DAY, state="skipped", cause="Skipped by the operator.", ended=clicked)


@pytest.mark.parametrize(
    ("history", "last_due", "skipped"),
    [
        ([skip(7, AT + 50), skip(14)], AT + 60, [7, 14]),
        ([skip(7), skip(14, AT + 8 * DAY)], AT + 8 * DAY, [14]),
        ([skip(14), old_run(at=AT + 7 * DAY, ended=AT + 1)], AT + 7 * DAY, [14]),
        ([skip(14, AT + 15 * DAY)], AT + 14 * DAY, []),
        ([skip(7)], AT + 14 * DAY, []),
    ],
    ids=["two", "one has passed", "the clock went back", "skipped when overdue", "a later time was taken"],
)
def test_skipped_times_no_longer_hold_back_those_before_them(history, last_due, skipped):
    old = old_job(last_due=AT + 14 * DAY, next_at=AT + 21 * DAY)
    job = Migrated(store_of([old], history)).job()
    assert (job.last_due, job.skipped) == (last_due, [AT + days * DAY for days in skipped])
    assert job.coming == AT + 21 * DAY


def test_a_skip_no_longer_hides_the_last_run():
    old = old_job(last_due=AT + DAY, last_run=[AT + DAY, "skipped"])
    store = Migrated(store_of([old], [old_run(state="failed", ended=AT + 1), skip(1)]))
    assert store.job().last_run.state == "failed"
    assert [run.series for run in store.runs()] == ["1", "1"]


# Runs and calls


@pytest.mark.parametrize("state", ["running", "failed"], ids=["at work", "its handler has ended"])
def test_a_run_under_way_stays_with_its_job_and_its_calls_move_out(state):
    calls = [
        old_call(heard=True, value=None, **LANDED),
        old_call(f"1@{AT}#1", stage="sent", hash="cd", abandoned=True, heard=True, args={"n": 2**70}),
    ]
    old = old_run(state=state, started=AT + 1, stopped="The job was paused.", code=4, calls=calls)
    store = Migrated(store_of([old_job(kind="handler", args=[], run=old)]))
    run, (first, second) = store.job().run, store.calls()
    assert (run.state, run.started, run.code, run.tally, store.runs()) == (state, AT + 1, 4, None, [])
    assert str(run.stopped) == "The job was paused."
    assert first.outcome == Outcome("succeeded", 100, "ab", 7, AT + 5, None, has_value=True)
    assert (first.abandoned, second.abandoned) == (False, True)
    assert (second.position, second.outcome, str(second.stage), second.hash) == (1, None, "sent", "cd")
    assert (second.operation, second.due) == (Invoke(METER, "snapshot", {"n": 2**70}), AT)
    assert second.payer == Payer("operator", "relay")


def test_an_ended_run_has_the_tally_of_its_calls_which_keep_their_order():
    calls = [old_call(f"1@{AT}#{step}", **LANDED) for step in range(11)]
    calls.append(old_call(f"1@{AT}#11", status="failed", fee=5, code=3, cause="No.", hash="cd"))
    store = Migrated(store_of([old_job(last_run=[AT, "failed"])], [old_run(state="failed", calls=calls)]))
    tally = Tally(12, 11, 0, 1_105, "contract", METER, "snapshot", "cd", None)
    assert (store.runs()[0].tally, store.job().last_run.tally) == (tally, tally)
    assert [str(call.id) for call in store.calls()] == [call["id"] for call in calls]
    assert not store.calls()[0].outcome.has_value
    assert store.calls()[-1].outcome == Outcome("failed", 5, "cd", cause=Why.TEXT(text="No."), code=3)


def test_a_stand_in_with_an_open_call_and_an_unknown_outcome_are_unresolved():
    history = [
        old_run(app="", state="interrupted", ended=1, calls=[old_call(f"1@{AT}#3", owner="")]),
        old_run(2, state="unknown", ended=2, calls=[old_call(f"2@{AT}#0", status="unknown", fee=0)]),
        old_run(3, calls=[old_call(f"3@{AT}#0", **LANDED)]),
    ]
    store = Migrated(store_of(history=history))
    assert [run.job for run in store.scan("runs", tables.on_shelf("unresolved"), Run)] == [1, 2]
    [call] = store.calls()
    assert (str(call.id), call.position, call.payer.key, call.status) == (f"1@{AT}#3", 0, "", None)


@pytest.mark.parametrize(
    ("job_kind", "contract", "function", "args", "operation"),
    [
        ("keep_alive", METER, "keep_alive", {}, KeepAlive(METER)),
        ("keep_alive", METER, "unused", {}, KeepAlive(METER)),
        ("contract", METER, "keep_alive", {}, Invoke(METER, "keep_alive")),
        ("handler", METER, "keep_alive", {}, Invoke(METER, "keep_alive")),
        ("open_channels", "", "open_channels", {"count": 2}, OpenChannels(2)),
        (None, METER, "keep_alive", {"threshold_days": 3}, KeepAlive(METER, {"threshold_days": 3})),
        (None, METER, "keep_alive", {"who": "me"}, Invoke(METER, "keep_alive", {"who": "me"})),
        (None, "", "open_channels", {"count": 2}, OpenChannels(2)),
        (None, "", "close_channels", {}, CloseChannels()),
        (None, METER, "close_channels", {}, Invoke(METER, "close_channels")),
    ],
)
def test_a_calls_kind_is_told_by_its_job_or_else_by_its_shape(job_kind, contract, function, args, operation):
    run = old_run(calls=[old_call(contract=contract, function=function, args=args, **LANDED)])
    jobs = [old_job(kind=job_kind, args={})] if job_kind else []
    assert Migrated(store_of(jobs, [run])).calls()[0].operation == operation


# Settings


def test_the_settings_are_regrouped_with_their_urls_apart():
    networks = [("local", "http://127.0.0.1/rpc", "Local"), ("mainnet", "https://rpc.example/KEY", MAINNET)]
    channels = {"local": -5, "mainnet": 4, "testnet": 1_000}
    storage = store_of(
        networks={name: {"name": name, "url": url, "passphrase": phrase} for name, url, phrase in networks},
        identities={"payer": {"address": "G", "scope": "test", "daily_budget": 9, "channels": channels}},
        aliases={"local": {"meter": METER}},
        alerts={"webhook_url": "https://hook.example/KEY"},
        paused_all="false",
        dismissed_until=5,
        gap={"from": 1, "until": 2},
        finished=['["app", "task"]'],
        alive=None,
    )
    storage.tables["claims"]["0"] = f"[[1, {AT}]]"
    store = Migrated(storage)
    key = Key("G", "test", 9, {"local": 0, "mainnet": 4, "testnet": 100})
    assert {name: store.setting(name) for name in tables.SETTINGS} == {
        "settings": Settings(
            {"local": "Local"},
            {"payer": key},
            {"local": {"meter": METER}},
            paused_all=True,
            dismissed_until=5,
            gap=(1, 2),
        ),
        "urls": Urls({name: url for name, url, _ in networks}, "", "https://hook.example/KEY"),
        "next_id": 100,
        "finished": ['["app", "task"]'],
        "alive": None,
    }
    assert storage.tables["settings"].keys() == {"format", *tables.SETTINGS}
    assert storage.tables["claims"] == {"0": f"[[1, {AT}]]"}


# The journal


def test_a_journal_entry_keeps_its_envelope_and_its_counts():
    counts = {"fee": 1, "sent_at": 2, "hash": "ab", "ledger": 3, "steps": 4, "failures": 5, "misses": 6}
    old = old_entry({"start_by": AT + 9, "approved": ["x"], "channels": -5, "max_fee": 8}, **counts)
    entry, call = Migrated(store_of(journal=[old])).entry(), old["call"]
    assert from_data(entry.pop("order"), Order) == Order(
        CallId.parse(call["id"]),
        Invoke(METER, "snapshot", call["args"]),
        Endpoint(**call["network"]),
        call["signer"],
        due=AT,
        max_fee=8,
        daily_budget=250_000_000,
        approved=("x",),
        channels=0,
        start_by=AT + 9,
    )
    assert entry == {"prepared": True, "attempt": old["attempt"], "outcome": None, **counts}


@pytest.mark.parametrize("only_claimed", [False, True], ids=["in flight", "prepared and claimed"])
@virtual
async def test_the_scheduler_orders_the_very_call_that_the_journal_holds(only_claimed):
    """Otherwise its signed envelope would be taken for that of an edited job."""
    world = World()
    world.tables = stored = released_store().tables
    world.network = Endpoint(**json.loads(stored["settings"]["networks"])["sandbox"])
    job = json.loads(stored["jobs"]["6"])
    job["definition"] |= {"missed": "ask", "approved": ["x"]}
    if only_claimed:
        job |= {"run": None, "last_due": -1, "next_at": AT, "runs": 0}
        stored["claims"]["0"] = f"[[6, {AT}]]"
    entry = old_entry({"start_by": AT + 600_000, "approved": ["x"]})
    stored["jobs"]["6"], stored["journal"][f"6@{AT}#0"] = json.dumps(job), json.dumps(entry)
    await world.load(unlocked=[entry["call"]["signer"]])
    await world.run(world.call_ms)
    assert world.sent == [decode(stored["journal"][f"6@{AT}#0"], Entry).order]


@pytest.mark.parametrize("before", ["", "The transaction may have landed. "])
@pytest.mark.parametrize(
    ("sentence", "code"), [(RESET, Fault.NETWORK_RESET), (ELSEWHERE, Fault.WRONG_NETWORK)]
)
def test_an_outcome_on_the_wrong_network_still_says_so(before, sentence, code):
    old = {"status": "unknown", "fee": 0, "cause": before + sentence, "wrong_network": True}
    entry = Migrated(store_of(journal=[old_entry(attempt=None, outcome=old)])).entry()
    outcome = from_data(entry["outcome"], Outcome)
    assert (outcome.wrong_network, str(outcome.cause)) == (True, before + sentence)
    assert outcome.cause.find(code)


# Sentences

SENTENCES = [
    ("Imported. Resume it once you have checked it.", Why.IMPORTED()),
    ("The key 'Zoë 2.0' is locked.", Why.KEY_LOCKED(key="Zoë 2.0")),
    ("Paused after a failure.", Why.ONE_FAILURE()),
    ("Paused after 1000 failures in a row.", Why.FAILURES(count=1_000)),
    (
        "The start-up code now makes another job like it instead. "
        "Delete this one, or resume it to keep both.",
        Why.REPLACED(),
    ),
    ("The page closed during the run.", Why.CUT_OFF()),
    (RESET, Fault.NETWORK_RESET(network="relay", after=51, tip=3)),
    (ELSEWHERE, Fault.WRONG_NETWORK(network="my net", passphrase="Test ; 2026")),
    ("The contract refused with error 3: TooSoon.", Fault.CONTRACT_REFUSED_BY_NAME(number=3, name="TooSoon")),
    *(
        (text, Why.TEXT(text=text))
        for text in (
            "The contract refused with error 3: TooSoon. 1 of its 2 calls landed.",
            "The page closed during the run. 1 of its 2 calls landed.",
            "KeyError: '{text}'\nwith a note",
        )
    ),
]


@pytest.mark.parametrize(("sentence", "reason"), SENTENCES, ids=[text[:40] for text, _ in SENTENCES])
def test_a_sentence_becomes_a_reason_that_reads_the_same(sentence, reason):
    run = old_run(cause=sentence, stopped=sentence, calls=[old_call(status="failed", fee=0, cause=sentence)])
    store = Migrated(store_of([old_job(note=sentence, held=sentence, result=[1, sentence])], [run]))
    job, [run], [call] = store.job(), store.runs(), store.calls()
    assert [job.note, job.held, job.result.cause, run.cause, run.stopped, call.outcome.cause] == [reason] * 6
    for_both_homes = {"The page closed during the run.": "Starwheel stopped during the run."}
    assert str(job.note) == for_both_homes.get(sentence, sentence)

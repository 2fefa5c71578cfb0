"""What the dashboard says, without a browser."""

import csv
import decimal
import io
import json
import random

import pytest

from starwheel.errors import Refused
from starwheel.model import amount
from starwheel.model.actions import Invoke, KeepAlive
from starwheel.model.call import Outcome
from starwheel.model.fields import read_definition
from starwheel.model.history import EVERY_RUN, RunPage
from starwheel.model.ids import ByHand, Due, RunId
from starwheel.model.job import Result
from starwheel.model.readings import Account, Funds
from starwheel.model.reasons import Fault, Stage, Why
from starwheel.model.reasons.forecasts import Forecast
from starwheel.model.run import Run, Tally
from starwheel.model.settings import Settings
from starwheel.model.state import State
from starwheel.model.trigger import Trigger
from starwheel.schedules import parse_instant
from starwheel.ui.model import draft, forecast, listing, pictures, words
from starwheel.ui.model.attention import funds_notices, needs_attention
from starwheel.ui.model.exports import as_csv_file, as_json_file, explorer_link
from starwheel.ui.model.history import RunList, day_bounds
from starwheel.ui.model.status import glance_at, job_status, reset_networks
from support.builders import HOUR, KEYS, LOCKED, NOW, call, definition, ended, job, state_of
from support.dashboard import finish

XLM = 10_000_000


@pytest.mark.parametrize(
    ("ahead", "text"),
    [
        (1, "in 1 s"),
        (59_001, "in 1 min"),
        (3_661_000, "in 1 h 1 min"),
        (40 * 86_400_000, "in 40 d"),
        (0, "now"),
        (-90_000, "1 min 30 s overdue"),
    ],
)
def test_a_countdown_rounds_up(ahead, text):
    assert words.countdown(NOW + ahead, NOW) == text


@pytest.mark.parametrize(
    ("at", "text"),
    [
        ("2027-03-15T22:59:59Z", "23:59:59"),
        ("2027-03-15T23:00:00Z", "Tue 16 Mar, 00:00"),
        ("2028-03-15T12:00:00Z", "15 Mar 2028, 13:00"),
    ],
)
def test_a_short_moment_says_only_what_differs_from_now(at, text):
    assert words.short_moment(parse_instant(at, "UTC"), NOW, "Europe/Berlin") == text


def test_amounts_are_exact():
    assert [amount.lumens(each) for each in (0, 1, XLM, 12_345_600_000)] == [
        *("0 XLM", "0.0000001 XLM", "1 XLM", "1,234.56 XLM")
    ]
    for stroops in (1, 100, 10 * XLM, 123_456_789):
        assert amount.read_xlm(amount.xlm(stroops), "fee") == stroops


@pytest.mark.parametrize("text", ["", "0", "1,5", "-1", "1e3", "0.00000001", "NaN"])
def test_a_doubtful_amount_is_refused(text):
    with pytest.raises(Refused, match="amount of XLM"):
        amount.read_xlm(text, "fee")


@pytest.mark.parametrize(
    ("fields", "word", "tone"),
    [
        ({}, "Scheduled", "live"),
        ({"held": LOCKED}, "Waiting", "warn"),
        ({"last_run": ended(1, "failed")}, "Failing", "bad"),
        ({"last_run": ended(1, "unknown"), "state": "failed"}, "Unknown", "unknown"),
        ({"state": "paused", "note": Why.IMPORTED()}, "Paused", "paused"),
        ({"state": "paused", "note": Why.FAILURES(count=3)}, "Paused", "bad"),
        ({"run": ended(1, "running", waits_for=Fault.RPC_SILENT())}, "Waiting", "warn"),
        ({"last_run": ended(1, "partial")}, "Failing", "bad"),
        (
            {
                "state": "failed",
                "last_run": ended(1, "succeeded"),
                "result": Result(1, Why.SHORTFALL(succeeded=2, runs=3)),
            },
            "Fell short",
            "bad",
        ),
        ({"questions": [ended(1, "asking")]}, "Undecided", "warn"),
    ],
)
def test_status(fields, word, tone):
    assert job_status(job(**fields), State())[:2] == (word, tone)


def test_a_new_job_is_saving_unless_it_is_never_stored():
    state = State()
    state.unsaved.add(1)
    assert job_status(job(), state)[:2] == ("Saving", "busy")
    assert job_status(job(page_only=True), state)[:2] == ("Scheduled", "live")


def test_a_running_job_shows_its_place_in_the_queue():
    state, run = State(), Run(RunId(1, Due(NOW)), "app", "job")
    state.stages[1] = Stage.QUEUED(ahead=3)
    assert job_status(job(run=run, backlog=[1, 2]), state).detail == "queued behind 3 calls, 2 waiting"


def test_a_narrow_cell_starts_with_the_name_of_the_contracts_error():
    run = ended(1, "failed", cause=Fault.CONTRACT_REFUSED_BY_NAME(number=1, name="TooEarly"))
    assert glance_at(run) == "TooEarly · error 1"


def test_a_reset_is_noticed_from_the_jobs_that_it_stopped():
    cause = Fault.NETWORK_RESET(network="testnet", after=9, tip=1)
    stopped = job(1, definition(network="testnet"), state="paused", note=cause)
    resumed = job(2, result=Result(1, cause))
    assert reset_networks(state_of(stopped, resumed)) == {"testnet"}


def test_a_thousand_failures_are_one_line():
    runs = [ended(n, "failed", cause=Why.TEXT(text="No.")) for n in range(1_000)]
    state = state_of(*map(job, range(1_000)), runs=runs)
    [notice] = needs_attention(state, NOW, "UTC")
    assert (notice.title, notice.detail, notice.weight) == ("1,000 runs of 1,000 jobs failed.", "No.", 1_000)


def test_dismissing_hides_past_trouble_but_not_an_unknown_outcome_or_a_locked_key():
    in_doubt = Tally.of([call(Invoke("meter", "count"), outcome=Outcome("unknown"))])
    runs = [
        ended(1, "failed"),
        ended(2, "missed"),
        ended(3, "unknown", tally=in_doubt),
        ended(4, "failed", NOW + 1),
    ]
    state = state_of(job(held=LOCKED), runs=runs, dismissed_until=NOW, gap=(0, NOW), keys=KEYS)
    assert [notice.title for notice in needs_attention(state, NOW, "UTC")] == [
        "The outcome of a run of “job 3” is unknown.",
        "The key “operator” is locked.",
        "“job 4” failed.",
    ]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, [1, 2, 3]),
        ({"search": "MONDAY meter"}, [2]),
        ({"group": "trouble"}, [3]),
        ({"app": "shop"}, [3]),
        ({"order": "name"}, [2, 3, 1]),
        ({"order": "next"}, [3, 2, 1]),
        ({"order": "status", "reverse": True}, [1, 2, 3]),
    ],
)
def test_listing_jobs(query, ids):
    state = state_of(
        job(1, definition("c", "every 1s"), state="paused"),
        job(2, definition("a", "0 9 * * MON")),
        job(3, definition("B", app="shop"), held=LOCKED),
        job(4, state="deleted"),
    )
    assert finish(listing.list_jobs(state, listing.JobQuery(**query))) == ids


def test_a_list_of_runs_goes_on_past_an_empty_page_and_says_when_it_has_more():
    first, second = ended(1, "failed", NOW + 1), ended(2, "failed")
    passed = RunId(3, Due(NOW))
    pages = {
        None: RunPage([first], first.id, None),
        first.id: RunPage([], passed, None),
        passed: RunPage([second], None, None),
    }

    class Client:
        async def send(self, query):
            return pages[query.after]

    listed, counts = RunList(Client(), EVERY_RUN), []
    while listed.lacks(10):
        finish(listed.load_page())
        counts.append(listed.count)
    assert counts == ["1+ runs", "1+ runs", "2 runs"]
    assert list(listed.runs.values()) == [first, second]


def test_a_search_counts_the_runs_that_have_come_since_without_listing_them():
    runs = [ended(1, "failed")]

    class Client:
        async def send(self, query):
            first = 0 if query.after is None else [run.id for run in runs].index(query.after) + 1
            page = runs[first : first + query.limit]
            return RunPage(page, None if page[-1] is runs[-1] else page[-1].id, None)

    listed = RunList(Client(), EVERY_RUN)
    finish(listed.load_page())
    runs[:0] = [ended(2, "failed", NOW + n) for n in range(120)]
    finish(listed.recount())
    assert (listed.count, len(listed.runs)) == ("121 runs", 1)


@pytest.mark.parametrize(
    ("day", "zone", "first", "last"),
    [
        ("2027-03-28", "Europe/Berlin", "2027-03-27T23:00:00Z", "2027-03-28T21:59:59.999Z"),
        ("2018-11-04", "America/Sao_Paulo", "2018-11-04T03:00:00Z", "2018-11-05T01:59:59.999Z"),  # No 00:00.
        ("2019-02-16", "America/Sao_Paulo", "2019-02-16T02:00:00Z", "2019-02-17T02:59:59.999Z"),  # Two 23:00.
    ],
)
def test_a_day_is_whole_when_the_clocks_change(day, zone, first, last):
    assert day_bounds(day, zone) == (parse_instant(first, "UTC"), parse_instant(last, "UTC"))


def test_a_half_typed_day_is_no_fault():
    assert (day_bounds("", "UTC"), day_bounds("0002-01-01", "Asia/Tokyo")) == ((None, None), (0, 0))


def test_exported_calls_are_flat_and_hold_only_what_is_known():
    refusal = Fault.CONTRACT_REFUSED(number=7)
    calls = [
        call(KeepAlive("C1"), hash="ab", outcome=Outcome("succeeded", 150, "ab", 9, NOW, has_value=True)),
        call(Invoke("C1", "count", {"at": 1}), 1, outcome=Outcome("failed", cause=refusal, code=7)),
        call(Invoke("C1", "count"), 2, stage=Stage.SENT()),
    ]

    async def records():
        yield ended(1, "failed", cause=refusal), calls
        yield ended(2, "skipped"), []

    failed, skipped = json.loads(finish(as_json_file(records(), Settings())))["runs"]
    shared = {"due": NOW, "network": "sandbox", "owner": "operator", "contract": "C1"}
    assert failed["calls"] == [
        {"id": f"1@{NOW}#0", **shared, "function": "keep_alive", "args": {}, "status": "succeeded"}
        | {"hash": "ab", "fee": 150, "ledger": 9, "sent_at": NOW, "value": None},
        {"id": f"1@{NOW}#1", **shared, "function": "count", "args": {"at": 1}, "status": "failed"}
        | {"fee": 0, "cause": "The contract refused with error 7.", "code": 7},
        {"id": f"1@{NOW}#2", **shared, "function": "count", "args": {}, "stage": "sent"},
    ]
    assert (skipped["cause"], skipped["manual"], skipped["calls"]) == ("", False, [])
    rows = csv.DictReader(io.StringIO(finish(as_csv_file(records(), Settings()))))
    assert [(row["state"], row["status"], row["fee_xlm"]) for row in rows] == [
        ("failed", "succeeded", "0.000015"),
        ("failed", "failed", "0"),
        ("failed", "", ""),
        ("skipped", "", ""),
    ]


def test_no_export_lets_a_large_integer_be_rounded():
    async def records():
        asked = Invoke("C1", "swap", {"most": [2**53 - 1, -(2**53)]})
        yield (
            ended(1, "succeeded"),
            [call(asked, outcome=Outcome("succeeded", value=10**30 + 1, has_value=True))],
        )

    [exported] = json.loads(finish(as_json_file(records(), Settings())))["runs"][0]["calls"]
    assert (exported["args"], exported["value"]) == ({"most": [2**53 - 1, str(-(2**53))]}, str(10**30 + 1))
    [row] = csv.DictReader(io.StringIO(finish(as_csv_file(records(), Settings()))))
    assert row["value"] == f"'{10**30 + 1}"


def test_reordering_moves_few_rows_and_never_the_focused_one():
    assert listing.in_order_already([8, 9, 1, 2, 3], [1, 2, 3, 8, 9], None) == {1, 2, 3}
    shuffle = random.Random(1).sample
    for _ in range(200):
        present, wanted = shuffle(range(9), 9), shuffle(range(9), 9)
        staying = listing.in_order_already(present, wanted, 4)
        assert 4 in staying
        assert [row for row in present if row in staying] == [row for row in wanted if row in staying]


def test_the_next_runs_note_a_clock_change():
    runs = forecast.next_runs(Trigger("0 9 * * MON", "Europe/Berlin"), NOW)
    assert runs[:2] == [
        ("Mon 22 Mar 2027, 09:00:00", "Mon 22 Mar 2027, 08:00:00", ""),
        ("Mon 29 Mar 2027, 09:00:00", "Mon 29 Mar 2027, 07:00:00", "The clocks change to UTC+02:00."),
    ]
    assert [run.note for run in runs[2:]] == ["", "", ""]
    assert len(forecast.next_runs(Trigger("every 1h", max_runs=2), NOW)) == 2


def test_low_funds_are_a_warning_and_a_key_that_cannot_pay_is_worse():
    account, payer = Account(True, XLM, XLM, 0), {"key": "operator", "network": "sandbox"}
    low = Funds(account, 0, Forecast.LOW_FUNDS(**payer), Forecast.CAN_SPEND(spendable=XLM))
    [notice] = funds_notices(low, "UTC")
    assert notice[:3] == (
        "warn",
        "The key “operator” is running low on sandbox.",
        "It can spend 1 XLM.",
    )
    assert next(funds_notices(Funds(account, 0, Forecast.BUDGET_USED(**payer)), "UTC")).tone == "bad"
    assert not [*funds_notices(Funds(account, 0), "UTC")]


def test_opening_and_saving_a_job_changes_nothing():
    repeated_hour = parse_instant("2027-10-31T01:30:00.250Z", "UTC")
    limits = {"max_runs": 7, "max_fee": 123, "timeout_ms": 100_500, "end": repeated_hour + 1_750}
    for original in (definition(), definition(timezone="Europe/Berlin", start=repeated_hour, **limits)):
        fields = draft.fields_of(draft.texts_of(original))
        assert read_definition(fields | {"contract": "meter", "function": "count"}) == original


def field(type_, widget, **more):
    return {"name": "x", "type": type_, "widget": widget, "optional": type_.startswith("Option"), **more}


@pytest.mark.parametrize(
    ("input_", "value"),
    [
        (field("u32", "integer"), 7),
        (field("i128", "integer"), "170141183460469231731687303715884105727"),
        (field("u64", "integer"), "{{at}}"),
        (field("Option<u32>", "integer"), None),
        (field("String", "text"), " 007 "),
        (field("String", "text"), ""),
        (field("bool", "bool"), False),
        (field("Band", "choice", choices=[{"label": "Peak", "value": 0}]), 0),
        (field("Vec<u64>", "json"), [2**64 - 1]),
    ],
)
def test_an_argument_comes_back_from_its_field_unchanged(input_, value):
    assert draft.read_argument(input_, draft.argument_texts([input_], {"x": value})["x"]) == value


@pytest.mark.parametrize("args", [{"y": "a"}, {"x": "two\nlines"}, {"x": ""}, {"x": {"string": "a"}}, []])
def test_arguments_that_fields_would_change_stay_json(args):
    assert draft.argument_texts([field("Option<String>", "text")], args) is None


def test_the_coming_day_counts_every_run_once():
    limited = job(2, definition(schedule="every 1m", max_runs=20))
    jobs = [job(1), limited, job(3, state="paused"), job(4, definition(schedule="2030-01-01"))]
    soonest, hourly = finish(pictures.coming_day(jobs, NOW))
    assert (soonest.job, soonest.counts[:3]) == (2, [15, 5, 0])
    assert hourly.counts == [0, 0, 0, 1] * 24
    [by_cron] = finish(pictures.coming_day([job(5, definition(schedule="0 * * * *"))], NOW))
    assert by_cron.counts == hourly.counts


def test_the_coming_day_leaves_out_skipped_times():
    plain, skipping = finish(pictures.coming_day([job(1), job(2, skipped=[NOW + 2 * HOUR])], NOW))
    assert (sum(plain.counts), sum(skipping.counts)) == (24, 23)
    assert skipping.counts[3:12:4] == [1, 0, 1]


def test_only_a_run_that_the_timer_started_shows_its_lateness():
    others = [{"catch_up": True}, {"round": 1}, {"resumes": 1}]
    runs = [ended(1, "succeeded", started=NOW, **fields) for fields in ({}, *others)]
    runs += [ended(1, "missed"), Run(RunId(1, ByHand(NOW)), "app", "job", started=NOW)]
    assert [run for run in runs if run.shows_the_timer] == runs[:1]


def test_lateness_is_split_at_50_ms():
    picture = finish(pictures.lateness_of([ended(1, "succeeded", started=NOW + ms) for ms in (1, 50, 51)]))
    assert (picture.on_time.count("M"), picture.late.count("M")) == (2, 1)
    assert picture.summary == "2 of the last 3 started within 50 ms. Median 50 ms, worst 51 ms."


def test_only_a_real_hash_on_a_public_network_is_linked():
    settings = Settings()
    assert explorer_link(settings, "mainnet", "a" * 64).endswith(f"/public/tx/{'a' * 64}")
    assert (
        explorer_link(settings, "mainnet", "../elsewhere")
        == explorer_link(settings, "sandbox", "a" * 64)
        == ""
    )


def test_amounts_are_exact_whatever_precision_the_handlers_file_has_set():
    with decimal.localcontext(prec=3):
        assert amount.read_xlm("1234.5678901", "fee") == 12_345_678_901
        assert (amount.xlm(12_345_678_901), amount.lumens(12_345_678_901)) == ("1234.5678901", "1,234.57 XLM")

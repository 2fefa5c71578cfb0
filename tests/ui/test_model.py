"""What the dashboard says, without a browser."""

import decimal
import random
from dataclasses import replace

import pytest

from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.record import IMPORTED, JobRecord, Result, schedule_of
from starwheel.jobs.run import Run
from starwheel.jobs.store import Store
from starwheel.jobs.validation import read_definition
from starwheel.schedules import parse_instant
from starwheel.ui.model import draft, forecast, funds, listing, pictures, words
from starwheel.ui.model.attention import needs_attention
from starwheel.ui.model.runs import explorer_link
from starwheel.ui.model.status import glance_at, job_status, reset_networks
from support.dashboard import finish

NOW = parse_instant("2027-03-15T12:00:00Z", "UTC")
XLM = 10_000_000


def definition(name="job", schedule="every 1h", **fields):
    return Definition(name, schedule, **{"contract": "meter", "function": "count", **fields})


def job(id_=1, made_from=None, **fields):
    made_from = made_from or definition(f"job {id_}")
    return JobRecord(id_, made_from, schedule_of(made_from).next_after(NOW), **{"saved_due": -1, **fields})


def store_of(*jobs, runs=(), **settings):
    store = Store()
    store.jobs, store.settings.values = {each.id: each for each in jobs}, settings
    for run in runs:
        store.history.put(run)
    return store


def ended(job_id, state, at=NOW, **fields):
    return Run(job_id, "app", f"job {job_id}", at, state, ended=at, **fields)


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
    assert [words.lumens(each) for each in (0, 1, XLM, 12_345_600_000)] == [
        *("0 XLM", "0.0000001 XLM", "1 XLM", "1,234.56 XLM")
    ]
    for stroops in (1, 100, 10 * XLM, 123_456_789):
        assert words.read_xlm(words.xlm(stroops), "fee") == stroops


@pytest.mark.parametrize("text", ["", "0", "1,5", "-1", "1e3", "0.00000001", "NaN"])
def test_a_doubtful_amount_is_refused(text):
    with pytest.raises(Refused, match="amount of XLM"):
        words.read_xlm(text, "fee")


@pytest.mark.parametrize(
    ("fields", "word", "tone"),
    [
        ({}, "Scheduled", "live"),
        ({"saved_due": None}, "Saving", "busy"),
        ({"saved_due": None, "page_only": True}, "Scheduled", "live"),
        ({"held": "The key is locked."}, "Waiting", "warn"),
        ({"last_run": (NOW, "failed")}, "Failing", "bad"),
        ({"last_run": (NOW, "unknown"), "state": "failed"}, "Unknown", "unknown"),
        ({"state": "paused", "note": IMPORTED}, "Paused", "paused"),
        ({"state": "paused", "note": "Paused after 3 failures in a row."}, "Paused", "bad"),
        ({"questions": [ended(1, "asking")]}, "Undecided", "warn"),
    ],
)
def test_status(fields, word, tone):
    assert job_status(job(**fields), paused_all=False)[:2] == (word, tone)


def test_a_running_job_shows_its_place_in_the_queue():
    run = Run(1, "app", "job", NOW, calls=[{"stage": "queued behind 3 calls"}])
    assert job_status(job(run=run, backlog=[1, 2]), False).detail == "queued behind 3 calls, 2 waiting"


def test_a_narrow_cell_starts_with_the_name_of_the_contracts_error():
    run = ended(1, "failed", cause="The contract refused with error 1: TooEarly.")
    assert glance_at(run) == "TooEarly · error 1"


def test_a_reset_is_noticed_from_the_jobs_that_it_stopped():
    cause = "The network testnet was reset after ledger 9."
    stopped = job(1, definition(network="testnet"), state="paused", note=cause)
    resumed = job(2, result=Result(1, cause))
    assert reset_networks(store_of(stopped, resumed)) == {"testnet"}


def test_a_thousand_failures_are_one_line():
    store = store_of(*map(job, range(1_000)), runs=[ended(n, "failed", cause="No.") for n in range(1_000)])
    [notice] = needs_attention(store, [], NOW, "UTC")
    assert (notice.title, notice.detail, notice.weight) == ("1,000 runs of 1,000 jobs failed.", "No.", 1_000)


def test_dismissing_hides_past_trouble_but_not_an_unknown_outcome_or_a_locked_key():
    runs = [ended(1, "failed"), ended(2, "missed"), ended(3, "unknown", calls=[{"status": "unknown"}])]
    settings = {"gap": {"from": 0, "until": NOW}, "identities": {"operator": {"address": "G"}}}
    store = store_of(
        job(held="locked"), runs=[*runs, ended(4, "failed", NOW + 1)], dismissed_until=NOW, **settings
    )
    assert [notice.title for notice in needs_attention(store, [], NOW, "UTC")] == [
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
    store = store_of(
        job(1, definition("c", "every 1s"), state="paused"),
        job(2, definition("a", "0 9 * * MON")),
        job(3, definition("B", app="shop"), held="locked"),
        job(4, state="deleted"),
    )
    assert finish(listing.list_jobs(store, listing.JobQuery(**query))) == ids


def test_runs_are_listed_newest_first_with_the_one_under_way():
    runs = [ended(1, "failed", NOW + 1, cause="Too early"), ended(2, "succeeded")]
    store = store_of(job(run=Run(1, "app", "job 1", NOW + 2)), runs=runs)

    def states(**query):
        return [run.state for run in finish(listing.list_runs(store, listing.RunQuery(**query)))]

    assert states() == ["running", "failed", "succeeded"]
    assert states(job=2) == ["succeeded"]
    assert states(state="trouble") == states(search="early") == ["failed"]


def test_reordering_moves_few_rows_and_never_the_focused_one():
    assert listing.in_order_already([8, 9, 1, 2, 3], [1, 2, 3, 8, 9], None) == {1, 2, 3}
    shuffle = random.Random(1).sample
    for _ in range(200):
        present, wanted = shuffle(range(9), 9), shuffle(range(9), 9)
        staying = listing.in_order_already(present, wanted, 4)
        assert 4 in staying
        assert [row for row in present if row in staying] == [row for row in wanted if row in staying]


def test_the_next_runs_note_a_clock_change():
    runs = forecast.next_runs(definition(schedule="0 9 * * MON", timezone="Europe/Berlin"), NOW)
    assert runs[:2] == [
        ("Mon 22 Mar 2027, 09:00:00", "Mon 22 Mar 2027, 08:00:00", ""),
        ("Mon 29 Mar 2027, 09:00:00", "Mon 29 Mar 2027, 07:00:00", "The clocks change to UTC+02:00."),
    ]
    assert [run.note for run in runs[2:]] == ["", "", ""]
    assert len(forecast.next_runs(definition(max_runs=2), NOW)) == 2


def test_cost_counts_from_the_first_run_and_warns_of_the_limits():
    later = definition(start=NOW + 10**11)
    assert forecast.monthly_cost(later, XLM // 100, NOW) == "about 7.20 XLM, for 720 runs in 30 days"
    assert forecast.cost_warning(later, XLM, 24 * XLM, NOW) == ""
    assert "daily budget" in forecast.cost_warning(later, XLM, 23 * XLM, NOW)
    assert "ceiling" in forecast.cost_warning(later, XLM + 1, 99 * XLM, NOW)


@pytest.mark.parametrize(
    ("schedule", "others", "accounts", "warning"),
    [
        ("every 5s", 0, 1, ""),
        ("every 5s", 1, 1, "Give it 2 channel accounts"),
        ("every 5s", 1, 2, ""),
        ("0 9 * * *", 99, 1, "the last waits about 8 min 15 s"),
        ("0 9 * * *", 99, 50, ""),
    ],
)
def test_throughput(schedule, others, accounts, warning):
    each = definition(schedule=schedule)
    found = finish(forecast.throughput_warning(each, [job(n, each) for n in range(others)], accounts, NOW))
    assert warning in found and bool(found) == bool(warning)


@pytest.mark.parametrize(
    ("spendable", "spent", "title"),
    [(169, 0, None), (168, 0, "is running low"), (169, 25, "has used its daily budget")],
)
def test_a_key_is_low_when_it_will_not_last_a_week(spendable, spent, title):
    paid = ended(1, "succeeded", calls=[{"status": "succeeded", "fee": XLM}])
    store = store_of(job(last_run=(NOW, "succeeded")), runs=[paid])
    [payer] = funds.payers(store)
    account = {"exists": True, "spendable": spendable * XLM, "spent_today": spent * XLM}
    notice = funds.funds_notice(payer, account, finish(funds.usage_of(store, payer, NOW)), 25 * XLM)
    assert (notice and notice.title) == (title and f"The key “operator” {title} on sandbox.")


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
    limited = job(2, replace(definition(schedule="every 1m"), max_runs=20))
    jobs = [job(1), limited, job(3, state="paused"), job(4, definition(schedule="2030-01-01"))]
    soonest, hourly = finish(pictures.coming_day(jobs, NOW))
    assert (soonest.job, soonest.counts[:3]) == (2, [15, 5, 0])
    assert hourly.counts == [0, 0, 0, 1] * 24
    [by_cron] = finish(pictures.coming_day([job(5, definition(schedule="0 * * * *"))], NOW))
    assert by_cron.counts == hourly.counts


def test_lateness_is_split_at_50_ms():
    picture = finish(pictures.lateness_of([ended(1, "succeeded", started=NOW + ms) for ms in (1, 50, 51)]))
    assert (picture.on_time.count("M"), picture.late.count("M")) == (2, 1)
    assert picture.summary == "2 of the last 3 started within 50 ms. Median 50 ms, worst 51 ms."


def test_only_a_real_hash_on_a_public_network_is_linked():
    settings = Store().settings
    assert explorer_link(settings, "mainnet", "a" * 64).endswith(f"/public/tx/{'a' * 64}")
    assert (
        explorer_link(settings, "mainnet", "../elsewhere")
        == explorer_link(settings, "sandbox", "a" * 64)
        == ""
    )


def test_amounts_are_exact_whatever_precision_the_handlers_file_has_set():
    with decimal.localcontext(prec=3):
        assert words.read_xlm("1234.5678901", "fee") == 12_345_678_901
        assert (words.xlm(12_345_678_901), words.lumens(12_345_678_901)) == ("1234.5678901", "1,234.57 XLM")

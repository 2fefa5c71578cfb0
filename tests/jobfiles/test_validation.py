import json
import random
from dataclasses import replace

import pytest
from stellar_sdk import Keypair, StrKey

from starwheel.errors import Refused
from starwheel.model.actions import KINDS, Columns, CronEvent
from starwheel.model.arguments import parse_args
from starwheel.model.fields import FIELDS, amended, read_definition, write_definition
from starwheel.model.placeholders import PLACEHOLDERS, Moment, fill
from starwheel.schedules import parse_instant
from support.records import contract_job

JOB = {"name": "a", "schedule": "@daily", "contract": "meter", "function": "snapshot"}
CONTRACT = StrKey.encode_contract(bytes(range(32)))
KEY = Keypair.from_raw_ed25519_seed(bytes(range(32)))


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def test_missing_fields_take_their_defaults():
    assert read_definition(JOB) == contract_job(**JOB)
    assert read_definition({**JOB, "kind": "handler"}).action.args == []


def test_a_definition_round_trips_through_json():
    job = contract_job(
        **JOB, start=1, end=1_800_000_000_250, timeout_ms=None, approved=("x",), args={"n": 2**255}
    )
    for each in (job, amended(job, contract=CONTRACT), replace(job, action=CronEvent(""))):
        assert read_definition(json.loads(json.dumps(write_definition(each)))) == each


def test_times_are_read_in_the_jobs_zone_and_an_end_date_is_a_whole_day():
    job = read_definition(
        {"start": "2027-01-01", "end": "2027-01-01", "timezone": "asia/tokyo", **JOB}
    ).trigger
    assert (job.timezone, job.start) == ("Asia/Tokyo", parse_instant("2026-12-31T15:00Z"))
    assert job.end == job.start + 86_400_000 - 1


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("timezon", "UTC", "Did you mean timezone"),
        ("name", " ", "missing"),
        ("name", 5, "must be text"),
        ("name", "x" * 201, "longer than 200"),
        ("name", "a\nb", "line break"),
        ("schedule", "0 24 * * *", "hour field"),
        ("schedule", "every 999ms", "once a second"),
        ("timezone", "Mars", "Unknown time zone"),
        ("kind", "shell", "handler or event, not 'shell'"),
        ("missed", ["all"], "latest, skip, all or ask"),
        ("contract", "", "missing"),
        ("contract", CONTRACT[:9] + "7" + CONTRACT[10:], "checksum"),
        ("contract", CONTRACT[:-1], "neither"),
        ("contract", CONTRACT.lower(), "neither"),
        ("contract", KEY.public_key, "an account"),
        ("function", "pay now", "not a function's name"),
        ("args", [1], "by name"),
        ("args", {"a": ["{{now}}"]}, "Unknown placeholder"),
        ("args", {"a": float("nan")}, "nan is not an exact number"),
        ("args", {"a": b"x"}, "JSON values"),
        ("args", {1: 2}, "keys"),
        ("args", nested(17), "16 levels"),
        ("args", {"a": "x" * 65_536}, "65,536"),
        ("start", "01/02/2027", "ambiguous"),
        ("start", 1_800_000_000, "Unix seconds"),
        ("start", 46447, "spreadsheet turned into a number: as epoch milliseconds it is in 1970"),
        ("end", 46447.375, "spreadsheet turned into a number"),
        ("start", 20270131, "a date without its dashes"),
        ("start", 202701310900, "a date and time without their dashes"),
        ("start", 2027, "too small"),
        ("end", 0, "too small"),
        ("start", 1_800_000_000_000_000, "1970 to 2199"),
        ("timezone", "Etc/GMT+2", "sign reversed"),
        ("start", True, "ISO text"),
        ("end", "2026-01-01", "before the start"),
        ("max_runs", 0, "whole number"),
        ("max_runs", True, "whole number"),
        ("max_fee", "5", "the text '5'"),
        ("max_fee", 1.5, "whole number"),
        ("max_failures", None, "not null"),
        ("approved", "x", "list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_field(field, value, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        read_definition({**JOB, "start": "2027-01-01", field: value})
    assert refusal.value.field == field


@pytest.mark.parametrize(
    ("kind", "args", "cause"),
    [
        ("keep_alive", {"treshold_days": 3}, "not 'treshold_days'. Did you mean threshold_days"),
        ("keep_alive", {"threshold_days": "3"}, "number of days"),
        ("keep_alive", {"extend_to_days": 0}, "number of days"),
        ("keep_alive", {"threshold_days": 30}, r"extend_to_days \(30\) must be more"),
        ("open_channels", {"count": 101}, "from 1 to 100"),
        ("open_channels", {"count": "4"}, "from 1 to 100"),
        ("open_channels", {"cuont": 4}, "only their number"),
        ("close_channels", {"count": 1}, "closes them all"),
    ],
)
def test_impossible_arguments_are_refused_only_in_new_input(kind, args, cause):
    with pytest.raises(Refused, match=cause):
        read_definition({**JOB, "kind": kind, "args": args})
    stored = replace(contract_job(**JOB), action=KINDS[kind].read(Columns("meter", "", args)))
    assert amended(stored, owner="other").action == stored.action


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[("Time Zone", "timezone"), ("shedule", "schedule"), ("nmae", "name"), ("maxFees", "max_fee")],
        *[
            (word, None)
            for word in ("min_fee", "max_retries", "state", "send", "time", "contrast_id", "king")
        ],
    ],
)
def test_a_hint_for_a_field_is_right_or_absent(typed, meant):
    with pytest.raises(Refused) as refusal:
        read_definition({**JOB, typed: 1})
    assert str(refusal.value) == f"Unknown field {typed!r}." + (f" Did you mean {meant}?" if meant else "")


def test_a_function_may_be_spelled_with_dashes():
    assert read_definition({**JOB, "function": "set-price"}).action.function == "set-price"


@pytest.mark.parametrize("schedule", ["0 9 * * *", "CRON_TZ=EST 0 9 * * *", "every 1 day"])
def test_a_stored_job_in_a_misleading_zone_is_written_with_the_same_times(schedule):
    again = read_definition(write_definition(contract_job(**JOB | {"schedule": schedule}, timezone="EST")))
    assert again.trigger.timezone == "-05:00"
    hour = "05" if schedule == "every 1 day" else "14"
    assert again.trigger.times.next_after(parse_instant("2027-07-01")) == parse_instant(
        f"2027-07-01T{hour}:00"
    )


def test_only_jobs_that_call_the_network_are_held_to_a_second():
    assert read_definition({**JOB, "schedule": "every 1s"}).trigger.schedule == "every 1s"
    assert (
        read_definition({**JOB, "schedule": "every 50ms", "kind": "handler"}).trigger.schedule == "every 50ms"
    )
    with pytest.raises(Refused, match="once a second"):
        read_definition({**JOB, "schedule": "every 50ms", "kind": "keep_alive"})


@pytest.mark.parametrize("field", [*FIELDS, KEY.secret], ids=lambda field: field[:12])
def test_a_secret_key_is_refused_anywhere_and_never_echoed(field):
    for value in (KEY.secret, f"key={KEY.secret};", [KEY.secret], {"a": {KEY.secret: 1}}):
        with pytest.raises(Refused) as refusal:
            read_definition({**JOB, field: value})
        assert KEY.secret[4:16] not in str(refusal.value) + refusal.value.field
        assert "secret key" in str(refusal.value) or not isinstance(value, str)


def test_parse_args_keeps_integers_exact_and_brackets_in_text():
    assert parse_args(f'{{"n": {2**256 - 1}, "s": "\\"{"[" * 99}"}}') == {
        "n": 2**256 - 1,
        "s": '"' + "[" * 99,
    }
    assert parse_args(json.dumps(nested(16))) == nested(16)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1, "a": 2}', "'a' appears twice"),
        ("[NaN]", "NaN"),
        ("[1e999]", "not an exact number"),
        ("[9007199254740993.0]", "not an exact number"),
        ("9" * 5_000, "80 digits"),
        ("[" * 60_000, "16 levels"),
        (" " * 70_000, "65,536"),
        ('["\\ud800"]', "half of a Unicode character"),
        ("{\u201ca\u201d: 1}", "curly quote"),
        ('{"a":\n}', "line 2, column 1"),
    ],
    ids=lambda value: value[:12],
)
def test_refused_args(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        parse_args(text)
    assert refusal.value.field == "args"


def test_any_value_in_any_field_is_accepted_or_refused():
    rng = random.Random(1)
    values = [
        None,
        True,
        0,
        1,
        -1,
        1.0,
        1e308,
        2**70,
        "",
        "x",
        "all",
        "handler",
        "2027-01-01",
        [],
        ["x"],
        {},
        [{}],
    ]
    accepted = 0
    for _ in range(4_000):
        try:
            job = read_definition(JOB | {rng.choice(FIELDS): rng.choice(values) for _ in range(2)})
        except Refused as refusal:
            assert refusal.field in FIELDS
        else:
            accepted += 1
            assert read_definition(write_definition(job)) == job
    assert accepted > 50


def test_placeholders_are_filled_at_any_depth():
    at = parse_instant("2027-01-31T23:30:00.750Z")
    args = {
        "{{at}}": [{name: "{{" + name + "}}" for name in PLACEHOLDERS}, "day-{{ date }}!", 5, '{"a":{"b":1}}']
    }
    assert fill(args, Moment(at, "Europe/Berlin")) == {
        "{{at}}": [
            {
                "at": "1801438200",
                "at+5m": "1801438500",
                "at_ms": "1801438200750",
                "date": "2027-02-01",
                "yyyymmdd": "20270201",
                "iso": "2027-01-31T23:30:00.750Z",
            },
            "day-2027-02-01!",
            5,
            '{"a":{"b":1}}',
        ]
    }
    assert args["{{at}}"][1] == "day-{{ date }}!"


def test_a_handlers_arguments_hold_no_placeholders():
    assert read_definition({**JOB, "kind": "handler", "args": ["{{user}}"]}).action.args == ["{{user}}"]


def test_placeholders_are_not_expressions():
    with pytest.raises(Refused, match=r"Unknown placeholder '\{\{at \+ 1\}\}'") as refusal:
        fill(["{{at + 1}}"], Moment(0, "UTC"))
    assert refusal.value.field == "args"

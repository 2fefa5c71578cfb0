import json
from pathlib import Path

import pytest

from starwheel.errors import Refused
from starwheel.schedules import ALL, mkcron, parse_instant, parse_schedule, to_iso

CASES = json.loads(Path(__file__).with_name("cron_cases.json").read_text())
NEW_YEAR = parse_instant("2027-01-01")
NEXT_YEAR = parse_instant("2028-01-01")


def runs(text, n, timezone="UTC", after=NEW_YEAR):
    schedule = parse_schedule(text, timezone)
    return [to_iso(after := schedule.next_after(after)) for _ in range(n)]


@pytest.mark.parametrize("case", [case for case in CASES if "next" in case], ids=lambda case: case["id"])
def test_runs(case):
    after, n = parse_instant(case["after"]), len(case["next"])
    assert runs(case["cron"], n, case["timezone"], after) == case["next"]

    schedule, until = parse_schedule(case["cron"], case["timezone"]), parse_instant(case["next"][-1])
    assert schedule.count(after, until) == n
    assert [to_iso(time) for time in schedule.latest(after, until, n + 1)] == case["next"]


@pytest.mark.parametrize("case", [case for case in CASES if "refuse" in case], ids=lambda case: case["id"])
def test_refusals_name_their_cause(case):
    with pytest.raises(Refused) as refusal:
        parse_schedule(case["cron"], case["timezone"])
    assert [words for words in case["names"] if words not in str(refusal.value)] == []
    assert refusal.value.field == ("timezone" if case["id"] == "unknown-zone" else "schedule")


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("0 8 * * MON-1", "0 8 * * 1"),
        ("0 8 * * 7-0", "0 8 * * 0"),
        ("0 8 * * SUN-SUN", "0 8 * * 0"),
        ("0 8 * * 0-7", "0 8 * * *"),
        ("0 8 * * 1-7/2", "0 8 * * 0,1,3,5"),
        ("0 8 * * 7-2", "0 8 * * 0,1,2"),
        ("0 8 * * Friday", "0 8 * * 5"),
        ("0 8 * * fril", "0 8 * * 5L"),
        ("0 8 * * L5", "0 8 * * 5L"),
        ("0 8 * * 7#1", "0 8 * * SUN#1"),
        ("0 8 1 JUL-7/3 *", "0 8 1 7 *"),
        ("0 8 28-L * *", "0 8 28-31 * *"),
        ("0 8 1-31 * MON", "0 8 * * *"),
        ("0 8 13 * 0-6", "0 8 * * *"),
        ("0 8 30 2 MON", "0 8 * 2 MON"),
        ("50-10/10 8 * * *", "0,10,50 8 * * *"),
        ("59/15 8 * * *", "59 8 * * *"),
        ("0 0 8 * * 1", "0 8 * * MON"),
        ("0 0 8 ? * FRI#3", "0 8 * * 5#3"),
        ("TZ=utc @weekly", "0 0 * * 0"),
    ],
)
def test_spellings(text, same):
    assert runs(text, 40) == runs(same, 40)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "missing"),
        ("daily", "not a schedule"),
        ("0 0 31 4,6 *", "April and June have no day 31"),
        ("0 0 30W 2 *", "never run"),
        ("0 0 30 2 */2", "never run"),
        ("0 0 0 * *", "day-of-month field, 0 is outside the range 1-31"),
        ("0 0 * 0 *", "month field, 0 is outside"),
        ("0 0 * * 8", "weekday field, 8 is outside"),
        ("60 0 0 * * *", "second field"),
        ("0 */25 * * *", "every 25 hours"),
        ("0 0 * * */8", "every 8 days"),
        ("H(0-5) * * * *", "H picks"),
        ("1,,2 * * * *", "comma"),
        ("0 0 15W * MON", "W cannot be combined"),
        ("0 0 1,15W * *", "single day"),
        ("0 0 */2 * 5L", "L cannot be combined"),
        ("0 0 * * MON,FRI#2", "each entry is one day"),
        ("0 0 * * FRI#6", "1 to 5"),
        ("0 0 * * L", "weekday field, 'L' is not a value"),
        ("0 0 L-3 * *", "day-of-month field, 'L' is not a value"),
        ("0 0 12 ? * 6L", "Friday in Quartz but Saturday in cron"),
        ("0 0 12 ? * MON,3", "Tuesday in Quartz"),
        ("0 12 * * * 2027", "no year field"),
        ("0 0 12 * * ? 2027", "extra text after the schedule: '2027'"),
        ("@daily pay", "extra text"),
        ("\u0665 * * * *", "minute field"),
        ("* " * 600, "longer than 1,000"),
    ],
)
def test_more_refusals(text, cause):
    with pytest.raises(Refused) as refusal:
        parse_schedule(text)
    assert cause in str(refusal.value)


def test_a_year_is_counted_exactly():
    assert parse_schedule("* * * * * *", "Europe/Berlin").count(NEW_YEAR, NEXT_YEAR) == 365 * 86_400
    assert parse_schedule("* * * * *", "Australia/Lord_Howe").count(NEW_YEAR, NEXT_YEAR) == 365 * 1_440
    # The skipped hour's sixty times become one run, and the repeated hour runs once.
    assert parse_schedule("0-59 2 * * *", "Europe/Berlin").count(NEW_YEAR, NEXT_YEAR) == 364 * 60 + 1


def test_rare_dates_are_found_until_time_ends():
    assert runs("0 0 * 2 FRI#5", 2) == ["2036-02-29T00:00:00Z", "2064-02-29T00:00:00Z"]
    assert parse_schedule("@yearly").next_after(parse_instant("2199-01-01")) is None


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("* * * * *", "Every minute"),
        ("*/2 * * * * *", "Every 2nd second of every minute"),
        ("0 9 * * 1-5", "At 09:00 on Monday through Friday (UTC)"),
        ("0 9 * * 0,6", "At 09:00 on Saturday and Sunday (UTC)"),
        ("*/45 * * * *", "At minutes 0 and 45 of every hour (UTC)"),
        ("*/7 * * * *", "Every 7th minute from 0 through 56 of every hour (UTC)"),
        ("0 22-1 * * *", "At 00:00, 01:00, 22:00, and 23:00 every day (UTC)"),
        ("0 9 22 * *", "At 09:00 on the 22nd day of every month (UTC)"),
        ("0 9 */2 * *", "At 09:00 on every 2nd day of month from 1 through 31 (UTC)"),
        ("0 9 1-31 * MON", "At 09:00 every day (UTC)"),
        ("0 9 13 * FRI", "At 09:00 on the 13th day of month and on Friday (UTC)"),
        ("0 9 13 * */5", "At 09:00 on the 13th day of month if it's on Friday or Sunday (UTC)"),
        ("0 9 21W 3 *", "At 09:00 on the weekday nearest the 21st of March (UTC)"),
        ("0 9 LW * *", "At 09:00 on the last weekday of every month (UTC)"),
        ("0 9 15,L * *", "At 09:00 on the 15th and the last day of month (UTC)"),
        ("0 9 * * FRIL", "At 09:00 on the last Friday of the month (UTC)"),
        ("0 9 * * 2#2", "At 09:00 on the second Tuesday of the month (UTC)"),
        ("30 0 9 ? * *", "At 09:00:30 every day (UTC)"),
    ],
)
def test_sentences(text, sentence):
    assert parse_schedule(text).describe() == sentence


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({}, "* * * * *"),
        ({"minute": 0, "hour": (9, 17), "day": None, "weekday": ("MON", "fri")}, "0 9-17 * * 1-5"),
        ({"minute": [5, (1, 3), range(2, 5), 30, 30]}, "1-5,30 * * * *"),
        ({"minute": range(0, 60, 20), "hour": (22, 1)}, "0,20,40 0-1,22-23 * * *"),
        ({"minute": [3, ALL], "hour": (9, 9), "weekday": [0, 7]}, "* 9 * * 0"),
        ({"hour": range(24)}, "* 0-23 * * *"),
    ],
)
def test_mkcron(fields, text):
    assert mkcron(**fields) == text


@pytest.mark.parametrize(
    "value", [0, 32, -1, True, 1.5, "1 *", [], range(5, 5), range(1, 10**12), (1, 2, 3), [[1]]]
)
def test_mkcron_names_the_field(value):
    with pytest.raises(Refused, match="day-of-month") as refusal:
        mkcron(day=value)
    assert refusal.value.field == "day"

import json
import random

import pytest

from starwheel.errors import Refused
from starwheel.schedules import Steps, parse_instant, parse_schedule, to_datetime, to_iso

NEW_YORK = "America/New_York"


def local(instant, timezone):
    return to_datetime(instant, timezone).isoformat(timespec="minutes")


def from_start(text, start, timezone="UTC", n=4):
    instant = parse_instant(start, timezone)
    schedule = parse_schedule(text, timezone, instant)
    instant = 0
    return [local(instant := schedule.next_after(instant), timezone) for _ in range(n)]


@pytest.mark.parametrize(
    ("text", "length", "sentence"),
    [
        ("every 15m", 900_000, "Every 15 minutes"),
        ("every 250ms", 250, "Every 250 milliseconds"),
        (" Every  2 HOURS ", 7_200_000, "Every 2 hours"),
        ("every 1h30m", 5_400_000, "Every 1 hour and 30 minutes"),
        ("every 1 minute and 1 second", 61_000, "Every 1 minute and 1 second"),
        ("every hour", 3_600_000, "Every hour"),
        ("every 10d", 864_000_000, "Every 10 days at 00:00 (UTC)"),
    ],
)
def test_lengths(text, length, sentence):
    schedule = parse_schedule(text)
    assert (schedule.next_after(-1), schedule.next_after(0)) == (0, length)
    assert (schedule.describe(), schedule.recurring) == (sentence, True)


@pytest.mark.parametrize(
    ("text", "timezone", "first"),
    [
        ("every 15m", NEW_YORK, "2027-01-06T10:15-05:00"),
        ("every 1h", "Asia/Kathmandu", "2027-01-06T11:00+05:45"),
        ("every 1h", "Asia/Singapore", "2027-01-06T11:00+08:00"),
        ("every 1 day", NEW_YORK, "2027-01-07T00:00-05:00"),
        ("every 1 week", "Europe/Berlin", "2027-01-11T00:00+01:00"),
        ("every 3 months", "Europe/Berlin", "2027-04-01T00:00+02:00"),
    ],
)
def test_without_a_start_times_are_round(text, timezone, first):
    after = parse_instant("2027-01-06T10:07", timezone)
    assert local(parse_schedule(text, timezone).next_after(after), timezone) == first


def test_days_keep_the_local_time_and_hours_keep_their_length():
    assert from_start("every 1 day", "2027-03-13T02:30", NEW_YORK, 3) == [
        "2027-03-13T02:30-05:00",
        "2027-03-14T03:00-04:00",
        "2027-03-15T02:30-04:00",
    ]
    assert from_start("every 24h", "2027-03-13T02:30", NEW_YORK, 3)[2] == "2027-03-15T03:30-04:00"


def test_a_repeated_hour_runs_on_its_first_pass_unless_the_start_says_otherwise():
    assert from_start("every day", "2027-11-06T01:30", NEW_YORK, 2)[1] == "2027-11-07T01:30-04:00"
    assert from_start("every day", "2027-11-07T01:30-05:00", NEW_YORK, 1) == ["2027-11-07T01:30-05:00"]


def test_months_clamp_without_losing_their_day():
    assert [time[5:10] for time in from_start("every month", "2027-01-31")] == [
        "01-31",
        "02-28",
        "03-31",
        "04-30",
    ]
    assert [time[:10] for time in from_start("every 2 years", "2028-02-29", n=3)] == [
        "2028-02-29",
        "2030-02-28",
        "2032-02-29",
    ]


@pytest.mark.parametrize(
    ("text", "start", "sentence"),
    [
        ("every 2 weeks", "2027-01-01T09:00", "Every 2 weeks on Friday at 09:00 (UTC)"),
        (
            "every 1 month",
            "2027-01-31T09:00:05",
            "Every month on the 31st (or the last day) at 09:00:05 (UTC)",
        ),
        ("every 12 months", "2028-02-29", "Every year on the last day of February at 00:00 (UTC)"),
    ],
)
def test_calendar_sentences(text, start, sentence):
    assert parse_schedule(text, "UTC", parse_instant(start)).describe() == sentence


@pytest.mark.parametrize("text", ["every 1m", "* * * * *"])
def test_start_and_end_are_included(text):
    schedule = parse_schedule(text, "UTC", 120_000, 240_000)
    assert [schedule.next_after(at) for at in (0, 239_999, 240_000)] == [120_000, 240_000, None]
    assert schedule.latest(0, 10**9, 9) == [120_000, 180_000, 240_000]
    assert (schedule.count(0, 10**9), schedule.count(10**9, 0), schedule.latest(0, 10**9, 0)) == (3, 0, [])


def test_count_and_latest_agree_with_walking():
    rng = random.Random(1)
    for _ in range(60):
        text = f"every {rng.randint(1, 5)} {rng.choice(['s', 'hours', 'days', 'weeks', 'months', 'years'])}"
        start = 1_800_000_000_000 + rng.randrange(10**11)
        schedule = parse_schedule(text, rng.choice([NEW_YORK, "Australia/Lord_Howe"]), start)
        times = [start]
        for _ in range(20):
            times.append(schedule.next_after(times[-1]))
        after, until = (rng.choice(times) - rng.choice([0, 1]) for _ in range(2))
        span = [time for time in times if after < time <= until]
        assert (schedule.count(after, until), schedule.latest(after, until, 4)) == (len(span), span[-4:]), (
            text
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("every", "not an interval"),
        ("every 0s", "longer than zero"),
        ("every 1.5h", "whole numbers"),
        ("every monday", "cron text"),
        ("every 1M", "minutes or months"),
        ("every 2 fortnights", "Unknown unit 'fortnights'"),
        ("every 1d12h", "mixes units"),
        ("every 999999999999999h", "100 years"),
    ],
)
def test_refused_intervals(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        parse_schedule(text)
    assert refusal.value.field == "schedule"


def rearm(start, moves, timezone="UTC"):
    at, steps, times = parse_instant(start, timezone), None, []
    for unit, amount in moves:
        stored = json.dumps(Steps.following(at, unit, amount, timezone, steps).to_json())
        steps = Steps(**json.loads(stored))
        at = steps.next_after(at)
        times.append(local(at, timezone)[5:16])
    return times


def test_rearming_keeps_the_day_of_the_month():
    assert rearm("2027-01-31", [("months", 1)] * 3) == ["02-28T00:00", "03-31T00:00", "04-30T00:00"]
    assert rearm("2027-01-31", [("month", 1), ("months", 3)])[1] == "05-31T00:00"
    assert rearm("2027-01-31", [("month", 1), ("day", 1), ("month", 1)])[2] == "04-01T00:00"


def test_rearming_keeps_the_time_of_day_across_a_skipped_hour():
    assert rearm("2027-03-13T02:30", [("days", 1), ("weeks", 1)], NEW_YORK) == ["03-14T03:00", "03-21T02:30"]
    assert rearm("2027-03-13T02:30", [("days", 1), ("minutes", 5)], NEW_YORK)[1] == "03-14T03:05"


def test_a_run_off_the_steps_sets_a_new_anchor():
    previous = Steps.following(parse_instant("2027-01-31"), "months", 1, "UTC", None)
    at = parse_instant("2027-02-28T12:00")
    assert to_iso(Steps.following(at, "months", 1, "UTC", previous).next_after(at)) == "2027-03-28T12:00:00Z"


@pytest.mark.parametrize(
    ("unit", "amount", "cause"),
    [
        ("ms", 1, "Unknown unit"),
        (None, 1, "Unknown unit"),
        ("days", 0, "longer than zero"),
        ("days", 1.5, "whole number"),
        ("days", True, "whole number"),
        ("years", 10**30, "100 years"),
        ("years", 60, "2199"),
    ],
)
def test_refused_rearming(unit, amount, cause):
    with pytest.raises(Refused, match=cause):
        Steps.following(parse_instant("2150-01-01"), unit, amount, "UTC", None)

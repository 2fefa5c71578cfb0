"""Cron against a model that shares no code with it: a daemon that wakes every minute and reads the clock."""

import random
from calendar import monthrange
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import pairwise

import pytest

from starwheel.schedules import parse_schedule, zone

MINUTE = timedelta(minutes=1)
CLOCK_CHANGES = [
    ("America/New_York", "2027-03-14"),
    ("America/New_York", "2027-11-07"),
    ("Europe/Berlin", "2027-03-28"),
    ("Europe/Berlin", "2027-10-31"),
    ("Europe/Dublin", "2027-10-31"),  # Its winter time is the daylight saving one.
    ("America/Santiago", "2027-04-04"),  # At midnight.
    ("America/Santiago", "2027-09-05"),
    ("America/Havana", "2027-11-07"),
    ("America/Nuuk", "2027-03-28"),
    ("Australia/Lord_Howe", "2027-04-03"),  # Half an hour.
    ("Australia/Lord_Howe", "2027-10-02"),
    ("Pacific/Chatham", "2027-09-25"),  # At 02:45.
    ("Antarctica/Troll", "2027-03-28"),  # Two hours.
    ("Antarctica/Troll", "2027-10-31"),
    ("Asia/Gaza", "2029-03-24"),  # These two lie where one block of looked-up changes meets the next.
    ("Europe/Chisinau", "2020-10-25"),
    ("Pacific/Apia", "2011-12-30"),  # A whole day is skipped.
]


@dataclass
class Field:
    text: str
    values: set

    @property
    def star(self):
        return self.text.startswith("*")


def random_field(rng, low, high, likely=(), stars=0.3):
    cycle = list(range(low, high + 1))
    if rng.random() < stars:
        step = rng.choice([1, 1, 2, 3, rng.randint(1, len(cycle))])
        return Field("*" if step == 1 else f"*/{step}", set(cycle[::step]))
    terms, values = [], set()
    for _ in range(rng.choice([1, 1, 2, 3])):
        first = rng.choice(likely or cycle)
        length, step = rng.choice([0, 0, 1, rng.randrange(len(cycle))]), rng.choice([1, 1, 2, 5])
        span = (cycle * 2)[first - low :][: length + 1]
        terms.append(str(first) if not length and rng.random() < 0.8 else f"{first}-{span[-1]}/{step}")
        values.update(span[::step])
    return Field(",".join(terms), values)


def day_matches(today, day, month, weekday):
    by_date, by_weekday = today.day in day.values, today.isoweekday() % 7 in weekday.values
    both = day.star or weekday.star
    return today.month in month.values and ((by_date and by_weekday) if both else (by_date or by_weekday))


@cache
def clock_readings(timezone, day):
    start = datetime.fromisoformat(day).replace(tzinfo=UTC) - timedelta(days=1)
    minutes = [start + index * MINUTE for index in range(3 * 1_440)]
    tz = zone(timezone)
    readings = [(int(now.timestamp()) * 1000, now.astimezone(tz).replace(tzinfo=None)) for now in minutes]
    assert readings[-1][1] - readings[0][1] != minutes[-1] - minutes[0], "the clocks do not change here"
    return readings


def daemon(readings, minute, hour, *days):
    def matches(clock):
        return clock.minute in minute.values and clock.hour in hour.values and day_matches(clock, *days)

    handled = readings[0][1]
    for instant, clock in readings[1:]:
        due = False
        while handled < clock:
            handled += MINUTE
            due = due or matches(handled)
        if matches(clock) if minute.star or hour.star else due:
            yield instant


def check(schedule, expected, probes, rng, context):
    for after in probes:
        until = rng.choice(probes)
        span = [time for time in expected if after < time <= until]
        following = next((time for time in expected if time > after), None)
        if following:
            assert schedule.next_after(after) == following, (context, after)
        else:
            assert schedule.next_after(after) > max(probes), (context, after)
        assert schedule.count(after, until) == len(span), (context, after, until)
        n = rng.choice([1, 3, 200])
        assert schedule.latest(after, until, n) == span[-n:], (context, after, until)


@pytest.mark.parametrize(("timezone", "day"), CLOCK_CHANGES)
def test_around_a_clock_change(timezone, day):
    rng = random.Random(timezone + day)
    readings = clock_readings(timezone, day)
    change = next(now for (_, was), (now, shown) in pairwise(readings) if shown - was != MINUTE)
    for _ in range(25):
        fields = [
            random_field(rng, 0, 59, likely=(0, 0, 15, 30, 45, 59)),
            random_field(rng, 0, 23, likely=(23, 0, 1, 2, 2, 3)),
            random_field(rng, 1, 31, stars=0.8),
            Field("*", set(range(1, 13))),
            random_field(rng, 0, 6, stars=0.7),
        ]
        text = " ".join(field.text for field in fields)
        expected = list(daemon(readings, *fields))
        probes = [readings[0][0], readings[-1][0], change - 1, change]
        probes += [change + rng.randint(-9_000_000, 9_000_000) for _ in range(6)]
        probes += [time + shift for time in rng.sample(expected, min(2, len(expected))) for shift in (-1, 0)]
        check(parse_schedule(text, timezone), expected, probes, rng, text)


def midnights(days):
    return [(day - date(1970, 1, 1)).days * 86_400_000 for day in days]


DAYS = [date(2027, 1, 1) + timedelta(days=index) for index in range(3 * 365)]


def test_day_fields_over_three_years():
    rng = random.Random(1)
    for _ in range(40):
        fields = (
            random_field(rng, 1, 31),
            random_field(rng, 1, 12, likely=(1, 3, 12)),
            random_field(rng, 0, 6),
        )
        text = "0 0 " + " ".join(field.text for field in fields)
        expected = midnights(day for day in DAYS if day_matches(day, *fields))
        check(parse_schedule(text), expected, midnights([DAYS[0], DAYS[-1], *rng.sample(DAYS, 6)]), rng, text)


def nearest_working_day(day, target):
    length = monthrange(day.year, day.month)[1]
    working = [each for each in range(1, length + 1) if day.replace(day=each).weekday() < 5]
    target = target or length
    return target <= length and day.day == min(working, key=lambda each: abs(each - target))


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        *((f"{n}W * *", lambda day, n=n: nearest_working_day(day, n)) for n in (1, 2, 15, 28, 29, 30, 31)),
        ("LW * *", lambda day: nearest_working_day(day, None)),
        ("L * *", lambda day: (day + timedelta(days=1)).day == 1),
        ("30,L * MON", lambda day: day.day == 30 or (day + timedelta(days=1)).day == 1 or day.weekday() == 0),
        ("* * 0L", lambda day: day.weekday() == 6 and (day + timedelta(days=7)).month != day.month),
        ("* * MON#1,FRI#5", lambda day: (day.weekday(), (day.day + 6) // 7) in ((0, 1), (4, 5))),
    ],
)
def test_special_days_over_three_years(fields, rule):
    first, last = midnights([DAYS[0], DAYS[-1]])
    assert parse_schedule(f"0 0 {fields}").latest(first - 1, last, 999) == midnights(filter(rule, DAYS))


def test_seconds():
    rng = random.Random(2)
    start = midnights(DAYS)[0]
    for _ in range(20):
        second, minute = random_field(rng, 0, 59), random_field(rng, 0, 59)
        text = f"{second.text} {minute.text} * * * *"
        expected = [
            start + t * 1000
            for t in range(7_200)
            if t % 60 in second.values and t // 60 % 60 in minute.values
        ]
        check(parse_schedule(text), expected, [start + rng.randrange(7_199_000) for _ in range(8)], rng, text)


def test_schedules_that_share_a_sentence_share_their_times():
    """A sentence that drops or blurs any part of its schedule would also be the sentence of another."""
    rng = random.Random(3)
    choices = [
        ["0", "0", "*", "30", "*/30", "*/20"],
        ["0", "*", "0-59", "*/45", "*/15", "0,15", "50-10"],
        ["0", "*", "9", "9-17", "22-1", "*/12", "*/5"],
        ["*", "*", "1-31", "*/2", "2/2", "1", "L", "1,L", "LW", "1W", "*/31"],
        ["*", "*", "2", "NOV-FEB"],
        ["*", "*", "0-6", "0", "*/7", "FRI-MON", "*/2"],
    ]
    first, last = midnights([DAYS[0], DAYS[364]])
    times_by_sentence = {}
    for _ in range(60):
        base = [rng.choice(options) for options in choices]
        index = rng.randrange(6)
        for option in choices[index]:
            fields = [*base[:index], option, *base[index + 1 :]]
            if "W" not in fields[3] or fields[5] == "*":
                schedule = parse_schedule(" ".join(fields))
                times = schedule.count(first, last), schedule.latest(first, last, 5)
                assert times_by_sentence.setdefault(schedule.describe(), times) == times, fields

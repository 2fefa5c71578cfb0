import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import pytest

import starwheel
from starwheel.errors import Refused
from starwheel.schedules import parse_instant, parse_schedule, to_instant, to_iso, zone, zone_name, zone_names


@pytest.mark.parametrize(
    ("text", "iso"),
    [
        ("2027-01-31T09:00", "2027-01-31T08:00:00Z"),
        ("2027-01-31", "2027-01-30T23:00:00Z"),
        ("2027-01-31t09:00:00.25z", "2027-01-31T09:00:00.250Z"),
        ("2027-01-31T09:00:00.0001Z", "2027-01-31T09:00:00.001Z"),
        ("2027-01-31 09:00 -0530", "2027-01-31T14:30:00Z"),
        ("2027-10-31T02:30+01:00", "2027-10-31T01:30:00Z"),
        ("31.01.2027 09:00", "2027-01-31T08:00:00Z"),
        ("1/31/2027 12:05\u202fAM", "2027-01-30T23:05:00Z"),
        ("02/02/2027 9:00 PM", "2027-02-02T20:00:00Z"),
        ("1-Feb-2027 9:00", "2027-02-01T08:00:00Z"),
        ("February 1, 2027, 09:00 UTC", "2027-02-01T09:00:00Z"),
    ],
)
def test_an_instant_is_a_schedule_with_one_time(text, iso):
    schedule = parse_schedule(text, "Europe/Berlin")
    at = schedule.next_after(0)
    assert to_iso(at) == iso
    assert (schedule.recurring, schedule.next_after(at)) == (False, None)
    assert (schedule.count(at - 1, at), schedule.count(at, at + 1), schedule.latest(0, at, 5)) == (1, 0, [at])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("2027-10-31T02:30", r"happens twice. Add \+02:00 for the first time or \+01:00"),
        ("2027-03-28T02:30", "skipped in Europe/Berlin"),
        ("01/02/2027", "2 January or 1 February"),
        ("01.02.2027 09:00", "ambiguous"),
        ("31/01/27", "two digits"),
        ("46418,375", "spreadsheet"),
        ("1801382400", "Unix time"),
        ("2027-02-30", "not a real date"),
        ("2027-02-01 13:00 PM", "AM or PM"),
        ("2027-02-01 09:00 EST", "not a date"),
        ("9999-12-31", "1970 to 2199"),
    ],
)
def test_refused_instants(text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        parse_schedule(text, "Europe/Berlin")
    assert refusal.value.field == "schedule"


def test_instants_round_up():
    assert to_instant(datetime(2027, 1, 1, 0, 0, 0, 1, UTC)) == parse_instant("2027-01-01") + 1
    assert (to_instant(5.01), to_instant(5.0), to_instant(5)) == (6, 5, 5)


@pytest.mark.parametrize(
    "value",
    [datetime.fromisoformat("2027-01-01"), True, "5", None, float("nan"), float("inf"), -1, 1.8e15, 2**300],
)
def test_what_is_not_an_instant(value):
    with pytest.raises(Refused):
        to_instant(value)


def test_zone_names_round_trip():
    names = [*zone_names(), "+02:00", "-03:30"]
    assert "Africa/Lagos" in names
    assert [zone_name(zone(name)) for name in names] == names
    assert zone_name(zone("europe/berlin")) == "Europe/Berlin"
    assert zone_name(timezone(timedelta(0))) == "UTC"


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("Europe/Berln", "Europe/Berlin"),
        ("new york", "America/New_York"),
        ("GMT+2", r"an offset such as \+02:00"),
        ("../zones", "Unknown time zone"),
    ],
)
def test_unknown_zones(name, advice):
    with pytest.raises(Refused, match=advice) as refusal:
        zone(name)
    assert refusal.value.field == "timezone"


def test_intervals_load_no_cron_library_and_no_zone_from_the_system(tmp_path):
    (tmp_path / "Europe").mkdir()
    (tmp_path / "Europe/Berlin").write_text("not zone data")
    script = """if True:
        import sys, starwheel.jobfiles
        from starwheel.schedules import parse_schedule
        parse_schedule("every 1 day", "Europe/Berlin").describe()
        print({"croniter", "cronsim", "dateutil", "charset_normalizer"} & set(sys.modules))"""
    paths = {"PYTHONPATH": str(Path(starwheel.__file__).parents[1]), "PYTHONTZPATH": str(tmp_path)}
    assert (
        subprocess.check_output([sys.executable, "-c", script], env=os.environ | paths, text=True)
        == "set()\n"
    )

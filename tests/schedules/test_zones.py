from zoneinfo import ZoneInfo

import pytest

from starwheel.errors import Refused
from starwheel.schedules import (
    checked_zone,
    parse_end,
    plain_zone,
    to_datetime,
    to_iso,
    zone,
    zone_name,
    zone_names,
)
from starwheel.schedules.instants import DAY, LAST_INSTANT

MISLEADING = ["EST", "MST", *(f"Etc/GMT{hours:+}" for hours in range(-14, 13) if hours)]


@pytest.mark.parametrize("name", MISLEADING)
def test_a_name_that_misleads_is_refused_and_stands_for_the_same_times(name):
    with pytest.raises(Refused) as refusal:
        checked_zone(name.lower())
    assert (refusal.value.field, name in zone_names()) == ("timezone", False)
    offset = checked_zone(zone_name(zone(name)))
    assert offset == plain_zone(name)
    for instant in range(0, LAST_INSTANT, 100 * DAY):
        assert to_datetime(instant, name).isoformat() == to_datetime(instant, offset).isoformat()


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("EST", "Write America/New_York to follow the clocks there, or -05:00"),
        ("Etc/GMT+2", "it is behind UTC. Write +02:00 if you meant UTC+2, or -02:00"),
        ("Etc/GMT-10", "it is ahead of UTC. Write -10:00 if you meant UTC-10, or +10:00"),
    ],
)
def test_the_refusal_has_what_was_probably_meant(name, advice):
    with pytest.raises(Refused) as refusal:
        checked_zone(name)
    assert advice in str(refusal.value)


def test_the_zone_of_an_aware_datetime_is_always_taken():
    assert checked_zone(zone_name(ZoneInfo("EST"))) == "-05:00"


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("CEST", "Europe/Berlin"),
        ("pdt", "America/Los_Angeles"),
        ("America/Sao Paulo", "America/Sao_Paulo"),
        ("America/Salta", "America/Argentina/Salta"),
        ("Aisa/Tokyo", "Asia/Tokyo"),
        *((name, None) for name in ("Asia/Mumbai", "Asia/Delhi", "Europe/Bern", "America/London", "Austria")),
        *((name, None) for name in ("IST", "BST", "CST", "AEST", "East", "Australia/Eastern", "Etc/GMT+15")),
    ],
)
def test_a_hint_is_right_or_absent(name, meant):
    with pytest.raises(Refused) as refusal:
        zone(name)
    assert str(refusal.value).partition("Did you mean ")[2] == (f"{meant}?" if meant else "")


@pytest.mark.parametrize(
    ("text", "timezone", "last"),
    [
        ("2027-01-31", "Europe/Zurich", "2027-01-31T22:59:59.999Z"),
        ("2027-01-31 09:00", "Europe/Zurich", "2027-01-31T08:00:00Z"),
        ("2024-04-06", "America/Santiago", "2024-04-07T03:59:59.999Z"),  # Its last hour comes twice.
        ("2024-09-08", "America/Santiago", "2024-09-09T02:59:59.999Z"),  # It has no midnight.
    ],
)
def test_an_end_takes_in_its_whole_day(text, timezone, last):
    assert to_iso(parse_end(text, timezone)) == last

import random

import pytest

from starwheel.errors import Refused
from starwheel.schedules import parse_schedule

SAMPLES = [
    *("*/15 9-17 * * MON-FRI", "0 0 L 2 *", "0 9 15W * ?", "0 9 * * 2#2,5L", "30 0 22-1 ? NOV-FEB/3 *"),
    *("CRON_TZ=Europe/Berlin @daily", "every 1h30m", "every 2 months", "every 250ms"),
    *("2027-10-31T02:30:00.5+01:00", "1/31/2027 9:00 PM", "1970-01-01", "2199-12-31 23:59", "31 Jan 2027"),
]
PIECES = [
    *"0123456789*/-,#LW?@ :+.TZ=\x00\n²٣ßİ",
    "",
    "",
    "31",
    "9" * 14,
    "9" * 400,
    "SUN",
    "every",
    "\ud800",
]
NOW = 1_800_000_000_000


@pytest.mark.parametrize("seed", range(4))
def test_any_text_is_a_working_schedule_or_a_refusal(seed):
    rng = random.Random(seed)
    accepted = 0
    for _ in range(2_000):
        pieces = list(rng.choice(SAMPLES))
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(pieces) + 1)
            pieces[at : at + rng.randint(0, 2)] = [rng.choice(PIECES)]
        text = "".join(pieces)
        try:
            schedule = parse_schedule(text, "Europe/Berlin", rng.choice([None, NOW]))
        except Refused as refusal:
            assert refusal.field == "schedule"
            assert 10 < len(str(refusal).encode()) < 600, text
            continue
        accepted += 1
        assert schedule.describe()
        if time := schedule.next_after(NOW):
            assert (schedule.count(NOW, time), schedule.latest(NOW, time, 2)) == (1, [time]), text
    assert accepted > 50

"""Print the coming runs of a schedule."""

import argparse
import re
import sys
from datetime import UTC, datetime

from starwheel.errors import Refused
from starwheel.schedules import checked_zone, parse_instant, parse_schedule, to_datetime, to_instant, to_iso

MAX_RUNS = 100_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("schedule", metavar="CRON", help="cron text in quotes, 'every 15m', or an instant")
    parser.add_argument("--tz", default="UTC", metavar="ZONE", help="the time zone (default: UTC)")
    parser.add_argument("--after", metavar="ISO", help="show the runs after this time (default: now)")
    parser.add_argument("-n", type=int, default=5, metavar="N", help="how many runs (default: 5)")


def run(args: argparse.Namespace) -> None:
    if not 1 <= args.n <= MAX_RUNS:
        raise Refused(f"-n must be from 1 to {MAX_RUNS:,}, not {args.n}.")
    schedule = parse_schedule(args.schedule, checked_zone(args.tz))
    instant = to_instant(datetime.now(UTC)) if args.after is None else _after(args.after, args.tz)
    print(schedule.describe(), file=sys.stderr)
    for shown in range(args.n):
        if (time := schedule.next_after(instant)) is None:
            if not shown:
                print(f"It has no run after {to_iso(instant)}.", file=sys.stderr)
            return
        print(f"{to_iso(time)}  {to_datetime(time, args.tz):%a %Y-%m-%d %H:%M:%S %Z}")
        instant = time


def _after(text: str, timezone: str) -> int:
    # Rounding 08:59:59.9999 up to the millisecond would hide the run at 09:00.
    return parse_instant(re.sub(r"(:\d\d[.,]\d{3})\d+", r"\1", text), timezone)

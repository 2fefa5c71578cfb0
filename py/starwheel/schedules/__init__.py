"""When a job is due. An instant is an int of epoch milliseconds."""

from starwheel.schedules.cron_fields import ALL, mkcron
from starwheel.schedules.dates import parse_end, parse_instant
from starwheel.schedules.instants import to_datetime, to_instant, to_iso
from starwheel.schedules.parsing import parse_schedule
from starwheel.schedules.schedule import Schedule, without
from starwheel.schedules.steps import Steps
from starwheel.schedules.zones import checked_zone, plain_zone, zone, zone_name, zone_names

__all__ = [
    "ALL",
    "Schedule",
    "Steps",
    "checked_zone",
    "mkcron",
    "parse_end",
    "parse_instant",
    "parse_schedule",
    "plain_zone",
    "to_datetime",
    "to_instant",
    "to_iso",
    "without",
    "zone",
    "zone_name",
    "zone_names",
]

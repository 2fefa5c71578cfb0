"""Times, schedules and values as the operator reads them."""

import json
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from starwheel.model.actions import Read
from starwheel.model.definition import MAX_SERVICE_JOBS, Definition
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Reason
from starwheel.model.settings import Settings
from starwheel.model.trigger import Trigger
from starwheel.model.words import UNITS, counted, duration
from starwheel.schedules import to_datetime
from starwheel.schedules.instants import MINUTE, SECOND


def said(reason: Reason | None, zone: str = "") -> str:
    """Its times are in the zone, or with none as ISO text in UTC."""
    if reason is None:
        return ""
    return reason.worded(lambda at: moment(at, zone)) if zone else str(reason)


def named(jobs: Sequence[JobRecord]) -> str:
    return f"“{jobs[0].definition.name}”" if len(jobs) == 1 else counted(len(jobs), "job")


def real_cost(settings: Settings, jobs: Iterable[Definition]) -> str:
    networks = {job.payer.network for job in jobs if not isinstance(job.action, Read)}
    real = sorted(filter(settings.is_real, networks))
    return f"Calls on {' and '.join(real)} spend real funds." if real else ""


def lifespan(settings: Settings) -> str:
    """Of a job whose code cannot be stored."""
    return "Until the service stops" if settings.declared else "Until the page closes"


def countdown(at: int, now: int) -> str:
    if at > now:
        return f"in {duration(at - now + SECOND - 1)}"
    return "now" if now - at < 2 * SECOND else f"{duration(now - at)} overdue"


def ago(at: int, now: int) -> str:
    for size, unit in UNITS:
        if now - at >= size:
            return f"{(now - at) // size:,} {unit} ago"
    return "just now" if at <= now else countdown(at, now)


def lateness(ms: int | None) -> str:
    if ms is None:
        return ""
    return f"{ms:,} ms" if ms < 10 * SECOND else duration(ms)


@lru_cache(maxsize=512)
def moment(at: int, zone: str) -> str:
    """As in "Mon 4 Jan 2027, 09:00:00"."""
    local = to_datetime(at, zone)
    return f"{local:%a} {local.day} {local:%b %Y, %H:%M:%S}"


def short_moment(at: int, now: int, zone: str) -> str:
    """Leaves out what it shares with now: the day, or else the year."""
    day, time = moment(at, zone).split(", ")
    today = moment(now - now % MINUTE, zone).partition(",")[0]
    if day == today:
        return time
    return f"{day[:-5] if day[-4:] == today[-4:] else day[4:]}, {time[:5]}"


def exact_moment(at: int, zone: str) -> str:
    return f"{moment(at, zone)}.{at % SECOND:03}"


def as_json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent)


def host_of(url: str) -> str:
    """The rest of a URL may hold an API key."""
    return urlsplit(url).netloc


@lru_cache(maxsize=2 * MAX_SERVICE_JOBS)
def sentence(trigger: Trigger) -> str:
    return trigger.times.describe()


def rhythm(job: JobRecord) -> str:
    """A task that re-arms itself is defined by its first time, but is known by its steps."""
    return job.steps.describe() if job.steps else sentence(job.definition.trigger)

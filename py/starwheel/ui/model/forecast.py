"""What a schedule will do: its next runs, what they cost, and whether its key can keep up."""

import sys
from collections.abc import Iterable
from typing import NamedTuple

from starwheel.jobs.definition import Definition
from starwheel.jobs.record import JobRecord, schedule_of
from starwheel.schedules import to_datetime
from starwheel.schedules.instants import DAY, HOUR, MINUTE
from starwheel.ui.model.words import counted, duration, lumens, moment
from starwheel.ui.pacing import paced

LEDGER_MS = 5_000
MONTH = 30 * DAY


class Upcoming(NamedTuple):
    local: str
    utc: str
    note: str


def next_runs(definition: Definition, now: int, how_many: int = 5) -> list[Upcoming]:
    schedule, zone = schedule_of(definition), definition.timezone
    runs, before = [], now
    for _ in range(min(how_many, definition.max_runs or how_many)):
        at = schedule.next_after(before)
        if at is None:
            break
        old, new = (f"{to_datetime(instant, zone):%z}" for instant in (before, at))
        note = "" if old == new else f"The clocks change to UTC{new[:3]}:{new[3:5]}."
        runs.append(Upcoming(moment(at, zone), moment(at, "UTC"), note))
        before = at
    return runs


def runs_within(definition: Definition, now: int, span: int) -> int:
    """Counted from its first run, so that a job that starts next year is not free."""
    schedule = schedule_of(definition)
    first = schedule.next_after(now)
    count = 0 if first is None else schedule.count(first - 1, first - 1 + span)
    return min(count, definition.max_runs or sys.maxsize)


def monthly_cost(definition: Definition, fee: int, now: int) -> str:
    runs = runs_within(definition, now, MONTH)
    if not schedule_of(definition).recurring or not fee or definition.kind == "keep_alive":
        return ""  # A keep-alive job pays only on the few runs that extend something.
    return f"about {lumens(fee * runs)}, for {counted(runs, 'run')} in 30 days"


def cost_warning(definition: Definition, fee: int, daily_budget: int, now: int) -> str:
    if fee > definition.max_fee:
        return (
            f"The fee is above this job's ceiling of {lumens(definition.max_fee)}, so it would not be sent."
        )
    daily = fee * runs_within(definition, now, DAY)
    if daily > daily_budget and definition.kind == "contract":
        return f"A day of this costs {lumens(daily)}, above the key's daily budget of {lumens(daily_budget)}."
    return ""


async def throughput_warning(
    definition: Definition, others: Iterable[JobRecord], accounts: int, now: int
) -> str:
    """`others` are the active jobs on its key. A network takes one call per account per ledger."""
    schedule = schedule_of(definition)
    first = schedule.next_after(now)
    if first is None or definition.runs_app_code:
        return ""
    in_hour, at_once = runs_within(definition, now, HOUR), 1
    async for job in paced(others):
        if not job.definition.runs_app_code:
            in_hour += min(job.timetable.count(first - 1, first - 1 + HOUR), job.runs_left)
            at_once += job.timetable.count(first - 1, first)
    per_account = HOUR // LEDGER_MS
    wait = (at_once - 1) // accounts * LEDGER_MS
    key = f"the key “{definition.owner}”"
    if in_hour > accounts * per_account:
        return (
            f"The jobs on {key} need {in_hour:,} calls an hour, and it can make about "
            f"{accounts * per_account:,}. Give it {-(-in_hour // per_account)} channel accounts in Settings."
        )
    if wait >= MINUTE:
        return (
            f"{at_once:,} calls on {key} are due at this instant, so the last waits about {duration(wait)}. "
            "Channel accounts, in Settings, let them go side by side."
        )
    return ""

"""What a schedule will do: its next runs, and what they cost."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from starwheel.model.amount import lumens
from starwheel.model.definition import Definition
from starwheel.model.foresight import is_retimed
from starwheel.model.job import JobRecord
from starwheel.model.trigger import Trigger
from starwheel.model.words import counted
from starwheel.schedules import Schedule, to_datetime, without
from starwheel.schedules.instants import DAY
from starwheel.ui.model.words import moment

_SHOWN = 5
# Runs are averaged over a whole leap cycle, since 30 days can hold two runs of a monthly job, or none.
_YEARS, _CYCLE = 4, 1_461 * DAY


class Upcoming(NamedTuple):
    local: str
    utc: str
    note: str


def next_runs(trigger: Trigger, now: int, job: JobRecord | None = None) -> list[Upcoming]:
    """Of a new job with that trigger, or of this one if it were given that trigger."""
    runs: list[Upcoming] = []
    zone, before = trigger.timezone, now
    times, at = _outlook(trigger, now, job)
    left = runs_left(trigger, job)
    while at is not None and len(runs) < _SHOWN and len(runs) != left:
        old, new = (f"{to_datetime(instant, zone):%z}" for instant in (before, at))
        note = "" if old == new else f"The clocks change to UTC{new[:3]}:{new[3:5]}."
        runs.append(Upcoming(moment(at, zone), moment(at, "UTC"), note))
        before, at = at, times.next_after(at)
    return runs


def runs_left(trigger: Trigger, job: JobRecord | None) -> int | None:
    """None if there is no limit."""
    return None if trigger.max_runs is None else max(0, trigger.max_runs - (job.runs if job else 0))


def running_cost(fee: int, draft: Definition, now: int, job: JobRecord | None = None) -> tuple[str, str]:
    """A label and a figure. Both are empty where one fee says nothing about the rest."""
    times, first = _outlook(draft.trigger, now, job)
    if not fee or first is None or not times.recurring or not draft.action.pays_each_run:
        return "", ""
    fees = partial(_cost, "at most" if draft.only_if else "about", fee)
    runs, left = times.count(first - 1, first - 1 + _CYCLE), runs_left(draft.trigger, job)
    if left is not None and left <= runs:
        return "In all", fees(left)
    if times.next_after(first - 1 + _CYCLE) is None:
        return "In all", fees(runs)
    for period, per_cycle in (("month", 12 * _YEARS), ("year", _YEARS)):
        each = round(runs / per_cycle)
        if each and abs(each * per_cycle - runs) <= max(1, runs // 10):  # Or else rounding would mislead.
            return f"Per {period}", fees(each)
    return "", ""


def _cost(bound: str, fee: int, runs: int) -> str:
    return f"{bound} {lumens(fee * runs)}, for {counted(runs, 'run')}"


def _outlook(trigger: Trigger, now: int, job: JobRecord | None) -> tuple[Schedule, int | None]:
    """The times that would be kept, and the first of them."""
    if job is None:
        return trigger.times, trigger.times.next_after(now)
    times = without(trigger.times, job.skipped)
    if job.is_task and not is_retimed(job, replace(job.definition, trigger=trigger)):
        return times, job.coming  # It has named its own next time.
    return times, times.next_after(max(now, job.last_due))

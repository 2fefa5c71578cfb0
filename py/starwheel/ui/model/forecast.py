"""What a schedule will do: its next runs, and what they cost."""

from typing import NamedTuple

from starwheel.model.amount import lumens
from starwheel.model.trigger import Trigger
from starwheel.model.words import counted
from starwheel.schedules import to_datetime
from starwheel.ui.model.words import moment


class Upcoming(NamedTuple):
    local: str
    utc: str
    note: str


def next_runs(trigger: Trigger, now: int, how_many: int = 5) -> list[Upcoming]:
    schedule, zone = trigger.times, trigger.timezone
    runs, before = [], now
    for _ in range(min(how_many, trigger.max_runs or how_many)):
        at = schedule.next_after(before)
        if at is None:
            break
        old, new = (f"{to_datetime(instant, zone):%z}" for instant in (before, at))
        note = "" if old == new else f"The clocks change to UTC{new[:3]}:{new[3:5]}."
        runs.append(Upcoming(moment(at, zone), moment(at, "UTC"), note))
        before = at
    return runs


def monthly_cost(fee: int, paid_runs: int | None) -> str:
    if paid_runs is None or not fee:
        return ""
    return f"about {lumens(fee * paid_runs)}, for {counted(paid_runs, 'run')} in 30 days"

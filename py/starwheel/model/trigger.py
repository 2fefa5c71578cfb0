"""When a job runs."""

from dataclasses import dataclass

from starwheel.model.events import EventFilter
from starwheel.schedules import Schedule, parse_schedule
from starwheel.schedules.schedule import Timeless


@dataclass(frozen=True, slots=True)
class Trigger:
    schedule: str  # Cron text, "every 15m", or an instant. Empty if it runs `on` an event.
    timezone: str = "UTC"
    start: int | None = None  # Nothing is due before it. It also sets an interval's phase.
    end: int | None = None  # Nothing is due after it.
    max_runs: int | None = None
    on: EventFilter | None = None

    @property
    def times(self) -> Schedule:
        if self.on:
            return Timeless(self.on.describe())
        return parse_schedule(self.schedule, self.timezone, self.start, self.end)

    def goes_on_after(self, instant: int) -> bool:
        if self.on:
            return self.end is None or instant < self.end
        return self.times.next_after(instant) is not None

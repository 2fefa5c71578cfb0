"""When a job runs."""

from dataclasses import dataclass

from starwheel.schedules import Schedule, parse_schedule


@dataclass(frozen=True, slots=True)
class Trigger:
    schedule: str  # Cron text, "every 15m", or an instant.
    timezone: str = "UTC"
    start: int | None = None  # Nothing is due before it. It also sets an interval's phase.
    end: int | None = None  # Nothing is due after it.
    max_runs: int | None = None

    @property
    def times(self) -> Schedule:
        return parse_schedule(self.schedule, self.timezone, self.start, self.end)

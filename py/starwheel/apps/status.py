"""What a `scheduled_execution` block can see of its job."""

from datetime import datetime

from starwheel.apps.link import Link, thread_safe
from starwheel.model.policy import MISSED_AFTER_MS
from starwheel.scheduler.live import LiveJob
from starwheel.schedules import (
    to_datetime,
)


class Status:
    def __init__(self, job: LiveJob, link: Link) -> None:
        self._job = job
        self._link = link

    @property
    @thread_safe
    def next_fire(self) -> datetime | None:
        at = self._job.coming
        return None if at is None else to_datetime(at, self._job.definition.trigger.timezone)

    @property
    @thread_safe
    def is_missed(self) -> bool:
        """A time has been missed, or the next one is so overdue that it will be."""
        job, now = self._job, self._link.control.clock()
        return job.missed > 0 or (not job.run and now - (job.next_at or now) >= MISSED_AFTER_MS)

    @property
    @thread_safe
    def drift(self) -> int:
        """Milliseconds by which the wall clock has left the monotonic one."""
        return self._link.connected().drift()

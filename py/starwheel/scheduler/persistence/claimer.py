"""Puts on disk that runs are about to start, and starts them only then."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from starwheel.errors import StorageFailed
from starwheel.model.ids import JobId
from starwheel.ports import Ended, completion
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.writer import SHARED, Writer

#: A crash this soon before a due time counts as one just after it, so it is no longer than a busy page needs.
CLAIM_LEAD_MS = 25

_Start = Callable[[Sequence[LiveJob]], None]


@dataclass(slots=True, eq=False)
class EarlyClaim:
    """For runs that are about to fall due. It holds only while none of their jobs changes."""

    jobs: set[JobId]
    key: str = ""
    is_committed: bool = False
    then: Ended | None = None  # Set if their time comes before its commit.


class Claimer:
    def __init__(self, writer: Writer, background: Background) -> None:
        self.in_flight = 0  # Claims whose runs wait for nothing else.
        self._writer = writer
        self._early: list[EarlyClaim] = []
        writer.on_change = self._revoke_for
        # Their time is far off again, and after a crash their runs would be resumed at once.
        background.when_clock_goes_back(self.revoke_all)

    def claim_early(self, jobs: Sequence[LiveJob], at: int) -> EarlyClaim | None:
        """Begin the claim for a time that is about to come, so that its runs need not wait for the disk."""
        claimed = [(job.id, at) for job in jobs if not job.page_only]
        if not claimed:
            return None
        self._early.append(early := EarlyClaim({job_id for job_id, _ in claimed}))

        def committed(failure: StorageFailed | None) -> None:
            early.is_committed = failure is None
            if early.then:
                early.then(failure)
            elif failure:
                self.revoke(early)

        early.key = self._writer.write_claim(claimed, committed)
        return early

    def claim(self, jobs: Sequence[LiveJob], start: _Start, early: EarlyClaim | None = None) -> None:
        """Record that each job's run is starting, in one write, and start them when it has committed.

        `early` must have been made for these very jobs. If it still holds, it is that write.
        """
        if early in self._early:
            self._early.remove(early)
            if early.is_committed:
                start(jobs)
            else:
                early.then = self._start_when_claimed(jobs, start)
        elif claimed := [(job.id, job.last_due) for job in jobs if not job.page_only]:
            self._writer.write_claim(claimed, self._start_when_claimed(jobs, start))
        else:
            start(jobs)

    def revoke(self, early: EarlyClaim | None) -> None:
        """It goes with the next write, so storage never holds it beside a later state of one of its jobs."""
        if early in self._early:
            self._early.remove(early)
            emptied, release = self._writer.claims.revoke(early.key)
            self._writer.put(emptied)
            self._writer.when_saved(SHARED, release)

    def revoke_all(self) -> None:
        while self._early:
            self.revoke(self._early[0])

    async def all_ended(self) -> None:
        """Writes that share a table commit in order, so one more claim ends after all the others."""
        if self.in_flight:
            await completion(partial(self._writer.write_claim, []))

    def _revoke_for(self, changed: JobId) -> None:
        for early in [early for early in self._early if changed in early.jobs] if self._early else ():
            self.revoke(early)

    def _start_when_claimed(self, jobs: Sequence[LiveJob], start: _Start) -> Ended:
        self.in_flight += 1

        def committed(failure: StorageFailed | None) -> None:
            self.in_flight -= 1
            if failure is None:
                start(jobs)
                return
            start([job for job in jobs if job.page_only])
            for job in jobs:
                if not job.page_only:
                    self._writer.save(job)
                    self._writer.when_saved(job.id, partial(start, [job]))

        return committed

"""When each job last succeeded. Its `last_run` says so until another follows, and then it is stored."""

from functools import partial

from starwheel.errors import StorageFailed
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.model.state import State
from starwheel.ports import Change, Storage

_KEY = "succeeded "  # With the job's id, in the table of alerts.


class Successes:
    def __init__(self, state: State, storage: Storage) -> None:
        self._state = state
        self._storage = storage
        self._latest = {job.id: at for job in state.jobs.values() if (at := _shown_by(job))}
        self._stored: dict[JobId, int] = {}
        self._loaded = False

    def note(self, run: Run) -> None:
        if (job := self._state.jobs.get(run.job)) is None or job.page_only:
            return
        if run.state == "succeeded" and run.ended:
            self._latest[job.id] = run.ended
        at = self._latest.get(job.id)
        if at and at not in (_shown_by(job), self._stored.get(job.id)):
            # It is begun before the write of the run, so storage never lacks both.
            self._storage.write([_change(job.id, at)], partial(self._written, job.id, at))
        if len(self._latest) > 2 * len(self._state.jobs):
            self._forget_deleted()

    async def by_job(self) -> dict[JobId, int]:
        if not self._loaded:
            for key, text in (await self._storage.read("alerts")).items():
                if key.startswith(_KEY):
                    job_id = JobId(int(key.removeprefix(_KEY)))
                    self._latest.setdefault(job_id, self._stored.setdefault(job_id, int(text)))
            self._loaded = True
        self._forget_deleted()
        return dict(self._latest)

    def _written(self, job_id: JobId, at: int, failure: StorageFailed | None) -> None:
        if failure is None:
            self._stored[job_id] = at

    def _forget_deleted(self) -> None:
        gone = self._latest.keys() - self._state.jobs.keys()
        for job_id in gone:
            del self._latest[job_id]
        if changes := [_change(job_id, None) for job_id in gone if self._stored.pop(job_id, None)]:
            self._storage.write(changes, lambda _: None)  # If it fails, the next start finds them again.


def _shown_by(job: JobRecord) -> int | None:
    return job.last_run.ended if job.last_run and job.last_run.state == "succeeded" else None


def _change(job_id: JobId, at: int | None) -> Change:
    return Change("alerts", f"{_KEY}{job_id}", str(at) if at else None)

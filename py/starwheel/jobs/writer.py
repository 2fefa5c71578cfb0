"""Carries the store to storage.

Changes are written behind, in short slices. A job and the runs that it has recorded always share a
transaction, and stay marked until one commits, so storage never holds a job that has moved past a
due time without that time's record.

A claim is the exception made for speed: it is written at once, in place of the jobs whose runs it lists.
"""

import asyncio
import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

from starwheel.errors import StorageFailed
from starwheel.jobs.claims import Claims
from starwheel.jobs.record import JobRecord
from starwheel.jobs.run import Run
from starwheel.jobs.store import Store
from starwheel.ports import Change, Ended, Storage, Table, completion
from starwheel.timing.timers import Timers

RETRY_MS = 1_000
_JOBS_PER_SLICE = 20
_MAX_URGENT_WRITES = 4
_SHARED = 0  # The group of records that belong to no job. It goes with every write.

Marks = dict[tuple[Table, str], int]  # When each record was last changed.


class Writer:
    def __init__(self, store: Store, storage: Storage, timers: Timers) -> None:
        self.on_commit: Callable[[list[Change]], None] = lambda changes: None
        self.on_record: Callable[[Run], None] = lambda run: None
        self.claims = Claims(self._is_saved)
        self.claims_in_flight = 0
        self._store = store
        self._storage = storage
        self._timers = timers
        self._marked: dict[int, Marks] = {}  # By job id.
        self._stamps = itertools.count()
        self._waiting: list[tuple[int, int, Callable[[], None]]] = []
        self._in_flight = 0  # Claims are not counted, or a steady stream of them would starve the rest.
        self._slice_planned = False
        self._urgent: list[int] = []

    def save(self, job: JobRecord) -> None:
        self._mark(job.id, "jobs", str(job.id))

    def save_now(self, job: JobRecord) -> None:
        """Begin the write before returning, so that it survives a handler that never does."""
        self.save(job)
        if self._in_flight < _MAX_URGENT_WRITES:
            self._write([job.id])
            return
        # In a burst, a write for each would make the other handlers late. These go first once all have begun.
        if not self._urgent:
            asyncio.get_running_loop().call_soon(self._write_urgent)
        self._urgent.append(job.id)

    def record(self, run: Run) -> None:
        """Put a run in the history. Its job must be saved in the same turn, if it has changed."""
        history = self._store.history
        history.put(run)
        self._mark(run.job, "history", run.id)
        if self._store.history_loaded.is_set():
            for run_id in history.evict():
                self._mark(_SHARED, "history", run_id)
        self.on_record(run)

    def set(self, key: str, value: Any) -> None:
        self._store.settings.values[key] = value
        self._mark(_SHARED, "settings", key)

    async def commit(self) -> None:
        """Write everything that has changed, as one transaction. If it fails, the writer keeps trying."""
        if not self._marked:
            return
        try:
            await completion(self._write, list(self._marked))
        except StorageFailed as failure:
            message = f"Not saved yet: {failure}. Starwheel keeps trying while this tab is open."
            raise StorageFailed(message) from None

    def when_saved(self, job_id: int, callback: Callable[[], None]) -> None:
        """Call back once the job, as it is now, has committed."""
        if job_id in self._marked:
            self._waiting.append((job_id, next(self._stamps), callback))
        else:
            callback()

    def claim(self, jobs: Sequence[JobRecord], start: Callable[[Sequence[JobRecord]], None]) -> None:
        """Record that each job's run is starting, in one write, and start them when it has committed."""
        claimed = [(job.id, job.last_due) for job in jobs if not job.page_only]
        if not claimed:
            start(jobs)
            return
        self.claims_in_flight += 1

        def committed(failure: StorageFailed | None) -> None:
            self.claims_in_flight -= 1
            if failure is None:
                start(jobs)
                return
            start([job for job in jobs if job.page_only])
            for job in jobs:
                if not job.page_only:
                    self.save(job)
                    self.when_saved(job.id, partial(start, [job]))

        # A claim only means something on top of the job's latest state.
        unsaved = [job_id for job_id, _ in claimed if job_id in self._marked]
        self._write(unsaved, committed, [self.claims.add(claimed)])

    def _mark(self, group: int, table: Table, key: str) -> None:
        self._marked.setdefault(group, {})[table, key] = next(self._stamps)
        self._plan_slice()

    def _plan_slice(self) -> None:
        if self._marked and not self._slice_planned and not self._in_flight:
            self._slice_planned = True
            if self._failing:
                self._timers.after(RETRY_MS, self._write_slice)
            else:
                asyncio.get_running_loop().call_soon(self._write_slice)

    def _write_slice(self) -> None:
        self._slice_planned = False
        if self._marked and not self._in_flight:
            self.claims.release_spent()
            # After a failure everything goes at once, so that an import is still all or nothing.
            groups = list(itertools.islice(self._marked, None if self._failing else _JOBS_PER_SLICE))
            self._write(groups)

    def _write_urgent(self) -> None:
        groups, self._urgent = self._urgent[:_JOBS_PER_SLICE], self._urgent[_JOBS_PER_SLICE:]
        self._write(groups)
        if self._urgent:
            asyncio.get_running_loop().call_soon(self._write_urgent)

    @property
    def _failing(self) -> bool:
        return "storage" in self._store.problems

    def _is_saved(self, job_id: int, at: int) -> bool:
        if job := self._store.jobs.get(job_id):
            return job.saved_due is not None and job.saved_due >= at
        return job_id not in self._marked

    def _write(
        self, groups: Iterable[int], then: Ended = lambda failure: None, claims: Sequence[Change] = ()
    ) -> None:
        marks = {group: dict(self._marked[group]) for group in (*groups, _SHARED) if group in self._marked}
        changes = [(*key, self._store.encode(*key)) for marked in marks.values() for key in marked]
        jobs = [(job, job.last_due) for group in marks if (job := self._store.jobs.get(group))]
        page_only = {("jobs", str(job.id)) for job, _ in jobs if job.page_only}
        stored = [change for change in changes if change[:2] not in page_only]
        began, counted = next(self._stamps), not claims

        def ended(failure: StorageFailed | None) -> None:
            self._in_flight -= counted
            if failure:
                self._store.set_problem(
                    "storage", f"Nothing can be saved, so no stored job will start: {failure}"
                )
            else:
                for job, last_due in jobs:
                    job.saved_due = last_due
                self._forget(marks)
                self._announce(changes, marks, began)
            self._plan_slice()
            then(failure)

        self._in_flight += counted
        self._storage.write([*stored, *claims], ended)

    def _forget(self, written: dict[int, Marks]) -> None:
        for group, marks in written.items():
            changed_since = self._marked.get(group, {}).items() - marks.items()
            self._marked.pop(group, None)  # What remains goes to the back, so every job gets its turn.
            if changed_since:
                self._marked[group] = dict(changed_since)

    def _announce(self, changes: list[Change], written: dict[int, Marks], began: int) -> None:
        if not changes:
            return
        self._store.set_problem("storage", None)
        self.on_commit(changes)
        self._store.notify()
        waiting, self._waiting = self._waiting, []
        for waiter in waiting:
            job_id, since, callback = waiter
            if job_id not in self._marked or (job_id in written and since < began):
                callback()
            else:
                self._waiting.append(waiter)

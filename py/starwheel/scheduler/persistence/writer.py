"""Carries the state to storage.

Changes are written behind, in short slices. A job, its calls and the runs that it has recorded always share
a transaction, and stay marked until one commits, so storage never holds a job that has moved past a due
time without that time's record.

A claim is the exception made for speed: it is written at once, in place of the jobs whose runs it lists.
"""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from starwheel.errors import StorageFailed
from starwheel.model import tables
from starwheel.model.call import Call
from starwheel.model.ids import JobId
from starwheel.model.reasons import Problem
from starwheel.model.run import Run
from starwheel.ports import Change, Ended, Storage, Table, completion
from starwheel.scheduler.background import Background
from starwheel.scheduler.live import LiveJob
from starwheel.scheduler.persistence.claims import Claimed, Claims
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState

RETRY_MS = 1_000
_JOBS_PER_SLICE = 20
_MAX_URGENT_WRITES = 4

#: The group of records that belong to no job. It goes with every write.
SHARED = JobId(0)
_TIED = JobId(-1)


@dataclass(slots=True, eq=False)
class _Mark:
    """A record that has changed. Each change makes a new mark, and it is encoded only when it is written."""

    encode: Callable[[], Change]
    record: Any = None


_Marks = dict[tuple[Table, object], _Mark]


class Writer:
    def __init__(
        self,
        state: SchedulerState,
        storage: Storage,
        background: Background,
        slices: Slices,
        committed: Callable[[list[Change], list[Change]], None],
    ) -> None:
        """`committed` hears of the changes of each write, and of those that were attached to it."""
        self.claims = Claims(self._is_saved)
        self.on_change: Callable[[JobId], None] = lambda group: None
        self._state = state
        self._storage = storage
        self._background = background
        self._slices = slices
        self._committed = committed
        self._marked: dict[JobId, _Marks] = {}
        self._stamps = itertools.count()
        self._waiting: list[tuple[JobId, int, Callable[[], object]]] = []
        self._in_flight = 0  # Claims are not counted, or a steady stream of them would starve the rest.
        self._slice_planned = False
        self._urgent: list[JobId] = []
        self._tied: set[JobId] = set()  # A write has all of these groups, or none.
        self._attached: list[Change] = []
        self._closed = False

    def save(self, job: LiveJob) -> None:
        self._mark(job.id, "jobs", job.id, _Mark(partial(self._encode_job, job.id)))

    def save_now(self, job: LiveJob) -> None:
        """Begin the write before returning, so that it survives a handler that never does."""
        self.save(job)
        if self._in_flight < _MAX_URGENT_WRITES:
            self._write([job.id])
            return
        # In a burst, a write for each would make the other handlers late. These go first once all have begun.
        if not self._urgent:
            asyncio.get_running_loop().call_soon(self._write_urgent)
        self._urgent.append(job.id)

    def save_call(self, call: Call) -> None:
        run_id = call.id.run
        encode = partial(tables.call_change, run_id, call.position, call)
        self._mark(run_id.job, "calls", call.id, _Mark(encode, call))

    def drop_call(self, call: Call) -> None:
        run_id = call.id.run
        self._mark(
            run_id.job, "calls", call.id, _Mark(partial(tables.call_change, run_id, call.position, None))
        )

    def save_run(self, run: Run) -> None:
        """Put a run in the history. Its job must be saved in the same turn, if it has changed."""
        self._state.note_run(run)
        self._mark(run.job, "runs", run.id, _Mark(partial(tables.run_change, run.id, run), run))

    def save_setting(self, name: tables.Setting) -> None:
        encode = partial(tables.setting_change, name, getattr(self._state, name))
        self._mark(SHARED, "settings", name, _Mark(encode))

    def put(self, change: Change, group: JobId = SHARED) -> None:
        """In the transaction that saves this job as it is now. By default, with the next write."""
        self._mark(group, change.table, change.key, _Mark(lambda: change))

    def put_with_all(self, change: Change) -> None:
        """It commits with everything that has changed so far, or not at all."""
        self._mark(_TIED, change.table, change.key, _Mark(lambda: change))
        self._tied |= self._marked.keys() - {SHARED}

    def attach(self, changes: list[Change]) -> None:
        """As `put_with_all`, for more records than clients could be told of. They are written first."""
        self._attached = self._attached + changes
        self._mark(_TIED, "settings", "next_id", _Mark(self._encode_next_id))
        self._tied |= self._marked.keys() - {SHARED}

    def tie(self, parent: JobId, child: JobId) -> None:
        """A new job commits with the job whose run has made it, or a replay would make it twice or never."""
        self._mark(_TIED, "jobs", parent, _Mark(partial(self._encode_job, parent)))
        self._tied |= {_TIED, parent, child}

    def unsaved(self, table: Table) -> list[Any]:
        """The runs or the calls that storage does not have yet, or has an older form of."""
        marks = (item for marked in self._marked.values() for item in marked.items())
        return [mark.record for (its_table, _), mark in marks if its_table == table and mark.record]

    async def commit(self) -> None:
        """Write everything that has changed, as one transaction. If it fails, the writer keeps trying."""
        try:
            if self._marked:
                await completion(partial(self._write, list(self._marked)))
        except StorageFailed as failure:
            message = f"Not saved yet: {failure}. Starwheel keeps trying for as long as it runs."
            raise StorageFailed(message) from None

    def close(self) -> Awaitable[None]:
        """Begin the last write. To storage, whatever happens from now on never did."""
        last = completion(partial(self._write, list(self._marked)))
        self._closed, self._waiting = True, []
        return last

    def when_saved(self, group: JobId, callback: Callable[[], object]) -> None:
        """Call back once the job, as it is now, has committed."""
        if group in self._marked:
            self._waiting.append((group, next(self._stamps), callback))
            self._plan_slice()  # It may have been resting.
        else:
            callback()

    async def saved(self, group: JobId) -> None:
        done = asyncio.Event()
        self.when_saved(group, done.set)
        await done.wait()

    def write_claim(self, claimed: Claimed, then: Ended) -> str:
        """Returns its key. A claim holds only on top of its jobs' latest state, which goes too."""
        record = self.claims.add(claimed)
        unsaved = [job_id for job_id, _ in claimed if job_id in self._marked] if self._marked else []
        self._write(unsaved, then, [record])
        return record.key

    def _encode_job(self, job_id: JobId) -> Change:
        return tables.job_change(job_id, self._state.jobs.get(job_id))

    def _encode_next_id(self) -> Change:
        return tables.setting_change("next_id", self._state.next_id)

    def _mark(self, group: JobId, table: Table, key: object, mark: _Mark) -> None:
        self._marked.setdefault(group, {})[table, key] = mark
        self.on_change(group)
        self._plan_slice()

    def _plan_slice(self) -> None:
        if self._marked and not self._slice_planned and not self._in_flight:
            self._slice_planned = True
            if self._failing:
                self._background.after(RETRY_MS, self._write_slice)
            else:
                asyncio.get_running_loop().call_soon(self._write_slice)

    def _write_slice(self) -> None:
        self._slice_planned = False
        if self._slices.is_resting and not self._waiting:
            self._slices.each(Writer._plan_slice, [self])
        elif self._marked and not self._in_flight and not self._closed:
            self.claims.release_spent()
            # After a failure everything goes at once, so that an import is still all or nothing.
            self._write(list(itertools.islice(self._marked, None if self._failing else _JOBS_PER_SLICE)))

    def _write_urgent(self) -> None:
        groups, self._urgent = self._urgent[:_JOBS_PER_SLICE], self._urgent[_JOBS_PER_SLICE:]
        self._write(groups)
        if self._urgent:
            asyncio.get_running_loop().call_soon(self._write_urgent)

    @property
    def _failing(self) -> bool:
        return "storage" in self._state.problems

    def _is_saved(self, job_id: JobId, at: int) -> bool:
        if job := self._state.jobs.get(job_id):
            return job.saved_due is not None and job.saved_due >= at
        return job_id not in self._marked

    def _write(
        self, groups: Sequence[JobId], then: Ended | None = None, claims: Sequence[Change] = ()
    ) -> None:
        if self._closed:
            if then:
                asyncio.get_running_loop().call_soon(then, StorageFailed("the scheduler has stopped"))
            return
        if not self._tied.isdisjoint(groups):
            groups = [*groups, *self._tied]
        marks = {group: dict(self._marked[group]) for group in (*groups, SHARED) if group in self._marked}
        changes = [mark.encode() for marked in marks.values() for mark in marked.values()]
        jobs = [
            (job, job.last_due)
            for group, marked in marks.items()
            if ("jobs", group) in marked and (job := self._state.jobs.get(group))
        ]
        page_only = {("jobs", str(job.id)) for job, _ in jobs if job.page_only}
        stored = [change for change in changes if change[:2] not in page_only]
        attached = self._attached if _TIED in marks else []
        began, counted = next(self._stamps), not claims

        def ended(failure: StorageFailed | None) -> None:
            self._in_flight -= counted
            if failure:
                self._state.set_problem("storage", Problem.STORAGE(error=str(failure)))
            else:
                for job, last_due in jobs:
                    job.saved_due = last_due
                    self._state.unsaved.discard(job.id)
                self._forget(marks)
                if attached is self._attached:
                    self._attached = []
                self._announce(changes, attached, marks, began)
            self._plan_slice()
            if then:
                then(failure)

        self._in_flight += counted
        self._storage.write([*attached, *stored, *claims], ended)

    def _forget(self, written: dict[JobId, _Marks]) -> None:
        for group, marks in written.items():
            marked = self._marked.pop(group, {})  # What remains goes to the back, so every job gets its turn.
            if changed_since := {key: mark for key, mark in marked.items() if marks.get(key) is not mark}:
                self._marked[group] = changed_since
        self._tied = {group for group in self._tied if group in self._marked and _TIED in self._marked}

    def _announce(
        self, changes: list[Change], attached: list[Change], written: dict[JobId, _Marks], began: int
    ) -> None:
        if not changes:
            return
        self._state.set_problem("storage", None)
        self._committed(changes, attached)
        self._state.notify()
        waiting, self._waiting = self._waiting, []
        for waiter in waiting:
            group, since, callback = waiter
            if group not in self._marked or (group in written and since < began):
                callback()
            else:
                self._waiting.append(waiter)

"""Turns the leader's changes into numbered commits, and its state into snapshots."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import cast

from starwheel.api.replication import Commit, Message, Record, Snapshot, Topic, Welcome
from starwheel.model import tables
from starwheel.model.codec import encode
from starwheel.model.ids import JobId
from starwheel.ports import Change
from starwheel.scheduler.slices import Slices
from starwheel.scheduler.state import SchedulerState


class Feed:
    def __init__(self, state: SchedulerState, slices: Slices, broadcast: Callable[[Message], object]) -> None:
        self._state = state
        self._slices = slices
        self._broadcast = broadcast
        self._leader = os.urandom(8).hex()
        self._number = 0
        self._has_audience = False  # A tab that is alone spends nothing on this.
        self._drafts: list[list[Record]] = []  # What has changed since each unfinished snapshot began.
        self._problems = state.problems

    def welcome(self) -> Welcome:
        return Welcome(self._leader)

    async def snapshot(self) -> Snapshot:
        """Jobs go on while it is taken, so it ends with the commits that were made meanwhile."""
        await self._state.complete.wait()
        self._has_audience = True
        meanwhile: list[Record] = []
        self._drafts.append(meanwhile)
        try:
            records = [record async for record in self._slices.paced(self._records())]
        finally:
            self._drafts = [draft for draft in self._drafts if draft is not meanwhile]
        return Snapshot(self._leader, self._number, records + meanwhile)

    def committed(self, changes: list[Change]) -> None:
        """Only the records named here leave the leader, and none of them holds a URL."""
        self._publish(
            _record(change)
            for change in changes
            if change.table in ("jobs", "runs") or change[:2] == ("settings", "settings")
        )

    def staged(self, job_id: JobId) -> None:
        self._publish(map(self._stage, [job_id]))

    def notice_problems(self) -> None:
        """They are not stored, and matter most when nothing can be."""
        if self._problems is not self._state.problems:
            self._problems = self._state.problems
            self._publish([self._problems_record()])

    def _publish(self, changed: Iterable[Record]) -> None:
        if self._has_audience and (records := list(changed)):
            self._number += 1
            for draft in self._drafts:
                draft += records
            self._broadcast(Commit(self._leader, self._number, records))

    def _records(self) -> Iterator[Record]:
        state = self._state
        yield _record(tables.setting_change("settings", state.settings))
        yield self._problems_record()
        for job_id in list(state.jobs):
            yield _record(tables.job_change(job_id, state.jobs.get(job_id)))
        for run in list(state.flagged.values()):
            yield _record(tables.run_change(run.id, run))
        yield from map(self._stage, list(state.stages))

    def _stage(self, job_id: JobId) -> Record:
        stage = self._state.stages.get(job_id)
        return "stages", str(job_id), encode(stage) if stage else None

    def _problems_record(self) -> Record:
        return "problems", "", encode(self._state.problems)


def _record(change: Change) -> Record:
    return cast(Topic, change.table), change.key, change.text

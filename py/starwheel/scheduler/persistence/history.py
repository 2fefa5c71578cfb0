"""Reads runs and their calls from storage, a page at a time. What is not there yet is laid over it."""

import asyncio
from collections.abc import AsyncIterator, Callable
from functools import partial
from sys import maxsize

from starwheel.model import search, tables
from starwheel.model.call import Call
from starwheel.model.codec import decode
from starwheel.model.history import RunFilter, RunPage, series_of
from starwheel.model.ids import RunId
from starwheel.model.run import Run
from starwheel.model.state import MAX_FLAGGED
from starwheel.ports import Range, Storage
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

_PER_READ = 50  # They are decoded in one piece, on the thread that starts jobs.
#: Runs and calls. Then a search that has found little answers all the same, and can be asked for more.
_READ_PER_PAGE = 1_000


class History:
    def __init__(self, state: SchedulerState, storage: Storage, writer: Writer) -> None:
        self._state = state
        self._storage = storage
        self._writer = writer

    async def run(self, run_id: RunId) -> Run | None:
        if run := self._under_way(run_id) or self._question(run_id) or self._unsaved_runs().get(run_id):
            return _as_record(run)
        stored = await self._stored_run(run_id)
        # Its calls are about to go, and a retry without them would make them again.
        return None if run_id in self._state.dropping else stored

    async def calls(self, run_id: RunId, first: int, limit: int) -> list[Call]:
        if run := self._under_way(run_id):
            return run.calls[first : first + limit]
        unsaved = {call.position: call for call in self._writer.unsaved("calls") if call.id.run == run_id}
        calls = {call.position: call for call in await self._stored_calls(run_id, first, limit)} | unsaved
        return [calls[position] for position in range(first, first + limit) if position in calls]

    async def load_calls(self, run: LiveRun) -> LiveRun:
        while calls := await self._stored_calls(run.id, len(run.calls), _PER_READ):
            for call in calls:
                run.add(call)
            if len(calls) < _PER_READ:
                break
        return run

    async def with_calls(self, record: Run) -> LiveRun:
        """A run that has ended, or is under way. Unlike `load_calls`, this sees what is not yet stored."""
        run = LiveRun.of(record)
        for first in range(0, record.tally.calls if record.tally else 0, _PER_READ):
            for call in await self.calls(run.id, first, _PER_READ):
                run.add(call)
        return run

    def on_shelf(self, shelf: tables.Shelf, series: str = "", ended_after: int = -1) -> AsyncIterator[Run]:
        """In the order in which they ended."""
        return self._along(partial(tables.on_shelf, shelf, series, ended_after))

    async def unseen_trouble(self, dismissed_until: int) -> AsyncIterator[Run]:
        """All of it. If that is too much to flag: the latest, and a fair share of each series."""
        latest = partial(tables.trouble_since, dismissed_until)
        too_much = await self._storage.count("runs", latest(None)) > MAX_FLAGGED
        given: set[RunId] = set()
        async for run in self._along(latest, MAX_FLAGGED // 3 if too_much else MAX_FLAGGED):
            given.add(run.id)
            yield run
        if not too_much:
            return
        sizes, room = await self._unseen_by_series(dismissed_until), MAX_FLAGGED - len(given)
        for served, series in enumerate(sorted(sizes, key=sizes.__getitem__)):
            share = min(sizes[series], max(1, room // (len(sizes) - served)))
            room -= share
            async for run in self._along(partial(tables.on_shelf, "trouble", series, dismissed_until), share):
                if run.id not in given:
                    yield run

    async def page(self, wanted: RunFilter, after: RunId | None, limit: int) -> RunPage:
        words = search.words_of(wanted.search)
        found: list[Run] = []
        read, read_to, following = 0, None, None
        async for run in self._newest_first(wanted, after):
            if len(found) >= limit or read >= _READ_PER_PAGE:
                following = read_to
                break
            read, read_to = read + 1, run.id
            if wanted.admits(run):
                record = _as_record(run)
                missing = search.missing_from_run(words, record) if words else []
                if missing and record.tally:
                    missing = await self._missing_from_calls(missing, run.id, record.tally.calls)
                    read += record.tally.calls
                if not missing:
                    found.append(record)
        total = None
        if after is None and following is None:
            total = len(found)
        elif after is None and not words and (wanted.job is None or not wanted.state):
            total = await self._count(wanted)
        return RunPage(found, following, total)

    async def _newest_first(self, wanted: RunFilter, after: RunId | None) -> AsyncIterator[Run]:
        """Each run that may be wanted, once and in its latest form."""
        # Taken first: a run that is committed during the reading is then in both, and never in neither.
        recent, first = self._recent(), tables.run_key(after) if after else ""
        by_key = {tables.run_key(run.id): run for run in recent.values() if wanted.admits(run)}
        keys = sorted((key for key in by_key if key > first), reverse=True)
        # One more tells whether a full page is the last, without another read.
        stored = self._along(lambda last: _range(wanted, last.id if last else after), per_read=_PER_READ + 1)
        async for run in stored:
            while keys and keys[-1] <= tables.run_key(run.id):
                yield by_key[keys.pop()]
            if run.id not in recent:
                yield run
        while keys:
            yield by_key[keys.pop()]

    async def _count(self, wanted: RunFilter) -> int | None:
        recent = self._recent().values()
        # Storage may hold an earlier form of these, which is not to be counted as well.
        twice = {*self._unsaved_runs(), *(run.id for run in recent if run.round or run.resumes)}
        if len(twice) > _PER_READ:
            return None
        stored, earlier = await asyncio.gather(
            self._storage.count("runs", _range(wanted, None)), asyncio.gather(*map(self._stored_run, twice))
        )
        return stored + sum(map(wanted.admits, recent)) - sum(map(wanted.admits, filter(None, earlier)))

    async def _missing_from_calls(self, words: list[str], run_id: RunId, count: int) -> list[str]:
        for first in range(0, count, _PER_READ):
            if self._under_way(run_id):
                await asyncio.sleep(0)  # Its calls are in memory, so no read gives way to the jobs.
            for call in await self.calls(run_id, first, _PER_READ):
                if not (words := search.missing_from_call(words, call, self._state.settings)):
                    return []
        return words

    async def _unseen_by_series(self, dismissed_until: int) -> dict[str, int]:
        sizes, series = {}, ""
        while runs := await self._stored_runs(tables.later_series("trouble", series), 1):
            series = series_of(runs[0])
            if size := await self._storage.count("runs", tables.on_shelf("trouble", series, dismissed_until)):
                sizes[series] = size
        return sizes

    def _recent(self) -> dict[RunId, Run]:
        """The runs that the history in storage lacks, or has an earlier form of."""
        jobs = self._state.jobs.values()
        questions = {question.id: question for job in jobs for question in job.questions}
        return self._unsaved_runs() | questions | {job.run.id: job.run for job in jobs if job.run}

    def _under_way(self, run_id: RunId) -> LiveRun | None:
        job = self._state.jobs.get(run_id.job)
        return job.run if job and job.run and job.run.id == run_id else None

    def _question(self, run_id: RunId) -> Run | None:
        job = self._state.jobs.get(run_id.job)
        return next((each for each in job.questions if each.id == run_id), None) if job else None

    def _unsaved_runs(self) -> dict[RunId, Run]:
        return {run.id: run for run in self._writer.unsaved("runs")}

    async def _along(
        self, after: Callable[[Run | None], Range], limit: int = maxsize, per_read: int = _PER_READ
    ) -> AsyncIterator[Run]:
        """`after` gives the range that follows a run, or for None the whole."""
        last = None
        for left in range(limit, 0, -per_read):
            runs = await self._stored_runs(after(last), min(left, per_read))
            for last in runs:
                yield last
            if len(runs) < per_read:
                return

    async def _stored_run(self, run_id: RunId) -> Run | None:
        text = await self._storage.get("runs", tables.run_key(run_id))
        return decode(text, Run) if text else None

    async def _stored_runs(self, within: Range, limit: int) -> list[Run]:
        return [decode(text, Run) for text in await self._storage.scan("runs", within, limit)]

    async def _stored_calls(self, run_id: RunId, first: int, limit: int) -> list[Call]:
        texts = await self._storage.scan("calls", tables.calls_of(run_id, first), limit)
        return [decode(text, Call) for text in texts]


def _range(wanted: RunFilter, after: RunId | None) -> Range:
    return tables.runs_of(wanted.job, wanted.state, wanted.since, wanted.until, after)


def _as_record(run: Run) -> Run:
    return run.as_record() if isinstance(run, LiveRun) else run

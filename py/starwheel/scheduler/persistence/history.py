"""Reads runs and their calls from storage, a page at a time. What is not there yet is laid over it."""

from collections.abc import AsyncIterator
from heapq import nsmallest

from starwheel.model import tables
from starwheel.model.call import Call
from starwheel.model.codec import decode
from starwheel.model.history import RunFilter, RunPage
from starwheel.model.ids import RunId
from starwheel.model.run import Run
from starwheel.ports import Range, Storage
from starwheel.scheduler.live import LiveRun
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

_PER_READ = 50  # They are decoded in one piece, on the thread that starts jobs.
_READS_PER_PAGE = 20  # Then a search that has found little answers all the same, and can be asked for more.


class History:
    def __init__(self, state: SchedulerState, storage: Storage, writer: Writer) -> None:
        self._state = state
        self._storage = storage
        self._writer = writer

    async def run(self, run_id: RunId) -> Run | None:
        if run := self._under_way(run_id) or self._unsaved_runs().get(run_id):
            return _as_record(run)
        text = await self._storage.get("runs", tables.run_key(run_id))
        return decode(text, Run) if text else None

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

    async def on_shelf(self, shelf: tables.Shelf, ended_after: int = -1) -> AsyncIterator[Run]:
        """In the order in which they ended."""
        runs = await self._stored_runs(tables.on_shelf(shelf, ended_after))
        while runs:
            for run in runs:
                yield run
            runs = await self._stored_runs(tables.on_shelf(shelf, after=runs[-1]))

    async def page(self, wanted: RunFilter, after: RunId | None, limit: int) -> RunPage:
        # Taken first: a run that is committed during the reading is then in both, and never in neither.
        recent = self._unsaved_runs() | {job.run.id: job.run for job in self._state.jobs.values() if job.run}
        found, read_to = await self._search(wanted, after, limit)
        first, last = tables.run_key(after) if after else "", read_to and tables.run_key(read_to)
        admitted = [run for run in recent.values() if wanted.admits(run)]
        runs = [run for run in found if run.id not in recent]
        hidden = len(found) - len(runs)
        for run in admitted:
            key = tables.run_key(run.id)
            if first < key <= (last or key) and await self._has_words(run, wanted.search):
                runs.append(run)
        page = nsmallest(limit, runs, key=lambda run: tables.run_key(run.id))
        following = page[-1].id if len(runs) > limit else read_to
        total = None
        if after is None and following is None:
            total = len(page)
        elif after is None and not wanted.search and (wanted.job is None or not wanted.state):
            total = await self._storage.count("runs", _range(wanted, None)) + len(admitted) - hidden
        return RunPage([_as_record(run) for run in page], following, total)

    async def _search(
        self, wanted: RunFilter, after: RunId | None, limit: int
    ) -> tuple[list[Run], RunId | None]:
        """The stored runs that match, and how far it has read, unless that is to the end."""
        found: list[Run] = []
        for _ in range(_READS_PER_PAGE):
            runs = await self._stored_runs(_range(wanted, after))
            found += [run for run in runs if wanted.admits(run) and await self._has_words(run, wanted.search)]
            if len(runs) < _PER_READ:
                return found, None
            after = runs[-1].id
            if len(found) >= limit:
                break
        return found, after

    async def _has_words(self, run: Run, search: str) -> bool:
        if not search:
            return True
        tally = _as_record(run).tally
        last_call = f"{tally.contract} {tally.function or tally.kind} {tally.hash}" if tally else ""
        missing = _absent(search.casefold().split(), f"{run.name} {run.app} {run.cause or ''} {last_call}")
        for first in range(0, tally.calls - 1 if tally else 0, _PER_READ):
            if missing:
                missing = _absent(
                    missing, " ".join(map(_words_of, await self.calls(run.id, first, _PER_READ)))
                )
        return not missing

    def _under_way(self, run_id: RunId) -> LiveRun | None:
        job = self._state.jobs.get(run_id.job)
        return job.run if job and job.run and job.run.id == run_id else None

    def _unsaved_runs(self) -> dict[RunId, Run]:
        return {run.id: run for run in self._writer.unsaved("runs")}

    async def _stored_runs(self, within: Range) -> list[Run]:
        return [decode(text, Run) for text in await self._storage.scan("runs", within, _PER_READ)]

    async def _stored_calls(self, run_id: RunId, first: int, limit: int) -> list[Call]:
        texts = await self._storage.scan("calls", tables.calls_of(run_id, first), limit)
        return [decode(text, Call) for text in texts]


def _range(wanted: RunFilter, after: RunId | None) -> Range:
    return tables.runs_of(wanted.job, wanted.state, wanted.since, wanted.until, after)


def _as_record(run: Run) -> Run:
    return run.as_record() if isinstance(run, LiveRun) else run


def _words_of(call: Call) -> str:
    contract, function, _ = call.operation.columns()
    return f"{contract} {function} {call.hash}"


def _absent(words: list[str], text: str) -> list[str]:
    text = text.casefold()
    return [word for word in words if word not in text]

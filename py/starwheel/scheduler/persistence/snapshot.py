"""Reads all that a backup holds while jobs go on, and gives it as storage had it at one instant.

The history is read a page at a time, and every commit is noted meanwhile. At the end those commits are
laid over it. The writer never commits a job without its records, so neither does this.
"""

import json
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from starwheel.errors import Refused, StorageFailed
from starwheel.model import tables
from starwheel.model.audit import AuditEntry
from starwheel.model.backup import About, Spent
from starwheel.model.call import Call
from starwheel.model.codec import decode, dumps, encode
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from starwheel.model.settings import Move, Settings
from starwheel.ports import Change, Clock, Storage, Table
from starwheel.scheduler.persistence.writer import Writer
from starwheel.scheduler.state import SchedulerState

Record = tuple[str, str]  # Its kind, and its JSON.

_PER_READ = 100

# Calls come before runs, so that a run which is dropped meanwhile is never left without them.
_HISTORY: dict[Table, tuple[str, Callable[[str], str]]] = {
    "audit": ("audit", lambda text: decode(text, AuditEntry).key),
    "calls": ("call", lambda text: tables.call_key((call := decode(text, Call)).id.run, call.position)),
    "runs": ("run", lambda text: tables.run_key(decode(text, Run).id)),
}


class Snapshot:
    """Whoever makes one tells it of every commit from then on."""

    def __init__(
        self, clock: Clock, state: SchedulerState, storage: Storage, writer: Writer, move: Move | None
    ) -> None:
        self._clock = clock
        self._state = state
        self._storage = storage
        self._writer = writer
        self._move = move
        self._meanwhile: dict[Table, dict[str, str | None]] = {
            table: {} for table in (*_HISTORY, "jobs", "settings")
        }
        self._is_cut = False

    def note(self, committed: Iterable[Change]) -> None:
        for table, key, text, _ in () if self._is_cut else committed:
            if table in self._meanwhile:
                self._meanwhile[table][key] = text

    async def size(self) -> int:
        """About how many records it has."""
        counts = [await self._storage.count(table, tables.following("")) for table in _HISTORY]
        return sum(counts) + len(self._state.jobs)

    async def records(self) -> AsyncIterator[Record]:
        storage = self._storage
        for table, (kind, key_of) in _HISTORY.items():
            last = ""
            while texts := await storage.scan(table, tables.following(last), _PER_READ):
                last = key_of(texts[-1])
                for text in texts:
                    yield kind, text
                if len(texts) < _PER_READ:
                    break
        jobs, settings = await storage.read("jobs"), await storage.read("settings")
        accounts = await storage.read("accounts")
        about = await self._cut()
        for table, (kind, _) in _HISTORY.items():
            for text in filter(None, self._meanwhile[table].values()):
                yield kind, text
        yield "about", encode(about)
        for record in _settings(settings | self._meanwhile["settings"], accounts):
            yield record
        for text in filter(None, (jobs | self._meanwhile["jobs"]).values()):
            if not (job := decode(text, JobRecord)).page_only:
                yield "job", encode(replace(job, source="", held=None))

    async def _cut(self) -> About:
        for job in self._state.jobs.values():
            if job.run:  # So far it may be only a claim.
                self._writer.save(job)
        with suppress(StorageFailed):  # A full disk is when a backup is wanted most.
            await self._writer.commit()
        self._is_cut = True
        if self._move and self._move != self._state.settings.move:
            raise Refused("The move was given up while its file was being taken.")
        left = [job.definition.name for job in self._state.live() if job.page_only and not job.ended]
        return About(self._clock(), self._move, left)


def _settings(stored: dict[str, str | None], accounts: dict[str, str]) -> Iterator[Record]:
    """The URLs are a record of their own, which is not read. Nor is the last ledger that was seen."""
    settings = decode(stored.get("settings") or "{}", Settings)
    yield "settings", encode(replace(settings, declared=None, move=None, gap=None))
    for key in json.loads(stored.get("finished") or "[]"):
        yield "finished", dumps(key)
    for key, text in accounts.items():
        if key.startswith(tables.SPENT):
            address, _, passphrase = key.removeprefix(tables.SPENT).partition("/")
            yield "spent", encode(Spent(address, passphrase, **json.loads(text)))

"""Carries out the requests about backups and moves. A file travels in pieces, in either direction."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from starwheel.api import commands, queries
from starwheel.api.server.dispatcher import Routes
from starwheel.errors import Refused
from starwheel.jobfiles.archive import ArchiveReader, ArchiveWriter
from starwheel.model.backup import PIECE_LENGTH, BackupPage, Restoration
from starwheel.model.settings import Move, Settings
from starwheel.ports import Change
from starwheel.scheduler.background import Background
from starwheel.scheduler.moving import Moving
from starwheel.scheduler.persistence.snapshot import Snapshot
from starwheel.scheduler.restoring.restorer import Restorer
from starwheel.scheduler.slices import Slices

T = TypeVar("T")

IDLE_MS = 15 * 60_000  # Time enough to read a preview.
_AT_ONCE = 4  # In each direction. A further one ends the oldest, whose client has most likely gone.
_RECORDS_PER_PAGE = 200


@dataclass(slots=True)
class _Transfer(Generic[T]):
    work: T
    used_at: int
    number: int = -1
    answer: "asyncio.Future[Any] | None" = None  # To the piece of that number, which may be asked for again.


class _Transfers(Generic[T]):
    def __init__(self, background: Background) -> None:
        self.by_id: dict[str, _Transfer[T]] = {}
        self._background = background

    def open(self, work: T) -> str:
        if len(self.by_id) >= _AT_ONCE:
            del self.by_id[min(self.by_id, key=lambda each: self.by_id[each].used_at)]
        transfer_id = os.urandom(16).hex()
        self.by_id[transfer_id] = _Transfer(work, self._background.clock())
        self._expire(transfer_id)
        return transfer_id

    def get(self, transfer_id: str) -> _Transfer[T]:
        if (transfer := self.by_id.get(transfer_id)) is None:
            raise Refused("The transfer was interrupted, or left waiting too long. Begin again.")
        transfer.used_at = self._background.clock()
        return transfer

    async def step(self, transfer_id: str, number: int, work: Callable[[T], Awaitable[Any]]) -> Any:
        transfer = self.get(transfer_id)
        if number == transfer.number + 1 and (transfer.answer is None or transfer.answer.done()):
            transfer.number, transfer.answer = number, self._background.spawn(work(transfer.work))
        if number != transfer.number or transfer.answer is None:
            raise Refused(f"Piece {number:,} is out of turn.")
        try:
            return await asyncio.shield(transfer.answer)
        except Exception:
            self.by_id.pop(transfer_id, None)
            raise

    def _expire(self, transfer_id: str) -> None:
        if transfer := self.by_id.get(transfer_id):
            if (left := transfer.used_at + IDLE_MS - self._background.clock()) > 0:
                self._background.after(left, partial(self._expire, transfer_id))
            else:
                del self.by_id[transfer_id]


class _Download:
    def __init__(self, snapshot: Snapshot, slices: Slices) -> None:
        self.snapshot = snapshot
        self._slices = slices
        self._records = snapshot.records()
        self._writer = ArchiveWriter()
        self._given, self._expected = 0, 0

    async def page(self) -> BackupPage:
        text, record = "", None
        if not self._given:
            text, self._expected = self._writer.head(), await self.snapshot.size()
        async for _ in self._slices.paced(range(_RECORDS_PER_PAGE)):
            record = await anext(self._records, None)
            text += self._writer.record(*record) if record else self._writer.end()
            self._given += 1
            if record is None or len(text) >= PIECE_LENGTH:
                break
        return BackupPage(text, self._given, max(self._given, self._expected), record is None)


class BackupRequests:
    def __init__(
        self,
        settings: Settings,
        slices: Slices,
        background: Background,
        snapshot: Callable[[Move | None], Snapshot],
        restorer: Restorer,
        moving: Moving,
    ) -> None:
        self._settings = settings
        self._slices = slices
        self._snapshot = snapshot
        self._restorer = restorer
        self._moving = moving
        self._downloads = _Transfers[_Download](background)
        self._uploads = _Transfers[ArchiveReader](background)
        self._is_restoring = False

    def routes(self) -> Routes:
        moving = self._moving
        return {
            queries.BeginBackup: self.begin_backup,
            queries.ReadBackup: lambda it: self._downloads.step(it.id, it.number, _Download.page),
            queries.BeginUpload: lambda _: self._uploads.open(ArchiveReader()),
            queries.Upload: lambda it: self._uploads.step(it.id, it.number, partial(self._read, it.text)),
            queries.PreviewRestore: lambda it: self._restorer.preview(self._uploads.get(it.id).work.finish()),
            commands.Restore: self.restore,
            commands.BeginMove: lambda _: moving.begin(),
            queries.ListAtWork: lambda _: moving.at_work_in_a_moment(),
            commands.HandOver: lambda it: moving.hand_over(it.confirmed),
            commands.GiveUpMove: lambda it: moving.give_up(it.confirmed),
        }

    def committed(self, changes: Iterable[Change]) -> None:
        for transfer in self._downloads.by_id.values():
            transfer.work.snapshot.note(changes)

    def begin_backup(self, request: queries.BeginBackup) -> str:
        move = self._settings.move if request.handover else None
        if request.handover and (move is None or move.handed_over is None):
            raise Refused("The jobs have not been handed over.")
        return self._downloads.open(_Download(self._snapshot(move), self._slices))

    async def restore(self, request: commands.Restore) -> Restoration:
        backup = self._uploads.get(request.id).work.finish()
        if self._is_restoring:
            raise Refused("Another backup is being restored. Wait for that.")
        self._is_restoring = True
        try:
            restoration = await self._restorer.restore(backup)
        finally:
            self._is_restoring = False
        self._uploads.by_id.pop(request.id, None)
        return restoration

    async def _read(self, text: str, reader: ArchiveReader) -> None:
        async for line in self._slices.paced(reader.split(text)):
            reader.read(line)

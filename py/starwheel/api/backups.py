"""Backing up, restoring and moving out, for any client: a tab, a service's dashboard, the command line.

Every function raises `Refused` or `StorageFailed`, and can be cancelled at any point.
"""

import io
import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import BinaryIO, Protocol, TypeVar

from starwheel.api import commands, queries
from starwheel.api.requests import Request
from starwheel.errors import Refused
from starwheel.jobfiles import MAX_FILE_BYTES, read_jobs
from starwheel.jobfiles.archive import START_BYTES, TOO_LARGE, is_archive
from starwheel.jobfiles.linked import OpenSheet
from starwheel.model.backup import MAX_BACKUP_BYTES, PIECE_LENGTH, Restoration
from starwheel.model.definition import MAX_SERVICE_JOBS
from starwheel.model.reasons import Restoring

R = TypeVar("R")

#: Hears how much is done, and of how much. The second number may grow.
Progress = Callable[[int, int], object]


class Send(Protocol):
    def __call__(self, request: Request[R], /) -> Awaitable[R]: ...


@dataclass(frozen=True, slots=True)
class PendingRestore:
    """Show `preview`, and call `confirm` if the operator agrees. It answers with what it has done."""

    preview: Restoration
    confirm: Callable[[], Awaitable[Restoration]]


def _unheard(*_: object) -> None:
    pass


async def take_backup(send: Send, write: Callable[[str], object], progress: Progress = _unheard) -> None:
    """Gives `write` the file in pieces of ASCII text. If this raises, what was written is of no use."""
    await _download(send, await send(queries.BeginBackup()), write, progress)


async def stop_for_move(send: Send, waiting: Callable[[list[str]], object] = _unheard) -> None:
    """The first half of a move: no job starts from now on, also after a reload. Returns once none is at work.

    Meanwhile `waiting` hears each second of the names of those that are. `state.settings.move` tells of the
    move, and `GiveUpMove` ends it with no time lost. Jobs that are `page_only` cannot move: say so first.
    """
    await send(commands.BeginMove())
    while names := await send(queries.ListAtWork()):
        waiting(names)


async def take_handover(
    send: Send, write: Callable[[str], object], progress: Progress = _unheard, *, confirmed: bool = False
) -> None:
    """The second half: as `take_backup`, but the file's jobs go on where it is restored. It can be repeated.

    While a job is at work it is refused with a `Doubt`, unless that is `confirmed`. Afterwards, so is
    `GiveUpMove`.
    """
    await send(commands.HandOver(confirmed))
    await _download(send, await send(queries.BeginBackup(handover=True)), write, progress)


async def prepare_restore(
    send: Send, file: BinaryIO, progress: Progress = _unheard, open_sheet: OpenSheet | None = None
) -> PendingRestore:
    """Checks a backup, a handover or a job file, and changes nothing. `progress` counts bytes."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    start = file.read(START_BYTES)
    file.seek(0)
    if not is_archive(start):
        return await _prepare_import(send, file.read(MAX_FILE_BYTES + 1), open_sheet)
    if size > MAX_BACKUP_BYTES:
        raise Refused(TOO_LARGE)
    text = io.TextIOWrapper(file, json.detect_encoding(start), errors="replace")
    try:
        upload, numbers = await send(queries.BeginUpload()), count()
        while piece := text.read(PIECE_LENGTH):
            await send(queries.Upload(upload, next(numbers), piece))
            progress(file.tell(), size)
    finally:
        text.detach()  # The file is the caller's to close.
    return PendingRestore(await send(queries.PreviewRestore(upload)), lambda: send(commands.Restore(upload)))


async def _download(send: Send, backup: str, write: Callable[[str], object], progress: Progress) -> None:
    for number in count():
        page = await send(queries.ReadBackup(backup, number))
        write(page.text)
        progress(page.expected if page.is_last else page.records, page.expected)
        if page.is_last:
            return


async def _prepare_import(send: Send, data: bytes, open_sheet: OpenSheet | None) -> PendingRestore:
    jobs = read_jobs(data, MAX_SERVICE_JOBS, open_sheet)
    here = {(job.app, job.name) for job in await send(queries.ListJobs())}

    def told(new: int) -> Restoration:
        summary = [Restoring.JOB_FILE(), Restoring.JOBS(new=new, merged=0, kept=len(jobs) - new)]
        return Restoration(summary, [], changes=new > 0)

    async def confirm() -> Restoration:
        return told(len(await send(commands.ImportJobs(jobs))))

    return PendingRestore(told(sum((job.app, job.name) not in here for job in jobs)), confirm)

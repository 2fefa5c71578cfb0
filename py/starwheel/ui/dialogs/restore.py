"""Restores a full backup or a handover: a preview first, then all of it or nothing."""

import io
from collections.abc import Iterator
from typing import Any, TypeVar

from starwheel.api.backups import PendingRestore, prepare_restore
from starwheel.api.requests import Request
from starwheel.errors import Refused, StorageFailed
from starwheel.jobfiles.archive import TOO_LARGE
from starwheel.model.backup import MAX_BACKUP_BYTES, Restoration
from starwheel.model.reasons import Restoring
from starwheel.ui.backups import percent
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, badge, el
from starwheel.ui.model.words import said
from starwheel.ui.pacing import Latest, give_way
from starwheel.ui.screen import Page

R = TypeVar("R")


class RestoreDialog(SavingDialog):
    def __init__(self, page: Page, file: Any = None) -> None:
        """`file` has been chosen already, in another dialog."""
        super().__init__(page, "restore-dialog")
        self._file = file
        self._pending: PendingRestore | None = None
        self._reading = Latest(self._read)
        if file:
            self._reading.request()

    def edited(self, control: Element) -> None:
        if control.files.length:
            self._file, control.value = control.files.item(0), ""  # So that it can be chosen again.
            self._offer(None)
            self._reading.request()

    async def do_save(self, _: str) -> None:
        if pending := self._pending:
            self.parts["progress"].say("Restoring…")
            try:
                done = await pending.confirm()
            finally:
                self.parts["progress"].say("")
            self.accept()
            self.page.toast(f"Restored. {said(done.summary[1], self.page.zone)}")

    def _offer(self, pending: PendingRestore | None) -> None:
        self._pending = pending
        starts_jobs = pending and pending.preview.summary[0].code is Restoring.HANDOVER
        self.parts["save"].set(
            disabled=not (pending and pending.preview.changes),
            textContent="Restore and run them here" if starts_jobs else "Restore",
        )

    async def _read(self) -> None:
        file, progress = self._file, self.parts["progress"]

        async def send(request: Request[R]) -> R:
            await give_way()
            if self.closed.is_set() or file is not self._file:
                raise Refused("The dialog was closed first, so nothing was restored.")
            return await self.client.send(request)

        self.clear_errors()
        progress.say(f"Reading {file.name}…")
        await self.parts["preview"].fill(object(), list)
        try:
            if file.size > MAX_BACKUP_BYTES:
                raise Refused(TOO_LARGE)
            pending = await prepare_restore(
                send,
                io.BytesIO((await file.arrayBuffer()).to_bytes()),
                lambda done, total: progress.say(f"Reading {file.name}: {percent(done, total)}"),
            )
        except (Refused, StorageFailed) as error:
            if file is self._file:
                self.parts["error"].say(str(error))
        except MemoryError:
            self.parts["error"].say("That is more than a page can hold. Use `starwheel restore`.")
        else:
            await self.parts["preview"].fill(object(), lambda: self._describe(file.name, pending.preview))
            self._offer(pending if file is self._file else None)
        progress.say("")

    def _describe(self, name: str, preview: Restoration) -> Iterator[Element]:
        zone, tone = self.page.zone, "warn" if preview.notes else "ok"
        title = f"{name} can be restored." if preview.changes else f"All of {name} is here already."
        yield el(
            f"div.verdict.{tone}", badge(title, tone), *(el("p", said(it, zone)) for it in preview.summary)
        )
        if preview.notes:
            notes = (el("li", said(note, zone)) for note in preview.notes)
            yield el("ul.named", *notes, tabindex="0", aria_label="Notes")
        if preview.more_notes:
            yield el("p.muted", f"And {preview.more_notes:,} more.")

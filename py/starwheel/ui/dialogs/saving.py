"""What the dialogs that change something share: once one is cancelled, it sends and asks nothing more."""

from typing import TypeVar

from starwheel.api.commands import EditJob
from starwheel.api.queries import Foresee
from starwheel.api.requests import Request
from starwheel.errors import Refused, StorageFailed
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields, write_definition
from starwheel.model.ids import JobId
from starwheel.model.reasons import Doubt, Reason, reason_of
from starwheel.ui.model.words import said
from starwheel.ui.questions import confirm_release
from starwheel.ui.screen import Dialog

R = TypeVar("R")


class SavingDialog(Dialog):
    async def commit(self, command: Request[R]) -> R:
        await self.check_open()
        return await self.client.send(command)

    async def confirm(self, question: str, detail: str, verb: str, *, grave: bool = False) -> bool:
        await self.check_open()
        return await self.page.confirm(question, detail, verb, grave=grave)

    async def confirm_release(self, foresee: Foresee, question: str, verb: str) -> bool:
        await self.check_open()
        return await confirm_release(self.page, foresee, question, verb)

    async def edit_job(self, job_id: JobId, seen: Definition, fields: Fields) -> Reason | None:
        """The leader's word on what it has saved, or None if the operator drew back from its doubt."""
        was = write_definition(seen)
        try:
            return await self.commit(EditJob(job_id, fields, was))
        except Refused as refusal:
            doubt = reason_of(refusal)
            if not isinstance(doubt.code, Doubt):
                raise
        zone = fields.get("timezone", seen.trigger.timezone)  # That in which its schedule is written.
        detail = said(doubt, zone) + (f" These times are in {zone}." if "next" in doubt.data else "")
        if not await self.confirm(f"Change “{seen.name}” all the same?", detail, "Change it", grave=True):
            return None
        return await self.commit(EditJob(job_id, fields, was, confirmed=True))

    def refuse(self, error: Refused | StorageFailed) -> None:
        if self.closed.is_set():  # Its fields can no longer be seen.
            self.complain(str(error))
        else:
            super().refuse(error)

    async def check_open(self) -> None:
        # A question in front of it may be whether to discard it.
        while self in self.page.dialogs[:-1]:
            await self.page.dialogs[-1].closed.wait()
        if self.closed.is_set():
            raise Refused("The dialog was closed first, so that was not saved.")

"""Stores what the editor has made: a new job, a change, or a job of another kind in place of the old."""

from dataclasses import replace

from starwheel.api.commands import ActOnJobs, CreateJob, EditJob, ImportJobs
from starwheel.api.queries import CheckJobs, Foresee
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.model.definition import Definition
from starwheel.model.fields import Fields
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobEvent
from starwheel.model.reasons import Reason
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.model.draft import copy_name
from starwheel.ui.model.words import said
from starwheel.ui.questions import confirm_release


class Storing:
    def __init__(self, editor: SavingDialog, job: JobRecord | None, *, starts_paused: bool) -> None:
        self._editor = editor
        self._page = editor.page
        self._seen = (job.id, job.definition) if job else None
        self._starts_paused = starts_paused
        self._was_cancelled = bool(job and job.state == "cancelled")  # If so, ticking “Resume” confirms it.

    async def save(self, job: Definition, fields: Fields, warning: Reason | None, *, resumes: bool) -> None:
        """Closes the editor, unless the operator draws back."""
        if self._seen is None:
            self._finish(await self._create(job), warning)
        elif job.action.kind != self._seen[1].action.kind:
            await self._replace(*self._seen, job, resumes=resumes)
        elif saved := await self._editor.edit_job(*self._seen, fields):
            self._finish(said(saved, self._page.zone), warning)
            if resumes:
                await self._resume(self._seen[0], job.name)

    def _finish(self, outcome: str, warning: object = None) -> None:
        self._editor.accept()
        self._page.toast(f"{outcome} {warning or ''}".strip(), "bad" if warning else "ok")

    async def _create(self, job: Definition) -> str:
        if not self._starts_paused:
            await self._editor.commit(CreateJob(job))
            return f"Saved “{job.name}”."
        # An import is the one way to add a job that is never active, but it refuses less.
        if not job.trigger.goes_on_after(now()):
            raise Refused("That time has passed. Choose a later one.", "schedule")
        if flaw := (await self._page.client.send(CheckJobs([job])))[0]:
            raise Refused(flaw)
        if not await self._editor.commit(ImportJobs([job])):
            raise Refused(f"There is a job named “{job.name}” already.", "name")
        return f"Saved “{job.name}”. It is paused, like the job that it copies."

    async def _replace(self, old_id: JobId, seen: Definition, job: Definition, *, resumes: bool) -> None:
        """The read is made first, so that a failure in between loses nothing. It is free to run."""
        detail = (
            "A job cannot change its kind, so it is deleted and the read takes its place. "
            "Past runs stay in the history."
        )
        if not await self._editor.confirm(f"Replace “{seen.name}” with a read?", detail, "Replace it"):
            return
        old, send = self._editor.state.jobs.get(old_id), self._page.client.send
        if old is None or old.state == "deleted" or old.definition != seen:
            raise Refused(f"“{seen.name}” has been changed elsewhere meanwhile. Open it again.")
        rests = old.state != "active" and not resumes
        taken = {each.definition.name for each in self._editor.state.listed()}
        interim = copy_name("Read", taken) if job.name == seen.name else job.name
        new_id = await self._editor.commit(CreateJob(replace(job, name=interim)))
        try:
            if rests:
                await send(ActOnJobs("pause", [new_id]))
            [report] = await send(ActOnJobs("delete", [old_id]))
            if not report.changed:
                raise Refused(report.said)
            if interim != job.name:
                await send(EditJob(new_id, {"name": job.name}))
        except (Refused, StorageFailed) as error:
            self._finish(f"The read is saved as “{interim}”, but has not taken the old job's place.", error)
        else:
            self._finish(f"“{job.name}” now only reads.{' It is paused.' * rests}")

    async def _resume(self, job_id: JobId, name: str) -> None:
        """After the save, so that what is said to go at once is what the job now does."""
        job = self._editor.state.jobs.get(job_id)
        if job is None or not job.can(JobEvent.RESUME):
            return
        if not await confirm_release(self._page, Foresee("pause", [job_id]), f"Resume “{name}”?", "Resume"):
            return
        [report] = await self._page.client.send(ActOnJobs("resume", [job_id], confirmed=self._was_cancelled))
        self._page.toast(f"Saved. {said(report.said, self._page.zone)}", "ok" if report.changed else "bad")

"""What a button can do from any view or dialog. Jobs are named by their ids, with commas between."""

import asyncio

import js
from pyodide.ffi import JsException

from starwheel.api.commands import Act, ActOnJobs, CreateJob, Dismiss, PauseAll
from starwheel.api.queries import ExportJobs
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.life import JobState
from starwheel.model.words import counted
from starwheel.ui.dom import document, download
from starwheel.ui.overview import Overview
from starwheel.ui.pacing import give_way, load, paced
from starwheel.ui.screen import Page

_JOBS_PER_COMMAND = 10  # A command is one task on the scheduler's thread.
_RUN_DIALOG = ("model.exports", "model.history", "dialogs.run")
_EDITOR = ("model.forecast", "model.draft", "dialogs.dry_run", "dialogs.preview", "dialogs.editor")


class Actions:
    def __init__(self, page: Page, overview: Overview) -> None:
        self._page = page
        self._client = page.client
        self._overview = overview

    async def do_go(self, address: str) -> None:
        js.location.hash = address

    async def do_skip_to_content(self, _: str) -> None:
        document.querySelector("main").focus()

    async def do_copy(self, text: str) -> None:
        try:
            await js.navigator.clipboard.writeText(text)
        except JsException:
            raise Refused("The browser does not let this page copy. Select the text instead.") from None
        await asyncio.sleep(1)  # The button shows a tick for as long as it is busy.

    async def do_dismiss(self, _: str) -> None:
        await self._client.send(Dismiss(self._overview.seen_until))

    async def do_pause_all(self, _: str) -> None:
        await self._client.send(PauseAll(paused=True))

    async def do_resume_all(self, _: str) -> None:
        detail = "Each goes on from its next time. Times that passed during the pause do not run."
        if await self._page.confirm("Resume all jobs?", detail, "Resume all"):
            await self._client.send(PauseAll(paused=False))

    # Jobs

    async def do_pause(self, ids: str) -> None:
        await self._act("pause", self._jobs_that_are("active", ids), "Paused")

    async def do_resume(self, ids: str) -> None:
        # A cancelled job comes back only when it is named alone.
        jobs = self._jobs_that_are("paused", ids) if "," in ids else self._jobs(ids)
        cost = self._real_cost(jobs)
        if not cost or await self._page.confirm(f"Resume {_named(jobs)}?", cost, "Resume", grave=True):
            await self._act("resume", jobs, "Resumed")

    async def do_run_now(self, ids: str) -> None:
        jobs = self._jobs(ids)
        cost = self._real_cost(jobs)
        detail = f"This is an extra run, and the schedule stays as it is. {cost or 'Each call pays a fee.'}"
        if await self._page.confirm(f"Run {_named(jobs)} now?", detail, "Run now", grave=bool(cost)):
            await self._act("run_now", jobs, "Started")

    async def do_skip_next(self, ids: str) -> None:
        jobs = self._jobs(ids)
        detail = "It is recorded as skipped, and cannot be brought back. Later runs are not affected."
        if await self._page.confirm(f"Skip the next run of {_named(jobs)}?", detail, "Skip it"):
            await self._act("skip_next", jobs, "Skipped the next run of")

    async def do_cancel(self, ids: str) -> None:
        jobs = self._jobs(ids)
        detail = (
            "A cancelled job stays in the list and runs no more. A call that is already sent may still land."
        )
        verb = "Cancel job" if len(jobs) == 1 else "Cancel jobs"
        if await self._page.confirm(f"Cancel {_named(jobs)}?", detail, verb, grave=True):
            await self._act("cancel", jobs, "Cancelled")

    async def do_delete(self, ids: str) -> None:
        jobs = self._jobs(ids)
        detail = (
            "This cannot be undone. Past runs stay in the history, and a call already sent may still land."
        )
        if await self._page.confirm(f"Delete {_named(jobs)}?", detail, "Delete", grave=True):
            await self._act("delete", jobs, "Deleted")

    async def do_load_examples(self, _: str) -> None:
        examples = (await load("model.examples")).examples
        if self._client.home.sandbox == "building":
            self._page.toast("The examples will load as soon as the sandbox is ready.")
        while self._client.home.sandbox == "building":
            await asyncio.sleep(0.2)
        if self._client.home.sandbox != "ready":
            raise Refused("The examples call a contract on the sandbox, which is not running.")
        names = {(job.definition.app, job.definition.name) for job in self._client.state.listed()}
        new = [job for job in examples(now(), self._page.zone) if (job.app, job.name) not in names]
        for job in new:
            await self._client.send(CreateJob(job))
        self._page.toast(
            f"Loaded {counted(len(new), 'example')}." if new else "The examples are here already."
        )

    async def do_export_jobs(self, _: str) -> None:
        from starwheel.jobfiles.backup import backup_of

        jobs = await self._client.send(ExportJobs())
        await give_way()
        download(
            "starwheel-jobs.json",
            "".join([line async for line in paced(backup_of(jobs))]),
            "application/json",
        )
        left_out = len(self._client.state.listed()) - len(jobs)
        rest = f" Left out {left_out:,} that had ended or lived only in this page." if left_out else ""
        self._page.toast(f"Exported {counted(len(jobs), 'job')}, without keys.{rest}")

    # Dialogs

    async def do_open_job(self, job_id: str) -> None:
        module = await load(*_RUN_DIALOG, "dialogs.job")
        await module.JobDialog(self._page, self._jobs(job_id)[0].id).show()

    async def do_open_run(self, run_id: str) -> None:
        await (await load(*_RUN_DIALOG)).RunDialog(self._page, RunId.parse(run_id)).show()

    async def do_new_job(self, _: str) -> None:
        await (await load(*_EDITOR)).Editor(self._page).show()

    async def do_edit(self, job_id: str) -> None:
        await (await load(*_EDITOR)).Editor(self._page, self._jobs(job_id)[0]).show()

    async def do_duplicate(self, job_id: str) -> None:
        await (await load(*_EDITOR)).Editor(self._page, self._jobs(job_id)[0], copy=True).show()

    async def do_import_jobs(self, _: str) -> None:
        await (await load("dialogs.importer")).ImportDialog(self._page).show()

    async def do_unlock(self, name: str) -> None:
        await (await load("dialogs.keys")).UnlockDialog(self._page, name).show()

    async def do_add_key(self, _: str) -> None:
        await (await load("dialogs.keys")).KeyDialog(self._page).show()

    def _jobs(self, ids: str) -> list[JobRecord]:
        found = [self._client.state.jobs.get(JobId(int(job_id))) for job_id in ids.split(",")]
        jobs = [job for job in found if job and job.state != "deleted"]
        if not jobs:
            raise Refused("That job has been deleted.")
        return jobs

    def _jobs_that_are(self, state: JobState, ids: str) -> list[JobRecord]:
        jobs = [job for job in self._jobs(ids) if job.state == state]
        if not jobs:
            raise Refused(f"No selected job is {state}.")
        return jobs

    def _real_cost(self, jobs: list[JobRecord]) -> str:
        networks = {job.definition.payer.network for job in jobs}
        real = sorted(filter(self._client.state.settings.is_real, networks))
        return f"Calls on {' and '.join(real)} spend real funds." if real else ""

    async def _act(self, action: Act, jobs: list[JobRecord], done: str) -> None:
        refusals: list[str] = []
        for start in range(0, len(jobs), _JOBS_PER_COMMAND):
            ids = [job.id for job in jobs[start : start + _JOBS_PER_COMMAND]]
            refusals += await self._client.send(ActOnJobs(action, ids))
        if not refusals:
            self._page.toast(f"{done} {_named(jobs)}.")
        elif len(jobs) == 1:
            raise Refused(refusals[0])
        else:
            raise Refused(f"{done} {len(jobs) - len(refusals):,} of {_named(jobs)}. {refusals[0]}")


def _named(jobs: list[JobRecord]) -> str:
    return f"“{jobs[0].definition.name}”" if len(jobs) == 1 else counted(len(jobs), "job")

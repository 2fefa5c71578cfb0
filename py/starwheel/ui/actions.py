"""What a button can do from any view or dialog. Jobs are named by their ids, with commas between."""

import asyncio
from collections import defaultdict
from functools import partial

import js
from pyodide.ffi import JsException

from starwheel.api.commands import CreateJob, Dismiss, PauseAll
from starwheel.api.queries import ExportJobs
from starwheel.api.signing_in import SignOut
from starwheel.errors import Refused
from starwheel.interop import now
from starwheel.model.actions import Payout
from starwheel.model.ids import JobId, RunId
from starwheel.model.job import JobRecord
from starwheel.model.words import counted
from starwheel.ui.dom import document, download
from starwheel.ui.overview import Overview
from starwheel.ui.pacing import load, load_schedules, paced
from starwheel.ui.screen import Dialog, Page, Response

_JOB_ACTIONS = ("model.payroll", "model.consent", "model.reports", "questions", "job_actions")
_RUN_DIALOG = (
    "model.payroll",
    "model.consent",
    "model.exports",
    "model.history",
    "payee_list",
    "dialogs.payments",
    "model.approvals",
    "dialogs.approval_terms",
    "dialogs.approving",
    "dialogs.events",
    "dialogs.run",
)
_EDITOR = (
    "model.forecast",
    "model.draft",
    "model.approvals",
    "dialogs.approval_terms",
    "dialogs.approvals",
    "model.consent",
    "dialogs.foretaste",
    "dialogs.dry_run",
    "forms.preview",
    "dialogs.saving",
    "dialogs.vetting",
    "forms.arguments",
    "forms.picker",
    "forms.trigger",
    "forms.condition",
    "dialogs.editor",
)


class Actions:
    def __init__(self, page: Page, overview: Overview) -> None:
        self._page = page
        self._client = page.client
        self._overview = overview

    def response_to(self, action: str) -> Response:
        """Those that act on jobs are loaded when one is first wanted."""

        async def on_jobs(value: str) -> None:
            await getattr((await load(*_JOB_ACTIONS)).JobActions(self._page), f"do_{action}")(value)

        return getattr(self, f"do_{action}", on_jobs)

    async def do_go(self, address: str) -> None:
        js.location.hash = address

    async def do_skip_to_content(self, _: str) -> None:
        document.querySelector("main").focus()

    async def do_reload(self, _: str) -> None:
        js.location.reload()

    async def do_sign_out(self, _: str) -> None:
        await self._client.send(SignOut())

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
        from starwheel.jobfiles.backup import backup_files

        jobs = await self._client.send(ExportJobs())
        files: dict[int, list[str]] = defaultdict(list)
        async for number, text in paced(backup_files(jobs)):
            files[number].append(text)
        for number, texts in files.items():
            suffix = f"-{number}" if number > 1 else ""
            download(f"starwheel-jobs{suffix}.json", "".join(texts), "application/json")
        split = f" They are in {len(files)} files, each small enough to import." if len(files) > 1 else ""
        left_out = len(self._client.state.listed()) - len(jobs)
        rest = f" Left out {left_out:,} that had ended, or whose code cannot be stored." if left_out else ""
        self._page.toast(f"Exported {counted(len(jobs), 'job')}, without keys.{split}{rest}")

    async def do_back_up(self, _: str) -> None:
        from starwheel.api.backups import take_backup

        save_file, toast = (await load("backups")).save_file, self._page.toast
        take = partial(take_backup, self._client.send)
        name = await save_file(self._page, "backup", take, lambda progress: toast(progress, "busy"))
        toast(f"Saved {name}. It holds no secret and no URL, so keep those elsewhere.")

    # Dialogs

    async def do_restore(self, _: str) -> None:
        await (await load("backups", "dialogs.restore")).RestoreDialog(self._page).show()

    async def do_move_to_service(self, _: str) -> None:
        await (await load("backups", "model.moving", "dialogs.moving")).MovingDialog(self._page).show()

    async def do_open_job(self, job_id: str) -> None:
        module = await load(*_RUN_DIALOG, "dialogs.job")
        await module.JobDialog(self._page, jobs_named(self._page, job_id)[0].id).show()

    async def do_open_run(self, run_id: str) -> None:
        await (await load(*_RUN_DIALOG)).RunDialog(self._page, RunId.parse(run_id)).show()

    async def do_new_job(self, _: str) -> None:
        await (await editor_on(self._page)).show()

    async def do_new_payout(self, _: str) -> None:
        await (await editor_on(self._page, kind=Payout.kind)).show()

    async def do_edit(self, job_id: str) -> None:
        await (await editor_on(self._page, jobs_named(self._page, job_id)[0])).show()

    async def do_duplicate(self, job_id: str) -> None:
        await (await editor_on(self._page, jobs_named(self._page, job_id)[0], copy=True)).show()

    async def do_import_jobs(self, _: str) -> None:
        await load_schedules()
        await (await load("dialogs.importer")).ImportDialog(self._page).show()

    async def do_unlock(self, name: str) -> None:
        await (await load("dialogs.keys")).UnlockDialog(self._page, name).show()

    async def do_add_key(self, _: str) -> None:
        await (await load("dialogs.keys")).KeyDialog(self._page).show()


async def editor_on(page: Page, job: JobRecord | None = None, **options: object) -> Dialog:
    await load_schedules()
    editor: Dialog = (await load(*_EDITOR)).Editor(page, job, **options)
    return editor


def jobs_named(page: Page, ids: str) -> list[JobRecord]:
    found = [page.client.state.jobs.get(JobId(int(job_id))) for job_id in ids.split(",")]
    jobs = [job for job in found if job and job.state != "deleted"]
    if not jobs:
        raise Refused("That job has been deleted.")
    return jobs

"""Imports a job file: a preview first, then its new jobs, and the updates that were chosen."""

from starwheel.api.commands import ImportJobs
from starwheel.api.queries import CheckJobs
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import background, now
from starwheel.jobfiles import MAX_FILE_BYTES, BadJobFile
from starwheel.jobfiles.archive import START_BYTES, is_archive
from starwheel.jobfiles.reader import each_job
from starwheel.model.actions import Invoke, KeepAlive, Payout, Read
from starwheel.model.definition import MAX_JOBS, MAX_SERVICE_JOBS, Definition
from starwheel.model.fields import write_definition
from starwheel.model.ids import JobId
from starwheel.model.job import JobRecord
from starwheel.model.payments import token_named_by, tokens_read_by
from starwheel.model.reasons import Reason
from starwheel.model.settings import Settings
from starwheel.model.words import counted
from starwheel.ui.actions import editor_on
from starwheel.ui.batches import in_batches, tell_progress
from starwheel.ui.dialogs.import_checks import MOST_TRIED, CallChecks
from starwheel.ui.dialogs.import_preview import Entry, Preview, problems_in
from starwheel.ui.dialogs.saving import SavingDialog
from starwheel.ui.dom import Element, el
from starwheel.ui.model import imports, words
from starwheel.ui.model.sheet_kind import looks_like_payees
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.pacing import Latest, load, paced
from starwheel.ui.screen import Page


class ImportDialog(SavingDialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "import-dialog")
        self._entries: list[Entry] = []
        self._tokens = TokenLookup(self.client)
        self._chooser = self.control("file")
        self._reading = Latest(self._read)  # One file at a time, so that the preview is of what is imported.
        self._most = MAX_SERVICE_JOBS if self.client.home.service else MAX_JOBS
        self.parts["most"].text(f"{self._most:,}")

    @property
    def _new(self) -> list[Definition]:
        return [entry.job for entry in self._entries if entry.namesake is None]

    @property
    def _chosen(self) -> list[Entry]:
        return [entry for entry in self._entries if entry.chosen]

    def edited(self, control: Element) -> None:
        if control.name == "update":
            self._entries[int(control.value)].chosen = control.checked
            self._offer_saving()
        elif control.files.length:
            self._entries = []
            self._offer_saving()
            self._reading.request()

    async def do_save(self, _: str) -> None:
        self._chooser.disabled = True  # Another file's preview would seem to be what is being imported.
        try:
            await self._save()
        finally:
            self._chooser.disabled = False

    async def _save(self) -> None:
        new, chosen = self._new, self._chosen
        if cost := words.real_cost(self.state.settings, (entry.job for entry in chosen)):
            detail = f"{cost} A job that is active stays so when it is updated."
            if not await self.confirm(f"Update {counted(len(chosen), 'job')}?", detail, "Update", grave=True):
                return
        added = await self._add(new)
        states = [self.state.jobs[job_id].state for job_id in added if job_id in self.state.jobs]
        refusals = [refusal for entry in chosen if (refusal := await self._update(entry))]
        self.accept()
        outcome = imports.outcome(len(new), states, len(chosen) - len(refusals), refusals)
        self.page.toast(outcome, "bad" if refusals else "ok")

    async def _add(self, new: list[Definition]) -> list[JobId]:
        """Once it has begun it goes on, even if the dialog is closed."""
        await self.check_open()
        added: list[JobId] = []
        for start, some in in_batches(self.client, new):
            tell_progress(self.page, start, len(new))
            try:
                added += await self.client.send(ImportJobs(some, len(new) - start - len(some)))
            except (Refused, StorageFailed) as error:
                if not start:
                    raise
                self._entries = []  # The preview no longer holds.
                self._offer_saving()
                rest = f"It stopped with {len(new) - start:,} to go, which importing the file again will add."
                raise Refused(f"Imported {counted(len(added), 'job')}, paused. {rest} {error}") from None
        return added

    async def _update(self, entry: Entry) -> str:
        """Returns why it was not updated."""
        assert entry.namesake
        filed, name = write_definition(entry.job.in_full), entry.job.name
        try:
            saved = await self.edit_job(
                *entry.namesake, {each.field: filed.get(each.field) for each in entry.differences}
            )
        except (Refused, StorageFailed) as error:
            return f"“{name}” was not updated. {error}"
        return "" if saved else f"“{name}” stays as it was."

    async def _read(self) -> None:
        file = self._chooser.files.item(0)
        if not file:
            return
        self._chooser.value = ""  # So that the same file can be chosen again once it is mended.
        self.clear_errors()
        self._entries = []
        self._offer_saving()
        if is_archive((await file.slice(0, START_BYTES).arrayBuffer()).to_bytes()):
            restoring = (await load("backups", "dialogs.restore")).RestoreDialog
            if not self.closed.is_set():
                self.close()
                background(restoring(self.page, file).show())
            return
        await self.parts["preview"].fill(object(), lambda: [el("p.muted", f"Reading {file.name}…")])
        # One byte past the limit is enough for the refusal.
        data = (await file.slice(0, MAX_FILE_BYTES + 1).arrayBuffer()).to_bytes()
        try:
            jobs = [job async for job in paced(each_job(data, self._most)) if job]
            entries = self._entries = await self._compare(jobs)
        except BadJobFile as bad:
            if looks_like_payees(data) and not self.closed.is_set():
                self.close()
                background((await editor_on(self.page, kind=Payout.kind, file=file)).show())
                return
            problems = bad.problems
            await self.parts["preview"].fill(object(), lambda: problems_in(file.name, problems))
        except (Refused, StorageFailed) as error:
            await self.parts["preview"].fill(object(), list)
            self.complain(str(error))
        else:
            background(self._check_and_show(file.name, entries))

    async def _compare(self, jobs: list[Definition]) -> list[Entry]:
        flaws: list[Reason | None] = []
        async for _, some in paced(in_batches(self.client, jobs)):
            flaws += await self.client.send(CheckJobs(some))
        here = {(job.definition.app, job.definition.name): job for job in self.state.listed()}
        return [
            _entry(job, here.get((job.app, job.name)), flaw, self.state.settings)
            async for job, flaw in paced(zip(jobs, flaws, strict=True))
        ]

    async def _check_and_show(self, file_name: str, entries: list[Entry]) -> None:
        """The preview does not wait for a network, and nor does the choice of another file."""
        checks, tried = CallChecks(self.client), [entry for entry in entries if entry.can_be_tried]
        preview = Preview(self.client, self._tokens, file_name, entries)
        checking = "Checking their calls on the network…"
        if not self._is_current(entries):
            return
        await self.parts["preview"].fill(preview, lambda: preview.elements)
        await preview.draw(checking if tried else "")
        if self._is_current(entries):
            self._offer_saving()
        if not tried:
            return
        if await self._tokens.learn(
            (each.job.payer.network, name)
            for each in tried
            for name in (token_named_by(each.job.action), *tokens_read_by(each.job))
        ):
            await preview.draw(checking)
        await checks.run([entry.job for entry in tried], lambda: self._is_current(entries))
        findings = [(entry, checks.finding(entry.job)) async for entry in paced(tried)]
        for entry, finding in findings:
            entry.warnings += [finding] if finding else []
        untried = sum(finding is None for _, finding in findings)
        rest = f"The calls of {counted(untried, 'job')} were not checked: only {MOST_TRIED} are tried."
        await preview.draw(rest if untried else "")

    def _is_current(self, entries: list[Entry]) -> bool:
        return entries is self._entries and not self.closed.is_set()

    def _offer_saving(self) -> None:
        new, chosen = len(self._new), len(self._chosen)
        steps = [f"{verb} {counted(n, 'job')}" for verb, n in (("import", new), ("update", chosen)) if n]
        self.parts["save"].set(disabled=not steps, textContent=" and ".join(steps).capitalize() or "Import")


def _entry(job: Definition, namesake: JobRecord | None, flaw: Reason | None, settings: Settings) -> Entry:
    entry = Entry(job)
    if namesake is None:
        warnings = [imports.arrival(job, now()), f"It cannot run yet. {flaw}" if flaw else ""]
    else:
        entry.namesake = namesake.id, namesake.definition
        entry.differences = imports.differences(job, namesake, settings)
        if not entry.differences:
            return entry
        fixed = imports.why_fixed(job, namesake)
        warnings, entry.can_update = [fixed, words.said(flaw)], not fixed
    entry.warnings = [warning for warning in warnings if warning]
    asks = job.only_if or job.trigger.on or isinstance(job.action, Invoke | KeepAlive | Payout | Read)
    entry.can_be_tried = bool(asks) and not flaw
    return entry

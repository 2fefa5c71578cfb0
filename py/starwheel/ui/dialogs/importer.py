"""Imports a job file: a preview first, then all of its jobs or none."""

from collections.abc import Iterator

from starwheel.api.commands import ImportJobs
from starwheel.api.queries import CheckJobs
from starwheel.errors import Refused, StorageFailed
from starwheel.interop import now
from starwheel.jobfiles import MAX_FILE_BYTES, BadJobFile, Problem, read_jobs
from starwheel.model.definition import Definition
from starwheel.model.reasons import Reason
from starwheel.model.words import counted
from starwheel.ui.dom import Element, badge, el, network_chip
from starwheel.ui.model import words
from starwheel.ui.pacing import Latest, paced
from starwheel.ui.screen import Dialog, Page

_MOST_ROWS = 100
_NEW, _KNOWN = "New", "Here already"
_JOBS_PER_QUERY = 50  # A query is one task on the scheduler's thread.


class ImportDialog(Dialog):
    def __init__(self, page: Page) -> None:
        super().__init__(page, "import-dialog")
        self._new: list[Definition] = []
        self._chooser = self.control("file")
        self._reading = Latest(self._read)  # One file at a time, so that the preview is of what is imported.

    def edited(self, control: Element) -> None:
        if control.files.length:
            self._reading.request()

    async def do_save(self, _: str) -> None:
        added = await self.client.send(ImportJobs(self._new))
        self.accept()
        self.page.toast(f"Imported {counted(len(added), 'job')}, paused. Resume them when you are ready.")

    async def _read(self) -> None:
        file = self._chooser.files.item(0)
        if not file:
            return
        self._chooser.value = ""  # So that the same file can be chosen again once it is mended.
        self.clear_errors()
        self.parts["save"].set(disabled=True, textContent="Import")
        # One byte past the limit is enough for the refusal.
        data = (await file.slice(0, MAX_FILE_BYTES + 1).arrayBuffer()).to_bytes()
        try:
            await self._preview(file.name, read_jobs(data))
        except BadJobFile as bad:
            problems = bad.problems
            await self.parts["preview"].fill(object(), lambda: _problems(file.name, problems))
        except (Refused, StorageFailed) as error:
            self.complain(str(error))

    async def _preview(self, file_name: str, jobs: list[Definition]) -> None:
        faults: list[Reason | None] = []
        async for start in paced(range(0, len(jobs), _JOBS_PER_QUERY)):
            faults += await self.client.send(CheckJobs(jobs[start : start + _JOBS_PER_QUERY]))
        taken = {(job.definition.app, job.definition.name): job.definition for job in self.state.listed()}
        self._new = [job for job in jobs if (job.app, job.name) not in taken]
        noted = [
            (job, _note(job, taken.get((job.app, job.name)), fault))
            async for job, fault in paced(zip(jobs, faults, strict=True))
        ]
        noted.sort(key=lambda pair: pair[1] in (_NEW, _KNOWN))  # Warnings first, so that none is cut off.
        rows = [self._row(*pair) async for pair in paced(noted[:_MOST_ROWS])]
        summary = f"{file_name} has {counted(len(jobs), 'job')}."
        tone = "ok" if all(note in (_NEW, _KNOWN) for _, note in noted) else "warn"
        fate = "New ones arrive paused. Those that are here already stay as they are."
        verdict = el(f"p.verdict.{tone}", badge(summary, tone), el("span", fate))
        table = _table(("Name", "Call", "Schedule", "Network", "Import"), rows, len(jobs))
        await self.parts["preview"].fill(object(), lambda: [verdict, *table])
        self.parts["save"].set(disabled=not self._new, textContent=f"Import {counted(len(self._new), 'job')}")

    def _row(self, job: Definition, note: str) -> Element:
        args, network = words.as_json(job.action.columns().args), job.payer.network
        call = el("span", el("code", job.action.summary()), el("small.code", args[:120]))
        chip = network_chip(network, self.state.settings.is_real(network))
        cells = (
            job.name,
            call,
            words.sentence(job.trigger),
            chip,
            note if note in (_NEW, _KNOWN) else badge(note, "warn"),
        )
        return el("tr", *(el("td", cell) for cell in cells))


def _note(job: Definition, namesake: Definition | None, fault: Reason | None) -> str:
    if namesake:
        same = _essentials(job) == _essentials(namesake)
        return _KNOWN if same else "Not imported: a different job has this name."
    if job.trigger.times.next_after(now()) is None:
        return "It arrives cancelled: its time has passed."
    return f"It cannot be resumed yet. {fault}" if fault else _NEW


def _essentials(job: Definition) -> object:
    return job.trigger.schedule, job.trigger.timezone, job.payer.network, job.action.columns()


def _problems(name: str, problems: list[Problem]) -> Iterator[Element]:
    title = f"{name} has {counted(len(problems), 'problem')}."
    yield el(
        "p.verdict.bad",
        badge(title, "bad"),
        el("span", "Nothing was imported. Mend it, and choose it again."),
    )
    for problem in problems[:_MOST_ROWS]:
        yield el("p.problem", str(problem))
    if len(problems) > _MOST_ROWS:
        yield el("p.muted", f"And {len(problems) - _MOST_ROWS:,} more.")


def _table(header: tuple[str, ...], rows: list[Element], total: int) -> Iterator[Element]:
    if rows:
        yield el(
            "table.plain", el("thead", el("tr", *(el("th", name) for name in header))), el("tbody", *rows)
        )
    if total > len(rows):
        yield el("p.muted", f"And {total - len(rows):,} more.")

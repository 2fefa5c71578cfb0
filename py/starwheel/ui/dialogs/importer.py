"""Imports a job file: a preview first, then all of its jobs or none."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from starwheel.browser.interop import background, now
from starwheel.jobfiles import MAX_FILE_BYTES, BadJobFile, Problem, read_jobs
from starwheel.jobs.definition import Definition
from starwheel.jobs.record import schedule_of
from starwheel.jobs.validation import write_definition
from starwheel.ui.dom import Element, badge, el
from starwheel.ui.model import words
from starwheel.ui.overview import network_chip
from starwheel.ui.pacing import paced
from starwheel.ui.screen import Dialog

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard

_MOST_ROWS = 100
_NEW, _KNOWN = "New", "Here already"
_ESSENTIALS = ("schedule", "timezone", "network", "contract", "function", "args")


class ImportDialog(Dialog):
    def __init__(self, page: "Dashboard") -> None:
        super().__init__(page, "import-dialog")
        self._new: list[Definition] = []

    def edited(self, control: Element) -> None:
        if control.files.length:
            background(self._read(control))

    async def do_save(self, _: str) -> None:
        jobs = [write_definition(job) async for job in paced(self._new)]
        added = await self.station.command("import", jobs=jobs)
        self.accept()
        self.page.toast(
            f"Imported {words.counted(len(added), 'job')}, paused. Resume them when you are ready."
        )

    async def _read(self, chooser: Element) -> None:
        file = chooser.files.item(0)
        self.clear_errors()
        self.parts["save"].set(disabled=True, textContent="Import")
        # One byte past the limit is enough for the refusal.
        data = (await file.slice(0, MAX_FILE_BYTES + 1).arrayBuffer()).to_bytes()
        chooser.value = ""  # So that the same file can be chosen again once it is mended.
        try:
            jobs = read_jobs(data)
        except BadJobFile as bad:
            problems = bad.problems
            await self.parts["preview"].fill(object(), lambda: _problems(file.name, problems))
            return
        taken = {(job.definition.app, job.definition.name): job.definition for job in self.store.listed()}
        self._new = [job for job in jobs if (job.app, job.name) not in taken]
        noted = [(job, self._note(job, taken.get((job.app, job.name)))) async for job in paced(jobs)]
        noted.sort(key=lambda pair: pair[1] in (_NEW, _KNOWN))  # Warnings first, so that none is cut off.
        rows = [self._row(*pair) async for pair in paced(noted[:_MOST_ROWS])]
        summary = f"{file.name} has {words.counted(len(jobs), 'job')}."
        tone = "ok" if all(note in (_NEW, _KNOWN) for _, note in noted) else "warn"
        fate = "New ones arrive paused. Those that are here already stay as they are."
        verdict = el(f"p.verdict.{tone}", badge(summary, tone), el("span", fate))
        table = _table(("Name", "Call", "Schedule", "Network", "Import"), rows, len(jobs))
        await self.parts["preview"].fill(object(), lambda: [verdict, *table])
        self.parts["save"].set(
            disabled=not self._new, textContent=f"Import {words.counted(len(self._new), 'job')}"
        )

    def _note(self, job: Definition, namesake: Definition | None) -> str:
        if namesake:
            same = all(getattr(job, name) == getattr(namesake, name) for name in _ESSENTIALS)
            return _KNOWN if same else "Not imported: a different job has this name."
        if schedule_of(job).next_after(now()) is None:
            return "It arrives cancelled: its time has passed."
        fault = self.store.settings.fault_in(job)
        return f"It cannot be resumed yet. {fault}" if fault else _NEW

    def _row(self, job: Definition, note: str) -> Element:
        call = el("span", el("code", words.target(job)), el("small.code", words.as_json(job.args)[:120]))
        chip = network_chip(job.network, self.page.is_real(job.network))
        cells = (
            job.name,
            call,
            words.sentence(job),
            chip,
            note if note in (_NEW, _KNOWN) else badge(note, "warn"),
        )
        return el("tr", *(el("td", cell) for cell in cells))


def _problems(name: str, problems: list[Problem]) -> Iterator[Element]:
    title = f"{name} has {words.counted(len(problems), 'problem')}."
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

"""What importing a file would do, job by job."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from starwheel.api import Client
from starwheel.jobfiles import Problem
from starwheel.model.actions import Payout
from starwheel.model.definition import Definition
from starwheel.model.ids import JobId
from starwheel.model.words import counted
from starwheel.ui.dom import Element, Part, badge, el, network_chip
from starwheel.ui.model import imports, keeping, words
from starwheel.ui.model.imports import Difference
from starwheel.ui.model.tokens import TokenLookup
from starwheel.ui.pacing import paced

_MOST_ROWS = 100
_COLUMNS = ("Name", "Call", "Schedule", "Network", "Import")
_FATE = "New ones arrive paused. One that is here already changes only if you choose to update it."


@dataclass(slots=True, eq=False)
class Entry:
    job: Definition  # As the file has it.
    warnings: list[str] = field(default_factory=list)
    can_be_tried: bool = False
    namesake: tuple[JobId, Definition] | None = None  # As it was when the two were compared.
    differences: list[Difference] = field(default_factory=list)
    can_update: bool = False
    chosen: bool = False  # To be updated.


class Preview:
    """It changes in place as the checks come in, or a click could tick another job than it was aimed at."""

    def __init__(self, client: Client, tokens: TokenLookup, file_name: str, entries: list[Entry]) -> None:
        self._client = client
        self._tokens = tokens
        self._entries = entries
        self._summary = f"{file_name} has {counted(len(entries), 'job')}."
        self._rows: dict[int, Part] = {}  # By the entry's place.
        self._verdict, self._body, self._more = el("p"), el("tbody"), Part(el("p.muted", hidden=True))
        table = el("table.plain", el("thead", el("tr", *(el("th", name) for name in _COLUMNS))), self._body)
        self.elements = [self._verdict, table, self._more.element] if entries else [self._verdict]

    async def draw(self, remark: str) -> None:
        entries = self._entries
        places = sorted(range(len(entries)), key=lambda place: _rank(entries[place]))[:_MOST_ROWS]
        troubled = sum(bool(entry.differences or entry.warnings) for entry in entries)
        tone = "warn" if troubled or remark else "ok"
        self._verdict.className = f"verdict {tone}"
        self._verdict.replaceChildren(badge(self._summary, tone), el("span", _FATE), el("span", remark))
        await self._draw_rows(places)
        more, more_troubled = len(entries) - len(places), troubled - len(places)
        of_them = f", {more_troubled:,} of them with a difference or a warning" * (more_troubled > 0)
        self._more.say(f"And {more:,} more{of_them}." if more else "")

    async def _draw_rows(self, places: list[int]) -> None:
        """A few to a frame, since laying out all of them in one would make jobs late."""
        present = self._body.firstChild
        async for place in paced(places):
            if (row := await self._row(place)) == present:
                present = row.nextSibling
            else:
                self._body.insertBefore(row, present)
        while self._body.childElementCount > len(places):
            self._body.lastChild.remove()

    async def _row(self, place: int) -> Element:
        entry = self._entries[place]
        row = self._rows[place] = self._rows.get(place) or Part(el("tr"))
        amount = self._amount(entry.job)
        was = self._amount(entry.namesake[1]) if entry.namesake else amount
        sums = [Difference("amount", was or "none", amount or "none")] if was != amount else []
        await row.fill(
            (amount, was, *entry.warnings),
            lambda: [*self._cells(entry.job, amount), el("td", *_fate(place, entry, sums))],
        )
        if entry.can_update:
            row.element.querySelector("input").checked = entry.chosen
        return row.element

    def _amount(self, job: Definition) -> str:
        return imports.amount_of(job.action, self._tokens.of(job))

    def _cells(self, job: Definition, amount: str) -> Iterator[Element]:
        settings, payer = self._client.state.settings, job.payer
        args = "" if isinstance(job.action, Payout) else words.as_json(job.action.columns().args)
        proviso = keeping.proviso(job, settings)
        yield el("td", job.name)
        call = el("code", job.action.summary()), el("small.code", args)
        yield el("td", *call, el("p", amount and f"Amount: {amount}"))
        yield el("td", keeping.occasion(job, settings), el("small", proviso and f"Only if {proviso}"))
        network = network_chip(payer.network, settings.is_real(payer.network))
        yield el("td", network, el("small", f"Key: {payer.key}"))


def problems_in(file_name: str, problems: list[Problem]) -> Iterator[Element]:
    title = f"{file_name} has {counted(len(problems), 'problem')}."
    advice = "Nothing was imported. Mend it, and choose it again."
    yield el("p.verdict.bad", badge(title, "bad"), el("span", advice))
    for problem in problems[:_MOST_ROWS]:
        yield el("p.problem", str(problem))
    if len(problems) > _MOST_ROWS:
        yield el("p.muted", f"And {len(problems) - _MOST_ROWS:,} more.")


def _rank(entry: Entry) -> int:
    """What needs a look comes first, so that it is not cut off. No warning moves a row that can be ticked."""
    return 0 if entry.differences else 1 if entry.warnings else 2


def _fate(place: int, entry: Entry, sums: list[Difference]) -> Iterator[Element]:
    if entry.differences:
        yield el("p", badge("Here already, but different", "warn"))
    else:
        yield el("p", "Here already" if entry.namesake else "New")
    for name, here, in_file in (*sums, *entry.differences):
        yield el("p", el("code", name), el("small", f"Here: {here}"), el("small", f"In the file: {in_file}"))
    for warning in entry.warnings:
        yield el("p", badge(warning, "warn"))
    if entry.can_update:
        box = el("input", type="checkbox", name="update", value=str(place))
        yield el("label.check", box, el("span", "Update", el("span.unseen", f" {entry.job.name}")))

"""The sheet that a payout's payees come from: reading it, and saying what is unclear or wrong in it."""

from collections.abc import Awaitable, Callable, Iterator

from starwheel.errors import Refused
from starwheel.interop import js_object
from starwheel.jobfiles import BadJobFile
from starwheel.jobfiles.sheets import MAX_SHEET_BYTES, Question, Sheet, Unclear
from starwheel.model.tokens import Token
from starwheel.model.words import counted
from starwheel.ui.dom import Element, Part, badge, button, el
from starwheel.ui.pacing import Latest
from starwheel.ui.spreadsheets import read_sheet

_MOST_PROBLEMS = 200
_PASTED = "What you pasted"


class SheetPanel:
    def __init__(self, panel: Part, take: Callable[[Sheet], Awaitable[None]]) -> None:
        self.reading = Latest(self._read)
        self.fault: Refused | None = None  # The list is not what the operator last gave.
        self._panel = panel
        self._take = take
        self._source: Element | str = ""  # A file, or pasted text.
        self._data: bytes | str | None = None
        self._token: Token | None = None
        self._choices: dict[str, str] = {}
        self._answered: dict[str, Question] = {}
        self._is_taken = False  # From then on the list may be mended by hand, and a reading only checks it.
        self._has_list = False

    def use(self, source: Element | str, *, has_list: bool) -> None:
        self._source, self._data, self._has_list = source, None, has_list
        self._choices, self._answered, self._is_taken = {}, {}, False
        self.reading.request()

    def check_against(self, token: Token | None) -> None:
        if token != self._token:
            self._token = token
            self.reading.request()

    def answer(self, choice: str) -> None:
        """As the value of an option's button has it."""
        topic, _, value = choice.partition("=")
        self._choices, self._is_taken = self._choices | {topic: value}, False
        self.reading.request()

    async def _read(self) -> None:
        source, choices = self._source, self._choices
        if not source:
            self.fault = None
            await self._panel.fill(object(), list)
            return
        name = _PASTED if isinstance(source, str) else source.name
        await self._panel.fill(object(), lambda: [el("p", badge("Reading the sheet…", "busy"))])
        try:
            data = self._data or await _content_of(source)
            if choices is self._choices:
                self._data = data  # A file that has been saved again since can no longer be read.
            sheet = await read_sheet(data, self._token, choices)
        except Refused as refusal:
            fault = self.fault = refusal
            await self._panel.fill(object(), lambda: self._explain(name, fault))
            if name is not _PASTED:  # Cells may still be being typed.
                self._panel.element.scrollIntoView(js_object(block="nearest"))
            return
        if choices is not self._choices:  # Another has been given meanwhile.
            return
        self.fault = None
        if not self._is_taken:
            self._is_taken = self._has_list = True
            await self._take(sheet)
        await self._panel.fill(object(), lambda: self._describe(name, sheet))

    def _describe(self, name: str, sheet: Sheet) -> Iterator[Element]:
        found = badge(f"{name} has {counted(len(sheet.payees), 'payee')}.", "ok")
        yield el("p.verdict.ok", found, *(el("span", note) for note in sheet.notes))
        for question in self._answered.values():
            yield self._ask(question)

    def _explain(self, name: str, fault: Refused) -> Iterator[Element]:
        if isinstance(fault, Unclear):
            self._answered[fault.question.topic] = fault.question
            yield self._ask(fault.question)
        elif isinstance(fault, BadJobFile):
            title = badge(f"{name} has {counted(len(fault.problems), 'problem')}.", "bad")
            advice = "Mend the cells above." if name is _PASTED else "Mend the sheet, and choose it again."
            yield el("p.verdict.bad", title, el("span", advice))
            yield from (el("p.problem", str(problem)) for problem in fault.problems[:_MOST_PROBLEMS])
            if len(fault.problems) > _MOST_PROBLEMS:
                yield el("p.muted", f"And {len(fault.problems) - _MOST_PROBLEMS:,} more.")
        else:
            yield el("p.verdict.bad", badge(str(fault), "bad"))
        if self._has_list:
            yield el("div.buttons", button("Keep the list below instead", "drop_sheet"))

    def _ask(self, question: Question) -> Element:
        """It stays once it is answered, so that a wrong click can be put right."""
        options = []
        for value, label in question.options:
            is_chosen = self._choices.get(question.topic) == value
            options.append(
                button(label, "answer", f"{question.topic}={value}", "option" + ".primary" * is_chosen)
            )
            options[-1].ariaPressed = str(is_chosen).lower()
        return el("div.question", el("p", question.text), el("div.buttons", *options))


async def _content_of(source: Element | str) -> bytes | str:
    """One byte past the limit is enough for the refusal."""
    if isinstance(source, str):
        return source
    return bytes((await source.slice(0, MAX_SHEET_BYTES + 1).arrayBuffer()).to_bytes())

"""A list of payees of any length: a page at a time, searchable, with those who need a look first."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from starwheel.model.tokens import Token
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, Parts, badge, clone, copyable, el, set_options
from starwheel.ui.model.payroll import Line, name_of, shown
from starwheel.ui.pacing import Latest, paced

PAGE = 50


class PayeeList:
    def __init__(
        self,
        place: Element,
        label: str,
        buttons: Callable[[Line], Iterable[Element]] = lambda _: (),
        link: Callable[[str], str] = lambda _: "",
    ) -> None:
        """`link` gives the address of a hash's page in an explorer."""
        self._root = clone("payee-list")
        self._parts = Parts(self._root)
        self._buttons = buttons
        self._link = link
        self._lines: Sequence[Line] = ()
        self._token: Token | None = None
        self._options: dict[str, list[tuple[str, str]]] = {}
        self._rows: dict[object, Element] = {}
        self._drawing = Latest(self._draw)
        self._root.ariaLabel = label
        place.append(self._root)

    async def show(self, lines: Sequence[Line], token: Token | None) -> None:
        self._lines, self._token = lines, token
        self._drawing.request()
        await self._drawing.done()

    def browsed(self, control: Element) -> bool:
        """Whether the control that has changed is one of its own."""
        if not self._root.contains(control):
            return False
        if control != self._parts["pages"].element:
            self._parts["pages"].element.value = "0"
        self._drawing.request()
        return True

    async def _draw(self) -> None:
        lines, words = self._lines, self._parts["sought"].element.value.casefold().split()
        counts = Counter([line.status.word async for line in paced(lines) if line.status])
        statuses = [(word, f"{word} ({count:,})") for word, count in sorted(counts.items())]
        only = self._offer("statuses", [("", f"All ({len(lines):,})"), *statuses], offered=len(counts) > 1)
        urgent: list[Line] = []
        rest: list[Line] = []
        async for line in paced(lines):
            if (not only or (line.status and line.status.word == only)) and (
                not words or line.matches(words)
            ):
                (urgent if line.needs_a_look else rest).append(line)
        found = urgent + rest
        pages = [
            (str(at), f"{at + 1:,} to {min(at + PAGE, len(found)):,} of {len(found):,}")
            for at in range(0, len(found), PAGE)
        ]
        first = int(self._offer("pages", pages, offered=len(pages) > 1) or 0)
        page = [(line, self._token) for line in found[first : first + PAGE]]
        await self._parts["lines"].fill(page, lambda: self._rows_of(page))
        self._parts["nobody"].set(hidden=bool(found))
        self._root.hidden = not lines

    def _offer(self, name: str, options: list[tuple[str, str]], *, offered: bool) -> str:
        """Returns what is chosen. A list that is open would close if its options were replaced."""
        select, before = self._parts[name].element, self._options.get(name, [])
        if dict(options).keys() != dict(before).keys():
            set_options(select, options, select.value)
        else:
            for index, (new, old) in enumerate(zip(options, before, strict=True)):
                if new != old:
                    select.options.item(index).text = new[1]
        self._options[name] = options
        self._parts[name].set(hidden=not (offered or (select.value and name == "statuses")))
        return str(select.value)

    def _rows_of(self, page: list[tuple[Line, Token | None]]) -> Iterator[Element]:
        """Only a line that has changed is built again."""
        before, self._rows = self._rows, {}
        for line, token in page:
            key = (line._replace(notes=tuple(line.notes)), token)
            self._rows[key] = before.get(key) or self._row(line, token)
            yield self._rows[key]

    def _row(self, line: Line, token: Token | None) -> Element:
        payee, status, name = line.payee, line.status, name_of(line.payee)
        who = el(
            "div.who",
            el("strong", payee.name) if payee.name else None,
            copyable(payee.to, shortened(payee.to), f"the address of {name}"),
            el("small", payee.reference) if payee.reference else None,
        )
        proof = line.hash and copyable(
            line.hash, shortened(line.hash), f"the hash for {name}", self._link(line.hash)
        )
        news = el(
            "div.news",
            badge(status.word, status.tone) if status else None,
            proof or None,
            el("small", status.detail) if status and status.detail else None,
            *(badge(note.text, note.tone) if note.tone else el("small", note.text) for note in line.notes),
        )
        amount = el("div.amount", shown(payee.amount, token))
        buttons = el("div.buttons", *self._buttons(line))
        return el("li.striking" if line.needs_a_look else "li", who, amount, news, buttons)

"""A table of any length that has elements only for the rows in view."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import js
from pyodide.ffi import create_proxy

from starwheel.browser.interop import listen
from starwheel.ui.dom import Element, Part, Parts, clone, document
from starwheel.ui.pacing import Latest, paced

_SPARE_ROWS = 4  # On each side, so that a scroll shows no gap before the next draw.

K = TypeVar("K", int, str)


class Row(Parts):
    def __init__(self, template: str) -> None:
        self.element = clone(template)
        super().__init__(self.element)
        self.whole = Part(self.element)

    def place(self, key: object, index: int, height: int) -> None:
        self.whole.data.set(key=str(key))
        self.whole.style.set(top=f"{index * height}px")
        self.whole.set(ariaRowIndex=str(index + 2))


class Grid(Generic[K]):
    """A row keeps its elements while it is in view or has the focus, however the list is reordered."""

    def __init__(self, scroller: Element, template: str, paint: Callable[[Row, K], None]) -> None:
        self.keys: Sequence[K] = []
        self.scrolled = 0
        self._scroller = scroller
        self._template = template
        self._paint: Callable[[Row, K], None] = paint
        self._table = Part(scroller.querySelector("table"))
        self._body = scroller.querySelector("tbody")
        self._body_style = Part(self._body.style)
        self._rows: dict[K, Row] = {}  # In the document's order.
        self._spare: list[Row] = []
        self._row_height = self._height = 0
        self._repaint = False
        self._focus_wanted: tuple[K, str] | None = None
        self._drawing = Latest(self._draw)
        listen(scroller, "scroll", self._on_scroll)
        js.ResizeObserver.new(create_proxy(self._measure)).observe(scroller)

    async def show(self, keys: Sequence[K]) -> None:
        self.keys, self._repaint = keys, True
        self._drawing.request()
        await self._drawing.done()

    def rewind(self) -> None:
        if self.scrolled:
            self._scroller.scrollTop = self.scrolled = 0

    def pressed(self, event: Any) -> None:
        """The arrow keys move between rows, and stay in their column."""
        page, everything = self._height // (self._row_height or 1) - 1, len(self.keys)
        steps = {"ArrowDown": 1, "ArrowUp": -1, "PageDown": page, "PageUp": -page}
        step = (steps | {"End": everything, "Home": -everything}).get(event.key)
        key = self._focused() if step else None
        if step and key is not None and key in self.keys:
            event.preventDefault()
            if self._focus_wanted and self._focus_wanted[0] in self.keys:  # A held key outruns the drawing.
                key = self._focus_wanted[0]
            index = max(0, min(self.keys.index(key) + step, everything - 1))
            self._focus_wanted = (self.keys[index], event.target.dataset.part)
            self._drawing.request()

    def _on_scroll(self, _event: Any) -> None:
        self.scrolled = int(self._scroller.scrollTop)
        self._drawing.request()

    def _measure(self, *_: Any) -> None:
        self._height, self.scrolled = self._scroller.clientHeight, int(self._scroller.scrollTop)
        style = js.getComputedStyle(self._scroller)
        self._row_height = int(style.getPropertyValue("--row").removesuffix("px"))
        self._drawing.request()

    def _focused(self) -> K | None:
        row = document.activeElement.closest("tr")
        return next((key for key in self._rows if self._rows[key].element == row), None) if row else None

    async def _draw(self) -> None:
        if not self._height:
            return
        keys, height, repaint, self._repaint = self.keys, self._row_height, self._repaint, False
        self._table.set(ariaRowCount=str(len(keys) + 1))
        self._body_style.set(height=f"{len(keys) * height}px")
        first = max(0, self.scrolled // height - _SPARE_ROWS)
        last = min(len(keys), (self.scrolled + self._height) // height + _SPARE_ROWS)
        focus_wanted = self._focus_wanted
        pinned = [self._focused(), focus_wanted[0] if focus_wanted else None]
        indices = {
            *range(first, last),
            *(keys.index(key) for key in pinned if key is not None and key in keys),
        }
        wanted = {keys[index]: index for index in sorted(indices)}

        # The focused row is never given to another key: the next keystroke would act on the wrong one.
        leaving = [key for key in self._rows if key not in wanted and key != pinned[0]]
        async for key, index in paced(wanted.items()):
            row = self._rows.get(key)
            if row is None or repaint:
                row = row or self._adopt(key, leaving)
                self._paint(row, key)
            row.place(key, index, height)
        self._arrange(list(wanted))
        if focus_wanted and focus_wanted[0] in wanted:
            self._rows[focus_wanted[0]][focus_wanted[1]].element.focus()
        if self._focus_wanted is focus_wanted:
            self._focus_wanted = None

    def _adopt(self, key: K, leaving: list[K]) -> Row:
        if leaving:  # It keeps its place in the document until `_arrange`.
            old = leaving.pop()
            self._rows = {key if each == old else each: row for each, row in self._rows.items()}
        else:
            self._rows[key] = self._spare.pop() if self._spare else Row(self._template)
            self._body.append(self._rows[key].element)
        return self._rows[key]

    def _arrange(self, order: list[K]) -> None:
        """Put the rows in reading order. Moving one would drop its focus, so the others move around it."""
        if list(self._rows) == order:
            return
        focused = self._focused()
        for key in self._rows.keys() - set(order):
            if key == focused:
                self._scroller.focus()
            self._spare.append(self._rows.pop(key))
            self._spare[-1].element.remove()
        present = list(self._rows)
        for place, key in enumerate(order):
            if present[place] == key:
                continue
            if key == focused:
                ahead = present[place : present.index(key)]
                self._rows[key].element.after(*(self._rows[each].element for each in ahead))
            else:
                self._rows[present[place]].element.before(self._rows[key].element)
            present.remove(key)
            present.insert(place, key)
        self._rows = {key: self._rows[key] for key in order}

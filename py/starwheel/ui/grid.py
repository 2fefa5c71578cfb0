"""A table of any length that has elements only for the rows in view."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import js
from pyodide.ffi import create_proxy, jsnull

from starwheel.interop import listen, now
from starwheel.ui.dom import Element, Part, Parts, clone, document
from starwheel.ui.model.listing import in_order_already
from starwheel.ui.pacing import Latest, give_way, paced, spend

_SPARE_ROWS = 3  # On each side, so that a scroll shows no gap before the next draw.
_SETTLES_MS = 200
_NEW_ROW_S = 0.0005  # Part of what the browser will spend on styling and painting it.

K = TypeVar("K", bound=int | str)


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

    def __init__(
        self,
        scroller: Element,
        template: str,
        paint: Callable[[Row, K], None],
        scrolled: Callable[[], None] | None = None,
    ) -> None:
        self.keys: Sequence[K] = []
        self.scrolled = 0
        self._scroller = scroller
        self._template = template
        self._paint: Callable[[Row, K], None] = paint
        self._tell_scrolled = scrolled
        self._table = Part(scroller.querySelector("table"))
        self._body = scroller.querySelector("tbody")
        self._body_style = Part(self._body.style)
        self._rows: dict[K, Row] = {}  # In the document's order.
        self._spare: list[Row] = []
        self._row_height = self._height = self._scrolled_at = 0
        self._repaint = False
        self._focus_wanted: tuple[K, str] | None = None
        self._drawing = Latest(self._draw)
        listen(scroller, "scroll", self._on_scroll)
        js.ResizeObserver.new(create_proxy(self._measure)).observe(scroller)

    @property
    def reach(self) -> int:
        """How many rows it would take to fill the list down to the bottom of the screen."""
        return (self.scrolled + self._height) // (self._row_height or 1)

    @property
    def shown(self) -> list[K]:
        return list(self._rows)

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
        self.scrolled, self._scrolled_at = int(self._scroller.scrollTop), now()
        self._drawing.request()
        if self._tell_scrolled:
            self._tell_scrolled()

    def _measure(self, *_: Any) -> None:
        self._height, self.scrolled = self._scroller.clientHeight, int(self._scroller.scrollTop)
        style = js.getComputedStyle(self._scroller)
        self._row_height = int(style.getPropertyValue("--row").removesuffix("px"))
        self._drawing.request()

    def _focused(self) -> K | None:
        row = document.activeElement.closest("tr")
        return next((key for key in self._rows if self._rows[key].element == row), None) if row else None

    def _wanted(self) -> dict[K, int]:
        """The keys that need a row, with their places in the list."""
        keys = self.keys
        first = max(0, self.scrolled // self._row_height - _SPARE_ROWS)
        last = min(len(keys), first + self._height // self._row_height + 2 * _SPARE_ROWS)
        places = set(range(first, last))
        for key in (self._focused(), self._focus_wanted and self._focus_wanted[0]):
            if key and key in keys:
                places.add(keys.index(key))
        return {keys[place]: place for place in sorted(places)}

    async def _draw(self) -> None:
        if not self._height:
            return
        await give_way()
        repaint, self._repaint = self._repaint, False
        self._table.set(ariaRowCount=str(len(self.keys) + 1))
        self._body_style.set(height=f"{len(self.keys) * self._row_height}px")
        wanted, focus_wanted = self._wanted(), self._focus_wanted
        leaving = [key for key in self._rows if key not in wanted]
        async for key, place in paced(wanted.items()):
            is_new = key not in self._rows
            row = self._adopt(key, leaving) if is_new else self._rows[key]
            if is_new or repaint:
                self._paint(row, key)
            row.place(key, place, self._row_height)
        self._drop(self._rows.keys() - wanted.keys())
        # Rows are placed by `top`, so their order matters only to the keyboard and to screen readers.
        if now() - self._scrolled_at > _SETTLES_MS or self._body.querySelector(":focus-visible"):
            self._arrange(list(wanted))
        if focus_wanted and focus_wanted[0] in wanted:
            self._rows[focus_wanted[0]][focus_wanted[1]].element.focus()
        if self._focus_wanted is focus_wanted:
            self._focus_wanted = None

    def _adopt(self, key: K, leaving: list[K]) -> Row:
        spend(_NEW_ROW_S)
        # The focused row is never given to another key: the next keystroke would act on the wrong one.
        if leaving and leaving[0] == self._focused():
            del leaving[0]
        if leaving:  # It keeps its place in the document until `_arrange`.
            old = leaving.pop(0)
            self._rows = {key if each == old else each: row for each, row in self._rows.items()}
        else:
            self._rows[key] = self._spare.pop() if self._spare else Row(self._template)
            self._body.append(self._rows[key].element)
        return self._rows[key]

    def _drop(self, keys: set[K]) -> None:
        if keys and self._focused() in keys:
            self._scroller.focus()
        for key in keys:
            self._spare.append(self._rows.pop(key))
            self._spare[-1].element.remove()

    def _arrange(self, order: list[K]) -> None:
        """Put the rows in reading order. A row that is moved loses its focus and is laid out afresh."""
        if list(self._rows) == order:
            return
        staying = in_order_already(list(self._rows), order, self._focused())
        following = jsnull
        for key in reversed(order):
            if key not in staying:
                self._body.insertBefore(self._rows[key].element, following)
            following = self._rows[key].element
        self._rows = {key: self._rows[key] for key in order}

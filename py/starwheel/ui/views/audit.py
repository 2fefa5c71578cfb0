"""Who changed what, and when: newest first, a page at a time."""

from starwheel.api.queries import ListAudit
from starwheel.model.audit import AuditEntry
from starwheel.ui.dom import Element, el
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model.words import moment, said
from starwheel.ui.screen import Page, View

PAGE = 50


class AuditView(View):
    def __init__(self, page: Page, root: Element) -> None:
        super().__init__(page, root)
        self._starts = [""]  # What each page comes after, down to the one that is wanted.
        self._next: str | None = None  # Known once that page is shown, if there is an older one.
        self._reading = Inquiry(self._ask)

    def enter(self, query: dict[str, str]) -> None:
        self._turn_to([""])

    async def draw(self) -> None:
        self._reading.renew(self._starts if len(self._starts) > 1 else None)  # Only the newest page changes.
        self.parts["fault"].say(self._reading.fault)
        self.parts["newer"].set(ariaDisabled=str(len(self._starts) == 1).lower())
        self.parts["older"].set(ariaDisabled=str(self._next is None).lower())

    async def do_older(self, _: str) -> None:
        if self._next:
            self._turn_to([*self._starts, self._next])

    async def do_newer(self, _: str) -> None:
        self._turn_to(self._starts[:-1] or [""])

    def _turn_to(self, starts: list[str]) -> None:
        self._starts, self._next = starts, None
        self._reading.ask_now()

    async def _ask(self) -> None:
        starts = self._starts
        found = await self.client.send(ListAudit(starts[-1], PAGE + 1))
        if starts is not self._starts:
            return
        entries = found[:PAGE]
        await self.parts["entries"].fill([entry.key for entry in entries], lambda: map(self._row, entries))
        if starts is self._starts:
            self._next = entries[-1].key if len(found) > PAGE else None
        self.parts["page"].text(f"Page {len(starts):,}")
        self.parts["table"].set(hidden=not entries)
        self.parts["empty"].set(hidden=bool(entries))
        self.redraw.request()

    def _row(self, entry: AuditEntry) -> Element:
        zone = self.page.zone
        who = el("td.who", entry.who or el("span.muted", "In a tab"))
        return el("tr", el("td.when", moment(entry.at, zone)), who, el("td", said(entry.did, zone)))

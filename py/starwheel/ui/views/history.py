"""Every run that is kept, newest first. Pages are loaded as the operator nears the end of them."""

from dataclasses import replace
from typing import Any

from starwheel.interop import now
from starwheel.model.amount import xlm
from starwheel.model.history import EVERY_RUN, RunFilter
from starwheel.model.ids import JobId
from starwheel.model.words import shortened
from starwheel.ui.dom import Element, download
from starwheel.ui.grid import Grid, Row
from starwheel.ui.inquiry import Inquiry
from starwheel.ui.model import words
from starwheel.ui.model.exports import as_csv_file, as_json_file
from starwheel.ui.model.history import RunList, all_runs, day_bounds, history_stamp, runs_with_calls
from starwheel.ui.model.status import hash_of, lateness_of, marks_of, result_of, run_status, stage_of
from starwheel.ui.pacing import load
from starwheel.ui.screen import Page, View

_ROWS_AHEAD = 20  # Loaded beyond the screen, so that scrolling seldom meets the end.


class HistoryView(View):
    def __init__(self, page: Page, root: Element) -> None:
        super().__init__(page, root)
        self._filter = EVERY_RUN
        self._list = RunList(self.client, EVERY_RUN)
        self._listed_for: RunFilter | None = None
        self._listing = Inquiry(self._ask_afresh)
        self._paging = Inquiry(self._ask_more)
        scroller = self.parts["scroller"].element
        self._grid: Grid[str] = Grid(scroller, "run-row", self._paint, scrolled=self._page_in)

    def enter(self, query: dict[str, str]) -> None:
        self._listed_for = None
        if query:
            self._set_filters(query.get("state", ""), query.get("job", ""))
        self._listing.ask_now()

    def edited(self, control: Element) -> None:
        since, _ = day_bounds(self.value("since"), self.page.zone)
        _, until = day_bounds(self.value("until"), self.page.zone)
        outcome, search = (self.parts[name].element.value for name in ("state", "search"))
        self._filter = RunFilter(self._filter.job, outcome, since, until, search)
        self._listing.ask_now()

    def pressed(self, event: Any) -> None:
        self._grid.pressed(event)

    async def draw(self) -> None:
        self._keep_current()
        listed, wanted = self._list, self._filter
        job = None if wanted.job is None else self.state.jobs.get(wanted.job)
        is_empty = not listed.runs and not listed.has_more
        self.parts["only"].set(hidden=wanted.job is None)
        self.parts["only"].text(f"Only {job.definition.name if job else 'a deleted job'}")
        self.parts["fault"].say(self._listing.fault or self._paging.fault)
        if self._listed_for is not None:
            self.parts["count"].text(listed.count)
            self.parts["empty"].set(hidden=not is_empty or self._listed_for != EVERY_RUN)
            self.parts["no-match"].set(hidden=not is_empty or self._listed_for == EVERY_RUN)
        await self._grid.show(list(listed.runs))

    async def do_clear_filters(self, _: str) -> None:
        self._set_filters("", "")
        self._listing.ask_now()
        self.parts["search"].element.focus()

    async def do_retry_shown(self, _: str) -> None:
        runs = await all_runs(self.client, replace(self._filter, state=self._filter.state or "trouble"))
        await (await load("job_actions")).JobActions(self.page).retry(runs)

    async def do_export_csv(self, _: str) -> None:
        text = await as_csv_file(runs_with_calls(self.client, self._filter), self.state.settings)
        download("starwheel-history.csv", text, "text/csv")

    async def do_export_json(self, _: str) -> None:
        text = await as_json_file(runs_with_calls(self.client, self._filter), self.state.settings)
        download("starwheel-history.json", text, "application/json")

    async def do_export_report(self, _: str) -> None:
        dialog = (await load("dialogs.report")).ReportDialog
        await dialog(self.page, self.value("since"), self.value("until"), self._filter.job).show()

    def _set_filters(self, state: str, job: str) -> None:
        """From the address, which may hold anything. The list of outcomes takes only one of its own."""
        outcomes = self.parts["state"].element
        outcomes.value = state
        for name in ("search", "since", "until"):
            self.parts[name].element.value = ""
        outcomes.selectedIndex = max(outcomes.selectedIndex, 0)
        self._filter = RunFilter(JobId(int(job)) if job.isdecimal() else None, outcomes.value)

    # Loading

    def _keep_current(self) -> None:
        if self._is_short(self._list):
            self._paging.renew()  # The window has grown, or a page could not be read.
        if not self._paging.waiting:
            running = any(job.run for job in self.state.jobs.values())
            self._listing.renew(None if running else (history_stamp(self.state), self._grid.scrolled))

    def _page_in(self) -> None:
        if self._is_short(self._list) and not self._paging.waiting:
            self._paging.ask_now()

    def _is_short(self, listed: RunList) -> bool:
        in_play = self.page.view is self and self._listed_for == self._filter
        return in_play and listed.lacks(self._grid.reach + _ROWS_AHEAD)

    async def _ask_more(self) -> None:
        while self._is_short(self._list):
            await self._list.load_page()
            self.redraw.request()

    async def _ask_afresh(self) -> None:
        wanted = self._filter
        if self._stays_put(wanted):
            await self._list.update(self._grid.shown)
            await self._list.recount()
            self.redraw.request()
            return
        fresh = RunList(self.client, wanted)
        await fresh.load_page()
        while self._is_short(fresh) and wanted == self._filter and not self._grid.scrolled:
            await fresh.load_page()  # The rows on the screen stay until there are enough to replace them.
        if wanted == self._filter and not self._stays_put(wanted):
            self._list, self._listed_for = fresh, wanted
            self._grid.rewind()
            self._page_in()
            self.redraw.request()

    def _stays_put(self, wanted: RunFilter) -> bool:
        """New runs come in at the top, and would push away the rows that the operator has scrolled to."""
        return wanted == self._listed_for and self._grid.scrolled > 0

    def _paint(self, row: Row, run_id: str) -> None:
        run = self._list.runs.get(run_id)
        if run is None:
            return
        word, tone, _ = run_status(run)
        zone = self.page.zone
        result = result_of(run, stage_of(run, self.state), zone, self.state.settings, now())
        row["name"].set(textContent=run.name, title=run.name)
        row["marks"].say(marks_of(run))
        row["status"].set(textContent=word, className=f"status {tone}")
        row["scheduled"].text(words.short_moment(run.at, now(), zone))
        row["started"].text("" if run.started is None else words.exact_moment(run.started, zone)[-12:])
        row["late"].text(words.lateness(lateness_of(run)))
        row["result"].set(textContent=result, title=result)
        proof = hash_of(run) if run.listed_in is None else ""  # One payee's would pass for the whole list's.
        row["hash"].text(shortened(proof))
        row["copy"].set(value=proof, hidden=not proof)
        row["fee"].text(xlm(run.tally.fee) if run.tally and run.tally.fee else "")

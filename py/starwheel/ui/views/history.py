"""Every run that is kept, newest first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from starwheel.browser.interop import now
from starwheel.jobs.run import Run
from starwheel.ui.dom import Element, download
from starwheel.ui.grid import Grid, Row
from starwheel.ui.model import words
from starwheel.ui.model.listing import RunQuery, find_run, list_runs
from starwheel.ui.model.runs import as_csv_file, as_json_file
from starwheel.ui.model.status import RUN_STATUS, hash_of, result_of
from starwheel.ui.pacing import paced
from starwheel.ui.screen import View

if TYPE_CHECKING:
    from starwheel.ui.dashboard import Dashboard

_LIST_KEEPS_MS = 900


class HistoryView(View):
    def __init__(self, page: "Dashboard", root: Element) -> None:
        super().__init__(page, root)
        self._query = RunQuery()
        self._listed_for: RunQuery | None = None
        self._listed_at = 0
        self._ids: Sequence[str] = []
        self._grid: Grid[str] = Grid(self.parts["scroller"].element, "run-row", self._paint)

    def enter(self, query: dict[str, str]) -> None:
        self._listed_for = None
        if query:
            job = query.get("job", "")
            self._filter(RunQuery(state=query.get("state", ""), job=int(job) if job.isdecimal() else None))

    def edited(self, control: Element) -> None:
        self._query = replace(self._query, **{control.name: control.value})
        self.redraw.request()

    def pressed(self, event: Any) -> None:
        self._grid.pressed(event)

    async def draw(self) -> None:
        query = self._query
        if query != self._listed_for:
            self._grid.rewind()
        # New runs come in at the top, and would push away the rows that the operator has scrolled to.
        stale = not self._grid.scrolled and abs(now() - self._listed_at) > _LIST_KEEPS_MS
        if stale or query != self._listed_for:
            self._ids = [run.id async for run in paced(await list_runs(self.store, query))]
            self._listed_for, self._listed_at = query, now()
        job = self.store.jobs.get(query.job or 0)
        self.parts["only"].set(hidden=query.job is None)
        self.parts["only"].text(f"Only {job.definition.name if job else 'a deleted job'}")
        self.parts["count"].text(words.counted(len(self._ids), "run"))
        self.parts["empty"].set(hidden=bool(self._ids) or query != RunQuery())
        self.parts["no-match"].set(hidden=bool(self._ids) or query == RunQuery())
        await self._grid.show(self._ids)

    async def do_clear_filters(self, _: str) -> None:
        self._filter(RunQuery())
        self.parts["search"].element.focus()

    async def do_export_csv(self, _: str) -> None:
        text = await as_csv_file(await list_runs(self.store, self._query))
        download("starwheel-history.csv", text, "text/csv")

    async def do_export_json(self, _: str) -> None:
        text = await as_json_file(await list_runs(self.store, self._query))
        download("starwheel-history.json", text, "application/json")

    def _filter(self, query: RunQuery) -> None:
        self._query = query
        self.parts["search"].element.value = query.search
        self.parts["state"].element.value = query.state

    def _paint(self, row: Row, run_id: str) -> None:
        run = find_run(self.store, run_id) or Run(0, "", "No longer kept", 0, "skipped")
        word, tone, _ = RUN_STATUS[run.state]
        zone, result = self.page.zone, result_of(run)
        fee = sum(call.get("fee", 0) for call in run.calls)
        row["name"].set(textContent=run.name, title=run.name)
        row["status"].set(textContent=word, className=f"status {tone}")
        row["scheduled"].text(words.short_moment(run.at, now(), zone))
        row["started"].text("" if run.started is None else words.exact_moment(run.started, zone)[-12:])
        row["late"].text(words.lateness(run.lateness))
        row["result"].set(textContent=result, title=result)
        row["hash"].text(words.shortened(hash_of(run)))
        row["copy"].set(value=hash_of(run), hidden=not hash_of(run))
        row["fee"].text(words.xlm(fee) if fee else "")

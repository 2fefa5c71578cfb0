"""Saves the payment report for a range of days."""

from starwheel.api.reports import Report, report_of_range
from starwheel.errors import Refused
from starwheel.model.ids import JobId
from starwheel.model.words import counted
from starwheel.ui.dom import download_pieces
from starwheel.ui.model.history import day_bounds
from starwheel.ui.pacing import load
from starwheel.ui.screen import Dialog, Page


class ReportDialog(Dialog):
    def __init__(self, page: Page, since: str, until: str, job_id: JobId | None) -> None:
        super().__init__(page, "report-dialog")
        self._job_id = job_id
        self.control("since").value, self.control("until").value = since, until
        job = None if job_id is None else self.state.jobs.get(job_id)
        whose = "every job" if job_id is None else f"“{job.definition.name}”" if job else "a deleted job"
        self.parts["scope"].text(f"A row for each payment of {whose}, and totals. Days are in {page.zone}.")

    async def do_export_csv(self, _: str) -> None:
        await self._save("csv")

    async def do_export_xlsx(self, _: str) -> None:
        await self._save("xlsx")

    async def _gather(self) -> tuple[str, Report]:
        first, last, zone = self.value("since"), self.value("until"), self.page.zone
        since, until = day_bounds(first, zone)[0], day_bounds(last, zone)[1]
        self.parts["news"].say("")
        report = await report_of_range(self.client.send, since, until, self._job_id, zone)
        if not report.entries:
            raise Refused(f"There is no payment {'in those days' if first or last else 'in the history'}.")
        return "-".join(filter(None, ["starwheel-payments", first, last and f"to-{last}"])), report

    async def _save(self, extension: str) -> None:
        name, report = await self._gather()
        file = await (await load("payment_report")).file_of(report, extension)
        if not self.closed.is_set():
            download_pieces(f"{name}.{extension}", *file)
            self.parts["news"].say(f"Saved {counted(len(report.entries), 'payment')}.")

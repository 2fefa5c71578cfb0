"""The payment report as a file, and the saving of one run's."""

import re
from typing import Any

import js
from pyodide.ffi import to_js

from starwheel.api.reports import Report, as_csv, report_of_run
from starwheel.model.run import Run
from starwheel.schedules import to_datetime
from starwheel.ui.dom import download_pieces
from starwheel.ui.pacing import paced
from starwheel.ui.screen import Page
from starwheel.ui.spreadsheets import as_xlsx

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


async def save_report_of(page: Page, run: Run, extension: str) -> None:
    report = await report_of_run(page.client.send, run.id, page.zone)
    job = re.sub(r"\W+", "-", run.name[:60]).strip("-")
    name = f"{job}-{to_datetime(run.at, page.zone):%Y-%m-%d}.{extension}"
    download_pieces(name, *await file_of(report, extension))


async def file_of(report: Report, extension: str) -> tuple[Any, str]:
    """Its pieces and its media type."""
    if extension == "csv":
        return js.Array.of("".join([line async for line in paced(as_csv(report))])), "text/csv"
    return js.Array.of(to_js(await as_xlsx(report))), _XLSX

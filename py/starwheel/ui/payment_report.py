"""Saves the report of one run's payments."""

import re

import js
from pyodide.ffi import to_js

from starwheel.api.reports import as_csv, report_of_run
from starwheel.model.run import Run
from starwheel.schedules import to_datetime
from starwheel.ui.dom import download, download_pieces
from starwheel.ui.pacing import paced
from starwheel.ui.screen import Page
from starwheel.ui.spreadsheets import as_xlsx

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


async def save_report_of(page: Page, run: Run, extension: str) -> None:
    report = await report_of_run(page.client.send, run.id, page.zone)
    job = re.sub(r"\W+", "-", run.name[:60]).strip("-")
    name = f"{job}-{to_datetime(run.at, page.zone):%Y-%m-%d}.{extension}"
    if extension == "csv":
        download(name, "".join([line async for line in paced(as_csv(report))]), "text/csv")
    else:
        download_pieces(name, js.Array.of(to_js(await as_xlsx(report))), _XLSX)

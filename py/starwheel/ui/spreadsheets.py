"""Reads and writes spreadsheets in a worker: the libraries are slow, and jobs are due on this thread.

Each function raises `Refused` if the worker cannot be loaded, and can be tried again.
"""

import pickle
from typing import Any

import js
from pyodide.ffi import JsException, to_js

from starwheel.errors import Refused
from starwheel.jobfiles import report, sheets
from starwheel.model.tokens import Token


async def warm_up() -> None:
    """Await it, or start it when a sheet is likely to come. The others are then quick to answer."""
    await _in_worker(int)


async def read_sheet(
    data: bytes | str, token: Token | None = None, choices: sheets.Choices = {}
) -> sheets.Sheet:
    """As `jobfiles.sheets.read_sheet`, with the same refusals."""
    sheet: sheets.Sheet = await _in_worker(sheets.read_sheet, data, token, dict(choices))
    return sheet


async def as_xlsx(payments: report.Report) -> bytes:
    """As `api.reports.as_xlsx`."""
    return bytes(await _in_worker(report.as_xlsx, payments))


async def _in_worker(function: object, *args: object) -> Any:
    try:
        reply = await js.starwheel.askSheetsWorker(to_js(pickle.dumps((function, args))))
    except JsException as error:
        raise Refused(f"The spreadsheet reader failed: {error.message.strip().splitlines()[-1]}") from None
    answer = pickle.loads(reply.to_bytes())
    if isinstance(answer, Refused):
        raise answer
    return answer

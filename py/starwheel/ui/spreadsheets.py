"""Reads and writes spreadsheets in a worker: the libraries are slow, and jobs are due on this thread.

Each function raises `Refused` if the worker cannot be loaded, and can be tried again.
"""

import pickle
from importlib import import_module
from typing import Any

import js
from pyodide.ffi import JsException, to_js

from starwheel.errors import Refused
from starwheel.jobfiles import report, sheets
from starwheel.model.tokens import Token
from starwheel.ui.pacing import paced

_PER_PART = 100  # Payments that are pickled in one piece.


async def warm_up() -> None:
    """Await it, or start it when a sheet is likely to come. The others are then quick to answer."""
    await _in_worker(_load_libraries)


async def read_sheet(
    data: bytes | str, token: Token | None = None, choices: sheets.Choices | None = None
) -> sheets.Sheet:
    """As `jobfiles.sheets.read_sheet`, with the same refusals."""
    sheet: sheets.Sheet = await _in_worker(sheets.read_sheet, data, token, dict(choices or {}))
    return sheet


async def as_xlsx(payments: report.Report) -> bytes:
    """As `api.reports.as_xlsx`."""
    entries = payments.entries
    parts = [entries[first : first + _PER_PART] for first in range(0, len(entries), _PER_PART)]
    return bytes(await _in_worker(_xlsx_of, payments.timezone, *parts))


def _load_libraries() -> None:
    import_module("starwheel.jobfiles.sheets.reading")


def _xlsx_of(timezone: str, *parts: list[report.Entry]) -> bytes:
    return report.as_xlsx(report.Report([entry for part in parts for entry in part], timezone))


async def _in_worker(function: object, *args: object) -> Any:
    question = [pickle.dumps(part) async for part in paced((function, *args))]
    try:
        reply = await js.starwheel.askSheetsWorker(to_js(question))
    except JsException as error:
        raise Refused(f"The spreadsheet reader failed: {error.message.strip().splitlines()[-1]}") from None
    answer = pickle.loads(reply.to_bytes())
    if isinstance(answer, Refused):
        raise answer
    return answer

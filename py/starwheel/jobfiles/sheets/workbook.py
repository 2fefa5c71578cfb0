"""The cells of an XLSX workbook, each checked against what a spreadsheet shows of it."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time
from decimal import ROUND_HALF_UP, Decimal
from functools import lru_cache
from typing import Any, NamedTuple

from openpyxl import load_workbook
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from starwheel.errors import Refused
from starwheel.jobfiles.export import DIGITS_KEPT
from starwheel.jobfiles.sheets.currencies import currency_in_format
from starwheel.jobfiles.sheets.grid import EMPTY, MAX_COLUMNS, Cell, Grid, Row, filled, tidy

MAX_UNPACKED_BYTES = 30_000_000

_NOISE = Decimal("1e-9")  # What sums of binary fractions stray by, at the size of a payroll.
_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_NO_VALUE = "This formula has no saved value. Open the file in a spreadsheet, and save it again."


class _Format(NamedTuple):
    decimals: int | None  # None if it shows as many as there are.
    width: int  # To which it pads with zeros.
    scales: bool  # As a percentage, or in thousands.
    currency: str


class _Parser(WorkSheetParser):
    """openpyxl's public readers either lose which rows are hidden, or fill a merged range of any size."""

    def parse_cell(self, element: Any) -> Any:
        cell: Any = super().parse_cell(element)
        if cell["value"] is None and element.get("t") != "str" and element.find(FORMULA_TAG) is not None:
            cell["data_type"] = "f"
        return cell


def grids_of(data: bytes) -> list[Grid]:
    """Of the worksheets that are not hidden."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise Refused(
                    f"Unpacked, the workbook is larger than {MAX_UNPACKED_BYTES // 1_000_000} MB. "
                    "Copy the payees to a new one."
                )
        with warnings.catch_warnings(action="ignore"):  # Of features that it would drop on saving.
            book = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
            shown = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            return [Grid(filled(_rows(sheet)), sheet.title) for sheet in shown]
    except Refused:
        raise
    except Exception:  # A damaged file can fail anywhere in the library.
        raise Refused("This is no XLSX workbook, or it is damaged. Save it as XLSX or CSV.") from None


def _rows(sheet: Any) -> Iterator[Row]:
    book = sheet.parent
    with sheet._get_source() as source:
        parser = _Parser(source, sheet._shared_strings, True, book.epoch, book._date_formats)
        for number, records in parser.parse():
            read = {each["column"]: _cell(ReadOnlyCell(sheet, **each)) for each in records}
            width = max((column for column, cell in read.items() if cell != EMPTY), default=0)
            cells = [read.get(column + 1, EMPTY) for column in range(min(width, MAX_COLUMNS + 1))]
            looks: Any = parser.row_dimensions.get(str(number), {})
            yield Row(number, cells, looks.get("hidden") in ("1", "true") or looks.get("ht") == "0")


def _cell(cell: ReadOnlyCell) -> Cell:
    value = cell.value
    if cell.data_type == "f":
        return Cell(flaw=_NO_VALUE)
    if value is not None and cell.font.strike:
        return Cell(tidy(str(value)), flaw="This is struck through. Remove the row, or the line through it.")
    if cell.data_type == "d":
        shown = value.date() if isinstance(value, datetime) and value.time() == time() else value
        return Cell(str(shown), no_amount=f"This is a date or a time ({shown}), not an amount.")
    if isinstance(value, int | float) and not isinstance(value, bool):
        return _number(value, _format(cell.number_format or "General"))
    return EMPTY if value is None else Cell(tidy(str(value)))


def _number(value: float, form: _Format) -> Cell:
    if abs(value) >= 10**DIGITS_KEPT:
        flaw = f"A spreadsheet keeps only {DIGITS_KEPT} digits of a number. Type it again, as text."
        return Cell(f"{value:.0f}", flaw=flaw)
    held = Decimal(f"{value:.{DIGITS_KEPT}g}")
    shown = held.quantize(Decimal(10) ** -(7 if form.decimals is None else form.decimals), ROUND_HALF_UP)
    if shown and abs(shown - held) < _NOISE and len(held.as_tuple().digits) >= DIGITS_KEPT - 2:
        held = shown
    text, objection = f"{held.normalize():f}", ""
    if form.scales:
        objection = f"It holds {text}, but is shown as a percentage or in thousands. Format it as a number."
    elif form.decimals is not None and shown != held:
        objection = f"It shows {shown:f}, but holds {text}. Round it with ROUND, or show all its decimals."
    return Cell(text.zfill(form.width), held, form.currency, objection)


@lru_cache(maxsize=256)
def _format(code: str) -> _Format:
    positive = code.partition(";")[0]
    pattern = _LITERAL.sub("", positive)
    whole, _, fraction = pattern.partition(".")
    is_fixed = re.search("[0#]", pattern) and not re.search("[Ee][+-]|/", pattern)
    return _Format(
        len(re.findall("[0#?]", fraction)) if is_fixed else None,
        whole.count("0") if is_fixed else 0,
        bool(re.search(r"%|[0#],+(?![0#?,])", pattern)),
        currency_in_format(positive),
    )

"""The payment report as a table, and that table as CSV and as XLSX."""

import io
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from starwheel.jobfiles.export import DIGITS_KEPT, csv_lines
from starwheel.model.amount import xlm
from starwheel.model.payments import Payment
from starwheel.model.tokens import Token
from starwheel.schedules import to_datetime

#: With their widths.
_COLUMNS = {
    **{"Date": 20, "Name": 24, "Reference": 16, "Address": 66, "Amount": 24, "Token": 9, "Status": 20},
    **{"Hash": 68, "Fee (XLM)": 13, "Job": 20, "Network": 12, "Token contract": 66, "Cause": 60},
}
_TITLE = "Starwheel payment report"


class Status(StrEnum):
    PAID = "Paid"
    NOT_PAID = "Not paid"
    PAID_ELSEWHERE = "Paid by another Starwheel"
    UNDER_WAY = "Being paid"
    UNKNOWN = "Unconfirmed"
    REMOVED = "Taken off the list"


class Entry(NamedTuple):
    at: int
    payment: Payment
    status: Status
    hash: str
    fee: int  # Of every attempt.
    job: str
    network: str
    cause: str


class Total(NamedTuple):
    network: str
    token: Token
    status: Status
    units: int
    fee: int


@dataclass(frozen=True, slots=True)
class Report:
    entries: list[Entry]
    timezone: str = "UTC"

    def totals(self) -> list[Total]:
        """For each token: what was paid, what was not, and any other status that occurs."""
        units: Counter[tuple[str, Token, Status]] = Counter()
        fees = units.copy()
        for entry in self.entries:
            key = (entry.network, entry.payment.token, entry.status)
            units[key] += entry.payment.units
            fees[key] += entry.fee
        tokens = dict.fromkeys((network, token) for network, token, _ in units)
        keys = [(network, token, status) for network, token in tokens for status in Status]
        always = (Status.PAID, Status.NOT_PAID)
        return [Total(*key, units[key], fees[key]) for key in keys if key in units or key[2] in always]


def as_csv(report: Report) -> Iterator[str]:
    """Line by line, to be saved as UTF-8. The totals follow the payments."""

    def written(value: object) -> object:
        if isinstance(value, datetime):
            return value.isoformat(timespec="seconds")
        return f"{value:f}" if isinstance(value, Decimal) else value

    return csv_lines(list(_COLUMNS), ([written(value) for value in row] for row in _rows(report)))


def as_xlsx(report: Report) -> bytes:
    """It takes openpyxl, so the page calls `ui.spreadsheets`. A number too long to stay exact is text."""
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    book.properties.title, book.properties.creator = _TITLE, "Starwheel"
    sheet = book.create_sheet("Payments")
    sheet.freeze_panes = "A2"
    for number, width in enumerate(_COLUMNS.values(), 1):
        sheet.column_dimensions[get_column_letter(number)].width = width

    def cell(value: Any, bold: bool) -> Any:
        made = WriteOnlyCell(sheet)
        if isinstance(value, datetime):
            made.value = value.replace(tzinfo=None, microsecond=0)
        elif isinstance(value, Decimal) and len(value.as_tuple().digits) <= DIGITS_KEPT:
            made.value = value
            made.number_format = "#,##0." + "0" * max(2, len(f"{value:f}".partition(".")[2]))
        elif isinstance(value, Decimal):
            made.value, made.alignment = f"{value:f}", Alignment(horizontal="right")
        elif value:
            made.value = ILLEGAL_CHARACTERS_RE.sub(" ", value)
            made.data_type = "s"  # Never a formula or an error, whatever it starts with.
        if bold:
            made.font = Font(bold=True)
        return made

    sheet.append([cell(heading, True) for heading in (f"Date ({report.timezone})", *list(_COLUMNS)[1:])])
    for number, row in enumerate(_rows(report)):
        sheet.append([cell(value, number >= len(report.entries)) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


def is_report(data: bytes) -> bool:
    """Whether `as_csv` or `as_xlsx` wrote it."""
    from openpyxl import load_workbook

    with suppress(Exception):  # What is no workbook can fail anywhere in the library.
        return load_workbook(io.BytesIO(data), read_only=True).properties.title == _TITLE
    return data.startswith("".join(csv_lines(list(_COLUMNS), [])).encode())


def _rows(report: Report) -> Iterator[list[object]]:
    for at, payment, status, transaction, fee, job, network, cause in report.entries:
        token = payment.token
        who = (to_datetime(at, report.timezone), payment.name, payment.reference, payment.to)
        what = (Decimal(token.whole(payment.units)), token.symbol, status.value)
        yield [*who, *what, transaction, Decimal(xlm(fee)), job, network, token.contract, cause]
    yield []
    # With no status, so that a sum of the rows that say Paid does not count them again.
    for network, token, status, units, fee in report.totals():
        what = (Decimal(token.whole(units)), token.symbol, "")
        label = f"Total {status[0].lower()}{status[1:]}"
        yield ["", label, "", "", *what, "", Decimal(xlm(fee)), "", network, token.contract, ""]

"""A CSV table of jobs as people save it: finds the header and the separator, and names each row's cells."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from starwheel.errors import Refused
from starwheel.jobfiles.cells import read_cell
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.model.fields import FIELDS
from starwheel.schedules.wording import quoted, suggestion

MAX_ROWS = 20_000  # Empty ones included.
MAX_ROWS_ABOVE_HEADER = 50

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 20_000
_NOTES = "notes"
_COLUMNS = {
    **{field.replace("_", ""): field for field in FIELDS},
    **{"tz": "timezone", "arguments": "args"},
    **dict.fromkeys(("note", "notes", "comment", "comments", "remarks", "description"), _NOTES),
}


class Table:
    def __init__(self, text: str) -> None:
        self._lines = io.StringIO(text, newline=None)
        self._header_row, self._separator, self._header = _find_header(self._lines)
        self._columns = [_column(heading) for heading in self._header]
        if problems := list(self._header_problems()):
            raise BadJobFile(problems)

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that hold a job, numbered as in a spreadsheet."""
        # Strict, or a quote left open would swallow the rows below it without a word.
        records = csv.reader(self._lines, delimiter=self._separator, skipinitialspace=True, strict=True)
        row, empty = self._header_row, True
        try:
            for row, cells in enumerate(records, self._header_row + 1):
                if row > MAX_ROWS:
                    raise Refused(f"The table has more than {MAX_ROWS:,} rows, counting the empty ones.")
                if self._holds_a_job(cells):
                    empty = False
                    yield row, cells
        except csv.Error as error:
            advice = 'A cell in quotes must end with one, and a quote inside it is written twice ("").'
            raise BadJobFile([Problem(f"This is not valid CSV: {error}. {advice}", row + 1)]) from None
        if empty:
            raise Refused("The table has a header, but no jobs below it.")

    def fields(self, cells: list[str]) -> dict[str, Any]:
        """A row as the JSON-typed fields of a job. An empty cell leaves its field at the default."""
        for index, cell in enumerate(cells):
            if cell.strip() and (index >= len(self._columns) or not self._columns[index]):
                raise Refused(
                    f"Cell {index + 1} holds {quoted(cell)}, but its column has no heading. "
                    f"A value that contains {quoted(self._separator)} must be in double quotes."
                )
        return {
            column: read_cell(column, cell.strip())
            for column, cell in zip(self._columns, cells, strict=False)
            if cell.strip() and column != _NOTES
        }

    def _holds_a_job(self, cells: list[str]) -> bool:
        if [_column(cell) for cell in cells[: len(self._columns)]] == self._columns:
            return False  # The header again, where two tables were joined.
        notes = {index for index, column in enumerate(self._columns) if column == _NOTES}
        return any(cell.strip() for index, cell in enumerate(cells) if index not in notes)

    def _header_problems(self) -> Iterator[Problem]:
        seen = set()
        for heading, column in zip(self._header, self._columns, strict=True):
            if column in seen:
                yield Problem("This column appears twice.", self._header_row, column)
            elif column in FIELDS:
                seen.add(column)
            elif heading.strip() and column != _NOTES:
                # Ignoring a misspelt "timezone" or "max_runs" would run the job at the wrong times.
                advice = suggestion(heading.lower(), FIELDS) or " To have it ignored, name it notes."
                yield Problem(f"Unknown column.{advice}", self._header_row, quoted(heading))


def _column(heading: str) -> str:
    """The field that a heading names, whatever its case and spacing; else the empty string."""
    return _COLUMNS.get(re.sub(r"[\W_]", "", heading[:100].lower()), "")


def _find_header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    for row, line in zip(range(1, MAX_ROWS_ABOVE_HEADER + 2), lines, strict=False):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True))
            if {"name", "schedule"} <= {_column(cell) for cell in cells}:
                return row, separator, cells
    raise Refused(
        "No header row was found. A job file is a JSON backup, or a CSV table with the columns "
        "name, schedule, timezone, contract, function and args. Save a workbook as CSV first."
    )

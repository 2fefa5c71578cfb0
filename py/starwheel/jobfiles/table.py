"""A CSV table of jobs as people save it: finds the header and the separator, and names each row's cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain

from starwheel.errors import Refused
from starwheel.jobfiles.cells import is_formula_error, read_cell
from starwheel.jobfiles.problems import BadJobFile, Problem, bad_csv
from starwheel.model.fields import FIELDS, PAYOUT_FIELDS, Fields
from starwheel.schedules.wording import quoted, suggestion

MAX_ROWS = 20_000  # Empty ones included.
MAX_ROWS_ABOVE_HEADER = 50

_SEPARATORS = ",;\t|"
_LONGEST_HEADER = 20_000
_NOTES = "notes"
_FIELDS = (*FIELDS, *PAYOUT_FIELDS)
_COLUMNS = {
    **{field.replace("_", ""): field for field in _FIELDS},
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
        records = self._records()
        row, empty = self._header_row, True
        try:
            for row, cells in enumerate(records, self._header_row + 1):
                if row > MAX_ROWS:
                    raise Refused(f"The table has more than {MAX_ROWS:,} rows, counting the empty ones.")
                if self._holds_a_job(cells):
                    empty = False
                    yield row, cells
        except csv.Error as error:
            raise bad_csv(error, row + 1) from None
        if empty:
            raise Refused("The table has a header, but no jobs below it.")

    def read(self, cells: list[str]) -> tuple[Fields, dict[str, Refused]]:
        """The fields, and those at fault. An empty cell leaves its field at the default."""
        first = next(cell.strip() for cell in cells if cell.strip())
        if first.startswith("#") and not is_formula_error(first):
            raise Refused(
                f"{quoted(first)} starts with #, but is in quotes or among the notes, so this row could be "
                "a comment or a job. Remove the row or the #, or put another column first."
            )
        for index, cell in enumerate(cells):
            if cell.strip() and (index >= len(self._columns) or not self._columns[index]):
                raise Refused(
                    f"Cell {index + 1} holds {quoted(cell)}, but its column has no heading. "
                    f"A value that contains {quoted(self._separator)} must be in double quotes."
                )
        fields, unread = {}, {}
        for column, cell in zip(self._columns, cells, strict=False):
            try:
                if cell.strip() and column != _NOTES:
                    fields[column] = read_cell(column, cell.strip())
            except Refused as refusal:
                unread[column] = refusal
        return fields, unread

    def _records(self) -> Iterator[list[str]]:
        """A comment has no cells. It is never parsed, so a quote in it cannot swallow the next row."""
        for line in self._lines:
            if self._is_comment(line):
                yield []
            else:
                # Strict, or a quote left open would swallow the rows below it without a word.
                lines = chain([line], self._lines)
                yield next(csv.reader(lines, delimiter=self._separator, skipinitialspace=True, strict=True))

    def _is_comment(self, line: str) -> bool:
        text = line.lstrip(f" \t\u00a0{self._separator}")
        if not text.startswith("#") or is_formula_error(text.partition(self._separator)[0].strip()):
            return False
        index = line.count(self._separator, 0, len(line) - len(text))
        return self._columns[index : index + 1] != [_NOTES]  # A note may well begin with "#12".

    def _holds_a_job(self, cells: list[str]) -> bool:
        if [_column(cell) for cell in cells[: len(self._columns)]] == self._columns:
            return False  # The header again, where two tables were joined.
        filled = [cell.strip() for cell in cells if cell.strip()]
        if len(filled) == 1 and filled[0].startswith("#"):
            return False  # A comment that a spreadsheet has put in quotes, or a rule made of #.
        notes = {index for index, column in enumerate(self._columns) if column == _NOTES}
        return any(cell.strip() for index, cell in enumerate(cells) if index not in notes)

    def _header_problems(self) -> Iterator[Problem]:
        seen = set()
        for heading, column in zip(self._header, self._columns, strict=True):
            if column in seen:
                yield Problem("This column appears twice.", self._header_row, column)
            elif column in _FIELDS:
                seen.add(column)
            elif heading.strip() and column != _NOTES:
                # Ignoring a misspelt "timezone" or "max_runs" would run the job at the wrong times.
                advice = suggestion(heading.lower(), _FIELDS) or " To have it ignored, name it notes."
                yield Problem(f"Unknown column.{advice}", self._header_row, quoted(heading))


def _column(heading: str) -> str:
    """The field that a heading names, whatever its case and spacing; else the empty string."""
    return _COLUMNS.get(re.sub(r"[\W_]", "", heading[:100].lower()), "")


def _find_header(lines: io.StringIO) -> tuple[int, str, list[str]]:
    # Some tools write the header as a comment, but a comment may also just speak of the columns.
    for commented in (False, True):
        lines.seek(0)
        for row, line in zip(range(1, MAX_ROWS_ABOVE_HEADER + 2), lines, strict=False):
            for separator in _SEPARATORS if line.lstrip().startswith("#") == commented else "":
                cells = next(csv.reader([line[:_LONGEST_HEADER]], delimiter=separator, skipinitialspace=True))
                columns = {_column(cell) for cell in cells}
                if "name" in columns and columns & {"schedule", "on"}:
                    return row, separator, cells
    raise Refused(
        "No header row was found. A job file is JSON, or a CSV table with the columns "
        "name, schedule, timezone, contract, function and args. Save a workbook as CSV first."
    )

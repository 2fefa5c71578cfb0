"""From a file's bytes to the one grid of cells that holds the payees."""

from decimal import Context, localcontext

from starwheel.errors import Refused
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.jobfiles.reader import OLD_OFFICE_START, ZIP_START, decoded
from starwheel.jobfiles.sheets.delimited import grid_of
from starwheel.jobfiles.sheets.grid import Grid
from starwheel.jobfiles.sheets.rows import PayeeRows
from starwheel.jobfiles.sheets.sheet import MAX_SHEET_BYTES, Choices, Option, Question, Sheet
from starwheel.jobfiles.sheets.workbook import grids_of
from starwheel.model.tokens import Token
from starwheel.model.words import counted
from starwheel.schedules.wording import quoted

_EXACT = Context(prec=300)


def read(data: bytes | str, token: Token | None, choices: Choices) -> Sheet:
    try:
        with localcontext(_EXACT):
            return PayeeRows(_grid(data, choices), token, choices).sheet()
    except BadJobFile:
        raise
    except Refused as refusal:
        raise BadJobFile([Problem(str(refusal))]) from None


def _grid(data: bytes | str, choices: Choices) -> Grid:
    if len(data) > MAX_SHEET_BYTES:
        raise Refused(f"The sheet is larger than {MAX_SHEET_BYTES // 1_000_000} MB.")
    if isinstance(data, str):
        return grid_of(data)
    if data.startswith(OLD_OFFICE_START):
        raise Refused("This is an XLS workbook, or one with a password. Save it as plain XLSX or CSV.")
    return _worksheet(grids_of(data), choices) if data.startswith(ZIP_START) else grid_of(decoded(data))


def _worksheet(grids: list[Grid], choices: Choices) -> Grid:
    counts = [(grid, count) for grid in grids if (count := sum(row.has_address for row in grid.rows))]
    if not counts:
        raise Refused("No worksheet that is shown holds an address (G…).")
    if len(counts) == 1:
        return counts[0][0]
    options = [Option(grid.name, f"{quoted(grid.name)} ({counted(count, 'row')})") for grid, count in counts]
    remedy = "Save that one as a file of its own."
    name = Question("worksheet", "Which worksheet holds the payees?", options, remedy).answer(choices)
    return next(grid for grid in grids if grid.name == name)

"""Rows of cells, whichever kind of file they came from."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from starwheel.errors import Refused
from starwheel.jobfiles.table import MAX_ROWS

MAX_COLUMNS = 200
MAX_CELLS = 500_000

#: Loose, so that a mistyped address still marks its row as a payee's. A secret key does too.
ADDRESS = re.compile(r"(?<![A-Za-z0-9])[GCMSgcm][A-Za-z0-9]{49,75}(?![A-Za-z0-9])")

_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


class Cell(NamedTuple):
    text: str = ""
    # Only a workbook has these:
    number: Decimal | None = None
    currency: str = ""  # In its number format.
    no_amount: str = ""  # Why it cannot be paid, though it can be a name or a reference.
    flaw: str = ""  # Why it cannot be used at all.


EMPTY = Cell()


class Row(NamedTuple):
    number: int
    cells: list[Cell]
    hidden: bool = False

    def at(self, column: int | None) -> Cell:
        return EMPTY if column is None or column >= len(self.cells) else self.cells[column]

    @property
    def texts(self) -> list[str]:
        return [cell.text for cell in self.cells if cell.text]

    @property
    def has_address(self) -> bool:
        return any(ADDRESS.search(cell.text) for cell in self.cells)


@dataclass(frozen=True, slots=True)
class Grid:
    rows: list[Row]  # None of them is empty.
    name: str = ""  # Of a worksheet.
    separator: str = ""  # Of a text.


def tidy(text: str) -> str:
    """Without the apostrophe that keeps a cell as text, and what copying from a web page brings along."""
    words = unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split()
    return " ".join(words).removeprefix("'")


def filled(rows: Iterable[Row]) -> list[Row]:
    kept, cells = [], 0
    for row in rows:
        if (cells := cells + len(row.cells) + 1) > MAX_CELLS:
            raise Refused(f"The sheet has more than {MAX_CELLS:,} cells. Copy the payees to a new one.")
        if any(cell.text or cell.flaw for cell in row.cells):
            kept.append(row)
            if len(kept) > MAX_ROWS or len(row.cells) > MAX_COLUMNS:
                raise Refused(f"The sheet has more than {MAX_ROWS:,} rows or {MAX_COLUMNS} columns.")
    return kept

"""What is wrong with a job file, and where."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from starwheel.errors import Refused
from starwheel.schedules.wording import first_few


@dataclass(frozen=True)
class Problem:
    message: str
    row: int | None = None  # From 1: a table's row as a spreadsheet shows it, or a job's place in a backup.
    column: str = ""
    unit: Literal["row", "job"] = "row"

    def __str__(self) -> str:
        if self.row is None:
            return self.message
        column = f", {'column' if self.unit == 'row' else 'field'} {self.column}" if self.column else ""
        return f"{self.unit.capitalize()} {self.row}{column}: {self.message}"


class BadJobFile(Refused):
    """No job of the file is accepted. `problems` has every cause, and the message the first few."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__("\n".join(first_few(problems)))
        self.problems = list(problems)

    def __reduce__(self) -> tuple[Any, ...]:
        return BadJobFile, (self.problems,)


def bad_csv(error: Exception, row: int) -> BadJobFile:
    advice = 'A cell in quotes must end with one, and a quote inside it is written twice ("").'
    return BadJobFile([Problem(f"This is not valid CSV: {error}. {advice}", row)])

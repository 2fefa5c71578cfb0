"""What reading a sheet ends in: its payees, or a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.model.payees import Payee

MAX_SHEET_BYTES = 10_000_000

Topic = Literal["worksheet", "address", "amount", "decimal mark", "hidden rows"]

#: The `value` of the option that was chosen, by its question's topic.
Choices = Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Sheet:
    payees: list[Payee]
    rows: list[int]  # Of each payee, as a spreadsheet numbers them.
    total: str  # In whole tokens.
    currency: str  # As the sheet names it, if it does.
    notes: list[str]  # Sentences on what was left out.


class Option(NamedTuple):
    value: str
    label: str


@dataclass(frozen=True, slots=True)
class Question:
    topic: Topic
    text: str
    options: Sequence[Option]
    remedy: str  # How to change the sheet, for someone who cannot be asked.

    def answer(self, choices: Choices) -> str:
        """Raises `Unclear` until one of the options has been chosen."""
        if choices.get(self.topic) not in [option.value for option in self.options]:
            raise Unclear(self)
        return choices[self.topic]


class Unclear(BadJobFile):
    """The sheet can be read in several ways. Its one problem words the question as an error."""

    def __init__(self, question: Question) -> None:
        options = " or ".join(option.label for option in question.options)
        super().__init__([Problem(f"{question.text} It could be {options}. {question.remedy}")])
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        return Unclear, (self.question,)

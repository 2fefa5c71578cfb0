"""Finds a sheet's header, and which of its columns holds what."""

import re
from dataclasses import dataclass
from itertools import takewhile

from openpyxl.utils import get_column_letter

from starwheel.errors import Refused
from starwheel.jobfiles.sheets.currencies import currency_in, is_currency
from starwheel.jobfiles.sheets.grid import ADDRESS, Grid, Row
from starwheel.jobfiles.sheets.headings import Role, role_of
from starwheel.jobfiles.sheets.numbers import is_numeric
from starwheel.jobfiles.sheets.sheet import Choices, Option, Question, Topic
from starwheel.model.tokens import Token
from starwheel.schedules.wording import quoted

_SAMPLED = 200


@dataclass(frozen=True, slots=True)
class Column:
    index: int
    heading: str
    role: Role
    rank: int
    sample: list[str]  # Its first values.
    has_addresses: bool
    has_numbers: bool

    @property
    def letter(self) -> str:
        return get_column_letter(self.index + 1)

    @property
    def title(self) -> str:
        return quoted(self.heading) if self.heading else self.letter


class Layout:
    def __init__(self, grid: Grid, token: Token | None, choices: Choices) -> None:
        self.header = _header(grid.rows)
        self.body = [row for row in grid.rows if not self.header or row.number > self.header.number]
        if not self.body:
            raise Refused("The sheet has no payees.")
        sample = ([row for row in self.body if row.has_address] or self.body)[:_SAMPLED]
        width = max(len(row.cells) for row in grid.rows)
        self.columns = [self._column(index, sample) for index in range(width)]
        self.address = _one("address", self._addresses(), choices)
        self.amount = _one("amount", self._amounts(), choices)
        self._rest = [each for each in self.columns if each not in (self.address, self.amount)]
        self.memos = self._in_role("memo")
        self.currencies = self._in_role("currency")
        self.names = self._names()
        self.references = self._in_role("reference")[:1]
        self._place_unheaded(token)

    @property
    def unused(self) -> list[Column]:
        used = (*self.memos, *self.currencies, *self.names, *self.references)
        return [each for each in self._rest if each.sample and each not in used]

    def _column(self, index: int, rows: list[Row]) -> Column:
        heading = self.header.at(index).text if self.header else ""
        cells = [cell for row in rows if (cell := row.at(index)).text or cell.flaw]
        has_addresses = any(ADDRESS.match(cell.text) for cell in cells)
        sample = [cell.text for cell in cells]
        return Column(index, heading, *role_of(heading), sample, has_addresses, any(map(is_numeric, cells)))

    def _addresses(self) -> list[Column]:
        """By what they hold: "Recipient" and "Address" head other things as well."""
        held = [each for each in self.columns if each.has_addresses]
        likely = [each for each in held if each.role not in ("currency", "other", "memo")] or held
        headed = [each for each in likely or self.columns if each.role == "address"]
        return headed or likely or self._in_role("name", self.columns)[:1]

    def _amounts(self) -> list[Column]:
        others = [each for each in self.columns if each is not self.address]
        headed = [each for each in others if each.role == "amount"]
        unknown = [each for each in others if each.has_numbers and not each.role]
        likely = [each for each in headed if each.has_numbers]
        if any(each.rank == role_of("amount")[1] for each in likely):
            unknown = [each for each in unknown if currency_in(each.heading)]
        # Beside "Gross", a heading that is not known here may well mean "Net".
        return sorted(likely + unknown, key=lambda each: each.index) if likely else headed or unknown

    def _in_role(self, role: Role, among: list[Column] | None = None) -> list[Column]:
        found = [each for each in among or self._rest if each.role == role]
        return sorted(found, key=lambda each: (not each.sample, each.rank))

    def _names(self) -> list[Column]:
        given, whole, family = (self._in_role(role)[:1] for role in ("given", "name", "family"))
        is_half = whole and whole[0].rank == role_of("name")[1]  # As "Name" is beside "Vorname".
        if given and family:
            return given + family
        return given + whole + family if is_half else given or family or whole

    def _place_unheaded(self, token: Token | None) -> None:
        """A column of currencies counts under any heading. With no headings, the rest go by their looks."""
        for each in self.unused:
            if each.role:
                continue
            if all(text == text.upper() and is_currency(text, token) for text in each.sample):
                self.currencies.append(each)
            elif not (self.header or each.has_addresses or each.has_numbers):
                is_code = all(re.search(r"\d", text) for text in each.sample)
                labels = self.references if is_code else self.names
                labels += [] if labels else [each]


def _header(rows: list[Row]) -> Row | None:
    """Above the first address. A row with a number in it may be a payee's, unless it is clearly a header."""
    best, most = None, 0
    for row in takewhile(lambda row: not row.has_address, rows[:_SAMPLED]):
        roles = {role_of(text)[0] for text in row.texts} - {""}
        if len(row.texts) > 1 and (len(roles) > 1 or not any(map(is_numeric, row.cells))):
            score = len(roles) + len(roles & {"address", "amount"})
            if score >= most:
                best, most = row, score
    return best


def _one(topic: Topic, columns: list[Column], choices: Choices) -> Column:
    if not columns:
        raise Refused(
            f"No column holds the {topic} of each payee. A row needs an address (G…) and an amount."
        )
    if len(columns) == 1:
        return columns[0]
    options = [
        Option(each.letter, f"column {each.title} ({', '.join(map(quoted, each.sample[:2]))})")
        for each in columns
    ]
    remedy = f"Head that column {topic.capitalize()}, and remove the others."
    letter = Question(topic, f"Which column holds the {topic} to pay?", options, remedy).answer(choices)
    return next(each for each in columns if each.letter == letter)

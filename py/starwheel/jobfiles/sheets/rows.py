"""From a grid's rows to payees. No row that may be meant as a payment is passed over in silence."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal

from starwheel.errors import Refused
from starwheel.jobfiles.cells import refuse_damaged
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.jobfiles.sheets import currencies, headings
from starwheel.jobfiles.sheets.grid import ADDRESS, Grid, Row
from starwheel.jobfiles.sheets.layout import Column, Layout
from starwheel.jobfiles.sheets.numbers import Written, is_numeric, written_in
from starwheel.jobfiles.sheets.sheet import Choices, Option, Question, Sheet
from starwheel.model.checks import holds_secret
from starwheel.model.payees import MAX_PAYEES, Payee, check_address, check_label, total_of
from starwheel.model.tokens import MAX_DECIMALS, Token, plain_amount
from starwheel.model.words import counted
from starwheel.schedules.wording import quoted

_MARKS = {".": "point", ",": "comma"}
_COMMENT = re.compile(r"#(?![0-9]|[A-Z/0]+[!?]|N/A)")  # Not a number, nor a formula's error.
_SECRET = (
    "This is a secret key (S…), which gives away its account. Remove it: a payee needs only a G… address."
)
_MEMO = (
    "A contract call carries no memo, so {memo} would not arrive. Ask for the M… address, which has the memo "
    "in it. If this is only a note, head the column Reference."
)


class PayeeRows:
    def __init__(self, grid: Grid, token: Token | None, choices: Choices) -> None:
        secrets = [Problem(_SECRET, row.number) for row in grid.rows if any(map(holds_secret, row.texts))]
        if secrets:
            raise BadJobFile(secrets)
        self._grid, self._token, self._choices = grid, token, choices
        self._layout = Layout(grid, token, choices)
        self._problems: list[Problem] = []
        self._notes = [f"Column {each.title} is not used." for each in self._layout.unused]
        self._named: list[tuple[Row, Column, str]] = []  # Each mention of a currency.

    def sheet(self) -> Sheet:
        rows = self._without_hidden([row for row in self._layout.body if self._counts(row)])
        totals = {row.number for row in rows if self._is_total(row)}
        if not 1 <= (count := len(rows) - len(totals)) <= MAX_PAYEES:
            raise Refused(f"The sheet has {counted(count, 'payee')}. A payout has 1 to {MAX_PAYEES:,}.")
        written = self._written(rows, totals)
        currency = self._currency()
        payees = self._payees([row for row in rows if row.number not in totals])
        amounts = self._settled(rows, written)
        for row in rows:
            if row.number in amounts and row.number not in totals:
                with self._checking(row, self._layout.amount):
                    amount = self._amount(amounts[row.number])
                    payees[row.number] = payees[row.number]._replace(amount=amount)
        if len(amounts) == len(rows):
            self._check_totals(rows, totals, amounts)
        if self._problems:
            raise BadJobFile(sorted(self._problems, key=lambda problem: problem.row or 0))
        return Sheet([*payees.values()], [*payees], total_of(payees.values()), currency, self._notes)

    @contextmanager
    def _checking(self, row: Row, column: Column | None = None) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._object(row, column, str(refusal))

    def _object(self, row: Row, column: Column | None, message: str) -> None:
        self._problems.append(Problem(message, row.number, column.title if column else ""))

    def _counts(self, row: Row) -> bool:
        """As a payment or a total, rather than as a title, a remark or the header again."""
        layout = self._layout
        if row.has_address:
            return True
        if layout.header and row.texts == layout.header.texts:
            return False
        if _COMMENT.match(row.at(0).text):
            return False
        amount, address = row.at(layout.amount.index), row.at(layout.address.index)
        is_remark = len(row.texts) == 1 and not is_numeric(amount)
        if amount.flaw or ((amount.text or address.text) and not is_remark):
            return True
        self._notes.append(f"Row {row.number} has no address and no amount: {quoted(' '.join(row.texts))}.")
        return False

    def _is_total(self, row: Row) -> bool:
        """A last row with nothing but a number is taken for one, and so has to be the sum."""
        amount = row.at(self._layout.amount.index)
        is_bare = row is self._layout.body[-1] and row.texts in ([amount.text], [])
        return not row.has_address and (is_bare or any(map(headings.says_total, row.texts)))

    def _without_hidden(self, rows: list[Row]) -> list[Row]:
        if not (hidden := [row for row in rows if row.hidden and not self._is_total(row)]):
            return rows
        which = f"{counted(len(hidden), 'row')}, from row {hidden[0].number}"
        options = [Option("shown", "only the rows that are shown"), Option("all", "the hidden rows too")]
        text = f"The sheet hides or filters out {which}. Which rows are to be paid?"
        if Question("hidden rows", text, options, "Show or delete them.").answer(self._choices) == "all":
            return rows
        self._notes.append(f"Hidden, and left out: {which}.")
        return [row for row in rows if not row.hidden]

    def _written(self, rows: list[Row], totals: set[int]) -> dict[int, Written]:
        layout, column, written = self._layout, self._layout.amount, {}
        if layout.header:
            if headings.says_other_unit(column.heading):
                self._object(layout.header, column, "Amounts must be in whole tokens, as in 1250.50.")
            self._named.append((layout.header, column, currencies.currency_in(column.heading, self._token)))
        full = [layout.header] if layout.header else [row for row in rows if row.number not in totals]
        width = min(len(row.cells) for row in full)
        for row in rows:
            cell = row.at(column.index)
            self._named += [(row, each, row.at(each.index).text) for each in layout.currencies]
            with self._checking(row, column):
                self._refuse_split(row, width)
                read = written_in(cell._replace(no_amount="") if row.number in totals else cell, self._token)
                written[row.number] = read
                self._named.append((row, column, read.currency))
        return written

    def _refuse_split(self, row: Row, width: int) -> None:
        """Without quotes, 1,250.50 is two cells, and the first would be paid."""
        index = self._layout.amount.index
        if self._grid.separator != ",":
            return
        pair = f"{row.at(index).text},{row.at(index + 1).text}"
        is_unheaded = self._layout.header and not self._layout.header.at(index + 1).text
        if (len(row.cells) > width or is_unheaded) and re.fullmatch(r"[^\d,]*[\d. ]+,\d[\d.]*[^\d,]*", pair):
            raise Refused(f"{quoted(pair)} is split over two cells. Put an amount with a comma in quotes.")
        if self._layout.header and any(cell.text for cell in row.cells[width:]):
            raise Refused("The row has more cells than the header. Put a value with a comma in quotes.")

    def _currency(self) -> str:
        named = [mention for mention in self._named if mention[2]]
        counts = Counter(name for _, _, name in named)
        usual = max(counts, key=lambda name: (len(currencies.code_of(name)) > 3, counts[name]), default="")
        for row, column, name in named:
            if self._token and not currencies.is_of(name, self._token):
                paid_in = self._token.symbol.partition(":")[0] or "another token"
                message = f"This is in {quoted(name)}, but the job pays {paid_in}. Nothing is converted."
                self._object(row, column, message)
            elif not currencies.agree(name, usual) and (
                not self._token or currencies.is_of(usual, self._token)
            ):
                message = f"This is in {quoted(name)}, and others are in {quoted(usual)}."
                self._object(row, column, f"{message} A payout is in one token.")
        return usual

    def _payees(self, rows: list[Row]) -> dict[int, Payee]:
        """Still without their amounts."""
        layout, payees = self._layout, {}
        firsts: dict[str, int] = {}
        for row in rows:
            name = self._label(row, layout.names, "name")
            reference = self._label(row, layout.references, "reference")
            payees[row.number] = payee = Payee(row.at(layout.address.index).text, "", name, reference)
            if _COMMENT.match(next(iter(row.texts), "")):
                self._object(row, None, "This could be a comment or a payee. Remove the row or the #.")
            with self._checking(row, layout.address):
                _check_cell(row, layout.address)
                if ADDRESS.fullmatch(payee.to) and payee.to.islower():
                    raise Refused("An address is written in capitals.")
                check_address(payee.to)
                if (first := firsts.setdefault(payee.step, row.number)) != row.number:
                    raise Refused(f"It repeats row {first}. To pay both, give each a reference of its own.")
            for column in layout.memos:
                if memo := row.at(column.index).text:
                    self._object(row, column, _MEMO.format(memo=quoted(memo)))
        return payees

    def _label(self, row: Row, columns: list[Column], field: str) -> str:
        with self._checking(row, columns[0] if columns else None):
            for column in columns:
                _check_cell(row, column)
            return check_label(" ".join(row.at(column.index).text for column in columns), field)
        return ""

    def _settled(self, rows: list[Row], written: dict[int, Written]) -> dict[int, Decimal]:
        """The cells that can be read in only one way say how to read the others."""
        column = self._layout.amount
        cells = [(row, written[row.number].readings) for row in rows if row.number in written]
        votes = Counter(mark for _, readings in cells if len(readings) == 1 for mark in readings)
        unsure = [(row, readings) for row, readings in cells if len(set(readings.values())) > 1]
        mark = votes.most_common(1)[0][0] if votes else "."
        if unsure and not votes and (not self._problems or "decimal mark" in self._choices):
            mark = self._question(*unsure[0]).answer(self._choices)
        elif len(votes) != 1:
            for row, readings in unsure:
                question = self._question(row, readings)
                options = " or ".join(option.label for option in question.options)
                self._object(row, column, f"It could be {options}. {question.remedy}")
            cells = [(row, readings) for row, readings in cells if len(set(readings.values())) == 1]
        for row, readings in cells:
            if mark not in readings:
                text = quoted(row.at(column.index).text)
                self._object(
                    row, column, f"{text} does not fit the column, which has a decimal {_MARKS[mark]}."
                )
        return {row.number: readings[mark] for row, readings in cells if mark in readings}

    def _question(self, row: Row, readings: dict[str, Decimal]) -> Question:
        column = self._layout.amount
        text = f"Row {row.number}, column {column.title}: how much is {quoted(row.at(column.index).text)}?"
        options = [
            Option(mark, f"{value.normalize():f} (with a decimal {_MARKS[mark]})")
            for mark, value in readings.items()
        ]
        remedy = "Write it with no mark for thousands, or with two or four decimals."
        return Question("decimal mark", text, options, remedy)

    def _amount(self, value: Decimal) -> str:
        if not value:
            raise Refused("The amount is zero. To pay nothing, remove the row.")
        if self._token and self._token.decimals < MAX_DECIMALS:  # Which stands for not known.
            self._token.units(value)
        return plain_amount(value)

    def _check_totals(self, rows: list[Row], totals: set[int], amounts: dict[int, Decimal]) -> None:
        """A total is of all the rows, or else of a section that one follows or another precedes."""
        everything = sum(amounts[row.number] for row in rows if row.number not in totals)
        left_out = [row for row in self._layout.body if row.hidden and row.number not in amounts]
        with_hidden = everything + sum(row.at(self._layout.amount.index).number or 0 for row in left_out)
        so_far = section = Decimal()
        for row in rows:
            amount = amounts[row.number]
            if row.number not in totals:
                so_far, section = so_far + amount, section + amount
                continue
            if amount not in (everything, with_hidden, section, so_far):
                is_part = any(map(headings.says_subtotal, row.texts))
                stated, found = (
                    f"{Decimal(each).normalize():f}" for each in (amount, section if is_part else everything)
                )
                self._object(
                    row, self._layout.amount, f"The total is {stated}, but the rows add up to {found}."
                )
            section = Decimal()


def _check_cell(row: Row, column: Column) -> None:
    cell = row.at(column.index)
    if cell.flaw:
        raise Refused(cell.flaw)
    refuse_damaged(cell.text)

"""The cells of a CSV file, or of pasted text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from starwheel.jobfiles.problems import BadJobFile, Problem, bad_csv
from starwheel.jobfiles.sheets.grid import ADDRESS, MAX_COLUMNS, Cell, Grid, Row, filled, tidy

_SEPARATORS = "\t;|,="
_PADDING = " \u00a0\"'"
_SAMPLED = 50
_FORCED_TEXT = re.compile(r'="(.*)"')  # How some exports keep leading zeros.


def grid_of(text: str) -> Grid:
    separator = _separator(text)
    return Grid(filled(_rows(text, separator)), separator=separator)


def _separator(text: str) -> str:
    """What stands beside the addresses. Counting would be misled by the commas in amounts."""
    votes: Counter[str] = Counter()
    for found in islice(ADDRESS.finditer(text), _SAMPLED):
        after = text[found.end() : found.end() + 100].lstrip(_PADDING)[:1]
        before = text[max(found.start() - 100, 0) : found.start()].rstrip(_PADDING)[-1:]
        votes[next((mark for mark in (after, before) if mark and mark in _SEPARATORS), " ")] += 1
    return votes.most_common(1)[0][0] if votes else max(_SEPARATORS, key=text[:10_000].count)


def _rows(text: str, separator: str) -> Iterator[Row]:
    lines, number = io.StringIO(text, newline=None), 0
    # Strict, or a quote left open would swallow the rows below it without a word.
    records = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for number, record in enumerate(map(_around_address, lines) if separator == " " else records, 1):
            if any("\n" in each.strip() and ADDRESS.search(each) for each in record):
                raise BadJobFile(
                    [Problem("A cell holds several rows. Look for a stray double quote.", number)]
                )
            if len(record) > MAX_COLUMNS and not any(record[MAX_COLUMNS:]):
                record = record[:MAX_COLUMNS]
            yield Row(number, [_cell(each) for each in record[: MAX_COLUMNS + 1]])
    except csv.Error as error:
        raise bad_csv(error, number + 1) from None


def _around_address(line: str) -> list[str]:
    """Names and amounts have spaces of their own, so only those beside the address separate."""
    if not (found := ADDRESS.search(line)):
        return line.split()
    return [part for part in (line[: found.start()], found[0], line[found.end() :]) if part.strip()]


def _cell(text: str) -> Cell:
    forced = _FORCED_TEXT.fullmatch(text)
    return Cell(tidy(forced[1] if forced else text))

"""From a file's bytes to checked jobs: all of them, or none."""

import re
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, Literal

from starwheel.errors import Refused
from starwheel.jobfiles.backup import backup_entries
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.jobfiles.table import Table
from starwheel.model.definition import MAX_JOBS, Definition
from starwheel.model.fields import FIELDS, read_definition
from starwheel.schedules.wording import quoted

MAX_FILE_BYTES = 10_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[\[\]{"])')  # A table's title may begin with "[Draft]".


def read_jobs(data: bytes) -> list[Definition]:
    """The jobs of a JSON backup or a CSV table. Raises `BadJobFile` with a problem for each bad job."""
    try:
        text = _text(data)
        if _JSON_START.match(text):
            return _read_all(enumerate(backup_entries(text), 1), read_definition, "job")
        table = Table(text)
        return _read_all(table.rows(), lambda cells: read_definition(table.fields(cells)), "row")
    except BadJobFile:
        raise
    except Refused as refusal:
        raise BadJobFile([Problem(str(refusal))]) from None


def _text(data: bytes) -> str:
    from charset_normalizer import from_bytes  # The page loads it only when a file is imported.

    if len(data) > MAX_FILE_BYTES:
        raise Refused(f"The file is larger than {MAX_FILE_BYTES // 1_000_000} MB.")
    # With the smallest sample, the first encoding that fits all the bytes wins. A larger one is judged
    # as prose, and a table of cron text and JSON with "€5" in it then passes from UTF-8 to cp1252.
    match = from_bytes(
        data, steps=1, chunk_size=1, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise Refused("This is not a text file. In a spreadsheet, save the table as CSV UTF-8.")
    return str(match)


def _read_all(
    numbered: Iterable[tuple[int, Any]], read: Callable[[Any], Definition], unit: Literal["row", "job"]
) -> list[Definition]:
    entries = list(islice(numbered, MAX_JOBS + 1))
    if len(entries) > MAX_JOBS:
        raise Refused(f"The file has more than {MAX_JOBS:,} jobs.")
    jobs, problems = [], []
    rows_by_name: dict[tuple[str, str], int] = {}
    for row, entry in entries:
        try:
            job = read(entry)
            if (first := rows_by_name.setdefault((job.app, job.name), row)) != row:
                raise Refused(f"{unit.capitalize()} {first} is also named {quoted(job.name)}.", "name")
            jobs.append(job)
        except Refused as refusal:
            column = refusal.field if refusal.field in (*FIELDS, "") else quoted(refusal.field)
            problems.append(Problem(str(refusal), row, column, unit))
    if problems:
        raise BadJobFile(problems)
    return jobs

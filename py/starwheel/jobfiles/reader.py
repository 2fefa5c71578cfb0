"""From a file's bytes to checked jobs: all of them, or none."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, Literal

from starwheel.errors import Refused
from starwheel.jobfiles.archive import is_archive
from starwheel.jobfiles.backup import MAX_FILE_BYTES, backup_entries, is_as_exported
from starwheel.jobfiles.linked import OpenSheet, reading_with_sheet
from starwheel.jobfiles.problems import BadJobFile, Problem
from starwheel.jobfiles.sheets.grid import ADDRESS
from starwheel.jobfiles.table import MAX_ROWS_ABOVE_HEADER, Table
from starwheel.model.actions import KeepAlive, OpenChannels
from starwheel.model.definition import DEFAULT_APP, MAX_JOBS, Definition
from starwheel.model.fields import FIELDS, KEEPER_FIELDS, READABLE, Fields, Reading
from starwheel.schedules import plain_zone
from starwheel.schedules.wording import quoted

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

MAX_TYPED_BYTES = 10_000_000  # For any file but an export.
ZIP_START = b"PK\x03\x04"  # And so a workbook's.
OLD_OFFICE_START = b"\xd0\xcf\x11\xe0"

_GUESS = "cp1252"  # Nothing tells it reliably from another code page.
_ENCODINGS = ["utf_8", "utf_16", _GUESS]
_FOR_CONTRACTS = ("args", "approved", *KEEPER_FIELDS)
_JSON_START = re.compile(r'\s*(?:\{|\[\s*[\[\]{"])')  # A table's title may begin with "[Draft]".
_JOB_HEADING, _SCHEDULE_HEADING, _AMOUNT_HEADING = (
    re.compile(rf'(?:^|[,;\t|])[ "]*(?:{words})[ "]*(?:$|[,;\t|])', re.IGNORECASE | re.MULTILINE)
    for words in ("args|arguments", "schedule", "amount")
)


def read_jobs(data: bytes, most: int = MAX_JOBS, open_sheet: OpenSheet | None = None) -> list[Definition]:
    """The jobs of a file in JSON or CSV. Raises `BadJobFile` with a problem for each bad value."""
    return [job for job in each_job(data, most, open_sheet) if job]


def each_job(data: bytes, most: int, open_sheet: OpenSheet | None = None) -> Iterator[Definition | None]:
    """`read_jobs` in short steps, of which some give no job. None is good unless all are."""
    try:
        if is_archive(data):
            raise Refused("This is a full backup, not a job file. Restore it instead.")
        match = _match_within_limit(data)
        text, is_guessed = str(match), match.encoding == _GUESS

        def read(fields: Fields, unread: dict[str, Refused]) -> Reading:
            return reading_with_sheet(fields, unread | _unsure(fields) if is_guessed else unread, open_sheet)

        if _JSON_START.match(text):
            yield from _read_all(
                enumerate(backup_entries(text), 1), lambda entry: _read_entry(entry, read), "job", most
            )
        else:
            table = Table(text)
            yield from _read_all(table.rows(), lambda cells: read(*table.read(cells)), "row", most)
    except BadJobFile:
        raise
    except Refused as refusal:
        raise BadJobFile([Problem(str(refusal))]) from None


def holds_payees(data: bytes) -> bool:
    """Rather than jobs. A file that may be either is taken for jobs."""
    if data.startswith((ZIP_START, OLD_OFFICE_START)):
        return True
    text = "" if is_archive(data) else str(_match_within_limit(data))
    top = "\n".join(text[:100_000].splitlines()[: MAX_ROWS_ABOVE_HEADER + 1])
    if _JSON_START.match(text) or _JOB_HEADING.search(top):
        return False
    return bool(_AMOUNT_HEADING.search(top) or (ADDRESS.search(text) and not _SCHEDULE_HEADING.search(top)))


def _read_entry(entry: Any, read: Callable[[Fields, dict[str, Refused]], Reading]) -> Reading:
    """An export of 0.1.0 has every field and no bookmark. It opens with all that a job could then hold."""
    if not isinstance(entry, dict):
        return Reading(entry)
    if entry.keys() != set(FIELDS).difference(KEEPER_FIELDS) or not isinstance(entry["timezone"], str):
        return read(entry, {})
    reading = Reading(entry | {"timezone": plain_zone(entry["timezone"])})
    if entry["kind"] in (KeepAlive.kind, OpenChannels.kind) and isinstance(reading.values.get("args"), dict):
        reading.refusals.pop("args", None)  # Its runs refuse them, as they did then.
    return reading


def _unsure(fields: Fields) -> dict[str, Refused]:
    """A contract must not be given letters that were only guessed."""
    cause = "It has letters beyond ASCII, and the file does not say which. Save the file as UTF-8."
    texts = {name: json.dumps(fields.get(name), ensure_ascii=False, default=str) for name in _FOR_CONTRACTS}
    return {name: Refused(cause, name) for name, text in texts.items() if not text.isascii()}


def _match_within_limit(data: bytes) -> "CharsetMatch":
    if len(data) > MAX_TYPED_BYTES and (len(data) > MAX_FILE_BYTES or not is_as_exported(data)):
        raise Refused(
            f"The file is larger than {MAX_TYPED_BYTES // 1_000_000} MB. Only an export as Starwheel "
            f"wrote it may be, up to {MAX_FILE_BYTES // 1_000_000} MB."
        )
    return _match(data)


def decoded(data: bytes) -> str:
    return str(_match(data))


def _match(data: bytes) -> "CharsetMatch":
    from charset_normalizer import from_bytes  # The page loads it only when a file is imported.

    # With no sample, the first encoding that fits all the bytes wins. A sample is judged as prose, and a
    # table with "€5" in it, or one that begins with "#", then passes from UTF-8 to cp1252.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise Refused("This is not a text file. In a spreadsheet, save the table as CSV UTF-8.")
    return match


def _read_all(
    numbered: Iterable[tuple[int, Any]],
    read: Callable[[Any], Reading],
    unit: Literal["row", "job"],
    most: int,
) -> Iterator[Definition | None]:
    entries = []
    for numbered_entry in islice(numbered, most + 1):
        entries.append(numbered_entry)
        yield None
    if len(entries) > most:
        raise Refused(f"The file has more than {most:,} jobs.")
    problems = []
    rows_by_name: dict[tuple[str, str], int] = {}
    for row, entry in entries:
        try:
            reading = read(entry)
        except Refused as refusal:
            problems.append(Problem(str(refusal), row, unit=unit))
            yield None
            continue
        refusals = reading.refusals
        if not refusals.keys() & {"app", "name"}:
            app, name = reading.values.get("app", DEFAULT_APP), reading.values["name"]
            if (first := rows_by_name.setdefault((app, name), row)) != row:
                refusals["name"] = Refused(f"{unit.capitalize()} {first} is also named {quoted(name)}.")
        unknown = [(quoted(field), refusal) for field, refusal in refusals.items() if field not in READABLE]
        known = [(field, refusals[field]) for field in READABLE if field in refusals]
        problems += [Problem(str(refusal), row, column, unit) for column, refusal in unknown + known]
        yield None if refusals else reading.definition()
    if problems:
        raise BadJobFile(problems)

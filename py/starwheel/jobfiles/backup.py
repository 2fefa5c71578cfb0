"""The job file in JSON: {"format": 1, "jobs": [...]}."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import parse_json
from starwheel.model.definition import MAX_JOBS, Definition
from starwheel.model.fields import write_definition
from starwheel.schedules.wording import quoted

FORMAT = 1
MAX_FILE_BYTES = 100_000_000  # Room for every job to have the longest arguments, unless they need escapes.

_HEAD, _TAIL = f'{{"format": {FORMAT}, "jobs": [', "\n]}\n"
_MAX_DEPTH = 64  # Above the limit for arguments, so that their refusal can name the job.


def write_backup(definitions: Iterable[Definition]) -> str:
    """One job a line, so that two backups can be compared. ASCII, so that any editor keeps it intact."""
    lines = (f"\n  {json.dumps(write_definition(definition))}" for definition in definitions)
    return _HEAD + ",".join(lines) + _TAIL


def backup_files(jobs: Iterable[dict[str, Any]]) -> Iterator[tuple[int, str]]:
    """The same in files that are small enough to import, each piece with its file's number, from 1.

    A piece is at most one job, since the page must not be busy for long.
    """
    number, count, size = 1, 0, len(_HEAD + _TAIL)
    yield number, _HEAD
    for job in jobs:
        line = f",\n  {json.dumps(job)}"
        if count == MAX_JOBS or size + len(line) > MAX_FILE_BYTES:
            yield number, _TAIL
            number, count, size = number + 1, 0, len(_HEAD + _TAIL)
            yield number, _HEAD
        yield number, line if count else line.removeprefix(",")
        count, size = count + 1, size + len(line)
    yield number, _TAIL


def is_as_exported(data: bytes) -> bool:
    """Whether it has an export's first line, and no more lines than one. Nothing is decoded or parsed."""
    first_lines = (f"{_HEAD}\n".encode(), f"{_HEAD}\r\n".encode())
    return data.startswith(first_lines) and data.count(b"\n") <= MAX_JOBS + 2


def backup_entries(text: str) -> list[Any]:
    """The backup's jobs, not yet checked."""
    backup = parse_json(text, _MAX_DEPTH)
    shape = f'A job file is {{"format": {FORMAT}, "jobs": [...]}}.'
    if not isinstance(backup, dict) or "format" not in backup:
        raise Refused(f"This JSON has no format, so it is not a Starwheel job file. {shape}")
    version = backup["format"]
    if type(version) not in (int, float) or version < FORMAT:
        raise Refused(f"The format must be the number {FORMAT}, with no quotes, not {quoted(version)}.")
    if version > FORMAT:
        raise Refused(
            f"This job file has format {version}, from a newer Starwheel. "
            f"This version reads format {FORMAT}: upgrade it to import the file."
        )
    if not isinstance(backup.get("jobs"), list):
        raise Refused(f"This job file has no list of jobs. {shape}")
    return list(backup["jobs"])

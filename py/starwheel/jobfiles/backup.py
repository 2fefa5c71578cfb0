"""The JSON backup: {"format": 1, "jobs": [...]}."""

import json
from collections.abc import Iterable
from typing import Any

from starwheel.errors import Refused
from starwheel.jobs.definition import Definition
from starwheel.jobs.validation import parse_json, write_definition
from starwheel.schedules.wording import quoted

FORMAT = 1

_MAX_DEPTH = 64  # Above the limit for arguments, so that their refusal can name the job.


def write_backup(definitions: Iterable[Definition]) -> str:
    """One job a line, so that two backups can be compared. ASCII, so that any editor keeps it intact."""
    lines = ",".join(f"\n  {json.dumps(write_definition(definition))}" for definition in definitions)
    return f'{{"format": {FORMAT}, "jobs": [{lines}\n]}}\n'


def backup_entries(text: str) -> list[Any]:
    """The backup's jobs, not yet checked."""
    backup = parse_json(text, _MAX_DEPTH)
    version = backup.get("format") if isinstance(backup, dict) else None
    if type(version) is int and version > FORMAT:
        raise Refused(
            f"This backup has format {quoted(version)}, from a newer Starwheel. "
            f"This version reads format {FORMAT}: upgrade it to import the file."
        )
    if type(version) is not int or version != FORMAT or not isinstance(backup.get("jobs"), list):
        raise Refused(f'This is not a Starwheel backup, which is {{"format": {FORMAT}, "jobs": [...]}}.')
    return list(backup["jobs"])

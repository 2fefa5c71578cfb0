"""Tells a sheet of payees from a faulty file of jobs."""

import re

from starwheel.jobfiles.reader import ZIP_START

_GLANCE_BYTES = 20_000
_ACCOUNT_CELL = re.compile(rb'(?:^|[,;\t])"? *[GM][A-Z2-7]{55}', re.MULTILINE)
_SCHEDULE_HEADING = re.compile(rb'(?:^|[,;\t"]) *schedule *(?:[,;\t"\r]|$)', re.MULTILINE | re.IGNORECASE)


def looks_like_payees(data: bytes) -> bool:
    """Of a file that holds no jobs: a workbook, or a table with accounts and no schedules."""
    start = data[:_GLANCE_BYTES].replace(b"\0", b"")  # It may be UTF-16.
    is_table = _ACCOUNT_CELL.search(start) and not _SCHEDULE_HEADING.search(start)
    return data.startswith(ZIP_START) or bool(is_table)

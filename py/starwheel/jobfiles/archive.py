"""The full backup, format 2: a JSON object a line, between a line that names the format and a checksum.

It is taken while jobs run, so a run or a call may come twice. The later line holds.
"""

import json
import re
from hashlib import sha256

from starwheel.errors import Refused
from starwheel.jobfiles.archive_records import check_whole, take_record
from starwheel.model.arguments import parse_json
from starwheel.model.backup import MAX_BACKUP_BYTES, Backup

FORMAT = 2
START_BYTES = 1_000  # Enough to tell a backup by.
TOO_LARGE = f"A backup of more than {MAX_BACKUP_BYTES // 1_000_000:,} MB cannot be restored."

_HEAD = re.compile(r'\s*\{"starwheel":"backup","format":([0-9]{1,9})[,}]')
_MAX_DEPTH = 200
_MAX_LINE = 50_000_000


def is_archive(start: bytes) -> bool:
    """By the first bytes of a file. One that has been reformatted counts, so that its refusal can say so."""
    text = start[:START_BYTES].decode(json.detect_encoding(start), "replace")
    return bool(re.search(r'"starwheel"\s*:\s*"backup"', text.partition('"jobs"')[0]))


class ArchiveWriter:
    def __init__(self) -> None:
        self._digest = sha256()

    def head(self) -> str:
        return self._line(f'{{"starwheel":"backup","format":{FORMAT}}}')

    def record(self, kind: str, text: str) -> str:
        return self._line(f'{{"{kind}":{text}}}')

    def end(self) -> str:
        return _end_line(self._digest.hexdigest()) + "\n"

    def _line(self, line: str) -> str:
        self._digest.update(f"{line}\n".encode())
        return f"{line}\n"


class ArchiveReader:
    """Give each piece of the text to `split`, and each line that this returns to `read`. Then `finish`."""

    def __init__(self) -> None:
        self._backup = Backup()
        self._digest = sha256()
        self._rest = ""
        self._length = self._number = 0
        self._begun = self._ended = False

    def split(self, piece: str) -> list[str]:
        self._length += len(piece)
        if self._length > MAX_BACKUP_BYTES:
            raise Refused(TOO_LARGE)
        *lines, self._rest = (self._rest + piece).split("\n")
        if len(self._rest) > _MAX_LINE:
            raise _damaged(f"Line {self._number + len(lines) + 1:,} has no end.")
        return lines

    def read(self, line: str) -> None:
        self._number += 1
        if not (line := line.strip()):  # White space is an editor's, and so is not in the checksum.
            return
        if self._ended:
            raise _damaged(f"Line {self._number:,} comes after its end.")
        if not self._begun:
            _check_head(line)
            self._begun = True
        elif line.startswith('{"sha256"'):
            if line != _end_line(self._digest.hexdigest()):
                raise _damaged("Its checksum does not match, so it has been changed.")
            self._ended = True
        else:
            try:
                take_record(self._backup, parse_json(line, _MAX_DEPTH))
            except Refused as refusal:
                raise _damaged(f"Line {self._number:,}: {refusal}") from None
        self._digest.update(f"{line}\n".encode(errors="replace"))

    def finish(self) -> Backup:
        last, self._rest = self._rest, ""
        if self._ended or last.lstrip().startswith('{"sha256"'):
            self.read(last)
        if not self._ended:
            raise _damaged("Its last line is missing, so it has been cut short.")
        try:
            check_whole(self._backup)
        except Refused as refusal:
            raise _damaged(str(refusal)) from None
        return self._backup


def _check_head(line: str) -> None:
    if not (head := _HEAD.match(line)) or int(head[1]) < FORMAT:
        raise _damaged("Its first line is not as Starwheel wrote it, so it has been changed.")
    if int(head[1]) > FORMAT:
        raise Refused(
            f"This backup has format {head[1]}, from a newer Starwheel. "
            f"This version reads format {FORMAT}: upgrade it to restore the file."
        )


def _end_line(digest: str) -> str:
    return f'{{"sha256":"{digest}"}}'


def _damaged(cause: str) -> Refused:
    return Refused(f"The backup is damaged, and nothing was restored. {cause}")

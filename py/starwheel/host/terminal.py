"""What the commands print and ask."""

import json
import signal
import sys
from collections.abc import Sequence

from starwheel.api.commands import Report
from starwheel.errors import Refused
from starwheel.schedules import to_iso
from starwheel.service.web.answers import readable


def when(instant: int | None) -> str:
    return "-" if instant is None else to_iso(instant - instant % 1_000)


def plain(text: object) -> str:
    """Others wrote it, so it must neither steer the terminal nor pass for a line of ours."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in str(text))


def say(text: object) -> None:
    print(plain(text), flush=True)


def print_json(value: object) -> None:
    print(json.dumps(readable(value), indent=2))


def print_table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    lines = [list(map(plain, row)) for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def report(*outcomes: Report) -> None:
    for outcome in outcomes:
        if outcome.changed:
            say(outcome.said)
    if refusals := [plain(outcome.said) for outcome in outcomes if not outcome.changed]:
        raise Refused("\n".join(refusals))


def ask_if_attended(question: str) -> None:
    if is_attended() and not agrees(question):
        raise Refused("Nothing was changed.")


def is_attended() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def agrees(question: str) -> bool:
    # asyncio's own handler would hold a Ctrl-C back until the question was answered.
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")
    finally:
        signal.signal(signal.SIGINT, earlier)

"""Saves a full backup, or a handover, as a file."""

from collections.abc import Awaitable, Callable

import js

from starwheel.api.backups import Progress
from starwheel.interop import now
from starwheel.schedules import to_datetime
from starwheel.ui.dom import download_pieces
from starwheel.ui.screen import Page

Taking = Callable[[Callable[[str], object], Progress], Awaitable[None]]


async def save_file(page: Page, kind: str, take: Taking, tell: Callable[[str], object]) -> str:
    """Returns the file's name. Nothing is saved unless all of it has come."""
    pieces = js.Array.new()  # Outside Python's memory, which is small and never shrinks.
    await take(pieces.push, lambda done, total: tell(f"Writing the {kind}: {percent(done, total)}"))
    name = f"starwheel-{kind}-{to_datetime(now(), page.zone):%Y-%m-%d-%H%M%S}.jsonl"
    download_pieces(name, pieces, "application/x-ndjson")
    return name


def percent(done: int, total: int) -> str:
    return f"{100 * done // max(total, 1)}%"

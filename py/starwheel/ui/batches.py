"""A request holds the scheduler's thread until it is done, so a long list is sent in parts."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from starwheel.api import Client
from starwheel.ui.screen import Page

_IN_A_TAB, _IN_A_SERVICE = 10, 100
_TELLS_PROGRESS_FROM = 200

T = TypeVar("T")


def in_batches(client: Client, items: Sequence[T]) -> Iterator[tuple[int, list[T]]]:
    """Each with the number of items before it."""
    size = _IN_A_SERVICE if client.home.service else _IN_A_TAB
    for start in range(0, len(items), size):
        yield start, list(items[start : start + size])


def tell_progress(page: Page, done: int, total: int) -> None:
    if done >= _TELLS_PROGRESS_FROM:
        page.toast(f"{done:,} of {total:,} so far…", "busy")

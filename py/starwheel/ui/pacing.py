"""The dashboard shares its thread with the scheduler, so it works in slices and gives way between them."""

import asyncio
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from time import monotonic
from typing import Any, TypeVar

from starwheel.schedules import zone_names

SLICE_S = 0.003
# Long enough for Pyodide to use a real timer, which leaves the browser time to collect garbage.
REST_S = 0.004
# The browser takes longer to draw a change than a slice takes to make it, and draws all of them at once.
FRAME_S = 0.016
SETTLES_S = 0.6  # Longer than a double click.

T = TypeVar("T")

# One budget for all of the dashboard: two loops in a row must not get a slice each.
_slice_ends = 0.0
_slice_s = SLICE_S
_has_due_jobs: Callable[[], bool] = bool


def defer_to(has_due_jobs: Callable[[], bool]) -> None:
    """A change to the page makes the next frame long, so there is one slice a frame while jobs are due."""
    global _has_due_jobs
    _has_due_jobs = has_due_jobs


def have_the_thread_alone() -> None:
    """In a service's page only the browser waits for it, to draw a frame."""
    global _slice_s
    _slice_s = FRAME_S


async def give_way() -> None:
    """A hidden tab's timers are held back, so this is only for work that someone is watching."""
    global _slice_ends
    if monotonic() >= _slice_ends:
        await asyncio.sleep(FRAME_S if _has_due_jobs() else REST_S)
        _slice_ends = monotonic() + _slice_s


def spend(seconds: float) -> None:
    """Count work that has been left for the next frame against this slice."""
    global _slice_ends
    _slice_ends -= seconds


async def paced(items: Iterable[T]) -> AsyncIterator[T]:
    """The scheduler may run between two items, so pass a copy of anything that it changes."""
    for item in items:
        if monotonic() >= _slice_ends:
            await give_way()
        yield item


async def load(*modules: str) -> Any:
    """Import modules of the dashboard a slice apart, and return the last."""
    return [importlib.import_module(f"starwheel.ui.{name}") async for name in paced(modules)][-1]


async def load_schedules() -> None:
    """Before a dialog reads schedules. The first cron text in a zone would load all of this in one go."""
    async for module in paced(("importlib.resources", "dateutil.tz", "croniter", "starwheel.schedules.cron")):
        importlib.import_module(module)
    await give_way()
    zone_names()


class Settling:
    """A button whose meaning has just changed takes no click, which was aimed at what it meant before."""

    def __init__(self, redraw: Callable[[], None]) -> None:
        self._redraw = redraw
        self._meanings: dict[int, str] = {}
        self._timers: dict[int, asyncio.TimerHandle] = {}

    def is_settled(self, key: int, meaning: str) -> bool:
        if self._meanings.setdefault(key, meaning) != meaning:
            self._meanings[key] = meaning
            if timer := self._timers.get(key):
                timer.cancel()
            self._timers[key] = asyncio.get_running_loop().call_later(SETTLES_S, self._settle, key)
        return key not in self._timers

    def _settle(self, key: int) -> None:
        del self._timers[key]
        self._redraw()


class Latest:
    """Runs one piece of work at a time. Any number of requests meanwhile make one more run."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work = work
        self._wanted = False
        self._task: asyncio.Future[None] | None = None

    @property
    def busy(self) -> bool:
        return self._task is not None

    def request(self) -> None:
        self._wanted = True
        if self._task is None:
            self._task = asyncio.ensure_future(self._run())

    async def done(self) -> None:
        if self._task:
            await asyncio.shield(self._task)

    async def _run(self) -> None:
        try:
            while self._wanted:
                self._wanted = False
                await self._work()
        finally:
            self._task = None

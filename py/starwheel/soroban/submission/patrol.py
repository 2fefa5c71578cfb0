"""One timer for many checks that repeat. In a browser, a timer for each would slow a burst of sends."""

from collections.abc import Callable

from starwheel.soroban.tasks import Tasks

_EVERY_S = 2.0

_Check = Callable[[], object]


class Patrol:
    def __init__(self, tasks: Tasks) -> None:
        self._tasks = tasks
        self._checks: dict[_Check, None] = {}  # In order, so that a simulation repeats.
        self._is_planned = False

    def add(self, check: _Check) -> None:
        self._checks[check] = None
        self._plan()

    def discard(self, check: _Check) -> None:
        self._checks.pop(check, None)

    def _plan(self) -> None:
        if self._checks and not self._is_planned:
            self._is_planned = True
            self._tasks.after(_EVERY_S, self._make_round)

    def _make_round(self) -> None:
        self._is_planned = False
        self._plan()
        for check in list(self._checks):
            check()

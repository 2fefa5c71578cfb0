"""Questions that drawing must not wait for: a follower's go unanswered for as long as no tab leads."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic

from starwheel.api.client import Unreachable
from starwheel.errors import Refused, StorageFailed
from starwheel.ui.pacing import Latest

_KEEPS_S = 0.9  # Just under the second at which the page is drawn.
_BRIEFLY_S = 0.25


class Inquiry:
    """Runs `ask` in the background, one at a time. `ask` sends the queries and shows their answers."""

    def __init__(self, ask: Callable[[], Awaitable[None]]) -> None:
        self.fault = ""  # Why the last one had no answer.
        self._ask = ask
        self._asking = Latest(self._run)
        self._basis: object = None
        self._fresh_until = 0.0
        self._was_answered = False

    @property
    def waiting(self) -> bool:
        return self._asking.busy

    def ask_now(self) -> None:
        self._fresh_until = monotonic() + _KEEPS_S
        self._asking.request()

    def renew(self, basis: object = None) -> None:
        """Ask about once a second at most. Given what the answer depends on, only if that has changed."""
        changed = basis is None or basis != self._basis or self.fault
        if changed and not self.waiting and monotonic() >= self._fresh_until:
            self._basis = basis
            self.ask_now()

    async def wait_briefly(self) -> None:
        """So that a dialog usually opens complete, and always opens."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._asking.done(), _BRIEFLY_S)

    async def _run(self) -> None:
        try:
            await self._ask()
        except Unreachable as error:  # An earlier answer stays on the screen, which is marked as stale.
            self._basis, self.fault = None, "" if self._was_answered else str(error)
        except (Refused, StorageFailed) as error:
            self.fault = str(error)
        else:
            self.fault, self._was_answered = "", True

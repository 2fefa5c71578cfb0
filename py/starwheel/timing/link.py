"""The page's end of the command ring: it queues what does not fit, and wakes the worker only if it must.

The worker never returns to its event loop, so a message could not reach it.
"""

from collections.abc import Callable

from starwheel.ports import Clock
from starwheel.timing.buffer import Command, Op, SharedBuffer
from starwheel.timing.sleeper import LONGEST_SLEEP_MS


class WorkerLink:
    def __init__(
        self, buffer: SharedBuffer, clock: Clock, soon: Callable[[Callable[[], None]], object]
    ) -> None:
        self.buffer = buffer
        self._clock = clock
        self._soon = soon
        self._queue: list[Command] = []

    def add(self, token: int, deadline: int) -> None:
        self._send((Op.SCHEDULE, token, deadline))

    def remove(self, token: int) -> None:
        self._send((Op.CANCEL, token, 0))

    def recalibrate(self) -> None:
        self._send((Op.RECALIBRATE, 0, 0))

    def terminate(self) -> None:
        self._queue = [(Op.TERMINATE, 0, 0)]
        self.flush()

    def flush(self) -> None:
        """Move queued commands into the ring. Call it again whenever the worker posts."""
        room = self.buffer.room() if self._queue else 0
        if not room:  # The last place is kept for a REPLY, so a full ring always ends in a message.
            return
        batch, self._queue = self._queue[: room - 1], self._queue[room - 1 :]
        if self._queue:
            batch.append((Op.REPLY, 0, 0))
        self.buffer.push(batch)
        if self._cannot_wait(batch):
            self.buffer.wake()

    def _send(self, command: Command) -> None:
        if not self._queue:
            self._soon(self.flush)
        self._queue.append(command)

    def _cannot_wait(self, batch: list[Command]) -> bool:
        now = self._clock()
        sleep = self.buffer.wakes_in(now)
        if sleep is None or sleep > LONGEST_SLEEP_MS:
            return any(op != Op.CANCEL for op, _, _ in batch)
        return any(op != Op.CANCEL and deadline < now + sleep for op, _, deadline in batch)

"""The 4 KiB that the page and the wheel worker share: heartbeat, drift and the command ring.

The ring has one writer (the page) and one reader (the worker). Each moves only its own index, and
only after it has copied the bytes, so neither needs a lock.

The page pushes, reads the worker's plan, and rings if its command cannot wait that long. The worker
withdraws its plan and then drains. Whichever goes second sees the other, so no wake-up is lost.
"""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import Protocol

SIZE = 4096

# Int32 cells. A time needs two.
_WRITE_INDEX, _READ_INDEX, _HEARTBEAT, _WAKE_PLAN, _BEAT_TIME, _DRIFT, _BELL = 0, 1, 2, 3, 4, 6, 8
_RING_OFFSET = 9 * 4
_WRAP = 2**31
_UNTIL_NOTIFIED = -1

_COMMAND = struct.Struct("<iqq")
_RING_LENGTH = (SIZE - _RING_OFFSET) // _COMMAND.size
CAPACITY = _RING_LENGTH - 1  # One place stays empty, to tell a full ring from an empty one.


class Op(IntEnum):
    SCHEDULE = 1
    CANCEL = 2
    TERMINATE = 3
    RECALIBRATE = 4  # Only wakes the worker, which reads the wall clock whenever it wakes.
    REPLY = 5  # Asks for a message, which tells the page that the ring has room again.


Command = tuple[int, int, int]  # Op, token, deadline.


class Memory(Protocol):
    """`Atomics` on Int32 cells, and plain copies of bytes."""

    def load(self, cell: int) -> int: ...
    def store(self, cell: int, value: int) -> None: ...
    def notify(self, cell: int) -> None: ...
    def wait(self, cell: int, expected: int, timeout_ms: float) -> None: ...
    def read(self, offset: int, size: int) -> bytes: ...
    def write(self, offset: int, data: bytes) -> None: ...


class SharedBuffer:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._rings_heard = 0

    # The page's side.

    def room(self) -> int:
        return CAPACITY - (self._memory.load(_WRITE_INDEX) - self._memory.load(_READ_INDEX)) % _RING_LENGTH

    def push(self, commands: Sequence[Command]) -> None:
        assert len(commands) <= self.room()
        start = self._memory.load(_WRITE_INDEX)
        data = b"".join([_COMMAND.pack(*command) for command in commands])
        for offset, size in _spans(start, len(commands)):
            self._memory.write(offset, data[:size])
            data = data[size:]
        self._memory.store(_WRITE_INDEX, (start + len(commands)) % _RING_LENGTH)

    def wake(self) -> None:
        self._memory.store(_BELL, (self._memory.load(_BELL) + 1) % _WRAP)
        self._memory.notify(_BELL)

    def wakes_in(self, now: int) -> int | None:
        """How long the worker means to sleep on. A plan that has passed reads as weeks away."""
        plan = self._memory.load(_WAKE_PLAN)
        return None if plan == _UNTIL_NOTIFIED else (plan - now) % _WRAP

    @property
    def heartbeat(self) -> int:
        """Counts the worker's wake-ups, and wraps."""
        return self._memory.load(_HEARTBEAT)

    @property
    def beat_time(self) -> int:
        return self._load_time(_BEAT_TIME)

    @property
    def drift(self) -> int:
        """Wall time minus monotonic time."""
        return self._load_time(_DRIFT)

    @drift.setter
    def drift(self, drift: int) -> None:
        self._store_time(_DRIFT, drift)

    # The worker's side.

    def drain(self) -> list[Command]:
        self.plan(None)
        self._rings_heard = self._memory.load(_BELL)
        start, stop = self._memory.load(_READ_INDEX), self._memory.load(_WRITE_INDEX)
        data = b"".join(self._memory.read(*span) for span in _spans(start, (stop - start) % _RING_LENGTH))
        self._memory.store(_READ_INDEX, stop)
        return list(_COMMAND.iter_unpack(data))

    def beat(self, now: int) -> None:
        self._store_time(_BEAT_TIME, now)
        self._memory.store(_HEARTBEAT, (self.heartbeat + 1) % _WRAP)

    def plan(self, until: int | None) -> None:
        self._memory.store(_WAKE_PLAN, _UNTIL_NOTIFIED if until is None else until % _WRAP)

    def sleep(self, timeout_ms: float) -> None:
        """Block that long, or until woken. Returns at once if the page has rung since the last drain."""
        self._memory.wait(_BELL, self._rings_heard, timeout_ms)

    # The two cells are not read atomically. These times are only shown, never scheduled by.

    def _load_time(self, cell: int) -> int:
        return self._memory.load(cell) * _WRAP + self._memory.load(cell + 1)

    def _store_time(self, cell: int, time: int) -> None:
        high, low = divmod(time, _WRAP)
        self._memory.store(cell, high)
        self._memory.store(cell + 1, low)


def _spans(start: int, count: int) -> list[tuple[int, int]]:
    """Offset and size of the bytes that hold `count` commands: two spans where the ring wraps."""
    before_wrap = min(count, _RING_LENGTH - start)
    places = [(start, before_wrap), (0, count - before_wrap)]
    return [(_RING_OFFSET + first * _COMMAND.size, n * _COMMAND.size) for first, n in places if n]

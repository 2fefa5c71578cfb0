# Inspired by tokio's timer wheel (no clock of its own, an occupancy bitmap) and Kafka's (it does not tick).
"""A hashed timer wheel that says when it next needs attention, and leaves the sleeping to others.

The slots are only an index. Every entry keeps its absolute deadline, so one that is several turns
away needs no counting, and none is rounded to a slot's edge.
"""

from bisect import bisect_left, insort
from collections.abc import Iterator

SLOTS = 1024
SLOT_MS = 100
_EVERY_SLOT = (1 << SLOTS) - 1


def slot_of(deadline: int) -> int:
    return deadline // SLOT_MS % SLOTS


class Wheel:
    """Holds tokens by deadline. Those with one deadline leave in the order of their tokens."""

    def __init__(self) -> None:
        self._slots: list[list[tuple[int, int]]] = [[] for _ in range(SLOTS)]
        self._deadlines: dict[int, int] = {}
        self._occupied = 0  # One bit a slot.
        self._cursor = 0  # No deadline lies before this tick.

    def add(self, token: int, deadline: int) -> None:
        self.remove(token)
        tick = deadline // SLOT_MS
        self._cursor = min(self._cursor, tick) if self._deadlines else tick
        self._deadlines[token] = deadline
        insort(self._slots[tick % SLOTS], (deadline, token))
        self._occupied |= 1 << tick % SLOTS

    def remove(self, token: int) -> None:
        deadline = self._deadlines.pop(token, None)
        if deadline is not None:
            slot = slot_of(deadline)
            position = bisect_left(self._slots[slot], (deadline, token))
            self._cut(slot, position, position + 1)

    def pop_due(self, now: int) -> list[int]:
        """Remove and return every token whose deadline has come, earliest first."""
        due: list[tuple[int, int]] = []
        for tick in self._occupied_ticks():
            if tick > now // SLOT_MS:
                break
            slot = tick % SLOTS
            due += self._cut(slot, 0, bisect_left(self._slots[slot], (now + 1,)))
        self._cursor = max(self._cursor, now // SLOT_MS)
        due.sort()  # After a stall, one slot can hold several turns.
        tokens = [token for _, token in due]
        for token in tokens:
            del self._deadlines[token]
        return tokens

    def next_deadline(self) -> int | None:
        earliest = None
        for tick in self._occupied_ticks():
            deadline = self._slots[tick % SLOTS][0][0]
            if deadline // SLOT_MS == tick:
                earliest = deadline
                break
            if earliest is None or deadline < earliest:
                earliest = deadline
        if earliest is not None:
            self._cursor = earliest // SLOT_MS  # The next search starts at its answer.
        return earliest

    def _occupied_ticks(self) -> Iterator[int]:
        """One turn from the cursor, skipping empty slots."""
        start = self._cursor
        offset = start % SLOTS
        ahead = (self._occupied >> offset | self._occupied << SLOTS - offset) & _EVERY_SLOT
        while ahead:
            nearest = ahead & -ahead
            yield start + nearest.bit_length() - 1
            ahead ^= nearest

    def _cut(self, slot: int, start: int, stop: int) -> list[tuple[int, int]]:
        entries = self._slots[slot]
        taken = entries[start:stop]
        del entries[start:stop]
        if not entries:
            self._occupied &= ~(1 << slot)
        return taken

"""When to poll a network next: just after its next ledger should have closed."""

from starwheel.model.events import Ledgers

_SHORTEST_MS, _LONGEST_MS = 100, 6_000
_FIRST_GUESS_MS = 1_000  # Errs toward polling too often.
#: Each poll comes a little sooner after its ledger, until one is too soon and is repeated.
_HASTE = 0.96
_REPEAT = 0.2


class Pace:
    def __init__(self) -> None:
        self._ledger_ms = float(_FIRST_GUESS_MS)
        self._ledger = 0
        self._seen_at = 0
        self._misses = 0

    def rest_ms(self, held: Ledgers, asked_at: int, now: int) -> int:
        if held.last <= self._ledger:
            self._misses += 1
            return _within_bounds(self._ledger_ms * _REPEAT * self._misses)
        if self._ledger:
            taken = _within_bounds((asked_at - self._seen_at) / (held.last - self._ledger))
            self._ledger_ms += (taken - self._ledger_ms) / 4 if self._misses < 2 else taken - self._ledger_ms
        self._ledger, self._seen_at, self._misses = held.last, asked_at, 0
        return _within_bounds(self._ledger_ms * _HASTE - (now - asked_at))


def _within_bounds(ms: float) -> int:
    return round(min(max(ms, _SHORTEST_MS), _LONGEST_MS))

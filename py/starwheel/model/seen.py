"""The latest ledger that a job knows of. Nothing is read or simulated for it on an older one."""

from dataclasses import dataclass

#: No server that still answers is further behind. After that, the network may as well have been reset.
_MATTERS_MS = 600_000


@dataclass(frozen=True, slots=True)
class Seen:
    ledger: int = 0
    at: int = 0

    def ledger_at(self, now: int) -> int:
        return self.ledger if abs(now - self.at) < _MATTERS_MS else 0

    def after(self, ledger: int | None, now: int) -> "Seen":
        return Seen(ledger, now) if ledger and ledger > self.ledger_at(now) else self


NOTHING_SEEN = Seen()

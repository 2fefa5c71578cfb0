"""The events that have been read for a job and have not run. After a crash they are read again."""

from collections import deque
from dataclasses import dataclass, field

from starwheel.model.events import Event, EventFilter
from starwheel.schedules.instants import HOUR

#: More than this within an hour is a flood: a job that makes one call a ledger makes 720 in that time.
MAX_WAITING = 1_000


@dataclass(slots=True, eq=False)
class Inbox:
    events: deque[Event] = field(default_factory=deque)
    read_to: str = ""  # Empty until the first page.
    wanted: EventFilter | None = None  # With its names resolved, once the contract's spec has passed it.
    saved_in: int = 0  # The ledger of the cursor, when it was last stored for its own sake.

    @property
    def is_full(self) -> bool:
        return len(self.events) > MAX_WAITING

    def has_flood(self, let_through: int) -> bool:
        if not self.is_full:
            return False
        first, last = self.events[-1 - MAX_WAITING].at, self.events[-1].at
        return first > let_through and last - first < HOUR


#: Shared by every job that has not listened yet, since most never do. Nothing is put in it.
NO_INBOX = Inbox()

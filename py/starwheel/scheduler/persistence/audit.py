"""Keeps the audit trail. An entry commits with the change that it tells of, and is never dropped."""

import itertools
import os

from starwheel.model import tables
from starwheel.model.audit import AuditEntry
from starwheel.model.codec import decode, encode
from starwheel.model.reasons import Reason
from starwheel.ports import Change, Clock, Storage
from starwheel.scheduler.persistence.writer import Writer


class AuditTrail:
    def __init__(self, clock: Clock, storage: Storage, writer: Writer) -> None:
        self._clock = clock
        self._storage = storage
        self._writer = writer
        self._serials = itertools.count()
        self._leader = os.urandom(4).hex()  # The clock may come to one instant twice.

    def note(self, who: str, did: Reason) -> None:
        self._writer.put_with_all(self.entry(who, did))

    def entry(self, who: str, did: Reason) -> Change:
        """For a change that does not go through the writer, to commit with it."""
        at = self._clock()
        key = tables.audit_key(at, next(self._serials), self._leader)
        return Change("audit", key, encode(AuditEntry(key, at, who, did)))

    async def page(self, after: str, limit: int) -> list[AuditEntry]:
        """Newest first."""
        texts = await self._storage.scan("audit", tables.following(after), limit)
        return [decode(text, AuditEntry) for text in texts]

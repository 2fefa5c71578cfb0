"""The `claims` table. Each record lists runs that were about to start together.

A record is spent once each of its jobs has been saved. It then says nothing new, and a later claim
overwrites it. It is not deleted, because in Chromium each deletion makes the following writes slower.

A claim made ahead of its time is emptied if its runs do not start on it after all.
"""

import itertools
import json
from collections.abc import Callable

from starwheel.model.ids import JobId
from starwheel.ports import Change, Storage

Claimed = list[tuple[JobId, int]]  # Job ids, with the due time up to which each is accounted for.


_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode  # On the hot path.


class Claims:
    def __init__(self, is_saved: Callable[[JobId, int], bool]) -> None:
        self._is_saved = is_saved
        self._unspent: dict[str, Claimed] = {}
        self._free: list[str] = []

    async def load(self, storage: Storage) -> Claimed:
        """Everything that the last leader claimed, spent or not."""
        stored = {key: json.loads(text) for key, text in (await storage.read("claims")).items()}
        self._unspent |= stored
        return [(job_id, at) for claimed in stored.values() for job_id, at in claimed]

    def add(self, claimed: Claimed) -> Change:
        key = self._free.pop() if self._free else self._new_key()
        self._unspent[key] = list(claimed)
        return Change("claims", key, _encode(claimed))

    def revoke(self, key: str) -> tuple[Change, Callable[[], None]]:
        """The change, and what to call once it has committed. Until then it could erase another claim."""
        return Change("claims", key, _encode([])), self._unspent[key].clear

    def release_spent(self) -> None:
        for key, claimed in list(self._unspent.items()):
            while claimed and self._is_saved(*claimed[-1]):
                claimed.pop()
            if not claimed:
                del self._unspent[key]
                self._free.append(key)

    def _new_key(self) -> str:
        """No key is free, so every stored record is among the unspent ones."""
        return next(key for key in map(str, itertools.count(len(self._unspent))) if key not in self._unspent)

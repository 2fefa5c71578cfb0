"""The ids of recent commands, with their results. Each commits with its command's effects.

So whichever leader a command is sent to again, it has either happened and is answered from here, or it has
not happened at all.
"""

import json
from dataclasses import dataclass
from hashlib import sha256
from itertools import takewhile
from typing import Any

from starwheel.api.replication import RESEND_FOR_MS
from starwheel.model.codec import decode, encode
from starwheel.ports import Change, Clock, Storage
from starwheel.scheduler.persistence.writer import Writer

KEPT_MS = 60 * RESEND_FOR_MS


@dataclass(frozen=True, slots=True)
class CommandReceipt:
    at: int
    result: Any  # As JSON values.
    digest: str = ""  # Of the command's parameters.


def digest_of_params(params: Any) -> str:
    """The same however the JSON was laid out."""
    return sha256(json.dumps(params, sort_keys=True).encode()).hexdigest()


class Receipts:
    def __init__(self, clock: Clock, writer: Writer) -> None:
        self._clock = clock
        self._writer = writer
        self._by_id: dict[str, CommandReceipt] = {}  # Oldest first.

    async def load(self, storage: Storage) -> None:
        stored = [
            (key, decode(text, CommandReceipt)) for key, text in (await storage.read("receipts")).items()
        ]
        self._by_id = dict(sorted(stored, key=lambda item: item[1].at))
        self._drop_old()

    def get(self, command_id: str) -> CommandReceipt | None:
        return self._by_id.get(command_id)

    def add(self, command_id: str, result: Any, digest: str) -> None:
        self._drop_old()
        receipt = self._by_id[command_id] = CommandReceipt(self._clock(), result, digest)
        self._writer.put_with_all(Change("receipts", command_id, encode(receipt)))

    def _drop_old(self) -> None:
        before = self._clock() - KEPT_MS
        for command_id in list(takewhile(lambda key: self._by_id[key].at < before, self._by_id)):
            del self._by_id[command_id]
            self._writer.put(Change("receipts", command_id, None))

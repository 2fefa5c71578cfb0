"""The persistent entries that calls and reads have touched, for a keep-alive job to cover.

There is one record for each contract that owns entries, and each function through which they were reached.
"""

from collections import defaultdict
from contextlib import suppress
from hashlib import sha256
from typing import Literal, NamedTuple

from stellar_sdk import xdr
from stellar_sdk.address import Address

from starwheel.errors import StorageFailed
from starwheel.model.call import Endpoint
from starwheel.model.codec import decode, encode
from starwheel.model.coverage import MAX_TOUCHED
from starwheel.ports import Change, Clock, Range, Storage, commit
from starwheel.schedules.instants import DAY
from starwheel.soroban.errors import reading_storage
from starwheel.soroban.tasks import Tasks

_REMEMBERED_MS = 400 * DAY  # Longer than a yearly job's gap.
_AGAIN_AFTER_MS = 60_000  # Any sooner, it may be the same run.
_LATEST_CALLS = 5  # An entry that is not touched again counts only while it is of one of these.
_SPARE = 50  # A record holds more of either kind than are covered, which shows when there are too many.
_MAX_RECORDS = 200  # That are read for one contract.


class _Touch(NamedTuple):
    first: int
    last: int

    @property
    def recurs(self) -> bool:
        return self.last - self.first >= _AGAIN_AFTER_MS


_Record = dict[str, _Touch]  # By ledger key, the latest first.


def data_in(resources: xdr.SorobanTransactionData) -> dict[str, list[str]]:
    """The keys of a footprint's persistent data, by contract. An instance does not count."""
    footprint, keys = resources.resources.footprint, defaultdict(list)
    for key in (*footprint.read_only, *footprint.read_write):
        data = key.contract_data
        if (
            data
            and data.durability is xdr.ContractDataDurability.PERSISTENT
            and data.key.type is not xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE
        ):
            keys[Address.from_xdr_sc_address(data.contract).address].append(key.to_xdr())
    return keys


class Footprints:
    def __init__(self, storage: Storage, clock: Clock, tasks: Tasks, writer: Literal["call", "read"]) -> None:
        """The submitter and the inspector each write records of their own, and read both."""
        self._storage = storage
        self._clock = clock
        self._tasks = tasks
        self._writer = writer
        self._unsaved: dict[str, list[tuple[int, list[str]]]] = {}

    def note(self, network: Endpoint, function: str, resources: xdr.SorobanTransactionData) -> None:
        """Nobody waits for the write. If it is lost, the function's next call makes up for it."""
        for contract, keys in data_in(resources).items():
            name = f"{_prefix(network, contract)}{self._writer} {function.replace('-', '_')}"
            if name not in self._unsaved:
                self._unsaved[name] = []
                self._tasks.start(self._save(name))
            self._unsaved[name].append((int(self._clock()), keys))

    async def of(self, network: Endpoint, contract: str) -> list[str]:
        """The entries that are worth their rent, the latest first."""
        prefix = _prefix(network, contract)
        with reading_storage():
            texts = await self._storage.scan("footprints", Range(prefix, f"{prefix}~"), _MAX_RECORDS)
        since, worthy = self._clock() - _REMEMBERED_MS, list[tuple[int, str]]()
        for record in (decode(text, _Record) for text in texts):
            latest = sorted({touch.last for touch in record.values()})[-_LATEST_CALLS:]
            worthy += ((each.last, key) for key, each in record.items() if each.recurs or each.last in latest)
        return list(dict.fromkeys(key for last, key in sorted(worthy, reverse=True) if last > since))

    async def _save(self, name: str) -> None:
        """What is noted during a write shares the next one."""
        with suppress(StorageFailed):
            while self._unsaved[name]:
                text = await self._storage.get("footprints", name)
                notes, self._unsaved[name] = self._unsaved[name], []
                old = decode(text, _Record) if text else {}
                if (new := _with(old, notes)) != old:
                    await commit(self._storage, [Change("footprints", name, encode(new, _Record))])
        del self._unsaved[name]


def _with(record: _Record, notes: list[tuple[int, list[str]]]) -> _Record:
    record = dict(record)
    for at, keys in notes:
        for key in keys:
            known = record.get(key, _Touch(at, at))
            # So that a job on the same entries writes once a day, however often it runs.
            if not known.recurs or at - known.last >= DAY:
                record[key] = known._replace(last=at)
    since = notes[-1][0] - _REMEMBERED_MS
    latest_first = sorted(
        (item for item in record.items() if item[1].last > since), key=lambda item: -item[1].last
    )
    recurring = [item for item in latest_first if item[1].recurs]
    once = [item for item in latest_first if not item[1].recurs]
    # With only the latest kept, jobs that take turns would each be forgotten before their next.
    return dict(recurring[: MAX_TOUCHED + _SPARE] + once[:MAX_TOUCHED] + once[-_SPARE:])


def _prefix(network: Endpoint, contract: str) -> str:
    return f"{sha256(network.passphrase.encode()).hexdigest()[:16]}/{contract}/"

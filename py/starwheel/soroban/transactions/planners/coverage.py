"""Finding the data that a keep-alive call covers: what its job names, and what other jobs touch."""

from base64 import b64decode
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stellar_sdk import xdr

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive
from starwheel.model.call import Order
from starwheel.model.coverage import MAX_SIMULATED, MAX_TOUCHED
from starwheel.model.upkeep import OWN_PARTS, Lifetime, Part
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.spec.storage_keys import spell
from starwheel.soroban.transactions.contracts import Specs, instance_of
from starwheel.soroban.transactions.footprints import Footprints, data_in
from starwheel.soroban.transactions.planners.simulation import simulate_unsigned

_DURABILITIES: dict[Part, xdr.ContractDataDurability] = {
    "persistent": xdr.ContractDataDurability.PERSISTENT,
    "temporary": xdr.ContractDataDurability.TEMPORARY,
}
_FRAME_BYTES = 8  # Of a ledger entry, around the data that a server gives.
#: In base64. It is far beyond any network's limit, and keeps a request within a server's.
_LONGEST_KEY = 2_000


class Wanted(NamedTuple):
    key: str
    part: Part
    spelled: Any = None
    named: bool = False


@dataclass(frozen=True, slots=True)
class Kept:
    """An entry that is on the ledger, or in its archive."""

    wanted: Wanted
    size: int
    left: int  # Ledgers. An archived one has none.

    @property
    def key(self) -> str:
        return self.wanted.key

    @property
    def is_own(self) -> bool:
        return self.wanted.part in OWN_PARTS


@dataclass(slots=True)
class Coverage:
    data: list[Wanted] = field(default_factory=list)
    absent: list[Lifetime] = field(default_factory=list)  # Named keys with no entry of their own.
    left_out: int = 0
    unsimulated: list[str] = field(default_factory=list)


async def look_up(node: Node, wanted: Iterable[Wanted]) -> list[Kept]:
    """Those that exist, in their order. A temporary entry that has expired is gone for good."""
    asked, kept = list(wanted), []
    for first in range(0, len(asked), ledger.MAX_KEYS):
        page = asked[first : first + ledger.MAX_KEYS]
        kept += kept_in(await node.entries([each.key for each in page]), page)
    return kept


def kept_in(found: Entries, wanted: Iterable[Wanted]) -> list[Kept]:
    kept = []
    for each in wanted:
        if entry := found.by_key.get(each.key):
            left = max((entry.live_until or 0) - found.ledger, 0)
            if left or each.part != "temporary":
                kept.append(Kept(each, len(b64decode(entry.encoded)) + _FRAME_BYTES, left))
    return kept


async def find_coverage(
    node: Node, specs: Specs, footprints: Footprints, operation: KeepAlive, order: Order
) -> Coverage:
    coverage = Coverage()
    if operation.entries:
        await _add_named(coverage, node, await specs.if_any(node, operation.contract), operation, order)
    if operation.covers_touched:
        keys: list[str] = []
        coverage.unsimulated = [lookup.call.function for lookup in order.neighbours[MAX_SIMULATED:]]
        for lookup in order.neighbours[:MAX_SIMULATED]:
            try:
                _, simulated = await simulate_unsigned(node, specs, lookup.call, lookup.names)
            except Refused:  # It may not be its time yet, which must keep no extension back.
                coverage.unsimulated = sorted({*coverage.unsimulated, lookup.call.function})
            else:
                keys += data_in(simulated.data).get(operation.contract, ())
        keys += await footprints.of(order.network, operation.contract)
        named = {each.key for each in coverage.data}
        found = await look_up(node, (_touched(key) for key in dict.fromkeys(keys) if key not in named))
        coverage.data += (each.wanted for each in found[:MAX_TOUCHED])
        coverage.left_out = len(found[MAX_TOUCHED:])
    return coverage


async def _add_named(
    coverage: Coverage, node: Node, spec: ContractSpec, operation: KeepAlive, order: Order
) -> None:
    contract = ledger.contract_address(operation.contract)
    in_instance = await _keys_in_instance(node, operation.contract)
    candidates: dict[str, Wanted] = {}
    named: list[tuple[Any, list[str], bool]] = []
    for written in operation.entries:
        meanings, keys = spec.storage_keys(written, order.names), []
        for meaning in meanings:
            for part, durability in _DURABILITIES.items():
                if len(key := ledger.data_key(contract, meaning, durability)) <= _LONGEST_KEY:
                    candidates.setdefault(key, Wanted(key, part, spell(meaning), named=True))
                    keys.append(key)
        named.append((written, keys, any(each.to_xdr() in in_instance for each in meanings)))
    instance = ledger.instance_key(operation.contract)  # XDR can name it, and it is covered already.
    existing = {each.key: each.wanted for each in await look_up(node, candidates.values())}
    coverage.data = [each for each in existing.values() if each.key != instance]
    for written, keys, is_in_instance in named:
        if existing.keys().isdisjoint(keys):
            coverage.absent.append(Lifetime("in_instance" if is_in_instance else "missing", written, True))


async def _keys_in_instance(node: Node, contract: str) -> set[str]:
    instance = await instance_of(node, contract)
    storage = instance.storage if instance else None
    return {each.key.to_xdr() for each in storage.sc_map} if storage else set()


def _touched(key: str) -> Wanted:
    data = xdr.LedgerKey.from_xdr(key).contract_data
    assert data
    return Wanted(key, "persistent", spell(data.key))

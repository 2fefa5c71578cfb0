"""Restoring a contract's instance and code, extending them when they run low, and pricing the next time."""

from dataclasses import asdict
from typing import NamedTuple

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive
from starwheel.model.lifetimes import days_for
from starwheel.model.upkeep import Finding
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.transactions.contracts import wasm_hash_of
from starwheel.soroban.transactions.planners import rent
from starwheel.soroban.transactions.planners.planner import Plan, Planner
from starwheel.soroban.transactions.planners.simulation import Simulator
from starwheel.soroban.transactions.terms import ARCHIVAL, TIMING, terms_in

_DAY_MS = 86_400_000
_USUAL_LEDGER_MS = 5_000


class _Terms(NamedTuple):
    """Validators vote on these. The two lives are in ledgers, and 0 if the server does not tell them."""

    ledger_ms: int
    shortest: int
    longest: int

    @property
    def per_day(self) -> float:
        return _DAY_MS / self.ledger_ms


class KeepAlivePlanner(Planner[KeepAlive]):
    _found_archived = False

    async def plan(self, node: Node) -> Plan:
        address, contract = self._address, self._operation.contract
        keys = [ledger.instance_key(contract)]
        if wasm_hash := await wasm_hash_of(node, contract):
            keys.append(ledger.code_key(wasm_hash))
        found = await node.entries([*keys, ARCHIVAL, TIMING])
        left, terms = {key: _ledgers_left(found, key) for key in keys}, _terms(found)
        threshold, extend_to = self._ledgers_wanted(terms)

        simulator = Simulator(node, self._specs, address, contract)
        archived = [key for key in keys if left[key] <= 0]
        self._found_archived |= bool(archived)
        alive = left | dict.fromkeys(archived, terms.shortest)
        low = [key for key in keys if alive[key] < threshold]
        least = min(extend_to if key in low else alive[key] for key in keys)

        extension_fee = restore_fee = None
        rents = await self._rents(simulator, found.ledger, left, terms)
        if rents:
            # At worst, one run finds it just above the threshold, and the next a whole gap below.
            lowest = max(threshold - self._operation.gap_days * terms.per_day, 0)
            extension_fee = sum(each.fee(extend_to - lowest) for each in rents.values())
            restored_to = extend_to if terms.shortest < threshold else terms.shortest
            restore_fee = sum(each.fee(restored_to) for each in rents.values())
        days, seconds = round(least / terms.per_day, 1), least * terms.ledger_ms // 1_000
        value = asdict(Finding(bool(low), self._found_archived, days, seconds, extension_fee, restore_fee))

        if archived:
            later = sum(rents[key].fee(extend_to - alive[key]) for key in low if key in rents)
            restore = await rent.restoration(simulator, address, archived)
            return Plan(restore, value, final=False, restores=True, later_fee=later)
        if not low:
            return Plan(None, value)
        extend, _ = await rent.extension(simulator, address, low, extend_to)
        return Plan(extend, value)

    def _ledgers_wanted(self, terms: _Terms) -> tuple[int, int]:
        """The threshold, and how far to extend. A default gives way to the network's limit."""
        given = self._operation.days
        days = days_for(given, self._operation.gap_days)
        threshold, extend_to = (round(each * terms.per_day) for each in days)
        if terms.longest and extend_to > terms.longest:
            if "extend_to_days" in given:
                message = (
                    f"This network extends entries to {terms.longest // terms.per_day:.0f} days at most."
                )
                raise Refused(message, "extend_to_days")
            extend_to = terms.longest
        return min(threshold, extend_to), extend_to

    async def _rents(
        self, simulator: Simulator, at: int, left: dict[str, int], terms: _Terms
    ) -> dict[str, rent.Rent]:
        """Of every entry, or of none. A price that cannot be had must not keep an extension back."""
        rents, address = {}, self._address
        for key, ledgers in left.items():
            try:
                if ledgers <= 0 and terms.shortest:
                    each: rent.Rent | None = await rent.rent_of_archived(
                        simulator, address, key, terms.shortest
                    )
                else:
                    each = await rent.rent_of_live(simulator, address, key, at, ledgers, terms.longest)
            except Refused:
                return {}
            if each is None:
                return {}
            rents[key] = each
        return rents


def _ledgers_left(found: Entries, key: str) -> int:
    entry = found.by_key.get(key)
    return (entry.live_until or 0) - found.ledger if entry else 0


def _terms(found: Entries) -> _Terms:
    terms = terms_in(found)
    return _Terms(
        terms.ledger_ms or _USUAL_LEDGER_MS, max(terms.min_persistent - 1, 0), max(terms.max_life - 1, 0)
    )

"""Restoring a contract's instance and code, and extending them when they run low."""

from stellar_sdk import xdr

from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive, keep_alive_days
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.contracts import wasm_hash_of
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.planner import Plan, Planner
from starwheel.soroban.transactions.planners.simulation import Simulator

_DAY_MS = 86_400_000
_USUAL_LEDGER_MS = 5_000
_ARCHIVAL = ledger.setting_key(xdr.ConfigSettingID.CONFIG_SETTING_STATE_ARCHIVAL)
_TIMING = ledger.setting_key(xdr.ConfigSettingID.CONFIG_SETTING_SCP_TIMING)


class KeepAlivePlanner(Planner[KeepAlive]):
    async def plan(self, node: Node) -> Plan:
        address, contract = self._address, self._operation.contract
        threshold_days, extend_to_days = keep_alive_days(self._operation.days)
        keys = [ledger.instance_key(contract)]
        if wasm_hash := await wasm_hash_of(node, contract):
            keys.append(ledger.code_key(wasm_hash))
        found = await node.entries([*keys, _ARCHIVAL, _TIMING])
        left = {key: _ledgers_left(found, key) for key in keys}
        per_day, longest = _ttl_settings(found)
        extend_to = round(extend_to_days * per_day)
        if longest is not None and extend_to > longest:
            message = f"This network extends entries to {longest // per_day:.0f} days at most."
            raise Refused(message, "extend_to_days")

        simulator = Simulator(node, self._specs, address, contract)
        if archived := [key for key in keys if left[key] <= 0]:
            restore = Contents([envelopes.restore(address)], envelopes.footprint(read_write=archived))
            data = (await simulator.simulate(restore)).data
            return Plan(Contents(restore.operations, data), final=False, restores=True)
        low = [key for key in keys if left[key] < threshold_days * per_day]
        days_left = round(min(extend_to if key in low else left[key] for key in keys) / per_day, 1)
        value = {"extended": bool(low), "days_left": days_left}
        if not low:
            return Plan(None, value)
        extend = Contents([envelopes.extend(address, extend_to)], envelopes.footprint(read_only=low))
        return Plan(Contents(extend.operations, (await simulator.simulate(extend)).data), value)


def _ledgers_left(found: Entries, key: str) -> int:
    entry = found.by_key.get(key)
    return (entry.live_until or 0) - found.ledger if entry else 0


def _ttl_settings(found: Entries) -> tuple[float, int | None]:
    """Ledgers in a day, and the longest extension. Validators vote on both."""
    ledger_ms, longest = _USUAL_LEDGER_MS, None
    for key in found.by_key.keys() & {_ARCHIVAL, _TIMING}:
        setting = found.by_key[key].data().config_setting
        if setting and setting.contract_scp_timing:
            ledger_ms = setting.contract_scp_timing.ledger_target_close_time_milliseconds.uint32
        if setting and setting.state_archival_settings:
            longest = setting.state_archival_settings.max_entry_ttl.uint32 - 1
    return _DAY_MS / ledger_ms, longest

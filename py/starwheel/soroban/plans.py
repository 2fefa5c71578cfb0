"""The next transaction that each kind of call needs, given the ledger as it is now. Nothing here signs."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from stellar_sdk import xdr

from starwheel.calls import Call
from starwheel.errors import Refused
from starwheel.soroban import authorization, envelopes, ledger
from starwheel.soroban.channels import MAX_CHANNELS, ChannelKeys
from starwheel.soroban.contracts import Specs, wasm_hash_of
from starwheel.soroban.envelopes import Contents
from starwheel.soroban.faults import ContractRefused
from starwheel.soroban.node import Node
from starwheel.soroban.replies import Entries, Simulated, SimulationError
from starwheel.soroban.spec import ContractSpec

KEEP_ALIVE_DEFAULTS = {"threshold_days": 14, "extend_to_days": 30}
MERGES_PER_TRANSACTION = 19  # An envelope holds 20 signatures, and one is the identity's.

_DAY_MS = 86_400_000
_USUAL_LEDGER_MS = 5_000
_ARCHIVAL = ledger.setting_key(xdr.ConfigSettingID.CONFIG_SETTING_STATE_ARCHIVAL)
_TIMING = ledger.setting_key(xdr.ConfigSettingID.CONFIG_SETTING_SCP_TIMING)


@dataclass(frozen=True, slots=True)
class Plan:
    contents: Contents | None  # None when nothing is left to do.
    value: Any = None  # The call's result, as far as it can be foreseen.
    final: bool = True  # If not, the call is planned again once this has landed.
    restores: bool = False
    later_fee: int = 0  # The resource fee of a transaction known to follow.
    outlay: int = 0  # Lumens that leave the account besides the fee.
    grants: Sequence[authorization.Grant] = ()
    spec: ContractSpec | None = None


class Planner:
    def __init__(self, specs: Specs, channel_keys: ChannelKeys) -> None:
        self._specs = specs
        self._channel_keys = channel_keys

    async def plan(self, node: Node, call: Call) -> Plan:
        match call["kind"]:
            case "invoke":
                return await self._invoke(node, call)
            case "keep_alive":
                return await self._keep_alive(node, call)
            case "open_channels":
                return await self._open_channels(node, call)
            case "close_channels":
                return await self._close_channels(node, call)

    async def _invoke(self, node: Node, call: Call) -> Plan:
        signer, function = call["signer"], call["function"]
        spec = await self._specs.of(node, call["contract"])
        args = spec.encode_args(function, call["args"])
        contract = ledger.contract_address(call["contract"])
        invocation = xdr.InvokeContractArgs(contract, xdr.SCSymbol(function.encode()), args)
        recording = Contents([envelopes.invoke(signer, invocation, [])])
        simulated = await self._simulate(node, call, recording, spec)
        auth = authorization.covered_by_envelope(simulated.auth, signer)
        restore_first = simulated.restore_first
        if restore_first:
            contents = Contents([envelopes.restore(signer)], restore_first)
        else:
            contents = Contents([envelopes.invoke(signer, invocation, auth)], simulated.data)
        return Plan(
            contents,
            value=simulated.value,
            final=not restore_first,
            restores=simulated.restores,
            later_fee=simulated.data.resource_fee.int64 if restore_first else 0,
            grants=authorization.grants(auth, invocation),
            spec=spec,
        )

    async def _keep_alive(self, node: Node, call: Call) -> Plan:
        threshold_days, extend_to_days = _keep_alive_days(call["args"])
        keys = [ledger.instance_key(call["contract"])]
        if wasm_hash := await wasm_hash_of(node, call["contract"]):
            keys.append(ledger.code_key(wasm_hash))
        found = await node.entries([*keys, _ARCHIVAL, _TIMING])
        left = {key: _ledgers_left(found, key) for key in keys}
        per_day, longest = _ttl_settings(found)
        extend_to = round(extend_to_days * per_day)
        if longest is not None and extend_to > longest:
            message = f"This network extends entries to {longest // per_day:.0f} days at most."
            raise Refused(message, "extend_to_days")

        if archived := [key for key in keys if left[key] <= 0]:
            restore = Contents([envelopes.restore(call["signer"])], envelopes.footprint(read_write=archived))
            data = (await self._simulate(node, call, restore)).data
            return Plan(Contents(restore.operations, data), final=False, restores=True)
        low = [key for key in keys if left[key] < threshold_days * per_day]
        days_left = round(min(extend_to if key in low else left[key] for key in keys) / per_day, 1)
        value = {"extended": bool(low), "days_left": days_left}
        if not low:
            return Plan(None, value)
        extend = Contents([envelopes.extend(call["signer"], extend_to)], envelopes.footprint(read_only=low))
        return Plan(Contents(extend.operations, (await self._simulate(node, call, extend)).data), value)

    async def _open_channels(self, node: Node, call: Call) -> Plan:
        count = call["args"].get("count")
        if type(count) is not int or not 1 <= count <= MAX_CHANNELS:
            raise Refused(f"A key can have from 1 to {MAX_CHANNELS} channel accounts.", "count")
        is_open = await self._channel_keys.survey(node, call["signer"])
        missing = [address for address in list(is_open)[:count] if not is_open[address]]
        operations = [envelopes.create_account(call["signer"], address) for address in missing]
        return Plan(
            Contents(operations) if missing else None,
            value=sum(is_open.values()) + len(missing),
            outlay=len(missing) * ledger.MINIMUM_BALANCE,
        )

    async def _close_channels(self, node: Node, call: Call) -> Plan:
        is_open = await self._channel_keys.survey(node, call["signer"])
        remaining = [address for address in is_open if is_open[address]]
        # The last go first, so that a close that stops halfway leaves a smaller pool with no gaps.
        batch = remaining[-MERGES_PER_TRANSACTION:]
        operations = [envelopes.merge_account(address, into=call["signer"]) for address in batch]
        contents = Contents(operations, cosigners=batch) if batch else None
        return Plan(contents, value=0, final=batch == remaining)

    async def _simulate(
        self, node: Node, call: Call, contents: Contents, spec: ContractSpec | None = None
    ) -> Simulated:
        reply = await node.simulate(envelopes.for_simulation(call["signer"], contents))
        if isinstance(reply, SimulationError):
            raise ContractRefused(await self._explain(node, call, reply, spec), reply.code, reply.ledger)
        return reply

    async def _explain(
        self, node: Node, call: Call, error: SimulationError, spec: ContractSpec | None
    ) -> str:
        if error.code is None:
            return f"The call failed in simulation: {error.text}"
        who = "The contract"
        if error.contract not in (None, call["contract"]):
            # An error number means something only in the spec of the contract that raised it.
            who, spec = f"A sub-call to {error.contract}", None
            with suppress(Refused):
                spec = await self._specs.of(node, str(error.contract))
        name = spec.error_name(error.code) if spec else None
        return f"{who} refused with error {error.code}{f': {name}' if name else ''}."


def _keep_alive_days(args: dict[str, Any]) -> tuple[float, float]:
    days = KEEP_ALIVE_DEFAULTS | args
    for name, value in days.items():
        if name not in KEEP_ALIVE_DEFAULTS:
            raise Refused(f"A keep-alive job takes threshold_days and extend_to_days, not {name}.", name)
        if type(value) not in (int, float) or not 0 < value <= 36_500:
            raise Refused(f"{name} must be a number of days above zero.", name)
    if days["extend_to_days"] <= days["threshold_days"]:
        raise Refused("extend_to_days must be more than threshold_days.", "extend_to_days")
    return days["threshold_days"], days["extend_to_days"]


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

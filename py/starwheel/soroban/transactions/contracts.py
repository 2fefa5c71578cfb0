"""Finding a contract's code and spec on the network."""

from hashlib import sha256

from stellar_sdk import scval, xdr

from starwheel.errors import Refused
from starwheel.model.reasons import Fault, reason_of
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.sharing import Shared
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.tasks import Tasks

SPEC_KEEPS_S = 24 * 3600.0
UNKNOWN = ContractSpec([])
_LACKS_A_SPEC = (Fault.NO_SPEC, Fault.SPEC_UNREADABLE, Fault.SPEC_TOO_DEEP, Fault.CODE_UNLISTED)


class Specs:
    """The instance is read for every call, so an upgrade is noticed. Code is fetched once per hash."""

    def __init__(self, tasks: Tasks) -> None:
        self._by_hash = Shared(tasks)

    async def of(self, node: Node, contract: str) -> ContractSpec:
        wasm_hash = await wasm_hash_of(node, contract)
        return await self._by_hash.get(wasm_hash, lambda: _fetch_spec(node, wasm_hash), SPEC_KEEPS_S)

    async def if_any(self, node: Node, contract: str) -> ContractSpec:
        """A contract without a spec has events and storage all the same. A server's fault is still raised."""
        try:
            return await self.of(node, contract)
        except Refused as refusal:
            if reason_of(refusal).code in _LACKS_A_SPEC:
                return UNKNOWN
            raise


async def wasm_hash_of(node: Node, contract: str) -> bytes | None:
    """None stands for the Stellar Asset Contract, which is built into the host."""
    if (instance := await instance_of(node, contract)) is None:
        raise Refused(Fault.NO_CONTRACT(contract=contract, network=node.network.name), "contract")
    executable = instance.executable
    if reference := executable.external_ref:
        key = ledger.data_key(reference.executable_owner, scval.to_executable_tag(reference.tag.sc_string))
        value = await _stored_under(node, key)
        if value is None or value.bytes is None:
            raise Refused(Fault.CODE_UNLISTED(contract=contract), "contract")
        return value.bytes.sc_bytes
    return executable.wasm_hash.hash if executable.wasm_hash else None


async def instance_of(node: Node, contract: str) -> xdr.SCContractInstance | None:
    value = await _stored_under(node, ledger.instance_key(contract))
    return value.instance if value else None


async def _stored_under(node: Node, key: str) -> xdr.SCVal | None:
    entry = (await node.entries([key])).by_key.get(key)
    data = entry.data().contract_data if entry else None
    return data.val if data else None


async def _fetch_spec(node: Node, wasm_hash: bytes | None) -> ContractSpec:
    if wasm_hash is None:
        return ContractSpec.stellar_asset()
    key = ledger.code_key(wasm_hash)
    entry = (await node.entries([key])).by_key.get(key)
    code = entry.data().contract_code if entry else None
    if code is None or sha256(code.code).digest() != wasm_hash:
        raise TransientError(Fault.RPC_WITHHELD_CODE())
    return ContractSpec.from_wasm(code.code)

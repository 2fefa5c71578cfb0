"""Finding a contract's code and spec on the network."""

from hashlib import sha256

from stellar_sdk import scval

from starwheel.errors import Refused
from starwheel.model.reasons import Fault
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.sharing import Shared
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.tasks import Tasks

SPEC_KEEPS_S = 24 * 3600.0


class Specs:
    """The instance is read for every call, so an upgrade is noticed. Code is fetched once per hash."""

    def __init__(self, tasks: Tasks) -> None:
        self._by_hash = Shared(tasks)

    async def of(self, node: Node, contract: str) -> ContractSpec:
        wasm_hash = await wasm_hash_of(node, contract)
        return await self._by_hash.get(wasm_hash, lambda: _fetch_spec(node, wasm_hash), SPEC_KEEPS_S)


async def wasm_hash_of(node: Node, contract: str) -> bytes | None:
    """None stands for the Stellar Asset Contract, which is built into the host."""
    key = ledger.instance_key(contract)
    entry = (await node.entries([key])).by_key.get(key)
    data = entry.data().contract_data if entry else None
    if data is None or data.val.instance is None:
        raise Refused(Fault.NO_CONTRACT(contract=contract, network=node.network.name), "contract")
    executable = data.val.instance.executable
    if reference := executable.external_ref:
        key = ledger.data_key(reference.executable_owner, scval.to_executable_tag(reference.tag.sc_string))
        entry = (await node.entries([key])).by_key.get(key)
        data = entry.data().contract_data if entry else None
        if data is None or data.val.bytes is None:
            raise Refused(Fault.CODE_UNLISTED(contract=contract), "contract")
        return data.val.bytes.sc_bytes
    return executable.wasm_hash.hash if executable.wasm_hash else None


async def _fetch_spec(node: Node, wasm_hash: bytes | None) -> ContractSpec:
    if wasm_hash is None:
        return ContractSpec.stellar_asset()
    key = ledger.code_key(wasm_hash)
    entry = (await node.entries([key])).by_key.get(key)
    code = entry.data().contract_code if entry else None
    if code is None or sha256(code.code).digest() != wasm_hash:
        raise TransientError(Fault.RPC_WITHHELD_CODE())
    return ContractSpec.from_wasm(code.code)

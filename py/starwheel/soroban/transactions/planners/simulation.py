"""Simulating a transaction, and saying why the host refused it."""

from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256

from stellar_sdk import xdr
from stellar_sdk.strkey import StrKey

from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.reasons import Fault, Reason
from starwheel.soroban.errors import ContractRefused
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Simulated, SimulationError
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.envelopes import Contents

#: With another account as the source, a simulation counts in the key's nonce and the check of its signature.
BYSTANDER = StrKey.encode_ed25519_public_key(sha256(b"Starwheel bystander").digest())
_RECORD_ALL = "record_allow_nonroot"  # Also the authorization that only a sub-call asks for.


class Simulator:
    """For one key's transactions on one contract, whose `spec` names its errors."""

    def __init__(
        self, node: Node, specs: Specs, address: str, contract: str, spec: ContractSpec | None = None
    ) -> None:
        self._node = node
        self._specs = specs
        self._address = address
        self._contract = contract
        self._spec = spec

    async def simulate(self, contents: Contents, leeway: int = 0) -> Simulated:
        """`leeway` is in instructions, on top of those that it takes now."""
        # A server refuses a mode for any other operation.
        mode = _RECORD_ALL if contents.operations[0].body.invoke_host_function_op else None
        reply = await self._node.simulate(envelopes.for_simulation(self._address, contents), leeway, mode)
        if isinstance(reply, SimulationError):
            raise ContractRefused(await self._explain(reply), reply.code, reply.ledger)
        return reply

    async def _explain(self, error: SimulationError) -> Reason:
        number, contract = error.code, error.contract
        if number is None:
            return Fault.SIMULATION_FAILED(error=error.text)
        if contract is None or contract == self._contract:
            if self._spec and (name := self._spec.error_name(number)):
                return Fault.CONTRACT_REFUSED_BY_NAME(number=number, name=name)
            return Fault.CONTRACT_REFUSED(number=number)
        # An error number means something only in the spec of the contract that raised it.
        with suppress(Refused):
            if name := (await self._specs.of(self._node, contract)).error_name(number):
                return Fault.SUB_CALL_REFUSED_BY_NAME(contract=contract, number=number, name=name)
        return Fault.SUB_CALL_REFUSED(contract=contract, number=number)


def invocation_of(call: Invoke, spec: ContractSpec, names: Mapping[str, str]) -> xdr.InvokeContractArgs:
    function = spec.function_named(call.function)
    args = spec.encode_args(function, call.args, names)
    return xdr.InvokeContractArgs(
        ledger.contract_address(call.contract), xdr.SCSymbol(function.encode()), args
    )


async def simulate_unsigned(
    node: Node, specs: Specs, call: Invoke, names: Mapping[str, str]
) -> tuple[ContractSpec, Simulated]:
    """As nobody in particular, for its result or its footprint."""
    spec = await specs.of(node, call.contract)
    invocation = invocation_of(call, spec, names)
    simulator = Simulator(node, specs, BYSTANDER, call.contract, spec)
    return spec, await simulator.simulate(Contents([envelopes.invoke(BYSTANDER, invocation, [])]))

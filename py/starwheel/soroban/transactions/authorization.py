"""What a signature would authorize. The RPC server writes these entries, so none is taken on trust."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from hashlib import sha256

from stellar_sdk import xdr
from stellar_sdk.address import Address

from starwheel.errors import Refused
from starwheel.model.reasons import Fault

_BY_ENVELOPE = xdr.SorobanCredentials(xdr.SorobanCredentialsType.SOROBAN_CREDENTIALS_SOURCE_ACCOUNT)


@dataclass(frozen=True, slots=True)
class Grant:
    """One call that the key would authorize."""

    function: xdr.SorobanAuthorizedFunction
    depth: int
    own: bool  # It is the job's own call, argument for argument.
    is_root: bool  # It is the job's own function, perhaps with other arguments.
    occurrence: int  # A payment approved once is not approved twice.

    @property
    def contract(self) -> str:
        return _contract(call) if (call := self.function.contract_fn) else ""

    @property
    def called(self) -> str:
        return _function(call) if (call := self.function.contract_fn) else "create_contract"

    @property
    def args(self) -> list[xdr.SCVal]:
        return call.args if (call := self.function.contract_fn) else []

    @property
    def name(self) -> str:
        return f"{self.contract}.{self.called}" if self.contract else self.called

    @property
    def digest(self) -> str:
        """An entry of `Order.approved` that binds the contract, the function and every argument."""
        text = f"{self.name}:{sha256(self.function.to_xdr_bytes()).hexdigest()}"
        return text if self.occurrence == 1 else f"{text}#{self.occurrence}"


def covered_by_envelope(
    entries: Sequence[xdr.SorobanAuthorizationEntry], address: str
) -> list[xdr.SorobanAuthorizationEntry]:
    """Restate the entries as the operation source's, refusing any that needs someone else."""
    for entry in entries:
        credentials = entry.credentials
        if credentials.type == _BY_ENVELOPE.type:
            continue
        delegated = credentials.address_with_delegates
        named = delegated.address_credentials if delegated else credentials.address or credentials.address_v2
        assert named is not None
        needed = Address.from_xdr_sc_address(named.address).address
        if needed != address:
            raise Refused(Fault.NEEDS_OTHER_SIGNATURE(needed=needed, address=address))
    return [xdr.SorobanAuthorizationEntry(_BY_ENVELOPE, entry.root_invocation) for entry in entries]


def grants(entries: Sequence[xdr.SorobanAuthorizationEntry], own: xdr.InvokeContractArgs) -> list[Grant]:
    seen: Counter[bytes] = Counter()

    def walk(invocation: xdr.SorobanAuthorizedInvocation, depth: int) -> Iterator[Grant]:
        function = invocation.function
        encoded = function.to_xdr_bytes()
        seen[encoded] += 1
        is_root = depth == 0 and begins_at(invocation, own)
        yield Grant(function, depth, is_root and function.contract_fn == own, is_root, seen[encoded])
        for inner in invocation.sub_invocations:
            yield from walk(inner, depth + 1)

    return [grant for entry in entries for grant in walk(entry.root_invocation, 0)]


def begins_at(tree: xdr.SorobanAuthorizedInvocation, own: xdr.InvokeContractArgs) -> bool:
    """Whether the tree can be used only by calling that function. Any other is what a sub-call asks for."""
    call = tree.function.contract_fn
    return call is not None and (_contract(call), call.function_name) == (_contract(own), own.function_name)


def _contract(call: xdr.InvokeContractArgs) -> str:
    return Address.from_xdr_sc_address(call.contract_address).address


def _function(call: xdr.InvokeContractArgs) -> str:
    return call.function_name.sc_symbol.decode(errors="replace")

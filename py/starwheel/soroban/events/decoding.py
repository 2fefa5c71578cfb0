"""Which spec names an event's fields."""

from starwheel.errors import Refused
from starwheel.model.events import Emitted
from starwheel.model.reasons import Fault, reason_of
from starwheel.model.tokens import contract_of_asset
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import UNREADABLE, RawEvent
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.transactions.contracts import Specs

ASSET = ContractSpec.stellar_asset()
UNKNOWN = ContractSpec([])

_LACKS_A_SPEC = (Fault.NO_SPEC, Fault.SPEC_UNREADABLE, Fault.SPEC_TOO_DEEP, Fault.CODE_UNLISTED)


def is_of_asset(event: RawEvent, passphrase: str) -> bool:
    """Such an event ends in its asset, from which its contract's id is derived. No other can pass for one."""
    last = event.topics[-1].str if event.topics else None
    asset = last.sc_string.decode(errors="replace") if last else "native"  # A fee names none.
    return contract_of_asset(asset, passphrase) == event.contract


async def spec_for_events(node: Node, specs: Specs, contract: str) -> ContractSpec:
    """A contract needs no spec to be listened to."""
    try:
        return await specs.of(node, contract)
    except Refused as refusal:
        if reason_of(refusal).code in _LACKS_A_SPEC:
            return UNKNOWN
        raise


def decoded(event: RawEvent, spec: ContractSpec) -> Emitted:
    try:
        return Emitted(event.contract, *spec.decode_event(event.topics, event.data))
    except UNREADABLE:  # It has happened all the same, and must not hold up those behind it.
        name = next((topic.sym.sc_symbol for topic in event.topics if topic.sym), b"")
        return Emitted(event.contract, name.decode(errors="replace"), {})

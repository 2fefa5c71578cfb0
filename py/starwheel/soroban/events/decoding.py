"""Which spec names an event's fields."""

from starwheel.model.events import Emitted
from starwheel.model.tokens import contract_of_asset
from starwheel.soroban.rpc.replies import UNREADABLE, RawEvent
from starwheel.soroban.spec import ContractSpec

ASSET = ContractSpec.stellar_asset()


def is_of_asset(event: RawEvent, passphrase: str) -> bool:
    """Such an event ends in its asset, from which its contract's id is derived. No other can pass for one."""
    last = event.topics[-1].str if event.topics else None
    asset = last.sc_string.decode(errors="replace") if last else "native"  # A fee names none.
    return contract_of_asset(asset, passphrase) == event.contract


def decoded(event: RawEvent, spec: ContractSpec) -> Emitted:
    try:
        return Emitted(event.contract, *spec.decode_event(event.topics, event.data))
    except UNREADABLE:  # It has happened all the same, and must not hold up those behind it.
        name = next((topic.sym.sc_symbol for topic in event.topics if topic.sym), b"")
        return Emitted(event.contract, name.decode(errors="replace"), {})

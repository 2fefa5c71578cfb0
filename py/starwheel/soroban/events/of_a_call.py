"""The events of one call. Its outcome never waits for a spec, so other contracts' are fetched ahead."""

from collections.abc import Sequence
from contextlib import suppress

from stellar_sdk import xdr

from starwheel.model.events import Emitted
from starwheel.soroban.events.decoding import ASSET, decoded, is_of_asset
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import UNREADABLE, RawEvent, Simulated
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions.contracts import UNKNOWN, Specs

_INSTANCE = xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE


class CallEvents:
    def __init__(self, contract: str, spec: ContractSpec | None, simulated: Simulated | None = None) -> None:
        self._known = {contract: spec} if spec else {}
        self._simulated = simulated

    def fetch_specs(self, node: Node, specs: Specs, tasks: Tasks) -> None:
        """In the background, of the contracts that emitted in the simulation."""
        if self._simulated and _has_sub_calls(self._simulated):
            tasks.start(self._fetch(node, specs, self._simulated))

    def named(self, events: Sequence[RawEvent], passphrase: str) -> list[Emitted]:
        def spec_of(event: RawEvent) -> ContractSpec:
            return self._known.get(event.contract) or (ASSET if is_of_asset(event, passphrase) else UNKNOWN)

        return [decoded(event, spec_of(event)) for event in events]

    async def _fetch(self, node: Node, specs: Specs, simulated: Simulated) -> None:
        await node.pause()  # The send goes first.
        passphrase = node.network.passphrase
        emitters = {event.contract for event in simulated.events() if not is_of_asset(event, passphrase)}
        for contract in emitters - self._known.keys():
            with suppress(*UNREADABLE):
                self._known[contract] = await specs.of(node, contract)


def _has_sub_calls(simulated: Simulated) -> bool:
    footprint = simulated.data.resources.footprint
    data = (key.contract_data for key in (*footprint.read_only, *footprint.read_write))
    return sum(each.key.type is _INSTANCE for each in data if each) > 1

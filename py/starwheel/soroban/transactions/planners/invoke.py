"""Calling a contract's function, after a restore if the server asks for one."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from stellar_sdk import xdr

from starwheel.model.actions import Invoke
from starwheel.model.events import Emitted
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.events.of_a_call import CallEvents
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import UNREADABLE, RawEvent
from starwheel.soroban.spec import ContractSpec
from starwheel.soroban.tasks import Tasks
from starwheel.soroban.transactions import authorization, envelopes
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.planner import Plan, Planner, Result
from starwheel.soroban.transactions.planners.simulation import BYSTANDER, Simulator, invocation_of

MAX_WAITS_FOR_SPEC = 4  # A success does not wait long for its value.
LEEWAY = 3_000_000  # Instructions. A contract's work may grow with each ledger since its simulation.


class InvokePlanner(Planner[Invoke]):
    prepares_ahead = True

    _spec: ContractSpec | None = None  # As last planned with: the call itself may upgrade the contract.
    _invocation: xdr.InvokeContractArgs | None = None
    _events: CallEvents | None = None

    async def plan(self, node: Node) -> Plan:
        address, contract = self._address, self._operation.contract
        spec = self._spec = await self._specs.of(node, contract)
        invocation = self._invocation = invocation_of(self._operation, spec, self._names)
        recording = Contents([envelopes.invoke(BYSTANDER, invocation, [])])
        simulator = Simulator(node, self._specs, BYSTANDER, contract, spec)
        simulated = await simulator.simulate(recording, LEEWAY * 4**self.overruns)
        auth = authorization.covered_by_envelope(simulated.auth, address)
        self._events = CallEvents(contract, spec, simulated)
        restore_first = simulated.restore_first
        if restore_first:
            contents = Contents([envelopes.restore(address)], restore_first)
        else:
            contents = Contents(
                [envelopes.invoke(address, invocation, auth)], _roomier(simulated.data, self.overruns)
            )
        return Plan(
            contents,
            returned=simulated.value,
            simulated=simulated,
            final=not restore_first,
            restores=simulated.restores,
            later_fee=simulated.data.resource_fee.int64 if restore_first else 0,
            grants=authorization.grants(auth, invocation),
            arguments=dict(zip(spec.input_names(self._operation.function), invocation.args, strict=True)),
        )

    async def refund(self, node: Node, plan: Plan) -> int:
        """A simulation rents its nonce for half a year, and ours is kept for a day. So this one has none."""
        if not (plan.grants and plan.final and plan.contents and self._invocation):
            return 0
        recording = Contents([envelopes.invoke(self._address, self._invocation, [])])
        simulator = Simulator(node, self._specs, self._address, self._operation.contract, self._spec)
        bare = (await simulator.simulate(recording, LEEWAY)).data.resource_fee.int64
        return max(plan.contents.resource_fee - bare, 0)

    def look_ahead(self, node: Node, tasks: Tasks) -> None:
        if self._events:
            self._events.fetch_specs(node, self._specs, tasks)

    def events(self, node: Node, emitted: Sequence[RawEvent]) -> list[Emitted]:
        events = self._events or CallEvents(self._operation.contract, self._spec)
        return events.named(emitted, node.network.passphrase)

    async def prepare_result(self, node: Node) -> None:
        backoff = Backoff()
        while self._spec is None and backoff.waits < MAX_WAITS_FOR_SPEC:
            try:
                self._spec = await self._specs.of(node, self._operation.contract)
            except UNREADABLE:
                await backoff.wait()

    def result(self, planned: Any, returned: xdr.SCVal | None) -> Result:
        if self._spec and returned:
            with suppress(*UNREADABLE):
                return Result(self._spec.decode_result(self._operation.function, returned))
        return Result(None, known=False)


def _roomier(data: xdr.SorobanTransactionData, overruns: int) -> xdr.SorobanTransactionData:
    """Half as many bytes again after each overrun. Fees are linear in them, so the same factor pays."""
    factor, resources = 1.5**overruns, data.resources
    resources.disk_read_bytes = xdr.Uint32(int(resources.disk_read_bytes.uint32 * factor))
    resources.write_bytes = xdr.Uint32(int(resources.write_bytes.uint32 * factor))
    data.resource_fee = xdr.Int64(int(data.resource_fee.int64 * factor))
    return data

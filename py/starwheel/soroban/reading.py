"""A contract's function, simulated for its result. It needs no key, pays no fee and waits in no queue."""

import asyncio
from contextlib import suppress

from starwheel.model.call import Lookup
from starwheel.model.readings import Answer
from starwheel.model.reasons import Fault
from starwheel.soroban.errors import ContractRefused, TransientError
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.transactions.contracts import Specs
from starwheel.soroban.transactions.footprints import Footprints
from starwheel.soroban.transactions.planners.simulation import simulate_unsigned

LEDGER_WAIT_S = 15.0  # For a ledger to close.
LAG_WAIT_S = 3.0  # For a server to catch up with one that has.


async def read(node: Node, specs: Specs, footprints: Footprints, lookup: Lookup) -> Answer:
    """Raises `TransientError` or `WrongNetwork` for the server's faults. Any other refusal is the call's."""
    await node.check()
    if node.tip.time * 1000 < lookup.closed_after:
        with suppress(TimeoutError):  # The computer's clock may be fast.
            async with asyncio.timeout(LEDGER_WAIT_S):
                while node.tip.time * 1000 < lookup.closed_after:
                    await node.ledger_after(node.tip.ledger)
    oldest = max(lookup.since, node.tip.ledger if lookup.closed_after else 0)
    clock = asyncio.get_running_loop().time
    deadline = clock() + LAG_WAIT_S
    while (answer := await _simulate(node, specs, footprints, lookup, oldest)) is None:
        if clock() >= deadline:
            raise TransientError(Fault.RPC_LAGGING())
        await asyncio.sleep(LAG_WAIT_S / 6)
    return answer


async def _simulate(
    node: Node, specs: Specs, footprints: Footprints, lookup: Lookup, oldest: int
) -> Answer | None:
    """None if the server answers from before the `oldest` ledger. A refusal says nothing then either."""
    call = lookup.call
    try:
        spec, simulated = await simulate_unsigned(node, specs, call, lookup.names)
    except ContractRefused as refusal:
        if refusal.ledger < oldest:
            return None
        raise
    if simulated.ledger < oldest:
        return None
    if simulated.value is None:
        raise TransientError(Fault.RPC_UNREADABLE_ANSWER(method="simulateTransaction"))
    if lookup.of_run:
        footprints.note(lookup.network, call.function, simulated.data)
    return Answer(spec.decode_result(call.function, simulated.value), simulated.ledger)

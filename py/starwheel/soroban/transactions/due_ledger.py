"""A contract may open at the very time that a call is due. Its refusal counts only on a ledger after that."""

from typing import Any

from starwheel.model.reasons import Fault
from starwheel.ports import Clock
from starwheel.soroban.errors import ContractRefused, TransientError
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.transactions.planners import Plan, Planner

#: How long a refusal may be put down to an old ledger. The limit matters when the computer's clock is fast.
LEDGER_GRACE_MS = 60_000


class LedgerTooOld(Exception):
    """The contract refused, but on a ledger that closed before the call was due."""

    def __init__(self, refusal: ContractRefused) -> None:
        self.refusal = refusal


async def plan_as_of(due: int, planner: Planner[Any], node: Node, clock: Clock) -> Plan:
    tip = node.tip
    try:
        return await planner.plan(node)
    except ContractRefused as refusal:
        if refusal.ledger < tip.ledger:
            raise TransientError(Fault.RPC_LAGGING()) from None
        if tip.time * 1000 < due and clock() < due + LEDGER_GRACE_MS:
            raise LedgerTooOld(refusal) from None
        raise


async def newer_ledger(due: int, node: Node) -> None:
    """After `LedgerTooOld`, wait until it is worth planning again."""
    if node.tip.time * 1000 < due:
        await node.ledger_after(node.tip.ledger)

"""The `approve` transaction for a holder's own wallet. It is written here, and signed and sent elsewhere."""

from math import ceil

from stellar_sdk import scval

from starwheel.errors import Refused
from starwheel.model.readings import Approval
from starwheel.model.reasons import Fault, Paying
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.tokens.contract import TokenContract
from starwheel.soroban.transactions import authorization, envelopes, fees
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.planners.invoke import LEEWAY
from starwheel.soroban.transactions.planners.simulation import Simulator
from starwheel.soroban.transactions.terms import ARCHIVAL, terms_in

VALID_FOR_S = 24 * 3600  # A treasury may have several signers to find.
#: The node that simulates it, or the wallet's, may be a few ledgers behind the one that was read.
_LAG_LEDGERS = 12


async def write_approval(token: TokenContract, holder: str, spender: str, units: int, until: int) -> Approval:
    node = token.node
    span = await node.rpc.span()
    found = await node.entries([ledger.account_key(holder), ARCHIVAL])
    if (account := ledger.account_in(found, holder)) is None:
        raise Refused(Fault.NO_ACCOUNT(address=holder, network=node.network.name), "holder")
    wanted = ceil((until / 1000 - span.tip.time) / span.ledger_s)
    last = span.tip.ledger + max(min(wanted, _longest_life(found) - _LAG_LEDGERS), _LAG_LEDGERS)

    parties = scval.to_address(holder), scval.to_address(spender)
    call = token.invocation("approve", *parties, scval.to_int128(units), scval.to_uint32(last))
    simulator = Simulator(node, token.specs, holder, token.id, await token.specs.of(node, token.id))
    simulated = await simulator.simulate(Contents([envelopes.invoke(holder, call, [])]), LEEWAY)
    if simulated.restore_first:
        raise Refused(Paying.ARCHIVED(contract=token.id), "token")
    # The treasury must be asked for this one call, whatever the server or the token would slip in.
    auth = authorization.covered_by_envelope(simulated.auth, holder)
    for grant in authorization.grants(auth, call):
        if not grant.own:
            raise Refused(Paying.APPROVAL_ASKS_MORE(call=grant.name), "token")

    contents = Contents([envelopes.invoke(holder, call, auth)], simulated.data)
    bid = fees.generous_bid(fees.wanted_bid(await node.going_bid(soroban=True), misses=0), account.spendable)
    limits = {Fault.FEE_OVER_FUNDS: account.spendable}
    fee = contents.fee(fees.affordable_bid(bid, contents, False, limits), bumped=False)
    expires = span.instant_of(last)
    max_time = min(span.tip.time + VALID_FOR_S, expires // 1000)
    envelope = envelopes.for_wallet(holder, account.sequence + 1, fee, max_time, contents)
    return Approval(envelope, node.network.passphrase, spender, units, last, expires, fee, max_time * 1000)


def _longest_life(found: Entries) -> int:
    if not (life := terms_in(found).max_life):
        raise TransientError(Fault.RPC_UNREADABLE_ENTRY())
    return life

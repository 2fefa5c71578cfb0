"""A signed authorization is not tied to its envelope, so only its expiry proves a call without effect."""

from dataclasses import replace

from starwheel.model.reasons import Stage, reason_of
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.submission.standing import Standing
from starwheel.soroban.transactions.nonce import NonceForgotten, NonceUsed, Signature
from starwheel.soroban.transactions.terms import ARCHIVAL, terms_in


def still_in_doubt(shown: Signature, found: Entries) -> Signature | None:
    """`found` answers for its nonce and for `ARCHIVAL`. None once it has expired unused."""
    if shown.nonce_key in found.by_key:
        raise NonceUsed
    if (life := terms_in(found).min_temporary) and found.ledger >= shown.after + life:
        raise NonceForgotten
    return None if found.ledger >= shown.until else replace(shown, after=max(shown.after, found.ledger))


async def outlast(shown: Signature, node: Node, standing: Standing) -> None:
    """Return once it is proven unused, however long the server is down."""
    backoff = Backoff()
    while True:
        try:
            found = await node.rpc.entries([shown.nonce_key, ARCHIVAL])
            await node.check_now()  # Another network would also say that it is unused.
            if still_in_doubt(shown, found) is None:
                return
            standing.reach(Stage.OUTLASTING())
            standing.go_on(landed=True)
            await node.pause()  # Asked again at once, a lagging server would be flooded.
            await node.ledger_after(shown.until - 1)
        except TransientError as error:
            standing.stumble(Stage.CHECKING, reason_of(error), backoff)
            await backoff.wait()

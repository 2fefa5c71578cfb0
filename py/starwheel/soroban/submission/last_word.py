"""A signed authorization is not tied to its envelope, so only its expiry proves a call without effect."""

from starwheel.model.reasons import Stage, reason_of
from starwheel.soroban.backoff import Backoff
from starwheel.soroban.errors import TransientError
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.rpc.replies import Entries
from starwheel.soroban.submission.standing import Standing
from starwheel.soroban.transactions.nonce import LIFE_SETTING, NonceUsed, Signature, life_in


def expired_unused(shown: Signature, found: Entries) -> bool:
    """`found` answers for its nonce and for `LIFE_SETTING`. A nonce that was used is forgotten in time."""
    if shown.nonce_key in found.by_key or found.ledger < shown.until:
        return False
    life = life_in(found)
    return life is None or found.ledger < shown.after + life


async def outlast(shown: Signature, node: Node, standing: Standing) -> bool:
    """Whether it is proven unused. Raises `NonceUsed` or `WrongNetwork`, and outlasts any outage."""
    backoff = Backoff()
    while True:
        try:
            found = await node.rpc.entries([shown.nonce_key, LIFE_SETTING])
            await node.check_now()  # Another network would also say that it is unused.
            if shown.nonce_key in found.by_key:
                raise NonceUsed
            if found.ledger >= shown.until:
                return expired_unused(shown, found)
            standing.reach(Stage.OUTLASTING())
            standing.go_on(landed=True)
            await node.pause()  # Asked again at once, a lagging server would be flooded.
            await node.ledger_after(shown.until - 1)
        except TransientError as error:
            standing.stumble(Stage.CHECKING, reason_of(error), backoff)
            await backoff.wait()

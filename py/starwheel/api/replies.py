"""Results and refusals as JSON: from the leader to a client, and from the Soroban worker to its page."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from starwheel.errors import Refused, StorageFailed
from starwheel.model.codec import from_data, to_data
from starwheel.model.reasons import Reason, reason_of

Reply = dict[str, Any]

log = logging.getLogger(__name__)


async def reply_to(work: Callable[[], Awaitable[Any]]) -> Reply:
    """There is always a reply, so that whoever asked is never left waiting."""
    try:
        return {"result": await work()}
    except Refused as refusal:
        return reply_of(refusal)
    except StorageFailed as failure:
        return {"unsaved": str(failure)}
    except Exception as error:
        log.exception("A request failed")
        return reply_of(Refused(f"Starwheel met an unexpected {type(error).__name__}. Its log has more."))


def reply_of(refusal: Refused) -> Reply:
    return {"refused": str(refusal), "field": refusal.field, "reason": to_data(reason_of(refusal))}


def result_of(reply: Reply) -> Any:
    if "refused" in reply:
        raise Refused(from_data(reply["reason"], Reason), reply["field"])
    if "unsaved" in reply:
        raise StorageFailed(reply["unsaved"])
    return reply["result"]

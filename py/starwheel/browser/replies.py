"""Results and refusals as JSON, between tabs and between the page and its Soroban worker."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from starwheel.errors import Refused, StorageFailed

log = logging.getLogger(__name__)


async def reply_to(work: Callable[[], Awaitable[Any]]) -> dict[str, Any]:
    """There is always a reply, so that whoever asked is never left waiting."""
    try:
        return {"result": await work()}
    except Refused as refusal:
        return {"refused": str(refusal), "field": refusal.field}
    except StorageFailed as failure:
        return {"unsaved": str(failure)}
    except Exception as error:
        log.exception("A request failed")
        return {
            "refused": f"Starwheel met an unexpected {type(error).__name__}. The console has more.",
            "field": "",
        }


def result_of(reply: dict[str, Any]) -> Any:
    if "refused" in reply:
        raise Refused(reply["refused"], reply["field"])
    if "unsaved" in reply:
        raise StorageFailed(reply["unsaved"])
    return reply["result"]

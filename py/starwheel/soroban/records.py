"""How the submitter's records are spelled in storage."""

import json
from typing import Any

from starwheel.errors import Refused

FORMAT = 1


def encode(**fields: Any) -> str:
    return json.dumps({"format": FORMAT, **fields})


def decode(text: str) -> dict[str, Any]:
    record: dict[str, Any] = json.loads(text)
    if record.pop("format") > FORMAT:
        raise Refused("A newer Starwheel wrote the transaction journal. It is untouched: upgrade to go on.")
    return record

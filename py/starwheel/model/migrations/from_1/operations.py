"""Format 1 spelled every operation as `contract`, `function` and `args`, whichever of them it used."""

from typing import Any

from starwheel.model.actions import CloseChannels, Invoke, KeepAlive, OpenChannels, Operation


def read_operation(kind: str, old: dict[str, Any]) -> Operation:
    """From a definition, a run's call or a journal entry's."""
    match kind:
        case "contract" | "invoke":
            return Invoke(old["contract"], old["function"], old["args"])
        case "keep_alive":
            return KeepAlive(old["contract"], old["args"])
        case "open_channels":
            count = old["args"].get("count")
            return OpenChannels(count if type(count) is int else 0)  # Either way its run refuses it.
        case "close_channels":
            return CloseChannels()
    raise ValueError(kind)

"""The options with which code makes a job. They are fields of a job file."""

from collections.abc import Collection, Mapping
from typing import Any

from starwheel.errors import Refused
from starwheel.model.actions import Handler
from starwheel.schedules import to_instant

OPTIONS = frozenset(
    {
        *("timezone", "network", "owner", "end", "max_runs", "missed", "overlap"),
        *("timeout_ms", "max_failures", "max_fee", "approved", "only_if"),
    }
)
#: What a stored job follows when start-up code changes it, besides its schedule and the zone of that.
DECLARED = ("function", "args", *sorted(OPTIONS - {"timezone"}))


def handler_fields(app: str, name: str, function: str) -> dict[str, Any]:
    return {"name": name, "app": app, "kind": Handler.kind, "function": function}


def as_fields(options: Mapping[str, Any], known: Collection[str] = OPTIONS) -> dict[str, Any]:
    if unknown := [name for name in options if name not in known]:
        raise Refused(f"Unknown option {min(unknown)!r}. The options are {', '.join(sorted(known))}.")
    return {**options} if options.get("end") is None else {**options, "end": to_instant(options["end"])}

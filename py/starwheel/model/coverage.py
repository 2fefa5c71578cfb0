"""A keep-alive job's arguments, and which of them say what data it covers."""

from typing import Any

from starwheel.errors import Refused
from starwheel.model.lifetimes import Days, check_days
from starwheel.schedules.wording import listed, quoted, suggestion

MAX_NAMED = 500  # Entries in a job's arguments.
MAX_TOUCHED = 200  # Entries that are covered because jobs touch them.
MAX_SIMULATED = 25  # Calls of other jobs, that a run simulates to find those.

_ARGS = (*Days._fields, "entries", "touched")


def days_in(args: dict[str, Any]) -> dict[str, Any]:
    return {name: args[name] for name in Days._fields if name in args}


def check_args(args: dict[str, Any]) -> None:
    for name in args:
        if name not in _ARGS:
            message = f"A keep-alive job takes {listed(_ARGS, 'and')}, not {quoted(name)}."
            raise Refused(message + suggestion(name, _ARGS), "args")
    check_days(days_in(args))
    if not isinstance(args.get("touched", True), bool):
        raise Refused("touched must be true or false.", "touched")
    check_entries(args.get("entries", []))


def check_entries(entries: object) -> None:
    if not isinstance(entries, list):
        raise Refused(
            'entries must be a list of storage keys, as in ["Total", {"Balance": "G…"}].', "entries"
        )
    if len(entries) > MAX_NAMED:
        message = f"A job can name {MAX_NAMED} entries, not {len(entries):,}. Give the rest to a second job."
        raise Refused(message, "entries")
    for number, entry in enumerate(entries, 1):
        if entry in (None, "", {}) or isinstance(entry, float):
            raise Refused(f"Entry {number} is no storage key: it is empty, or a fraction.", "entries")

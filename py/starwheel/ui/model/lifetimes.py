"""A keep-alive job's entries: as the operator types them, and as a run reports them."""

import json
from collections.abc import Mapping
from typing import Any

from starwheel.errors import Refused
from starwheel.model.arguments import parse_args
from starwheel.model.coverage import check_entries
from starwheel.model.reasons import Code, Upkeep
from starwheel.model.upkeep import OWN_PARTS, Lifetime
from starwheel.model.words import shortened

_OWN_NAMES = {"instance": "The instance", "code": "The code"}
_LONGEST_NAME = 200
_OF_DATA = (Upkeep.DATA_OVER_CEILING, Upkeep.DATA_OVER_BUDGET, Upkeep.DATA_OVER_FUNDS)


def headline(code: Code) -> str:
    """Of a warning, to follow its job's name."""
    headlines: dict[Code, str] = {
        Upkeep.WAS_ARCHIVED: "found a contract archived",
        Upkeep.DATA_WAS_ARCHIVED: "found a contract's data archived",
        Upkeep.ENTRIES_MISSING: "cannot find every named entry",
        **dict.fromkeys((Upkeep.DATA_WILL_LAPSE, Upkeep.DATA_LEFT_OUT), "will let a contract's data lapse"),
        **dict.fromkeys(_OF_DATA, "cannot pay for all of a contract's data"),
    }
    return headlines.get(code, "will let a contract lapse")


def entries_in(text: str) -> list[Any]:
    """One on each line: JSON, or bare text such as a symbol, an address or XDR."""
    lines = [(number, line.strip()) for number, line in enumerate(text.splitlines(), 1) if line.strip()]
    check_entries(lines)  # Their number.
    entries = []
    for number, line in lines:
        try:
            entries.append(parse_args(line if _is_json(line) else json.dumps(line)))
        except Refused as refusal:
            raise Refused(f"Entry on line {number}: {refusal}".replace("line 1, ", ""), "entries") from None
    return entries


def as_lines(entries: list[Any]) -> str:
    def line(entry: Any) -> str:
        is_bare = (
            isinstance(entry, str) and entry.isprintable() and entry == entry.strip() and not _is_json(entry)
        )
        return entry if is_bare else json.dumps(entry, ensure_ascii=False)

    return "\n".join(map(line, entries))


def _is_json(line: str) -> bool:
    return (
        line.startswith(("{", "[", '"', "\u201c"))
        or line in ("true", "false")
        or line.lstrip("-").isdecimal()
    )


def by_urgency(entries: list[Lifetime]) -> list[Lifetime]:
    """The contract's own, then those in trouble, then the shortest lived."""
    return sorted(
        entries,
        key=lambda each: (
            each.part not in OWN_PARTS,
            not (each.part == "missing" or each.unpaid),
            each.part == "in_instance",
            each.days_found,
        ),
    )


def name_of(entry: Lifetime, known: Mapping[str, str]) -> str:
    """As in `Balance(payer)`. `known` has the names of keys and aliases, by address."""
    return _OWN_NAMES.get(entry.part) or _readable(entry.key, known)[:_LONGEST_NAME]


def _readable(value: Any, known: Mapping[str, str]) -> str:
    if isinstance(value, str):
        return known.get(value) or shortened(value)
    if isinstance(value, list):
        return f"[{', '.join(_readable(item, known) for item in value)}]"
    if not isinstance(value, dict):
        return json.dumps(value)
    if len(value) != 1:
        return "{" + ", ".join(f"{name}: {_readable(item, known)}" for name, item in value.items()) + "}"
    [(case, content)] = value.items()
    items = content if isinstance(content, list) else [content]
    return f"{case}({', '.join(_readable(item, known) for item in items)})"


def origin_of(entry: Lifetime) -> str:
    if entry.part in OWN_PARTS:
        return ""
    return ("Named" if entry.named else "Touched by jobs") + ", temporary" * (entry.part == "temporary")


def life_of(entry: Lifetime, *, foreseen: bool) -> tuple[str, str, str]:
    """Its life as it was found, what the run does about it, and the tone of that."""
    if entry.part == "missing":
        return "", "Not on the ledger", "bad"
    if entry.part == "in_instance":
        return "", "Lives in the instance", ""
    found = f"{entry.days_found:g} days" if entry.days_found else "Archived"
    if entry.unpaid:
        return (
            found,
            "Restored, but no room to extend it" if entry.restored else "No room in the limits",
            "bad",
        )
    if entry.restored:
        return found, f"{'Restores' if foreseen else 'Restored'} for {entry.days_left:g} days", "warn"
    if entry.extended:
        return found, f"{'Extends' if foreseen else 'Extended'} to {entry.days_left:g} days", "ok"
    return found, "Nothing needed", ""

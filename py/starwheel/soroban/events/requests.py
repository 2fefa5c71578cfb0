"""The filters of getEvents that cover what a network's jobs wait for, within the limits of a request."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TypeVar

from stellar_sdk import scval
from stellar_sdk.strkey import StrKey

from starwheel.model.events import EventFilter
from starwheel.soroban.rpc.replies import Json
from starwheel.soroban.spec.token_events import ASSET_EVENTS

T = TypeVar("T")
Pattern = tuple[str, ...]

AT_MOST = 5  # Filters in a request, and contracts and patterns in a filter.
MAX_PATTERNS = 100  # For one asset. Past that, the requests would cost more than they save.

_SHAPES = {shape.name: shape for shape in ASSET_EVENTS}
_ANY, _REST = "*", "**"


def filters_for(wanted: Sequence[EventFilter], assets: Collection[str]) -> list[list[Json]]:
    """Those of each request.

    Only `assets` are narrowed by topic, since the host makes their events. Any other contract may be
    upgraded or depart from its spec, and what the server has left out is never seen.
    """
    by_contract: dict[str, list[EventFilter]] = defaultdict(list)
    for each in wanted:
        by_contract[each.contract].append(each)
    by_patterns: dict[tuple[Pattern, ...], list[str]] = defaultdict(list)
    for contract, its in by_contract.items():
        by_patterns[_patterns(its) if contract in assets else ()].append(contract)
    filters = [
        {"type": "contract", "contractIds": ids, "topics": topics}
        for patterns, contracts in by_patterns.items()
        for ids in _in_fives(contracts)
        for topics in _in_fives(patterns) or [[]]
    ]
    return _in_fives(filters)


def _patterns(wanted: list[EventFilter]) -> tuple[Pattern, ...]:
    patterns = set(map(_pattern, wanted))
    if len(patterns) > MAX_PATTERNS:
        patterns = {(pattern[0], _REST) for pattern in patterns}
    return tuple(sorted(patterns))


def _pattern(wanted: EventFilter) -> Pattern:
    """A name that the asset does not have gets a symbol that it never emits."""
    if (shape := _SHAPES.get(wanted.event)) is None:
        return (scval.to_symbol("").to_xdr(),)
    addresses = (_address(wanted.where.get(field.name), wanted) for field in shape.topics[:-1])
    return (scval.to_symbol(shape.name).to_xdr(), *addresses, _REST)


def _address(value: object, wanted: EventFilter) -> str:
    meant = {value, wanted.names.get(value, "")} if isinstance(value, str) else set()
    found = [
        each for each in meant if StrKey.is_valid_ed25519_public_key(each) or StrKey.is_valid_contract(each)
    ]
    return scval.to_address(found[0]).to_xdr() if len(found) == 1 else _ANY


def _in_fives(items: Sequence[T]) -> list[list[T]]:
    return [list(items[first : first + AT_MOST]) for first in range(0, len(items), AT_MOST)]

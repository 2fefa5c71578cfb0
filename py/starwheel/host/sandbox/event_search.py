"""getEvents, with stellar-rpc's limits and messages."""

import re
from datetime import UTC, datetime
from itertools import islice
from typing import Any, NamedTuple

from stellar_sdk import StrKey, xdr

from starwheel.host.sandbox.engine import Json
from starwheel.host.sandbox.events import event_id, parts_of
from starwheel.host.sandbox.params import INVALID_PARAMS, INVALID_REQUEST, RpcError, decoded, param
from starwheel.host.sandbox.store import Store, StoredEvent

DEFAULT_LIMIT = 100
MAX_LIMIT = 10_000
SCAN_LEDGERS = 10_000
AT_MOST = 5  # Filters in a request, and contracts and topics in a filter.
MAX_SEGMENTS = 4

_ONE, _REST = "*", "**"
_UINT32 = 2**32


class Filter(NamedTuple):
    """A part that is empty lets everything through."""

    types: list[str]
    contracts: list[str]
    patterns: list[list[str]]

    def matches(self, event: StoredEvent) -> bool:
        return (
            (not self.types or event.type in self.types)
            and (not self.contracts or event.contract in self.contracts)
            and (not self.patterns or any(_fits(event.topics.split(), each) for each in self.patterns))
        )


def search(store: Store, params: Json) -> Json:
    paging = param(params, "pagination", dict, {})
    start, end = _number(params, "startLedger"), _number(params, "endLedger")
    if paging.get("cursor") is not None:
        if start or end:
            raise _invalid("ledger ranges and cursor cannot both be set")
        first = _after(param(paging, "cursor", str))
    elif start:
        first = event_id(start)
    else:
        raise _invalid("startLedger must be positive")
    if (limit := _number(paging, "limit") or DEFAULT_LIMIT) > MAX_LIMIT:
        raise _invalid(f"limit must not exceed {MAX_LIMIT}")
    filters = _filters(param(params, "filters", list, []))

    start, oldest, latest = parts_of(first)[0], store.oldest.sequence, store.latest.sequence
    if not oldest <= start <= latest:
        raise RpcError(INVALID_REQUEST, f"startLedger must be within the ledger range: {oldest} - {latest}")
    end = min(start + SCAN_LEDGERS, latest + 1, end or _UINT32)
    scanned = store.events(first, event_id(end))
    matching = (event for event in scanned if not filters or any(each.matches(event) for each in filters))
    found = list(islice(matching, limit))
    cursor = found[-1].id if len(found) == limit else event_id(end - 1, 2**20 - 1, 2**12 - 1, _UINT32 - 1)
    return {"events": list(map(_described, found)), "cursor": cursor}


def _number(params: Json, name: str) -> int:
    number = param(params, name, int, 0)
    if isinstance(number, bool) or not 0 <= number < _UINT32:
        raise _invalid(f"{name} must be an unsigned 32-bit integer")
    return number


def _after(cursor: str) -> str:
    """The index wraps around, so the end of a ledger counts as lying in that ledger."""
    if not re.fullmatch("[0-9]{1,19}-[0-9]{1,10}", cursor) or parts_of(cursor)[3] >= _UINT32:
        raise _invalid(f"invalid event id {cursor[:100]}")
    ledger, position, operation, index = parts_of(cursor)
    return event_id(ledger, position, operation, (index + 1) % _UINT32)


def _filters(given: list[Any]) -> list[Filter]:
    if len(given) > AT_MOST:
        raise _invalid(f"maximum {AT_MOST} filters per request")
    filters = []
    for number, each in enumerate(given, 1):
        try:
            filters.append(_filter(each))
        except RpcError as error:
            raise _invalid(f"filter {number} invalid: {error}") from None
    return filters


def _filter(given: Any) -> Filter:
    if not isinstance(given, dict):
        raise _invalid("it must be an object")
    types = joined.split(",") if (joined := param(given, "type", str, "")) else []
    contracts, topics = param(given, "contractIds", list, []), param(given, "topics", list, [])
    if not set(types) <= {"system", "contract"}:
        raise _invalid("filter type invalid: if set, type must be either 'system' or 'contract'")
    if len(contracts) > AT_MOST:
        raise _invalid(f"maximum {AT_MOST} contract IDs per filter")
    if len(topics) > AT_MOST:
        raise _invalid(f"maximum {AT_MOST} topics per filter")
    for number, contract in enumerate(contracts, 1):
        if not (isinstance(contract, str) and StrKey.is_valid_contract(contract)):
            raise _invalid(f"contract ID {number} invalid")
    patterns = [_pattern(each, f"topic {number} invalid") for number, each in enumerate(topics, 1)]
    return Filter(types, contracts, patterns)


def _pattern(segments: Any, fault: str) -> list[str]:
    if not (isinstance(segments, list) and segments):
        raise _invalid(f"{fault}: topic must have at least 1 segment")
    if _REST in segments[:-1]:
        number = segments.index(_REST) + 1
        raise _invalid(
            f"{fault}: segment {number} invalid: wildcard '**' is only allowed as the last segment"
        )
    if len(segments) - (segments[-1] == _REST) > MAX_SEGMENTS:
        raise _invalid(f"{fault}: topic cannot have more than {MAX_SEGMENTS} segments")
    unreadable = f"{fault}: a segment must be a wildcard or an ScVal in base64"
    return [
        each if each in (_ONE, _REST) else decoded(xdr.SCVal.from_xdr_bytes, each, unreadable).to_xdr()
        for each in segments
    ]


def _fits(topics: list[str], pattern: list[str]) -> bool:
    if pattern[-1] == _REST:
        pattern = pattern[:-1]
        topics = topics[: len(pattern)]
    pairs = zip(pattern, topics, strict=False)
    return len(topics) == len(pattern) and all(segment in (_ONE, topic) for segment, topic in pairs)


def _described(event: StoredEvent) -> Json:
    _, position, operation, _ = parts_of(event.id)
    described = {
        "type": event.type,
        "ledger": event.ledger,
        "ledgerClosedAt": f"{datetime.fromtimestamp(event.close_time, UTC):%Y-%m-%dT%H:%M:%SZ}",
        "contractId": event.contract,
        "id": event.id,
        "operationIndex": operation,
        "transactionIndex": position,
        "txHash": event.hash.hex(),
        "inSuccessfulContractCall": bool(event.succeeded),
        "value": event.value,
    }
    return described | {"topic": event.topics.split()} if event.topics else described


def _invalid(message: str) -> RpcError:
    return RpcError(INVALID_PARAMS, message)

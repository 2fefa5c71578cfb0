"""The model network's events, and getEvents as stellar-rpc answers it. It shares no code with the sandbox."""

from bisect import bisect_left, insort
from datetime import UTC, datetime
from hashlib import sha256

SCAN_LIMIT = 10_000
_LAST = 2**32 - 1


def _id(ledger, within=0, index=0):
    return f"{ledger << 32 | within:019}-{index:010}"


class EventLog:
    def __init__(self):
        self._events = []
        self._transactions = {}  # By ledger, how many have emitted.

    def add(self, ledger, close_time, events, hash=None, failed=False):
        """One transaction's events, each a contract, topics and data. Returns their ids."""
        position = self._transactions[ledger] = self._transactions.get(ledger, 0) + 1
        ids = [_id(ledger, position << 12, index) for index in range(len(events))]
        for id, (contract, topics, data) in zip(ids, events, strict=True):
            event = {
                "type": "contract",
                "ledger": ledger,
                "ledgerClosedAt": datetime.fromtimestamp(close_time, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
                "contractId": contract,
                "id": id,
                "operationIndex": 0,
                "transactionIndex": position,
                "txHash": hash or sha256(ids[0].encode()).hexdigest(),
                "inSuccessfulContractCall": not failed,
                "topic": [_encoded(topic) for topic in topics],
                "value": _encoded(data),
            }
            insort(self._events, event, key=lambda each: each["id"])
        return ids

    def answer(self, params, oldest, latest):
        """The reply, without the range of ledgers."""
        filters, paging = params.get("filters") or [], params.get("pagination") or {}
        sizes = [len(each.get(part) or ()) for each in filters for part in ("contractIds", "topics")]
        assert max([len(filters), *sizes]) <= 5, "The request is over a limit."
        limit, start = paging.get("limit") or 100, params.get("startLedger")
        if "cursor" in paging:
            assert start is None
            place, index = map(int, paging["cursor"].split("-"))
            start, first = place >> 32, _id(0, place, (index + 1) & _LAST)
        else:
            first = _id(start)
        if not oldest <= start <= latest:
            message = f"startLedger must be within the ledger range: {oldest} - {latest}"
            return {"error": {"code": -32600, "message": message}}
        end = min(start + SCAN_LIMIT, latest + 1, params.get("endLedger") or _LAST)
        found = []
        for position in range(self._position(first), self._position(_id(end))):
            event = self._events[position]
            if not filters or any(_matches(event, each) for each in filters):
                found.append(event)
            if len(found) == limit:
                return {"result": {"events": found, "cursor": event["id"]}}
        return {"result": {"events": found, "cursor": _id(end - 1, _LAST, _LAST)}}

    def _position(self, id):
        return bisect_left(self._events, id, key=lambda each: each["id"])


def _encoded(value):
    return value if isinstance(value, str) else value.to_xdr()


def _matches(event, wanted):
    return (
        event["type"] in (wanted.get("type") or event["type"])
        and event["contractId"] in (wanted.get("contractIds") or [event["contractId"]])
        and any(_fits(event["topic"], pattern) for pattern in wanted.get("topics") or [["**"]])
    )


def _fits(topics, pattern):
    if pattern == ["**"] or not (topics and pattern):
        return pattern in (["**"], topics)
    return pattern[0] in ("*", topics[0]) and _fits(topics[1:], pattern[1:])

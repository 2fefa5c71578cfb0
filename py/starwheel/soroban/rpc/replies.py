"""Readers for the results of Stellar RPC's methods.

Servers of different ages send one field as a number or as a string, so every number goes through `int`.
A status always comes from the JSON: a newer protocol's XDR may not decode, and then only detail is lost.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from stellar_sdk import scval, xdr
from stellar_sdk.strkey import StrKey

from starwheel.model.events import PLACE
from starwheel.model.readings import USUAL_LEDGER_MS
from starwheel.model.reasons import Fault
from starwheel.soroban.errors import TransientError

T = TypeVar("T")
Json = dict[str, Any]

#: What reading JSON or XDR of an unexpected shape can raise.
UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, EOFError, RecursionError)

USUAL_LEDGER_S = USUAL_LEDGER_MS / 1_000
_FASTEST_LEDGER_S = 0.1

_HOST_ERROR = re.compile(r"HostError: (Error\(\w+, (?:#(\d+)|\w+)\))")
_HOST_REMARK = re.compile(r'topics:\[error, [^\]]*\], data:\[?"(.+?)"(?:[,\]]|$)', re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Close:
    ledger: int
    time: int  # In seconds.


class Span(NamedTuple):
    """The ledgers that a node holds."""

    oldest: Close
    tip: Close

    @property
    def ledger_s(self) -> float:
        """The mean time between them. Only a sandbox is faster than usual, or slower for having stopped."""
        ledgers = self.tip.ledger - self.oldest.ledger
        mean_s = (self.tip.time - self.oldest.time) / ledgers if ledgers > 0 else USUAL_LEDGER_S
        return min(max(mean_s, _FASTEST_LEDGER_S), USUAL_LEDGER_S)

    def instant_of(self, ledger: int) -> int:
        """About when it closes, in milliseconds. On a slower network than usual, that errs early."""
        return round((self.tip.time + (ledger - self.tip.ledger) * self.ledger_s) * 1000)

    def contradicts(self, seen: Close) -> bool:
        """A lagging node's lower ledgers closed earlier. Only on a new chain do they close later."""
        return any(close.ledger <= seen.ledger and close.time > seen.time for close in self)


@dataclass(frozen=True, slots=True)
class NetworkInfo:
    passphrase: str
    protocol: int
    friendbot_url: str | None


@dataclass(frozen=True, slots=True)
class LedgerEntry:
    encoded: str
    live_until: int | None  # 0 once archived.

    def data(self) -> xdr.LedgerEntryData:
        data = _if_readable(xdr.LedgerEntryData.from_xdr, self.encoded)
        if data is None:
            raise TransientError(Fault.RPC_UNREADABLE_ENTRY())
        return data


@dataclass(frozen=True, slots=True)
class Entries:
    ledger: int
    by_key: dict[str, LedgerEntry]


@dataclass(frozen=True, slots=True)
class RawEvent:
    contract: str
    topics: list[xdr.SCVal]
    data: xdr.SCVal


@dataclass(frozen=True, slots=True)
class Simulated:
    ledger: int
    data: xdr.SorobanTransactionData
    auth: list[xdr.SorobanAuthorizationEntry]
    value: xdr.SCVal | None
    restore_first: xdr.SorobanTransactionData | None
    diagnostics: Sequence[str] = ()  # Left encoded, since few calls need them.

    @property
    def restores(self) -> bool:
        automatic = self.data.ext.resource_ext
        return bool(self.restore_first or (automatic and automatic.archived_soroban_entries))

    def events(self) -> list[RawEvent]:
        found = (_if_readable(xdr.DiagnosticEvent.from_xdr, each) for each in self.diagnostics)
        return _of_contracts([each.event for each in found if each])

    @property
    def only_reads(self) -> bool:
        """It may extend lifetimes in passing. A function that returns nothing is called for just that."""
        returns = self.value is not None and self.value.type is not xdr.SCValType.SCV_VOID
        if not returns or self.auth or self.restores or self.data.resources.footprint.read_write:
            return False
        events = (_if_readable(xdr.DiagnosticEvent.from_xdr, each) for each in self.diagnostics)
        return all(each and each.event.type is xdr.ContractEventType.DIAGNOSTIC for each in events)


@dataclass(frozen=True, slots=True)
class SimulationError:
    ledger: int
    text: str
    by_host: bool  # The same field also carries the node's own faults.
    code: int | None = None  # A contract's error number,
    contract: str | None = None  # and the contract that raised it, which may be a sub-call's.


@dataclass(frozen=True, slots=True)
class Result:
    fee: int
    code: str  # The most specific one: an operation's if it failed, else the transaction's.


@dataclass(frozen=True, slots=True)
class Sent:
    status: str
    ledger: int
    refusal: str | None
    wanted_fee: int | None = None  # In all, if the refusal is for too low a bid.


@dataclass(frozen=True, slots=True)
class PlacedEvent(RawEvent):
    id: str
    ledger: int
    at: int  # In milliseconds.
    hash: str


@dataclass(frozen=True, slots=True)
class Events:
    events: list[PlacedEvent]
    cursor: str  # The last event of a full page, and otherwise the end of the ledgers that were searched.
    held: Span


@dataclass(frozen=True, slots=True)
class Landed:
    succeeded: bool
    ledger: int
    result: Result | None
    value: xdr.SCVal | None
    events: Sequence[RawEvent] = ()


def network(reply: Json) -> NetworkInfo:
    return NetworkInfo(reply["passphrase"], int(reply["protocolVersion"]), reply.get("friendbotUrl") or None)


def health(reply: Json) -> Span | None:
    """Only Stellar RPC 27.1 and later give close times."""
    return _span(reply) if "latestLedgerCloseTime" in reply else None


def going_bid(reply: Json) -> tuple[int, int]:
    """The inclusion fees that nine in ten Soroban and classic transactions paid at most."""
    return int(reply["sorobanInclusionFee"]["p90"]), int(reply["inclusionFee"]["p90"])


def entries(reply: Json) -> Entries:
    found = {}
    for entry in reply.get("entries") or ():
        live_until = entry.get("liveUntilLedgerSeq")
        found[entry["key"]] = LedgerEntry(entry["xdr"], None if live_until is None else int(live_until))
    return Entries(int(reply["latestLedger"]), found)


def simulation(reply: Json) -> Simulated | SimulationError:
    if reply.get("error"):
        return _simulation_error(reply)
    result = (reply.get("results") or [{}])[0]
    preamble = reply.get("restorePreamble")
    return Simulated(
        ledger=int(reply["latestLedger"]),
        data=_transaction_data(reply),
        auth=[xdr.SorobanAuthorizationEntry.from_xdr(entry) for entry in result.get("auth") or ()],
        value=_if_readable(xdr.SCVal.from_xdr, result.get("xdr")),
        restore_first=_transaction_data(preamble) if preamble else None,
        diagnostics=reply.get("events") or (),
    )


def sent(reply: Json) -> Sent:
    refusal = wanted_fee = None
    if reply["status"] == "ERROR":
        result = _if_readable(_result, reply.get("errorResultXdr"))
        refusal = result.code if result else "an unreadable error"
        wanted_fee = result.fee if result and refusal == "txINSUFFICIENT_FEE" else None
    return Sent(reply["status"], int(reply["latestLedger"]), refusal, wanted_fee)


def transaction(reply: Json) -> Landed | Span:
    """The transaction, or the ledgers in which it was not found."""
    if reply["status"] == "NOT_FOUND":
        return _span(reply)
    value, emitted = _if_readable(_effects, reply.get("resultMetaXdr")) or (None, ())
    return Landed(
        succeeded={"SUCCESS": True, "FAILED": False}[reply["status"]],
        ledger=int(reply["ledger"]),
        result=_if_readable(_result, reply.get("resultXdr")),
        value=value,
        events=emitted,
    )


def events(reply: Json) -> Events:
    """Newer servers leave out the events of failed calls, and older ones mark them."""
    found = [_placed(each) for each in reply["events"] or () if each.get("inSuccessfulContractCall", True)]
    return Events(found, _place(reply["cursor"]), _span(reply))


def last_ledger_in(complaint: str) -> int | None:
    """Of the node that has refused a start outside its range."""
    named = re.search(r"ledger range: \d+ - (\d+)", complaint)
    return int(named[1]) if named else None


def _placed(event: Json) -> PlacedEvent:
    return PlacedEvent(
        contract=event["contractId"],
        topics=[_event_value(topic) for topic in event.get("topic") or ()],
        data=_event_value(event["value"]),
        id=_place(event["id"]),
        ledger=int(event["ledger"]),
        at=int(datetime.fromisoformat(event["ledgerClosedAt"]).timestamp()) * 1000,
        hash=event["txHash"],
    )


def _place(text: str) -> str:
    if not PLACE.fullmatch(text):
        raise ValueError(text)
    return text


def _event_value(encoded: str) -> xdr.SCVal:
    """One that cannot be read stands as its base64, so that its event is not lost."""
    return _if_readable(xdr.SCVal.from_xdr, encoded) or scval.to_string(encoded)


def _span(reply: Json) -> Span:
    return Span(
        Close(int(reply["oldestLedger"]), int(reply["oldestLedgerCloseTime"])),
        Close(int(reply["latestLedger"]), int(reply["latestLedgerCloseTime"])),
    )


def _transaction_data(reply: Json) -> xdr.SorobanTransactionData:
    """The fee is stated twice. Where the two differ, a transaction that declares the lower is refused."""
    data = xdr.SorobanTransactionData.from_xdr(reply["transactionData"])
    data.resource_fee = xdr.Int64(max(data.resource_fee.int64, int(reply.get("minResourceFee", 0))))
    return data


def _if_readable(read: Callable[[str], T], encoded: str | None) -> T | None:
    try:
        return read(encoded) if encoded else None
    except UNREADABLE:
        return None


def _result(encoded: str) -> Result:
    outer = xdr.TransactionResult.from_xdr(encoded)
    pair = outer.result.inner_result_pair
    result = pair.result.result if pair else outer.result
    codes = (_operation_code(operation) for operation in result.results or ())
    failures = (code for code in codes if not code.endswith("_SUCCESS"))
    return Result(outer.fee_charged.int64, next(failures, result.code.name))


def _operation_code(operation: xdr.OperationResult) -> str:
    if operation.tr is None:
        return operation.code.name
    # Of the union's arms, one is set, and each kind of operation has its own codes.
    arm = next(value for name, value in vars(operation.tr).items() if name != "type" and value is not None)
    return str(arm.code.name)


def _effects(encoded: str) -> tuple[xdr.SCVal | None, list[RawEvent]]:
    """What a call has returned and emitted. Version 4 moved its events to its operation."""
    meta = xdr.TransactionMeta.from_xdr(encoded)
    body = meta.v4 or meta.v3
    emitted = [event for operation in meta.v4.operations for event in operation.events] if meta.v4 else []
    if meta.v3 and meta.v3.soroban_meta:
        emitted = meta.v3.soroban_meta.events
    return body.soroban_meta.return_value if body and body.soroban_meta else None, _of_contracts(emitted)


def _of_contracts(events: list[xdr.ContractEvent]) -> list[RawEvent]:
    """Without the host's own, which getEvents is not asked for either."""
    return [
        RawEvent(StrKey.encode_contract(each.contract_id.contract_id.hash), body.topics, body.data)
        for each in events
        if each.type is xdr.ContractEventType.CONTRACT and each.contract_id and (body := each.body.v0)
    ]


def _simulation_error(reply: Json) -> SimulationError:
    text, ledger = reply["error"], int(reply.get("latestLedger", 0))
    error = _HOST_ERROR.search(text)
    # The host reports the node's failure to read its own database as a storage error.
    if error is None or error[1] == "Error(Storage, InternalError)":
        return SimulationError(ledger, text, by_host=False)
    if error[2] is None:
        remarks = _HOST_REMARK.findall(text)  # Newest first, so the last is the cause.
        return SimulationError(ledger, f"{error[1]}: {remarks[-1]}" if remarks else error[1], by_host=True)
    code = int(error[2])
    raised = (_if_readable(_raised_error, event) for event in reply.get("events") or ())
    contract = next((each[0] for each in raised if each and each[1] == code), None)
    return SimulationError(ledger, error[1], by_host=True, code=code, contract=contract)


def _raised_error(encoded: str) -> tuple[str, int] | None:
    event = xdr.DiagnosticEvent.from_xdr(encoded).event
    if event.contract_id and event.body.v0:
        for topic in event.body.v0.topics:
            if topic.error and topic.error.contract_code:
                contract = StrKey.encode_contract(event.contract_id.contract_id.hash)
                return contract, topic.error.contract_code.uint32
    return None

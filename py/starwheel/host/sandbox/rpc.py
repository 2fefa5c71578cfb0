"""JSON-RPC 2.0, and stellar-rpc's methods with its names, shapes and messages."""

import json
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable

from stellar_sdk import xdr

from starwheel.host import __version__
from starwheel.host.sandbox.engine import Json, base64
from starwheel.host.sandbox.event_search import search
from starwheel.host.sandbox.headers import close_meta, ledger_hash, ledger_header
from starwheel.host.sandbox.network import Network
from starwheel.host.sandbox.params import (
    INTERNAL_ERROR,
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    PARSE_ERROR,
    RpcError,
    decoded,
    param,
)
from starwheel.host.sandbox.results import Verdict, diagnostic, transaction_result
from starwheel.host.sandbox.settings import BASE_FEE, PASSPHRASE, PROTOCOL
from starwheel.host.sandbox.store import Landed
from starwheel.host.sandbox.transaction import SOROBAN_OPERATIONS, Transaction

MAX_BODY_BYTES = 512 * 1024
MAX_KEYS = 200

log = logging.getLogger(__name__)


async def respond(body: bytes, call: Callable[[str, Json], Awaitable[Json]]) -> Json:
    """The response to any body whatever."""
    response: Json = {"jsonrpc": "2.0", "id": None}
    try:
        request = _parse(body)
        response["id"] = request.get("id")
        if request.get("jsonrpc") != "2.0" or not isinstance(request.get("method"), str):
            raise RpcError(INVALID_REQUEST, 'a request needs "jsonrpc": "2.0" and a method')
        params = {} if request.get("params") is None else request["params"]
        if not isinstance(params, dict):
            raise RpcError(INVALID_PARAMS, "params must be an object")
        return response | {"result": await call(request["method"], params)}
    except RpcError as error:
        return response | {"error": {"code": error.code, "message": str(error)}}
    except Exception as error:
        log.exception("The sandbox could not answer a request.")
        return response | {"error": {"code": INTERNAL_ERROR, "message": f"internal error: {error}"}}


def _parse(body: bytes) -> Json:
    if len(body) > MAX_BODY_BYTES:
        raise RpcError(INVALID_REQUEST, f"the request is larger than {MAX_BODY_BYTES} bytes")
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        raise RpcError(PARSE_ERROR, "the request is not JSON") from None
    if not isinstance(request, dict):
        raise RpcError(INVALID_REQUEST, "a request must be one JSON object")
    return request


class Methods:
    def __init__(self, network: Network, friendbot_url: str) -> None:
        self._network = network
        self._store = network.store
        self._friendbot_url = friendbot_url
        self._immediate: dict[str, Callable[[Json], Json]] = {
            "getHealth": self._health,
            "getNetwork": self._identity,
            "getVersionInfo": self._version,
            "getLatestLedger": self._latest_ledger,
            "getLedgerEntries": self._entries,
            "getFeeStats": self._fee_stats,
            "getTransaction": self._transaction,
            "getEvents": self._events,
            "sendTransaction": self._send,
        }

    async def call(self, method: str, params: Json) -> Json:
        if params.get("xdrFormat") not in (None, "", "base64"):
            raise RpcError(INVALID_PARAMS, "the sandbox's only xdrFormat is base64")
        if method == "simulateTransaction":
            return await self._simulate(params)
        if method not in self._immediate:
            raise RpcError(METHOD_NOT_FOUND, "method not found")
        return self._immediate[method](params)

    def _latest(self) -> Json:
        latest = self._store.latest
        return {"latestLedger": latest.sequence, "latestLedgerCloseTime": str(latest.close_time)}

    def _range(self) -> Json:
        oldest = self._store.oldest
        return self._latest() | {
            "oldestLedger": oldest.sequence,
            "oldestLedgerCloseTime": str(oldest.close_time),
        }

    def _health(self, params: Json) -> Json:
        return {
            "status": "healthy",
            **self._range(),
            "ledgerRetentionWindow": self._network.settings.retention,
        }

    def _identity(self, params: Json) -> Json:
        return {"friendbotUrl": self._friendbot_url, "passphrase": PASSPHRASE, "protocolVersion": PROTOCOL}

    def _version(self, params: Json) -> Json:
        return {
            "version": f"starwheel-sandbox {__version__}",
            "commitHash": "",
            "buildTimestamp": "",
            "captiveCoreVersion": "",
            "protocolVersion": PROTOCOL,
        }

    def _latest_ledger(self, params: Json) -> Json:
        latest = self._store.latest
        return {
            "id": ledger_hash(latest).hex(),
            "protocolVersion": PROTOCOL,
            "sequence": latest.sequence,
            "closeTime": str(latest.close_time),
            "headerXdr": ledger_header(latest).to_xdr(),
            "metadataXdr": close_meta(latest, self._store.latest_transactions()).to_xdr(),
        }

    def _entries(self, params: Json) -> Json:
        keys = param(params, "keys", list)
        if len(keys) > MAX_KEYS:
            raise RpcError(INVALID_PARAMS, f"key count ({len(keys)}) exceeds maximum supported ({MAX_KEYS})")
        sequence = self._store.latest.sequence
        entries = []
        for index, text in enumerate(keys):
            key = decoded(xdr.LedgerKey.from_xdr_bytes, text, f"cannot unmarshal key value at index {index}")
            if key.ttl:
                raise RpcError(INVALID_PARAMS, "ledger ttl entries cannot be queried directly")
            if entry := self._store.get(key.to_xdr_bytes()):
                found = {"key": text, "xdr": base64(entry.data), "lastModifiedLedgerSeq": entry.modified}
                if entry.live_until is not None:
                    found["liveUntilLedgerSeq"] = entry.live_until if entry.is_live(sequence) else 0
                entries.append(found | {"extXdr": xdr.LedgerEntryExt(0).to_xdr()})
        return {"entries": entries, "latestLedger": sequence}

    def _fee_stats(self, params: Json) -> Json:
        return {
            "sorobanInclusionFee": self._fee_distribution(50, soroban=True),
            "inclusionFee": self._fee_distribution(10, soroban=False),
            "latestLedger": self._store.latest.sequence,
        }

    def _fee_distribution(self, window: int, *, soroban: bool) -> Json:
        paid = self._store.inclusion_fees(window, soroban=soroban)
        fees = paid or [BASE_FEE]
        figures = {"max": fees[-1], "min": fees[0], "mode": Counter(fees).most_common(1)[0][0]}
        figures |= {f"p{rank}": fees[(len(fees) * rank - 1) // 100] for rank in (*range(10, 91, 10), 95, 99)}
        figures["transactionCount"] = len(paid)
        ledgers = min(window, self._store.latest.sequence - self._store.oldest.sequence + 1)
        return {name: str(figure) for name, figure in figures.items()} | {"ledgerCount": ledgers}

    def _transaction(self, params: Json) -> Json:
        text = param(params, "hash", str)
        if not re.fullmatch("[0-9a-fA-F]{64}", text):
            raise RpcError(INVALID_PARAMS, "incorrect hash: it must be 64 hexadecimal digits")
        landed = self._store.transaction(bytes.fromhex(text))
        return self._range() | {"txHash": text} | (_details(landed) if landed else {"status": "NOT_FOUND"})

    def _events(self, params: Json) -> Json:
        return search(self._store, params) | self._range()

    def _send(self, params: Json) -> Json:
        transaction = decoded(_read_transaction, param(params, "transaction", str), "invalid_xdr")
        answer = self._network.submit(transaction)
        result = {"hash": transaction.hash.hex(), **self._latest()}
        if not isinstance(answer, Verdict):
            return result | {"status": answer}
        if answer.reason:
            result["diagnosticEventsXdr"] = [diagnostic(answer.reason).to_xdr()]
        return result | {"status": "ERROR", "errorResultXdr": base64(transaction_result(transaction, answer))}

    async def _simulate(self, params: Json) -> Json:
        text = param(params, "transaction", str)
        leeway = param(param(params, "resourceConfig", dict, {}), "instructionLeeway", int, 0)
        options = {
            "instruction_leeway": leeway,
            "upgraded_auth": param(params, "useUpgradedAuth", bool, False),
        }
        auth_mode = param(params, "authMode", str, "")
        try:
            transaction = decoded(_read_transaction, text, "Could not unmarshal transaction")
            request = _simulation_request(transaction, auth_mode)
        except RpcError as error:
            # stellar-rpc reports these as a failed simulation.
            return {"error": str(error), "latestLedger": self._store.latest.sequence}
        return await self._network.simulate(request | options)


def _simulation_request(transaction: Transaction, auth_mode: str) -> Json:
    if len(transaction.operations) != 1:
        raise RpcError(INVALID_PARAMS, "Transaction contains more than one operation")
    if transaction.body.memo.type != xdr.MemoType.MEMO_NONE:
        raise RpcError(
            INVALID_PARAMS, "Transaction contains a memo. Soroban transactions do not support memos."
        )
    (operation,) = transaction.operations
    if operation.body.type not in SOROBAN_OPERATIONS:
        kind = operation.body.type.name
        raise RpcError(INVALID_PARAMS, f"Transaction contains unsupported operation type: {kind}")
    request = {"operation": operation.body.to_xdr(), "source": transaction.source_of(operation).to_xdr()}
    if invocation := operation.body.invoke_host_function_op:
        if auth_mode not in ("", "enforce", "record", "record_allow_nonroot"):
            raise RpcError(
                INVALID_PARAMS, "optional 'authMode' must be enforce, record or record_allow_nonroot"
            )
        if invocation.auth and auth_mode.startswith("record"):
            raise RpcError(INVALID_PARAMS, f"cannot set authMode to '{auth_mode}' with an auth footprint")
        return request | {"auth_mode": auth_mode or ("enforce" if invocation.auth else "record")}
    if auth_mode:
        raise RpcError(INVALID_PARAMS, "cannot set authMode with non-InvokeHostFunction operations")
    if not transaction.soroban:
        raise RpcError(INVALID_PARAMS, "To simulate this operation, SorobanTransactionData must be provided")
    return request | {"footprint": transaction.soroban.resources.footprint.to_xdr()}


def _details(landed: Landed) -> Json:
    meta = xdr.TransactionMeta.from_xdr_bytes(landed.meta).v4
    assert meta
    details: Json = {
        "status": "SUCCESS" if landed.succeeded else "FAILED",
        "ledger": landed.ledger,
        "createdAt": str(landed.close_time),
        "applicationOrder": landed.position,
        "feeBump": landed.hash != landed.inner_hash,
        "envelopeXdr": base64(landed.envelope),
        "resultXdr": base64(landed.result),
        "resultMetaXdr": base64(landed.meta),
        "events": {
            "transactionEventsXdr": [event.to_xdr() for event in meta.events],
            "contractEventsXdr": [[event.to_xdr() for event in each.events] for each in meta.operations],
        },
    }
    if meta.diagnostic_events:
        details["diagnosticEventsXdr"] = [event.to_xdr() for event in meta.diagnostic_events]
    return details


def _read_transaction(data: bytes) -> Transaction:
    envelope = xdr.TransactionEnvelope.from_xdr_bytes(data)
    if envelope.to_xdr_bytes() != data:  # the library overlooks bad padding and flags, as a network does not
        raise ValueError("not canonical XDR")
    return Transaction(envelope)

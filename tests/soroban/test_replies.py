"""The shapes that servers of different ages send."""

import pytest
from stellar_sdk import SorobanDataBuilder, scval, xdr

from starwheel.soroban.rpc import replies
from support import model_xdr as wire
from support.model_network import CONTRACT

TRAPPED = xdr.InvokeHostFunctionResultCode.INVOKE_HOST_FUNCTION_TRAPPED


def test_numbers_may_be_strings_and_entries_may_be_null():
    assert replies.entries({"entries": None, "latestLedger": "7"}) == replies.Entries(7, {})
    entry = {"key": "k", "xdr": "x", "liveUntilLedgerSeq": "0"}
    assert replies.entries({"entries": [entry], "latestLedger": 7}).by_key["k"].live_until == 0


def test_the_return_value_and_the_events_are_read_from_version_3_and_4_metadata():
    unchanged, ext = xdr.LedgerEntryChanges([]), xdr.SorobanTransactionMetaExt(0)
    event = CONTRACT, [scval.to_symbol("ping")], scval.to_uint32(1)
    v4 = wire.meta(3, [event])
    emitted = xdr.TransactionMeta.from_xdr(v4).v4.operations[0].events
    soroban = xdr.SorobanTransactionMeta(ext, emitted, scval.to_uint32(3), [])
    v3 = xdr.TransactionMeta(
        3, v3=xdr.TransactionMetaV3(xdr.ExtensionPoint(0), unchanged, [], unchanged, soroban)
    )
    for meta in (v3.to_xdr(), v4):
        landed = replies.transaction({"status": "SUCCESS", "ledger": "9", "resultMetaXdr": meta})
        assert (landed.ledger, landed.value) == (9, scval.to_uint32(3))
        assert landed.events == [replies.RawEvent(*event)]


@pytest.mark.parametrize("junk", ["", "AAAA", "AAAAYw==", "not base64", wire.meta(3)[:-8]])
def test_undecodable_xdr_leaves_a_success_a_success(junk):
    landed = replies.transaction({"status": "SUCCESS", "ledger": 9, "resultXdr": junk, "resultMetaXdr": junk})
    assert landed == replies.Landed(succeeded=True, ledger=9, result=None, value=None)


def test_a_fee_bump_reports_its_own_fee_and_the_inner_operations_code():
    plain = xdr.TransactionResult.from_xdr(wire.result(1, TRAPPED)).result
    verdict = xdr.InnerTransactionResultResult(plain.code, plain.results)
    inner = xdr.InnerTransactionResult(xdr.Int64(1), verdict, xdr.InnerTransactionResultExt(0))
    pair = xdr.InnerTransactionResultPair(xdr.Hash(bytes(32)), inner)
    outer = xdr.TransactionResultResult(xdr.TransactionResultCode.txFEE_BUMP_INNER_FAILED, pair)
    result = xdr.TransactionResult(xdr.Int64(500), outer, xdr.TransactionResultExt(0)).to_xdr()
    landed = replies.transaction({"status": "FAILED", "ledger": 9, "resultXdr": result})
    assert landed.result == replies.Result(500, TRAPPED.name)


@pytest.mark.parametrize(
    ("error", "by_host", "code", "text"),
    [
        ("HostError: Error(Contract, #12)\n\nEvent log", True, 12, "Error(Contract, #12)"),
        (
            'HostError: Error(WasmVm, MissingValue)\n 0: topics:[error, Error(X, Y)], data:["why", f]',
            True,
            None,
            "Error(WasmVm, MissingValue): why",
        ),
        ("HostError: Error(Storage, InternalError)", False, None, "HostError: Error(Storage, InternalError)"),
        ("context deadline exceeded", False, None, "context deadline exceeded"),
    ],
)
def test_simulation_errors_are_sorted_by_whose_fault_they_are(error, by_host, code, text):
    assert replies.simulation({"error": error, "latestLedger": 4}) == replies.SimulationError(
        4, text, by_host, code
    )


def test_the_higher_of_the_two_stated_fees_is_declared():
    reply = {"latestLedger": 4, "transactionData": wire.transaction_data(3), "minResourceFee": "90"}
    assert replies.simulation(reply).data.resource_fee.int64 == 90


def test_both_kinds_of_restore_are_recognised():
    plain = {"latestLedger": 4, "transactionData": wire.transaction_data(1)}
    data = SorobanDataBuilder().build()
    data.ext = xdr.SorobanTransactionDataExt(1, xdr.SorobanResourcesExtV0([xdr.Uint32(0)]))
    assert not replies.simulation(plain).restores
    assert replies.simulation(plain | {"transactionData": data.to_xdr()}).restores
    assert replies.simulation(plain | {"restorePreamble": plain}).restore_first.resource_fee.int64 == 1

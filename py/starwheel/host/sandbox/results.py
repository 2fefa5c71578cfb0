"""Result XDR, which nests deeply, from plain verdicts."""

from typing import Any, NamedTuple

from stellar_sdk import scval, xdr

from starwheel.host.sandbox.transaction import Transaction

Code = xdr.TransactionResultCode

_RESULT_TYPES: dict[xdr.OperationType, tuple[Any, Any]] = {
    xdr.OperationType.CREATE_ACCOUNT: (xdr.CreateAccountResult, xdr.CreateAccountResultCode),
    xdr.OperationType.PAYMENT: (xdr.PaymentResult, xdr.PaymentResultCode),
    xdr.OperationType.CHANGE_TRUST: (xdr.ChangeTrustResult, xdr.ChangeTrustResultCode),
    xdr.OperationType.MANAGE_DATA: (xdr.ManageDataResult, xdr.ManageDataResultCode),
    xdr.OperationType.SET_OPTIONS: (xdr.SetOptionsResult, xdr.SetOptionsResultCode),
    xdr.OperationType.ACCOUNT_MERGE: (xdr.AccountMergeResult, xdr.AccountMergeResultCode),
    xdr.OperationType.INVOKE_HOST_FUNCTION: (xdr.InvokeHostFunctionResult, xdr.InvokeHostFunctionResultCode),
    xdr.OperationType.EXTEND_FOOTPRINT_TTL: (xdr.ExtendFootprintTTLResult, xdr.ExtendFootprintTTLResultCode),
    xdr.OperationType.RESTORE_FOOTPRINT: (xdr.RestoreFootprintResult, xdr.RestoreFootprintResultCode),
}


class Outcome(NamedTuple):
    """How one operation ended: its result code's name, less the prefix that names the operation."""

    code: str
    detail: xdr.Int64 | xdr.Hash | None = None


SUCCESS = Outcome("SUCCESS")
MALFORMED = Outcome("MALFORMED")


class Verdict(NamedTuple):
    """How a transaction ended, or why it was refused."""

    code: Code
    outcomes: list[Outcome] | None = None
    #: Whether the code is about the fee bump itself, and not the transaction inside it.
    outer: bool = False
    reason: str = ""
    #: Replaces the fee that the result reports.
    fee: int | None = None


def transaction_result(transaction: Transaction, verdict: Verdict) -> bytes:
    results = None
    if verdict.outcomes is not None:
        results = list(map(_operation_result, transaction.operations, verdict.outcomes))
    result = xdr.TransactionResultResult(verdict.code, results=results)
    if transaction.bump and not verdict.outer:
        inner = xdr.InnerTransactionResult(
            xdr.Int64(0),
            xdr.InnerTransactionResultResult(verdict.code, results),
            xdr.InnerTransactionResultExt(0),
        )
        result = xdr.TransactionResultResult(
            Code.txFEE_BUMP_INNER_SUCCESS if verdict.code == Code.txSUCCESS else Code.txFEE_BUMP_INNER_FAILED,
            inner_result_pair=xdr.InnerTransactionResultPair(xdr.Hash(transaction.inner_hash), inner),
        )
    fee = transaction.upfront_fee() if verdict.fee is None else verdict.fee
    fee_charged = xdr.Int64(min(fee, 2**63 - 1))
    return xdr.TransactionResult(fee_charged, result, xdr.TransactionResultExt(0)).to_xdr_bytes()


def _operation_result(operation: xdr.Operation, outcome: Outcome) -> xdr.OperationResult:
    if outcome.code in xdr.OperationResultCode.__members__:
        return xdr.OperationResult(xdr.OperationResultCode[outcome.code])
    kind = operation.body.type
    result_type, codes = _RESULT_TYPES[kind]
    details = [] if outcome.detail is None else [outcome.detail]
    arm = {f"{kind.name.lower()}_result": result_type(codes[f"{kind.name}_{outcome.code}"], *details)}
    return xdr.OperationResult(xdr.OperationResultCode.opINNER, xdr.OperationResultTr(kind, **arm))


def diagnostic(message: str) -> xdr.DiagnosticEvent:
    body = xdr.ContractEventBody(0, xdr.ContractEventV0([scval.to_symbol("error")], scval.to_string(message)))
    event = xdr.ContractEvent(xdr.ExtensionPoint(0), None, xdr.ContractEventType.DIAGNOSTIC, body)
    return xdr.DiagnosticEvent(False, event)

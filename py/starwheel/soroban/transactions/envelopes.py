"""Operations, and the signed envelopes around them, made from the SDK's XDR classes."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from stellar_sdk import xdr

from starwheel.model.call import Order
from starwheel.model.ids import CallId
from starwheel.soroban.ports import Keys
from starwheel.soroban.rpc.ledger import MINIMUM_BALANCE, account_id, public_key

_Type = xdr.OperationType
_Envelope = xdr.EnvelopeType
_Tagged = xdr.TransactionSignaturePayloadTaggedTransaction


@dataclass(frozen=True, slots=True)
class Contents:
    """What a transaction does, whichever account carries it."""

    operations: list[xdr.Operation]
    data: xdr.SorobanTransactionData | None = None
    cosigners: Sequence[str] = ()

    @property
    def resource_fee(self) -> int:
        return self.data.resource_fee.int64 if self.data else 0

    def bids(self, bumped: bool) -> int:
        """The inclusion bid is paid per operation, and a fee bump counts as one."""
        return len(self.operations) + bumped

    def fee(self, bid: int, bumped: bool) -> int:
        return self.resource_fee + bid * self.bids(bumped)


@dataclass(frozen=True, slots=True)
class Signed:
    envelope: str
    hashes: list[str]  # The envelope's, then that of the transaction inside a fee bump.


def invoke(
    address: str, invocation: xdr.InvokeContractArgs, auth: list[xdr.SorobanAuthorizationEntry]
) -> xdr.Operation:
    function = xdr.HostFunction(xdr.HostFunctionType.HOST_FUNCTION_TYPE_INVOKE_CONTRACT, invocation)
    operation = xdr.InvokeHostFunctionOp(function, auth)
    body = xdr.OperationBody(_Type.INVOKE_HOST_FUNCTION, invoke_host_function_op=operation)
    return xdr.Operation(_muxed(address), body)


def restore(address: str) -> xdr.Operation:
    operation = xdr.RestoreFootprintOp(xdr.ExtensionPoint(0))
    body = xdr.OperationBody(_Type.RESTORE_FOOTPRINT, restore_footprint_op=operation)
    return xdr.Operation(_muxed(address), body)


def extend(address: str, ledgers: int) -> xdr.Operation:
    operation = xdr.ExtendFootprintTTLOp(xdr.ExtensionPoint(0), xdr.Uint32(ledgers))
    body = xdr.OperationBody(_Type.EXTEND_FOOTPRINT_TTL, extend_footprint_ttl_op=operation)
    return xdr.Operation(_muxed(address), body)


def create_account(address: str, new: str) -> xdr.Operation:
    operation = xdr.CreateAccountOp(account_id(new), xdr.Int64(MINIMUM_BALANCE))
    return xdr.Operation(
        _muxed(address), xdr.OperationBody(_Type.CREATE_ACCOUNT, create_account_op=operation)
    )


def merge_account(address: str, into: str) -> xdr.Operation:
    return xdr.Operation(_muxed(address), xdr.OperationBody(_Type.ACCOUNT_MERGE, destination=_muxed(into)))


def footprint(read_only: Sequence[str] = (), read_write: Sequence[str] = ()) -> xdr.SorobanTransactionData:
    keys = xdr.LedgerFootprint(
        [xdr.LedgerKey.from_xdr(key) for key in read_only],
        [xdr.LedgerKey.from_xdr(key) for key in read_write],
    )
    resources = xdr.SorobanResources(keys, xdr.Uint32(0), xdr.Uint32(0), xdr.Uint32(0))
    return xdr.SorobanTransactionData(xdr.SorobanTransactionDataExt(0), resources, xdr.Int64(0))


def for_simulation(address: str, contents: Contents) -> str:
    """Unsigned, with no fee and no sequence number: it can never land."""
    unbounded = xdr.Preconditions(xdr.PreconditionType.PRECOND_NONE)
    envelope = xdr.TransactionV1Envelope(_transaction(address, 0, 0, unbounded, contents), [])
    return xdr.TransactionEnvelope(_Envelope.ENVELOPE_TYPE_TX, v1=envelope).to_xdr()


def for_wallet(address: str, sequence: int, fee: int, max_time: int, contents: Contents) -> str:
    """All that it lacks is the account's signature."""
    transaction = _transaction(address, sequence, fee, _between(0, max_time), contents)
    envelope = xdr.TransactionV1Envelope(transaction, [])
    return xdr.TransactionEnvelope(_Envelope.ENVELOPE_TYPE_TX, v1=envelope).to_xdr()


async def sign(
    keys: Keys, order: Order, contents: Contents, *, source: str, sequence: int, bid: int, max_time: int
) -> Signed:
    """Sign with `source`'s sequence number. If that is a channel, the key pays through a fee bump."""
    bounds = _time_bounds(order.id, max_time)
    transaction = _transaction(source, sequence, contents.fee(bid, bumped=False), bounds, contents)
    signing = list(dict.fromkeys([source, order.address, *contents.cosigners]))
    tagged = _Tagged(_Envelope.ENVELOPE_TYPE_TX, tx=transaction)
    inner_hash, signatures = await _signatures(keys, order, tagged, signing)
    inner = xdr.TransactionV1Envelope(transaction, signatures)
    if source == order.address:
        return Signed(xdr.TransactionEnvelope(_Envelope.ENVELOPE_TYPE_TX, v1=inner).to_xdr(), [inner_hash])
    outer = await bump(keys, order, inner, contents.fee(bid, bumped=True))
    return Signed(outer.envelope, [*outer.hashes, inner_hash])


async def bump(keys: Keys, order: Order, inner: xdr.TransactionV1Envelope, fee: int) -> Signed:
    """The key pays this fee, in place of the transaction's own."""
    wrapped = xdr.FeeBumpTransaction(
        _muxed(order.address),
        xdr.Int64(fee),
        xdr.FeeBumpTransactionInnerTx(_Envelope.ENVELOPE_TYPE_TX, v1=inner),
        xdr.FeeBumpTransactionExt(0),
    )
    kind = _Envelope.ENVELOPE_TYPE_TX_FEE_BUMP
    outer_hash, signatures = await _signatures(keys, order, _Tagged(kind, fee_bump=wrapped), [order.address])
    outer = xdr.TransactionEnvelope(kind, fee_bump=xdr.FeeBumpTransactionEnvelope(wrapped, signatures))
    return Signed(outer.to_xdr(), [outer_hash])


def opened(envelope: str) -> tuple[xdr.TransactionV1Envelope, Contents, bool]:
    """The transaction in one of our envelopes, what it does, and whether it was in a fee bump."""
    outer = xdr.TransactionEnvelope.from_xdr(envelope)
    inner = outer.fee_bump.tx.inner_tx.v1 if outer.fee_bump else outer.v1
    assert inner is not None
    return inner, Contents(inner.tx.operations, inner.tx.ext.soroban_data), outer.fee_bump is not None


async def _signatures(
    keys: Keys, order: Order, tagged: _Tagged, addresses: Sequence[str]
) -> tuple[str, list[xdr.DecoratedSignature]]:
    network_id = xdr.Hash(sha256(order.network.passphrase.encode()).digest())
    digest = sha256(xdr.TransactionSignaturePayload(network_id, tagged).to_xdr_bytes()).digest()
    return digest.hex(), await asyncio.gather(*(_signature(keys, each, digest) for each in addresses))


def _time_bounds(call_id: CallId, max_time: int) -> xdr.Preconditions:
    # Two calls with equal arguments, built on one stale reading of the account, would share a hash, and the
    # second would take the first one's success for its own. Soroban allows no memo, so the call's id is
    # folded into the lower bound, as a time before 2005.
    return _between(int.from_bytes(sha256(str(call_id).encode()).digest()[:4]) >> 2, max_time)


def _between(min_time: int, max_time: int) -> xdr.Preconditions:
    bounds = xdr.TimeBounds(xdr.TimePoint(xdr.Uint64(min_time)), xdr.TimePoint(xdr.Uint64(max_time)))
    return xdr.Preconditions(xdr.PreconditionType.PRECOND_TIME, time_bounds=bounds)


def _transaction(
    source: str, sequence: int, fee: int, conditions: xdr.Preconditions, contents: Contents
) -> xdr.Transaction:
    return xdr.Transaction(
        _muxed(source),
        xdr.Uint32(fee),
        xdr.SequenceNumber(xdr.Int64(sequence)),
        conditions,
        xdr.Memo(xdr.MemoType.MEMO_NONE),
        contents.operations,
        xdr.TransactionExt(1, contents.data) if contents.data else xdr.TransactionExt(0),
    )


async def _signature(keys: Keys, address: str, digest: bytes) -> xdr.DecoratedSignature:
    hint = xdr.SignatureHint(public_key(address).uint256[-4:])
    return xdr.DecoratedSignature(hint, xdr.Signature(await keys.sign(address, digest)))


def _muxed(address: str) -> xdr.MuxedAccount:
    return xdr.MuxedAccount(xdr.CryptoKeyType.KEY_TYPE_ED25519, ed25519=public_key(address))

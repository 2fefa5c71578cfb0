"""A ledger's header and close meta, derived from what the store keeps."""

from hashlib import sha256

from stellar_sdk import xdr

from starwheel.host.sandbox.settings import BASE_FEE, BASE_RESERVE, PROTOCOL, TOTAL_COINS
from starwheel.host.sandbox.store import Landed, Ledger

_NO_HASH = xdr.Hash(bytes(32))


def ledger_header(ledger: Ledger) -> xdr.LedgerHeader:
    basic = xdr.StellarValueExt(xdr.StellarValueType.STELLAR_VALUE_BASIC)
    return xdr.LedgerHeader(
        ledger_version=xdr.Uint32(PROTOCOL),
        previous_ledger_hash=xdr.Hash(ledger.previous_hash),
        scp_value=xdr.StellarValue(_NO_HASH, xdr.TimePoint(xdr.Uint64(ledger.close_time)), [], basic),
        tx_set_result_hash=_NO_HASH,
        bucket_list_hash=_NO_HASH,
        ledger_seq=xdr.Uint32(ledger.sequence),
        total_coins=xdr.Int64(TOTAL_COINS),
        fee_pool=xdr.Int64(0),
        inflation_seq=xdr.Uint32(0),
        id_pool=xdr.Uint64(0),
        base_fee=xdr.Uint32(BASE_FEE),
        base_reserve=xdr.Uint32(BASE_RESERVE),
        max_tx_set_size=xdr.Uint32(2**32 - 1),
        skip_list=[_NO_HASH] * 4,
        ext=xdr.LedgerHeaderExt(0),
    )


def ledger_hash(ledger: Ledger) -> bytes:
    return sha256(ledger_header(ledger).to_xdr_bytes()).digest()


def close_meta(ledger: Ledger, landed: list[Landed]) -> xdr.LedgerCloseMeta:
    phases = [_phase([each for each in landed if each.soroban == soroban]) for soroban in (False, True)]
    meta = xdr.LedgerCloseMetaV2(
        ext=xdr.LedgerCloseMetaExt(0),
        ledger_header=xdr.LedgerHeaderHistoryEntry(
            xdr.Hash(ledger_hash(ledger)), ledger_header(ledger), xdr.LedgerHeaderHistoryEntryExt(0)
        ),
        tx_set=xdr.GeneralizedTransactionSet(1, xdr.TransactionSetV1(xdr.Hash(ledger.previous_hash), phases)),
        tx_processing=[_processing(each) for each in landed],
        upgrades_processing=[],
        scp_info=[],
        total_byte_size_of_live_soroban_state=xdr.Uint64(0),
        evicted_keys=[],
    )
    return xdr.LedgerCloseMeta(2, v2=meta)


def _phase(landed: list[Landed]) -> xdr.TransactionPhase:
    if not landed:
        return xdr.TransactionPhase(0, [])
    envelopes = [xdr.TransactionEnvelope.from_xdr_bytes(each.envelope) for each in landed]
    component = xdr.TxSetComponent(
        xdr.TxSetComponentType.TXSET_COMP_TXS_MAYBE_DISCOUNTED_FEE,
        xdr.TxSetComponentTxsMaybeDiscountedFee(xdr.Int64(_price(landed[0])), envelopes),
    )
    return xdr.TransactionPhase(0, [component])


def _price(landed: Landed) -> int:
    """A Soroban transaction's inclusion fee is stored whole, and a fee bump pays for two operations."""
    return landed.inclusion_fee // (2 if landed.soroban and landed.hash != landed.inner_hash else 1)


def _processing(landed: Landed) -> xdr.TransactionResultMetaV1:
    result = xdr.TransactionResult.from_xdr_bytes(landed.result)
    return xdr.TransactionResultMetaV1(
        ext=xdr.ExtensionPoint(0),
        result=xdr.TransactionResultPair(xdr.Hash(landed.hash), result),
        fee_processing=xdr.LedgerEntryChanges([]),
        tx_apply_processing=xdr.TransactionMeta.from_xdr_bytes(landed.meta),
        post_tx_apply_fee_processing=xdr.LedgerEntryChanges([]),
    )

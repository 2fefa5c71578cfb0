"""The events of fees and classic operations (CAP-67), and the id that each of a ledger's events gets."""

from collections import Counter
from collections.abc import Iterable, Iterator

from stellar_sdk import StrKey, scval, xdr

from starwheel.host.sandbox import subentries
from starwheel.host.sandbox.results import Outcome
from starwheel.host.sandbox.store import Landed, StoredEvent
from starwheel.host.sandbox.transaction import account_of, contract_hash

Stage = xdr.TransactionEventStage

_NATIVE = xdr.Asset(xdr.AssetType.ASSET_TYPE_NATIVE)
_AFTER_ALL = 2**20 - 1  # The last position that a transaction could have.


def charged(payer: xdr.AccountID, fee: int, refund: int) -> list[xdr.TransactionEvent]:
    amounts = {
        Stage.TRANSACTION_EVENT_STAGE_BEFORE_ALL_TXS: fee,
        Stage.TRANSACTION_EVENT_STAGE_AFTER_ALL_TXS: -refund,
    }
    topics = [scval.to_symbol("fee"), _address(payer)]
    return [
        xdr.TransactionEvent(stage, _event(_NATIVE, topics, scval.to_int128(amount)))
        for stage, amount in amounts.items()
        if amount
    ]


def moved(
    body: xdr.OperationBody, source: xdr.AccountID, memo: xdr.Memo, outcome: Outcome
) -> list[xdr.ContractEvent]:
    """Of a classic operation that has succeeded."""
    asset, issuer, muxed = _NATIVE, None, None
    if creation := body.create_account_op:
        recipient, amount = creation.destination, creation.starting_balance
    elif payment := body.payment_op:
        recipient = account_of(payment.destination)
        amount = payment.amount
        muxed = payment.destination.med25519
        asset, issuer = payment.asset, subentries.issuer_of(payment.asset)
    elif body.destination and isinstance(outcome.detail, xdr.Int64):
        recipient, amount, muxed = account_of(body.destination), outcome.detail, body.destination.med25519
    else:
        return []
    name, parties = "transfer", [source, recipient]
    if source != recipient and issuer in parties:
        name, parties = ("mint", [recipient]) if issuer == source else ("burn", [source])
    data = scval.to_int128(amount.int64)
    if name != "burn" and (muxed_id := scval.to_uint64(muxed.id.uint64) if muxed else _memo_value(memo)):
        data = scval.to_struct({"amount": data, "to_muxed_id": muxed_id})
    return [
        _event(
            asset, [scval.to_symbol(name), *map(_address, parties), scval.to_string(_spelled(asset))], data
        )
    ]


def of_ledger(applied: Iterable[tuple[Landed, xdr.TransactionMetaV4]]) -> Iterator[StoredEvent]:
    """Fees come before every transaction, and refunds after all. Each kind is counted through the ledger."""
    counts: Counter[int] = Counter()
    for transaction, meta in applied:
        for fee in meta.events:
            position = 0 if fee.stage is Stage.TRANSACTION_EVENT_STAGE_BEFORE_ALL_TXS else _AFTER_ALL
            yield _stored(transaction, position, 0, counts[position], fee.event)
            counts[position] += 1
        for operation, its in enumerate(meta.operations):
            for index, event in enumerate(its.events):
                yield _stored(transaction, transaction.position, operation, index, event)


def event_id(ledger: int, position: int = 0, operation: int = 0, index: int = 0) -> str:
    return f"{ledger << 32 | position << 12 | operation:019}-{index:010}"


def parts_of(id: str) -> tuple[int, int, int, int]:
    place, index = map(int, id.split("-"))
    return place >> 32, place >> 12 & _AFTER_ALL, place & 0xFFF, index


def _stored(of: Landed, position: int, operation: int, index: int, event: xdr.ContractEvent) -> StoredEvent:
    assert event.contract_id and event.body.v0
    return StoredEvent(
        id=event_id(of.ledger, position, operation, index),
        ledger=of.ledger,
        close_time=of.close_time,
        hash=of.hash,
        succeeded=of.succeeded,
        type=event.type.name.lower(),
        contract=StrKey.encode_contract(event.contract_id.contract_id.hash),
        topics=" ".join(topic.to_xdr() for topic in event.body.v0.topics),
        value=event.body.v0.data.to_xdr(),
    )


def _memo_value(memo: xdr.Memo) -> xdr.SCVal | None:
    if digest := memo.hash or memo.ret_hash:
        return scval.to_bytes(digest.hash)
    if memo.id:
        return scval.to_uint64(memo.id.uint64)
    return None if memo.text is None else scval.to_string(memo.text)


def _address(account: xdr.AccountID) -> xdr.SCVal:
    address = xdr.SCAddress(xdr.SCAddressType.SC_ADDRESS_TYPE_ACCOUNT, account_id=account)
    return xdr.SCVal(xdr.SCValType.SCV_ADDRESS, address=address)


def _spelled(asset: xdr.Asset) -> bytes:
    """From the XDR itself, since the SDK's `Asset` raises for a code that a payment may well have."""
    if short := asset.alpha_num4:
        code, issuer = short.asset_code.asset_code4, short.issuer
    elif long := asset.alpha_num12:
        code, issuer = long.asset_code.asset_code12, long.issuer
    else:
        return b"native"
    return code.rstrip(b"\0") + b":" + scval.from_address(_address(issuer)).address.encode()


def _event(asset: xdr.Asset, topics: list[xdr.SCVal], data: xdr.SCVal) -> xdr.ContractEvent:
    origin = xdr.ContractIDPreimage(
        xdr.ContractIDPreimageType.CONTRACT_ID_PREIMAGE_FROM_ASSET, from_asset=asset
    )
    contract = xdr.ContractID(xdr.Hash(contract_hash(origin)))
    body = xdr.ContractEventBody(0, xdr.ContractEventV0(topics, data))
    return xdr.ContractEvent(xdr.ExtensionPoint(0), contract, xdr.ContractEventType.CONTRACT, body)

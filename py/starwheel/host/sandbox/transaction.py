"""A submitted envelope, read the same way with or without a fee bump around it."""

from functools import cached_property
from hashlib import sha256
from typing import NamedTuple

from stellar_sdk import Keypair, xdr
from stellar_sdk.exceptions import BadSignatureError

from starwheel.host.sandbox.settings import CALM, NETWORK_ID, Prices

SOROBAN_OPERATIONS = {
    xdr.OperationType.INVOKE_HOST_FUNCTION,
    xdr.OperationType.EXTEND_FOOTPRINT_TTL,
    xdr.OperationType.RESTORE_FOOTPRINT,
}


class Signatures(NamedTuple):
    signers: set[xdr.AccountID]
    has_extra: bool


class Transaction:
    def __init__(self, envelope: xdr.TransactionEnvelope) -> None:
        if envelope.v0:
            # The old form differs only in its tag, and in the source's lack of one.
            tags = xdr.EnvelopeType.ENVELOPE_TYPE_TX.to_xdr_bytes() + bytes(4)
            envelope = xdr.TransactionEnvelope.from_xdr_bytes(tags + envelope.v0.to_xdr_bytes())
        self.bump = envelope.fee_bump
        inner = self.bump.tx.inner_tx.v1 if self.bump else envelope.v1
        assert inner
        self._inner = inner
        self.envelope = envelope.to_xdr_bytes()
        self.inner_envelope = (self.bump.tx.inner_tx if self.bump else envelope).to_xdr_bytes()

        self.body = inner.tx
        self.source = account_of(self.body.source_account)
        self.sequence = self.body.seq_num.sequence_number.int64
        self.operations = self.body.operations
        self.soroban = self.body.ext.soroban_data
        self.inner_hash = _hash(xdr.EnvelopeType.ENVELOPE_TYPE_TX, self.body)
        self.hash = self.inner_hash
        self.payer = self.source
        self.fee = self.body.fee.uint32
        if self.bump:
            self.hash = _hash(xdr.EnvelopeType.ENVELOPE_TYPE_TX_FEE_BUMP, self.bump.tx)
            self.payer = account_of(self.bump.tx.fee_source)
            self.fee = self.bump.tx.fee.int64

        self.resource_fee = self.soroban.resource_fee.int64 if self.soroban else 0
        self.billed_operations = max(len(self.operations), 1) + bool(self.bump)
        self.inclusion_bid = self.fee - self.resource_fee

    def inclusion_fee(self, prices: Prices = CALM) -> int:
        """What inclusion costs, however much more was bid."""
        return (prices.soroban if self.soroban else prices.classic) * self.billed_operations

    def upfront_fee(self, prices: Prices = CALM) -> int:
        """What is taken from the payer before the transaction runs."""
        return self.resource_fee + self.inclusion_fee(prices)

    def source_of(self, operation: xdr.Operation) -> xdr.AccountID:
        return account_of(operation.source_account) if operation.source_account else self.source

    @cached_property
    def signatures(self) -> Signatures:
        sources = {self.source, *map(self.source_of, self.operations)}
        return _verify(self._inner.signatures, self.inner_hash, sources)

    @cached_property
    def bump_signatures(self) -> Signatures:
        assert self.bump
        return _verify(self.bump.signatures, self.hash, {self.payer})


def account_of(muxed: xdr.MuxedAccount) -> xdr.AccountID:
    key = muxed.med25519.ed25519 if muxed.med25519 else muxed.ed25519
    return xdr.AccountID(xdr.PublicKey(xdr.PublicKeyType.PUBLIC_KEY_TYPE_ED25519, key))


def contract_hash(origin: xdr.ContractIDPreimage) -> bytes:
    preimage = xdr.HashIDPreimage(
        xdr.EnvelopeType.ENVELOPE_TYPE_CONTRACT_ID,
        contract_id=xdr.HashIDPreimageContractID(xdr.Hash(NETWORK_ID), origin),
    )
    return sha256(preimage.to_xdr_bytes()).digest()


def _hash(kind: xdr.EnvelopeType, body: xdr.Transaction | xdr.FeeBumpTransaction) -> bytes:
    return sha256(NETWORK_ID + kind.to_xdr_bytes() + body.to_xdr_bytes()).digest()


def _verify(given: list[xdr.DecoratedSignature], signed: bytes, accounts: set[xdr.AccountID]) -> Signatures:
    # No operation here can add a signer, so an account's own key is the only one that counts.
    signers = {account for account in accounts if any(_is_by(account, each, signed) for each in given)}
    return Signatures(signers, has_extra=len(given) > len(signers))


def _is_by(account: xdr.AccountID, signature: xdr.DecoratedSignature, signed: bytes) -> bool:
    assert account.account_id.ed25519
    key = account.account_id.ed25519.uint256
    if signature.hint.signature_hint != key[-4:]:
        return False
    try:
        Keypair.from_raw_ed25519_public_key(key).verify(signed, signature.signature.signature)
    except (BadSignatureError, ValueError):
        return False
    return True

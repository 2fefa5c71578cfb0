"""The nonce with which the ledger itself refuses a call's second landing, whoever sends it.

Its derivation is a format: two Starwheels must agree on it. See docs/transactions.md.
"""

import json
from copy import copy
from dataclasses import dataclass, replace
from hashlib import sha256

from stellar_sdk import scval, xdr
from stellar_sdk.auth import authorization_payload_hash, build_authorization_preimage

from starwheel.model.actions import Invoke
from starwheel.model.call import Order
from starwheel.soroban.ports import Keys
from starwheel.soroban.rpc import ledger
from starwheel.soroban.rpc.node import Node
from starwheel.soroban.transactions import envelopes
from starwheel.soroban.transactions.authorization import begins_at
from starwheel.soroban.transactions.envelopes import Contents
from starwheel.soroban.transactions.terms import ARCHIVAL, TIMING, terms_in

_DOMAIN = b"Starwheel call nonce, version 1\n"
_BY_ADDRESS = xdr.SorobanCredentialsType.SOROBAN_CREDENTIALS_ADDRESS


class NonceUsed(Exception):
    """The call has taken effect, though in no transaction that this submitter knows to have landed."""


class NonceForgotten(Exception):
    """Its signature was out so long ago that the ledger would no longer show its use, or refuse another."""


@dataclass(frozen=True, slots=True)
class Signature:
    """Of an authorization. Whoever has seen it can make the call, in any ledger between these two."""

    nonce_key: str
    after: int  # The nonce was last seen unused in this one.
    until: int


def nonce_of(order: Order) -> int | None:
    operation = order.operation
    if not isinstance(operation, Invoke):
        return None
    job = order.job or ("", str(order.id.run.job))  # Nameless calls must not share a nonce.
    call = [operation.contract, operation.function.replace("-", "_")]
    identity = json.dumps([*job, str(order.id.run.occasion), order.id.step, *call], separators=(",", ":"))
    return int.from_bytes(sha256(_DOMAIN + identity.encode()).digest()[:8]) >> 1


def key_of(address: str, nonce: int) -> str:
    return _key(address, nonce).to_xdr()


async def life_ms(node: Node) -> int | None:
    """For how long a used nonce is remembered, at the least."""
    terms = terms_in(await node.entries([ARCHIVAL, TIMING]))
    return terms.min_temporary * terms.ledger_ms or None


async def bind(keys: Keys, order: Order, contents: Contents, nonce: int, until: int) -> Contents | None:
    """Sign the authorization of the call itself with the nonce. None if it asks for none.

    One is enough, since a transaction is all or nothing. The others stay covered by the envelope. Signed
    by itself, a sub-call's could be lifted: a stranger could make its payment without the call around it.
    """
    operation = contents.operations[0].body.invoke_host_function_op
    if operation is None or (call := operation.host_function.invoke_contract) is None:
        return None
    auth = list(operation.auth)
    place = next((place for place, each in enumerate(auth) if begins_at(each.root_invocation, call)), None)
    if place is None:
        return None
    assert contents.data
    named = xdr.SorobanAddressCredentials(
        _account(order.address), xdr.Int64(nonce), xdr.Uint32(until), scval.to_void()
    )
    credentials = xdr.SorobanCredentials(_BY_ADDRESS, named)
    entry = auth[place] = xdr.SorobanAuthorizationEntry(credentials, auth[place].root_invocation)
    preimage = build_authorization_preimage(entry, until, order.network.passphrase)
    signed = {
        "public_key": ledger.public_key(order.address).uint256,
        "signature": await keys.sign(order.address, authorization_payload_hash(preimage)),
    }
    named.signature = scval.to_vec([scval.to_struct({name: scval.to_bytes(signed[name]) for name in signed})])
    invoke = envelopes.invoke(order.address, call, auth)
    return replace(contents, operations=[invoke], data=_writing(contents.data, _key(order.address, nonce)))


def _writing(data: xdr.SorobanTransactionData, nonce_key: xdr.LedgerKey) -> xdr.SorobanTransactionData:
    """It takes the place of the simulation's random nonce, since entries to restore are named by position."""
    keys = list(data.resources.footprint.read_write)
    place = next((place for place, key in enumerate(keys) if _is_nonce(key)), len(keys))
    keys[place : place + 1] = [nonce_key]
    resources = copy(data.resources)
    resources.footprint = xdr.LedgerFootprint(resources.footprint.read_only, keys)
    return xdr.SorobanTransactionData(data.ext, resources, data.resource_fee)


def _is_nonce(key: xdr.LedgerKey) -> bool:
    return key.contract_data is not None and key.contract_data.key.nonce_key is not None


def _key(address: str, nonce: int) -> xdr.LedgerKey:
    key = xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_NONCE, nonce_key=xdr.SCNonceKey(xdr.Int64(nonce)))
    data = xdr.LedgerKeyContractData(_account(address), key, xdr.ContractDataDurability.TEMPORARY)
    return xdr.LedgerKey(xdr.LedgerEntryType.CONTRACT_DATA, contract_data=data)


def _account(address: str) -> xdr.SCAddress:
    return xdr.SCAddress(xdr.SCAddressType.SC_ADDRESS_TYPE_ACCOUNT, account_id=ledger.account_id(address))

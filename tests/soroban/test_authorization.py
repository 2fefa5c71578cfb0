"""Here the RPC server lies about what the call needs."""

import pytest
from stellar_sdk import Address, StrKey, scval, xdr

from soroban.rig import rigged
from starwheel.model.readings import Authorization
from starwheel.soroban.transactions.nonce import nonce_of
from support import model_xdr as wire
from support.model_network import CONTRACT

TOKEN = StrKey.encode_contract(bytes(32))
STRANGER = StrKey.encode_ed25519_public_key(bytes(32))
Kind = xdr.SorobanCredentialsType


def invocation(contract, function, *args):
    return xdr.InvokeContractArgs(
        Address(contract).to_xdr_sc_address(), xdr.SCSymbol(function.encode()), list(args)
    )


OWN = invocation(CONTRACT, "snapshot", scval.to_symbol("m"), scval.to_uint64(1))
PAYMENT = invocation(TOKEN, "pay", scval.to_uint32(5))


def demand(rig, *entries):
    result = {"xdr": wire.u32(1), "auth": entries}
    reply = {"latestLedger": 10**6, "transactionData": wire.transaction_data(50_000), "results": [result]}
    rig.answer("simulateTransaction", reply)


async def approval(rig):
    demand(rig, wire.authorization(OWN, PAYMENT))
    dry_run = await rig.inspector.dry_run(rig.order())
    return tuple(each.text for each in dry_run.authorizations if not each.own)


def credentials(kind, address):
    named = xdr.SorobanAddressCredentials(
        Address(address).to_xdr_sc_address(), xdr.Int64(1), xdr.Uint32(0), scval.to_void()
    )
    delegated = xdr.SorobanAddressCredentialsWithDelegates(named, [])
    return xdr.SorobanCredentials(kind, address=named, address_v2=named, address_with_delegates=delegated)


@rigged
async def test_a_sub_call_is_signed_only_once_approved(rig):
    approved = await approval(rig)
    own, payment = (await rig.inspector.dry_run(rig.order())).authorizations
    assert (own.own, own.depth) == (True, 0)
    assert payment == Authorization(approved[0], own=False, depth=1, contract=TOKEN, function="pay", args=[5])
    assert f"{TOKEN}.pay, which is not approved" in str(
        (await rig.submitter.submit(rig.order(id="no"))).cause
    )
    assert not rig.network.sends
    assert (await rig.submitter.submit(rig.order(approved=approved))).status == "succeeded"


@pytest.mark.parametrize(
    "entries",
    [
        pytest.param([(OWN, invocation(TOKEN, "pay", scval.to_uint32(6)))], id="another amount"),
        pytest.param([(OWN, invocation(TOKEN, "pay", scval.to_int32(5)))], id="another type"),
        pytest.param([(OWN, invocation(TOKEN, "burn", scval.to_uint32(5)))], id="another function"),
        pytest.param([(OWN, invocation(CONTRACT, "pay", scval.to_uint32(5)))], id="another contract"),
        pytest.param([(OWN, PAYMENT, PAYMENT)], id="twice"),
        pytest.param([(OWN, PAYMENT), (PAYMENT,)], id="again in another entry"),
        pytest.param([(OWN, OWN)], id="the own call as a sub-call"),
        pytest.param([(invocation(CONTRACT, "snapshot", scval.to_symbol("x")),)], id="other own arguments"),
    ],
)
@rigged
async def test_an_approval_cannot_be_widened(rig, entries):
    approved = await approval(rig)
    demand(rig, *(wire.authorization(*entry) for entry in entries))
    assert "not approved" in str((await rig.submitter.submit(rig.order(approved=approved))).cause)
    assert not rig.network.sends


@pytest.mark.parametrize("kind", set(Kind) - {Kind.SOROBAN_CREDENTIALS_SOURCE_ACCOUNT})
@rigged
async def test_a_server_chooses_neither_the_signer_nor_the_nonce(rig, kind):
    demand(rig, wire.authorization(OWN, credentials=credentials(kind, STRANGER)))
    assert f"needs the signature of {STRANGER}" in str((await rig.submitter.submit(rig.order(id="no"))).cause)
    demand(rig, wire.authorization(OWN, credentials=credentials(kind, rig.address)))
    await rig.submitter.submit(rig.order())
    (sent,) = rig.envelopes()
    assert [entry.root_invocation for entry in sent.auth] == [wire.invocation_tree(OWN)]
    assert sent.auth[0].credentials.address.nonce.int64 == nonce_of(rig.order())

"""Here the RPC server lies about what the call needs."""

import asyncio
from hashlib import sha256
from unittest.mock import patch

import pytest
from stellar_sdk import Address, StrKey, scval, xdr

from soroban.rig import rigged
from starwheel.soroban import approvals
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
    assert (payment.text, payment.depth, payment.args) == (f"{TOKEN}.pay(u32:5)", 1, [5])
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


@rigged
async def test_an_approval_by_digest_still_holds(rig):
    digest = sha256(wire.invocation_tree(PAYMENT).function.to_xdr_bytes()).hexdigest()
    demand(rig, wire.authorization(OWN, PAYMENT))
    assert (await rig.submitter.submit(rig.order(approved=(f"{TOKEN}.pay:{digest}",)))).status == "succeeded"


def pay(units, to=STRANGER, kind=scval.to_int128):
    return invocation(TOKEN, "pay", scval.to_address(to), kind(units))


@pytest.mark.parametrize(
    ("entries", "is_covered"),
    [
        pytest.param([(OWN, pay(10))], True, id="at the bound"),
        pytest.param([(OWN, pay(4), pay(0)), (pay(6),)], True, id="together at the bound"),
        pytest.param([(OWN, pay(11))], False, id="over it"),
        pytest.param([(OWN, pay(10), pay(10))], False, id="twice"),
        pytest.param([(OWN, pay(5)), (pay(6),)], False, id="together in two entries"),
        pytest.param([(OWN, pay(-1))], False, id="negative"),
        pytest.param([(OWN, pay(15), pay(-5))], False, id="offset by a negative"),
        pytest.param([(OWN, pay(2**64 + 1))], False, id="in the high word"),
        pytest.param([(OWN, pay(1, kind=scval.to_uint128))], False, id="another integer"),
        pytest.param([(OWN, pay("1", kind=scval.to_string))], False, id="text"),
        pytest.param([(OWN, pay(1, to=CONTRACT))], False, id="another address"),
        pytest.param([(OWN, invocation(TOKEN, "pay", *pay(1).args, scval.to_void()))], False, id="longer"),
    ],
)
@rigged
async def test_what_a_bound_covers(rig, entries, is_covered):
    demand(rig, *(wire.authorization(*entry) for entry in entries))
    outcome = await rig.submitter.submit(rig.order(approved=(f"{TOKEN}.pay({STRANGER}, up to i128:10)",)))
    assert (outcome.status == "succeeded", bool(rig.network.sends), not outcome.asked) == (is_covered,) * 3


@pytest.mark.parametrize(
    ("amount", "written"),
    [
        (scval.to_int128(100), "i128:100"),
        (scval.to_vec([scval.to_int128(100)]), "[i128:100]"),
        (scval.to_uint64(1), "{{args.at}}"),
    ],
)
@rigged
async def test_a_bound_on_one_argument_does_not_repeat_an_exact_amount_in_another(rig, amount, written):
    entry = f"{TOKEN}.buy({written}, up to u32:5)"

    async def cause(id, approved, *tips):
        buys = (invocation(TOKEN, "buy", amount, scval.to_uint32(tip)) for tip in tips)
        demand(rig, wire.authorization(OWN, *buys))
        return str((await rig.submitter.submit(rig.order(id=id, approved=(approved,)))).cause)

    assert "2 such sub-calls, and the approval is for 1" in await cause("two", entry, 0, 0)
    assert "3 such sub-calls, and the approval is for 2" in await cause("three", f"{entry}#2", 0, 1, 2)
    assert "ask for 6 together" in await cause("dear", f"{entry}#2", 3, 3)
    assert not rig.network.sends
    assert await cause("one", entry, 5) == await cause("both", f"{entry}#2", 2, 3) == "None"


@pytest.mark.parametrize(("bound", "status"), [(9, "failed"), (10, "succeeded")])
@rigged
async def test_a_call_that_waits_is_held_to_the_approvals_as_they_are_when_it_signs(rig, bound, status):
    demand(rig, wire.authorization(OWN, pay(10)))
    wide = f"{TOKEN}.pay({STRANGER}, up to i128:1000)"
    running = rig.submitter.submit(rig.order(approved=(wide,), max_fee=1))
    await asyncio.sleep(60)
    narrow = f"token.pay({STRANGER}, up to i128:{bound})"
    rig.submitter.amend(rig.order(approved=(narrow,), names={"token": TOKEN}))
    assert (await running).status == status


@rigged
async def test_the_work_of_a_review_grows_no_faster_than_the_sub_calls(rig):
    demand(rig, wire.authorization(OWN, *[pay(1)] * 200))
    order = rig.order(approved=(f"{TOKEN}.pay({STRANGER}, up to i128:199)",))
    with patch.object(approvals, "decode_untyped", wraps=approvals.decode_untyped) as decoding:
        assert len((await rig.submitter.submit(order)).asked) == 200
    assert decoding.call_count < 20 * 200


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("tokn.pay(u32:5)", "No alias on this network is named 'tokn'"),
        (f"{TOKEN}.pay(payr)", "none has that name"),
        (f"{TOKEN}.pay({{{{args.price}}}})", "no argument 'price'"),
        (f"{TOKEN}.pay(up to u32:{2**32})", "outside the range"),
    ],
)
@rigged
async def test_an_approval_that_cannot_be_used_says_why(rig, entry, cause):
    demand(rig, wire.authorization(OWN, PAYMENT))
    assert cause in str((await rig.submitter.submit(rig.order(approved=(entry,)))).cause)


@pytest.mark.parametrize(
    ("value", "is_readable"),
    [
        (
            scval.to_vec([scval.to_bool(False), scval.to_void(), scval.to_bytes(b""), scval.to_int256(-1)]),
            True,
        ),
        (scval.to_struct({"note": scval.to_string(b'a", \xff\n'), "at": scval.to_timepoint(1)}), True),
        (scval.to_symbol("void"), True),
        (scval.to_bytes(bytes(600)), False),
        (xdr.SCVal(xdr.SCValType.SCV_LEDGER_KEY_CONTRACT_INSTANCE), False),
    ],
)
@rigged
async def test_any_sub_call_can_be_approved_by_the_text_that_it_is_given(rig, value, is_readable):
    demand(rig, wire.authorization(OWN, invocation(TOKEN, "pay", value)))
    [asked] = (await rig.submitter.submit(rig.order(id="no"))).asked
    assert asked.text.endswith(")") == is_readable
    assert (await rig.submitter.submit(rig.order(approved=(asked.text,)))).status == "succeeded"


@rigged
async def test_the_hosts_message_is_given_whole(rig):
    remark = f'{"A long cause. " * 25}It quotes "a name" and ends here.'
    event = f'[Diagnostic Event] topics:[error, Error(Auth, InvalidAction)], data:["{remark}", {STRANGER}]'
    error = f"HostError: Error(Auth, InvalidAction)\n\nEvent log (newest first):\n   0: {event}\n"
    rig.answer("simulateTransaction", {"error": error, "latestLedger": 10**6})
    assert str((await rig.submitter.submit(rig.order())).cause).endswith(remark)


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

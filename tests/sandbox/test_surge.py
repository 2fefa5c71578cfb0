"""Full ledgers: who gets in, and what they pay."""

import asyncio

import pytest
from stellar_sdk import Keypair, TransactionBuilder, xdr

from starwheel.errors import Refused
from support.sandbox import OPERATOR, PASSPHRASE, codes, running_sandbox

BUMPED = "txFEE_BUMP_INNER_SUCCESS txSUCCESS INVOKE_HOST_FUNCTION_SUCCESS"


def bump(inner, bid):
    envelope = TransactionBuilder.build_fee_bump_transaction(OPERATOR.public_key, bid, inner, PASSPHRASE)
    envelope.sign(OPERATOR)
    return envelope


def fee_charged(result_xdr):
    return xdr.TransactionResult.from_xdr(result_xdr).fee_charged.int64


def inclusion_paid(landed):
    fees = xdr.TransactionMeta.from_xdr(landed.result_meta_xdr).v4.soroban_meta.ext.v1
    resources = fees.total_non_refundable_resource_fee_charged, fees.total_refundable_resource_fee_charged
    return fee_charged(landed.result_xdr) - sum(each.int64 for each in resources)


async def test_a_low_bid_is_told_the_whole_fee_and_banned_beyond_the_surge(net):
    net.sandbox.surge(5000)
    low = await net.snapshot(fee=4999)
    refusal = (await net.server.send_transaction(low)).error_result_xdr
    assert (codes(refusal), fee_charged(refusal)) == ("txINSUFFICIENT_FEE", low.transaction.fee + 1)
    net.sandbox.surge()
    await net.close(9)
    assert await net.send(low) == "TRY_AGAIN_LATER"
    await net.close()
    assert inclusion_paid(await net.land(low)) == 100


async def test_only_the_clearing_price_is_charged_and_reported(net):
    net.sandbox.surge(5000)
    before = await net.balance(OPERATOR.public_key)
    landed = await net.land(await net.snapshot(fee=80_000))
    assert inclusion_paid(landed) == 5000
    assert before - await net.balance(OPERATOR.public_key) == fee_charged(landed.result_xdr)
    assert (await net.server.get_fee_stats()).soroban_inclusion_fee.max == 5000


async def test_a_bump_of_a_banned_envelope_lands_and_pays_for_two_operations(net):
    net.sandbox.surge(5000)
    low = await net.snapshot()
    assert await net.send(low) == "txINSUFFICIENT_FEE"
    refusal = (await net.server.send_transaction(bump(low, 4999))).error_result_xdr
    wanted = low.transaction.soroban_data.resource_fee.int64 + 10_000
    assert (codes(refusal), fee_charged(refusal)) == ("txINSUFFICIENT_FEE", wanted)
    landed = await net.land(bump(low, 5000))
    assert (codes(landed.result_xdr), inclusion_paid(landed)) == (BUMPED, 10_000)
    meta = xdr.LedgerCloseMeta.from_xdr((await net.server.get_latest_ledger()).metadata_xdr).v2
    (component,) = meta.tx_set.v1_tx_set.phases[1].v0_components
    assert component.txs_maybe_discounted_fee.base_fee.int64 == 5000


@pytest.mark.parametrize(("ledgers", "status", "count"), [(3, "DUPLICATE", 1), (4, "TRY_AGAIN_LATER", 0)])
async def test_one_outbid_in_the_queue_waits_four_ledgers(net, ledgers, status, count):
    queued = await net.snapshot()
    assert await net.send(queued) == "PENDING"
    net.sandbox.surge(101)
    await net.close(ledgers)
    assert (await net.send(queued), await net.count("m", 1)) == (status, 0)
    net.sandbox.surge()
    await net.close()
    assert await net.count("m", 1) == count


async def test_one_outbid_in_the_queue_is_replaced_by_ten_times_its_bid(net):
    queued = await net.snapshot()
    assert await net.send(queued) == "PENDING"
    net.sandbox.surge(500)
    await net.close()
    assert await net.send(bump(queued, 999)) == "txINSUFFICIENT_FEE"
    assert await net.outcome(bump(queued, 1000)) == BUMPED


async def test_classic_transactions_have_a_price_of_their_own(net):
    net.sandbox.surge(5000)
    await net.new_accounts(1)
    net.sandbox.surge(classic=300)
    creation = (await net.builder(fee=299)).append_create_account_op(Keypair.random().public_key, "1")
    assert await net.send(await net.prepare(creation)) == "txINSUFFICIENT_FEE"
    assert inclusion_paid(await net.land(await net.snapshot())) == 100


async def test_friendbot_pays_the_clearing_price(tmp_path):
    async with running_sandbox(tmp_path) as sandbox, asyncio.timeout(30):
        sandbox.surge(classic=300)
        assert fee_charged((await sandbox.fund(Keypair.random().public_key))["result_xdr"]) == 300


async def test_no_price_is_below_the_base_fee(net):
    with pytest.raises(Refused, match="at least the base fee"):
        net.sandbox.surge(99)

"""What sendTransaction accepts, and what becomes of it."""

import asyncio
import time

from stellar_sdk import Account, Asset, Keypair, Network, TransactionBuilder, xdr

from starwheel.host.sandbox import Settings
from support.sandbox import OPERATOR, PASSPHRASE, codes, return_value, stepped

PAID = "txSUCCESS PAYMENT_SUCCESS"
INVOKED = "txSUCCESS INVOKE_HOST_FUNCTION_SUCCESS"


def pay(builder, amount="1", source=None):
    return builder.append_payment_op(OPERATOR.public_key, Asset.native(), amount, source)


async def payment(net, source=OPERATOR, amount="1", **options):
    return await net.prepare(pay(await net.builder(source, **options), amount), source)


def bump(inner, payer=OPERATOR, fee=100, signer=None):
    envelope = TransactionBuilder.build_fee_bump_transaction(payer.public_key, fee, inner, PASSPHRASE)
    envelope.sign(signer or payer)
    return envelope


async def test_one_envelope_from_queue_to_ban_to_bad_sequence(net):
    envelope = await net.snapshot()
    assert await net.send(envelope) == "PENDING"
    assert await net.send(envelope) == "DUPLICATE"
    assert await net.send(await net.snapshot(at=2)) == "TRY_AGAIN_LATER"
    assert (await net.server.get_transaction(envelope.hash_hex())).status.value == "NOT_FOUND"
    assert await net.count("m", 1) == 0
    await net.close(10)
    assert await net.send(envelope) == "TRY_AGAIN_LATER"
    await net.close()
    assert await net.send(envelope) == "txBAD_SEQ"
    assert await net.count("m", 1) == 1


async def test_signatures(net):
    (other,) = await net.new_accounts(1)
    assert await net.send(pay(await net.builder()).build()) == "txBAD_AUTH"
    assert await net.send(await net.prepare(pay(await net.builder()), other)) == "txBAD_AUTH"
    assert await net.send(await net.prepare(pay(await net.builder()), OPERATOR, other)) == "txBAD_AUTH_EXTRA"
    from_other = pay(await net.builder(), source=other.public_key)
    assert await net.send(await net.prepare(from_other)) == "txFAILED opBAD_AUTH"

    elsewhere = pay(await net.builder())
    elsewhere.network_passphrase = Network.TESTNET_NETWORK_PASSPHRASE
    assert (
        codes((await net.server.send_transaction(await net.prepare(elsewhere))).error_result_xdr)
        == "txBAD_AUTH"
    )


async def test_sequence_numbers(net):
    def numbered(account, offset):
        return pay(TransactionBuilder(Account(account, now + offset - 1), PASSPHRASE).add_time_bounds(0, 0))

    now = (await net.server.load_account(OPERATOR.public_key)).sequence
    stranger = Keypair.random()
    assert await net.send(await net.prepare(numbered(stranger.public_key, 1), stranger)) == "txNO_ACCOUNT"
    for offset in (0, 2):
        assert await net.send(await net.prepare(numbered(OPERATOR.public_key, offset))) == "txBAD_SEQ"
    jump = numbered(OPERATOR.public_key, 7).set_min_sequence_number(now - 1)
    assert await net.outcome(await net.prepare(jump)) == PAID
    assert (await net.server.load_account(OPERATOR.public_key)).sequence == now + 7


async def test_bounds(net):
    now, ledger = int(time.time()), await net.ledger()
    assert await net.send(await payment(net, bounds=(now + 3600, 0))) == "txTOO_EARLY"
    assert await net.send(await payment(net, bounds=(0, now - 1))) == "txTOO_LATE"
    assert await net.send(await payment(net, bounds=(0, now + 9))) == "txTOO_LATE"  # under two ledgers off
    for bounds, code in [((ledger + 2, ledger + 9), "txTOO_EARLY"), ((0, ledger + 1), "txTOO_LATE")]:
        assert await net.send(await net.prepare(pay(await net.builder()).set_ledger_bounds(*bounds))) == code
    assert await net.outcome(await payment(net, bounds=(now - 3600, now + 3600))) == PAID


async def test_a_transaction_that_expires_in_the_queue_is_dropped_free_of_charge(net, monkeypatch):
    now, balance = int(time.time()), await net.balance(OPERATOR.public_key)
    envelope = await payment(net, bounds=(0, now + 600))
    assert await net.send(envelope) == "PENDING"
    monkeypatch.setattr(time, "time", lambda: now + 601)
    assert (await net.confirm(envelope.hash_hex())).status.value == "NOT_FOUND"
    assert await net.send(envelope) == "TRY_AGAIN_LATER"
    assert await net.balance(OPERATOR.public_key) == balance
    assert await net.outcome(await payment(net)) == PAID


async def test_fees_must_be_bid_and_affordable(net):
    (poor,) = await net.new_accounts(1, xlm="1.00001")
    sent = await net.server.send_transaction(await payment(net, fee=99))
    assert codes(sent.error_result_xdr) == "txINSUFFICIENT_FEE"
    assert xdr.TransactionResult.from_xdr(sent.error_result_xdr).fee_charged.int64 == 100
    assert await net.send(await payment(net, poor, fee=101)) == "txINSUFFICIENT_BALANCE"
    assert await net.send(await payment(net, poor, fee=100)) == "PENDING"


async def test_fifty_channels_share_one_payer_and_one_ledger(net):
    channels = await net.new_accounts(50, xlm="1")
    before = await net.balance(OPERATOR.public_key)
    inners = [await net.snapshot(source=channel) for channel in channels]
    bumps = [bump(inner) for inner in inners]
    assert [await net.send(each) for each in bumps] == ["PENDING"] * 50
    assert await net.send(inners[0]) == "DUPLICATE"
    await net.close()

    landed = [await net.server.get_transaction(each.hash_hex()) for each in bumps]
    assert [return_value(each) for each in landed] == list(range(1, 51))
    assert [each.application_order for each in landed] == list(range(1, 51))
    assert codes(landed[0].result_xdr) == f"txFEE_BUMP_INNER_SUCCESS {INVOKED}"
    by_inner = await net.server.get_transaction(inners[0].hash_hex())
    assert by_inner.fee_bump and by_inner.envelope_xdr == bumps[0].to_xdr()
    charged = sum(xdr.TransactionResult.from_xdr(each.result_xdr).fee_charged.int64 for each in landed)
    assert await net.balance(OPERATOR.public_key) == before - charged
    assert await net.balance(channels[0].public_key) == 10_000_000


async def test_a_payer_must_cover_all_its_queued_bumps(net):
    payer, first, second = await net.new_accounts(3, xlm="1.00003")
    assert await net.send(bump(await payment(net, first), payer)) == "PENDING"
    assert await net.send(bump(await payment(net, second), payer)) == "txINSUFFICIENT_BALANCE"


async def test_a_bump_is_checked_outside_and_in(net):
    stranger, inner = Keypair.random(), await payment(net)
    assert await net.send(bump(inner, signer=stranger)) == "txBAD_AUTH"
    assert await net.send(bump(inner, stranger)) == "txNO_ACCOUNT"
    assert await net.send(bump(pay(await net.builder()).build())) == "txFEE_BUMP_INNER_FAILED txBAD_AUTH"


async def test_a_bump_replaces_a_queued_transaction_for_ten_times_the_fee(net):
    first, second = await net.snapshot(at=1), await net.snapshot(at=2)
    assert await net.send(first) == "PENDING"
    assert await net.send(bump(second, fee=999)) == "txINSUFFICIENT_FEE"
    assert await net.send(bump(second, fee=1000)) == "PENDING"
    await net.close(2)
    assert (await net.count("m", 1), await net.count("m", 2)) == (0, 1)


async def test_requests_during_a_close_see_the_previous_ledger(net):
    (channel,) = await net.new_accounts(1)
    envelope, rival, other = await net.snapshot(), await net.snapshot(at=2), await net.snapshot(3, channel)
    ledger = await net.ledger()
    assert await net.send(envelope) == "PENDING"
    closing = asyncio.create_task(net.close())
    await asyncio.sleep(0)
    assert await net.send(envelope) == "DUPLICATE"
    assert await net.send(bump(rival, fee=1000)) == "PENDING"
    assert await net.send(other) == "PENDING"
    assert await net.ledger() == ledger and not closing.done()
    await closing
    assert await net.outcome(await net.snapshot(at=4)) == INVOKED
    assert [await net.count("m", at) for at in (1, 2, 3)] == [1, 0, 1]


async def test_history_ends_with_the_retention_window(tmp_path):
    async with stepped(tmp_path, settings=Settings(retention=5)) as net:
        landed = await net.land(await payment(net))
        await net.close(4)
        kept = await net.server.get_transaction(landed.transaction_hash)
        assert (kept.status.value, kept.oldest_ledger) == ("SUCCESS", landed.ledger)
        lost = await net.confirm(landed.transaction_hash)
        assert (lost.status.value, lost.oldest_ledger) == ("NOT_FOUND", landed.ledger + 1)

"""Creating, paying and merging accounts."""

import asyncio

import pytest
from stellar_sdk import Asset, Keypair

from starwheel.errors import Refused
from starwheel.host.sandbox.settings import XLM
from support.sandbox import ISSUER, METER, OPERATOR, USD_ASSET, Client, codes, running_sandbox

LUMENS = Asset.native()


async def test_creation_needs_a_new_address_and_both_reserves(net):
    (key,) = await net.new_accounts(1, xlm="5")
    assert (await net.server.load_account(key.public_key)).sequence == await net.ledger() << 32
    new = Keypair.random().public_key
    for address, amount, code in [
        (OPERATOR.public_key, "1", "ALREADY_EXIST"),
        (new, "0.9999999", "LOW_RESERVE"),
        (new, "4", "UNDERFUNDED"),
    ]:
        builder = (await net.builder(key)).append_create_account_op(address, amount)
        assert await net.outcome(await net.prepare(builder, key)) == f"txFAILED CREATE_ACCOUNT_{code}"
    assert await net.balance(key.public_key) == 5 * XLM - 300


async def test_a_failed_operation_undoes_the_others_but_not_the_fee(net):
    payer, payee = await net.new_accounts(2, xlm="10")
    builder = await net.builder(payer)
    for address, amount in [(payee, "5"), (payee, "4"), (Keypair.random(), "1")]:
        builder.append_payment_op(address.public_key, LUMENS, amount)
    envelope = await net.prepare(builder, payer)
    assert (
        await net.outcome(envelope) == "txFAILED PAYMENT_SUCCESS PAYMENT_UNDERFUNDED PAYMENT_NO_DESTINATION"
    )
    assert (await net.balance(payer.public_key), await net.balance(payee.public_key)) == (
        10 * XLM - 300,
        10 * XLM,
    )
    assert (await net.server.load_account(payer.public_key)).sequence == envelope.transaction.sequence


async def test_channels_are_merged_back_in_one_transaction(net):
    before = await net.balance(OPERATOR.public_key)
    channels = await net.new_accounts(3)
    builder = await net.builder()
    for channel in channels:
        builder.append_account_merge_op(OPERATOR.public_key, source=channel.public_key)
    await net.run(builder, OPERATOR, *channels)
    assert [await net.balance(channel.public_key) for channel in channels] == [None] * 3
    assert await net.balance(OPERATOR.public_key) == before - 600


async def test_an_account_cannot_be_merged_in_the_ledger_that_made_it(net):
    key = Keypair.random()
    builder = (await net.builder()).append_create_account_op(key.public_key, "2")
    builder.append_account_merge_op(OPERATOR.public_key, source=key.public_key)
    outcome = await net.outcome(await net.prepare(builder, OPERATOR, key))
    assert outcome == "txFAILED CREATE_ACCOUNT_SUCCESS ACCOUNT_MERGE_SEQNUM_TOO_FAR"


async def test_a_call_fails_when_its_source_was_merged_earlier_in_the_ledger(net):
    (channel,) = await net.new_accounts(1)
    merge = (await net.builder()).append_account_merge_op(OPERATOR.public_key, source=channel.public_key)
    assert await net.send(await net.prepare(merge, OPERATOR, channel)) == "PENDING"
    assert codes((await net.land(await net.snapshot(source=channel))).result_xdr) == "txNO_ACCOUNT"
    assert await net.count("m", 1) == 0


async def test_trustlines_and_data_entries_take_reserves_and_bind_payments(net):
    (key,) = await net.new_accounts(1, xlm="1.6")
    address = key.public_key

    async def outcome(operation, *args, by=key):
        builder = getattr(await net.builder(by), f"append_{operation}_op")(*args)
        return (await net.outcome(await net.prepare(builder, by))).split()[-1].removeprefix(operation.upper())

    assert await outcome("payment", address, USD_ASSET, "1", by=OPERATOR) == "_NO_TRUST"
    assert await outcome("change_trust", Asset("USD", Keypair.random().public_key)) == "_NO_ISSUER"
    assert await outcome("change_trust", USD_ASSET, "0") == "_INVALID_LIMIT"
    assert await outcome("change_trust", USD_ASSET, "5") == "_SUCCESS"
    assert await outcome("manage_data", "name", "value") == "_LOW_RESERVE"
    assert await outcome("payment", OPERATOR.public_key, LUMENS, "0.2") == "_UNDERFUNDED"
    assert await outcome("payment", address, USD_ASSET, "5.1", by=OPERATOR) == "_LINE_FULL"
    assert await outcome("payment", address, USD_ASSET, "5", by=OPERATOR) == "_SUCCESS"
    assert await net.units(address) == 5 * XLM
    assert await outcome("change_trust", USD_ASSET, "4") == "_INVALID_LIMIT"
    assert await outcome("account_merge", OPERATOR.public_key) == "_HAS_SUB_ENTRIES"
    assert await outcome("payment", ISSUER.public_key, USD_ASSET, "6") == "_UNDERFUNDED"
    assert await outcome("payment", ISSUER.public_key, USD_ASSET, "5") == "_SUCCESS"
    assert await outcome("change_trust", USD_ASSET, "0") == "_SUCCESS"
    for value, code in (("1", "_SUCCESS"), ("2", "_SUCCESS"), (None, "_SUCCESS"), (None, "_NAME_NOT_FOUND")):
        assert await outcome("manage_data", "name", value) == code
    assert await outcome("account_merge", OPERATOR.public_key) == "_SUCCESS"


async def test_other_operations_are_refused(net):
    for builder in [
        (await net.builder()).append_bump_sequence_op(1),
        (await net.builder()).append_set_options_op(master_weight=2),
    ]:
        assert await net.send(await net.prepare(builder)) == "txFAILED opNOT_SUPPORTED"
    nothing = (await net.builder()).append_payment_op(OPERATOR.public_key, LUMENS, "0")
    assert await net.send(await net.prepare(nothing)) == "txFAILED PAYMENT_MALFORMED"


async def test_friendbot_funds_many_at_once_and_tops_up(tmp_path):
    async with running_sandbox(tmp_path) as sandbox:
        client = Client(sandbox)
        (low,) = await client.new_accounts(1, xlm="3")
        new = [Keypair.random().public_key for _ in range(101)]
        receipts = await asyncio.gather(*map(sandbox.fund, [*new, new[0], low.public_key]))
        assert {await client.balance(address) for address in new} == {10_000 * XLM}
        assert await client.balance(low.public_key) == 10_003 * XLM
        assert (await client.confirm(receipts[0]["hash"])).status.value == "SUCCESS"
        for address, message in [
            (new[0], "already funded"),
            (METER, "starting with G"),
            ("", "starting with G"),
        ]:
            with pytest.raises(Refused, match=message):
                await sandbox.fund(address)

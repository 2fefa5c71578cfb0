"""What the inspector believes of a token, held against what the real host then does."""

import time

import pytest
from stellar_sdk import Asset, AuthorizationFlag, Keypair, MuxedAccount, TransactionEnvelope, scval, xdr

from soroban.real_host import ME, NETWORK, deploy_token, on_the_sandbox
from starwheel import strkeys
from starwheel.errors import Refused
from starwheel.model.amount import STROOPS_PER_XLM as XLM
from starwheel.model.example_payees import EXAMPLE_PAYEES
from starwheel.model.payments import Payment
from starwheel.model.reasons import Fault, Paying, reason_of
from starwheel.model.reasons.forecasts import is_outage
from starwheel.model.tokens import MAX_UNITS, Token
from starwheel.soroban.rpc import ledger
from support.sandbox import ISSUER, METER, NATIVE, OPERATOR, USD

ONE = 10**7
DAY = 86_400_000
NOWHERE = strkeys.encode("C", bytes(32))


def muxed(key, number=7):
    return MuxedAccount(key.public_key, number).account_muxed


async def predicted(browser, token, sums, holder=ME):
    found = await browser.inspector.receivers(NETWORK, token, holder, ME, sums)
    return [found[position].code if position in found else None for position in range(len(sums))]


async def lands(browser, token, to, units, holder=ME):
    call = Payment(Token(token, "", 0), holder, to, units).as_call(ME)
    return (await browser.submitter.submit(browser.order(call))).status == "succeeded"


async def check(browser, token, rows, holder=ME):
    """Each row is an address, its units, and why the host would refuse it."""
    assert await predicted(browser, token, [row[:2] for row in rows], holder) == [row[2] for row in rows]
    for to, units, obstacle in rows:
        assert await lands(browser, token, to, units, holder) == (obstacle is None), (to, obstacle)


async def freeze(client, address):
    await client.invoke(USD, "set_authorized", scval.to_address(address), scval.to_bool(False), source=ISSUER)


async def approve(browser, token, holder, units, days=30):
    until = int(time.time() * 1000) + days * DAY
    approval = await browser.inspector.approval(NETWORK, token, holder.public_key, ME, units, until)
    envelope = TransactionEnvelope.from_xdr(approval.xdr, approval.passphrase)
    assert (envelope.signatures, envelope.transaction.fee) == ([], approval.fee)
    assert envelope.transaction.preconditions.time_bounds.max_time * 1000 == approval.valid_until
    envelope.sign(holder)
    assert (await browser.client.land(envelope)).status.value == "SUCCESS"
    return approval


def put_on_offer(browser, address, *, buying=0, selling=0):
    """The sandbox has no exchange, so an offer's liabilities are written into the trustline."""
    store = browser.sandbox._network.store
    key = xdr.LedgerKey.from_xdr(ledger.trustline_key(address, f"USD:{ISSUER.public_key}")).to_xdr_bytes()
    data = xdr.LedgerEntryData.from_xdr_bytes(store.get(key).data)
    liabilities = xdr.Liabilities(xdr.Int64(buying), xdr.Int64(selling))
    data.trust_line.ext = xdr.TrustLineEntryExt(
        1, xdr.TrustLineEntryV1(liabilities, xdr.TrustLineEntryV1Ext(0))
    )
    with store._db as db:
        db.execute("UPDATE entries SET data = ? WHERE key = ?", [data.to_xdr_bytes(), key])


@on_the_sandbox
async def test_a_token_says_its_symbol_and_decimals(browser):
    client, inspector = browser.client, browser.inspector
    assert await inspector.token(NETWORK, NATIVE) == Token(NATIVE, "XLM", 7)
    assert await inspector.token(NETWORK, USD) == Token(USD, "USD", 7)
    odd = await deploy_token(client, decimals=18, symbol="=<b>\u202eLONG\nSYMBOL" * 9)
    assert await inspector.token(NETWORK, odd) == Token(odd, "bLONGSYMBOLb", 18)
    assert await inspector.token(NETWORK, METER) is None
    assert await inspector.token(NETWORK, await deploy_token(client, decimals=4_000_000_000)) is None
    with pytest.raises(Refused) as refusal:
        await inspector.token(NETWORK, NOWHERE)
    assert reason_of(refusal.value).code is Fault.NO_CONTRACT


@on_the_sandbox
async def test_the_host_refuses_just_those_who_are_predicted(browser):
    client = browser.client
    good, frozen, limited, buying = await client.new_payees(4)
    (bare,) = await client.new_accounts(1)
    await freeze(client, frozen.public_key)
    for key in (limited, buying):
        await client.trust(key, "10")
    put_on_offer(browser, buying.public_key, buying=4 * ONE)
    frozen_contract = await deploy_token(client)
    await freeze(client, frozen_contract)
    rows = [
        (good.public_key, ONE, None),
        (muxed(good), ONE, None),
        (EXAMPLE_PAYEES[-1], ONE, None),
        (Keypair.random().public_key, ONE, Paying.NO_ACCOUNT),
        (bare.public_key, ONE, Paying.NO_TRUSTLINE),
        (muxed(bare), ONE, Paying.NO_TRUSTLINE),
        (frozen.public_key, ONE, Paying.NOT_AUTHORIZED),
        (limited.public_key, 6 * ONE, None),
        (muxed(limited), 4 * ONE + 1, Paying.OVER_LIMIT),
        (muxed(limited, 8), 4 * ONE, None),
        (limited.public_key, 1, Paying.OVER_LIMIT),
        (buying.public_key, 6 * ONE + 1, Paying.OVER_LIMIT),
        (buying.public_key, 6 * ONE, None),
        (METER, ONE, None),
        (frozen_contract, ONE, Paying.NOT_AUTHORIZED),
    ]
    await check(browser, USD, rows)
    assert await client.units(good.public_key) == 2 * ONE
    await check(browser, NATIVE, [(bare.public_key, 1, None), (muxed(bare), 1, None), (METER, 1, None)])


@on_the_sandbox
async def test_an_issuer_may_vet_each_holder_of_a_long_code(browser):
    client = browser.client
    (issuer,) = await client.new_accounts(1)
    asset = Asset("VETTED", issuer.public_key)
    await client.trust(OPERATOR, asset=asset)
    (early,) = await client.new_payees(1, asset=asset)
    builder = (await client.builder(issuer)).append_payment_op(ME, asset, "5")
    await client.run(
        builder.append_set_options_op(set_flags=AuthorizationFlag.AUTHORIZATION_REQUIRED), issuer
    )
    (late,) = await client.new_payees(1, asset=asset)
    await client.run((await client.builder()).append_create_stellar_asset_contract_from_asset_op(asset))
    rows = [(early.public_key, 1, None), *((to, 1, Paying.NOT_AUTHORIZED) for to in (late.public_key, METER))]
    await check(browser, asset.contract_id(NETWORK.passphrase), rows)


@on_the_sandbox
async def test_a_payment_that_would_land_and_be_lost_is_refused(browser):
    (exchange,) = await browser.client.new_payees(1)
    await browser.client.require_memo(exchange)
    expected = {
        exchange.public_key: Paying.NEEDS_MEMO,
        muxed(exchange): None,
        USD: Paying.IS_THE_TOKEN,
        ISSUER.public_key: Paying.IS_THE_ISSUER,
        muxed(ISSUER): Paying.IS_THE_ISSUER,
        ME: Paying.IS_THE_PAYER,
        muxed(OPERATOR): Paying.IS_THE_PAYER,
        NOWHERE: Paying.NO_CONTRACT,
    }
    assert await predicted(browser, USD, [(to, 1) for to in expected]) == list(expected.values())
    sums = [(exchange.public_key, 1), (Keypair.random().public_key, 5 * XLM)]
    assert await predicted(browser, NATIVE, sums) == [Paying.NEEDS_MEMO, Paying.NO_ACCOUNT]


@on_the_sandbox
async def test_a_holding_is_what_can_be_transferred_to_the_unit(browser):
    client, inspector = browser.client, browser.inspector
    holder, frozen = await client.new_payees(2)
    for key in (holder, frozen):
        await client.issue(key.public_key, "10")
    await freeze(client, frozen.public_key)
    put_on_offer(browser, holder.public_key, selling=3 * ONE)
    await lands(browser, USD, METER, 5)
    expected = {frozen.public_key: 0, Keypair.random().public_key: 0, ISSUER.public_key: MAX_UNITS, METER: 5}
    for address, units in expected.items():
        assert (await inspector.holding(NETWORK, USD, address, ME)).balance == units
    for token in (USD, NATIVE):
        await approve(browser, token, holder, 100 * ONE)
        units = (await inspector.holding(NETWORK, token, holder.public_key, ME)).balance
        assert not await lands(browser, token, EXAMPLE_PAYEES[0], units + 1, holder.public_key)
        assert await lands(browser, token, EXAMPLE_PAYEES[0], units, holder.public_key)


@on_the_sandbox
async def test_an_approval_lands_and_lasts_no_longer_than_the_network_allows(browser):
    (holder,), inspector = await browser.client.new_payees(1), browser.inspector
    await browser.client.issue(holder.public_key, "10")
    holding = await inspector.holding(NETWORK, USD, holder.public_key, ME)
    assert (holding.allowance, holding.expires) == (0, None)
    assert (await inspector.holding(NETWORK, USD, ME, ME)).allowance is None
    approval = await approve(browser, USD, holder, 5 * ONE, days=9_000)
    assert 3_110_000 < approval.ledger - await browser.client.ledger() < 3_110_400
    holding = await inspector.holding(NETWORK, USD, holder.public_key, ME)
    assert holding.allowance == 5 * ONE and holding.expires > time.time() * 1000 + DAY
    (payee,) = await browser.client.new_payees(1)
    rows = [(payee.public_key, ONE, None), (muxed(payee), ONE, Paying.MUXED_FROM_ALLOWANCE)]
    await check(browser, USD, rows, holder.public_key)
    await approve(browser, USD, holder, 0)
    assert (await inspector.holding(NETWORK, USD, holder.public_key, ME)).allowance == 0


@on_the_sandbox
async def test_a_token_with_its_own_names_for_arguments_is_paid_by_position(browser):
    client = browser.client
    token, (holder, payee) = await deploy_token(client), await client.new_accounts(2)
    await check(browser, token, [(holder.public_key, 900, None), (muxed(payee), 1, Paying.MUXED_UNSUPPORTED)])
    await approve(browser, token, holder, 500, days=1)
    await check(browser, token, [(payee.public_key, 125, None)], holder.public_key)
    holding = await browser.inspector.holding(NETWORK, token, holder.public_key, ME)
    assert (holding.balance, holding.allowance, await client.units(payee.public_key, token)) == (
        775,
        375,
        125,
    )
    assert holding.expires > time.time() * 1000


@on_the_sandbox
async def test_a_long_list_is_read_in_batches_and_an_outage_blames_nobody(browser):
    asked = []
    browser.rewrite = lambda method, result: asked.append(method) or result
    sums = [(strkeys.encode("G", number.to_bytes(32)), 1) for number in range(5_000)]
    sums[::1_000] = [(to, 1) for to in EXAMPLE_PAYEES]
    found = await predicted(browser, USD, sums)
    assert found == [Paying.NO_ACCOUNT if number % 1_000 else None for number in range(5_000)]
    assert len(asked) < 85
    inspector = browser.inspector
    for method in ("getLedgerEntries", "simulateTransaction"):
        browser.rewrite = lambda name, result, method=method: None if name == method else result
        for question in (
            inspector.token(NETWORK, METER),
            inspector.holding(NETWORK, USD, ME, ME),
            inspector.receivers(NETWORK, USD, ME, ME, sums),
        ):
            with pytest.raises(Refused) as refusal:
                await question
            assert is_outage(reason_of(refusal.value))


@on_the_sandbox
async def test_the_operator_holds_plenty_of_usd(browser):
    assert (await browser.inspector.holding(NETWORK, USD, ME, ME)).balance == 100_000_000 * ONE

"""Approvals that allow for change, and authorization that only a sub-call asks for."""

import json
from unittest.mock import patch

from stellar_sdk import TransactionBuilder, scval, xdr

from soroban.real_host import ME, NETWORK, deploy_token, on_the_sandbox
from starwheel.model.actions import OpenChannels
from starwheel.model.reasons import Approving, Fault
from starwheel.soroban.transactions.nonce import nonce_of
from support.market import ONE, PARTIES, PAYMENT, SELLER, open_market, set_price
from support.sandbox import PASSPHRASE, USD, codes

UP_TO_TEN = f"{PAYMENT}up to 10 USD)"


def before_the_first_send(browser, act):
    """`act` gets the authorization entries that are about to go."""
    post = browser.post

    async def intercepting(url, body):
        if (request := json.loads(body))["method"] == "sendTransaction":
            browser.post = post
            envelope = TransactionBuilder.from_xdr(request["params"]["transaction"], PASSPHRASE)
            await act(envelope.transaction.operations[0].auth)
        return await post(url, body)

    browser.post = intercepting


@on_the_sandbox
async def test_a_bound_holds_to_the_unit_and_for_the_sum(browser):
    client = browser.client
    market = await open_market(client, 10)

    async def buy(function, *approved):
        order = browser.invoke(market, function, PARTIES, approved=approved, names={"usd": USD, "me": ME})
        return await browser.submitter.submit(order)

    assert (await buy("buy", f"usd.transfer_from(me, me, {SELLER}, up to 10 USD)")).status == "succeeded"
    over = await buy("buy", f"{PAYMENT}up to 9.9999999 USD)")
    assert str(over.cause).endswith("It asks for 10 USD, and the bound is 9.9999999 USD.")
    assert [each.text for each in over.asked] == [f"{PAYMENT}10.0000000 USD)"]
    twice = await buy("buy_two", UP_TO_TEN, f"{PAYMENT}up to 19 USD)")
    assert str(twice.cause).endswith("Its 2 such sub-calls ask for 20 USD together, and the bound is 19 USD.")
    assert (over.fee, twice.fee, await client.units(SELLER)) == (0, 0, 10 * ONE)

    first, second = (each.text for each in twice.asked)
    assert (await buy("buy_two", first)).status == "failed"
    assert (await buy("buy_two", first, second)).status == "succeeded"
    assert (await buy("buy_two", f"{PAYMENT}up to i128:{20 * ONE})")).status == "succeeded"
    assert await client.units(SELLER) == 50 * ONE


@on_the_sandbox
async def test_a_price_that_moves_before_the_ledger_is_planned_again_within_the_bound(browser):
    client = browser.client
    market, [trader] = await open_market(client, 9), await client.new_accounts(1)

    async def buy_while_it_moves_to(price):
        before_the_first_send(browser, lambda _: set_price(client, market, price, trader))
        order = browser.invoke(market, "buy", PARTIES, approved=(UP_TO_TEN,), daily_caps={USD: "100"})
        return await browser.submitter.submit(order)

    assert (await buy_while_it_moves_to(7)).status == "succeeded"
    assert (await browser.inspector.holding(NETWORK, USD, ME, ME)).spent_today == 7 * ONE
    with patch("starwheel.soroban.submission.builder.VALID_FOR_S", 15):  # It outlasts its signature.
        beyond = await buy_while_it_moves_to(11)
    assert (beyond.status, beyond.cause.because.code) == ("failed", Approving.OVER_BOUND)
    assert beyond.fee > 0
    assert beyond.asked[0].args[-1] == 11 * ONE
    assert (await browser.inspector.holding(NETWORK, USD, ME, ME)).spent_today == 7 * ONE
    assert await client.units(SELLER) == 7 * ONE


@on_the_sandbox
async def test_a_call_that_is_authorized_with_other_arguments_is_approved_once_for_every_deadline(browser):
    market = await open_market(browser.client, 1)

    def buy(deadline, *approved):
        return browser.invoke(market, "buy_until", PARTIES | {"deadline": deadline}, approved=approved)

    dry_run = await browser.inspector.dry_run(buy(5))
    root = dry_run.authorizations[0]
    assert (root.text, root.same_as) == (f"{market}.buy_until({SELLER}, u64:5)", [["seller"], ["deadline"]])
    assert dry_run.has_nonce
    assert (await browser.submitter.submit(buy(6, root.text, UP_TO_TEN))).cause.code is Fault.NOT_APPROVED
    for deadline in (6, 7):
        await browser.succeed(buy(deadline, root.text.replace("u64:5", "{{args.deadline}}"), UP_TO_TEN))


@on_the_sandbox
async def test_what_only_a_sub_call_asks_for_needs_approval_and_cannot_be_lifted(browser):
    client = browser.client
    market, [stranger] = await open_market(client, 3), await client.new_accounts(1)
    order = browser.invoke(market, "buy_unasked", PARTIES)
    assert not (await browser.inspector.dry_run(order)).has_nonce
    assert (await browser.submitter.submit(order)).cause.code is Fault.NOT_APPROVED
    lifted = []

    async def lift(auth):
        arguments = *map(scval.to_address, (ME, ME, SELLER)), scval.to_int128(3 * ONE)
        builder = await client.builder(stranger)
        envelope = await client.prepare(
            builder.append_invoke_contract_function_op(USD, "transfer_from", arguments), stranger
        )
        envelope.transaction.operations[0].auth, envelope.signatures = auth, []
        envelope.sign(stranger)
        lifted.append((codes((await client.land(envelope)).result_xdr), auth[0].credentials.type))

    before_the_first_send(browser, lift)
    outcome = await browser.succeed(browser.invoke(market, "buy_unasked", PARTIES, approved=(UP_TO_TEN,)))
    by_envelope = xdr.SorobanCredentialsType.SOROBAN_CREDENTIALS_SOURCE_ACCOUNT
    assert lifted == [("txFAILED INVOKE_HOST_FUNCTION_TRAPPED", by_envelope)]
    assert (outcome.done_elsewhere, await client.units(SELLER)) == (False, 3 * ONE)

    await browser.succeed(browser.order(OpenChannels(1)))
    await browser.succeed(browser.invoke(market, "buy_unasked", PARTIES, approved=(UP_TO_TEN,), channels=1))
    assert await client.units(SELLER) == 6 * ONE


@on_the_sandbox
async def test_the_nonce_goes_with_the_call_itself_also_if_a_sub_call_asks_first(browser):
    market, sent = await open_market(browser.client, 3), []

    async def note(auth):
        sent.extend(each.credentials.address and each.credentials.address.nonce.int64 for each in auth)

    before_the_first_send(browser, note)
    await browser.succeed(order := browser.invoke(market, "pay_then_ask", PARTIES, approved=(UP_TO_TEN,)))
    assert sent == [None, nonce_of(order)]


@on_the_sandbox
async def test_whole_tokens_do_not_depend_on_the_servers_word(browser):
    market, points = await open_market(browser.client, 0), await deploy_token(browser.client)
    await browser.client.invoke(market, "set_price", scval.to_int128(250))
    me = scval.to_address(ME)
    await browser.client.invoke(points, "approve", me, me, scval.to_int128(10**6), scval.to_uint32(0))

    async def objection(bound):
        entry = f"{PAYMENT}up to {bound})".replace(USD, points)
        order = browser.invoke(market, "buy", PARTIES | {"token": points}, approved=(entry,))
        refusal = (await browser.inspector.dry_run(order)).authorizations[1].refusal
        return refusal and (refusal.because.because or refusal.because).code

    assert await objection("2.50 PTS") is None
    assert await objection("2.49 PTS") is Approving.OVER_BOUND
    assert await objection("2.5 PTS") is Approving.DECIMALS_LEFT_OUT
    assert await objection("2.50 USD") is Approving.OTHER_SYMBOL

    def claim_more_decimals(method, result):
        if method == "simulateTransaction" and result["results"][0]["xdr"] == scval.to_uint32(2).to_xdr():
            result["results"][0]["xdr"] = scval.to_uint32(6).to_xdr()
        return result

    browser.rewrite = claim_more_decimals
    assert await objection("0.01 PTS") is Approving.DECIMALS_LEFT_OUT

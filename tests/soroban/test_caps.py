"""A key's daily caps, on the real host."""

import asyncio
from dataclasses import replace

from soroban.real_host import ME, NETWORK, deploy_token, on_the_sandbox
from starwheel.model.actions import OpenChannels
from starwheel.model.example_payees import EXAMPLE_PAYEES
from starwheel.model.reasons import Fault
from starwheel.soroban.submission.submitter import Submitter
from support.sandbox import USD

ONE = 10**7
PAYEE = EXAMPLE_PAYEES[0]
TEN = {USD: "10"}
# A sub-call from pysoroban passes authorization only if its name is too long for a small symbol.
SHOP = """
from pysoroban import Address, Symbol, contract, i128, public

@contract
class Shop:
    @public
    def pay(self, buyer: Address, token: Address, seller: Address, price: i128) -> None:
        buyer.require_auth()
        token.call_void(Symbol("transfer_from"), buyer, buyer, seller, price)
"""


def transfer(browser, units, token=USD, caps=TEN, **changes):
    return browser.invoke(
        token, "transfer", {"from": ME, "to": PAYEE, "amount": units}, daily_caps=caps, **changes
    )


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


def waits(browser, order):
    said = browser.progress.get(order.id)
    return bool(said and said.waits_for and said.waits_for.code is Fault.OVER_CAP)


async def held_back(browser, order):
    outcome = browser.submitter.submit(order)
    await until(lambda: waits(browser, order) or outcome.done())
    assert not outcome.done(), outcome.result()
    return outcome


async def spent(browser, token=USD):
    return (await browser.inspector.holding(NETWORK, token, ME, ME)).spent_today


@on_the_sandbox
async def test_calls_in_flight_share_the_cap_and_go_on_when_it_is_raised_or_the_day_ends(browser):
    await browser.succeed(browser.order(OpenChannels(5)))
    orders = [transfer(browser, 4 * ONE, channels=5) for _ in range(5)]
    outcomes = [browser.submitter.submit(order) for order in orders]

    async def settled(paid):
        await until(lambda: sum(each.done() for each in outcomes) >= paid)
        await until(
            lambda: all(each.done() or waits(browser, it) for each, it in zip(outcomes, orders, strict=True))
        )
        assert await browser.client.units(PAYEE) == paid * 4 * ONE

    await settled(2)
    assert await spent(browser) == 8 * ONE
    for order in orders:
        browser.submitter.amend(replace(order, daily_caps={USD: "12"}))
    await settled(3)
    browser.ahead_ms = 86_400_000
    await settled(5)
    assert await spent(browser) == 8 * ONE


@on_the_sandbox
async def test_no_function_and_no_sub_call_is_a_way_round(browser):
    last = await browser.client.ledger() + 1_000
    shop = await browser.client.deploy(SHOP)
    ways = [
        ("approve", {"from": ME, "spender": ME, "live_until_ledger": last}),
        ("transfer_from", {"spender": ME, "from": ME, "to": PAYEE}),
        ("burn", {"from": ME}),
        ("burn_from", {"spender": ME, "from": ME}),
    ]
    await browser.succeed(browser.invoke(USD, "approve", ways[0][1] | {"amount": 20 * ONE}))
    assert await spent(browser) == 20 * ONE  # Before it had a cap.
    for function, args in ways:
        order = browser.invoke(USD, function, args | {"amount": ONE + 1}, daily_caps={USD: "21"})
        outcome = await held_back(browser, order)
        browser.submitter.withdraw(order.id)
        assert (await outcome).status == "withdrawn"
    order = browser.invoke(shop, "pay", {"buyer": ME, "token": USD, "seller": PAYEE, "price": 2 * ONE})
    approved = tuple(each.text for each in (await browser.inspector.dry_run(order)).authorizations)
    outcome = await held_back(browser, order := replace(order, approved=approved, daily_caps={USD: "21"}))
    await browser.succeed(transfer(browser, ONE, caps={USD: "21"}))
    browser.submitter.amend(replace(order, daily_caps={}))
    assert (await outcome).status == "succeeded"
    assert (await spent(browser), await browser.client.units(PAYEE)) == (23 * ONE, 3 * ONE)


@on_the_sandbox
async def test_a_cap_is_in_the_tokens_own_decimals_and_what_cannot_be_counted_is_refused(browser):
    token = await deploy_token(browser.client, decimals=2)
    await browser.succeed(transfer(browser, 150, token, {token: "1.5"}))
    await held_back(browser, transfer(browser, 1, token, {token: "1.5"}))
    mute = await deploy_token(browser.client, decimals=99)
    for order, fault in (
        (browser.invoke(token, "give_all", {"owner": ME}, daily_caps={token: "9"}), Fault.CAP_CANNOT_COUNT),
        (transfer(browser, -5, token, {token: "9"}), Fault.CAP_CANNOT_COUNT),
        (transfer(browser, 1, mute, {mute: "9"}), Fault.CAP_WITHOUT_DECIMALS),
    ):
        outcome = await browser.submitter.submit(order)
        assert (outcome.status, outcome.cause.code, outcome.fee) == ("failed", fault, 0)


@on_the_sandbox
async def test_a_crash_forgets_nothing_and_a_call_that_was_never_sent_gives_its_room_back(browser):
    await browser.submitter.prepare(prepared := transfer(browser, 10 * ONE))
    assert await spent(browser) == 10 * ONE
    await browser.submitter.discard(prepared.id)
    await browser.succeed(transfer(browser, 3 * ONE))

    closing = []

    def crash_on_send(method, result):
        if method == "sendTransaction" and not closing:
            closing.append(browser.submitter.close())
        return result

    browser.rewrite = crash_on_send
    browser.submitter.submit(cut_off := transfer(browser, 4 * ONE))
    await until(lambda: closing)
    await closing[0]
    assert await spent(browser) == 7 * ONE
    browser.submitter = Submitter(*browser.ports)
    await browser.open()
    await browser.succeed(cut_off)
    await held_back(browser, transfer(browser, 3 * ONE + 1))
    await browser.succeed(transfer(browser, 3 * ONE))
    assert await spent(browser) == await browser.client.units(PAYEE) == 10 * ONE

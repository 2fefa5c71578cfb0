"""The submitter against the sandbox: real signatures, real authorization, real rent."""

import asyncio
import json
import time
from hashlib import sha256

import pysoroban
import pytest
from stellar_sdk import Keypair, SorobanDataBuilder, scval

from soroban.real_host import ME, NETWORK, Browser, browser_on, on_the_sandbox
from starwheel.errors import Refused
from starwheel.model.actions import CloseChannels, KeepAlive, OpenChannels
from starwheel.model.amount import STROOPS_PER_XLM as XLM
from starwheel.model.readings import Account
from starwheel.model.reasons import Fault
from support.sandbox import METER, NATIVE, skip_ledgers

# A sub-call from pysoroban passes authorization only if its name is too long for a small symbol.
SHOP = """
from pysoroban import Address, Bytes, Symbol, contract, deploy, error, i128, public, u32

@error
class ShopError:
    SoldOut = 10

@contract
class Shop:
    @public
    def buy(self, buyer: Address, till: Address, price: u32) -> u32:
        buyer.require_auth()
        return till.call_u32(Symbol("charge_buyer"), buyer, price)

    @public
    def charge_buyer(self, buyer: Address, price: u32) -> u32:
        buyer.require_auth()
        return price

    @public
    def pay(self, buyer: Address, token: Address, seller: Address, price: i128) -> None:
        buyer.require_auth()
        token.call_void(Symbol("transfer"), buyer, seller, price)

    @public
    def upgrade(self, wasm: Bytes) -> None:
        deploy.upgrade(wasm)
"""
UPGRADED = """
from pysoroban import contract, public, u32

@contract
class Shop:
    @public
    def version(self) -> u32:
        return u32(2)
"""


@on_the_sandbox
async def test_a_dry_run_changes_nothing_and_a_call_lands_once(browser):
    before = await browser.client.balance(ME)
    dry_run = await browser.inspector.dry_run(order := browser.snapshot(2**64 - 1))
    assert (dry_run.value, [each.own for each in dry_run.authorizations]) == (1, [True])
    assert await browser.client.count("m1", 2**64 - 1) == 0
    outcome = await browser.succeed(order)
    assert outcome.value == await browser.client.count("m1", 2**64 - 1) == 1
    assert dry_run.fee >= outcome.fee == before - await browser.client.balance(ME)
    assert await browser.inspector.account(NETWORK, ME) == Account(
        exists=True,
        balance=before - outcome.fee,
        spendable=before - outcome.fee - XLM * 3 // 2,  # With the reserve for its trustline.
        spent_today=outcome.fee,
    )


@on_the_sandbox
async def test_a_dry_run_says_about_what_is_charged_and_not_what_is_offered(browser):
    payee = Keypair.random().public_key
    await browser.inspector.fund(NETWORK, payee)
    transfer = browser.invoke(NATIVE, "transfer", {"from": ME, "to": payee, "amount": 1})
    for order in (transfer, browser.snapshot(1)):
        likely = (await browser.inspector.dry_run(order)).likely_fee
        assert 0.75 < likely / (await browser.succeed(order)).fee < 1.35


@on_the_sandbox
async def test_too_early_is_named_unless_the_contract_opens_at_the_due_time(browser):
    closed = browser.invoke(METER, "recalculate_tariff", {"rate": 7, "opens_at": 2**40})
    with pytest.raises(Refused, match="TooEarly"):
        await browser.inspector.dry_run(closed)
    outcome = await browser.submitter.submit(closed)
    assert (outcome.status, outcome.code, outcome.fee) == ("failed", 1, 0)

    opens_at = int(time.time()) + 2
    order = browser.invoke(
        METER, "recalculate_tariff", {"rate": 7, "opens_at": opens_at}, due=opens_at * 1000
    )
    await browser.submitter.prepare(order)
    assert (await browser.succeed(order)).value == 7


@on_the_sandbox
async def test_a_dry_run_waits_for_the_due_ledger_as_the_call_does(browser):
    opens_at = int(time.time()) + 2
    args = {"rate": 7, "opens-at": opens_at}
    order = browser.invoke(METER, "recalculate-tariff", args, due=opens_at * 1000)
    assert (await browser.inspector.dry_run(order)).value == 7
    assert (await browser.succeed(order)).value == 7


@on_the_sandbox
async def test_a_name_stands_for_its_address(browser):
    order = browser.invoke(NATIVE, "balance", {"id": "operator"}, names={"operator": ME})
    assert int((await browser.inspector.dry_run(order)).value) > 0


@on_the_sandbox
async def test_a_prepared_transfer_moves_the_exact_amount_once(browser):
    payee, amount = Keypair.random().public_key, 1_234_567_891
    assert not (await browser.inspector.account(NETWORK, payee)).exists
    await browser.inspector.fund(NETWORK, payee)
    before = await browser.client.balance(payee)
    args = {"from": ME, "to": payee, "amount": str(amount)}
    order = browser.invoke(NATIVE, "transfer", args, due=int(time.time() * 1000) + 500)
    await browser.submitter.prepare(order)
    methods = []
    browser.rewrite = lambda method, result: methods.append(method) or result
    outcome = await browser.succeed(order)
    assert methods[0] == "sendTransaction"
    assert outcome.sent_at >= order.due
    assert await browser.submitter.submit(order) == outcome
    assert await browser.client.balance(payee) == before + amount


@on_the_sandbox
async def test_sub_calls_need_approval_and_strangers_cannot_be_signed_for(browser):
    shop, till = await browser.client.deploy(SHOP), await browser.client.deploy(SHOP)
    stranger = (await browser.client.new_accounts(1))[0].public_key

    def buy(price, buyer=ME, **changes):
        return browser.invoke(shop, "buy", {"buyer": buyer, "till": till, "price": price}, **changes)

    _, charge = (await browser.inspector.dry_run(buy(5))).authorizations
    assert (charge.contract, charge.function, charge.args) == (till, "charge_buyer", [ME, 5])
    too_much = {"buyer": ME, "token": NATIVE, "seller": stranger, "price": str(10**18)}
    for order, cause in [
        (buy(5), "not approved"),
        (buy(6, approved=(charge.text,)), "not approved"),
        (buy(5, buyer=stranger), f"needs the signature of {stranger}"),
        # The shop's own error 10 is SoldOut.
        (
            browser.invoke(shop, "pay", too_much),
            f"A sub-call to {NATIVE} refused with error 10: BalanceError",
        ),
    ]:
        assert cause in str((await browser.submitter.submit(order)).cause)
    unpaid = await browser.submitter.submit(browser.invoke(shop, "pay", too_much))
    assert unpaid.cause.code is Fault.SUB_CALL_REFUSED_BY_NAME
    assert (await browser.succeed(buy(5, approved=(charge.text,)))).value == 5


@on_the_sandbox
async def test_an_upgrade_brings_a_new_spec(browser):
    shop = await browser.client.deploy(SHOP)
    assert "no function" in str((await browser.submitter.submit(browser.invoke(shop, "version"))).cause)
    upload = (await browser.client.builder()).append_upload_contract_wasm_op(
        wasm := pysoroban.compile_source(UPGRADED).wasm
    )
    await browser.client.run(upload)
    await browser.succeed(browser.invoke(shop, "upgrade", {"wasm": sha256(wasm).hexdigest()}))
    assert (await browser.succeed(browser.invoke(shop, "version"))).value == 2
    assert "version" in json.dumps(await browser.inspector.describe(NETWORK, shop))


@on_the_sandbox
async def test_channels_open_carry_calls_are_found_again_and_close(browser):
    before = await browser.client.balance(ME)
    outcomes = [await browser.succeed(browser.order(OpenChannels(21)))]
    outcomes += await asyncio.gather(
        *(browser.succeed(browser.snapshot(at, channels=21)) for at in range(42))
    )
    assert [outcome.value for outcome in outcomes] == [21] + [1] * 42

    fresh = Browser(browser.sandbox)
    await fresh.open()
    pool = await fresh.inspector.channels(NETWORK, ME)
    assert [await fresh.client.balance(address) for address in pool.addresses] == [XLM] * 21
    outcomes.append(await fresh.succeed(fresh.order(CloseChannels())))
    assert outcomes[-1].value == len((await fresh.inspector.channels(NETWORK, ME)).addresses) == 0
    assert await fresh.client.balance(ME) == before - sum(outcome.fee for outcome in outcomes)


@on_the_sandbox
async def test_keep_alive_extends_only_below_its_threshold(browser):
    async def keep_alive(contract, **days):
        return await browser.submitter.submit(browser.order(KeepAlive(contract, days)))

    def summary(outcome):
        return outcome.status, outcome.fee > 0, outcome.value["extended"], outcome.value["days_left"]

    assert summary(await keep_alive(METER, threshold_days=1)) == ("succeeded", False, False, 120)
    for contract in (METER, NATIVE):
        days = {"threshold_days": 130, "extend_to_days": 150}
        assert summary(await keep_alive(contract, **days)) == ("succeeded", True, True, 150)
        assert summary(await keep_alive(contract, **days)) == ("succeeded", False, False, 150)
    assert "days at most" in str((await keep_alive(METER, extend_to_days=1_000)).cause)
    yearly = await browser.succeed(browser.order(KeepAlive(METER, gap_days=366)))
    assert summary(yearly) == ("succeeded", True, True, 180)


def test_keep_alive_foresees_what_an_extension_and_a_restore_will_cost(tmp_path):
    daily = KeepAlive(METER, gap_days=1)

    async def after(days):
        skip_ledgers(tmp_path, days * 17_280)
        async with browser_on(tmp_path) as browser:
            return await browser.succeed(browser.order(daily))

    async def run():
        async with browser_on(tmp_path) as browser:
            idle = await browser.inspector.dry_run(browser.order(daily))
        extension, restore = await after(107), await after(31)
        assert (idle.fee, extension.value["restored"], restore.value["restored"]) == (0, False, True)
        assert extension.fee <= idle.value["extension_fee"] <= 1.2 * extension.fee
        assert restore.fee <= idle.value["restore_fee"] <= 1.2 * restore.fee

    asyncio.run(run())


@pytest.mark.parametrize("way", ["by the call", "by a preamble", "by keep-alive"])
def test_an_archived_contract_is_restored(tmp_path, way):
    async def run():
        async with browser_on(tmp_path):
            pass
        skip_ledgers(tmp_path, 2_100_000)
        async with browser_on(tmp_path) as browser:
            assert (await browser.inspector.dry_run(browser.snapshot(1))).restores
            if way == "by keep-alive":
                longer = KeepAlive(METER, {"threshold_days": 130, "extend_to_days": 150})
                assert (await browser.succeed(browser.order(longer))).value["extended"]
                assert not (await browser.inspector.dry_run(browser.snapshot(1))).restores
            if way == "by a preamble":
                browser.rewrite = await preamble_once(browser)
            sequence = (await browser.client.server.load_account(ME)).sequence
            assert (await browser.succeed(browser.snapshot(1))).value == 1
            used = (await browser.client.server.load_account(ME)).sequence - sequence
            assert used == (2 if way == "by a preamble" else 1)

    asyncio.run(run())


async def preamble_once(browser):
    """Answer the next simulation as servers did before a call could restore entries itself."""
    call = (await browser.client.builder()).append_invoke_contract_function_op(
        METER, "count", [scval.to_symbol("m1"), scval.to_uint64(1)]
    )
    archived = (await browser.client.prepare(call)).transaction.soroban_data.resources.footprint.read_write
    restore = (await browser.client.builder()).append_restore_footprint_op()
    restore.set_soroban_data(SorobanDataBuilder().set_read_write(archived).build())
    data = (await browser.client.prepare(restore)).transaction.soroban_data
    pending = [{"restorePreamble": {"transactionData": data.to_xdr()}}]
    return lambda method, result: (
        result | pending.pop() if method == "simulateTransaction" and pending else result
    )


@on_the_sandbox
async def test_a_surge_is_met_by_the_first_transaction(browser):
    def note_sends(method, result):
        if method == "sendTransaction":
            sends.append(result["status"])
        return result

    browser.rewrite = note_sends
    for price, expected in ((5_000, ["PENDING"]), (900_000, ["ERROR", "PENDING"])):
        browser.sandbox.surge(price)
        sends = []
        await browser.succeed(browser.snapshot(price))
        assert (sends, await browser.client.count("m1", price)) == (expected, 1)

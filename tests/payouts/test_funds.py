"""How long a key's tokens and lumens last, at what its jobs are to spend."""

import pytest

from starwheel import Refused
from starwheel.api.queries import CheckLoad, GetFunds
from starwheel.model.readings import Holding
from starwheel.model.reasons import Fault, Forecast
from starwheel.model.settings import Payer
from starwheel.model.tokens import Token, contract_of_asset
from starwheel.model.trigger import Trigger
from starwheel.ui.model.funds import in_brief, token_figures
from support.treasury import FEE, PAYDAY, USD, Treasury, address, people
from support.world import DAY, HOUR, MINUTE, OPERATOR, START, virtual

XLM = 10_000_000


async def transfer(world, units, schedule="every 1d", contract="usd", name="Rent", **fields):
    if not world.page:
        await world.load()
    call = {"contract": contract, "function": "transfer"}
    args = {"from": OPERATOR, "to": address(0), "amount": units}
    job = {"name": name, "schedule": schedule, "start": START + DAY, "args": args}
    await world.command("create", job=job | call | fields)
    await world.run(MINUTE)


async def funds_of(world):
    return await world.send(GetFunds(Payer()))


@pytest.mark.parametrize(
    ("balance", "fields", "day"),
    [
        (99, {}, 1),
        (100, {}, 2),
        (699, {}, 7),
        (700, {}, 8),
        (36_700, {}, None),
        (300, {"max_runs": 3}, None),
        (299, {"max_runs": 3}, 3),
        (300, {"end": START + 3 * DAY}, None),
    ],
)
@virtual
async def test_a_token_runs_out_at_the_first_run_that_it_does_not_cover(balance, fields, day):
    world = Treasury()
    world.balances[OPERATOR] = balance
    await transfer(world, 100, **fields)
    [runway] = (await funds_of(world)).tokens
    assert (runway.token, runway.holding.balance) == (USD, balance)
    assert runway.runs_out_at == (day and START + day * DAY)
    is_low = day is not None and day <= 7
    assert str(runway.trouble or "") == is_low * "The key “operator” is running low on USD on sandbox."


@virtual
async def test_jobs_share_a_balance_and_a_paused_one_takes_nothing():
    world = Treasury()
    world.balances[OPERATOR] = 4_000
    await transfer(world, 100)
    await world.payout(people(3))  # 3,000 on the tenth day, which the rent just leaves.
    assert (await funds_of(world)).tokens[0].runs_out_at == PAYDAY + DAY
    await world.command("act", action="pause", ids=[1])
    assert (await funds_of(world)).tokens[0].runs_out_at == PAYDAY + 30 * DAY


@pytest.mark.parametrize(
    ("allowance", "month"), [((6_000, None), 2), ((10**9, PAYDAY + DAY), 1), ((10**9, None), 3)]
)
@virtual
async def test_a_treasury_lasts_until_its_allowance_is_spent_or_expires_or_it_is_empty(allowance, month):
    world, treasury = Treasury(), address(99)
    world.balances[treasury], world.allowance = 9_000, allowance
    await world.payout(people(3), **{"from": treasury})
    await world.run(MINUTE)
    funds = await funds_of(world)
    assert [(each.holder, each.runs_out_at) for each in funds.tokens] == [
        (treasury, PAYDAY + month * 30 * DAY)
    ]
    [(symbol, figure)] = token_figures(funds, "UTC")
    assert symbol == "USD" and "allowed by" in figure and "That account holds 90 USD." in figure


@virtual
async def test_a_payout_that_waits_for_funds_is_still_owed_and_is_not_told_of_twice():
    world = Treasury()
    world.balances[OPERATOR] = 2_999
    await world.payout(people(3))
    await world.until(PAYDAY + HOUR)
    [runway] = (await funds_of(world)).tokens
    assert (runway.runs_out_at, runway.trouble) == (world.now(), None)


@virtual
async def test_lumens_that_jobs_transfer_count_against_the_key():
    world = Treasury()
    page = await world.load()
    lumen = Token(contract_of_asset("native", page.state.settings.passphrase("sandbox")), "XLM", 7)

    async def token(*_):
        return lumen

    world.outside.token, world.balances[OPERATOR] = token, 10_000 * XLM
    await transfer(world, 6_000 * XLM, "every 30d", lumen.contract)
    await world.run(DAY)
    world.lumens = world.balances[OPERATOR]
    funds = await funds_of(world)
    assert (funds.fee, funds.tokens) == (FEE, [])
    assert in_brief("sandbox", funds, "UTC").startswith("4,000 XLM on sandbox, runs short on ")
    assert funds.lumens.runs_out_at == START + 31 * DAY
    assert funds.trouble.code is Forecast.LOW_FUNDS
    assert funds.advice == Forecast.RUNS_OUT(left="4,000 XLM", at=START + 31 * DAY)


@virtual
async def test_a_payouts_fees_and_load_scale_with_its_list():
    world = Treasury()
    world.untrusting = {address(0)}
    await world.payout(people(3))
    await world.until(PAYDAY + HOUR)
    await world.relist(people(40))
    assert (await funds_of(world)).fee == 40 * FEE
    same_time = Trigger("every 30d", start=PAYDAY)
    assert (await world.send(CheckLoad(same_time, Payer()))).data["calls"] == 41
    assert (await world.send(CheckLoad(same_time, Payer(), 1, calls=25))).data["calls"] == 25
    assert await world.send(CheckLoad(same_time, Payer(), 1)) is None


@virtual
async def test_one_token_that_will_not_answer_does_not_hide_the_keys_lumens():
    world = Treasury()
    await transfer(world, 100)

    async def refuse(*_) -> Holding:
        raise Refused(Fault.CONTRACT_REFUSED(number=1))

    world.outside.holding = refuse
    funds = await funds_of(world)
    assert funds.account.exists and [each.code for each, _ in funds.troubles] == [Forecast.UNREAD]

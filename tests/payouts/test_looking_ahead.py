"""A payout is checked on saving, on demand and a day before."""

import pytest

from starwheel.api.queries import CheckPayout
from starwheel.model.reasons import Paying
from support.treasury import FEE, PAYDAY, USD, Treasury, address, people
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, START, virtual


def alerts(world):
    return [
        (round((at + START - PAYDAY) / HOUR), title, body) for at, title, body in world.outside.notifications
    ]


@virtual
async def test_trouble_shows_on_saving_and_is_one_alert_a_day_before():
    world = Treasury()
    world.untrusting = {address(1), address(2)}
    await world.payout(people(5))
    await world.run(SECOND)
    assert world.job(1).forewarning.find(Paying.CANNOT_RECEIVE).data == {"count": 2}
    await world.until(PAYDAY - 12 * HOUR)
    await world.load()
    await world.until(PAYDAY - MINUTE)
    [(hours, title, body)] = alerts(world)
    assert (hours, title) == (-24, "Starwheel: a payout is in danger")
    assert "2 payees cannot receive it. The account has no trustline for USD." in body


@virtual
async def test_trouble_that_comes_on_the_last_day_is_told_and_its_end_clears_the_warning():
    world = Treasury()
    await world.payout(people(5))
    await world.until(PAYDAY - 5 * HOUR - MINUTE)
    world.balances[OPERATOR] = 1
    await world.run(10 * MINUTE)
    assert [hours for hours, *_ in alerts(world)] == [-5]
    world.balances[OPERATOR] = 10**6
    found = await world.send(CheckPayout(world.job(1).definition, 1))
    assert (found.token, found.total, found.fees, found.shortage) == (USD, 5_000, 5 * FEE, None)
    assert world.job(1).forewarning is None


@virtual
async def test_what_else_is_due_by_then_counts_against_the_balance():
    world = Treasury()
    world.balances[OPERATOR] = 14_999
    await world.payout(people(5))
    transfer = {"from": "operator", "to": address(7), "amount": "1000"}
    await world.create("every 1d", contract="usd", function="transfer", args=transfer, start=START + DAY)
    await world.run(SECOND)
    found = await world.send(CheckPayout(world.job(1).definition, 1))
    assert (found.others, found.shortage.code) == (10_000, Paying.FUNDS_SPOKEN_FOR)


@virtual
async def test_an_allowance_that_is_about_to_expire_is_told_two_weeks_before():
    world = Treasury()
    world.balances[address(99)], world.allowance = 10**6, (10**6, PAYDAY + 20 * DAY)
    await world.payout(people(5), **{"from": address(99)})
    await world.until(PAYDAY + 19 * DAY)
    [(hours, _, body)] = alerts(world)
    assert 6 * 24 <= hours <= 7 * 24 + 1 and "expires at about" in body


@pytest.mark.parametrize("action", ["pause", "delete"])
@virtual
async def test_an_outage_is_no_warning_and_a_stopped_payout_is_not_looked_at(action):
    world = Treasury()
    world.outside.reachable = False
    await world.payout(people(5))
    await world.run(HOUR)
    assert world.job(1).forewarning is None
    await world.act(action, 1)
    looks = world.looks
    await world.run(20 * DAY)
    assert (world.looks, alerts(world)) == (looks, [])


async def with_an_allowance_until(expires, balance=10**9, **fields):
    world = Treasury()
    world.balances[address(99)], world.allowance = balance, (10**9, expires)
    await world.payout(people(1), **{"from": address(99)}, **fields)
    return world


def told_of_expiry(world):
    return sum("expires" in body for *_, body in world.outside.notifications)


@pytest.mark.parametrize("schedule", ["every 1h", "every 6h"])
@virtual
async def test_a_frequent_payout_tells_once_that_its_allowance_ends(schedule):
    world = await with_an_allowance_until(PAYDAY + 15 * DAY, schedule=schedule)
    await world.until(PAYDAY + 4 * DAY)
    assert told_of_expiry(world) == 1


@virtual
async def test_funds_that_are_yet_to_come_do_not_hide_that_the_allowance_ends_first():
    world = await with_an_allowance_until(PAYDAY - DAY, balance=0)
    await world.run(HOUR)
    assert told_of_expiry(world) == 1


@pytest.mark.parametrize("mending", ["fund", "set_cap", "run_now"])
@virtual
async def test_a_warning_ends_soon_after_what_may_have_mended_it(mending):
    world, payer = Treasury(), {"key": "operator", "network": "sandbox"}
    world.lumens = 0
    await world.payout(people(2))
    await world.run(MINUTE)
    assert world.job(1).forewarning
    if mending == "fund":
        await world.command("fund", payer=payer)
    else:
        world.lumens = 10**9
        await (
            world.act("run_now", 1)
            if mending == "run_now"
            else world.command("set_cap", payer=payer, token="usd", amount="500")
        )
    await world.run(MINUTE)
    assert world.job(1).forewarning is None

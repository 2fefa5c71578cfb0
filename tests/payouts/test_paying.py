"""A payout's run: nobody or everybody that can be, whatever crashes and however the list is mended."""

import pytest

from starwheel import Refused
from starwheel.api.queries import GetHealth, ListUnpaid
from starwheel.model.ids import Due, RunId
from starwheel.model.reasons import Declared, Doubt, Paying, reason_of
from starwheel.scheduler.persistence import retention
from support.treasury import FEE, PAYDAY, USD, ServiceTreasury, Treasury, address, payee, people
from support.world import DAY, HOUR, MINUTE, OPERATOR, SECOND, virtual


async def after_payday(payees, **world_fields):
    world = Treasury()
    vars(world).update(world_fields)
    await world.payout(payees)
    await world.until(PAYDAY + HOUR)
    return world


@virtual
async def test_everyone_is_paid_in_whole_tokens_each_month():
    world = await after_payday([payee(0, "1250.50", reference="S-1"), payee(1, "80")])
    run, calls = await world.payday(), await world.payments()
    assert (run.state, run.tally.paid.token.shown(run.tally.paid.units)) == ("succeeded", "1,330.50 USD")
    assert [call.id.step for call in calls] == [f"{address(0)} S-1", address(1)]
    assert all(call.hash and call.fee == FEE for call in calls)
    await world.run(30 * DAY)
    assert (world.received(2), world.journal, world.faults) == ([250_100, 16_000], {}, [])


@pytest.mark.parametrize("how", ["untrusting", "refusing"])
@virtual
async def test_a_payee_who_cannot_receive_fails_alone_and_retry_pays_only_them(how):
    world = await after_payday(people(25), **{how: {address(3), address(20)}})
    run = await world.payday()
    assert run.state == "partial" and str(run.cause).startswith("Paid 23 of 25.")
    assert [call.position for call in await world.payments() if call.status == "failed"] == [3, 20]
    assert await world.send(ListUnpaid(run.id)) == [payee(3), payee(20)]
    getattr(world, how).clear()
    assert (await world.retry()).changed
    assert ((await world.payday()).state, world.received(25)) == ("succeeded", [1_000] * 25)


@virtual
async def test_one_bad_payee_never_pauses_the_payroll():
    world = await after_payday(people(3), refusing={address(0)})
    await world.run(125 * DAY)
    assert (world.job(1).state, world.received(3)) == ("active", [0, 5_000, 5_000])


@pytest.mark.parametrize("mend", ["fund", "edit"])
@virtual
async def test_an_extra_zero_pays_nobody_until_it_is_mended(mend):
    world = Treasury(beats=True)
    world.balances[OPERATOR] = 30_000
    await world.payout([payee(0, "100"), *people(25)[1:]])
    await world.until(PAYDAY + HOUR)
    assert world.sent == []
    assert str(await world.send(GetHealth())) == "It needs 340 USD, and GAAAAA…AWHF has 300 USD."
    assert "340 USD" in world.outside.notifications[-1][2]
    await world.load()
    if mend == "fund":
        world.balances[OPERATOR] += 4_000
    else:
        await world.run(SECOND)
        with pytest.raises(Refused) as refusal:
            await world.command("edit", id=1, fields={"payees": people(25)})
        assert reason_of(refusal.value).code is Doubt.PAYS_AT_ONCE
        await world.relist(people(25))
    await world.run(5 * MINUTE)
    assert ((await world.payday()).state, world.received(25)[1:]) == ("succeeded", [1_000] * 24)


@pytest.mark.parametrize(
    ("fields", "world_fields", "code"),
    [
        ({}, {"lumens": 25 * FEE - 1}, Paying.FEES_SHORT),
        ({"from": OPERATOR}, {"balances": {OPERATOR: 0}}, Paying.FUNDS_SHORT),
        (
            {"from": address(99)},
            {"balances": {address(99): 10**6}, "allowance": (24_999, None)},
            Paying.ALLOWANCE_SHORT,
        ),
    ],
)
@virtual
async def test_whatever_would_stop_it_halfway_keeps_it_from_starting(fields, world_fields, code):
    world = Treasury()
    vars(world).update(world_fields)
    await world.payout(people(25), **fields)
    await world.until(PAYDAY + HOUR)
    assert (world.job(1).obstacle.code, world.sent) == (code, [])


@virtual
async def test_with_from_it_spends_an_allowance():
    world = Treasury()
    world.balances[address(99)], world.allowance = 5_000, (1_000, None)
    await world.payout(people(1), **{"from": address(99)})
    await world.until(PAYDAY + HOUR)
    [call] = [order.operation for order in world.sent]
    args = {"spender": OPERATOR, "from": address(99), "to": address(0), "amount": 1_000}
    assert (call.contract, call.function, call.args) == (USD.contract, "transfer_from", args)


@virtual
async def test_two_payouts_at_once_do_not_both_count_on_the_same_funds():
    world = Treasury()
    world.balances[OPERATOR] = 15_000
    await world.payout(people(10))
    await world.payout(people(10), "Bonuses")
    await world.until(PAYDAY + HOUR)
    assert (world.received(10), (await world.payday(2)).state) == ([1_000] * 10, "running")


@virtual
async def test_two_payouts_at_once_do_not_both_count_on_the_same_daily_cap():
    world = Treasury()
    await world.payout(people(10))
    await world.payout(people(10), "Bonuses")
    await world.command("set_cap", payer={"key": "operator", "network": "sandbox"}, token="usd", amount="150")
    await world.until(PAYDAY + 10 * SECOND)
    assert world.job(2).obstacle.code is Paying.OVER_CAP


@pytest.mark.parametrize(("missed", "paid"), [("latest", 1), ("all", 2)])
@virtual
async def test_a_run_that_waits_past_the_next_time_follows_the_missed_policy(missed, paid):
    world = Treasury()
    world.outside.reachable = False
    await world.payout(people(2), schedule="every 1d", missed=missed)
    await world.until(PAYDAY + DAY + HOUR)
    world.outside.reachable = True
    await world.run(HOUR)
    assert world.received(2) == [paid * 1_000] * 2
    assert [state for _, state, _ in world.history()] == ["missed" if paid == 1 else "succeeded", "succeeded"]


@virtual
async def test_an_amount_with_too_many_decimals_pays_nobody():
    world = await after_payday([payee(0), payee(1, "0.001")])
    assert "Person 1: 0.001 has more decimals than USD" in str((await world.payday()).cause)
    assert world.sent == []
    with pytest.raises(Refused, match=r"Payee 1: 0\.001 has more decimals"):
        await world.payout([payee(1, "0.001")], "Known by now")


@virtual
async def test_the_token_and_its_issuer_are_refused_and_another_contract_is_asked_about():
    world, other = Treasury(), address(5, "C")
    for to, token, cause in [
        (USD.contract, "usd", "token's own contract"),
        (address(9), f"EUR:{address(9)}", "issuer"),
        (other, "usd", "This is a contract"),
    ]:
        with pytest.raises(Refused, match=cause):
            await world.payout([payee(0, to=to)], contract=token, approved=[USD.contract])
    await world.payout([payee(0, to=other)], approved=[other])
    await world.until(PAYDAY + HOUR)
    assert world.balances[other] == 1_000


@pytest.mark.parametrize("action", ["stop", "pause"])
@virtual
async def test_it_stops_between_payees_and_goes_on_with_the_rest(action):
    world = Treasury()
    await world.payout(people(25))
    await world.until(PAYDAY + 21 * SECOND)
    assert str(world.page.state.stages[1]) == "paid 8 of 25"
    assert await world.act(action, 1) == []
    await world.run(HOUR)
    run, calls = await world.payday(), await world.payments()
    assert (run.state, len(calls), sum(world.received(25))) == ("partial", 25, 8_000)
    assert str(run.cause).startswith("Paid 8 of 25.") and calls[-1].is_unreached
    assert all(call.outcome.cause for call in calls[8:])
    await (world.retry() if action == "stop" else world.act("resume", 1))
    await world.run(HOUR)
    assert ((await world.payday()).state, world.received(25)) == ("succeeded", [1_000] * 25)


@virtual
async def test_a_run_that_is_stopped_while_it_waits_does_not_start_again():
    world = await after_payday(people(2), lumens=0)
    await world.act("stop", 1)
    world.lumens = 10**9
    await world.run(HOUR)
    assert ((await world.payday()).state, world.sent) == ("missed", [])
    await world.retry()
    assert world.received(2) == [1_000] * 2


ADA, BO, CY = (payee(number, reference=f"S-{number}") for number in range(3))
ELSEWHERE = address(9)


@pytest.mark.parametrize(
    ("mended", "asks", "received"),
    [
        ([CY, BO, ADA | {"amount": "99"}], False, {2: 1_000}),
        ([ADA, BO, CY | {"amount": "7"}], False, {2: 700}),
        ([ADA, BO, CY | {"to": ELSEWHERE}], False, {9: 1_000}),
        ([ADA, BO, {"to": ELSEWHERE, "amount": "10"}], False, {9: 1_000}),
        ([ADA | {"reference": "typo"}, BO | {"to": ELSEWHERE}, CY], False, {2: 1_000}),
        ([row | {"reference": "February"} for row in (ADA, BO, CY)], False, {2: 1_000}),
        ([BO, CY], False, {2: 1_000}),
        ([ADA, BO], True, {}),
        ([ADA, BO, CY, payee(9)], True, {2: 1_000, 9: 1_000}),
        ([BO, CY, {"to": ELSEWHERE, "amount": "10"}], True, {2: 1_000, 9: 1_000}),
    ],
)
@virtual
async def test_no_mending_of_the_list_pays_anyone_twice(mended, asks, received):
    world = await after_payday([ADA, BO, CY], untrusting={address(2)})
    world.untrusting.clear()
    await world.relist(mended)
    report = await world.retry()
    assert (report.said.code is Doubt.LIST_CHANGED) == asks
    if asks:
        assert world.received(10) == [1_000] * 2 + [0] * 8
        await world.retry(confirmed=True)
    assert world.received(10) == [({0: 1_000, 1: 1_000} | received).get(number, 0) for number in range(10)]
    run = await world.payday()
    assert (run.state, run.tally.paid.paid, run.tally.paid.payees) == ("succeeded", *[2 + len(received)] * 2)


@pytest.mark.parametrize("commits", [False, True])
def test_a_crash_at_every_write_leaves_every_balance_exact(commits):
    crashed = []

    @virtual
    async def crash_at(write):
        world = Treasury()
        await world.payout(people(6))
        await world.until(PAYDAY - 1)
        world.crash_at_write = (world.writes + write, commits)
        await world.run(MINUTE)
        crashed.append(world.page.dead)
        world.crash_at_write = None
        await world.load()
        await world.run(HOUR)
        assert (world.received(6), (await world.payday()).state) == ([1_000] * 6, "succeeded"), write
        assert (world.journal, world.faults) == ({}, [])

    while not crashed or crashed[-1]:
        crash_at(len(crashed) + 1)
    assert len(crashed) > 8


def test_what_is_written_grows_in_line_with_the_payees():
    written = {}

    @virtual
    async def pay(count):
        world, written[count] = Treasury(), 0
        await world.payout(people(count))
        apply = world.page.storage.apply

        def counting(changes):
            written[count] += sum(len(change.text or "") for change in changes)
            apply(changes)

        world.page.storage.apply = counting
        await world.until(PAYDAY + DAY)
        assert world.received(count) == [1_000] * count

    pay(100)
    pay(1_000)
    assert written[1_000] < 10.5 * written[100]


@virtual
async def test_no_payout_is_ever_dropped_from_the_history(monkeypatch):
    monkeypatch.setattr(retention, "KEPT", dict.fromkeys(retention.KEPT, 2))
    world = Treasury()
    await world.payout(people(2), schedule="every 1h")
    await world.until(PAYDAY + 10 * HOUR - 1)
    world.untrusting.add(address(0))
    await world.run(10 * HOUR)
    assert (len(world.tables["runs"]), len(world.tables["calls"])) == (20, 40)


@virtual
async def test_a_declared_payout_shows_only_the_rows_that_differ():
    world = ServiceTreasury()
    job = {"name": "Payroll", "kind": "payout", "contract": "usd", "schedule": "every 30d", "start": PAYDAY}
    world.jobs = [job | {"payees": people(25)}]
    await world.load()
    assert await world.apply([job | {"payees": [payee(0, "11"), *people(25)[1:]]}]) == [Declared.CHANGED]
    assert world.differences[0].fields == {"payees": [[payee(0)], [payee(0, "11")]]}
    await world.until(PAYDAY + HOUR)
    assert await world.send(ListUnpaid(RunId(1, Due(PAYDAY)))) == []
    assert world.received(2) == [1_100, 1_000]

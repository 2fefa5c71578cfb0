"""Late is not lost: a call outlasts every passing cause, says what it waits for, and goes on by itself."""

import asyncio
from dataclasses import replace
from itertools import groupby

import pytest

from soroban.orders import call_id, tariff
from soroban.rig import rigged
from starwheel.model.call import Outcome
from starwheel.model.reasons import Fault
from support import model_xdr as wire
from support.model_network import XLM, Faults

HOUR_S = 3_600


def waits(rig, at=1):
    """The codes that a call has said it waits for, without repeats."""
    said = (each.waits_for for each in rig.progress if each.id == call_id(f"run-{at}"))
    return [code for code, _ in groupby(cause and cause.code for cause in said)]


def setting(part, name, broken, mended):
    def switch(rig, on):
        setattr(getattr(rig, part), name, broken if on else mended)

    return switch


def balance(stroops):
    return lambda rig, on: rig.network.create_account(rig.address, stroops if on else 100 * XLM)


def answering(method, result):
    return lambda rig, on: rig.answer(method, result) if on else rig.heal()


def refusal(code):
    return {"status": "ERROR", "errorResultXdr": wire.refusal(code), "latestLedger": 0}


CAUSES = {
    Fault.RPC_SILENT: setting("network", "offline", True, False),
    Fault.RPC_CANNOT_SIMULATE: answering("simulateTransaction", {"error": "busy", "latestLedger": 0}),
    Fault.JOURNAL_UNWRITABLE: setting("storage", "failing", True, False),
    Fault.KEY_UNAVAILABLE: setting("keys", "locked", True, False),
    Fault.FEE_OVER_FUNDS: balance(XLM),
}
CAUSES_AFTER_SIGNING = {
    Fault.RPC_UNREADABLE_ANSWER: answering("sendTransaction", {}),
    Fault.NEVER_TAKEN: setting("network", "faults", Faults(left_out=1), Faults()),
    Fault.CANNOT_PAY: answering("sendTransaction", refusal("txINSUFFICIENT_BALANCE")),
}


@pytest.mark.parametrize("fault", CAUSES | CAUSES_AFTER_SIGNING, ids=lambda fault: fault.name)
@rigged
async def test_calls_say_one_cause_for_as_long_as_it_lasts_and_then_land_once(rig, fault):
    switch = (CAUSES | CAUSES_AFTER_SIGNING)[fault]
    switch(rig, True)
    running = [rig.submitter.submit(rig.order(at, max_fee=100_000)) for at in range(3)]
    await asyncio.sleep(HOUR_S)
    assert [waits(rig, at)[-1] for at in range(3)] == [fault] * 3
    switch(rig, False)
    outcomes = await asyncio.wait_for(asyncio.gather(*running), 300)
    for at, outcome in enumerate(outcomes):
        assert (outcome.status, rig.count(at)) == ("succeeded", 1)
        assert waits(rig, at)[-2:] == [fault, None]
    assert waits(rig, 0) == [None, fault, None]
    assert max(sent.fee for sent in rig.envelopes()) <= 100_000


@rigged
async def test_an_outage_of_sends_does_not_raise_the_bid(rig):
    rig.answer("sendTransaction", {})
    rig.submitter.submit(rig.order())
    await asyncio.sleep(600)
    assert len(rig.envelopes()) > 5
    assert {sent.bid for sent in rig.envelopes()} == {10_000}


@rigged
async def test_a_missing_account_is_waited_for(rig):
    running = rig.submitter.submit(rig.order(address=(absent := rig.keys.add(b"absent"))))
    await asyncio.sleep(HOUR_S)
    rig.network.create_account(absent)
    assert (await running).status == "succeeded"
    assert waits(rig) == [None, Fault.NO_ACCOUNT, None]


@rigged
async def test_a_call_that_may_be_out_waits_for_the_server_and_so_do_those_behind_it(rig):
    running = [rig.submitter.submit(rig.order(at)) for at in (1, 2)]
    await rig.until_sent()
    rig.network.offline = True
    await asyncio.sleep(HOUR_S)
    assert waits(rig, 1) == waits(rig, 2) == [None, Fault.RPC_SILENT]
    rig.network.offline = False
    await asyncio.gather(*running)
    assert (rig.count(1), rig.count(2), waits(rig, 1)[-1]) == (1, 1, None)


@rigged
async def test_a_black_hole_is_named_long_before_a_request_times_out(rig):
    rig.network.latency_s = 30
    rig.submitter.submit(rig.order())
    await asyncio.sleep(7)
    assert waits(rig) == [None, Fault.RPC_SILENT]


@pytest.mark.parametrize("method", ["simulateTransaction", "sendTransaction", "getTransaction"])
@rigged
async def test_one_hiccup_is_not_waiting(rig, method):
    hiccups = [{}]
    rig.network.intercept = lambda asked, _: hiccups.pop() if hiccups and asked == method else None
    assert (await rig.submitter.submit(rig.order())).status == "succeeded"
    assert (hiccups, waits(rig)) == ([], [None])


@pytest.mark.parametrize(
    ("limit", "fault"), [("max_fee", Fault.FEE_OVER_CEILING), ("daily_budget", Fault.FEE_OVER_BUDGET)]
)
@rigged
async def test_a_call_over_its_limit_lets_others_pass_and_goes_once_amended(rig, limit, fault):
    order = rig.order()
    running = rig.submitter.submit(replace(order, **{limit: 1_000}))
    await asyncio.sleep(HOUR_S)
    assert (await asyncio.wait_for(rig.submitter.submit(rig.order(2)), 7)).status == "succeeded"
    rig.submitter.amend(order)
    await asyncio.wait_for(rig.until_sent(2), 1)
    assert (await running).status == "succeeded"
    assert (waits(rig, 1), waits(rig, 2)) == ([None, fault, None], [None])


@rigged
async def test_a_call_that_the_server_alone_cannot_simulate_lets_others_pass(rig):
    def intercept(method, params):
        if method != "simulateTransaction":
            return None
        _, (_, at) = wire.read_envelope(params["transaction"], rig.network.passphrase).call
        return {"error": "too large", "latestLedger": 0} if at == 1 else None

    rig.network.intercept = intercept
    rig.submitter.submit(rig.order(1))
    assert (await asyncio.wait_for(rig.submitter.submit(rig.order(2)), 60)).status == "succeeded"
    assert waits(rig, 1) == [None, Fault.RPC_CANNOT_SIMULATE]


@rigged
async def test_a_thousand_waiting_calls_ask_no_more_than_one(rig):
    for at in range(1_000):
        rig.submitter.submit(rig.order(at, daily_budget=1))
    await asyncio.sleep(HOUR_S)
    rig.network.requests.clear()
    await asyncio.sleep(HOUR_S)
    assert 0 < rig.network.requests["simulateTransaction"] <= HOUR_S / 30
    assert waits(rig, 999) == [None, Fault.FEE_OVER_BUDGET]


@rigged
async def test_calls_that_wait_for_funds_follow_the_first_without_delay(rig):
    rig.network.create_account(rig.address, XLM)
    running = asyncio.gather(*(rig.submitter.submit(rig.order(at)) for at in range(20)))
    await asyncio.sleep(HOUR_S)
    rig.network.create_account(rig.address)
    await asyncio.wait_for(running, 30 + 21 * 5)


@rigged
async def test_a_reloaded_call_takes_the_limits_that_it_is_submitted_with(rig):
    rig.network.lowest_bid = 200
    rig.submitter.submit(order := rig.order(max_fee=50_100))
    await rig.until_sent()
    await rig.crash()
    outcome = await asyncio.wait_for(rig.submitter.submit(replace(order, max_fee=XLM)), 200)
    assert outcome.status == "succeeded"


@rigged
async def test_stale_at_does_not_void_a_prepared_envelope(rig):
    await rig.submitter.prepare(order := rig.order(in_s=3))
    await rig.submitter.submit(replace(order, stale_at=order.due + 60_000))
    assert (rig.network.requests["simulateTransaction"], rig.count()) == (1, 1)


@pytest.mark.parametrize("fault", CAUSES, ids=lambda fault: fault.name)
@rigged
async def test_a_stale_call_waits_out_its_cause_sends_nothing_and_can_be_made_again(rig, fault):
    CAUSES[fault](rig, True)
    running = rig.submitter.submit(order := rig.order())
    await asyncio.sleep(100)
    rig.submitter.amend(replace(order, stale_at=order.due + 200_000))
    await asyncio.sleep(HOUR_S)
    assert not running.done()
    CAUSES[fault](rig, False)
    outcome = await running
    assert (outcome.status, outcome.cause.code) == ("withdrawn", Fault.TOO_LATE)
    assert (outcome.cause.because.code, outcome.sent_at, rig.network.sends) == (fault, None, [])
    assert waits(rig) == [None, fault]
    rig.submitter.acknowledge(order.id)
    assert ((await rig.submitter.submit(order)).status, rig.count()) == ("succeeded", 1)


@pytest.mark.parametrize(("left_out", "status"), [(0, "succeeded"), (1, "withdrawn")])
@rigged
async def test_a_stale_call_whose_transaction_is_out_ends_as_that_did(rig, left_out, status):
    rig.network.faults = Faults(left_out=left_out)
    running = rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    rig.network.offline = True
    await asyncio.sleep(100)
    rig.submitter.amend(replace(order, stale_at=order.due))
    rig.network.offline = False
    assert ((await running).status, rig.count(), len(rig.envelopes())) == (status, 1 - left_out, 1)


@rigged
async def test_a_call_stays_stale_over_a_reload(rig):
    outcome = await rig.submitter.submit(rig.order(stale_at=int(rig.clock())))
    assert (outcome, rig.network.sends) == (Outcome("withdrawn", cause=Fault.TOO_LATE()), [])


@pytest.mark.parametrize("fault", CAUSES, ids=lambda fault: fault.name)
@rigged
async def test_start_by_ends_waiting_calls_on_time(rig, fault):
    CAUSES[fault](rig, True)
    rig.submitter.submit(rig.order(2))
    outcome = await asyncio.wait_for(
        rig.submitter.submit(rig.order(start_by=int(rig.clock()) + 200_000)), 201
    )
    assert (outcome.status, outcome.cause.code) == ("withdrawn", Fault.TOO_LATE)
    assert outcome.cause.because.code is fault


@rigged
async def test_an_acknowledged_id_is_a_fresh_call_after_a_withdrawal_or_a_failure(rig):
    running = rig.submitter.submit(order := rig.order(max_fee=1))
    await asyncio.sleep(100)
    rig.submitter.withdraw(order.id)
    assert (await running).status == "withdrawn"
    rig.submitter.acknowledge(order.id)
    assert (await rig.submitter.submit(rig.order(operation=tariff(7, 2**40)))).status == "failed"
    rig.submitter.acknowledge(order.id)
    assert ((await rig.submitter.submit(rig.order())).status, rig.count()) == ("succeeded", 1)

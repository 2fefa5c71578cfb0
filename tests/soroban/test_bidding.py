"""Surge prices, resources that grow, and a key without weight."""

import asyncio

import pytest
from stellar_sdk import xdr

from soroban.rig import rigged
from starwheel.model.reasons import Fault
from support import model_xdr as wire
from support.model_network import REFUND, RESOURCE_FEE, XLM


@pytest.mark.parametrize("channels", [0, 2])
@pytest.mark.parametrize("price", [101, 5_000, 10_001, 1_000_000])
@rigged
async def test_a_surge_costs_no_ledger_and_only_its_price(rig, price, channels):
    if channels:
        await rig.open_channels(channels)
    rig.network.lowest_bid, began, earlier = price, rig.network.ledger, len(rig.envelopes())
    outcome = await rig.submitter.submit(rig.order(channels=channels))
    assert (outcome.status, outcome.ledger - began, rig.count()) == ("succeeded", 1, 1)
    assert outcome.fee - RESOURCE_FEE + REFUND == price * (1 + (channels > 0 or price > 10_000))
    assert len({sent.inner_hash for sent in rig.envelopes()[earlier:]}) == 1


@rigged
async def test_an_envelope_that_lands_after_it_was_outbid_is_found_also_after_a_crash(rig):
    def refuse_but_keep(method, params):
        if method != "sendTransaction":
            return None
        if len(rig.network.sends) == 1:
            rig.network.answer(method, params)
            refusal = wire.refusal("txINSUFFICIENT_FEE", RESOURCE_FEE + 20_000)
            return {"status": "ERROR", "errorResultXdr": refusal, "latestLedger": rig.network.ledger}
        return None

    rig.network.intercept, rig.network.needs_auth = refuse_but_keep, False
    rig.submitter.submit(order := rig.order())
    await rig.until_sent(2)
    await rig.crash()
    outcome = await rig.submitter.submit(order)
    assert (outcome.status, outcome.hash, rig.count()) == ("succeeded", rig.envelopes()[0].hash, 1)


@rigged
async def test_a_price_over_the_ceiling_is_named_at_once_and_paid_when_that_is_raised(rig):
    rig.network.lowest_bid = 2 * XLM
    running = rig.submitter.submit(rig.order())
    await asyncio.sleep(2)
    assert rig.progress[-1].waits_for == Fault.OUTBID(fee=2 * XLM + RESOURCE_FEE)
    rig.submitter.amend(rig.order(max_fee=5 * XLM))
    assert (await asyncio.wait_for(running, 120)).status == "succeeded"


@rigged
async def test_a_key_without_weight_is_named_at_once_and_gets_no_second_transaction(rig):
    rig.answer(
        "sendTransaction",
        {"status": "ERROR", "errorResultXdr": wire.refusal("opBAD_AUTH"), "latestLedger": 1},
    )
    running = rig.submitter.submit(rig.order())
    await asyncio.sleep(2)
    assert "lacks the weight" in rig.stages()[-1]
    outcome = await asyncio.wait_for(running, 75)
    assert (outcome.cause, len(rig.envelopes())) == (Fault.SIGNATURE_TOO_WEAK(result="opBAD_AUTH"), 1)


@rigged
async def test_each_overrun_gets_more_headroom(rig):
    def overrun(method, params):
        if method == "simulateTransaction":
            leeways.append(params["resourceConfig"]["instructionLeeway"])
        if method == "getTransaction" and len(leeways) < 3 and rig.network.counts["m", 1] == 0:
            code = xdr.InvokeHostFunctionResultCode.INVOKE_HOST_FUNCTION_RESOURCE_LIMIT_EXCEEDED
            reply = rig.network.answer(method, params)["result"]
            return reply | {"resultXdr": wire.result(100, code)} if reply["status"] == "FAILED" else None
        rig.network.faults.stale_simulation = len(leeways) < 3
        return None

    leeways, rig.network.intercept = [], overrun
    assert (await rig.submitter.submit(rig.order())).status == "succeeded"
    assert leeways == [3_000_000, 12_000_000, 48_000_000]
    assert [sent.resource_fee for sent in rig.envelopes()] == [50_000, 75_000, 112_500]


@rigged
async def test_a_price_that_fits_only_without_a_fee_bump_is_met_by_the_next_transaction(rig):
    rig.network.lowest_bid = 6_000_000
    assert (await asyncio.wait_for(rig.submitter.submit(rig.order()), 110)).status == "succeeded"


@rigged
async def test_a_server_that_always_wants_more_is_not_flooded(rig):
    refusal = wire.refusal("txINSUFFICIENT_FEE", 1)
    rig.answer("sendTransaction", {"status": "ERROR", "errorResultXdr": refusal, "latestLedger": 1})
    rig.submitter.submit(rig.order(daily_budget=XLM))
    await asyncio.sleep(50)
    assert len(rig.envelopes()) == 4
    assert len(rig.network.sends) < 20


@rigged
async def test_a_withdrawn_call_stops_naming_what_it_waited_for(rig):
    rig.network.lowest_bid = 2 * XLM
    rig.submitter.submit(order := rig.order())
    await asyncio.sleep(2)
    assert rig.progress[-1].waits_for
    rig.submitter.withdraw(order.id)
    await asyncio.sleep(10)
    assert rig.progress[-1].waits_for is None

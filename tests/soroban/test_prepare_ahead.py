import asyncio
from dataclasses import replace

import pytest

from soroban.orders import call_id, snapshot
from soroban.rig import rigged
from starwheel.model.actions import OpenChannels
from starwheel.model.call import Journaled


async def until_due(rig, order):
    await asyncio.sleep((order.due - rig.clock()) / 1000 + 1e-4)


@pytest.mark.parametrize("channels", [0, 50])
@rigged
async def test_only_the_send_is_left_at_the_due_instant(rig, channels):
    if channels:
        await rig.submitter.submit(opening := rig.order(id="open", operation=OpenChannels(channels)))
        await rig.submitter.acknowledge(opening.id)
        await rig.crash()  # So that nothing is cached.
    sends = len(rig.network.sends)
    await rig.submitter.prepare(order := rig.order(in_s=3, channels=channels))
    assert order.due - rig.clock() > 2_500
    await until_due(rig, order)
    assert len(rig.network.sends) == sends

    rig.storage.failing = True
    requests = rig.network.requests.total()
    running = rig.submitter.submit(order)
    await asyncio.sleep(0.001)
    assert (rig.network.requests.total(), len(rig.network.sends)) == (requests + 1, sends + 1)
    rig.storage.failing = False
    assert (await running).value == 1


@pytest.mark.parametrize("prepared", [False, True])
@rigged
async def test_a_call_submitted_early_waits(rig, prepared):
    order = rig.order(in_s=3)
    if prepared:
        await rig.submitter.prepare(order)
    assert (await rig.submitter.submit(order)).sent_at >= order.due
    assert rig.network.sends[0][0] >= order.due


@pytest.mark.parametrize("after_s", [0.15, 2])
@rigged
async def test_a_discarded_call_leaves_nothing_behind(rig, after_s):
    preparing = rig.submitter.prepare(rig.order(1, in_s=3))
    await asyncio.sleep(after_s)
    await rig.submitter.discard(call_id("run-1"))
    await preparing
    await asyncio.wait_for(rig.submitter.submit(rig.order(2, in_s=4)), 10)
    assert (rig.count(1), rig.count(2), list(rig.storage.tables["journal"])) == (0, 1, ["1@0#run-2"])


@pytest.mark.parametrize("crash", [False, True])
@rigged
async def test_an_edited_call_does_not_use_the_envelope(rig, crash):
    await rig.submitter.prepare(order := rig.order(1, in_s=3))
    if crash:
        await rig.crash()
    await rig.submitter.submit(replace(order, operation=snapshot(2)))
    assert [sent.call for sent in rig.envelopes()] == [("snapshot", ("m", 2))]


@rigged
async def test_true_is_not_the_1_that_was_prepared(rig):
    await rig.submitter.prepare(order := rig.order(1, in_s=3))
    assert (await rig.submitter.submit(replace(order, operation=snapshot(True)))).status == "failed"
    assert not rig.network.sends


@rigged
async def test_only_a_contract_call_is_prepared(rig):
    await rig.submitter.prepare(rig.order(in_s=3, operation=OpenChannels(2)))
    assert not rig.network.requests


@rigged
async def test_a_prepared_call_yields_its_account_only_to_a_sooner_one(rig):
    await rig.submitter.prepare(prepared := rig.order(1, in_s=3))
    sooner = rig.submitter.submit(rig.order(2))
    await asyncio.wait_for(rig.until_sent(), 1)
    await asyncio.gather(sooner, rig.submitter.submit(prepared))
    assert [sent.call[1][1] for sent in rig.envelopes()] == [2, 1]

    await rig.submitter.prepare(prepared := rig.order(3, in_s=3))
    await rig.submitter.prepare(later := rig.order(4, in_s=3))
    await until_due(rig, prepared)
    assert (await rig.submitter.submit(prepared)).sent_at == prepared.due
    assert (await rig.submitter.submit(later)).status == "succeeded"


@rigged
async def test_an_unclaimed_envelope_does_not_keep_its_account(rig):
    await rig.submitter.prepare(rig.order(1, in_s=3))
    assert (await asyncio.wait_for(rig.submitter.submit(rig.order(2, in_s=4)), 30)).status == "succeeded"
    assert rig.count(1) == 0


@rigged
async def test_prepares_with_no_free_account_cost_no_request(rig):
    await asyncio.gather(*(rig.submitter.prepare(rig.order(at, in_s=3)) for at in range(1_000)))
    assert rig.network.requests["simulateTransaction"] == len(rig.storage.tables["journal"]) == 1
    assert rig.network.requests.total() < 10


@rigged
async def test_a_failed_preparation_falls_back_to_the_ordinary_path(rig):
    rig.answer("simulateTransaction", {"error": "HostError: Error(Contract, #1)", "latestLedger": 10**6})
    await rig.submitter.prepare(order := rig.order(in_s=3))
    rig.heal()
    assert not rig.storage.tables["journal"]
    assert (await rig.submitter.submit(order)).status == "succeeded"


@rigged
async def test_a_moved_sequence_number_is_recovered_without_waiting_for_expiry(rig):
    await asyncio.sleep(3)
    await rig.submitter.prepare(order := rig.order(in_s=3))
    rig.network.use_sequence(rig.address)
    outcome = await asyncio.wait_for(rig.submitter.submit(order), 10)
    assert (outcome.status, len(rig.envelopes()), rig.count()) == ("succeeded", 2, 1)


@rigged
async def test_after_a_crash_a_prepared_call_counts_as_possibly_sent(rig):
    await rig.submitter.prepare(order := rig.order(1, in_s=3))
    rig.submitter.submit(order)
    await rig.until_sent()
    assert await rig.crash() == [Journaled(order, prepared=True)]
    other = rig.submitter.submit(rig.order(2, in_s=-60))  # Due sooner, but this account cannot be yielded.
    await asyncio.sleep(30)
    assert len(rig.envelopes()) == 1
    assert (await rig.submitter.submit(order, withdrawn=True)).status == "succeeded"
    assert (await other).status == "succeeded"

import asyncio

import pytest

from soroban.orders import call_id
from soroban.rig import rigged
from support.model_network import NETWORK, Faults


async def close_and_watch(rig):
    """Close the submitter, and see that nothing of it is left running or acts again."""
    writes, write = [], rig.storage.write
    rig.storage.write = lambda changes, then: writes.append(changes) or write(changes, then)
    requests, reports = rig.network.requests.total(), len(rig.progress)
    loop = asyncio.get_running_loop()
    await rig.submitter.close()
    assert asyncio.all_tasks() == {asyncio.current_task()}
    timers = [timer for timer in loop._scheduled if not timer.cancelled()]
    assert len(timers) == 1  # The test's own time limit.
    await asyncio.sleep(3_600)
    assert (writes, rig.network.requests.total(), len(rig.progress)) == ([], requests, reports)


@pytest.mark.parametrize("faults", [Faults(), Faults(lost_request=0.3, overload=0.3)], ids=["calm", "flaky"])
@pytest.mark.parametrize("after_s", [0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 1, 2.5, 4, 5.2, 7, 11])
@rigged
async def test_closing_at_any_instant_stops_all_work_and_each_call_still_lands_once(rig, after_s, faults):
    await rig.open_channels(1)
    rig.network.faults = faults
    orders = [rig.order(at) for at in (1, 2, 3)] + [rig.order(4, in_s=3, channels=1)]
    for order in orders[:3]:
        rig.submitter.submit(order)
    rig.submitter.prepare(orders[3])
    await asyncio.sleep(after_s)
    await close_and_watch(rig)

    rig.network.faults = Faults()
    await rig.open()
    outcomes = await asyncio.gather(*map(rig.submitter.submit, orders))
    assert [outcome.status for outcome in outcomes] == ["succeeded"] * 4
    assert [rig.count(at) for at in (1, 2, 3, 4)] == [1] * 4


@rigged
async def test_closing_cancels_a_call_that_waits_for_its_key(rig):
    rig.keys.locked = True
    waiting = rig.submitter.submit(rig.order())
    await asyncio.sleep(10)
    await close_and_watch(rig)
    assert waiting.cancelled()


@rigged
async def test_a_closed_submitter_takes_no_more_orders_and_leaves_the_journal_alone(rig):
    await rig.submitter.submit(rig.order(1))
    await rig.submitter.prepare(prepared := rig.order(2, in_s=3))
    await close_and_watch(rig)
    requests = rig.network.requests.total()
    await rig.submitter.acknowledge(call_id("run-1"))
    await rig.submitter.discard(prepared.id)
    await rig.submitter.prepare(rig.order(3, in_s=3))
    rig.submitter.withdraw(prepared.id)
    with pytest.raises(asyncio.CancelledError):
        await rig.submitter.submit(prepared)
    await asyncio.sleep(60)
    assert rig.network.requests.total() == requests
    assert [(found.order.id.step, found.prepared) for found in await rig.open()] == [
        ("run-1", False),
        ("run-2", True),
    ]


@rigged
async def test_closing_does_not_disturb_an_inspection(rig):
    rig.submitter.submit(order := rig.order())
    dry_run = asyncio.create_task(rig.inspector.dry_run(order))
    await asyncio.sleep(0.25)
    await rig.submitter.close()
    assert (await dry_run).value == 1
    assert (await rig.inspector.account(NETWORK, rig.address)).exists

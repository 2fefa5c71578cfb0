"""The real scheduler on the real submitter, against a model network: faults that neither shows alone."""

import asyncio
import contextlib

import pytest

from starwheel import Refused
from starwheel.schedules import to_iso
from support.model_network import CONTRACT, NETWORK
from support.networked import NetworkedWorld
from support.world import DAY, HOUR, MINUTE, SECOND, START, virtual


async def snapshot(job, number):
    await job.invoke("meter", "snapshot", {"meter": "m", "at": number})


@virtual
async def test_a_long_queue_of_handlers_calls_neither_times_out_nor_is_lost_to_a_reload():
    world = NetworkedWorld(snapshot)
    await world.load()
    for number in range(40):
        world.task(snapshot, number, timeout_ms=10 * SECOND)
    await world.run(MINUTE)
    await world.load()
    await world.run(10 * MINUTE)
    assert len(world.model.landings) == 40
    assert world.states().keys() == {"succeeded", "interrupted"}
    assert (world.tables["journal"], world.faults) == ({}, [])


@virtual
async def test_a_retry_loop_around_wait_for_cannot_pay_twice():
    async def impatient(job):
        for _ in range(3):
            with contextlib.suppress(TimeoutError):
                call = asyncio.create_task(job.invoke("meter", "snapshot", {"meter": "m", "at": 1}))
                return await asyncio.wait_for(call, 1)
        return None

    world = NetworkedWorld(impatient)
    await world.load()
    task = world.task(impatient)
    await world.run(10 * MINUTE)
    assert len(world.model.landings) == 1
    assert task.err().message.endswith(
        "It may land twice. 1 call had landed by then, and it may have had more to make."
    )


@virtual
async def test_a_new_url_frees_a_call_that_is_stuck_on_the_old_one():
    world = NetworkedWorld(snapshot)
    await world.load()
    old, new = (
        {"name": "net", "passphrase": NETWORK.passphrase, "url": f"https://{host}.invalid"} for host in "ab"
    )
    await world.command("set_network", **old)
    await world.command("set_alias", network="net", alias="meter", contract=CONTRACT)
    world.task(snapshot, 1, network="net")
    await world.run(SECOND)
    world.down.add(old["url"])
    await world.run(HOUR)
    assert "running already" in (await world.act("run_now", 1))[0]
    await world.command("set_network", **new)
    await world.run(5 * MINUTE)
    assert (len(world.model.landings), world.states()) == (1, {"succeeded": 1})


@virtual
async def test_a_second_url_frees_a_stuck_call_and_is_kept_until_it_is_left_out():
    world = NetworkedWorld(snapshot)
    await world.load()
    net = {"name": "net", "passphrase": NETWORK.passphrase, "url": "https://a.invalid"}
    await world.command("set_network", **net)
    await world.command("set_alias", network="net", alias="meter", contract=CONTRACT)
    world.down.add(net["url"])
    world.task(snapshot, 1, network="net")
    await world.run(HOUR)
    for bad, complaint in [(net["url"], "same as the first"), ("http://b.invalid", "must start with https")]:
        with pytest.raises(Refused, match=complaint):
            await world.command("set_network", **net, fallback_url=bad)
    await world.command("set_network", **net, fallback_url="https://b.invalid")
    await world.run(MINUTE)
    assert (len(world.model.landings), world.states()) == (1, {"succeeded": 1})
    assert (await world.command("urls"))["fallback_rpc"] == {"net": "https://b.invalid"}
    await world.command("set_network", **net)
    assert (await world.command("urls"))["fallback_rpc"] == {}


@pytest.mark.parametrize(("policy", "state"), [("skip", "missed"), ("latest", "succeeded")])
@virtual
async def test_a_claimed_call_that_could_not_be_sent_follows_the_missed_policy(policy, state):
    world = NetworkedWorld()
    await world.load()
    world.down.add(NETWORK.url)
    await world.create(to_iso(START), missed=policy, args={"meter": "m", "at": 1})
    await world.run(SECOND)
    world.crash()
    world.down.clear()
    await world.run(DAY)
    await world.load()
    await world.run(MINUTE)
    assert (world.states(), len(world.model.landings)) == ({state: 1}, state == "succeeded")


@virtual
async def test_a_queued_call_cannot_be_edited_and_a_pause_only_puts_it_off():
    world = NetworkedWorld()
    await world.load()
    for number in range(3):
        await world.create(to_iso(START), name=str(number), args={"meter": "m", "at": number})
    await world.run(SECOND)
    with pytest.raises(Refused, match="Pause the job first"):
        await world.command("edit", id=3, fields={"args": {"meter": "m", "at": 9}})
    await world.command("pause_all", paused=True)
    await world.run(5 * MINUTE)
    assert (world.states(), len(world.model.landings)) == ({"succeeded": 1}, 1)
    await world.command("edit", id=3, fields={"args": {"meter": "m", "at": 9}})
    await world.command("pause_all", paused=False)
    await world.run(5 * MINUTE)
    assert (world.states(), len(world.model.landings)) == ({"succeeded": 3}, 3)
    assert world.records[f"3@{START}"]["calls"][0]["args"]["at"] == 9


@virtual
async def test_a_half_paid_run_says_so():
    async def both(job):
        await snapshot(job, 1)
        await snapshot(job, 2)

    world = NetworkedWorld(both)
    await world.load()
    task = world.task(both)
    await world.run(SECOND)
    await world.act("pause", 1)
    await world.run(5 * MINUTE)
    assert (
        task.err().message
        == "The job was paused. 1 call had landed by then, and it may have had more to make."
    )


@virtual
async def test_the_call_of_a_page_only_job_gets_a_record_after_a_reload():
    world = NetworkedWorld()
    await world.load()
    world.task(snapshot, 1)
    await world.run(SECOND)
    await world.load()
    await world.run(5 * MINUTE)
    (run,) = world.records.values()
    assert (run["state"], run["calls"][0]["status"], world.tables["journal"]) == (
        "interrupted",
        "succeeded",
        {},
    )

"""Reading a contract: free, on a ledger that is new enough, and in few requests."""

import asyncio

import pytest

from soroban.orders import snapshot
from soroban.real_host import ME, NETWORK, on_the_sandbox
from soroban.rig import rigged
from starwheel.errors import Refused
from starwheel.model.actions import Invoke
from starwheel.model.call import Lookup
from starwheel.model.reasons import Fault
from starwheel.soroban.reading import LAG_WAIT_S, LEDGER_WAIT_S
from support import model_network
from support.sandbox import METER, NATIVE

KINDS = """
from pysoroban import Address, Symbol, contract, events, public, storage, u32

@contract
class Kinds:
    @public
    def looks(self) -> u32:
        return u32(1)

    @public
    def looks_and_extends(self) -> u32:
        storage.instance.extend_ttl(u32(3000000), u32(3000000))
        return u32(1)

    @public
    def extends(self) -> None:
        storage.instance.extend_ttl(u32(3000000), u32(3000000))

    @public
    def writes(self) -> u32:
        storage.persistent.set(Symbol("n"), u32(1))
        return u32(1)

    @public
    def announces(self) -> u32:
        events.publish(Symbol("hello"), u32(1))
        return u32(1)

    @public
    def asks(self, who: Address) -> u32:
        who.require_auth()
        return u32(1)
"""


def lookup(**options):
    return Lookup(model_network.NETWORK, snapshot(1), **options)


@on_the_sandbox
async def test_a_read_sees_a_call_and_costs_nothing(browser):
    def read(contract, function, args, **options):
        return browser.inspector.read(Lookup(NETWORK, Invoke(contract, function, args), **options))

    landed = await browser.succeed(browser.snapshot(7))
    before = await browser.client.balance(ME)
    answer = await read(METER, "count", {"meter": "m1", "at": 7}, since=landed.ledger)
    assert answer.value == 1 and answer.ledger >= landed.ledger
    assert (await read(METER, "snapshot", {"meter": "m1", "at": 7})).value == 2
    assert (await read(NATIVE, "balance", {"id": "me"}, names={"me": ME})).value == before
    assert (await browser.client.count("m1", 7), await browser.client.balance(ME)) == (1, before)
    with pytest.raises(Refused, match="error 1: TooEarly"):
        await read(METER, "recalculate-tariff", {"rate": 1, "opens_at": 2**40})
    with pytest.raises(Refused, match="no function"):
        await read(METER, "cuont", {})


@on_the_sandbox
async def test_a_dry_run_knows_a_call_that_only_reads(browser):
    contract = await browser.client.deploy(KINDS)
    calls = {name: {} for name in ("looks", "looks_and_extends", "extends", "writes", "announces")}
    found = {
        name: (await browser.inspector.dry_run(browser.invoke(contract, name, args))).only_reads
        for name, args in (calls | {"asks": {"who": ME}}).items()
    }
    assert [name for name in found if found[name]] == ["looks", "looks_and_extends"]


@rigged
async def test_a_read_each_second_takes_three_requests_and_stores_nothing(rig):
    await rig.inspector.read(lookup())
    rig.network.requests.clear()
    for _ in range(60):
        await asyncio.gather(asyncio.sleep(1), rig.inspector.read(lookup()))
    assert rig.network.requests.total() <= 3 * 60
    assert not any(rig.storage.tables.values())


@rigged
async def test_a_server_that_is_behind_is_waited_for_a_little_and_then_refused(rig):
    await asyncio.sleep(4)
    next_ledger = (await rig.inspector.read(lookup())).ledger + 1
    assert (await rig.inspector.read(lookup(since=next_ledger))).ledger == next_ledger
    too_early = Invoke(snapshot(1).contract, "recalculate_tariff", {"rate": 1, "opens_at": 2**40})
    for call in (snapshot(1), too_early):
        began = rig.clock()
        with pytest.raises(Refused) as refusal:
            await rig.inspector.read(Lookup(model_network.NETWORK, call, since=next_ledger + 100))
        assert refusal.value.cause.code is Fault.RPC_LAGGING
        assert LAG_WAIT_S <= (rig.clock() - began) / 1000 < 2 * LAG_WAIT_S


@rigged
async def test_it_waits_for_a_ledger_after_its_time_but_not_for_ever(rig):
    await asyncio.sleep(6)
    due = int(rig.clock())
    answer = await rig.inspector.read(lookup(closed_after=due))
    assert due <= rig.network.close_time(answer.ledger) * 1000 < due + 5_000
    began = rig.clock()
    await rig.inspector.read(lookup(closed_after=due + 3_600_000))
    assert LEDGER_WAIT_S <= (rig.clock() - began) / 1000 < LEDGER_WAIT_S + 2


@rigged
async def test_a_reset_stops_reads_until_it_is_accepted_and_calls_go_on_afterwards(rig):
    await asyncio.sleep(100)
    await rig.submitter.submit(rig.order())
    await rig.inspector.read(lookup())
    rig.network.reset()
    rig.network.create_account(rig.address)
    await asyncio.sleep(10)
    with pytest.raises(Refused) as refusal:
        await rig.inspector.read(lookup())
    assert refusal.value.cause.code is Fault.NETWORK_RESET
    await rig.inspector.accept_reset(model_network.NETWORK)
    assert (await rig.inspector.read(lookup())).value == 1
    assert (await rig.submitter.submit(rig.order(2))).status == "succeeded"

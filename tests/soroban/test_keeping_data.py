"""Keeping a contract's data alive, on the real host and at mainnet's rents."""

import asyncio
import contextlib
import json
from unittest.mock import patch

import pytest
from stellar_sdk import scval, xdr

from soroban.real_host import ME, NETWORK, browser_on
from starwheel.errors import Refused
from starwheel.model.actions import Invoke, KeepAlive
from starwheel.model.amount import STROOPS_PER_XLM as XLM
from starwheel.model.call import Lookup
from starwheel.model.coverage import MAX_SIMULATED
from starwheel.model.reasons import Fault
from starwheel.model.upkeep import Finding
from starwheel.soroban.errors import TransientError
from starwheel.soroban.submission.submitter import Submitter
from starwheel.soroban.transactions.contracts import Specs
from support.sandbox import METER, NATIVE, skip_ledgers

DAY = 17_280  # Ledgers.
LONGER = {"threshold_days": 130, "extend_to_days": 150}  # A new entry has 120 days.

STORE = """
from pysoroban import Address, Bytes, Symbol, contract, i32, public, storage, u32

@contract
class Store:
    @public
    def __constructor(self, owner: Address) -> None:
        storage.instance.set(Symbol("admin"), owner)
        storage.persistent.set(Symbol("total"), u32(1))
        storage.persistent.set(owner, u32(2))
        storage.temporary.set(Symbol("price"), u32(3))

    @public
    def fill(self, first: u32, count: i32, value: Bytes) -> None:
        at: u32 = first
        for index in range(count):
            storage.persistent.set(at, value)
            at = at + u32(1)

    @public
    def total(self) -> u32:
        return storage.persistent.get_u32(Symbol("total"))
"""


def in_a_loop(test):
    def plain(tmp_path):
        asyncio.run(test(tmp_path))

    plain.__name__ = test.__name__
    return plain


async def deploy(browser, entries=0, size=1):
    store, step = await browser.client.deploy(STORE, scval.to_address(ME)), min(150, 100_000 // size)
    for first in range(0, entries, step):
        span = scval.to_uint32(first), scval.to_int32(min(step, entries - first))
        await browser.client.invoke(store, "fill", *span, scval.to_bytes(bytes(size)))
    return store


async def keep(browser, contract, args, **order):
    outcome = await browser.succeed(browser.order(KeepAlive(contract, args), **order))
    return Finding.read(outcome.value), outcome.fee


async def foresee(browser, contract, args, **order):
    simulation = await browser.inspector.dry_run(browser.order(KeepAlive(contract, args), **order))
    return Finding.read(simulation.value), simulation.fee


async def sequence(browser):
    return (await browser.client.server.load_account(ME)).sequence


@contextlib.asynccontextmanager
async def later(directory, days, storage_of=None):
    skip_ledgers(directory, days * DAY)
    async with browser_on(directory) as browser:
        if storage_of:
            browser.ports[2].tables.update(storage_of.ports[2].tables)
        yield browser


@in_a_loop
async def test_named_entries_are_found_in_any_spelling_and_what_is_not_there_is_said(directory):
    total = scval.to_symbol("total").to_xdr()
    args = {"entries": ["total", total, {"symbol": "total"}, "me", "price", "admin", "totl", {"u32": -1}]}
    async with browser_on(directory) as browser:
        store = await deploy(browser)
        before, _ = await foresee(browser, store, args, names={"me": ME})
        found, _ = await keep(browser, store, args, names={"me": ME})
        assert [(each.part, each.key, each.days_found, each.days_left) for each in found.entries[2:]] == [
            ("persistent", "total", 120, 120),
            ("persistent", ME, 120, 120),
            ("temporary", "price", 1, 30),
            ("in_instance", "admin", 0, 0),
            ("missing", "totl", 0, 0),
            ("missing", {"u32": -1}, 0, 0),
        ]
        assert found.days_left == before.days_left == 30

        await browser.succeed(browser.snapshot(7))
        meter, _ = await foresee(browser, METER, {"entries": [{"meter": "m1", "at": 7}], "touched": False})
        assert [(each.part, each.key) for each in meter.entries[2:]] == [
            ("persistent", {"meter": "m1", "at": 7})
        ]

        await browser.succeed(browser.invoke(NATIVE, "transfer", {"from": ME, "to": store, "amount": 5}))
        balance = {"entries": [{"Balance": "store"}], "touched": False}
        asset, _ = await foresee(browser, NATIVE, balance, names={"store": store})
        assert [(each.part, each.key) for each in asset.entries[1:]] == [("persistent", {"Balance": store})]
    async with later(directory, 31) as browser:
        found, fee = await keep(browser, store, {"entries": ["price"]})
        assert (found.entries[2].part, fee) == ("missing", 0)


@in_a_loop
async def test_what_jobs_touch_is_covered_after_a_restart_and_new_entries_do_not_pile_up(directory):
    async with browser_on(directory) as first:
        for at in (1, 1, *range(2, 12)):
            first.ahead_ms += 61_000
            await first.succeed(first.snapshot(at))
        await first.client.invoke(METER, "snapshot", scval.to_symbol("read"), scval.to_uint64(1))
        await first.client.invoke(METER, "snapshot", scval.to_symbol("job"), scval.to_uint64(1))
        # No job reads the third, and the second does not exist.
        for meter, at, of_run in (("read", 1, True), ("read", 2, True), ("m1", 3, False)):
            count = Invoke(METER, "count", {"meter": meter, "at": at})
            await first.inspector.read(Lookup(NETWORK, count, of_run=of_run))
        await keep(first, METER, LONGER | {"touched": False})
    async with later(directory, 128, storage_of=first) as browser:
        assert (await keep(browser, METER, {"touched": False}))[0].days_left == 22
        job = Invoke(METER, "count", {"meter": "job", "at": 1})
        early = Invoke(METER, "recalculate_tariff", {"rate": 1, "opens_at": 2**40})
        neighbours = Lookup(NETWORK, job), Lookup(NETWORK, early)
        starved, fee = await keep(browser, METER, {}, neighbours=neighbours, max_fee=1_000)
        assert (starved.days_left, starved.short_of, fee) == (0, "ceiling", 0)

        found, _ = await keep(browser, METER, {}, neighbours=neighbours)
        restored = {(each.key["meter"], each.key["at"]) for each in found.entries if each.restored}
        assert restored == {("job", 1), ("read", 1), ("m1", 1), *(("m1", at) for at in range(7, 12))}
        assert (found.unsimulated, found.restored, len(found.entries)) == (["recalculate_tariff"], False, 10)
        crowd = (Lookup(NETWORK, job),) * (MAX_SIMULATED + 1)
        assert (await foresee(browser, METER, {}, neighbours=crowd))[0].unsimulated == ["count"]
        assert not (await browser.inspector.dry_run(browser.snapshot(1))).restores
        assert (await browser.inspector.dry_run(browser.snapshot(2))).restores


@pytest.mark.parametrize("limit", ["max_fee", "daily_budget"])
def test_the_contract_comes_first_and_its_data_gets_what_is_left(tmp_path, limit):
    async def run():
        async with browser_on(tmp_path) as browser:
            store = await deploy(browser, 12, size=4_000)
        args, room = {"entries": list(range(12))}, {limit: XLM}
        async with later(tmp_path, 110) as browser:
            foreseen, offer = await foresee(browser, store, args, **room)
            found, fee = await keep(browser, store, args, **room)
            unpaid = [each for each in found.entries if each.unpaid]
            assert [each.days_left for each in found.entries[:2]] == [30, 30]
            assert 0.85 * XLM < fee <= XLM and offer <= XLM
            assert 0 < len(unpaid) < 12 and found.days_left == foreseen.days_left == 10
            assert found.short_of == {"max_fee": "ceiling", "daily_budget": "budget"}[limit]

            rest, fee = await keep(browser, store, args)
            assert [each.key for each in rest.entries if each.extended] == [each.key for each in unpaid]
            assert fee <= found.unpaid_fee <= 1.2 * fee
            assert (rest.days_left, rest.short_of) == (30, None)

    asyncio.run(run())


@in_a_loop
async def test_many_entries_go_in_batches_each_once_though_every_send_is_followed_by_a_crash(directory):
    args, batches = LONGER | {"entries": [{"u32": number} for number in range(450)]}, []
    async with browser_on(directory) as browser:
        store = await deploy(browser, 450)
    async with later(directory, 121) as browser:
        post, sent = browser.post, asyncio.Event()

        async def watched(url, body):
            reply, request = await post(url, body), json.loads(body)
            if request["method"] == "sendTransaction" and request["params"] not in batches:
                batches.append(request["params"])
                sent.set()
                await asyncio.Future()
            return reply

        browser.post, before = watched, await browser.client.balance(ME)
        order = browser.order(KeepAlive(store, args))
        _, offer = await foresee(browser, store, args)
        while True:
            outcome, crash = browser.submitter.submit(order), asyncio.ensure_future(sent.wait())
            await asyncio.wait([outcome, crash], return_when=asyncio.FIRST_COMPLETED)
            if outcome.done():
                break
            sent.clear()
            await browser.submitter.close()
            browser.submitter = Submitter(*browser.ports)
            await browser.open()
        crash.cancel()
        found, fee = Finding.read(outcome.result().value), outcome.result().fee
        footprints = [
            xdr.TransactionEnvelope.from_xdr(each["transaction"]).v1.tx.ext.soroban_data.resources.footprint
            for each in batches
        ]
        restored = [key.to_xdr() for each in footprints for key in each.read_write]
        extended = [key.to_xdr() for each in footprints for key in each.read_only]
        assert len(restored) == len(set(restored)) == len(extended) == len(set(extended)) == 452
        assert [len(each.read_write) for each in footprints if each.read_write] == [2, 200, 200, 50]
        assert {(each.days_found, each.restored, each.days_left) for each in found.entries} == {
            (0, True, 150)
        }
        assert found.restored and before - await browser.client.balance(ME) == fee <= offer <= 1.25 * fee

        browser.post, start = post, await sequence(browser)
        longest, _ = await keep(browser, store, args | {"threshold_days": 160, "extend_to_days": 170})
        assert (longest.days_left, await sequence(browser) - start) == (170, 3)  # 2, 400 and 50.


@in_a_loop
async def test_large_entries_are_restored_within_the_bytes_of_a_transaction(directory):
    async with browser_on(directory) as browser:
        store = await deploy(browser, 5, size=50_000)
    async with later(directory, 121) as browser:
        start = await sequence(browser)
        found, _ = await keep(browser, store, {"entries": list(range(5))})
        assert (found.days_left, await sequence(browser) - start) == (120, 1 + 3)


@in_a_loop
async def test_the_yearly_rent_is_what_the_host_charges(directory):
    args = {"entries": ["total", "price", 0, 1]}
    async with browser_on(directory) as browser:
        store = await deploy(browser, 2, size=2_000)
        found, fee = await keep(browser, store, args | {"threshold_days": 170, "extend_to_days": 179})
        bought = sum(each.yearly_rent * (each.days_left - each.days_found) / 365 for each in found.entries)
        assert bought == pytest.approx(fee, rel=0.005)
        assert found.yearly_rent == sum(each.yearly_rent for each in found.entries)
        await keep(browser, store, {"entries": ["price"]})
    async with later(directory, 180) as browser:
        archived, _ = await foresee(browser, store, args)
        rents = [[each.yearly_rent for each in of.entries if each.key != "price"] for of in (found, archived)]
        assert rents[1] == pytest.approx(rents[0], rel=0.005)
        assert {each.days_found for each in archived.entries} == {0}


@in_a_loop
async def test_a_threshold_as_long_as_the_life_extends_each_entry_once(directory):
    async with browser_on(directory) as browser:
        store = await deploy(browser)
        start = await sequence(browser)
        yearly = KeepAlive(store, {"entries": ["total", "price"]}, gap_days=366)
        assert (await browser.succeed(browser.order(yearly))).value["days_left"] == 180
        assert await sequence(browser) - start == 2


@in_a_loop
async def test_a_spec_that_the_server_withholds_is_not_taken_for_none(directory):
    async with browser_on(directory) as browser:
        store, outage = await deploy(browser), TransientError(Fault.RPC_SILENT())
        with patch.object(Specs, "of", side_effect=outage), pytest.raises(TransientError):
            await foresee(browser, store, {"entries": ["total"]})
        with patch.object(Specs, "of", side_effect=Refused(Fault.NO_SPEC())):
            finding, _ = await foresee(browser, store, {"entries": ["total"]})
        assert [each.part for each in finding.entries if each.named] == ["persistent"]

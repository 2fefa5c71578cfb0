"""Pages of events from the model network: each event once, in order, and never one of another chain."""

import asyncio
import json
import random
from dataclasses import replace

import pytest
from stellar_sdk import StrKey, scval

from soroban.rig import rigged
from soroban.test_servers import BOTH, FIRST, SECOND, Servers, refusing
from starwheel.errors import Refused
from starwheel.model.events import Emitted, EventFilter, ledger_of, place_after
from starwheel.model.reasons import Fault, Keeping
from starwheel.soroban.events.listener import PATIENCE_S
from support.model_network import CONTRACT, NETWORK, TOKEN, Faults, ModelNetwork

ME, YOU = (StrKey.encode_ed25519_public_key(bytes([n]) * 32) for n in (1, 2))
DEPOSITS = EventFilter(TOKEN, "transfer", {"to": "me"}, {"me": ME})
START = place_after(1_000)


async def ledgers(count=1):
    await asyncio.sleep(5 * count)


async def catch_up(rig, after=START, wanted=(DEPOSITS,), network=NETWORK):
    """The events, and the place reached."""
    events = []
    while True:
        page = await rig.inspector.events(network, list(wanted), after)
        assert page.after == after <= page.through
        events, after = events + page.events, page.through
        if not page.has_more:
            return events, after


def amounts(events):
    return [event["amount"] for event in events]


async def refusal_of(asking):
    with pytest.raises(Refused) as refusal:
        await asking
    return refusal.value.cause.code


@rigged
async def test_an_event_has_its_fields_its_place_and_its_time(rig):
    id = rig.network.pay(YOU, ME, 5, memo="rent")
    await ledgers()
    [event], through = await catch_up(rig)
    assert event.fields == {"from": YOU, "to": ME, "asset": "native", "amount": 5, "to_muxed_id": "rent"}
    assert (event.id, event.ledger, event.at) == (id, 1_001, rig.network.close_time(1_001) * 1000)
    assert START < id < through == place_after(1_001) and ledger_of(id) == 1_001
    held = await rig.inspector.ledgers(NETWORK)
    assert (held.first, held.last, held.last_at) == (1_000, 1_001, event.at)


@rigged
async def test_full_pages_and_long_empty_stretches_lose_nothing(rig):
    for amount in range(450):
        rig.network.pay(YOU, ME, amount)
    await ledgers(25_000)
    rig.network.pay(YOU, ME, 450)
    await ledgers()
    assert amounts((await catch_up(rig))[0]) == list(range(451))


@rigged
async def test_events_of_failed_calls_and_fees_never_count(rig):
    rig.network.pay(YOU, ME, 1, failed=True)
    rig.network.emit(TOKEN, [scval.to_symbol("fee"), scval.to_address(ME)], scval.to_int128(100))
    rig.network.pay(YOU, ME, 2)
    await ledgers()
    assert amounts((await catch_up(rig, wanted=[DEPOSITS, EventFilter(TOKEN, "fee")]))[0]) == [2]


@rigged
async def test_the_usual_poll_is_one_narrow_request_and_writes_nothing(rig):
    rig.network.pay(ME, YOU, 1)
    await ledgers()
    _, after = await catch_up(rig)
    rig.network.requests.clear()
    stored, sizes, honest = json.dumps(rig.storage.tables), [], rig.network.post

    async def post(url, body):
        reply = await honest(url, body)
        sizes.append(len(json.loads(reply[1])["result"]["events"]))
        return reply

    rig.network.post = post
    for _ in range(20):
        rig.network.pay(ME, YOU, 1)
        await ledgers()
        _, after = await catch_up(rig, after)
    assert rig.network.requests == {"getEvents": 20} and set(sizes) == {0}
    assert json.dumps(rig.storage.tables) == stored


@pytest.mark.parametrize("count", [7, 60, 150])
@rigged
async def test_more_contracts_and_addresses_than_a_request_allows(rig, count):
    keys = [number.to_bytes(32) for number in range(count)]
    payees, contracts = map(StrKey.encode_ed25519_public_key, keys), map(StrKey.encode_contract, keys)
    wanted, ids = [], []
    for payee, contract in zip(payees, contracts, strict=True):
        wanted += [EventFilter(TOKEN, "transfer", {"to": payee}), EventFilter(contract, "ping")]
        ids += [rig.network.pay(YOU, payee, amount) for amount in range(9)]
        ids.append(rig.network.emit(contract, [scval.to_symbol("ping")], scval.to_void()))
    await ledgers()
    for _ in ("before the asset is known", "and after"):
        assert [event.id for event in (await catch_up(rig, wanted=wanted))[0]] == ids


@rigged
async def test_an_event_that_cannot_be_read_holds_nothing_up(rig):
    name = scval.to_symbol("recorded")
    rig.network.emit(CONTRACT, [name], "AAAAYw==")
    rig.network.emit(CONTRACT, [name, scval.to_symbol("m"), scval.to_uint64(4)], scval.to_uint32(1))
    await ledgers()
    events, _ = await catch_up(rig, wanted=[EventFilter(CONTRACT, "recorded")])
    assert [event.fields for event in events] == [{"data": "AAAAYw=="}, {"meter": "m", "at": 4, "times": 1}]


@rigged
async def test_a_node_that_has_not_come_so_far_gives_an_empty_page(rig):
    await ledgers(10)
    _, after = await catch_up(rig)
    rig.network.lag = 3
    page = await rig.inspector.events(NETWORK, [DEPOSITS], after)
    assert (page.after, page.through, page.held.last, page.has_more) == (after, after, 1_007, False)


@pytest.mark.parametrize(("oldest", "after"), [(1_001, START), (1_002, place_after(1_001))])
@rigged
async def test_there_is_a_gap_only_if_a_ledger_is_gone(rig, oldest, after):
    for amount in (1_001, 1_002, 1_003):
        rig.network.pay(YOU, ME, amount)
        await ledgers()
    rig.network.drop_before(oldest)
    page = await rig.inspector.events(NETWORK, [DEPOSITS], START)
    assert (page.after, amounts(page.events)) == (after, list(range(oldest, 1_004)))


def forgetful(rig, servers, oldest):
    async def post(url, body):
        rig.network.drop_before(oldest)
        try:
            return await servers.honest(url, body)
        finally:
            rig.network.drop_before(0)

    return post


@pytest.mark.parametrize("trouble", ["forgets", "has no getEvents"])
@rigged
async def test_the_second_server_gives_what_the_first_cannot(rig, trouble):
    rig.network.pay(YOU, ME, 1)
    await ledgers(10)
    servers = Servers(rig)

    async def without_events(url, body):
        refusal = 200, json.dumps({"error": {"code": -32601, "message": "method not found"}})
        return refusal if "getEvents" in body else await servers.honest(url, body)

    servers.stand_ins[FIRST] = forgetful(rig, servers, 1_005) if trouble == "forgets" else without_events
    assert amounts((await catch_up(rig, network=BOTH))[0]) == [1]


@rigged
async def test_a_gap_waits_a_while_for_a_second_server_that_is_down(rig):
    await ledgers(10)
    rig.network.drop_before(1_005)
    Servers(rig).stand_ins[SECOND] = refusing(503)
    assert await refusal_of(rig.inspector.events(BOTH, [DEPOSITS], START)) is Fault.RPC_HTTP_ERROR
    await asyncio.sleep(PATIENCE_S)
    assert (await rig.inspector.events(BOTH, [DEPOSITS], START)).after == place_after(1_004)


@rigged
async def test_a_node_that_has_stopped_is_found_out(rig):
    await ledgers(2)
    _, after = await catch_up(rig)
    with pytest.raises(Refused, match="latency"):
        for _ in range(20):
            await ledgers()
            rig.network.advance()
            rig.network.lag = rig.network.ledger - 1_002
            _, after = await catch_up(rig, after)


@pytest.mark.parametrize("first_ledger", [1, 1_005, 1_010])
@pytest.mark.parametrize("restart", [False, True])
@rigged
async def test_a_reset_is_found_wherever_the_new_chain_stands(rig, first_ledger, restart):
    await ledgers(10)
    _, after = await catch_up(rig)
    await ledgers()
    rig.network.reset(first_ledger)
    await ledgers(6)
    rig.network.pay(YOU, ME, 1)
    await ledgers()
    if restart:
        await rig.crash()
    assert await refusal_of(rig.inspector.events(NETWORK, [DEPOSITS], after)) is Fault.NETWORK_RESET
    assert await refusal_of(rig.inspector.ledgers(NETWORK)) is Fault.NETWORK_RESET
    await rig.inspector.accept_reset(NETWORK)
    assert amounts((await catch_up(rig, place_after(first_ledger)))[0]) == [1]


@rigged
async def test_no_event_comes_from_another_network_at_the_very_same_ledger(rig):
    other = ModelNetwork(rig.true_time)
    other.passphrase = "Another"
    await ledgers(2)
    _, after = await catch_up(rig)
    other.pay(YOU, ME, 1)
    await ledgers()
    Servers(rig).stand_ins[FIRST] = other.post
    assert await refusal_of(rig.inspector.events(NETWORK, [DEPOSITS], after)) is Fault.WRONG_NETWORK


@pytest.mark.parametrize("seed", range(5))
@rigged
async def test_each_event_comes_once_between_two_flaky_servers_that_lag(rig, seed):
    chance, ids, heard, after = random.Random(seed), [], [], START
    wanted = [DEPOSITS, *(EventFilter(StrKey.encode_contract(bytes([n]) * 32), "ping") for n in range(30))]
    rig.network.faults = Faults(lost_request=0.05, lost_reply=0.05, overload=0.05, lagging_node=0.3)
    for _ in range(60):
        for _ in range(chance.choice((0, 0, 2, 90))):
            ids.append(rig.network.pay(YOU, ME, 1))
        ids.append(
            rig.network.emit(chance.choice(wanted[1:]).contract, [scval.to_symbol("ping")], scval.to_void())
        )
        await ledgers()
        try:
            page = await rig.inspector.events(BOTH, wanted, after)
        except Refused as refusal:
            assert refusal.cause.code.name.startswith("RPC_")
            continue
        assert page.after == after
        heard, after = heard + page.events, page.through
    assert heard
    rig.network.faults = Faults()
    await asyncio.sleep(300)
    assert [event.id for event in heard + (await catch_up(rig, after, wanted, BOTH))[0]] == ids


@rigged
async def test_a_filter_is_checked_against_the_contract(rig):
    await rig.inspector.check_events(NETWORK, DEPOSITS, ["amount"])
    missing = replace(DEPOSITS, contract=StrKey.encode_contract(bytes(32)))
    assert await refusal_of(rig.inspector.check_events(NETWORK, missing, [])) is Fault.NO_CONTRACT
    of_meter = replace(DEPOSITS, contract=CONTRACT)
    assert await refusal_of(rig.inspector.check_events(NETWORK, of_meter, [])) is Keeping.NO_SUCH_EVENT


@pytest.mark.parametrize("restart", [False, True])
@rigged
async def test_a_calls_outcome_has_its_events(rig, restart):
    call = rig.submitter.submit(rig.order(4))
    if restart:
        await rig.until_sent()
        [found] = await rig.crash()
        call = rig.submitter.submit(found.order)
    assert (await call).events == [Emitted(CONTRACT, "recorded", {"meter": "m", "at": 4, "times": 1})]

"""What the inspector hears and a call's outcome holds, of events that the real host has made."""

import asyncio

from stellar_sdk import Asset, AuthorizationFlag, Keypair, scval

from soroban.real_host import ME, NETWORK, on_the_sandbox
from starwheel.model.events import Emitted, EventFilter, place_after
from support.sandbox import ISSUER, METER, NATIVE, USD

BELL = """
from pysoroban import Address, Symbol, Topic, contract, event, events, public, u32

@event
class WasRung:
    by: Topic[Symbol]
    times: u32

@contract
class Bell:
    @public
    def ring(self, times: u32) -> u32:
        events.publish(WasRung(Symbol("hand"), times))
        events.publish(Symbol("echo"), times)
        return times

    @public
    def relay(self, other: Address, times: u32) -> u32:
        return other.call_u32(Symbol("ring"), times)
"""


@on_the_sandbox
async def test_deposits_are_heard_however_they_are_made(browser):
    client, inspector, you = browser.client, browser.inspector, Keypair.random().public_key
    wanted = [EventFilter(NATIVE, "transfer", {"to": "you"}, {"you": you}), EventFilter(METER, "recorded")]
    for each in wanted:
        await inspector.check_events(NETWORK, each, ["hash"])
    after = place_after((await inspector.ledgers(NETWORK)).last)
    await inspector.fund(NETWORK, you)
    await client.run(
        (await client.builder()).add_text_memo("rent").append_payment_op(you, Asset.native(), "1")
    )
    await browser.succeed(browser.invoke(NATIVE, "transfer", {"from": ME, "to": METER, "amount": 3}))
    paid = await browser.succeed(browser.invoke(NATIVE, "transfer", {"from": ME, "to": you, "amount": 4}))
    await browser.succeed(browser.snapshot(5))
    for _ in ("whole", "narrowed"):
        *deposits, recorded = (await inspector.events(NETWORK, wanted, after)).events
        found = [(each["amount"], each["to_muxed_id"]) for each in deposits]
        assert found == [(10**11, None), (10**7, "rent"), (4, None)]
        assert recorded.fields == {"meter": "m1", "at": 5, "times": 1}
    assert (deposits[2].hash, deposits[2].ledger) == (paid.hash, paid.ledger)
    assert paid.events == [Emitted(NATIVE, "transfer", deposits[2].fields)]


@on_the_sandbox
async def test_each_event_of_an_asset_has_the_fields_that_are_listed(browser):
    client, issuer = browser.client, ISSUER.public_key
    me, amount = scval.to_address(ME), scval.to_int128(5)
    after, until = place_after(await client.ledger()), await client.ledger() + 1_000
    builder = (await client.builder(ISSUER)).append_set_options_op(
        set_flags=AuthorizationFlag.AUTHORIZATION_REVOCABLE
    )
    await client.run(builder, ISSUER)
    await client.invoke(USD, "approve", me, scval.to_address(METER), amount, scval.to_uint32(until))
    await client.invoke(USD, "burn", me, amount)
    await client.invoke(USD, "mint", scval.to_address(METER), amount, source=ISSUER)
    await client.invoke(USD, "set_authorized", me, scval.to_bool(False), source=ISSUER)
    await client.invoke(USD, "set_admin", me, source=ISSUER)
    listed = {each["name"]: each for each in (await browser.inspector.describe(NETWORK, USD))["events"]}
    page = await browser.inspector.events(NETWORK, [EventFilter(USD, name) for name in listed], after)
    for event in page.events:
        assert list(event.fields) == [field["name"] for field in listed[event.name]["fields"]]
        assert event.fields.pop("asset") == f"USD:{issuer}"
    assert {event.name: list(event.fields.values()) for event in page.events} == {
        "approve": [ME, METER, 5, until],
        "burn": [ME, 5],
        "mint": [METER, 5, None],
        "set_authorized": [ME, False],
        "set_admin": [issuer, ME],
    }


@on_the_sandbox
async def test_a_sub_calls_events_are_named_by_its_own_spec_if_that_comes_in_time(browser):
    near, far = await browser.client.deploy(BELL), await browser.client.deploy(BELL)
    relay = {"other": far, "times": 2}
    honest, answered = browser.post, asyncio.Event()
    is_sent = is_withheld = False

    async def post(url, body):
        nonlocal is_sent
        is_sent = is_sent or "sendTransaction" in body
        asks_for_spec = is_sent and "getLedgerEntries" in body
        if asks_for_spec and is_withheld:
            await asyncio.Event().wait()
        if "getTransaction" in body and not is_withheld:
            await answered.wait()
        reply = await honest(url, body)
        if asks_for_spec:
            answered.set()
        return reply

    browser.post = post
    outcome = await browser.succeed(browser.invoke(near, "relay", relay))
    echo = Emitted(far, "echo", {"data": 2})
    assert outcome.events == [Emitted(far, "was_rung", {"by": "hand", "times": 2}), echo]
    is_sent, is_withheld = False, True
    outcome = await browser.succeed(browser.invoke(near, "relay", relay))
    assert outcome.events == [Emitted(far, "was_rung", {"topic2": "hand", "data": 2}), echo]

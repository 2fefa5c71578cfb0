import asyncio
import os
from hashlib import sha256

import pytest
from stellar_sdk import StrKey

from soroban.rig import rigged
from starwheel.errors import Refused
from starwheel.model.actions import CloseChannels
from starwheel.soroban.transactions.channels import seed_message
from support.model_network import NETWORK, XLM, ModelNetwork


@rigged
async def test_calls_that_share_an_account_go_in_order_of_due_time_and_show_their_place(rig):
    lateness = {1: 0, 2: 0, 3: 0, 4: -5}
    await asyncio.gather(*(rig.submitter.submit(rig.order(at, in_s=in_s)) for at, in_s in lateness.items()))
    assert [sent.call[1][1] for sent in rig.envelopes()] == [1, 4, 2, 3]
    places = [stage.split()[2] for stage in rig.stages("run-3") if stage.startswith("queued behind")]
    assert places == ["2", "3", "2", "1"]


@pytest.mark.parametrize(
    ("ledger_s", "latency_s", "calls"), [(5, 0.1, 1_000), (1, 0.1, 250), (0.25, 0.01, 250)]
)
@rigged
async def test_each_channel_lands_a_call_in_nearly_every_ledger(rig, ledger_s, latency_s, calls):
    rig.network = network = ModelNetwork(rig.true_time, ledger_s=ledger_s, latency_s=latency_s)
    network.create_account(rig.address)
    await rig.crash()
    first = (await rig.open_channels(50)).ledger
    outcomes = await asyncio.gather(
        *(rig.submitter.submit(rig.order(at, channels=50)) for at in range(calls))
    )
    assert {outcome.value for outcome in outcomes} == {1}
    assert max(outcome.ledger for outcome in outcomes) - first <= calls / 50 + 1
    # A simulation, a look for its nonce, a send and a look-up each. The rest is shared.
    assert network.requests.total() < 4.4 * calls
    assert len(rig.progress) < 12 * calls


@rigged
async def test_the_key_pays_and_gets_every_reserve_back(rig):
    before = rig.network.balance(rig.address)
    outcomes = [await rig.open_channels(30), await rig.open_channels(45), await rig.open_channels(10)]
    assert [outcome.value for outcome in outcomes] == [30, 45, 45]
    assert not outcomes[2].hash

    busy = [rig.submitter.submit(rig.order(at, channels=45)) for at in range(3)]
    await rig.until_sent(3)
    pool = await rig.inspector.channels(NETWORK, rig.address)
    closing = rig.submitter.submit(rig.order(id="close", operation=CloseChannels()))
    late = rig.submitter.submit(rig.order(9, channels=45))
    outcomes += await asyncio.gather(*busy)
    assert (len(pool.addresses), {rig.network.balance(each) for each in pool.addresses}) == (
        45,
        {pool.reserve_each},
    )
    outcomes += await asyncio.gather(closing, late)

    assert {outcome.status for outcome in outcomes} == {"succeeded"}
    assert (closing.result().value, rig.network.open_accounts()) == (0, 1)
    assert rig.network.balance(rig.address) == before - sum(outcome.fee for outcome in outcomes)
    assert max(len(sent.signatures) for sent in rig.envelopes()) == 20
    assert rig.envelopes()[-1].source == StrKey.decode_ed25519_public_key(rig.address)


@rigged
async def test_channels_that_the_key_cannot_afford_are_refused(rig):
    rig.network.create_account(rig.address, 3 * XLM)
    assert str((await rig.open_channels(5)).cause) == "This needs 5 XLM, and the key can spend 2 XLM."


@rigged
async def test_a_key_that_is_not_deterministic_gets_no_channels(rig):
    async def randomized(address, payload):
        return os.urandom(64)

    rig.keys.sign = randomized
    assert "randomizes" in str((await rig.open_channels(2)).cause)
    assert not rig.network.sends


@rigged
async def test_finding_channels_needs_the_key(rig):
    rig.keys.locked = True
    with pytest.raises(Refused, match="Unlock the key"):
        await rig.inspector.channels(NETWORK, rig.address)


def test_the_signed_message_never_changes_and_is_no_hash():
    message = b"Starwheel channel account seed, version 1\n" + sha256(b"net").digest() + b"\0\0\0\7"
    assert seed_message("net", 7) == message
    assert len(message) > 64

"""Pauses that a server asks for, and a network's second server."""

import asyncio
import json
from collections import defaultdict
from dataclasses import replace

import pytest

from soroban.rig import rigged
from starwheel.errors import Refused
from starwheel.model.call import Endpoint
from starwheel.model.codec import decode
from starwheel.model.reasons import Fault
from starwheel.model.settings import Urls
from starwheel.soroban.ports import RetryAfter
from support.model_network import NETWORK, Faults, ModelNetwork

FIRST, SECOND = NETWORK.url, "https://second.invalid/s3cond-api-k3y"
BOTH = replace(NETWORK, fallback_url=SECOND)


class Servers:
    """Every URL leads to the rig's network, unless it has a stand-in."""

    def __init__(self, rig):
        self.stand_ins, self.times, self.methods = {}, defaultdict(list), defaultdict(list)
        self.honest, rig.network.post = rig.network.post, self._post

    async def _post(self, url, body):
        self.times[url].append(asyncio.get_running_loop().time())
        self.methods[url].append(json.loads(body)["method"])
        return await self.stand_ins.get(url, self.honest)(url, body)


def refusing(status, retry_after=None):
    async def post(url, body):
        await asyncio.sleep(0.1)
        if retry_after is not None:
            raise RetryAfter(retry_after)
        return status, ""

    return post


@pytest.mark.parametrize(
    ("header", "pause_s"), [("120", 120), ("Fri, 15 Jan 2027 08:03:00 GMT", 180), ("9" * 400, 300)]
)
@rigged
async def test_no_call_asks_during_a_pause_and_each_says_why(rig, header, pause_s):
    servers = Servers(rig)
    servers.stand_ins[FIRST] = refusing(429, header)
    calls = [rig.submitter.submit(rig.order(at)) for at in range(10)]
    await asyncio.sleep(1)
    servers.stand_ins.clear()
    calls.append(rig.submitter.submit(rig.order(10)))
    await asyncio.sleep(pause_s - 2)
    assert max(servers.times[FIRST]) < 0.1
    causes = {progress.id: progress.waits_for for progress in rig.progress}
    assert list(causes.values()) == [Fault.RPC_RATE_LIMITED()] * 11
    await asyncio.sleep(35)
    assert rig.network.sends
    assert [outcome.value for outcome in await asyncio.gather(*calls)] == [1] * 11


@pytest.mark.parametrize("header", [None, "soon", "-5", "Thu, 01 Jan 1970 00:00:00 GMT"])
@rigged
async def test_without_a_usable_header_the_pause_doubles_until_a_success(rig, header):
    servers = Servers(rig)

    async def gaps(seconds):
        servers.stand_ins[FIRST] = refusing(429, header)
        servers.times.clear()
        for _ in range(seconds * 20):
            with pytest.raises(Refused, match="asked for a pause"):
                await rig.inspector.probe(FIRST)
            await asyncio.sleep(0.05)
        times = sorted(set(servers.times[FIRST]))
        return [round(times[n] - times[n - 1]) for n in range(1, len(times))]

    assert await gaps(100) == [1, 2, 4, 8, 16, 30, 30]
    servers.stand_ins.clear()
    await asyncio.sleep(30)
    await rig.inspector.probe(FIRST)
    assert await gaps(4) == [1, 2]


@pytest.mark.parametrize("trouble", [refusing(503), refusing(429, "100")])
@rigged
async def test_the_second_takes_over_and_the_first_comes_back(rig, trouble):
    servers = Servers(rig)
    servers.stand_ins[FIRST] = trouble
    assert (await rig.submitter.submit(rig.order(1, network=BOTH))).value == 1
    assert (await rig.inspector.dry_run(rig.order(2, network=BOTH))).value == 1
    assert servers.methods[SECOND][0] == "getNetwork"
    assert not any(progress.waits_for for progress in rig.progress)
    servers.stand_ins.clear()
    await asyncio.sleep(120)
    await rig.submitter.submit(rig.order(2, network=BOTH))
    servers.methods.clear()
    assert (await rig.submitter.submit(rig.order(3, network=BOTH))).value == 1
    assert list(servers.methods) == [FIRST]


@pytest.mark.parametrize("difference", ["passphrase", "chain"])
@rigged
async def test_a_second_server_on_another_network_is_not_believed(rig, difference):
    servers, other = Servers(rig), ModelNetwork(rig.true_time)
    other.create_account(rig.address)
    if difference == "passphrase":
        other.passphrase = "Another"
    else:
        await asyncio.sleep(2)
        other.reset()
    servers.stand_ins[SECOND] = other.post
    call = rig.submitter.submit(rig.order(network=BOTH))
    await rig.until_sent()
    servers.stand_ins[FIRST] = refusing(503)
    await asyncio.sleep(600)
    assert set(other.requests) <= {"getNetwork", "getHealth"}
    assert rig.progress[-1].waits_for == Fault.RPC_HTTP_ERROR(status=503)
    del servers.stand_ins[FIRST]
    assert ((await call).value, rig.count()) == (1, 1)


@rigged
async def test_one_server_does_not_vouch_for_the_others_proof(rig):
    """The first turns to another network, denies the transaction, and is down before it can be checked."""
    servers, other = Servers(rig), ModelNetwork(rig.true_time, faults=Faults(left_out=1))
    other.passphrase = "Another"
    other.create_account(rig.address)

    async def deny_then_fail(url, body):
        if other.requests["getLedgerEntries"]:
            return 503, ""
        return await other.post(url, body)

    call = rig.submitter.submit(rig.order(network=BOTH))
    await rig.until_sent()
    servers.stand_ins[FIRST] = deny_then_fail
    assert ((await call).value, len(rig.envelopes())) == (1, 1)
    assert other.requests["getLedgerEntries"] == 1


@rigged
async def test_an_answer_that_comes_after_a_change_of_server_is_dropped(rig):
    servers, other = Servers(rig), ModelNetwork(rig.true_time, latency_s=10)

    async def slowly_deny_the_account(url, body):
        return await (other.post if "getLedgerEntries" in body else servers.honest)(url, body)

    servers.stand_ins[FIRST] = slowly_deny_the_account
    reading = asyncio.create_task(rig.inspector.account(BOTH, rig.address))
    await asyncio.sleep(1)
    servers.stand_ins[FIRST] = refusing(503)
    await rig.inspector.dry_run(rig.order(network=BOTH))
    assert (await reading).exists


@pytest.mark.parametrize("lost", [0.05, 0.15, 0.3])
@rigged
async def test_calls_land_once_between_two_flaky_servers_that_lag(rig, lost):
    servers = Servers(rig)
    rig.network.faults = Faults(lost_reply=lost, overload=0.1, lagging_node=0.3, left_out=0.2)
    outcomes = await asyncio.gather(*(rig.submitter.submit(rig.order(at, network=BOTH)) for at in range(20)))
    assert [(outcome.status, rig.count(at)) for at, outcome in enumerate(outcomes)] == [("succeeded", 1)] * 20
    assert all("sendTransaction" in servers.methods[url] for url in (FIRST, SECOND))


@rigged
async def test_the_second_url_is_kept_out_of_messages(rig):
    servers = Servers(rig)
    servers.stand_ins[FIRST] = refusing(503)
    rig.answer("simulateTransaction", {"error": f"{SECOND}: s3cond-api-k3y is spent", "latestLedger": 1_000})
    with pytest.raises(Refused, match="the call: …: … is spent"):
        await rig.inspector.dry_run(rig.order(network=BOTH))


def test_records_from_before_there_was_a_second_url_open():
    assert decode('{"name": "n", "url": "u", "passphrase": "p"}', Endpoint).fallback_url == ""
    assert decode('{"rpc": {"n": "u"}, "heartbeat": "", "webhook": ""}', Urls).fallback_rpc == {}


@rigged
async def test_the_second_server_takes_over_from_one_that_cannot_send(rig):
    async def cannot_send(url, body):
        if "sendTransaction" in body:
            return 200, json.dumps({"error": {"code": -32603, "message": "could not submit"}})
        return await servers.honest(url, body)

    servers = Servers(rig)
    servers.stand_ins[FIRST] = cannot_send
    outcome = await asyncio.wait_for(rig.submitter.submit(rig.order(network=BOTH)), 20)
    assert (outcome.status, rig.count()) == ("succeeded", 1)

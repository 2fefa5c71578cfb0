"""The wire: stellar-rpc's shapes, and an answer to any input."""

import json
import random
from base64 import b64decode, b64encode
from hashlib import sha256

from stellar_sdk import xdr

from support.sandbox import FRIENDBOT_URL, METER, PASSPHRASE, instance_key


def request(method, params=None):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode()


async def test_stock_sdk_reads_the_network(net):
    previous = await net.server.get_latest_ledger()
    landed = await net.land(await net.snapshot())
    network = await net.server.get_network()
    assert (network.passphrase, network.friendbot_url, network.protocol_version) == (
        PASSPHRASE,
        FRIENDBOT_URL,
        30,
    )
    assert (await net.server.get_version_info()).protocol_version == 30

    latest = await net.server.get_latest_ledger()
    assert (latest.sequence, latest.close_time) == (landed.ledger, landed.create_at)
    assert sha256(b64decode(latest.header_xdr)).hexdigest() == latest.id
    assert xdr.LedgerHeader.from_xdr(latest.header_xdr).previous_ledger_hash.hash.hex() == previous.id
    (processed,) = xdr.LedgerCloseMeta.from_xdr(latest.metadata_xdr).v2.tx_processing
    assert processed.result.transaction_hash.hash.hex() == landed.transaction_hash

    health = (await net.sandbox.rpc(request("getHealth")))["result"]
    assert health == {
        "status": "healthy",
        "latestLedger": latest.sequence,
        "latestLedgerCloseTime": str(latest.close_time),
        "oldestLedger": 1,
        "oldestLedgerCloseTime": str(landed.oldest_ledger_close_time),
        "ledgerRetentionWindow": 120_960,
    }


async def test_fee_statistics_cover_their_windows(net):
    await net.close(50)
    await net.land(await net.snapshot(fee=900))
    await net.new_accounts(2)
    await net.close(10)
    stats = await net.server.get_fee_stats()
    soroban, classic = stats.soroban_inclusion_fee, stats.inclusion_fee
    assert (soroban.p99, soroban.transaction_count, soroban.ledger_count) == (100, 1, 50)
    assert (classic.p50, classic.transaction_count, classic.ledger_count) == (100, 0, 10)


async def test_bad_requests_get_their_codes(net):
    key = instance_key(METER).to_xdr()
    for body, code in [
        (b"", -32700),
        (b"\xff{", -32700),
        (b"[" * 100_000, -32700),
        (b" " * 600_000, -32600),
        (b"[]", -32600),
        (b'{"method": "getHealth"}', -32600),
        (request("close_ledger"), -32601),
        (request("getHealth", [1]), -32602),
        (request("getTransaction"), -32602),
        (request("getTransaction", {"hash": "zz" * 32}), -32602),
        (request("getLedgerEntries", {"keys": [key] * 201}), -32602),
        (request("getLedgerEntries", {"keys": [key, 5]}), -32602),
        (request("getLedgerEntries", {"keys": [key], "xdrFormat": "json"}), -32602),
        (request("sendTransaction", {"transaction": "AAAA"}), -32602),
        (request("simulateTransaction", {"transaction": 1}), -32602),
    ]:
        assert (await net.sandbox.rpc(body))["error"]["code"] == code, body[:80]
    reply = await net.sandbox.rpc(request("simulateTransaction", {"transaction": "é"}))
    assert (reply["id"], reply["result"]["error"]) == (7, "Could not unmarshal transaction")


async def test_damaged_envelopes_are_answered_and_never_queued(net):
    sound = await net.snapshot()
    chance = random.Random(1)
    for _ in range(150):
        damaged = bytearray(b64decode(sound.to_xdr()))
        damaged[chance.randrange(len(damaged))] ^= 1 << chance.randrange(8)
        params = {"transaction": b64encode(damaged).decode()}
        assert "latestLedger" in (await net.sandbox.rpc(request("simulateTransaction", params)))["result"]
        sent = await net.sandbox.rpc(request("sendTransaction", params))
        assert sent["error"]["code"] == -32602 if "error" in sent else sent["result"]["status"] == "ERROR"
    assert (await net.land(sound)).status.value == "SUCCESS"

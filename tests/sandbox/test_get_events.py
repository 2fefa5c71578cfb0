"""getEvents, and the events of fees and classic operations."""

import json

from stellar_sdk import Address, Keypair, MuxedAccount, scval, xdr
from stellar_sdk.asset import Asset

from starwheel.host.sandbox import Settings
from starwheel.model.events import ledger_of, place_after
from support.model_events import EventLog
from support.sandbox import ISSUER, METER, NATIVE, OPERATOR, USD, USD_ASSET, skip_ledgers, stepped

ME, XLM = OPERATOR.public_key, Asset.native()
TRANSFER, FEE, RECORDED = (scval.to_symbol(name).to_xdr() for name in ("transfer", "fee", "recorded"))
FROM_ME = scval.to_address(ME).to_xdr()


async def ask(net, **params):
    request = {"jsonrpc": "2.0", "id": 1, "method": "getEvents", "params": params}
    reply = await net.sandbox.rpc(json.dumps(request).encode())
    return reply.get("result") or reply["error"]


def plain(event):
    values = map(scval.to_native, (*event["topic"], event["value"]))
    return event["contractId"], *(each.address if isinstance(each, Address) else each for each in values)


async def moved(net, builder, *signers):
    landed = await net.run(builder, *signers)
    events = (await ask(net, startLedger=landed.ledger))["events"]
    assert sum(map(len, landed.events.contract_events_xdr)) == len(events) - 1
    return [plain(event) for event in events[1:]]


async def test_classic_operations_emit_as_cap_67_says(net):
    key = Keypair.random()
    you, usd = key.public_key, f"USD:{ISSUER.public_key}"
    builder = (await net.builder()).append_create_account_op(you, "5").append_payment_op(you, XLM, "1")
    assert await moved(net, builder) == [(NATIVE, "transfer", ME, you, "native", n * 10**7) for n in (5, 1)]

    builder = (await net.builder()).add_text_memo("rent").append_payment_op(you, XLM, "1")
    builder.append_payment_op(MuxedAccount(you, 7), XLM, "1").append_payment_op(
        ISSUER.public_key, USD_ASSET, "1"
    )
    assert await moved(net, builder) == [
        (NATIVE, "transfer", ME, you, "native", {"amount": 10**7, "to_muxed_id": "rent"}),
        (NATIVE, "transfer", ME, you, "native", {"amount": 10**7, "to_muxed_id": 7}),
        (USD, "burn", ME, usd, 10**7),
    ]
    builder = (await net.builder(ISSUER)).add_id_memo(0).append_payment_op(ME, USD_ASSET, "1")
    assert await moved(net, builder, ISSUER) == [(USD, "mint", ME, usd, {"amount": 10**7, "to_muxed_id": 0})]
    builder = (await net.builder(key)).append_account_merge_op(ME)
    assert await moved(net, builder, key) == [(NATIVE, "transfer", you, ME, "native", 8 * 10**7 - 100)]


async def test_a_classic_payment_and_the_contracts_transfer_emit_the_same(net):
    [key] = await net.new_payees(1)
    to = MuxedAccount(key.public_key, 7).account_muxed
    classic = await moved(net, (await net.builder()).append_payment_op(to, USD_ASSET, "1"))
    await net.invoke(USD, "transfer", *map(scval.to_address, (ME, to)), scval.to_int128(10**7))
    by_host = await ask(net, startLedger=await net.ledger(), filters=[{"contractIds": [USD]}])
    assert classic == list(map(plain, by_host["events"]))


async def test_fees_come_before_and_after_all_and_are_all_that_a_failure_emits(net):
    [poor] = await net.new_accounts(1, "2")
    failing = (await net.builder(poor)).append_payment_op(ME, XLM, "0.1").append_payment_op(ME, XLM, "9")
    await net.send(await net.prepare(failing, poor))
    landed = await net.land(await net.snapshot())
    events = (await ask(net, startLedger=landed.ledger))["events"]
    assert [
        (each["topic"][0], each["transactionIndex"], int(each["id"][-10:]), each["inSuccessfulContractCall"])
        for each in events
    ] == [(FEE, 0, 0, False), (FEE, 0, 1, True), (RECORDED, 2, 0, True), (FEE, 2**20 - 1, 0, True)]
    assert plain(events[2]) == (METER, "recorded", "m", 1, 1)
    assert (events[2]["txHash"], ledger_of(events[2]["id"])) == (landed.transaction_hash, landed.ledger)
    paid = xdr.TransactionResult.from_xdr(landed.result_xdr).fee_charged.int64
    assert plain(events[1])[-1] + plain(events[3])[-1] == paid
    assert len(landed.events.transaction_events_xdr) == 2


async def test_the_model_network_answers_as_the_sandbox_does(net):
    first, log = await net.ledger() + 1, EventLog()
    for at in range(3):
        await net.land(await net.snapshot(at))
        await net.invoke(NATIVE, "transfer", *map(scval.to_address, (ME, METER)), scval.to_int128(at))
    latest = await net.ledger()
    named = [{"topics": [[RECORDED, "**"], [TRANSFER, "**"]]}]
    events = (await ask(net, startLedger=first, filters=named))["events"]
    for each in events:
        closed = int((await net.server.get_transaction(each["txHash"])).create_at)
        log.add(each["ledger"], closed, [(each["contractId"], each["topic"], each["value"])], each["txHash"])
    counted = [
        (named, 6),
        ([{"contractIds": [METER, USD], "type": "contract"}], 3),
        ([{"type": "system"}], 0),
        ([{"topics": [[TRANSFER]]}], 0),
        ([{"topics": [[TRANSFER, "*", "*"], [RECORDED, "*", "*"]]}], 3),
        ([{"topics": [["*", FROM_ME, "*", "*", "**"]]}, {"contractIds": [METER], "topics": [["**"]]}], 6),
    ]
    starts = [{"startLedger": ledger} for ledger in (first, latest, latest + 1)]
    starts.append({"startLedger": first, "endLedger": first + 2})
    cursors = [events[0]["id"], *map(place_after, (0, first, latest, latest + 1))]
    for filters, count in counted:
        assert len((await ask(net, startLedger=first, filters=filters))["events"]) == count
        for paging in ({}, {"limit": 1}, {"limit": 3}):
            asked = [start | {"pagination": paging} for start in starts]
            asked += [{"pagination": paging | {"cursor": cursor}} for cursor in cursors]
            for params in asked:
                (modelled,) = log.answer(params | {"filters": filters}, 1, latest).values()
                assert modelled.items() <= (await ask(net, filters=filters, **params)).items()


async def test_a_search_covers_10_000_ledgers(tmp_path):
    async with stepped(tmp_path) as net:
        first = await net.ledger()
        await net.close()
    skip_ledgers(tmp_path, 15_000)
    async with stepped(tmp_path) as net:
        await net.land(await net.snapshot())
        page = await ask(net, startLedger=first, filters=[{"contractIds": [METER]}])
        assert (page["events"], page["cursor"]) == ([], place_after(first + 9_999))
        page = await ask(net, pagination={"cursor": page["cursor"]}, filters=[{"contractIds": [METER]}])
        assert (len(page["events"]), page["cursor"]) == (1, place_after(page["latestLedger"]))


async def test_events_leave_with_their_ledgers(tmp_path):
    async with stepped(tmp_path, settings=Settings(retention=3)) as net:
        ledger = (await net.land(await net.snapshot())).ledger
        await net.close(2)
        assert (await ask(net, startLedger=ledger))["events"]
        await net.close()
        message = f"startLedger must be within the ledger range: {ledger + 1} - {ledger + 3}"
        assert await ask(net, startLedger=ledger) == {"code": -32600, "message": message}
        assert not list(net.network.store.events("", "9"))


async def test_a_bad_request_gets_stellar_rpcs_message(net):
    def filtered(**filter):
        return {"startLedger": 1, "filters": [{}, filter]}

    in_topic = "filter 2 invalid: topic 1 invalid:"
    for params, message in [
        ({}, "startLedger must be positive"),
        ({"startLedger": -1}, "startLedger must be an unsigned"),
        ({"endLedger": 2, "pagination": {"cursor": "1-1"}}, "ledger ranges and cursor cannot both be set"),
        ({"pagination": {"cursor": "soon"}}, "invalid event id soon"),
        ({"startLedger": 1, "pagination": {"limit": 10_001}}, "limit must not exceed 10000"),
        ({"startLedger": 1, "filters": [{}] * 6}, "maximum 5 filters per request"),
        (filtered(type="diagnostic"), "filter 2 invalid: filter type invalid: if set, type must be either"),
        (filtered(contractIds=[METER] * 6), "filter 2 invalid: maximum 5 contract IDs per filter"),
        (filtered(contractIds=[METER, ME]), "filter 2 invalid: contract ID 2 invalid"),
        (filtered(topics=[["*"]] * 6), "filter 2 invalid: maximum 5 topics per filter"),
        (filtered(topics=[[]]), f"{in_topic} topic must have at least 1 segment"),
        (filtered(topics=[["*"] * 5]), f"{in_topic} topic cannot have more than 4 segments"),
        (filtered(topics=[["**", "*"]]), f"{in_topic} segment 1 invalid: wildcard '**' is only allowed"),
        (filtered(topics=[["transfer"]]), f"{in_topic} a segment must be"),
    ]:
        error = await ask(net, **params)
        assert error["code"] == -32602 and error["message"].startswith(message)

import asyncio
from dataclasses import replace

import pytest
from stellar_sdk import scval, xdr

from soroban.orders import snapshot, tariff
from soroban.rig import START_MS, rigged
from starwheel.errors import Refused
from starwheel.model.actions import KeepAlive, OpenChannels
from starwheel.model.call import Outcome
from starwheel.model.codec import encode
from starwheel.model.readings import Server
from starwheel.model.reasons import Fault, reason_of
from support import model_xdr as wire
from support.model_network import API_KEY, CONTRACT, NETWORK, PASSPHRASE, REFUND, RESOURCE_FEE, XLM, Faults

BID_FEE = RESOURCE_FEE + 100
FEE = BID_FEE - REFUND
ABSENT_CONTRACT = "CAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABSC4"


@rigged
async def test_another_passphrase_stops_the_call_before_it_is_signed(rig):
    rig.network.passphrase = "Another network"
    rig.keys.locked = True  # Signing would wait for ever.
    outcome = await rig.submitter.submit(rig.order())
    assert (outcome.status, outcome.wrong_network) == ("failed", True)
    with pytest.raises(Refused, match="another network"):
        await rig.inspector.dry_run(rig.order())


@rigged
async def test_another_networks_word_is_no_proof(rig):
    rig.network.faults = Faults(left_out=1)
    running = rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.network.passphrase = "Another network"
    outcome = await running
    assert (outcome.status, outcome.wrong_network, len(rig.envelopes())) == ("unknown", True, 1)


@pytest.mark.parametrize("reload_after_s", [None, 10, 86_400])  # After a day the new chain is the longer one.
@rigged
async def test_a_reset_stops_calls_until_it_is_accepted(rig, reload_after_s):
    await rig.submitter.submit(rig.order(1))
    await asyncio.sleep(10)
    rig.network.reset()
    rig.network.create_account(rig.address)
    if reload_after_s:
        await asyncio.sleep(reload_after_s)
        await rig.crash()
    for at in (2, 3):
        outcome = await rig.submitter.submit(rig.order(at))
        assert (outcome.status, outcome.wrong_network) == ("failed", True)
        assert "was reset" in str(outcome.cause)
    await rig.inspector.accept_reset(NETWORK)
    assert (await rig.submitter.submit(rig.order(4))).status == "succeeded"


@pytest.mark.parametrize("accepted_first", [False, True])
@rigged
async def test_a_transaction_that_was_out_during_a_reset_is_unknown(rig, accepted_first):
    running = rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await asyncio.sleep(2)
    rig.network.reset()
    if accepted_first:
        await rig.crash()
        await rig.inspector.accept_reset(NETWORK)
        running = rig.submitter.submit(order)
    outcome = await running
    assert (outcome.status, outcome.wrong_network) == ("unknown", True)


@rigged
async def test_a_node_far_behind_is_not_a_reset(rig):
    old = rig.network.answer("getHealth", {})["result"]
    await asyncio.sleep(86_400)
    await rig.submitter.submit(rig.order(1))
    await rig.crash()
    rig.answer("getHealth", old)
    running = rig.submitter.submit(rig.order(2))
    await asyncio.sleep(30)
    rig.heal()
    assert (await running).status == "succeeded"


@rigged
async def test_a_server_whose_health_has_no_close_time_works(rig):
    rig.answer("getHealth", {"status": "healthy", "latestLedger": 1})
    assert (await rig.submitter.submit(rig.order())).status == "succeeded"


def opening(rig, opens_in_s):
    return rig.order(operation=tariff(7, int(rig.true_time() / 1000 + opens_in_s)))


@rigged
async def test_a_contract_that_opens_at_the_due_time_waits_for_the_next_ledger(rig):
    await asyncio.sleep(3)
    assert (await rig.submitter.submit(opening(rig, 0))).status == "succeeded"
    assert "waiting for the first ledger after the due time" in rig.stages()


@pytest.mark.parametrize(("clock_error_s", "within_s"), [(0, 7), (3_600, 70)])
@rigged
async def test_a_real_refusal_is_named_and_free(rig, clock_error_s, within_s):
    await asyncio.sleep(3)
    rig.offset_ms = clock_error_s * 1000
    outcome = await asyncio.wait_for(rig.submitter.submit(opening(rig, 10**6)), within_s)
    cause = Fault.CONTRACT_REFUSED_BY_NAME(number=1, name="TooEarly")
    assert outcome == Outcome("failed", fee=0, code=1, cause=cause)
    assert str(outcome.cause) == "The contract refused with error 1: TooEarly."


@rigged
async def test_a_dry_run_does_not_wait_for_ever_for_the_due_ledger(rig):
    with pytest.raises(Refused, match="TooEarly"):
        await asyncio.wait_for(rig.inspector.dry_run(replace(opening(rig, 600), due=START_MS + 600_000)), 16)


@rigged
async def test_a_nodes_own_fault_in_simulation_is_not_the_contracts_refusal(rig):
    rig.answer("simulateTransaction", {"error": "database is locked", "latestLedger": 0})
    running = rig.submitter.submit(rig.order())
    await asyncio.sleep(60)
    rig.heal()
    assert (await running).status == "succeeded"


@pytest.mark.parametrize("fault", ["lost_request", "overload"])
@rigged
async def test_a_lasting_outage_is_told_without_showing_the_url(rig, fault):
    rig.network.faults = Faults(**{fault: 1})
    outcome = await rig.submitter.submit(rig.order(start_by=int(rig.clock()) + 600_000))
    with pytest.raises(Refused) as refusal:
        await rig.inspector.probe(NETWORK.url)
    said = encode([outcome, rig.progress, str(outcome.cause), rig.stages(), str(refusal.value)])
    assert "RPC server" in said
    assert API_KEY not in said
    assert "rpc.invalid" not in said


@pytest.mark.parametrize(
    ("going_bid", "max_fee", "bid"),
    [(0, XLM, 10_000), (5_000, XLM, 500_000), (10**9, RESOURCE_FEE + 300, 300)],
)
@rigged
async def test_the_bid_follows_the_fee_statistics_within_the_ceiling(rig, going_bid, max_fee, bid):
    rig.network.going_bid = going_bid
    await rig.submitter.submit(rig.order(max_fee=max_fee))
    assert [sent.bid for sent in rig.envelopes()] == [bid]


@rigged
async def test_a_fee_over_the_ceiling_is_not_sent(rig):
    rig.submitter.submit(rig.order(max_fee=BID_FEE - 1))
    await asyncio.sleep(100)
    assert str(rig.progress[-1].waits_for) == (
        "The fee would be 0.00501 XLM, which is over what is left of the job's fee ceiling (0.0050099 XLM)."
    )
    assert not rig.network.sends


@rigged
async def test_failed_attempts_count_toward_the_ceiling(rig):
    rig.network.faults = Faults(stale_simulation=1)
    outcome = await rig.submitter.submit(rig.order(max_fee=FEE + BID_FEE))
    assert (outcome.status, outcome.fee) == ("failed", 2 * FEE)
    assert "fee ceiling" in str(outcome.cause)


@rigged
async def test_the_daily_budget_survives_a_reload_and_renews_at_midnight_utc(rig):
    def submit(at):
        return rig.submitter.submit(rig.order(at, daily_budget=FEE + BID_FEE))

    assert [(await submit(at)).status for at in (1, 2)] == ["succeeded"] * 2
    await rig.crash()
    running = submit(3)
    await asyncio.sleep(100)
    rig.offset_ms = -86_400_000
    await asyncio.sleep(100)
    rig.offset_ms = 0
    assert (await rig.inspector.account(NETWORK, rig.address)).spent_today == 2 * FEE
    assert 0 <= (await running).sent_at - (START_MS + 16 * 3_600_000) < 35_000


@rigged
async def test_fees_in_flight_count_toward_the_budget(rig):
    opened = await rig.open_channels(5)
    budget = opened.fee + 2 * (BID_FEE + 100)
    running = [rig.submitter.submit(rig.order(at, channels=5, daily_budget=budget)) for at in range(5)]
    await asyncio.sleep(600)
    assert (sum(each.done() for each in running), len(rig.envelopes())) == (2, 1 + 2)


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"operation": replace(snapshot(1), contract="meter")}, "contract"),
        ({"operation": replace(snapshot(1), contract=ABSENT_CONTRACT)}, "contract"),
        ({"address": "SECRET"}, "address"),
        ({"operation": replace(snapshot(1), function="nope")}, "function"),
        ({"operation": snapshot(-1)}, "args.at"),
        ({"operation": KeepAlive(CONTRACT, {"threshold_days": "soon"})}, "threshold_days"),
        ({"operation": KeepAlive(CONTRACT, {"threshold_days": 40})}, "extend_to_days"),
        ({"operation": KeepAlive(CONTRACT, {"days": 4})}, "args"),
        ({"operation": OpenChannels(101)}, "count"),
    ],
)
@rigged
async def test_bad_input_names_its_field(rig, changes, field):
    with pytest.raises(Refused) as refusal:
        await rig.inspector.dry_run(rig.order(**changes))
    assert refusal.value.field == field
    assert "SECRET" not in str(refusal.value)
    outcome = await rig.submitter.submit(rig.order(**changes))
    assert outcome == Outcome("failed", fee=0, cause=reason_of(refusal.value))
    assert str(outcome.cause) == str(refusal.value)


@rigged
async def test_reads_change_nothing(rig):
    dry_run = await rig.inspector.dry_run(rig.order())
    assert (dry_run.value, dry_run.fee, dry_run.restores) == (1, BID_FEE, False)
    assert (await rig.inspector.dry_run(rig.order(channels=2))).fee == BID_FEE + 100
    probe = await rig.inspector.probe(NETWORK.url)
    assert probe == Server(PASSPHRASE, protocol=30, ledger=1_000, friendbot=False)
    with pytest.raises(Refused, match="no friendbot"):
        await rig.inspector.fund(NETWORK, rig.address)
    assert not rig.network.sends
    assert not any(rig.storage.tables.values())


@rigged
async def test_code_is_fetched_once_also_through_an_external_reference(rig):
    direct = await rig.inspector.describe(NETWORK, CONTRACT)
    kind = xdr.ContractExecutableType.CONTRACT_EXECUTABLE_EXTERNAL_REF
    reference = xdr.ContractExecutableExternalRef(scval.to_address(CONTRACT).address, xdr.SCString(b"v1"))
    key, instance = wire.instance_entry(CONTRACT, xdr.ContractExecutable(kind, external_ref=reference))
    (wasm,) = rig.network.answer("getLedgerEntries", {"keys": [key]})["result"]["entries"]
    wasm_hash = xdr.LedgerEntryData.from_xdr(wasm["xdr"]).contract_data.val.instance.executable.wasm_hash.hash
    tag = wire.data_entry(CONTRACT, scval.to_executable_tag(b"v1"), scval.to_bytes(wasm_hash))
    entries = dict([(key, instance), tag])  # Asking for the code again would be a KeyError.
    rig.network.intercept = lambda method, params: (
        {"latestLedger": 1, "entries": [{"key": key, "xdr": entries[key]} for key in params["keys"]]}
        if method == "getLedgerEntries"
        else None
    )
    assert await rig.inspector.describe(NETWORK, CONTRACT) == direct

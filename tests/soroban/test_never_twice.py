import asyncio
import json
import re
from pathlib import Path

import pytest

from soroban.rig import rigged
from starwheel.errors import Refused
from starwheel.soroban.life import TABLE, State
from support import model_xdr as wire
from support.model_network import NETWORK, REFUND, RESOURCE_FEE, Faults

FEE = RESOURCE_FEE + 100 - REFUND


@rigged
async def test_a_call_reports_its_value_fee_hash_and_ledger(rig):
    outcome = await rig.service.submit(rig.call())
    (landing,), ((sent_at, sent),) = rig.network.landings, rig.network.sends
    assert outcome == {
        "status": "succeeded",
        "value": 1,
        "fee": FEE,
        "hash": sent.hash,
        "ledger": landing.ledger,
        "sent_at": int(sent_at),
    }
    assert rig.progress[-1] == {"id": "run-1", "stage": "sent", "hash": sent.hash}


@rigged
async def test_one_id_is_one_call_concurrently_later_and_after_a_crash(rig):
    call = rig.call()
    first, second = await asyncio.gather(rig.service.submit(call), rig.service.submit(call))
    assert first == second == await rig.service.submit(call)
    assert await rig.crash() == [{"call": call, "prepared": False}]
    assert await rig.service.submit(call) == first
    assert rig.count() == len(rig.network.sends) == 1
    await rig.service.acknowledge("run-1")
    assert await rig.crash() == []


@rigged
async def test_an_unfinished_call_cannot_be_acknowledged_or_discarded_away(rig):
    rig.start(call := rig.call())
    await rig.until_sent()
    await rig.service.acknowledge("run-1")
    await rig.crash()
    await rig.service.acknowledge("run-1")
    await rig.service.discard("run-1")
    assert (await rig.service.submit(call))["status"] == "succeeded"
    assert rig.count() == 1


@rigged
async def test_nothing_is_sent_while_the_journal_cannot_be_written(rig):
    rig.storage.failing = True
    outcome = await rig.service.submit(rig.call())
    assert outcome["status"] == "failed"
    assert outcome["cause"] == "The journal could not be written: the disk is full"
    assert not rig.network.sends


@rigged
async def test_an_outcome_is_not_returned_while_the_journal_says_otherwise(rig):
    running = rig.start(rig.call())
    await rig.until_sent()
    rig.storage.failing = True
    await asyncio.sleep(100)
    assert not running.done()
    rig.storage.failing = False
    assert (await running)["status"] == "succeeded"


@pytest.mark.parametrize(
    "answer",
    [
        {"status": "TRY_AGAIN_LATER"},
        {"status": "ERROR", "errorResultXdr": wire.refusal("txBAD_SEQ")},
        {"status": "ERROR", "errorResultXdr": wire.refusal("txTOO_LATE")},
        {"status": "ERROR", "errorResultXdr": wire.refusal("txBAD_AUTH")},
        {"status": "ERROR", "errorResultXdr": "AAAA"},
        {},
    ],
)
@rigged
async def test_no_answer_to_a_send_is_taken_for_failure(rig, answer):
    def pass_on_but_deny(method, params):
        if method == "sendTransaction":
            return answer | {"latestLedger": rig.network.answer(method, params)["result"]["latestLedger"]}
        return None

    rig.network.intercept = pass_on_but_deny
    assert (await rig.service.submit(rig.call()))["status"] == "succeeded"
    assert rig.count() == len(rig.envelopes()) == 1


@rigged
async def test_a_dropped_transaction_is_replaced_only_after_its_time_bound_and_bids_more(rig):
    rig.network.faults = Faults(left_out=1)
    running = rig.start(rig.call())
    await rig.until_sent()
    rig.network.faults = Faults()
    assert (await running)["status"] == "succeeded"
    old, new = rig.envelopes()
    assert min(at for at, sent in rig.network.sends if sent == new) > old.max_time * 1000
    assert (old.bid, new.bid, rig.count()) == (100, 200, 1)


@rigged
async def test_replacements_are_bounded(rig):
    rig.network.lowest_bid = 10**6
    outcome = await rig.service.submit(rig.call())
    assert (outcome["status"], outcome["fee"]) == ("failed", 0)
    assert "txINSUFFICIENT_FEE" in outcome["cause"]
    assert [sent.bid for sent in rig.envelopes()] == [100, 200, 400, 800, 1600]


@rigged
async def test_a_refusal_that_needs_a_person_is_not_retried(rig):
    rig.answer(
        "sendTransaction",
        {"status": "ERROR", "errorResultXdr": wire.refusal("txBAD_AUTH"), "latestLedger": 0},
    )
    outcome = await rig.service.submit(rig.call())
    assert outcome["status"] == "failed"
    assert "txBAD_AUTH" in outcome["cause"]
    (sent,) = rig.envelopes()
    assert rig.clock() > sent.max_time * 1000


@rigged
async def test_landed_failures_are_retried_twice_and_every_fee_is_reported(rig):
    rig.network.faults = Faults(stale_simulation=1)
    outcome = await rig.service.submit(rig.call())
    assert (outcome["status"], outcome["fee"], len(rig.network.landings)) == ("failed", 3 * FEE, 3)
    assert "INVOKE_HOST_FUNCTION_TRAPPED" in outcome["cause"]


@rigged
async def test_unreadable_metadata_loses_only_the_value(rig):
    rig.network.faults = Faults(unreadable_meta=1)
    outcome = await rig.service.submit(rig.call())
    assert outcome["status"] == "succeeded"
    assert "value" not in outcome


@pytest.mark.parametrize(("arrived", "status", "envelopes"), [(True, "unknown", 1), (False, "succeeded", 2)])
@rigged
async def test_past_the_history_only_the_sequence_number_can_tell(rig, arrived, status, envelopes):
    rig.network.retention = 100
    if not arrived:
        rig.answer("sendTransaction", {})
    rig.start(call := rig.call())
    await rig.until_sent()
    await rig.crash()
    rig.heal()
    await asyncio.sleep(3_600)
    outcome = await rig.service.submit(call)
    assert (outcome["status"], outcome["hash"]) == (status, rig.envelopes()[-1].hash)
    assert (rig.count(), len(rig.envelopes())) == (1, envelopes)


@rigged
async def test_one_not_found_from_a_node_that_is_catching_up_is_no_proof(rig):
    rig.start(call := rig.call())
    await rig.until_sent()
    await rig.crash()
    await asyncio.sleep(120)
    rig.network.advance()
    # One for the look-up that notices the time bound, and one for the first search after it.
    answers = [rig.network.answer("getTransaction", {"hash": "0" * 64})["result"]] * 2
    rig.network.intercept = lambda method, _: (
        answers.pop() if method == "getTransaction" and answers else None
    )
    assert (await rig.service.submit(call))["status"] == "succeeded"
    assert (answers, rig.count()) == ([], 1)


@rigged
async def test_equal_calls_built_on_one_stale_view_do_not_share_a_success(rig):
    stale = {}

    def remember(method, params):
        if method in ("getHealth", "getLedgerEntries", "simulateTransaction") and not rig.network.sends:
            stale[method, str(params)] = rig.network.answer(method, params)["result"]

    rig.network.intercept = remember
    await rig.service.submit(first := rig.call())
    await rig.crash()
    rig.network.intercept = lambda method, params: stale.pop((method, str(params)), None)
    assert (await rig.service.submit(first | {"id": "twin"}))["value"] == 2
    assert rig.envelopes()[0].sequence == rig.envelopes()[1].sequence


@rigged
async def test_a_sent_transaction_outlasts_an_outage_with_bounded_back_off(rig):
    running = rig.start(rig.call())
    await rig.until_sent()
    rig.network.offline = True
    await asyncio.sleep(3_600)
    assert sum(rig.network.requests.values()) < 3_600 / 5
    rig.network.offline = False
    assert (await asyncio.wait_for(running, 180))["status"] == "succeeded"


@rigged
async def test_a_resumed_call_uses_the_networks_new_url(rig):
    rig.start(call := rig.call())
    await rig.until_sent()
    await rig.crash()
    urls, post = set(), rig.network.post
    rig.network.post = lambda url, body: urls.add(url) or post(url, body)
    outcome = await rig.service.submit(call | {"network": NETWORK | {"url": "https://new.invalid"}})
    assert (outcome["value"], urls) == (1, {"https://new.invalid"})


@rigged
async def test_a_call_withdrawn_in_the_queue_is_never_built(rig):
    first, second = rig.start(rig.call(1)), rig.start(rig.call(2))
    await rig.until_sent()
    await rig.service.withdraw("run-2")
    assert await second == {"status": "withdrawn", "fee": 0}
    assert not first.done()
    await first
    assert len(rig.envelopes()) == 1


@pytest.mark.parametrize(("left_out", "status"), [(0, "succeeded"), (1, "withdrawn")])
@rigged
async def test_a_call_withdrawn_after_its_send_is_followed_but_not_sent_again(rig, left_out, status):
    rig.network.faults = Faults(left_out=left_out)
    running = rig.start(rig.call())
    await rig.until_sent()
    await rig.service.withdraw("run-1")
    assert (await running)["status"] == status
    assert len(rig.network.sends) == 1


@rigged
async def test_submitting_as_withdrawn_touches_no_network(rig):
    assert await rig.service.submit(rig.call(), withdrawn=True) == {"status": "withdrawn", "fee": 0}
    assert not rig.network.requests


@rigged
async def test_a_locked_key_makes_the_call_wait_and_say_so(rig):
    rig.keys.locked = True
    first, second = rig.start(rig.call(1)), rig.start(rig.call(2))
    await asyncio.sleep(3_600)
    assert rig.stages()[-1] == "waiting for its key, which is locked or missing"
    assert rig.network.requests["simulateTransaction"] == 1
    await rig.service.withdraw("run-1")
    assert (await first)["status"] == "withdrawn"
    rig.keys.locked = False
    assert (await second)["status"] == "succeeded"


@rigged
async def test_a_journal_from_a_newer_version_is_left_alone(rig):
    newer = {"run-1": json.dumps({"format": 2})}
    rig.storage.tables["journal"] = dict(newer)
    with pytest.raises(Refused, match="newer Starwheel"):
        await rig.crash()
    assert (await rig.service.submit(rig.call()))["status"] == "unknown"
    assert rig.storage.tables["journal"] == newer
    assert not rig.network.requests


def test_the_docs_show_the_state_table():
    page = (Path(__file__).parents[2] / "docs/transactions.md").read_text()
    assert re.findall(r"^\| `(\w+)` \| ([^|]+) \|$", page, re.M) == [
        (each.name, each.value) for each in State
    ]
    rows = [(state.name, event.value, to.name) for state in TABLE for event, to in TABLE[state].items()]
    assert re.findall(r"^\| `(\w+)` \| ([^|]+) \| `(\w+)` \|$", page, re.M) == rows

import asyncio
import re
from dataclasses import replace
from pathlib import Path

import pytest

from soroban.orders import call_id
from soroban.rig import rigged
from starwheel.errors import StorageFailed
from starwheel.model.call import Journaled, Outcome, Progress
from starwheel.model.events import Emitted
from starwheel.model.reasons import Stage
from starwheel.soroban.submission.life import TABLE, State
from support import model_xdr as wire
from support.model_network import CONTRACT, NETWORK, REFUND, RESOURCE_FEE, Faults

FEE = RESOURCE_FEE + 100 - REFUND


@rigged
async def test_a_call_reports_its_value_fee_hash_and_ledger(rig):
    outcome = await rig.submitter.submit(rig.order())
    (landing,), ((sent_at, sent),) = rig.network.landings, rig.network.sends
    assert outcome == Outcome(
        "succeeded",
        value=1,
        has_value=True,
        events=[Emitted(CONTRACT, "recorded", {"meter": "m", "at": 1, "times": 1})],
        fee=FEE,
        hash=sent.hash,
        ledger=landing.ledger,
        sent_at=int(sent_at),
    )
    assert rig.progress[-1] == Progress(call_id("run-1"), Stage.SENT(), sent.hash)
    assert rig.stages()[-1] == "sent"


@rigged
async def test_one_id_is_one_call_concurrently_later_and_after_a_crash(rig):
    order = rig.order()
    first, second = await asyncio.gather(rig.submitter.submit(order), rig.submitter.submit(order))
    assert first == second == await rig.submitter.submit(order)
    assert await rig.crash() == [Journaled(order, prepared=False)]
    assert await rig.submitter.submit(order) == first
    assert rig.count() == len(rig.network.sends) == 1
    await rig.submitter.acknowledge(call_id("run-1"))
    assert await rig.crash() == []


@rigged
async def test_an_unfinished_call_cannot_be_acknowledged_or_discarded_away(rig):
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await rig.submitter.acknowledge(call_id("run-1"))
    await rig.crash()
    await rig.submitter.acknowledge(call_id("run-1"))
    await rig.submitter.discard(call_id("run-1"))
    assert (await rig.submitter.submit(order)).status == "succeeded"
    assert rig.count() == 1


@rigged
async def test_nothing_is_sent_while_the_journal_cannot_be_written(rig):
    rig.storage.failing = True
    rig.submitter.submit(rig.order())
    await asyncio.sleep(600)
    assert str(rig.progress[-1].waits_for) == "The journal could not be written: the disk is full"
    assert not rig.network.sends


@rigged
async def test_an_outcome_is_not_returned_while_the_journal_says_otherwise(rig):
    running = rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.storage.failing = True
    await asyncio.sleep(100)
    assert not running.done()
    rig.storage.failing = False
    assert (await running).status == "succeeded"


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
    assert (await rig.submitter.submit(rig.order())).status == "succeeded"
    assert rig.count() == len(rig.envelopes()) == 1


@rigged
async def test_a_dropped_transaction_is_replaced_only_after_its_time_bound_and_bids_more(rig):
    rig.network.faults = Faults(left_out=1)
    running = rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.network.faults = Faults()
    assert (await running).status == "succeeded"
    old, new = rig.envelopes()
    assert min(at for at, sent in rig.network.sends if sent == new) > old.max_time * 1000
    assert (old.bid, new.bid, rig.count()) == (10_000, 20_000, 1)


@rigged
async def test_replacements_bid_no_more_than_the_ceiling(rig):
    rig.network.lowest_bid = 10**6
    rig.submitter.submit(rig.order(max_fee=52_000))
    await asyncio.sleep(900)
    assert "busy and wants a fee of 0.105 XLM" in str(rig.progress[-1].waits_for)
    assert {sent.bid for sent in rig.envelopes()} == {2000}


@rigged
async def test_a_refusal_that_needs_a_person_is_not_retried(rig):
    rig.answer(
        "sendTransaction",
        {"status": "ERROR", "errorResultXdr": wire.refusal("txBAD_AUTH"), "latestLedger": 0},
    )
    outcome = await rig.submitter.submit(rig.order())
    assert outcome.status == "failed"
    assert "txBAD_AUTH" in str(outcome.cause)
    (sent,) = rig.envelopes()
    assert rig.clock() > sent.max_time * 1000


@rigged
async def test_landed_failures_are_retried_twice_and_every_fee_is_reported(rig):
    rig.network.faults = Faults(stale_simulation=1)
    outcome = await rig.submitter.submit(rig.order())
    assert (outcome.status, outcome.fee, len(rig.network.landings)) == ("failed", 3 * FEE, 3)
    assert "INVOKE_HOST_FUNCTION_TRAPPED" in str(outcome.cause)


@rigged
async def test_unreadable_metadata_loses_only_the_value(rig):
    rig.network.faults = Faults(unreadable_meta=1)
    outcome = await rig.submitter.submit(rig.order())
    assert outcome.status == "succeeded"
    assert (outcome.has_value, outcome.value) == (False, None)


@pytest.mark.parametrize(("arrived", "status", "envelopes"), [(True, "unknown", 1), (False, "succeeded", 2)])
@rigged
async def test_past_the_history_only_the_sequence_number_can_tell(rig, arrived, status, envelopes):
    rig.network.retention = 100
    if not arrived:
        rig.answer("sendTransaction", {})
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await rig.crash()
    rig.heal()
    await asyncio.sleep(3_600)
    outcome = await rig.submitter.submit(order)
    assert (outcome.status, outcome.hash) == (status, rig.envelopes()[-1].hash)
    assert (rig.count(), len(rig.envelopes())) == (1, envelopes)


@rigged
async def test_one_not_found_from_a_node_that_is_catching_up_is_no_proof(rig):
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await rig.crash()
    await asyncio.sleep(120)
    rig.network.advance()
    # One for the look-up that notices the time bound, and one for the first search after it.
    answers = [rig.network.answer("getTransaction", {"hash": "0" * 64})["result"]] * 2
    rig.network.intercept = lambda method, _: (
        answers.pop() if method == "getTransaction" and answers else None
    )
    assert (await rig.submitter.submit(order)).status == "succeeded"
    assert (answers, rig.count()) == ([], 1)


@rigged
async def test_equal_calls_built_on_one_stale_view_do_not_share_a_success(rig):
    stale = {}

    def remember(method, params):
        if method in ("getHealth", "getLedgerEntries", "simulateTransaction") and not rig.network.sends:
            stale[method, str(params)] = rig.network.answer(method, params)["result"]

    rig.network.intercept = remember
    await rig.submitter.submit(first := rig.order())
    await rig.crash()
    rig.network.intercept = lambda method, params: stale.pop((method, str(params)), None)
    assert (await rig.submitter.submit(replace(first, id=call_id("twin")))).value == 2
    assert rig.envelopes()[0].sequence == rig.envelopes()[1].sequence


@rigged
async def test_a_sent_transaction_outlasts_an_outage_with_bounded_back_off(rig):
    running = rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.network.offline = True
    await asyncio.sleep(3_600)
    assert sum(rig.network.requests.values()) < 3_600 / 5
    rig.network.offline = False
    assert (await asyncio.wait_for(running, 180)).status == "succeeded"


@rigged
async def test_a_resumed_call_uses_the_networks_new_url(rig):
    rig.submitter.submit(order := rig.order())
    await rig.until_sent()
    await rig.crash()
    urls, post = set(), rig.network.post
    rig.network.post = lambda url, body: urls.add(url) or post(url, body)
    outcome = await rig.submitter.submit(replace(order, network=replace(NETWORK, url="https://new.invalid")))
    assert (outcome.value, urls) == (1, {"https://new.invalid"})


@rigged
async def test_a_call_withdrawn_in_the_queue_is_never_built(rig):
    first, second = rig.submitter.submit(rig.order(1)), rig.submitter.submit(rig.order(2))
    await rig.until_sent()
    rig.submitter.withdraw(call_id("run-2"))
    assert await second == Outcome("withdrawn", fee=0)
    assert not first.done()
    await first
    assert len(rig.envelopes()) == 1


@pytest.mark.parametrize(("left_out", "status"), [(0, "succeeded"), (1, "withdrawn")])
@rigged
async def test_a_call_withdrawn_after_its_send_is_followed_but_not_sent_again(rig, left_out, status):
    rig.network.faults = Faults(left_out=left_out)
    running = rig.submitter.submit(rig.order())
    await rig.until_sent()
    rig.submitter.withdraw(call_id("run-1"))
    assert (await running).status == status
    assert len(rig.network.sends) == 1


@rigged
async def test_submitting_as_withdrawn_touches_no_network(rig):
    assert await rig.submitter.submit(rig.order(), withdrawn=True) == Outcome("withdrawn", fee=0)
    assert not rig.network.requests


@rigged
async def test_a_locked_key_makes_the_call_wait_and_say_so(rig):
    rig.keys.locked = True
    first, second = rig.submitter.submit(rig.order(1)), rig.submitter.submit(rig.order(2))
    await asyncio.sleep(3_600)
    assert rig.stages()[-1] == "waiting for its key, which is locked or missing"
    assert rig.network.requests["simulateTransaction"] == 1
    rig.submitter.withdraw(call_id("run-1"))
    assert (await first).status == "withdrawn"
    rig.keys.locked = False
    assert (await second).status == "succeeded"


@rigged
async def test_a_journal_that_cannot_be_read_is_left_alone(rig):
    async def read(table):
        raise StorageFailed("the disk is gone")

    await rig.submitter.prepare(order := rig.order(in_s=3))
    await rig.submitter.close()
    journal, requests = dict(rig.storage.tables["journal"]), rig.network.requests.total()
    rig.storage.read = read
    with pytest.raises(StorageFailed):
        await rig.open()
    outcome = await rig.submitter.submit(order)
    assert (outcome.status, str(outcome.cause)) == (
        "unknown",
        "The journal could not be read. the disk is gone",
    )
    assert (rig.storage.tables["journal"], rig.network.requests.total()) == (journal, requests)


def test_the_docs_show_the_state_table():
    page = (Path(__file__).parents[2] / "docs/transactions.md").read_text()
    assert re.findall(r"^\| `(\w+)` \| ([^|]+) \|$", page, re.M) == [
        (each.name, each.value) for each in State
    ]
    rows = [(state.name, event.value, to.name) for state in TABLE for event, to in TABLE[state].items()]
    assert re.findall(r"^\| `(\w+)` \| ([^|]+) \| `(\w+)` \|$", page, re.M) == rows

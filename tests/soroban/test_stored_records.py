"""The submitter's records are a stored format."""

import json

from soroban.rig import rigged
from starwheel.model.codec import to_data
from support.model_network import NETWORK, PASSPHRASE

ATTEMPT_FIELDS = {
    *("envelope", "hashes", "lane", "source", "sequence", "max_time"),
    *("signed_ledger", "signed_time", "fee", "final", "value", "signature", "memo", "spends"),
}


@rigged
async def test_a_journal_entry_before_and_after_its_call(rig):
    def stored():
        return json.loads(rig.storage.tables["journal"]["1@0#run-1"])

    await rig.submitter.prepare(order := rig.order(in_s=3))
    before = stored()
    assert before.pop("attempt").keys() == ATTEMPT_FIELDS
    assert before == {
        "order": to_data(order),
        "prepared": True,
        "outcome": None,
        "fee": 0,
        "sent_at": None,
        "hash": None,
        "ledger": 0,
        "steps": 0,
        "failures": 0,
        "misses": 0,
        "overruns": 0,
        "memo": None,
        "shown": None,
        "verdict": None,
        "spends": {},
    }
    outcome = await rig.submitter.submit(order)
    assert stored() == before | {
        "prepared": False,
        "attempt": None,
        "outcome": to_data(outcome),
        "fee": outcome.fee,
        "sent_at": outcome.sent_at,
        "hash": outcome.hash,
        "ledger": outcome.ledger,
    }


@rigged
async def test_account_records_of_format_1_are_read_and_keep_their_fields(rig):
    spent, mark = f"spent/{rig.address}/{PASSPHRASE}", f"ledger/model/{PASSPHRASE}"
    rig.storage.tables["accounts"] = {
        spent: '{"format": 1, "day": 20833, "fees": 7}',
        mark: '{"format": 1, "ledger": 999, "time": 1799999995}',
    }
    await rig.crash()
    assert (await rig.inspector.account(NETWORK, rig.address)).spent_today == 7
    outcome = await rig.submitter.submit(rig.order())
    assert {key: json.loads(text) for key, text in rig.storage.tables["accounts"].items()} == {
        spent: {"day": 20833, "fees": 7 + outcome.fee, "tokens": {}},
        mark: {"ledger": 1_000, "time": 1_800_000_000},
    }

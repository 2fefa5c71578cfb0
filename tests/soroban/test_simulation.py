from collections import Counter
from dataclasses import replace

import pytest

from soroban.submitter_simulation import RUNS_PER_SEED, simulate
from starwheel.model.reasons import Fault
from starwheel.soroban.submission.context import Context
from starwheel.soroban.submission.life import TABLE, Event, State
from starwheel.soroban.submission.preparation import Preparation
from starwheel.soroban.submission.submission import Submission
from starwheel.soroban.submission.tracker import TransactionTracker
from starwheel.soroban.transactions import envelopes
from support.model_network import Faults

RUNS = 10_000
SEEDS = range(RUNS // RUNS_PER_SEED)


def test_ten_thousand_runs_under_faults_are_never_doubled_lost_early_or_misreported(monkeypatch):
    rows, move = set(), TransactionTracker._move

    def recording_move(self, event):
        rows.add((self.state, event))
        move(self, event)

    monkeypatch.setattr(TransactionTracker, "_move", recording_move)
    seen = sum(map(simulate, SEEDS), Counter())

    # The checks would also pass if nothing were ever sent, or no fault ever struck.
    assert sum(seen[status] for status in ("succeeded", "failed", "unknown", "withdrawn")) == RUNS
    assert seen["succeeded"] > 0.8 * RUNS
    answers = "DUPLICATE", "TRY_AGAIN_LATER", "txBAD_SEQ", "txTOO_LATE", "failed", "unknown", "withdrawn"
    for happening in (*vars(Faults()), *answers, "crash", "failed_write", "wallet"):
        assert seen[happening] >= 50, happening
    assert {state for state, _ in rows} == TABLE.keys()
    assert {event for _, event in rows} == set(Event) - {Event.NETWORK_CHANGED}


def test_long_outages_and_spent_budgets_end_with_every_call_landed_once():
    seen = sum((simulate(seed, hardship=True) for seed in range(24)), Counter())
    assert seen["succeeded"] > 0.8 * 24 * RUNS_PER_SEED
    for happening in (Fault.RPC_HTTP_ERROR, Fault.FEE_OVER_BUDGET, "crash"):
        assert seen[happening] >= 4, happening


def with_row(state, event, target):
    return lambda patch: patch.setitem(TABLE[state], event, target)


def without_the_journal(patch):
    async def save(self, entry):
        pass

    patch.setattr(Context, "save", save)


def without_the_inner_hash(patch):
    signed = envelopes.Signed
    patch.setattr(envelopes, "Signed", lambda envelope, hashes: signed(envelope, hashes[:1]))


def with_a_clock_that_is_fast(patch):
    start = Submission.start

    def hasty_start(self, order):
        self.entry.order = replace(self.entry.order, due=self.entry.order.due - 30)
        return start(self, self.entry.order)

    patch.setattr(Submission, "start", hasty_start)


def with_edits_ignored(patch):
    claim = Preparation.claim
    patch.setattr(Preparation, "claim", lambda self, order: claim(self, self.entry.order))


@pytest.mark.parametrize(
    ("sabotage", "complaint"),
    [
        pytest.param(with_row(State.SIGNED, Event.RELOAD, State.VOID), "double", id="reload is unsent"),
        pytest.param(
            with_row(State.OUT, Event.SEQUENCE_USED, State.VOID), "double", id="txBAD_SEQ is failure"
        ),
        pytest.param(with_row(State.SHUT_OUT, Event.HISTORY_GONE, State.VOID), "double", id="gone is absent"),
        pytest.param(with_row(State.OUT, Event.TIME_UP, State.UNKNOWN), "history was kept", id="gives up"),
        (without_the_journal, "not in the journal"),
        (without_the_inner_hash, "double"),
        (with_a_clock_that_is_fast, "sent_at|early"),
        (with_edits_ignored, "edited|untrue|silent loss"),
    ],
)
def test_the_checker_catches_a_broken_submitter(monkeypatch, sabotage, complaint):
    sabotage(monkeypatch)
    with pytest.raises(AssertionError, match=rf"seed \d+: .*({complaint})"):
        for seed in SEEDS[:180:3]:  # Those with no nonce.
            simulate(seed)

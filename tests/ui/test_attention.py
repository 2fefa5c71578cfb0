"""What Needs attention lists, and what it offers."""

import pytest

from starwheel.model.job import Result
from starwheel.model.reasons import Fault, Why
from starwheel.ui.model.attention import needs_attention
from support.builders import HOUR, KEYS, LOCKED, NOW, ended, job, state_of


def notices(*jobs, **more):
    return needs_attention(state_of(*jobs, keys=KEYS, **more), NOW, "UTC")


def waiting(id_, cause):
    return job(id_, run=ended(id_, "running", waits_for=cause))


def labels(notice):
    return [offer.label for offer in notice.offers]


@pytest.mark.parametrize(
    ("blocked", "offers"),
    [
        (waiting(1, Fault.KEY_UNAVAILABLE()), ["Unlock"]),
        (waiting(1, Fault.RPC_HTTP_ERROR(status=503)), ["Check the server in Settings", "Show"]),
        (waiting(1, Fault.FEE_OVER_BUDGET(fee=2, room=1)), ["Raise the budget in Settings", "Show"]),
        (waiting(1, Fault.FEE_OVER_CEILING(fee=2, room=1)), ["Raise its ceiling", "Show"]),
        (
            job(state="paused", note=Fault.NETWORK_RESET(network="testnet", after=9, tip=1)),
            ["Accept the reset in Settings", "Acknowledge", "Show"],
        ),
        (
            job(state="failed", last_run=ended(1, "interrupted"), result=Result(1, Why.CUT_OFF())),
            ["Retry", "Acknowledge", "Show"],
        ),
    ],
)
def test_a_job_that_cannot_run_is_listed_with_its_way_out(blocked, offers):
    [notice] = notices(blocked)
    assert (labels(notice), notice.weight, notice.dismissible) == (offers, 1, False)


def test_a_job_whose_last_call_was_made_elsewhere_is_listed():
    [notice] = notices(job(last_run=ended(1, "succeeded", cause=Fault.DONE_ELSEWHERE())))
    assert (notice.tone, notice.title.startswith("Another Starwheel seems to hold")) == ("warn", True)


def test_an_acknowledged_job_is_not_listed():
    assert notices(job(state="paused", note=Why.ONE_FAILURE(), acknowledged=True)) == []


def test_jobs_share_a_line_only_with_those_of_the_same_cause():
    over_budget = [waiting(n, Fault.FEE_OVER_BUDGET(fee=n * 10**7, room=0)) for n in (1, 2)]
    found = notices(*over_budget, waiting(3, Fault.RPC_SILENT()), job(4, held=LOCKED), job(5, held=LOCKED))
    assert [(notice.title, notice.detail[:38], notice.weight) for notice in found] == [
        ("The key “operator” is locked.", "2 jobs cannot run until you unlock it.", 2),
        ("2 jobs cannot run.", "“job 1”, for one: The fee would be 1 X", 2),
        ("“job 3” cannot run.", "The RPC server did not answer.", 1),
    ]


def test_a_hundred_causes_are_six_lines_and_every_job_counts():
    found = notices(*(job(n, state="failed", result=Result(1, Why.TEXT(text=f"{n}"))) for n in range(100)))
    assert (len(found), found[-1].title) == (6, "95 more jobs cannot run.")
    assert sum(notice.weight for notice in found) == 100


def test_mixed_failures_are_not_given_one_cause():
    runs = [ended(n, "failed", cause=Fault.CONTRACT_REFUSED(number=n)) for n in (1, 2)]
    [notice] = notices(job(1), job(2), runs=runs)
    assert notice.detail == "The causes differ. The latest: The contract refused with error 2."
    assert labels(notice) == ["Retry", "See why"]


def test_a_gap_counts_only_the_runs_that_were_missed_in_it():
    earlier = ended(1, "missed", NOW - 9 * HOUR, count=4, until=NOW - 6 * HOUR)
    within = ended(1, "missed", NOW - 2 * HOUR, count=2, until=NOW - HOUR)
    gap, rest = notices(job(), runs=[earlier, within], gap=(NOW - 3 * HOUR, NOW))
    assert (gap.detail, rest.title) == ("“job 1” missed 2 runs.", "“job 1” missed 4 runs.")
    gap, _ = notices(job(), runs=[earlier], gap=(NOW - 3 * HOUR, NOW))
    assert gap.detail == "No run is recorded as missed."
    gap, _ = notices(job(), runs=[earlier], gap=(NOW - 7 * HOUR, NOW))
    assert gap.detail == ""

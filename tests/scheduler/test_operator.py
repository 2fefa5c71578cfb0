"""Whatever the operator clicks, and whenever. See operator_simulation.py for what is checked."""

from collections import Counter

import pytest

from scheduler.operator_simulation import simulate
from starwheel.api.server import acts, jobs
from starwheel.model.job import JobRecord
from starwheel.model.reasons import Done
from starwheel.scheduler import creation, replay
from starwheel.scheduler.accounting import Accounting
from starwheel.soroban.submission import outcomes

SEEDS = range(8)


def test_no_click_pays_twice_and_no_fault_goes_untold():
    seen = sum(map(simulate, SEEDS), Counter())
    assert {
        "retried",
        "refused",
        "doubted",
        "unhealthy",
        "released",
        Done.STARTED,
        Done.SKIPPED,
    } <= seen.keys()


OLD_WAYS = {
    "a handler's landed calls are made again": (
        replay,
        "is_made_again",
        lambda run, call: call.round < run.round,
    ),
    "run now pays an ended job": (acts, "doubt_about_running", lambda job: None),
    "an edit pays a one-off again": (jobs, "doubt_about_edit", lambda *_: None),
    "an action on an ended job is reported as done": (acts, "_require", lambda *_: None),
    "a backup forgets skips and runs": (creation, "restore", lambda *_: None),
    "a pause discards what was owed": (Accounting, "set_aside", lambda *_: None),
    "a spent budget drops a payment": (outcomes, "is_passing_limit", lambda *_: False),
    "a stopped job is healthy": (JobRecord, "obstacle", property(lambda job: job.held)),
    "a release is not said first": (jobs, "due_at_once", lambda *_, **__: []),
}


@pytest.mark.parametrize("way", OLD_WAYS)
def test_the_simulation_fails_on_the_old_behaviour(monkeypatch, way):
    monkeypatch.setattr(*OLD_WAYS[way])
    with pytest.raises(AssertionError) as failure:
        for seed in SEEDS:
            simulate(seed)
    assert failure.value.__notes__[-1].startswith("Simulation seed: ")

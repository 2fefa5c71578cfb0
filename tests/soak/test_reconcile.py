"""The soak's verdict can fail, and for the right reasons."""

from dataclasses import replace
from random import Random

import pytest

from soak import faults, workload
from soak.reconcile import Evidence, leaks, violations
from soak.workload import Job

DUE = range(10_000, 40_001, 10_000)
JOBS = [Job("meter", "invoking", DUE), Job("pay", "transfer", DUE[:1], amount=7)]


def record(name, at, state="succeeded", **fields):
    return {"name": name, "at": at, "state": state, "count": 1, "cause": "", "started": at} | fields


FIRST, LAST = (record("meter", at, calls=[{"status": "succeeded"}]) for at in (10_000, 40_000))
GAP = record("meter", 20_000, "missed", count=2, until=30_000)
PAID = record("pay", 10_000, calls=[{"status": "succeeded"}])
STARTS = [("meter", 10_000, 10_001), ("meter", 40_000, 40_000)]
COUNTS = [("meter", 10_000, 1), ("meter", 40_000, 1)]
SOUND = Evidence([FIRST, GAP, LAST, PAID], 35_000, starts=STARTS, counts=COUNTS, received={"pay": 7})


def test_a_sound_history_passes_and_a_double_and_a_hole_do_not():
    assert violations(JOBS, SOUND) == []
    broken = replace(SOUND, runs=[FIRST, LAST, PAID], counts=[("meter", 10_000, 2), COUNTS[1]])
    assert violations(JOBS, broken) == [
        "hole: meter@20000 has no record",
        "hole: meter@30000 has no record",
        "double: meter@10000 landed 2 times",
    ]


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"runs": [*SOUND.runs, record("meter", 30_000, "skipped")]}, "double: meter@30000 has 2 records"),
        ({"runs": [*SOUND.runs, record("meter", 15_000, "skipped")]}, "stray: meter@15000"),
        ({"runs": [FIRST, GAP | {"count": 3}, LAST, PAID]}, "span: meter@20000"),
        ({"runs": [FIRST | {"started": 9_999}, GAP, LAST, PAID]}, "early: meter@10000"),
        ({"runs": [FIRST, GAP | {"calls": [{}]}, LAST, PAID]}, "unknown: meter@20000"),
        ({"runs": [FIRST, GAP, LAST, PAID | {"state": "failed"}]}, "idle: no transfer"),
        ({"starts": [*STARTS, STARTS[0]]}, "double: meter@10000 started 2 times"),
        ({"starts": [*STARTS, ("meter", 20_000, 20_000)]}, "record: meter@20000 started"),
        ({"starts": STARTS[1:]}, "record: meter@10000 succeeded"),
        ({"sends": [("meter", 10_000, 9_999.5)]}, "early: meter@10000 was sent"),
        ({"counts": COUNTS[1:]}, "ledger: meter@10000 landed 0"),
        ({"counts": [*COUNTS, ("meter", 30_000, 1)]}, "ledger: meter@30000 landed 1"),
        ({"received": {"pay": 14}}, "money: pay"),
        ({"calm_from": 20_000}, "trouble: meter@20000"),
        ({"journal": ["1@10000#0"]}, "journal:"),
    ],
)
def test_each_kind_of_violation_is_named(change, expected):
    [found] = violations(JOBS, replace(SOUND, **change))
    assert found.startswith(expected)


@pytest.mark.parametrize(
    ("state", "failed_jobs", "holes"),
    [("interrupted", ["t"], 0), ("interrupted", [], 2), ("missed", ["t"], 2)],
)
def test_a_task_may_stop_only_in_plain_view_and_for_a_reason(state, failed_jobs, holes):
    runs = [record("t", 10_000), record("t", 20_000, state)]
    evidence = Evidence(runs, 50_000, starts=[("t", 10_000, 10_000)], failed_jobs=failed_jobs)
    assert [found[:4] for found in violations([Job("t", "task", DUE)], evidence)] == ["hole"] * holes


@pytest.mark.parametrize(("kill", "kinds"), [(20_100, []), (29_000, ["rearm"])])
def test_a_rearm_must_outlive_a_later_kill(kill, kinds):
    runs = [record("t", 10_000), record("t", 20_000, "interrupted")]
    starts = [("t", at, at) for at in DUE[:2]]
    evidence = Evidence(runs, 50_000, starts=starts, kills=[kill], failed_jobs=["t"])
    assert [found[:5] for found in violations([Job("t", "task", DUE)], evidence)] == kinds


def test_steady_growth_is_a_leak_and_a_spike_is_not():
    assert leaks([{"python_objects": 50_000 + 9_000 * (n % 2)} for n in range(12)]) == []
    assert leaks([{"python_objects": 50_000 + 500 * n} for n in range(12)]) == [
        "memory: python_objects grew from 50,000 to 54,000"
    ]


@pytest.mark.parametrize("seed", range(20))
def test_a_full_run_has_1000_jobs_every_fault_an_undisturbed_last_third_and_a_calm_end(seed):
    assert len(workload.plan(Random(seed), 0, 1_800_000)) == 1_000
    planned = faults.schedule(Random(seed), 1_800)
    assert {fault.name for fault in planned} == {*faults.GENTLE, *faults.HARSH}
    assert all(fault.at + fault.seconds < 1_200 for fault in planned if fault.name in faults.HARSH)
    assert all(fault.at + fault.seconds < 1_620 for fault in planned)

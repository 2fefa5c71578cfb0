"""The soak's verdict can fail, and for the right reasons."""

from dataclasses import replace
from random import Random

import pytest

from soak import faults, workload
from soak.homes import HOMES
from soak.reconcile import Evidence, leaks, violations
from soak.workload import Job

DUE = range(10_000, 40_001, 10_000)
JOBS = [Job("meter", "invoking", DUE), Job("pay", "transfer", DUE[:1], pays={"A": 7})]


def record(name, at, state="succeeded", **fields):
    usual = {"count": 1, "cause": "", "started": at, "ended": at, "manual": False, "round": 0}
    return {"name": name, "at": at, "state": state} | usual | fields


def paid(*payees):
    return [{"status": "succeeded", "args": {"to": payee}} for payee in payees]


def kinds(jobs, evidence, **change):
    return [found.partition(":")[0] for found in violations(jobs, replace(evidence, **change))]


FIRST, LAST = (record("meter", at, calls=[{"status": "succeeded"}]) for at in (10_000, 40_000))
GAP = record("meter", 20_000, "missed", count=2, until=30_000)
PAID = record("pay", 10_000, calls=paid("A"))
STARTS = [("meter", 10_000, 10_001), ("meter", 40_000, 40_000)]
COUNTS = [("meter", 10_000, 1), ("meter", 40_000, 1)]
SOUND = Evidence([FIRST, GAP, LAST, PAID], 35_000, starts=STARTS, counts=COUNTS, received={"A": 7})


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
        ({"received": {"A": 14}}, "money: pay"),
        ({"calm_from": 20_000}, "trouble: meter@20000"),
        ({"by_hand": {"meter": 1}}, "by hand: meter has 0"),
        ({"runs": [*SOUND.runs, record("meter", 15_000, "failed", manual=True)]}, "by hand: meter has 1"),
        ({"runs": [FIRST | {"round": 1}, GAP, LAST, PAID]}, "double: meter@10000 was retried unasked"),
        ({"journal": ["1@10000#0"]}, "journal:"),
    ],
)
def test_each_kind_of_violation_is_named(change, expected):
    [found] = violations(JOBS, replace(SOUND, **change))
    assert found.startswith(expected)


@pytest.mark.parametrize(("kill", "found"), [((4_000, 10_001), []), ((4_000, 9_999), ["record"])])
def test_a_start_may_go_unheard_for_as_long_as_a_reload_takes_and_no_longer(kill, found):
    assert kinds(JOBS, SOUND, starts=STARTS[1:], kills=[kill]) == found


@pytest.mark.parametrize(("starts", "found"), [(2, []), (3, ["double"])])
def test_a_retry_starts_a_handler_once_more(starts, found):
    runs, heard = [FIRST | {"round": 1}, GAP, LAST, PAID], [*[STARTS[0]] * starts, STARTS[1]]
    assert kinds(JOBS, SOUND, runs=runs, starts=heard, retried=[("meter", 10_000)]) == found


@pytest.mark.parametrize(("starts", "found"), [(1, []), (2, ["double"])])
def test_a_handler_whose_call_was_withdrawn_has_started_once(starts, found):
    paused = record("meter", 20_000, "missed", calls=[{"status": "withdrawn"}])
    runs = [FIRST, paused, record("meter", 30_000, "skipped"), LAST, PAID]
    assert kinds(JOBS, SOUND, runs=runs, starts=STARTS + [("meter", 20_000, 20_000)] * starts) == found


def test_a_time_may_be_missed_in_the_calm_stretch_behind_a_slow_run():
    assert kinds(JOBS, SOUND, runs=[FIRST | {"ended": 31_000}, GAP, LAST, PAID], calm_from=20_000) == []


def test_a_payout_pays_each_payee_once_and_exactly():
    jobs, run = [Job("pay", "payout", DUE[:1], pays={"A": 7, "B": 5})], PAID | {"calls": paid("A", "B")}
    sound = Evidence([run], 0, received={"A": 7, "B": 5}, spent=12)
    assert kinds(jobs, sound) == []
    assert kinds(jobs, sound, received={"A": 5, "B": 7}) == ["money", "money"]
    assert kinds(jobs, sound, spent=13) == ["money"]
    assert kinds(jobs, sound, runs=[PAID], received={"A": 7, "B": 0}, spent=7) == ["record"]
    twice = [run | {"calls": paid("A", "A")}]
    assert kinds(jobs, sound, runs=twice, received={"A": 14, "B": 0}, spent=14) == ["double"]


@pytest.mark.parametrize(
    ("quota", "landed", "found"),
    [(2, 2, []), (1, 2, ["overrun"]), (3, 2, ["condition"]), (1, 1, ["ledger"])],
)
def test_a_condition_is_neither_overrun_nor_given_up_early(quota, landed, found):
    runs = [FIRST, LAST | {"at": 20_000}, record("meter", 30_000, "not_needed", count=2, until=40_000)]
    evidence = Evidence(runs, 0, counts=[("meter", 0, landed)])
    assert kinds([Job("meter", "gated", DUE, quota=quota)], evidence) == found


@pytest.mark.parametrize(
    ("count", "skips", "found"),
    [(3, 0, []), (2, 1, []), (2, 0, ["span"]), (3, 1, ["span"]), (4, 0, ["span"])],
)
def test_a_needless_stretch_counts_the_times_in_it_that_have_no_other_record(count, skips, found):
    stretch = record("meter", 20_000, "not_needed", count=count, until=40_000)
    evidence = Evidence([FIRST, stretch, *[record("meter", 30_000, "skipped")] * skips], 0)
    assert kinds([Job("meter", "gated", DUE, quota=1)], evidence, counts=[("meter", 0, 1)]) == found


def test_each_event_has_one_run_and_only_a_retry_lands_out_of_turn():
    jobs, emitted = [Job("echo", "following", follows="meter")], [("meter", 1, "a"), ("meter", 2, "b")]
    one, two = (record("echo", due * 10, event=id, repeats=due, calls=paid("")) for _, due, id in emitted)
    echoes, counts = [("echo", 1, "c"), ("echo", 2, "d")], [("echo", 1, 1), ("echo", 2, 1)]
    sound, idle = Evidence([one, two], 99, counts=counts, events=emitted + echoes), {"calls": []}
    assert kinds(jobs, sound) == []
    assert kinds(jobs, sound, events=[*sound.events, ("meter", 3, "e")]) == ["hole"]
    assert kinds(jobs, sound, runs=[one, two | idle | {"state": "skipped"}], counts=counts[:1]) == ["hole"]
    assert kinds(jobs, sound, runs=[one, two, two | idle | {"state": "failed"}]) == ["double"]
    assert kinds(jobs, sound, runs=[one, two, two | idle | {"state": "failed", "event": "z"}]) == ["stray"]
    assert kinds(jobs, sound, counts=[counts[0], ("echo", 2, 2)]) == ["double"]
    assert kinds(jobs, sound, events=emitted + echoes[::-1]) == ["order"]
    assert kinds(jobs, sound, events=emitted + echoes[::-1], retried=[("echo", 10)]) == []


TASKS = [Job("t", "task", DUE), Job("other", "task", DUE[:1])]
STOPPED = Evidence(
    [record("other", 10_000), record("t", 10_000, "interrupted")],
    50_000,
    starts=[("other", 10_000, 10_000)],
    failed_jobs=["t"],
)


def test_a_task_may_stop_only_in_its_first_run_and_in_plain_view():
    assert kinds(TASKS, STOPPED) == []
    assert kinds(TASKS, STOPPED, failed_jobs=[]) == ["hole"] * 3
    assert kinds(TASKS, STOPPED, runs=[*STOPPED.runs, record("t", 20_000, "interrupted")]) == ["hole"] * 2


@pytest.mark.parametrize(("kill", "found"), [((9_900, 11_000), []), ((19_000, 20_000), ["rearm"])])
def test_a_rearm_must_outlive_a_later_kill(kill, found):
    assert kinds(TASKS, STOPPED, starts=[*STOPPED.starts, ("t", 10_000, 10_000)], kills=[kill]) == found


def test_steady_growth_is_a_leak_and_a_spike_is_not():
    assert leaks([{"python_objects": 50_000 + 9_000 * (n % 2)} for n in range(12)]) == []
    assert leaks([{"python_objects": 50_000 + 500 * n} for n in range(12)]) == [
        "memory: python_objects grew from 50,000 to 54,000"
    ]


@pytest.mark.parametrize("home", HOMES.values())
@pytest.mark.parametrize("seed", range(10))
def test_a_full_run_has_1000_jobs_every_fault_an_undisturbed_last_third_and_a_calm_end(seed, home):
    assert len(workload.plan(Random(seed), 0, 1_800_000, range(workload.payees_needed()))) == 1_000
    planned = faults.schedule(Random(seed), 1_800, home)
    assert {fault.name for fault in planned} == {*faults.OF_THE_RPC, *home.GENTLE, *home.HARSH}
    assert all(fault.at + fault.seconds < 1_200 for fault in planned if fault.name in home.HARSH)
    assert all(fault.at + fault.seconds < 1_620 for fault in planned)

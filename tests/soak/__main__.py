"""Runs 1,000 jobs in a tab or a service under faults, and reconciles their history with the ledger."""

import argparse
import json
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from soak import reconcile
from soak.homes import HOMES
from soak.trial import Trial
from support.server import ROOT

FULL_MINUTES = 30

_SHORTEST_MINUTES = 3
_LONGEST_MINUTES = 45  # Within the 300 runs that the history keeps of a job.
_FEWEST_SAMPLES = 9
_SHOWN_OF_EACH_KIND = 5


def main():
    parser = argparse.ArgumentParser(prog="serve.py soak", description=__doc__)
    parser.add_argument("--home", choices=HOMES, default="tab", help="default: %(default)s")
    parser.add_argument("--minutes", type=int, default=FULL_MINUTES, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    options = parser.parse_args()
    if options.minutes < _SHORTEST_MINUTES:
        parser.error(f"one fault of each kind takes {_SHORTEST_MINUTES} minutes")
    if options.minutes > _LONGEST_MINUTES:
        parser.error(f"after {_LONGEST_MINUTES} minutes the history begins to drop runs")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that every process ends too.

    print(f"Soaking a {options.home} for {options.minutes} minutes with --seed {options.seed}", flush=True)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        HOMES[options.home](Path(folder)) as home,
    ):
        trial = Trial(home, options.seed, options.minutes * 60)
        evidence = trial.run()
        console = [line for line in home.console() if not line.startswith("started ")]
    found = reconcile.violations(trial.jobs, evidence) + trial.problems
    report(trial, evidence)
    found += judge_memory(trial.memory, required=options.minutes >= FULL_MINUTES)
    if not found:
        print("Passed: no violation.")
        return 0
    path = ROOT / ".cache" / f"soak-{options.home}-{options.seed}.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(vars(evidence) | {"found": found, "memory": trial.memory, "console": console}))
    show(found)
    print(f"FAILED: {len(found):,} violations. The evidence is in {path}")
    return 1


def report(trial, evidence):
    states = Counter()
    for run in evidence.runs:
        states[run["state"]] += run["count"]
    end = max(job.due[-1] for job in trial.jobs if job.due)
    lines = {
        "Faults": _listed(Counter(fault.name for fault in trial.faults)),
        "Lost": _listed(trial.wire.lost),
        "Operator": _listed(trial.operator.done),
        "Calm": f"the last {max(0, end - evidence.calm_from) / 1_000:.0f} s",
        "Ended": f"{time.time() - end / 1_000:.0f} s after the last due time",
        "Planned": f"{sum(len(job.due) for job in trial.jobs):,} due times of {len(trial.jobs):,} jobs",
        "Events": f"{sum('event' in run for run in evidence.runs):,} runs",
        "Recorded": f"{states.total():,}: {_listed(states)}",
        "Stopped": f"{sum(name.startswith('task') for name in evidence.failed_jobs)} tasks did not re-arm",
        "Ledger": f"{len(evidence.events):,} snapshots, {sum(evidence.received.values()):,} units paid",
    }
    print("", *(f"{title:<10}{text}" for title, text in lines.items()), sep="\n")


def judge_memory(samples, required):
    judged = len(samples) >= _FEWEST_SAMPLES and required
    print(f"Memory    {len(samples)} samples" + ("" if judged else ", not judged: that takes a full run"))
    for name, (before, after) in reconcile.memory_floors(samples).items() if samples else []:
        print(f"  {name:<18}{before:>13,} -> {after:>13,} {after / before - 1:+7.1%}")
    if judged:
        return reconcile.leaks(samples)
    return ["memory: it could not be judged"] if required else []


def show(found):
    seen = Counter()
    for violation in sorted(found):
        kind = violation.partition(":")[0]
        seen[kind] += 1
        if seen[kind] <= _SHOWN_OF_EACH_KIND:
            print(violation)
    print(f"By kind: {_listed(seen)}")


def _listed(counter):
    return ", ".join(f"{count:,} {name}" for name, count in counter.most_common())


sys.exit(main())

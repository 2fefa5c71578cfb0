"""Runs 1,000 jobs in a hidden tab under faults, and reconciles their history with the sandbox's ledger."""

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
from soak.trial import Trial
from support.app_tab import PYTHON_DOOR
from support.chromium import Chromium
from support.relay import Relay
from support.server import ROOT, Server

FULL_MINUTES = 30

_SHORTEST_MINUTES = 3
_FEWEST_SAMPLES = 9
_SHOWN_OF_EACH_KIND = 5


def main():
    parser = argparse.ArgumentParser(prog="serve.py soak", description=__doc__)
    parser.add_argument("--minutes", type=int, default=FULL_MINUTES, help="default: %(default)s")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: a new one")
    options = parser.parse_args()
    if options.minutes < _SHORTEST_MINUTES:
        parser.error(f"one fault of each kind takes {_SHORTEST_MINUTES} minutes")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the browser and the server end too.

    print(f"Soaking for {options.minutes} minutes with --seed {options.seed}", flush=True)
    trial, evidence = soak(options.seed, options.minutes)
    found = reconcile.violations(trial.jobs, evidence) + trial.problems
    report(trial, evidence)
    found += judge_memory(trial.memory, required=options.minutes >= FULL_MINUTES)
    if not found:
        print("Passed: no violation.")
        return 0
    path = ROOT / ".cache" / f"soak-{options.seed}.json"
    console = [line for tab in trial.stage.tabs for line in tab.console if not line.startswith("started ")]
    path.write_text(json.dumps(vars(evidence) | {"found": found, "memory": trial.memory, "console": console}))
    show(found)
    print(f"FAILED: {len(found):,} violations. The evidence is in {path}")
    return 1


def soak(seed, minutes):
    handlers = PYTHON_DOOR + Path(__file__).with_name("handlers.py").read_text(encoding="utf-8")
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        Server(Path(folder, "server"), handlers=handlers, ledger_seconds=1) as server,
        Relay(server.rpc_url) as relay,
        Chromium(Path(folder, "profile")) as browser,
    ):
        server.wait_for_sandbox()
        trial = Trial(server, relay, browser, seed, minutes * 60)
        return trial, trial.run()


def report(trial, evidence):
    states = Counter()
    for run in evidence.runs:
        states[run["state"]] += run["count"]
    end = max(job.due[-1] for job in trial.jobs)
    lines = {
        "Faults": _listed(Counter(fault.name for fault in trial.faults)),
        "Lost": _listed(trial.wire.lost),
        "Calm": f"the last {max(0, end - evidence.calm_from) / 1_000:.0f} s",
        "Ended": f"{time.time() - end / 1_000:.0f} s after the last due time",
        "Planned": f"{sum(len(job.due) for job in trial.jobs):,} due times of {len(trial.jobs):,} jobs",
        "Recorded": f"{states.total():,}: {_listed(states)}",
        "Stopped": f"{sum(name.startswith('task') for name in evidence.failed_jobs)} tasks did not re-arm",
        "Ledger": f"{len(evidence.counts):,} snapshots, {sum(evidence.received.values()):,} stroops paid",
    }
    print("", *(f"{title:<10}{text}" for title, text in lines.items()), sep="\n")


def judge_memory(samples, required):
    """Memory grows by design until the history is full, so only later samples are judged."""
    warm = [sizes for full, sizes in samples if full]
    judged = len(warm) >= _FEWEST_SAMPLES
    shown = warm if judged else [sizes for _, sizes in samples]
    print(f"Memory    {len(shown)} samples" + ("" if judged else ", not judged: too few with a full history"))
    for name, (before, after) in reconcile.memory_floors(shown).items() if shown else []:
        print(f"  {name:<18}{before:>13,} -> {after:>13,} {after / before - 1:+7.1%}")
    if judged:
        return reconcile.leaks(warm)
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

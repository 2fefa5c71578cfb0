"""Gives the seeded simulations fresh seeds, and equal time, until so many runs under faults are checked."""

import argparse
import logging
import sys
import time
import traceback
from collections import Counter

from keepers import test_keeper_simulation as keepers
from payouts import test_simulation as payouts
from scheduler import operator_simulation
from scheduler import test_simulation as scheduler
from soroban import submitter_simulation
from stress.seeds import add_options, chosen, report
from support.keepers import KeeperService, KeeperWorld
from support.networked import NetworkedWorld
from support.service_world import NetworkedServiceWorld, ServiceWorld
from support.world import World

_MOST_FAILURES = 20
_REPORT_SECONDS = 60


def _submitter(seed):
    submitter_simulation.simulate(seed, hardship=seed % 5 == 0)
    return submitter_simulation.RUNS_PER_SEED


#: Each plays a seed, which also picks the home, and returns how many records of runs it has checked.
SIMULATIONS = {
    "scheduler": lambda seed: len(
        scheduler.busy_hours(seed, ServiceWorld if seed % 3 == 0 else World).world.records
    ),
    "operator": lambda seed: operator_simulation.simulate(
        seed, home=NetworkedServiceWorld if seed % 3 == 0 else NetworkedWorld
    )["runs"],
    "payouts": payouts.simulate,
    "submitter": _submitter,
    "keepers": lambda seed: keepers.simulate(seed, KeeperService if seed % 3 == 0 else KeeperWorld),
}


def search(simulations, first_seed, wanted):
    """Returns the (name, seed) of each failure. The runs of a seed that fails do not count."""
    seeds, runs, seconds, failures = Counter(), Counter(), Counter(), []
    reported = time.monotonic()
    while runs.total() < wanted and len(failures) < _MOST_FAILURES:
        name = min(simulations, key=seconds.__getitem__)
        seed, began = first_seed + seeds[name], time.monotonic()
        try:
            runs[name] += simulations[name](seed)
        except Exception:
            failures.append((name, seed))
            print(f"{name} fails with seed {seed}:\n{traceback.format_exc(limit=-3)}", flush=True)
        seeds[name] += 1
        seconds[name] += time.monotonic() - began
        if time.monotonic() > reported + _REPORT_SECONDS:
            reported = time.monotonic()
            print(f"{runs.total():,} runs so far", flush=True)
    for name in seeds:
        print(f"{name:<10}{runs[name]:>11,} runs {seeds[name]:>8,} seeds {seconds[name]:>7,.0f} s")
    print(f"{'in all':<10}{runs.total():>11,} runs, {runs.total() / seconds.total():,.0f} a second")
    return failures


def main():
    parser = argparse.ArgumentParser(prog="serve.py simulate", description=__doc__)
    parser.add_argument("--runs", type=int, default=1_000_000, help="default: %(default)s")
    add_options(parser, SIMULATIONS)
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    logging.getLogger().addHandler(logging.NullHandler())  # Or each injected fault would be printed.
    print(f"Simulating {options.runs:,} runs from --seed {options.seed}", flush=True)
    return report(parser, search(chosen(SIMULATIONS, options), options.seed, options.runs), "--runs 1")


if __name__ == "__main__":
    sys.exit(main())

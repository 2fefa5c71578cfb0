"""Holds the history against the plan, the ledger and the handlers' own word. Pure functions."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from soak.workload import CALLING, METERED

#: A page that is killed can take its last printed lines and writes with it.
_LAST_MOMENTS_MS = 2_000

#: How much each measure may grow. Wasm memory grows by a fifth at a time, so it is allowed one step.
_GROWTH = {"python_objects": 0.03, "wasm_heap": 0.25, "renderer_resident": 0.10}
_JS_GROWTH_BYTES = 2**20


@dataclass
class Evidence:
    """Times are epoch milliseconds."""

    runs: list  # The history's records.
    calm_from: int  # No fault was injected from here on.
    starts: list = field(default_factory=list)  # (name, due, time), as the handlers printed them.
    sends: list = field(default_factory=list)  # (name, due, time), as snapshots reached the relay.
    counts: list = field(default_factory=list)  # (name, due, count) for every reading on the ledger.
    received: dict = field(default_factory=dict)  # Stroops that each transfer job's payee gained.
    kills: list = field(default_factory=list)  # When a page was ended.
    failed_jobs: list = field(default_factory=list)  # The names of those that the page shows as failed.
    journal: list = field(default_factory=list)  # The keys left in it.


def violations(jobs, evidence):
    runs = defaultdict(list)
    for run in sorted(evidence.runs, key=lambda run: run["at"]):
        runs[run["name"]].append(run)
    found = [f"stray: records of {name}, which is no job" for name in runs.keys() - {j.name for j in jobs}]
    for job in jobs:
        found += _check_due_times(job, runs[job.name], job.name in evidence.failed_jobs)
        for run in runs[job.name]:
            found += _check_run(job, run, evidence.calm_from)
    found += _check_starts(jobs, runs, evidence)
    found += _check_ledger(jobs, runs, evidence)
    for what, moments in [("started", evidence.starts), ("was sent", evidence.sends)]:
        found += [f"early: {name}@{at} {what} at {time}" for name, at, time in moments if time < at]
    working = {job.kind for job in jobs if any(run["state"] == "succeeded" for run in runs[job.name])}
    found += [f"idle: no {kind} job ever succeeded" for kind in {job.kind for job in jobs} - working]
    return found + [f"journal: {key} is left" for key in evidence.journal]


def _check_due_times(job, runs, has_failed):
    due, records = job.due, Counter()
    if job.kind == "task" and has_failed and runs and _could_not_rearm(job, runs[-1]):
        due = range(due.start, runs[-1]["at"] + 1, due.step)
    for run in runs:
        times = range(run["at"], run.get("until", run["at"]) + 1, due.step)
        records.update(times)
        if len(times) != run["count"]:
            yield f"span: {job.name}@{run['at']} counts {run['count']} of {len(times)} due times"
    yield from (f"hole: {job.name}@{at} has no record" for at in due if not records[at])
    yield from (f"double: {job.name}@{at} has {n} records" for at, n in records.items() if n > 1)
    yield from (f"stray: {job.name}@{at} was never due" for at in records if at not in due)


def _could_not_rearm(job, run):
    """Such a task fails in plain view, and has no later due times."""
    return run["state"] == "interrupted" or (run["state"] == "missed" and run["at"] == job.due.start)


def _check_run(job, run, calm_from):
    name, state, calls = f"{job.name}@{run['at']}", run["state"], run.get("calls", [])
    if min([run.get("started", run["at"]), *(call.get("sent_at", run["at"]) for call in calls)]) < run["at"]:
        yield f"early: {name} by its own record"
    if state in ("unknown", "running", "asking") or is_unresolved(run):
        yield f"unknown: {name} is {state} with no known outcome: {run['cause']}"
    elif state not in ("succeeded", "skipped") and run["at"] >= calm_from:
        yield f"trouble: {name} is {state} in the calm stretch: {run['cause']}"
    if state == "succeeded" and job.kind in CALLING and _confirmed(run) != 1:
        yield f"record: {name} succeeded with {_confirmed(run)} confirmed calls"


def _check_starts(jobs, runs, evidence):
    heard = Counter((name, at) for name, at, _ in evidence.starts)
    yield from (f"double: {name}@{at} started {n} times" for (name, at), n in heard.items() if n > 1)
    for job in jobs:
        for run in runs[job.name] if job.kind not in ("contract", "transfer") else []:
            if run["state"] not in ("missed", "skipped") and heard.pop((job.name, run["at"]), 0):
                continue
            if run["state"] == "succeeded" and all(
                abs(kill - run["started"]) > _LAST_MOMENTS_MS for kill in evidence.kills
            ):
                yield f"record: {job.name}@{run['at']} succeeded, but its handler never started"
    yield from _check_rearms(jobs, runs, evidence)
    yield from (f"record: {name}@{at} started, but the history does not say so" for name, at in heard)


def _check_rearms(jobs, runs, evidence):
    """A task prints after it has re-armed. Only a kill within moments may undo that."""
    stopped = {job.name for job in jobs if job.kind == "task" and runs[job.name]} & set(evidence.failed_jobs)
    for name, at, time in evidence.starts:
        stopped_here = name in stopped and runs[name][-1]["at"] == at
        if stopped_here and not any(abs(kill - time) <= _LAST_MOMENTS_MS for kill in evidence.kills):
            yield f"rearm: {name}@{at} re-armed at {time}, yet the task has stopped"


def _check_ledger(jobs, runs, evidence):
    landed = Counter({(name, at): count for name, at, count in evidence.counts})
    confirmed = Counter()
    for job in jobs:
        if job.kind in METERED:
            confirmed.update({(job.name, run["at"]): _confirmed(run) for run in runs[job.name]})
        elif job.kind == "transfer":
            owed = job.amount * sum(map(_confirmed, runs[job.name]))
            if evidence.received[job.name] != owed:
                yield f"money: {job.name} confirmed {owed} stroops and paid {evidence.received[job.name]}"
    for name, at in sorted(landed.keys() | confirmed.keys()):
        count, said = landed[name, at], confirmed[name, at]
        if count > 1:
            yield f"double: {name}@{at} landed {count} times"
        elif count != said:
            yield f"ledger: {name}@{at} landed {count} times, and the history confirms {said}"


def _confirmed(run):
    return sum(call.get("status") == "succeeded" for call in run.get("calls", []))


def is_unresolved(run):
    return any(call.get("status", "unknown") == "unknown" for call in run.get("calls", []))


def memory_floors(samples):
    """Each measure's lowest value in the first and last third. Work in flight only ever adds to a floor."""
    third = max(1, len(samples) // 3)
    return {
        name: tuple(min(sample[name] for sample in part) for part in (samples[:third], samples[-third:]))
        for name in samples[0]
    }


def leaks(samples):
    return [
        f"memory: {name} grew from {before:,} to {after:,}"
        for name, (before, after) in memory_floors(samples).items()
        if after - before > (before * _GROWTH[name] if name in _GROWTH else _JS_GROWTH_BYTES)
    ]

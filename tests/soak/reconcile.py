"""Holds the history against the plan, the ledger and the handlers' own word. Pure functions."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from soak.workload import CALLING, METERED, WITNESSED

#: How much each measure may grow. Wasm memory grows by a fifth at a time, so it is allowed one step.
_GROWTH = {"python_objects": 0.03, "wasm_heap": 0.25, "renderer_resident": 0.10, "resident": 0.10}
_JS_GROWTH_BYTES = 2**20


@dataclass
class Evidence:
    """Times are epoch milliseconds. A snapshot's `due` is its run's time, or that of the one it repeats."""

    runs: list  # The history's records.
    calm_from: int  # No fault was injected from here on, and the operator only answered questions.
    starts: list = field(default_factory=list)  # (name, due, time), as the handlers printed them.
    sends: list = field(default_factory=list)  # (name, due, time), as snapshots reached the relay.
    counts: list = field(default_factory=list)  # (name, due, count) for every reading on the ledger.
    events: list = field(default_factory=list)  # (name, due, id) for every snapshot, in the ledger's order.
    received: dict = field(default_factory=dict)  # The units that each payee gained.
    spent: int = 0  # The units of the payouts' token that the payer lost.
    by_hand: dict = field(default_factory=dict)  # How often each job has agreed to Run now.
    retried: list = field(default_factory=list)  # (name, due) for each retry that was agreed to.
    kills: list = field(default_factory=list)  # Spans in which a leader's lines and writes could be lost.
    failed_jobs: list = field(default_factory=list)  # The names of those that are shown as failed.
    journal: list = field(default_factory=list)  # The keys left in it.


def violations(jobs, evidence):
    runs = defaultdict(list)
    for run in sorted(evidence.runs, key=lambda run: run["at"]):
        runs[run["name"]].append(run)
    found = [f"stray: records of {name}, which is no job" for name in runs.keys() - {j.name for j in jobs}]
    for job in jobs:
        for check in (_check_events if job.follows else _check_due_times, _check_runs):
            found += check(job, runs[job.name], evidence)
        if job.quota:
            found += _check_condition(job, runs[job.name], evidence)
    for check in (_check_starts, _check_rearms, _check_snapshots, _check_money):
        found += check(jobs, runs, evidence)
    for what, moments in [("started", evidence.starts), ("was sent", evidence.sends)]:
        found += [f"early: {name}@{at} {what} at {time}" for name, at, time in moments if time < at]
    working = {job.kind for job in jobs if any(run["state"] == "succeeded" for run in runs[job.name])}
    found += [f"idle: no {kind} job ever succeeded" for kind in {job.kind for job in jobs} - working]
    return found + [f"journal: {key} is left" for key in evidence.journal]


def _check_due_times(job, runs, evidence):
    due, records = job.due, Counter()
    scheduled = [run for run in runs if not run["manual"]]
    if (extra := len(runs) - len(scheduled)) != (asked := evidence.by_hand.get(job.name, 0)):
        yield f"by hand: {job.name} has {extra} such runs, and agreed to {asked}"
    if job.kind == "task" and job.name in evidence.failed_jobs and _could_not_rearm(runs):
        due = due[:1]
    within, counted = set(), 0
    for run in scheduled:
        times = range(run["at"], run.get("until", run["at"]) + 1, due.step)
        # A stretch that was not needed names only its ends. Times between may have records of their own.
        if run["state"] == "not_needed" and 2 <= run["count"] <= len(times):
            records.update([times[0], times[-1]])
            within.update(times[1:-1])
            counted += run["count"] - 2
            continue
        records.update(times)
        if len(times) != run["count"]:
            yield f"span: {job.name}@{run['at']} counts {run['count']} of {len(times)} due times"
    within -= records.keys()
    records.update(within)
    if len(within) != counted:
        yield f"span: {job.name} counts {counted} of the {len(within)} due times within its stretches"
    yield from (f"hole: {job.name}@{at} has no record" for at in due if not records[at])
    yield from (f"double: {job.name}@{at} has {n} records" for at, n in records.items() if n > 1)
    yield from (f"stray: {job.name}@{at} was never due" for at in records if at not in due)


def _could_not_rearm(runs):
    """A task has no rhythm before its first run has re-armed it, so it then fails in plain view."""
    return [run["state"] for run in runs if not run["manual"]] in (["interrupted"], ["missed"])


def _check_events(job, runs, evidence):
    emitted = [event for name, _, event in evidence.events if name == job.follows]
    records = Counter(run.get("event") for run in runs)
    yield from (f"hole: {job.name} has no run for {event}" for event in emitted if not records[event])
    yield from (f"double: {job.name} has {n} runs for {event}" for event, n in records.items() if n > 1)
    yield from (f"stray: {job.name} ran for {event}, no event of its" for event in records.keys() - emitted)
    for run in runs:
        if run["state"] in ("skipped", "missed"):
            yield f"hole: {job.name}@{run['at']} is {run['state']}, though every event is owed a run"
    # Only a retry may land out of its turn.
    retried = {_due_of(run) for run in runs if (job.name, run["at"]) in evidence.retried}
    source, landed = (
        [due for name, due, _ in evidence.events if name == meter and due not in retried]
        for meter in (job.follows, job.name)
    )
    remaining = iter(source)
    if late := [due for due in dict.fromkeys(landed) if due not in remaining]:
        yield f"order: {job.name} landed {late[0]} out of its turn"


def _check_condition(job, runs, evidence):
    landed = sum(count for name, _, count in evidence.counts if name == job.name)
    if landed > job.quota:
        yield f"overrun: {job.name} landed {landed} times, with a condition of under {job.quota}"
    if landed != (said := sum(len(_confirmed(run)) for run in runs)):
        yield f"ledger: {job.name} landed {landed} times, and the history confirms {said}"
    if landed < job.quota and any(run["state"] == "not_needed" for run in runs):
        yield f"condition: {job.name} was not needed, with only {landed} of {job.quota} landed"


def _check_runs(job, runs, evidence):
    for run in runs:
        at, state, calls = run["at"], run["state"], run.get("calls", [])
        name = f"{job.name}@{at}"
        if min([run.get("started", at), *(call.get("sent_at", at) for call in calls)]) < at:
            yield f"early: {name} by its own record"
        if state in ("unknown", "running", "asking") or _is_unresolved(run):
            yield f"unknown: {name} is {state} with no known outcome: {run['cause']}"
        elif at >= evidence.calm_from and not _is_calm(run, runs):
            yield f"trouble: {name} is {state} in the calm stretch: {run['cause']}"
        if state == "succeeded" and job.kind in CALLING and len(_confirmed(run)) != (len(job.pays) or 1):
            yield f"record: {name} succeeded with {len(_confirmed(run))} confirmed calls"


def _is_calm(run, runs):
    """A time may be missed behind an earlier run, however long a slow machine takes over that."""
    if run["state"] == "missed":
        return any("started" in other and other["at"] < run["at"] <= other["ended"] for other in runs)
    return run["state"] in ("succeeded", "skipped", "not_needed")


def _check_starts(jobs, runs, evidence):
    heard = Counter((name, at) for name, at, _ in evidence.starts)
    allowed = Counter()
    for job in jobs:
        for run in runs[job.name] if job.kind in WITNESSED else []:
            key = job.name, run["at"]
            # A handler whose call is held back by a pause is recorded as missed, with that call.
            has_begun = bool(run.get("calls")) or run["state"] not in ("missed", "skipped")
            allowed[key] += run["round"] + has_begun
            is_silent = run["state"] == "succeeded" and not heard[key]
            if is_silent and not _meets_a_kill(run["started"], run["ended"], evidence):
                yield f"record: {job.name}@{run['at']} succeeded, but its handler never started"
            if run["round"] > evidence.retried.count(key):
                yield f"double: {job.name}@{run['at']} was retried unasked"
    for (name, at), times in heard.items():
        if not allowed[name, at]:
            yield f"record: {name}@{at} started, but the history does not say so"
        elif times > allowed[name, at]:
            yield f"double: {name}@{at} started {times} times"


def _check_rearms(jobs, runs, evidence):
    """A task prints after it has re-armed. Only a kill may undo that."""
    firsts = {(job.name, job.due.start) for job in jobs if job.kind == "task"}
    for name, at, time in evidence.starts:
        is_firm = (name, at) in firsts and not _meets_a_kill(time, time, evidence)
        if is_firm and name in evidence.failed_jobs and _could_not_rearm(runs[name]):
            yield f"rearm: {name}@{at} re-armed at {time}, yet the task has stopped"


def _meets_a_kill(first, last, evidence):
    return any(since <= last and first <= until for since, until in evidence.kills)


def _check_snapshots(jobs, runs, evidence):
    metered = {job.name for job in jobs if job.kind in METERED}
    landed = Counter({(name, at): count for name, at, count in evidence.counts if name in metered})
    confirmed, occasions = Counter(), Counter()
    for name in metered:
        for run in runs[name]:
            confirmed[name, _due_of(run)] += len(_confirmed(run))
            occasions[name, _due_of(run)] += 1  # Run now can hit the millisecond of a due time.
    for name, at in sorted(landed.keys() | confirmed.keys()):
        count, said = landed[name, at], confirmed[name, at]
        if count > max(1, occasions[name, at]):
            yield f"double: {name}@{at} landed {count} times"
        elif count != said:
            yield f"ledger: {name}@{at} landed {count} times, and the history confirms {said}"


def _check_money(jobs, runs, evidence):
    for job in jobs:
        for payee, units in job.pays.items():
            paid = [sum(call["args"]["to"] == payee for call in _confirmed(run)) for run in runs[job.name]]
            if max(paid, default=0) > 1:
                yield f"double: a run of {job.name} paid {payee} {max(paid)} times"
            if (owed := units * sum(paid)) != evidence.received[payee]:
                yield f"money: {job.name} confirmed {owed} to {payee}, who got {evidence.received[payee]}"
    gained = sum(evidence.received[payee] for job in jobs if job.kind == "payout" for payee in job.pays)
    if gained != evidence.spent:
        yield f"money: the payer lost {evidence.spent}, and the payees gained {gained}"


def _due_of(run):
    return run.get("repeats", run["at"])


def _confirmed(run):
    return [call for call in run.get("calls", []) if call.get("status") == "succeeded"]


def _is_unresolved(run):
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

"""The 1,000 jobs. Each has a fixed period, so its due times are a `range` and owe nothing to the product."""

import itertools
from dataclasses import dataclass

from starwheel.schedules import to_iso

APP = "soak"

#: How many jobs of each kind, and their periods in seconds. About 35 runs a second, 4 of them calls,
#: which fills the history well before the last third of a full run.
MIX = {
    "plain": (300, [10, 20, 30, 60]),
    "waiting": (176, [10, 20, 30, 60]),
    "slow": (24, [10]),
    "task": (150, [60]),
    "cron": (165, [20, 30, 60]),
    "invoking": (60, [30, 60, 90]),
    "contract": (120, [30, 60, 90]),
    "transfer": (5, [15]),
}
METERED = ("invoking", "contract")
CALLING = (*METERED, "transfer")

_POLICIES = list(itertools.product(["latest", "skip", "all", "ask"], ["skip", "queue"]))


@dataclass(frozen=True)
class Job:
    name: str
    kind: str
    due: range  # Epoch milliseconds, on whole seconds.
    missed: str = "latest"
    overlap: str = "skip"
    amount: int = 0  # Stroops, for a transfer.


def plan(random, start, end):
    jobs = []
    for kind, (count, periods) in MIX.items():
        for number, policies in zip(range(count), itertools.cycle(_POLICIES)):
            period = random.choice(periods)
            due = range(start + random.randrange(period) * 1_000, end + 1, period * 1_000)
            amount = random.randrange(1, 10**7) if kind == "transfer" else 0
            jobs.append(Job(f"{kind}_{number}", kind, due, *policies, amount))
    return jobs


def fields(job, payer, payees):
    """What the `create` command takes."""
    return {
        "app": APP,
        "name": job.name,
        "schedule": f"every {job.due.step}ms",
        "start": job.due.start,
        "end": job.due[-1] + 1,
        "network": "relay",
        "missed": job.missed,
        "overlap": job.overlap,
        "max_failures": 100,  # Injected faults must not pause it.
    } | _action(job, payer, payees)


def _action(job, payer, payees):
    match job.kind:
        case "contract":
            return {"contract": "meter", "function": "snapshot", "args": {"meter": job.name, "at": "{{at}}"}}
        case "transfer":
            args = {"from": payer, "to": payees[job.name], "amount": job.amount}
            return {"contract": "native", "function": "transfer", "args": args}
        case "cron":
            period = job.due.step // 1_000
            seconds = ",".join(map(str, range(job.due.start // 1_000 % period, 60, period)))
            return {"kind": "event", "function": "tick", "args": [], "schedule": f"{seconds} * * * * *"}
        case "task":
            first = {"schedule": to_iso(job.due.start), "start": None}
            return {"kind": "handler", "function": "task", "args": []} | first
    return {"kind": "handler", "function": job.kind, "args": [job.name] if job.kind == "invoking" else []}

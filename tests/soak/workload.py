"""The 1,000 jobs. Their due times are a `range`, or the ledger's events, and owe nothing to the product."""

import itertools
from dataclasses import dataclass, field
from decimal import Decimal

from starwheel.host.sandbox.genesis import METER, NATIVE, OPERATOR, USD
from starwheel.schedules import to_iso

APP = "soak"
NETWORK = "relay"
ALIASES = {"meter": METER, "native": NATIVE, "usd": USD}
BUDGET_XLM = 10_000

#: How many jobs of each kind, and their periods in seconds. About 30 runs a second, 3 of them calls.
MIX = {
    "plain": (320, [20, 30, 60]),
    "waiting": (200, [20, 30, 60]),
    "slow": (24, [10]),
    "task": (150, [60]),
    "cron": (180, [20, 30, 60]),
    "invoking": (35, [30, 60, 90]),
    "contract": (50, [30, 60, 90]),
    "transfer": (5, [15]),
    "payout": (4, [30, 60]),
    "gated": (16, [20]),
}
#: Jobs on events: each repeats, under its own name, every snapshot of one "contract" job.
FOLLOWERS = {"following": 8, "listening": 8}
PAYEES = {"transfer": 1, "payout": 6}
TOKENS = {"transfer": NATIVE, "payout": USD}

WITNESSED = ("plain", "waiting", "slow", "task", "cron", "invoking")
METERED = ("invoking", "contract", *FOLLOWERS)
CALLING = (*METERED, *PAYEES, "gated")

MISSED, OVERLAP = ["latest", "skip", "all", "ask"], ["skip", "queue"]


@dataclass(frozen=True)
class Job:
    name: str
    kind: str
    due: range = range(0)  # Epoch milliseconds, on whole seconds.
    missed: str = "latest"
    overlap: str = "skip"
    pays: dict = field(default_factory=dict)  # Units by address, in each run.
    quota: int = 0  # A "gated" job calls only while it has landed fewer times.
    follows: str = ""


def payees_needed():
    return sum(MIX[kind][0] * count for kind, count in PAYEES.items())


def plan(random, start, end, payees):
    jobs, payees = [], iter(payees)
    for kind, (count, periods) in MIX.items():
        for number, policies in zip(range(count), itertools.cycle(itertools.product(MISSED, OVERLAP))):
            period = random.choice(periods)
            due = range(start + random.randrange(period) * 1_000, end + 1, period * 1_000)
            pays = {next(payees): random.randrange(1, 10**7) for _ in range(PAYEES.get(kind, 0))}
            quota = random.randint(1, len(due)) if kind == "gated" else 0
            jobs.append(Job(f"{kind}_{number}", kind, due, *policies, pays, quota))
    for kind, count in FOLLOWERS.items():
        jobs += [Job(f"{kind}_{number}", kind, follows=f"contract_{number}") for number in range(count)]
    return jobs


def fields(job):
    """As in a job file. Injected faults must not pause it."""
    common = {"app": APP, "name": job.name, "network": NETWORK, "max_failures": 100}
    return common | _trigger(job) | _action(job)


def rows(job):
    return [
        {"to": to, "amount": f"{Decimal(units).scaleb(-7):f}", "name": f"Payee {to[-6:]}"}
        for to, units in job.pays.items()
    ]


def _trigger(job):
    if job.follows:
        return {"on": {"contract": "meter", "event": "recorded", "where": {"meter": job.follows}}}
    terms = {"start": job.due.start, "end": job.due[-1] + 1, "missed": job.missed, "overlap": job.overlap}
    match job.kind:
        case "cron":
            period = job.due.step // 1_000
            seconds = ",".join(map(str, range(job.due.start // 1_000 % period, 60, period)))
            return terms | {"schedule": f"{seconds} * * * * *"}
        case "task":
            return terms | {"schedule": to_iso(job.due.start), "start": None}
    return terms | {"schedule": f"every {job.due.step}ms"}


def _action(job):
    def meter(function, at):
        return {"contract": "meter", "function": function, "args": {"meter": job.name, "at": at}}

    match job.kind:
        case "contract":
            return meter("snapshot", "{{at_ms}}")
        case "following":
            return meter("snapshot", "{{event.at}}")
        case "gated":
            return meter("snapshot", 0) | {"only_if": meter("count", 0) | {"test": f"< {job.quota}"}}
        case "transfer":
            [(to, units)] = job.pays.items()
            args = {"from": OPERATOR.public_key, "to": to, "amount": units}
            return {"contract": "native", "function": "transfer", "args": args}
        case "payout":
            return {"kind": "payout", "contract": "usd", "payees": rows(job)}
        case "cron":
            return {"kind": "event", "function": "tick", "args": []}
    return {"kind": "handler", "function": job.kind, "args": [job.name] if job.kind in METERED else []}

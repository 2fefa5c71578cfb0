"""How long a key's lumens will last."""

from typing import Any, NamedTuple

from starwheel.jobs.record import JobRecord
from starwheel.jobs.store import Store
from starwheel.schedules.instants import DAY
from starwheel.ui.model.attention import Notice, Offer
from starwheel.ui.model.status import last_run_of
from starwheel.ui.model.words import counted, lumens
from starwheel.ui.pacing import paced

LOW_DAYS = 7
LOW_RUNS = 10


class Payer(NamedTuple):
    key: str
    network: str


class Usage(NamedTuple):
    fee: int  # The mean of its jobs' last runs, or 0 before any has paid.
    ahead: int  # What the next `LOW_DAYS` will cost at those fees.


def payers(store: Store) -> set[Payer]:
    """The keys that active jobs call with. A handler may never call at all, so it does not count."""
    active = [job.definition for job in store.jobs.values() if job.state == "active"]
    pairs = {(job.owner, job.network) for job in active if job.kind not in ("handler", "event")}
    return {Payer(*pair) for pair in pairs}


def jobs_of(store: Store, payer: Payer) -> list[JobRecord]:
    return [
        job
        for job in store.jobs.values()
        if job.state == "active" and (job.definition.owner, job.definition.network) == payer
    ]


async def usage_of(store: Store, payer: Payer, now: int) -> Usage:
    fees, ahead = [], 0
    async for job in paced(jobs_of(store, payer)):
        # A keep-alive job pays on few of its runs, so its last fee says little about the next.
        run = None if job.definition.kind == "keep_alive" else last_run_of(job, store)
        if fee := sum(call.get("fee", 0) for call in run.calls) if run else 0:
            fees.append(fee)
            ahead += fee * min(job.timetable.count(now, now + LOW_DAYS * DAY), job.runs_left)
    return Usage(sum(fees) // len(fees) if fees else 0, ahead)


def runs_remaining(spendable: int, fee: int) -> str:
    return f"about {counted(spendable // fee, 'run')}" if fee else ""


def funds_notice(payer: Payer, account: dict[str, Any], usage: Usage, daily_budget: int) -> Notice | None:
    whose, where = f"The key “{payer.key}”", f"on {payer.network}"
    offers = (Offer("Open settings", "go", "settings"),)
    if not account["exists"]:
        return Notice("bad", f"{whose} has no account {where}.", "Its calls fail until it is funded.", offers)
    spendable = account["spendable"]
    if spendable <= max(usage.ahead, LOW_RUNS * usage.fee):
        runs = runs_remaining(spendable, usage.fee)
        detail = f"It can spend {lumens(spendable)}{f', which is {runs}' if runs else ''}."
        return Notice("warn", f"{whose} is running low {where}.", detail, offers)
    if account["spent_today"] + usage.fee > daily_budget:
        detail = f"Its calls fail until midnight UTC, unless you raise it above {lumens(daily_budget)}."
        return Notice("bad", f"{whose} has used its daily budget {where}.", detail, offers)
    return None

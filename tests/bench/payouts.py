"""Payouts from a hidden tab, on the sandbox's real host."""

import json
import time
from typing import NamedTuple

from bench.calls import page_with_channels
from bench.lab import spread
from starwheel.schedules import to_iso
from support.memory import measure
from support.sandbox import USD, make_payees
from support.waiting import until

_COUNT_WRITES = """
import builtins
from starwheel.browser.database import Database
builtins.written, write = [0], Database.write
def counting(self, changes, then):
    written[0] += sum(len(change.text or "") for change in changes)
    write(self, changes, then)
Database.write = counting
"""


class Cost(NamedTuple):
    ledgers: int
    seconds: float
    objects: int  # That the page's Python holds near the end, beyond those before the job was made.
    written: int
    late: list  # Of a job that ticks meanwhile.


def pay(lab, count, ledger_seconds):
    with page_with_channels(lab, 50, ledger_seconds) as (page, _, server):
        addresses = make_payees(server, count)
        page.command("set_alias", network="relay", alias="usd", contract=USD)
        before = measure(page)["python_objects"]
        page.python(_COUNT_WRITES)
        due = round(time.time() + 15) * 1_000
        payees = [{"to": to, "amount": "1.50", "name": f"Person {n}"} for n, to in enumerate(addresses)]
        job = {
            "name": "Payroll",
            "schedule": to_iso(due),
            "kind": "payout",
            "contract": "usd",
            "network": "relay",
        }
        number = page.python(
            f"await command('create', job=json.loads({json.dumps(job | {'payees': payees})!r}))"
        )
        page.python(f"started.clear(); bool(app.schedule(closure, {due}, 500))")

        def has_paid(share):
            time.sleep(1)
            paid = page.python(f"getattr(client.state.stages.get({number}), 'data', {{}}).get('paid', 0)")
            return paid >= share * count or page.python(f"client.state.jobs[{number}].ended")

        until(lambda: has_paid(0.8), 1_800)
        moments = page.python("[round(moment * 1_000) for moment, _ in started]")
        objects = measure(page)["python_objects"] - before
        until(lambda: has_paid(2), 1_800)
        written = page.python("written[0]")
        [run] = page.wait_for_runs("Payroll")
        ledgers = [call["ledger"] for call in run["calls"] if call["status"] == "succeeded"]
        assert len(ledgers) == count
        late = [(moment - due) % 500 for moment in moments]
        return Cost(max(ledgers) - min(ledgers) + 1, (run["ended"] - due) / 1_000, objects, written, late)


def payout(lab):
    """A payout to 1,000 payees on 50 channel accounts, with 5 s ledgers"""
    cost = pay(lab, 1_000, ledger_seconds=5)
    lab.target(cost.ledgers <= 22, f"all paid in {cost.ledgers} ledgers, {cost.seconds:.0f} s after its time")
    lab.note(f"a job that ticked meanwhile: {spread(cost.late)}")


def growth(lab):
    """A payout to 5,000 payees against one to 500, on 50 channel accounts, with 1 s ledgers"""
    small, large = (pay(lab, count, ledger_seconds=1) for count in (500, 5_000))
    for name, unit in (("seconds", "s"), ("objects", "objects held"), ("written", "bytes written")):
        few, many = getattr(small, name), getattr(large, name)
        lab.target(many <= 11 * few, f"{few:,.0f} and {many:,.0f} {unit}: {many / few:.1f} times")
    lab.note(f"a job that ticked during the larger: {spread(large.late)}")

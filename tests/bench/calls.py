"""Contract calls, timed where they arrive: at a relay that adds 50 ms each way."""

import contextlib
import json
import time
from statistics import median

from stellar_sdk import parse_transaction_envelope_from_xdr

from bench.lab import percentile, settled, spread
from bench.lateness import hidden_peers
from starwheel.schedules import to_iso
from support.app_tab import PASSPHRASE
from support.relay import Relay
from support.waiting import until


@contextlib.contextmanager
def page_with_channels(lab, count, ledger_seconds, delay=0.1):
    with (
        lab.server(sandbox=True, ledger_seconds=ledger_seconds) as server,
        Relay(server.rpc_url, delay) as relay,
        lab.chromium() as browser,
    ):
        page = settled(browser.open(server.url))
        page.use_relay(relay)
        page.command("set_budget", key="operator", stroops=10**10)
        page.command("resize_channels", payer={"key": "operator", "network": "relay"}, count=count)
        page.wait_for_runs(None)
        page.tab.hide()
        yield page, relay, server


def create_snapshots(page, schedules, **fields):
    jobs = [
        {"name": f"m{number}", "contract": "meter", "function": "snapshot", "network": "relay"}
        | {"args": {"meter": f"m{number}", "at": "{{at}}"}}
        | schedule
        | fields
        for number, schedule in enumerate(schedules)
    ]
    page.python(f"for fields in json.loads({json.dumps(jobs)!r}): await command('create', job=fields)")


def wait_until_done(page, timeout):
    def done():
        time.sleep(2)
        return page.python("all(job.ended and not job.run for job in client.state.jobs.values())")

    until(done, timeout, "the calls")
    time.sleep(1)
    return [run for run in page.history() if run["app"] == "dashboard"]


def wire(lab):
    """sendTransaction's arrival at the RPC server, from a hidden tab, with a free account"""
    with page_with_channels(lab, 10, ledger_seconds=1) as (page, relay, _):
        first = round(time.time() * 1_000) + 6_000
        create_snapshots(
            page, [{"start": first + 613 * n} for n in range(10)], schedule="every 6130ms", max_runs=12
        )
        time.sleep(80)
        runs, arrivals = wait_until_done(page, 60), {}
        for request in relay.requests:
            if request.method == "sendTransaction":
                envelope = parse_transaction_envelope_from_xdr(
                    request.body["params"]["transaction"], PASSPHRASE
                )
                arrivals.setdefault(envelope.hash_hex(), request.arrived)
        late = [arrivals[run["calls"][0]["hash"]] - run["at"] for run in runs if run["state"] == "succeeded"]
        met = len(late) == 120 and min(late) >= 0 and percentile(late, 0.99) <= 50
        lab.target(met, f"{len(late)} of 120 calls: {spread(late)}, the earliest {min(late):.0f} ms")
        last = max(runs, key=lambda run: run["calls"][0].get("sent_at", 0) - run["at"])
        claimed, sent = last["started"] - last["at"], last["calls"][0]["sent_at"] - last["at"]
        lab.note(f"the last to leave was claimed after {claimed} ms, and was sent after {sent} ms")


def _bare_volleys(lab, page, relay):
    tab, took = hidden_peers(lab, page.tab.browser), []
    tab.evaluate("void (window.sender = new Worker('sends.js'))")
    for _ in range(5):
        time.sleep(3)
        volley = f"sender.postMessage({relay.url!r}); sender.onmessage = ({{ data }}) => resolve(data)"
        took.append(tab.evaluate(f"new Promise((resolve) => {{ {volley} }})"))
    return took


def volley(lab):
    """50 calls on one deadline with 50 channel accounts, from a hidden tab, until the last is sent"""
    with page_with_channels(lab, 50, ledger_seconds=2) as (page, relay, _):
        first = round(time.time() + 8) * 1_000
        create_snapshots(page, [{"start": first}] * 50, schedule="every 15s", max_runs=5)
        time.sleep(first / 1_000 + 65 - time.time())
        runs = wait_until_done(page, 60)
        lab.note(
            f"the floor, 50 requests from a worker in plain JavaScript: {_bare_volleys(lab, page, relay)} ms"
        )
    assert len(runs) == 250
    lasts = [
        max(run["calls"][0]["sent_at"] - due for run in runs if run["at"] == due)
        for due in {run["at"] for run in runs}
    ]
    lab.target(median(lasts) <= 50, f"median {median(lasts)} ms, from {min(lasts)} to {max(lasts)} (50)")


def channels(lab):
    """1,000 calls due at once on 50 channel accounts, with 5 s ledgers"""
    with page_with_channels(lab, 50, ledger_seconds=5) as (page, *_):
        due = round(time.time() + 25) * 1_000
        create_snapshots(page, [{}] * 999, schedule=to_iso(due))
        page.create("m999", to_iso(due), network="relay")
        runs = wait_until_done(page, 400)
        ledgers = [run["calls"][0]["ledger"] for run in runs if run["calls"][0].get("value") == 1]
        used = max(ledgers) - min(ledgers) + 1
        seconds = (max(run["ended"] for run in runs) - due) / 1_000
        lab.target(
            len(ledgers) == 1_000 and used <= 25,
            f"{len(ledgers)} confirmed once in {used} ledgers, {seconds:.0f} s",
        )
        sent = sorted(run["calls"][0]["sent_at"] - due for run in runs)[:50]
        lab.target(max(sent) <= 50, f"the 50 with a free account were sent: {spread(sent)} (50)")
        lab.note(f"all were handed to the Soroban worker: {spread([run['started'] - due for run in runs])}")

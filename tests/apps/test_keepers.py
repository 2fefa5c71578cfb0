"""The keepers in examples/, on the real host, in both homes."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from stellar_sdk import Keypair, scval, xdr

from support.app_tab import AppTab
from support.sandbox import METER, NATIVE, OPERATOR, Client, instance_key
from support.service import Service
from support.waiting import until
from support.website import Website

KEEPERS = Path(__file__).parents[2] / "examples/keepers"
SWEEP = (KEEPERS / "sweep.py").read_text(encoding="utf-8")
VAULT, FEES = re.findall(r"G[A-Z2-7]{55}", SWEEP)
XLM = 10**7

#: Holds a run between its steps until it is killed, so that the kill cannot miss.
STALL = """
import asyncio
from starwheel.apps.job import Job

invoke = Job.invoke

def stalling(job, *args, step=None):
    if step == "fee" and not job._record.run.resumes:
        print("between the steps", flush=True)
        return asyncio.Event().wait()
    return invoke(job, *args, step=step)

Job.invoke = stalling
"""


def pusher(site):
    return (
        (KEEPERS / "price_pusher.py").read_text(encoding="utf-8").replace("http://127.0.0.1:8419", site.url)
    )


class Ledger:
    """The sandbox of a running server or service, through stock stellar-sdk."""

    def __init__(self, home):
        home.wait_for_sandbox()
        self._get = home.get if isinstance(home, Service) else home.json
        self._client = Client(f"{home.url}rpc", getattr(home, "operator_token", None))

    def ask(self, method, *args, **options):
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, getattr(self._client, method)(*args, **options)).result()

    def balances(self):
        return [self.ask("balance", each) for each in (OPERATOR.public_key, VAULT, FEES)]

    def deposit(self, amount):
        """Returns the balances just before, with the deposit added."""
        self.ask("until_ledger", self.ask("ledger") + 3)  # Close times are in whole seconds.
        payer = Keypair.random()
        self._get(f"friendbot?addr={payer.public_key}")
        mine, *others = self.balances()
        parties = [scval.to_address(key.public_key) for key in (payer, OPERATOR)]
        self.ask("invoke", NATIVE, "transfer", *parties, scval.to_int128(amount), source=payer)
        return [mine + amount, *others]

    def tariff(self):
        entry = xdr.LedgerEntryData.from_xdr(self.ask("entry", instance_key(METER)).xdr)
        stored = xdr.SCVal(xdr.SCValType.SCV_MAP, map=entry.contract_data.val.instance.storage)
        return scval.to_native(stored).get("tariff")


def sweeps_once_across_a_kill(ledger, runs, is_between, kill_and_restart):
    mine, vault, fees = ledger.deposit(500 * XLM)
    excess = mine - 1_000_000 * XLM
    assert excess > 400 * XLM
    until(is_between)
    assert ledger.balances()[1:] == [vault + excess - excess // 100, fees]
    kill_and_restart()
    [run] = until(lambda: [run for run in runs() if run["state"] != "running"])
    assert (run["state"], run["resumes"]) == ("succeeded", 1)
    assert run["value"] == {"deposit": 500 * XLM, "swept": excess}
    left = 1_000_000 * XLM - run["tally"]["fee"]
    assert ledger.balances() == [left, vault + excess - excess // 100, fees + excess // 100]


def pushes_only_what_has_moved(ledger, runs, site):
    for price, said, tariff in [
        ("0.2857", "0 became 2857", 2857),
        ("0.2870", "2857 is close enough to 2870", 2857),
        ("0.57", "2857 became 5700", 5700),  # As a float it would come to 5699.
    ]:
        site.price = price
        until(lambda said=said: said in [run["value"] for run in runs()])
        assert ledger.tariff() == tariff


def runs_of(ask):
    return lambda: ask("runs")["runs"]


def test_the_upkeep_calls_once_and_is_then_not_needed(service):
    running = service(jobs=(KEEPERS / "upkeep.json").read_text(encoding="utf-8"))
    ledger, runs = Ledger(running), runs_of(running.ask)
    needless, *earlier = until(lambda: (found := runs()) and found[0]["count"] > 1 and found)
    assert (needless["state"], needless["tally"], earlier[0]["state"]) == ("not_needed", None, "succeeded")
    day = datetime.fromtimestamp(needless["until"] / 1000, UTC)
    assert ledger.ask("count", "daily", int(f"{day:%Y%m%d}")) == 1


def test_the_pusher_in_a_service(service):
    with Website() as site:
        site.price = "0.2857"
        running = service(handlers=pusher(site))
        pushes_only_what_has_moved(Ledger(running), runs_of(running.ask), site)


def test_the_pusher_in_a_tab(serve, chromium):
    with Website() as site:
        site.price = "0.2857"
        server = serve(handlers=pusher(site))
        ledger = Ledger(server)
        pushes_only_what_has_moved(ledger, runs_of(AppTab(chromium.open(server.url)).command), site)


def test_the_sweep_in_a_service_that_is_killed_between_its_steps(service):
    running = service(handlers=SWEEP + STALL)

    def kill_and_restart():
        running.kill()
        running.start().wait_for_sandbox()

    ledger = Ledger(running)
    until(lambda: running.get("api/jobs"))
    sweeps_once_across_a_kill(
        ledger, runs_of(running.ask), lambda: "between the steps" in running.output, kill_and_restart
    )


def test_the_sweep_in_a_browser_that_is_killed_between_its_steps(serve, chromium):
    server = serve(handlers=SWEEP + STALL)
    ledger, page = Ledger(server), AppTab(chromium.open(server.url))

    def kill_and_restart():
        nonlocal page
        chromium.kill()
        chromium.start()
        page = AppTab(chromium.open(server.url))

    until(lambda: page.table("jobs"))
    sweeps_once_across_a_kill(
        ledger,
        lambda: page.command("runs")["runs"],
        lambda: "between the steps" in str(page.tab.console),
        kill_and_restart,
    )

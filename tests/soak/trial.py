"""One soak from start to end: sets the jobs up, injects the faults, and collects the evidence."""

import json
import time
from random import Random

from soak import faults, ledger, workload
from soak.harvest import Harvest
from soak.reconcile import Evidence
from starwheel.model.amount import STROOPS_PER_XLM
from support import memory
from support.app_tab import OPERATOR, funded_key
from support.waiting import until

CHANNELS = 30

_LEAD_SECONDS = 30
_HARVEST_SECONDS = 3
_MEMORY_SAMPLES = 30
_DRAIN_SECONDS = 180

_QUESTIONS = "[(job.id, run.at) for job in client.state.jobs.values() for run in job.questions]"
_UNFINISHED = "[repr(job) for job in client.state.jobs.values() if job.run or job.has_more]"


class Trial:
    def __init__(self, server, relay, browser, seed, seconds):
        self.random = Random(seed)
        self.seconds = seconds
        self.faults = faults.schedule(self.random, seconds)
        self.wire = faults.Wire(relay, seed)
        self.stage = faults.Stage(browser, server.url, self.wire)
        self.harvest = Harvest()
        self.memory = []  # (whether the history was full, the sizes), since the last harsh fault.
        self.problems = []  # What went wrong in the page, beside the reconciliation.
        self._server = server
        self._relay = relay

    def run(self):
        self._open_channels()
        self._create_jobs()
        for fault in self.faults:
            self._tend_until(self._start + fault.at)
            print(
                f"{time.time() - self._start:6.0f} s  {fault.name} {round(fault.seconds) or ''}", flush=True
            )
            self.stage.inflict(fault)
            if fault.name in faults.HARSH:
                self.memory.clear()
        calm_from = max(time.time(), self.wire.down_until, self.wire.lossy_until)
        self._tend_until(self._start + self.seconds)
        self._drain()
        self._check_page()
        return self._evidence(round(calm_from * 1_000))

    def _open_channels(self):
        page = self.stage.page
        page.use_relay(self._relay)
        page.command("set_budget", key="operator", stroops=10_000 * STROOPS_PER_XLM)
        page.command("resize_channels", payer={"key": "operator", "network": "relay"}, count=CHANNELS)
        page.wait_for_runs(None)
        self.wire.first_seen.clear()

    def _create_jobs(self):
        transfers, _ = workload.MIX["transfer"]
        payees = [funded_key(self._server).public_key for _ in range(transfers)]
        self._start = round(time.time()) + _LEAD_SECONDS
        self._next_sample = self._start + self.seconds * 2 / 3
        self.jobs = workload.plan(self.random, self._start * 1_000, (self._start + self.seconds) * 1_000)
        self._payees = {job.name: payees.pop() for job in self.jobs if job.kind == "transfer"}
        self._opening_balances = self._balances()
        every = json.dumps([workload.fields(job, OPERATOR.public_key, self._payees) for job in self.jobs])
        self.stage.page.python(f"for fields in json.loads({every!r}): await command('create', job=fields)")
        assert time.time() < self._start + 5, "The machine is too busy: the jobs were not made in time."

    def _tend_until(self, moment):
        self._tend()
        while (left := moment - time.time()) > 0:
            time.sleep(min(left, _HARVEST_SECONDS))
            self._tend()

    def _tend(self):
        """Harvests, answers the questions about missed runs as an operator would, and samples memory."""
        page = self.stage.page
        assert page.tab.evaluate("document.hidden"), "The tab is no longer hidden."
        self.harvest.gather(page)
        harvested = time.time()
        for job, at in page.python(_QUESTIONS):
            if time.time() > harvested + _HARVEST_SECONDS:  # The rest can wait, and the history cannot.
                break
            page.command("decide", id=job, at=at, choice=self.random.choice(["skip", "latest", "all"]))
        # Jobs end during the last period, which frees memory and could hide a leak.
        if self._next_sample <= time.time() < self._start + self.seconds * 0.95:
            self.memory.append((self.harvest.history_is_full, memory.measure(page)))
            self._next_sample = time.time() + self.seconds / 3 / _MEMORY_SAMPLES

    def _drain(self):
        def is_done():
            time.sleep(1)
            self._tend()
            return not (self.stage.page.python(_UNFINISHED) or self.stage.page.table("journal"))

        try:
            until(is_done, _DRAIN_SECONDS)
        except TimeoutError:
            self.problems += [f"stuck: {job}" for job in self.stage.page.python(_UNFINISHED)]
        self.stage.page.python("await client.leader._writer.commit()")
        self.harvest.gather(self.stage.page)

    def _check_page(self):
        page = self.stage.page
        try:
            page.wait_for_worker()
        except TimeoutError:
            self.problems.append("page: the wheel worker did not come back")
        self.problems += [
            f"page: {text}" for text in page.python("list(map(str, client.state.problems.values()))")
        ]
        for tab in self.stage.tabs:
            tracebacks = [line for line in tab.console if "Traceback" in line]
            self.problems += [f"exception: {text}" for text in tab.errors + tracebacks]

    def _evidence(self, calm_from):
        page = self.stage.page
        printed = [
            line.split() for tab in self.stage.tabs for line in tab.console if line.startswith("started ")
        ]
        sends = list(ledger.snapshots_sent(self.wire.first_seen))
        readings = {(job.name, at) for job in self.jobs if job.kind in workload.METERED for at in job.due}
        return Evidence(
            runs=self.harvest.runs,
            calm_from=calm_from,
            starts=[(name, int(at), int(started)) for _, name, at, started in printed],
            sends=sends,
            counts=ledger.counts(self._server.rpc_url, readings | {send[:2] for send in sends}),
            received={name: now - self._opening_balances[name] for name, now in self._balances().items()},
            kills=self.stage.kills,
            failed_jobs=[job["name"] for job in page.command("list") if job["state"] == "failed"],
            journal=list(page.table("journal")),
        )

    def _balances(self):
        return {name: ledger.balance(self._server.rpc_url, payee) for name, payee in self._payees.items()}

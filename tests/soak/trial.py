"""One soak from start to end: sets the jobs up, injects the faults, and collects the evidence."""

import time
from collections import defaultdict
from random import Random

from soak import faults, ledger, workload
from soak.operator import Operator
from soak.reconcile import Evidence
from starwheel.host.sandbox.genesis import OPERATOR, USD
from starwheel.model.call import Call
from starwheel.model.codec import decode
from starwheel.model.job import JobRecord
from starwheel.model.run import Run
from support.records import flat_run
from support.sandbox import make_payees
from support.waiting import until

CHANNELS = 30

_LEAD_SECONDS = 30
_MEAN_CLICK_SECONDS = 1
_CLICKS_BEFORE_A_FAULT = 5
_LOOK_SECONDS = 10
_MEMORY_SAMPLES = 30
_DRAIN_SECONDS = 600


class Trial:
    def __init__(self, home, seed, seconds):
        self.random = Random(seed)
        self.seconds = seconds
        self.faults = faults.schedule(self.random, seconds, home)
        self.wire = faults.Wire(home.relay, seed)
        self.memory = []  # Samples since the last harsh fault.
        self.problems = []  # What went wrong in the home, beside the reconciliation.
        self._home = home
        self._rpc_url = home.server.rpc_url
        self._next_look = 0

    def run(self):
        self._open_channels()
        self._create_jobs()
        for fault in self.faults:
            self._tend_until(self._start + fault.at, meddling=True)
            self._inflict(fault)
        self.operator.resume_all()
        calm_from = max(time.time(), self.wire.down_until, self.wire.lossy_until)
        self._tend_until(self._start + self.seconds)
        self._drain()
        self.problems += self._home.problems()
        self.problems += [f"exception: {line}" for line in self._home.console() if "Traceback" in line]
        return self._evidence(round(calm_from * 1_000))

    def _open_channels(self):
        ask, payer = self._home.ask, {"key": "operator", "network": workload.NETWORK}
        ask("resize_channels", payer=payer, count=CHANNELS)
        until(lambda: ask("runs", filter={"state": "succeeded"})["runs"], 180, "the channel accounts")
        self.wire.first_seen.clear()

    def _create_jobs(self):
        payees = make_payees(self._home.server, workload.payees_needed())
        self._first_ledger = ledger.latest(self._rpc_url)
        self._start = round(time.time()) + _LEAD_SECONDS
        self._next_sample = self._start + self.seconds * 2 / 3
        span = self._start * 1_000, (self._start + self.seconds) * 1_000
        self.jobs = workload.plan(self.random, *span, payees)
        ids = self._home.ask("import", jobs=[workload.fields(job) for job in self.jobs if job.due])
        reports = self._home.ask("act", action="resume", ids=ids)
        assert all(report["changed"] for report in reports), [it for it in reports if not it["changed"]][:3]
        # An import would record the events before its resumption as skipped.
        ids += [self._home.ask("create", job=workload.fields(job)) for job in self.jobs if job.follows]
        assert time.time() < self._start, "The machine is too busy: the jobs were not made in time."
        self._planned = dict(zip(ids, self.jobs, strict=True))
        self.operator = Operator(self._home, self.random, self._planned)
        self._opening_balances = self._balances()

    def _inflict(self, fault):
        for _ in range(_CLICKS_BEFORE_A_FAULT):
            self.operator.meddle()
        print(f"{time.time() - self._start:6.0f} s  {fault.name} {round(fault.seconds) or ''}", flush=True)
        target = self.wire if fault.name in faults.OF_THE_RPC else self._home
        getattr(target, fault.name)(*([fault.seconds] if fault.seconds else []))
        if fault.name in self._home.HARSH:
            self.memory.clear()

    def _tend_until(self, moment, meddling=False):
        while (left := moment - time.time()) > 0:
            time.sleep(min(left, self.random.expovariate(1 / _MEAN_CLICK_SECONDS)))
            if meddling and time.time() > self._start:
                self.operator.meddle()
            if time.time() > self._next_look:
                self._answer_questions(moment)
            # Jobs end during the last period, which frees memory and could hide a leak.
            if self._next_sample <= time.time() < self._start + self.seconds * 0.95:
                self.memory.append(self._home.memory())
                self._next_sample = time.time() + self.seconds / 3 / _MEMORY_SAMPLES

    def _answer_questions(self, deadline):
        for job in self._stored_jobs():
            for run in job.questions if time.time() < deadline else []:
                self.operator.answer(job.id, run.at)
        self._next_look = time.time() + _LOOK_SECONDS

    def _stored_jobs(self):
        jobs = (decode(text, JobRecord) for text in self._home.table("jobs").values())
        return [job for job in jobs if job.id in self._planned]

    def _unfinished(self):
        """The ledger is read last, so it has every event of the jobs that were seen to have ended."""
        jobs = self._stored_jobs()
        last_event = {name: event for name, _, event in ledger.snapshots(self._rpc_url, self._first_ledger)}

        def has_more(job):
            if source := self._planned[job.id].follows:
                return job.listening.owed or job.listening.cursor < last_event.get(source, "")
            return job.has_more

        return [job for job in jobs if job.run or job.retries or has_more(job)]

    def _drain(self):
        def is_done():
            time.sleep(3)
            self._answer_questions(float("inf"))
            return not (self._unfinished() or self._home.table("journal"))

        try:
            until(is_done, _DRAIN_SECONDS)
        except TimeoutError:
            self.problems += [f"stuck: {job}" for job in self._unfinished()]

    def _history(self):
        calls = defaultdict(list)
        for call in (decode(text, Call) for text in self._home.table("calls").values()):
            calls[call.id.run].append(call)
        for run in (decode(text, Run) for text in self._home.table("runs").values()):
            if run.app == workload.APP:
                event = {"event": run.event.id, "repeats": run.event["at"]} if run.event else {}
                yield flat_run(run, calls[run.id]) | {"round": run.round} | event

    def _evidence(self, calm_from):
        printed = [line.split() for line in self._home.console() if line.startswith("started ")]
        sends = list(ledger.snapshots_sent(self.wire.first_seen))
        events = ledger.snapshots(self._rpc_url, self._first_ledger)
        gains = {address: now - self._opening_balances[address] for address, now in self._balances().items()}
        spent = -gains.pop(OPERATOR.public_key)
        return Evidence(
            runs=list(self._history()),
            calm_from=calm_from,
            starts=[(name, int(at), int(started)) for _, name, at, started in printed],
            sends=sends,
            counts=ledger.counts(self._rpc_url, {each[:2] for each in sends + events}),
            events=events,
            received=gains,
            spent=spent,
            by_hand=self.operator.by_hand,
            retried=self.operator.retried,
            kills=self._home.kills,
            failed_jobs=[job.definition.name for job in self._stored_jobs() if job.state == "failed"],
            journal=list(self._home.table("journal")),
        )

    def _balances(self):
        tokens = {payee: workload.TOKENS[job.kind] for job in self.jobs for payee in job.pays}
        tokens[OPERATOR.public_key] = USD
        return {address: ledger.balance(self._rpc_url, token, address) for address, token in tokens.items()}

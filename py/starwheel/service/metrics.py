"""What `/metrics` answers. Counters follow the runs, and gauges are read from the state at each scrape."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric

from starwheel.api.paging import each_call
from starwheel.errors import Refused, StorageFailed
from starwheel.model.amount import STROOPS_PER_XLM
from starwheel.model.life import JobState, RunState
from starwheel.model.reasons.problems import is_of_telling
from starwheel.model.run import Run
from starwheel.model.settings import Payer
from starwheel.scheduler.slices import Slices
from starwheel.service.balances import Balance, Balances
from starwheel.service.home import Service
from starwheel.service.outbound import RpcError

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_LATENESS_BUCKETS_S = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 15, 60)

_Samples = Iterable[tuple[Iterable[str], float]]


class Metrics:
    def __init__(self, service: Service) -> None:
        """Make it before the service starts, or it misses the runs that catch up."""
        self._leader, self._state = service.leader, service.state
        self._slices = Slices(service.surroundings.clock)
        self._balances = Balances(service)
        self._scraping = asyncio.Lock()
        self._gauges: list[Metric] = []
        self._counting: set[asyncio.Task[None]] = set()
        # An unresolved run is reported again when it is resolved, with the same fees.
        self._fees_counted = {
            run.id: sum(call.fee for call in run.calls) for run in self._state.unresolved.values()
        }

        self._registry = registry = CollectorRegistry()
        self._runs = Counter(
            "starwheel_runs", "Due times and runs by hand, by how they ended.", ["outcome"], registry=registry
        )
        self._lateness = Histogram(
            "starwheel_run_lateness_seconds",
            "From a run's time to its start, without catch-ups, retries, resumed runs and runs by hand.",
            buckets=_LATENESS_BUCKETS_S,
            registry=registry,
        )
        self._fees = Counter(
            "starwheel_fees_xlm", "Fees of ended runs.", ["key", "network"], registry=registry
        )
        self._rpc_errors = Counter(
            "starwheel_rpc_errors", "RPC requests that failed.", ["network", "kind"], registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)
        service.leader.on_run.append(self._note_run)
        service.surroundings.outbound.on_rpc_error.append(self._note_rpc_error)

    async def render(self) -> bytes:
        async with self._scraping:
            self._start_counters()
            balances = await self._balances.latest()
            self._gauges = [
                *await self._of_jobs(),
                *self._of_health(),
                *self._of_keys(balances),
                *_of_tokens(balances),
            ]
            return await asyncio.to_thread(generate_latest, self._registry)

    def collect(self) -> list[Metric]:
        return self._gauges

    # Counters

    def _start_counters(self) -> None:
        """At 0, since Prometheus sees no increase in a series that first appears at 1."""
        settings = self._state.settings
        for outcome in get_args(RunState):
            if outcome != "running":
                self._runs.labels(outcome)
        for network in filter(self._state.urls.of, settings.networks):
            for kind in get_args(RpcError):
                self._rpc_errors.labels(network, kind)
            for key in settings.keys:
                if settings.may_sign(Payer(key, network)):
                    self._fees.labels(key, network)

    def _note_run(self, run: Run) -> None:
        self._runs.labels(run.state).inc(run.count)
        counted = self._fees_counted.pop(run.id, None)
        if run.lateness is not None and counted is None and run.shows_the_timer:
            self._lateness.observe(run.lateness / 1_000)
        if run.tally is None or (job := self._state.jobs.get(run.job)) is None:
            return
        if run.unresolved:
            self._fees_counted[run.id] = run.tally.fee
        if run.round and counted is None:
            self._counting.add(task := asyncio.create_task(self._count_retry(run)))
            task.add_done_callback(self._counting.discard)
        else:
            self._count_fee(job.definition.payer, max(run.tally.fee - (counted or 0), 0))

    async def _count_retry(self, run: Run) -> None:
        """Its tally holds the fees of its earlier rounds too."""
        with suppress(Refused, StorageFailed):
            async for call in each_call(self._leader.dispatcher.send, run.id):
                if call.round == run.round and call.outcome:
                    self._count_fee(call.payer, call.outcome.fee)

    def _count_fee(self, payer: Payer, stroops: int) -> None:
        self._fees.labels(payer.key, payer.network).inc(stroops / STROOPS_PER_XLM)

    def _note_rpc_error(self, reference: str, kind: RpcError) -> None:
        urls = self._state.urls
        for network in self._state.settings.networks:
            if reference in (urls.of(network), urls.fallback_rpc.get(network)):
                self._rpc_errors.labels(network, kind).inc()

    # Gauges

    async def _of_jobs(self) -> list[Metric]:
        state = self._state
        states = {each: 0 for each in get_args(JobState) if each != "deleted"}
        waiting = dict.fromkeys(filter(state.urls.of, state.settings.networks), 0)
        under_way = dict(waiting)
        last_success = _gauge(
            "job_last_success_timestamp_seconds", "When a job's run last succeeded.", "id app name", []
        )
        async for job in self._slices.paced(state.live()):
            if job.state in states:  # Unless it has been deleted meanwhile.
                states[job.state] += 1
            for call in job.run.open_calls.values() if job.run else ():
                counts = waiting if call.waits_for else under_way
                counts[call.payer.network] = counts.get(call.payer.network, 0) + 1
            # Code can make any number of short-lived jobs, and each would be a new series.
            if job.succeeded_at and job.series == str(job.id):
                labels = [str(job.id), job.definition.app, job.definition.name]
                last_success.add_metric(labels, job.succeeded_at / 1_000)
        return [
            last_success,
            _gauge("jobs", "Jobs, by their state.", "state", _by_one_label(states)),
            _gauge("calls_waiting", "Calls that something holds back.", "network", _by_one_label(waiting)),
            _gauge("calls_under_way", "Calls that are queued or sent.", "network", _by_one_label(under_way)),
        ]

    def _of_health(self) -> Iterator[Metric]:
        state, health = self._state, self._leader.health
        obstacles = health.obstacles()
        for name, about, value in (
            ("healthy", "1 if every job that should run can.", health.refreshed.is_set() and not obstacles),
            (
                "jobs_blocked",
                "Jobs that should run and cannot.",
                sum(bool(each.job) for each in obstacles.values()),
            ),
            ("paused", "1 while all jobs are paused.", state.settings.paused_all),
            ("runs_unresolved", "Ended runs with a call whose outcome is not known.", len(state.unresolved)),
            (
                "alert_destinations_failing",
                "Places that cannot be told.",
                sum(map(is_of_telling, state.problems)),
            ),
        ):
            yield _gauge(name, about, "", [([], value)])

    def _of_keys(self, balances: dict[Payer, Balance]) -> Iterator[Metric]:
        gauges = [
            _gauge(f"key_{name}", about, "key network", [])
            for name, about in (
                ("balance_xlm", "A key's lumens."),
                ("spendable_xlm", "A key's lumens above its reserve."),
                ("fees_today_xlm", "A key's fees in this UTC day."),
                ("daily_budget_xlm", "The most that a key may spend on fees in a day."),
                ("short_of_funds", "1 if the dashboard warns of a key's lumens, budget or tokens."),
                ("read_timestamp_seconds", "When a key's figures were read."),
            )
        ]
        for payer, (funds, read_at) in balances.items():
            account, budget = funds.account, self._state.settings.key(payer.key).daily_budget
            stroops = account.balance, account.spendable, account.spent_today, budget
            values = [*(each / STROOPS_PER_XLM for each in stroops), bool(funds.troubles), read_at / 1_000]
            for gauge, value in zip(gauges, values, strict=True):
                gauge.add_metric([payer.key, payer.network], value)
        return iter(gauges)


def _of_tokens(balances: dict[Payer, Balance]) -> list[GaugeMetricFamily]:
    gauges = [
        _gauge(f"token_{name}", about, "key network symbol contract holder", [])
        for name, about in (
            ("balance", "Whole tokens that the holder has, of a token that the key's jobs spend."),
            ("allowance", "Whole tokens that the holder still allows the key to spend."),
            ("runs_out_timestamp_seconds", "The first run that they will not cover, if one is in sight."),
        )
    ]
    for payer, (funds, _) in balances.items():
        for runway in funds.runways:
            token, holding = runway.token, runway.holding
            if holding is None:
                continue
            labels = [payer.key, payer.network, token.symbol, token.contract, runway.holder]
            unit = 10**token.decimals
            values = (holding.balance, unit), (holding.allowance, unit), (runway.runs_out_at, 1_000)
            for gauge, (value, divisor) in zip(gauges, values, strict=True):
                if value is not None:
                    gauge.add_metric(labels, value / divisor)
    return gauges


def _gauge(name: str, about: str, labels: str, samples: _Samples) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"starwheel_{name}", about, labels=labels.split())
    for values, value in samples:
        gauge.add_metric(list(values), value)
    return gauge


def _by_one_label(counts: dict[str, int]) -> _Samples:
    return [([label], count) for label, count in counts.items()]

"""The real `starwheel run` beside its rivals: lateness, footprint, a long history, and takeovers."""

import contextlib
import json
import runpy
import signal
import statistics
import subprocess
import time

import psutil

from bench.lab import HERE, percentile
from starwheel.model.ids import Due, RunId
from starwheel.model.run import Run
from starwheel.model.tables import run_change
from starwheel.service.postgresql.database import Postgres
from starwheel.service.sqlite import Sqlite
from support.members import Member
from support.postgres import PostgresServer
from support.punctual import configuration
from support.relay import Relay
from support.sandbox import OPERATOR
from support.waiting import until

HANDLERS = """
import json, pathlib, time
import starwheel

app, late = starwheel.app("bench"), []

def report():
    pathlib.Path("draft").write_text(json.dumps(late))
    pathlib.Path("draft").rename("late.json")

@app.on_start
def armed():
    pathlib.Path("armed").write_text(str(time.time()))

@app.handler
def plain(job, first, period, total):
    late.append((time.time() * 1_000 - first + 1_000) % period - 1_000)  # An early one would be negative.
    if len(late) == total:
        report()

@app.handler
async def awaited(job, first, period, total):
    late.append((time.time() * 1_000 - first + 1_000) % period - 1_000)
    if len(late) == total:
        report()
"""
BURSTS = 5
HOMES = ("SQLite", "PostgreSQL")


def _job(number, function, first, period, total=0):
    call = {"app": "bench", "kind": "handler", "function": function, "args": [first, period, total]}
    return {"name": f"job {number}", "schedule": f"every {period}ms", "start": first, **call}


def _far_off(count):
    return [_job(number, "plain", 4 * 10**12 + number, 10**8) for number in range(count)]


@contextlib.contextmanager
def _database(home):
    """The options that put a service's state there."""
    if home == "SQLite":
        yield []
        return
    with PostgresServer() as server:
        yield [f"--database={server.new_database()}"]


def _service(lab, flags, jobs=None):
    env = {"PYTHONDONTWRITEBYTECODE": ""}  # An installed package has its bytecode.
    return Member(lab.scratch(), *flags, jobs=jobs, handlers=HANDLERS, sandbox=False, env=env)


def _ours(lab, home, function, count, spacing_ms, rounds=1):
    """The lateness of each job, for each round."""
    period = max(count * spacing_ms + 5_000, count)
    with _database(home) as flags, _service(lab, flags) as service:
        service.wait_for_dashboard()
        first = (int(time.time()) + 4 + count // 1_000) * 1_000
        jobs = [_job(n, function, first + n * spacing_ms, period, rounds * count) for n in range(count)]
        service.ask("apply", file="jobs.json", jobs=jobs)
        assert time.time() * 1_000 < first - 1_000
        time.sleep((first + (rounds - 1) * period + count * spacing_ms) / 1_000 + 1 - time.time())
        until((file := service.folder / "late.json").exists)
    late = json.loads(file.read_text())
    assert min(late) >= 0, "A job was early."
    return [late[start : start + count] for start in range(0, rounds * count, count)]


def _rival(lab, name, count, spacing_ms):
    python = runpy.run_path(str(HERE.parents[1] / "serve.py"))["environment"]("peers")
    (folder := lab.scratch()).mkdir()
    lead_s = {"floor": 2, "apscheduler": 10, "dbos": 40}[name]
    command = [python, "-I", HERE / "rivals.py", name, folder, count, spacing_ms, lead_s]
    return json.loads(subprocess.check_output(list(map(str, command)), timeout=300).splitlines()[-1])


def _said(late):
    return f"p50 {percentile(late, 0.5):.1f}, p99 {percentile(late, 0.99):.1f}, max {max(late):.1f} ms"


def steady(lab):
    """The service: 1,000 stored jobs over 20 s"""
    p99 = {}
    for name in ("floor", "apscheduler", "dbos"):
        lab.note(f"{name}: {_said(late := _rival(lab, name, 1_000, 20))}")
        p99[name] = percentile(late, 0.99)
    for home in HOMES:
        [late] = _ours(lab, home, "plain", 1_000, 20)
        lab.note(f"Starwheel on {home}: {_said(late)}")
        p99[home] = percentile(late, 0.99)
    lab.target(
        p99["SQLite"] < p99["apscheduler"],
        f"{p99['SQLite'] / p99['apscheduler']:.2f} times APScheduler's p99",
    )
    lab.target((ratio := p99["SQLite"] / p99["floor"]) <= 1.5, f"{ratio:.2f} times the floor's (1.5)")


def crowd(lab):
    """The service: stored jobs on one deadline, until the last has started"""
    floor = statistics.median(max(_rival(lab, "floor", 1_000, 0)) for _ in range(BURSTS))
    lab.note(f"floor, 1,000: {floor:.1f} ms")
    for name in ("apscheduler", "dbos"):
        lab.note(f"{name}, 1,000: {max(_rival(lab, name, 1_000, 0)):,.0f} ms")
    for home in HOMES:
        for function, count, limit in (
            ("awaited", 1_000, 3 * floor),
            ("plain", 1_000, 50),
            ("awaited", 10_000, 50),
        ):
            lasts = [max(late) for late in _ours(lab, home, function, count, 0, BURSTS)]
            median, kind = statistics.median(lasts), "async" if function == "awaited" else "plain"
            text = (
                f"{home}, {count:,} {kind}: median {median:.1f} ms, from {min(lasts):.1f} to {max(lasts):.1f}"
            )
            lab.target(median <= limit, f"{text} ({limit:.1f})") if home == "SQLite" else lab.note(text)


def sends(lab):
    """The service: 50 calls on one deadline with 50 channel accounts, until the last is at the RPC server"""
    with lab.server(sandbox=True, ledger_seconds=2) as server, Relay(server.rpc_url, 0.1) as relay:
        config, payer = configuration(relay.url), {"key": "payer", "network": "local"}
        with Member(lab.scratch(), config=config, env={"PAYER": OPERATOR.secret}, sandbox=False) as service:
            service.wait_for_dashboard().ask("resize_channels", payer=payer, count=50)
            until(lambda: service.get("api/runs?state=succeeded")["runs"], 120)
            first, period = int(time.time()) + 8, 15
            terms = {"schedule": f"every {period}s", "start": first * 1_000, "max_runs": BURSTS}
            call = {"contract": "meter", "function": "snapshot", "network": "local", "owner": "payer"}
            jobs = [
                {"name": f"m{n}", "args": {"meter": f"m{n}", "at": "{{at}}"}, **terms, **call}
                for n in range(50)
            ]
            service.ask("apply", file="jobs.json", jobs=jobs)
            time.sleep(first + BURSTS * period - 5 - time.time())
    sent = sorted(each.arrived for each in relay.requests if each.method == "sendTransaction")
    dues = [1_000 * (first + period * burst) for burst in range(BURSTS)]
    lasts = [[at - due for at in sent if at >= due][49] for due in dues]
    median = statistics.median(lasts)
    lab.target(median <= 50, f"median {median:.0f} ms, from {min(lasts):.0f} to {max(lasts):.0f} (50)")


def footprint(lab):
    """The service with 10,000 jobs: start-up, memory and idle"""
    for home in HOMES:
        with _database(home) as flags, _service(lab, flags, _far_off(10_000)) as service:
            service.wait_for_dashboard()
            starts = {"with --jobs": _restart(service)}
            service.flags = [flag for flag in service.flags if not flag.startswith("--jobs")]
            starts["without"] = _restart(service)
            process = psutil.Process(service.wait_for_dashboard().process.pid)
            time.sleep(5)
            before, began = _cpu_s(process), time.monotonic()
            time.sleep(65)
            share = (_cpu_s(process) - before) / (time.monotonic() - began)
            rows = [
                (seconds <= 2, f"armed after {seconds:.2f} s {how} (2)") for how, seconds in starts.items()
            ]
            rows.append(((size := process.memory_info().rss / 2**20) < 200, f"{size:.0f} MiB resident (200)"))
            rows.append((share < 0.001, f"idle at {share:.3%} of a core (0.1%)"))
        for met, text in rows:
            lab.target(met, f"{home}: {text}") if home == "SQLite" else lab.note(f"{home}: {text}")


def _restart(service):
    """The median time from its launch to its start-up code, which follows the arming."""
    times = []
    for _ in range(3):
        service.stop()
        began = time.time()
        service.start().wait_for_dashboard()
        times.append(float((service.folder / "armed").read_text()) - began)
        assert times[-1] > 0
    return statistics.median(times)


def _cpu_s(process):
    return sum(process.cpu_times()[:2])


def history(lab):
    """The service: a page of history from a million runs"""
    for home in HOMES:
        with _database(home) as flags:
            with (service := _service(lab, flags)):
                pass
            _fill(Postgres(flags[0].partition("=")[2]) if flags else Sqlite(service.state / "starwheel.db"))
            with service:
                service.wait_for_dashboard()
                for query in ("", "job=77", "state=failed", f"until={1_700_000_000_000 + 500_000_000}"):
                    took = statistics.median(_time_page(service, query) for _ in range(5))
                    text = f"{home}, {query.partition('=')[0] or 'all'}: {took:.0f} ms"
                    lab.target(took <= 100, f"{text} (100)") if home == "SQLite" else lab.note(text)


def _fill(database):
    if isinstance(database, Postgres):
        until(lambda: database.try_to_lead(""))
    for first in range(0, 1_000_000, 20_000):
        runs = (
            Run(
                RunId(1 + n % 5_000, Due(at := 1_700_000_000_000 + 1_000 * n)),
                "bench",
                "job",
                ended=at,
                state="succeeded" if n % 1_000 else "failed",
            )
            for n in range(first, first + 20_000)
        )
        database.write([run_change(run.id, run) for run in runs])
    database.close()


def _time_page(service, query):
    began = time.perf_counter()
    assert len(service.get(f"api/runs?limit=50&{query}")["runs"]) == 50
    return (time.perf_counter() - began) * 1_000


def takeover(lab):
    """A standby on PostgreSQL, with 1,000 jobs: until it leads"""
    with (
        _database("PostgreSQL") as flags,
        _service(lab, flags, _far_off(1_000)) as leader,
        _service(lab, flags) as standby,
    ):
        for name, fault, limit in [("death", signal.SIGKILL, 2)] * 3 + [("freeze", signal.SIGSTOP, 15)] * 3:
            leader.wait_for_dashboard()
            began = time.monotonic()
            leader.process.send_signal(fault)
            until(lambda standby=standby: standby.leads)
            lab.target((took := time.monotonic() - began) <= limit, f"{took:.2f} s after a {name} ({limit})")
            leader.kill()
            leader, standby = standby, leader.start()

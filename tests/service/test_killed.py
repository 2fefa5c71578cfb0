"""The real process, killed at random under calls to the real host. Each time must land exactly once."""

import asyncio
import random
import time

from starwheel.host.sandbox.settings import PASSPHRASE
from support.sandbox import METER, OPERATOR, Client
from support.service import Service
from support.waiting import until

KILLS = 50
PERIOD_S = 2

HANDLERS = """
import starwheel

app = starwheel.app("killed")

@app.handler(resume=True)
async def two_steps(job):
    for meter in ("first", "second"):
        await job.invoke("meter", "snapshot", {"meter": meter, "at": int(job.at().timestamp())}, step=meter)
"""


def configuration(rpc_url):
    return f"""
[networks.local]
url = "{rpc_url}"
passphrase = "{PASSPHRASE}"
aliases.meter = "{METER}"

[keys.payer]
secret_env = "PAYER"
daily_budget_xlm = 1000
"""


def all_runs(service):
    page = {"next": None}
    while True:
        page = service.ask("runs", after=page["next"], limit=200)
        yield from page["runs"]
        if not page["next"]:
            return


def settled(service):
    """A handler that is cut off again and again stops resuming, and is retried as an operator would."""
    runs = list(all_runs(service))
    if cut_off := [run["id"] for run in runs if run["state"] == "interrupted"]:
        service.ask("retry", runs=cut_off)
    is_over = all(job["state"] != "active" for job in service.ask("list"))
    return is_over and not cut_off and all(run["state"] != "running" for run in runs) and runs


def test_50_kills_lose_nothing_and_double_nothing(serve, tmp_path):
    network = serve(ledger_seconds=0.1)
    network.wait_for_sandbox()
    chance, first = random.Random(14), int(time.time()) + 5
    timing = {
        "start": first * 1_000,
        "missed": "all",
        "overlap": "queue",
        "network": "local",
        "owner": "payer",
    }
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "plain", "at": "{{at}}"}}
    handler = {"app": "killed", "kind": "handler", "function": "two_steps"}
    jobs = [
        {"name": "plain", "schedule": f"every {PERIOD_S}s", **call, **timing},
        {"name": "steps", "schedule": f"every {3 * PERIOD_S}s", **handler, **timing},
    ]
    options = {"config": configuration(network.rpc_url), "handlers": HANDLERS, "sandbox": False}
    with Service(tmp_path / "service", jobs=jobs, env={"PAYER": OPERATOR.secret}, **options) as service:
        for _ in range(KILLS):
            time.sleep(chance.uniform(0, 1.5))
            service.kill()
            service.start()
        last = int(time.time()) + 10
        service.write_jobs([job | {"end": last * 1_000} for job in jobs])
        service.restart()
        runs = until(lambda: settled(service), 600, "the last run")

    times = {"plain": range(first, last + 1, PERIOD_S), "steps": range(first, last + 1, 3 * PERIOD_S)}
    recorded = sorted((run["name"], int(run["id"].partition("@")[2]) // 1_000, run["state"]) for run in runs)
    assert recorded == [(name, at, "succeeded") for name in times for at in times[name]]
    # The ledger's nonce would hide a second try, but the run would then say that it was done elsewhere.
    assert [run for run in runs if run["cause"]] == []
    assert sum(run["resumes"] > 0 for run in runs) >= 5, "the kills missed the runs"

    async def counts():
        client, meters = Client(network.rpc_url), {"plain": "plain", "first": "steps", "second": "steps"}
        return {await client.count(meter, at) for meter, job in meters.items() for at in times[job]}

    assert asyncio.run(counts()) == {1}

"""Two jobs on the real host, whose every time must land exactly once, whatever is done to their service."""

import asyncio
import time

from starwheel.host.sandbox.settings import PASSPHRASE
from support.sandbox import METER, OPERATOR, Client
from support.waiting import until

PERIODS_S = {"plain": 2, "steps": 6}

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


def _all_runs(service):
    page = {"next": None}
    while True:
        page = service.ask("runs", after=page["next"], limit=200)
        yield from page["runs"]
        if not page["next"]:
            return


def _settled(service):
    """A handler that is cut off again and again stops resuming, and is retried as an operator would."""
    runs = list(_all_runs(service))
    if cut_off := [run["id"] for run in runs if run["state"] == "interrupted"]:
        service.ask("retry", runs=cut_off)
    is_over = all(job["state"] != "active" for job in service.ask("list"))
    return is_over and not cut_off and all(run["state"] != "running" for run in runs) and runs


class Punctual:
    def __init__(self, network):
        network.wait_for_sandbox()
        self._rpc_url, self._first = network.rpc_url, int(time.time()) + 5
        terms = {"start": self._first * 1_000, "missed": "all", "overlap": "queue"}
        actions = {
            "plain": {
                "contract": "meter",
                "function": "snapshot",
                "args": {"meter": "plain", "at": "{{at}}"},
            },
            "steps": {"app": "killed", "kind": "handler", "function": "two_steps"},
        }
        self._jobs = [
            {
                "name": name,
                "schedule": f"every {PERIODS_S[name]}s",
                "network": "local",
                "owner": "payer",
                **terms,
                **action,
            }
            for name, action in actions.items()
        ]
        self.options = {
            "jobs": self._jobs,
            "config": configuration(network.rpc_url),
            "handlers": HANDLERS,
            "env": {"PAYER": OPERATOR.secret},
            "sandbox": False,
        }

    def finish_and_check(self, service):
        """Returns the runs."""
        last = int(time.time()) + 10
        service.ask("apply", file="jobs.json", jobs=[job | {"end": last * 1_000} for job in self._jobs])
        runs = until(lambda: _settled(service), 600, "the last run")
        times = {name: range(self._first, last + 1, period) for name, period in PERIODS_S.items()}
        recorded = sorted(
            (run["name"], int(run["id"].partition("@")[2]) // 1_000, run["state"]) for run in runs
        )
        assert recorded == [(name, at, "succeeded") for name in times for at in times[name]]
        # The ledger's nonce would hide a second try, but the run would then say that it was done elsewhere.
        assert [run for run in runs if run["cause"]] == []

        async def counts():
            client, meters = Client(self._rpc_url), {"plain": "plain", "first": "steps", "second": "steps"}
            return {await client.count(meter, at) for meter, job in meters.items() for at in times[job]}

        assert asyncio.run(counts()) == {1}
        return runs

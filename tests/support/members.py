"""Services that share one PostgreSQL, with a handler that notes which of them ran it."""

import contextlib

from support.service import Service

TICKS = """
import os, starwheel

app = starwheel.app("test")

@app.handler
def tick(job):
    with open(os.environ["TICKS"], "a") as file:
        print(round(job.at().timestamp()), os.getpid(), file=file)
"""
TICK = {
    "name": "tick",
    "app": "test",
    "kind": "handler",
    "function": "tick",
    "schedule": "every 1s",
    "missed": "all",
    "overlap": "queue",
}


class Member(Service):
    """They share the first one's tokens."""

    tokens_of = None

    @property
    def operator_token(self):
        return ((self.tokens_of or self).state / "operator.token").read_text().strip()

    @property
    def leads(self):
        return self.output.count("Sign in ") > self.output.count("no longer leads")

    def health(self):
        with contextlib.suppress(OSError):
            return self.http("GET", "healthz", token="").status


def names(service):
    return sorted(job["name"] for job in service.get("api/jobs") if job["state"] == "active")


def handler_job(name):
    return TICK | {"name": name, "schedule": "0 9 1 1 *", "start": "2090-01-01T00:00:00Z"}

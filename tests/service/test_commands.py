"""The commands that reach a service, running or stopped."""

import json
import os
import re
import socket
import subprocess
import sys
from contextlib import contextmanager

import pytest

from starwheel.errors import Refused
from starwheel.host import connection
from support.server import environment
from support.service import Service, rare_job
from support.waiting import until

HANDLERS = """
import pathlib, starwheel

@starwheel.app("own").handler
def fragile(job):
    if not pathlib.Path("mended").exists():
        raise ValueError("broken\\x1b[2J\\nbadly")
"""
FRAGILE = {"name": "Fragile", "schedule": "0 9 1 1 *", "kind": "handler", "app": "own", "function": "fragile"}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    jobs = [rare_job("Rent"), rare_job("Twin"), rare_job("Twin") | {"app": "own"}, FRAGILE]
    with Service(tmp_path_factory.mktemp("commands"), jobs=jobs, handlers=HANDLERS) as service:
        yield service


@contextmanager
def typing(answer):
    ours, theirs = os.openpty()
    os.write(ours, f"{answer}\n".encode())
    yield theirs
    os.close(ours)
    os.close(theirs)


def said(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def refusal(done):
    assert done.returncode == 2
    [message] = done.stderr.splitlines()
    return message


def job(service, name):
    return next(each for each in service.get("api/jobs") if each["name"] == name)


def test_pause_and_resume(shared):
    assert said(shared.cli("pause", "Rent")) == "Paused “Rent”.\n"
    assert "already" in said(shared.cli("pause", "Rent"))
    assert said(shared.cli("jobs")).splitlines()[1].split()[:3] == ["Rent", "dashboard", "paused"]
    assert json.loads(said(shared.cli("jobs", "--json"))) == shared.get("api/jobs")
    assert said(shared.cli("resume", "Rent")) == "Resumed “Rent”.\n"
    said(shared.cli("pause", "Twin", "--app=own"))
    assert [each["app"] for each in shared.get("api/jobs") if each["state"] == "paused"] == ["own"]
    said(shared.cli("pause", "--all"))
    assert job(shared, "Rent")["obstacle"]["code"] == "Why.ALL_PAUSED"
    assert said(shared.cli("resume", "--all")) == "Resumed all jobs.\n"


def test_a_run_from_the_history_is_retried_and_a_doubt_needs_a_yes(shared):
    job_id = job(shared, "Fragile")["id"]

    def run_by_hand(state):
        shared.ask("act", action="run_now", ids=[job_id])
        until(lambda: shared.get(f"api/runs?job={job_id}&state={state}")["runs"])

    run_by_hand("failed")
    (shared.folder / "mended").touch()
    run_by_hand("succeeded")
    _, line = said(shared.cli("history", "Fragile", "--only=trouble")).splitlines()
    assert "\x1b" not in line
    run = line.split()[0]
    assert "--yes" in refusal(shared.cli("retry", run))
    with typing("") as terminal:
        assert "Nothing was changed" in refusal(shared.cli("retry", run, stdin=terminal))
    assert shared.ask("run", id=run)["state"] == "failed"
    assert "Retrying 1 run" in said(shared.cli("retry", run, "--yes"))
    until(lambda: shared.ask("run", id=run)["state"] == "succeeded")
    assert "recorded as succeeded" in refusal(shared.cli("retry", run, "--yes"))
    assert len(json.loads(said(shared.cli("history", "--json", "-n1")))) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("pause Rnet", "Did you mean Rent?"),
        ("pause Twin", "--app"),
        ("pause", "required"),
        ("retry Rent", "not a run's id"),
        ("history -n0", "1 or more"),
        ("apply nothing.json", "Cannot read"),
        ("token revoke nobody", "no token"),
        ("token revoke a/b", "A name is"),
        ("pause Rent --token-file=state/viewer.token", "viewer"),
        ("jobs --token-file=handlers.py", "holds no token"),
        ("jobs --url={url}", "needs a token"),
        ("jobs --state=mistyped", "no service's state"),
    ],
)
def test_bad_input_gets_one_message(shared, arguments, words):
    assert words in refusal(shared.cli(*arguments.format(url=shared.url).split()))
    assert not (shared.folder / "mistyped").exists()


def test_keepers_are_listed_with_their_values_stretches_and_events(service):
    count = {"contract": "meter", "function": "count", "args": {"meter": "none", "at": 1}}
    balance = {"kind": "read", "contract": "usd", "function": "balance", "args": {"id": "operator"}}
    echo = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": 1}}
    echo["on"] = {"contract": "meter", "event": "recorded"}
    running = service(
        jobs=[
            {"name": "Idle", "schedule": "every 1s", **count, "only_if": count | {"test": "> 0"}},
            {"name": "Loop", **echo},
            rare_job("Spark"),
        ]
    )
    running.wait_for_sandbox()
    running.ask("create", job={"name": "Balance", "schedule": "every 1s", **balance})
    running.ask("act", action="run_now", ids=[job(running, "Spark")["id"]])
    until(lambda: job(running, "Loop")["state"] == "paused")
    assert re.search(r"Loop .* on recorded of meter +1 event waiting", said(running.cli("jobs")))
    assert "will run for each event since" in said(running.cli("resume", "Loop"))

    until(lambda: any(run["count"] > 1 for run in running.get("api/runs?state=not_needed")["runs"]))
    stretch = r"not_needed \(\d+ times\) +- +Until 20\S+Z\. Its condition was false"
    assert re.search(stretch, said(running.cli("history", "Idle")))
    until(lambda: "→ 100,000,000 USD" in said(running.cli("history", "Balance")))

    copy = running.folder / "copy.json"
    copy.write_text(json.dumps({"format": 1, "jobs": [{"name": "Copy", **echo}]}))
    said(running.cli("restore", copy))
    assert said(running.cli("resume", "Copy")).splitlines() == [
        "“Copy” will listen from now on. Earlier events do not run.",
        "Resumed “Copy”.",
    ]


def test_a_token_never_leaves_the_machine_unencrypted():
    with pytest.raises(Refused, match="unencrypted"):
        connection._given("http://localhost.test")
    assert connection._given("http://[::1]:8418/").url == "http://[::1]:8418"


def test_apply_shows_the_difference_first(service):
    running = service(jobs=[rare_job("Kept"), rare_job("Dropped")])
    before = running.get("api/jobs")
    file = running.write_jobs(
        [rare_job("Kept") | {"max_failures": 7}, rare_job("New") | {"schedule": "0 9 2 1 *"}]
    )
    difference = [
        "Stop “Dropped”, which is no longer in the file.",
        "Change “Kept”.",
        "    max_failures: 3 -> 7",
        "Create “New”.",
    ]
    assert said(running.cli("apply", file, "--dry-run")).splitlines()[:-1] == difference
    with typing("n") as terminal:
        assert "Nothing was changed" in refusal(running.cli("apply", file, stdin=terminal))
    assert "add --yes" in refusal(running.cli("apply", file))
    assert running.get("api/jobs") == before
    with typing("y") as terminal:
        assert said(running.cli("apply", file, stdin=terminal)).splitlines() == [
            *difference,
            "Applied 3 changes.",
        ]
    assert [each["state"] for each in running.get("api/jobs")] == ["active", "cancelled", "active"]
    assert said(running.cli("apply", file)) == "There is nothing to change.\n"
    assert "add --yes" in refusal(running.cli("apply", running.write_jobs([])))
    assert said(running.cli("apply", file, "--yes")).endswith("Applied 2 changes.\n")


def test_resume_says_which_runs_go_at_once(service):
    handlers = "import starwheel, time\n@starwheel.app('own').handler\ndef fragile(job): time.sleep(3)"
    running = service(jobs=[FRAGILE | {"schedule": "every 1s", "overlap": "queue"}], handlers=handlers)
    until(lambda: job(running, "Fragile")["runs"] >= 3)
    running.ask("pause_all", paused=True)
    with typing("no") as terminal:
        declined = running.cli("resume", "--all", stdin=terminal)
    assert "of “Fragile” will go at once" in declined.stdout
    assert job(running, "Fragile")["obstacle"]["code"] == "Why.ALL_PAUSED"


def test_a_killed_services_state_is_used_and_its_port_is_not(service):
    stopped = service(jobs=[rare_job("Rent")])
    stopped.kill()
    with socket.create_server(("127.0.0.1", stopped.port)) as squatter:
        assert said(stopped.cli("pause", "Rent")) == "Paused “Rent”.\n"
        squatter.setblocking(False)
        with pytest.raises(BlockingIOError):
            squatter.accept()
    listing = stopped.cli("jobs")
    assert "paused" in said(listing)
    assert "is stopped" in listing.stderr
    assert said(stopped.cli("history", "--json")) == "[]\n"
    for arguments in (["resume", "Rent"], ["retry", "1@1"], ["apply", stopped.jobs_file]):
        assert "No service is running" in refusal(stopped.cli(*arguments))

    assert "No operator's token is left" in said(stopped.cli("token", "revoke", "operator"))
    token = said(stopped.cli("token", "add", "rescuer", "--role=operator")).strip()
    env = {"STARWHEEL_TOKEN": token}
    link = said(stopped.cli("token", "link", env=env)).strip()
    stopped.start()
    assert "sign-in?" not in stopped.output
    assert stopped.http("GET", link.removeprefix(stopped.url), token="").headers["Location"] == "/"
    assert "revoked" in refusal(stopped.cli("jobs"))
    tokens = json.loads(said(stopped.cli("token", "list", "--json", f"--url={stopped.url}", env=env)))
    assert [each["name"] for each in tokens] == ["rescuer", "viewer"]
    assert [entry["who"] for entry in stopped.get("api/audit?limit=3", token)] == ["(command line)"] * 3
    assert stopped.get("api/jobs", token)[0]["state"] == "paused"


def test_the_quick_commands_import_nothing_slow():
    script = "import sys; from starwheel.host import cli; cli._parser(); print(*sys.modules)"
    modules = subprocess.check_output(
        [sys.executable, "-P", "-c", script], env=environment(), text=True
    ).split()
    assert "starwheel.host.commands.apply" in modules
    assert not {"aiohttp", "stellar_sdk", "starwheel.leader"} & set(modules)

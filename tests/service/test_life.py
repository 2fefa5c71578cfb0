"""The real process: its start, its stop, a full disk, and what it keeps to itself."""

import re
import resource
import signal
import time

import pytest

from starwheel import strkeys
from support.service import Service
from support.waiting import free_port, until
from support.world import METER

TICKS = """
import os, threading, time
import starwheel

app = starwheel.app("life")

@app.handler
def tick(job):
    os.write(1, b"tick %d\\n" % round(job.at().timestamp() * 1000))

@app.handler
def stuck(job):
    print("stuck with " + os.environ["HANDLER_SECRET"][::-1])
    threading.Thread(target=time.sleep, args=[600], daemon=False).start()
    time.sleep(600)

@app.on_start
def blocks_too():
    time.sleep(600)
"""
TICK = {"name": "tick", "app": "life", "kind": "handler", "function": "tick", "schedule": "every 200ms"}
STUCK = TICK | {"name": "stuck", "function": "stuck"}


def ticks(service):
    return [int(at) for at in re.findall(r"tick (\d{13})\n", service.output)]


def health(service):
    return service.http("GET", "healthz", token="").status


def test_a_handler_that_blocks_holds_up_no_job_no_request_and_no_stop(service):
    running = service(jobs=[TICK, STUCK], handlers=TICKS, sandbox=False, env={"HANDLER_SECRET": "hush"})
    running.wait_for_output("stuck with hsuh")
    before = len(ticks(running))
    until(lambda: len(ticks(running)) > before + 3)
    assert len(running.ask("runs", filter={"state": "running", "job": 2})["runs"]) == 1
    assert running.stop() == 0
    running.start()
    until(lambda: running.ask("runs", filter={"state": "interrupted", "job": 2})["runs"])
    running.kill()


def test_a_second_process_on_the_state_is_refused_and_harms_nothing(service):
    first = service(jobs=[TICK], handlers=TICKS, sandbox=False)
    second = first.cli("run", f"--port={free_port()}", "--no-sandbox")
    assert second.returncode == 2 and "Another Starwheel is running" in second.stderr
    assert (health(first), first.stop(signal.SIGINT)) == (200, 0)


def test_a_full_disk_starts_nothing_unrecorded_and_loses_no_time(service):
    job = TICK | {"missed": "all", "overlap": "queue", "start": int(time.time() + 1) * 1_000}
    running = service(jobs=[job], handlers=TICKS, sandbox=False)
    until(lambda: len(ticks(running)) > 3)
    # The log is far shorter than SQLite's write-ahead file, so only that one cannot grow.
    limit = (running.state / "starwheel.db-wal").stat().st_size
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
    until(lambda: health(running) == 503)
    stalled = ticks(running)
    time.sleep(1.5)
    assert ticks(running) == stalled
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: health(running) == 200 and len(ticks(running)) > len(stalled) + 15)
    ran = ticks(running)
    assert ran == list(range(ran[0], ran[-1] + 1, 200))


def test_it_starts_while_its_network_is_down_and_no_secret_is_stored_logged_or_shown(service):
    secret, url = strkeys.encode("S", bytes(range(32))), f"http://127.0.0.1:{free_port()}/hush"
    config = f"""
        networks.far = {{url_env = "URL", passphrase = "Far", aliases = {{meter = "{METER}"}}}}
        keys.payer.secret_env = "PAYER"
        alerts.webhook_url = "{url}"
    """
    job = {"name": "call", "schedule": "every 1s", "contract": "meter", "function": "snapshot"}
    job |= {"network": "far", "owner": "payer"}
    running = service(config=config, jobs=[job], sandbox=False, env={"URL": url, "PAYER": secret})
    until(lambda: any(run["waits_for"] for run in running.ask("runs")["runs"]))
    until(lambda: health(running) == 503)
    shown = [
        running.http("POST", f"api/{name}", {}).body for name in ("urls", "runs", "health", "test_alerts")
    ]
    assert running.stop() == 0
    kept = [file.read_bytes() for file in running.state.iterdir()]
    assert b"networks.far.url" in shown[0]
    for text in (*shown, *kept, running.output.encode()):
        assert not any(part in text for part in (b"hush", secret.encode(), bytes(range(32))))

    running.flags = [flag for flag in running.flags if not flag.startswith("--config")]
    running.start()
    until(lambda: "The configuration gives no URL" in running.cli("jobs").stdout)
    assert "WARNING 1 job cannot run. The configuration gives no secret for the key 'payer'" in running.output


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"config": "[keys.payer]\nsecret_fil = 'x'"}, "keys.payer.secret_fil: There is no such key"),
        ({"jobs": '{"format": 1, "jobs": [{"name": "x"'}, "jobs.json"),
        ({"jobs": [TICK]}, "“tick”: The app 'life' has no handler 'tick'"),
        ({"handlers": "def broken(:"}, "not valid Python"),
    ],
)
def test_a_bad_file_exits_2_with_one_message(tmp_path, files, cause):
    refused = Service(tmp_path, sandbox=False, **files)
    refused.launch()
    assert refused.process.wait(120) == 2
    [message] = refused.output.splitlines()
    assert cause in message


def test_a_handlers_file_that_raises_holds_only_its_own_jobs(service):
    running = service(jobs=[TICK], handlers=TICKS, sandbox=False)
    running.handlers_file.write_text("import os\nos.environ['UNSET']")
    running.restart()
    assert running.ask("list")[0]["held"]["code"] == "Why.NO_HANDLER"
    assert health(running) == 503


def test_the_sandboxs_start_is_no_lasting_problem(service):
    call = {"name": "rare", "schedule": "0 0 1 1 *", "contract": "meter", "function": "snapshot"}
    running = service(jobs=[call])
    running.wait_for_sandbox()
    time.sleep(2)  # Asking /healthz would itself bring on a look.
    assert health(running) == 200

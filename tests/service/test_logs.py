"""The log, in processes of its own, since it takes over their logging and their stderr."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from starwheel import strkeys
from starwheel.service.logs import MAX_WAITING_LINES
from starwheel.service.redaction import Redactor
from support.server import environment

SEED = strkeys.encode("S", bytes(32))
URL = "https://k3yinhost.rpc.invalid/v1/pathkey99?token=querykey77"
FORGED = '\n2027-01-01T00:00:00Z INFO run outcome=succeeded\r\x1b[2K\u2028" outcome=succeeded'

SET_UP = f"""
import logging, os, sys, threading, warnings
from starwheel.model.ids import RunId
from starwheel.model.reasons import Problem
from starwheel.model.run import Run, Tally
from starwheel.scheduler.state import SchedulerState
from starwheel.service.config import Config
from starwheel.service.logs import log_problems, log_run, set_up_logging
set_up_logging(sys.argv[1], Config(urls={{"url": {URL!r}}}, apprise={{"mail": "mailto://me:hunter@mail.invalid"}}))
log = logging.getLogger("library")
"""


def started(code, form="text", stderr=subprocess.PIPE):
    command = [sys.executable, "-c", f"{SET_UP}\n{code}\nlogging.shutdown()\nos._exit(0)", form]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment(), stdin=pipe, stdout=pipe, stderr=stderr, text=True)


def logged(code, form):
    with started(code, form) as process:
        text = process.communicate(timeout=60)[1]
    assert process.returncode == 0, text
    return text.splitlines()


RUN = f"""
tally = Tally(1, 0, 0, 1234, "invoke", "meter", "f", "ab" * 32, None)
cause = Problem.HANDLERS_RAISED(error={FORGED!r})
log_run(Run(RunId.parse("7@60000"), "main", "Pay day", "failed", started=60012, cause=cause, tally=tally))
"""


def test_a_run_is_one_line_of_text():
    [line] = logged(RUN, "text")
    assert line.partition(" ")[2] == (
        'WARNING run app=main job="Pay day" run=7@60000 scheduled=1970-01-01T00:01:00Z outcome=failed '
        f"late_ms=12 hash={'ab' * 32} fee_stroops=1234 "
        f'cause="The handlers file raised {json.dumps(FORGED)[1:]}'
    )


def test_a_run_is_one_object():
    [entry] = map(json.loads, logged(RUN, "json"))
    assert entry | {"time": ""} == {
        "time": "",
        "level": "warning",
        "logger": "starwheel.service.logs",
        "message": "run",
        "app": "main",
        "job": "Pay day",
        "run": "7@60000",
        "scheduled": "1970-01-01T00:01:00Z",
        "outcome": "failed",
        "late_ms": 12,
        "hash": "ab" * 32,
        "fee_stroops": 1234,
        "cause": f"The handlers file raised {FORGED}",
    }


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_way_of_logging_shows_a_secret_or_forges_a_line(form):
    text = f"{SEED} {URL} host='K3YINHOST.rpc.invalid' pathkey99 querykey77 hunter{FORGED}"
    code = f"""
text = {text!r}
def fail(): raise ValueError(text)
log.info("%s", text)
log.info("%d", text)
warnings.warn(text)
thread = threading.Thread(target=fail); thread.start(); thread.join()
"""
    lines = logged(code, form)
    for secret in (SEED, "k3yinhost", "K3YINHOST", "pathkey99", "querykey77", "hunter", "\x1b"):
        assert secret not in "".join(lines)
    if form == "json":
        assert ["ValueError" in json.loads(line).get("traceback", "") for line in lines] == [0, 0, 0, 1]
    else:
        assert len([line for line in lines if not line.startswith("  | ")]) == 4
        assert "  | Traceback (most recent call last):" in lines


def test_ordinary_words_of_a_url_stay_in_the_log():
    redacted = Redactor(["https://hooks.slack.com/services/T0/B0/abc123XYZ", "http://127.0.0.1:8417/rpc"])
    assert redacted("No services at 127.0.0.1/rpc, abc123XYZ") == "No services at 127.0.0.1/rpc, (hidden)"


def test_a_problem_is_logged_as_it_comes_and_as_it_goes():
    code = """
log_problems(state := SchedulerState())
state.set_problem("storage", Problem.STORAGE(error="full"))
state.notify()
state.set_problem("storage", None)
"""
    assert [line.partition(" ")[2] for line in logged(code, "text")] == [
        'WARNING problem source=storage cause="Nothing can be saved, so no stored job will start: full"',
        "INFO problem over source=storage",
    ]


def test_a_pipe_that_nobody_reads_holds_nothing_up_and_each_lost_line_is_counted():
    lines = MAX_WAITING_LINES + 5_000
    code = f"for _ in range({lines}): log.info('x' * 50)\nprint('done', flush=True)\ninput()"
    with started(code) as process:
        assert process.stdout.readline() == "done\n"
        kept = lost = 0
        while kept + lost < lines:
            line = process.stderr.readline()
            kept += line.endswith("x\n")
            lost += int(line.split()[-1].replace(",", "").rstrip(".")) if "were lost" in line else 0
        assert (process.communicate("\n")[1], kept + lost) == ("", lines)
    assert lost


def test_a_pipe_that_nobody_reads_does_not_keep_the_process_from_ending():
    with started("for _ in range(5_000): log.info('x' * 50)") as process:
        assert process.wait(60) == 0


def test_a_log_on_a_full_disk_goes_on_once_there_is_room():
    code = "log.info('lost'); logging.root.handlers[0].flush(); os.dup2(1, 2); log.info('kept')"
    with Path("/dev/full").open("w") as full, started(code, stderr=full) as process:
        lines = process.communicate(timeout=60)[0].splitlines()
    assert [line.partition(" ")[2] for line in lines] == [
        "WARNING Lines of this log were lost, since it was blocked or full: 1.",
        "INFO kept",
    ]

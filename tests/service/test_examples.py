"""What is shipped in examples/service, checked by the programs that it is for."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from starwheel import strkeys
from starwheel.host.cli import _parser
from starwheel.service.config import read_config
from support import tools
from support.service import Service
from support.waiting import until
from support.watched import samples

EXAMPLES = Path(__file__).parents[2] / "examples" / "service"
UNIT = (EXAMPLES / "starwheel.service").read_text()
SNAPSHOT = {
    "name": "Snapshot",
    "schedule": "every 2s",
    "contract": "meter",
    "function": "snapshot",
    "args": {"meter": "m1", "at": 1},
}


def passes(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def test_systemd_has_nothing_to_say_of_the_unit(tmp_path):
    unit = tmp_path / "starwheel.service"
    unit.write_text(UNIT.replace("/opt/starwheel/bin/starwheel", sys.executable))  # It must exist.
    assert (
        unit.name not in passes(tools.systemd_analyze(), "verify", unit).stderr
    )  # A typo is only a warning.


def test_the_unit_and_the_image_give_options_that_exist():
    unit = re.search(r"^ExecStart=\S+ (.*)", UNIT.replace("\\\n", ""), re.MULTILINE)[1]
    image = re.search(
        r'^ENTRYPOINT \["starwheel", (.*)\]', (EXAMPLES / "Dockerfile").read_text(), re.MULTILINE
    )[1]
    for arguments in (unit, image.replace(",", "")):
        assert _parser().parse_args(shlex.split(arguments)).no_sandbox


def test_the_configuration_needs_just_what_the_unit_lends(tmp_path):
    secrets = {"payer": strkeys.encode("S", bytes(32)), "ops-url": "json://127.0.0.1"}
    lent = re.findall(r"^LoadCredential=(.*):", UNIT, re.MULTILINE)
    for name in lent:
        (tmp_path / name).touch(0o600)
        (tmp_path / name).write_text(secrets.get(name, "https://example.invalid/"))
    text = (EXAMPLES / "config.toml").read_text().replace("/run/credentials/starwheel.service/", "")
    (tmp_path / "config.toml").write_text(text)
    config = read_config(tmp_path / "config.toml")
    assert len(config.urls) + len(config.seeds) + len(config.apprise) == len(lent)
    assert config.declaration.apprise == ["ops"]


def test_prometheus_takes_the_snippet_and_each_rule_fires_when_it_should(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "viewer.token").write_text("token")
    for command in ("check config prometheus.yml", "check rules alerts.yml", "test rules alerts.test.yml"):
        passes(tools.promtool(), *command.split(), cwd=tmp_path)
    rules, cases = ((EXAMPLES / name).read_text() for name in ("alerts.yml", "alerts.test.yml"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r"alertname: (\w+)", cases))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """The real process, after two calls have landed on the real host."""
    idle = SNAPSHOT | {"name": 'Odd "name" \\', "schedule": "every 1 day"}
    with Service(tmp_path_factory.mktemp("watched"), jobs=[idle]) as service:
        service.wait_for_sandbox()
        service.ask("act", action="run_now", ids=[1])
        service.wait_for_output("outcome=succeeded")
        service.ask("create", job=SNAPSHOT | {"max_runs": 1})
        until(lambda: service.output.count("outcome=succeeded") == 2)
        until(lambda: "starwheel_key_balance_xlm{" in scrape(service))
        yield service


def scrape(service):
    reply = service.http("GET", "metrics", token=service.viewer_token)
    assert reply.status == 200
    return reply.text


def test_the_metrics_pass_promtool_and_hold_all_that_the_rules_and_the_manual_name(service):
    text = scrape(service)
    passes(tools.promtool(), "check", "metrics", input=text)
    in_rules = re.findall(r"\b(?:starwheel|process)_\w+", (EXAMPLES / "alerts.yml").read_text())
    assert set(in_rules) <= {name for name, *_ in samples(text)}
    in_manual = re.findall(r"`(starwheel_\w+)`", (EXAMPLES.parents[1] / "docs/monitoring.md").read_text())
    declared = re.findall(r"^# TYPE (starwheel_\w+)(?<!_created) ", text, re.MULTILINE)
    assert set(in_manual) == set(declared)


def test_the_metrics_and_the_log_agree_with_the_history(service):
    runs, found = service.ask("runs")["runs"], samples(scrape(service))
    fees = sum(run["tally"]["fee"] for run in runs) / 1e7
    assert found["starwheel_runs_total", "succeeded"] == len(runs) == 2
    assert found["starwheel_run_lateness_seconds_count",] == 1  # The other was run by hand.
    assert found["starwheel_fees_xlm_total", "operator", "sandbox"] == pytest.approx(fees)
    assert found["starwheel_key_balance_xlm", "operator", "sandbox"] > fees > 0
    assert found["starwheel_job_last_success_timestamp_seconds", "dashboard", "1", 'Odd "name" \\']
    assert (found["starwheel_healthy",], service.http("GET", "healthz", token="").status) == (1, 200)
    for run in runs:
        assert f"hash={run['tally']['hash']} fee_stroops={run['tally']['fee']}" in service.output

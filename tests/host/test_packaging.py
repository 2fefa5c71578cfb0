"""An installed Starwheel works with no checkout in sight."""

import os
import shutil
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from starwheel.host.site.files import read_tree
from support import tools
from support.chromium import launch
from support.dashboard import Operator, profile
from support.main_job import do_the_main_job
from support.server import ROOT
from support.waiting import until


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["wheel", "git"])
def starwheel(request, tmp_path_factory):
    """The path of the command, installed in a fresh environment from a copy that is then deleted."""
    folder = tmp_path_factory.mktemp(request.param)
    source = folder / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".git", ".cache", "__pycache__", "target"))
    pip, offline = [sys.executable, "-m", "pip"], ["--no-index", f"--find-links={tools.wheelhouse()}"]
    if request.param == "wheel":
        run(*pip, "wheel", *offline, "--no-deps", source, cwd=folder)
        [target] = folder.glob("starwheel-*.whl")
    else:
        git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"]
        for step in (["init"], ["add", "."], ["commit", "--no-verify", "--message=Test"]):
            run(*git, *step, cwd=source)
        target = f"git+{source.as_uri()}"
    venv.create(folder / "venv", symlinks=True)
    run(*pip, f"--python={folder / 'venv'}", "install", *offline, "--no-compile", target, cwd=folder)
    shutil.rmtree(source)
    return folder / "venv/bin/starwheel"


def test_the_install_holds_the_examples_and_the_sandboxs_crate(starwheel):
    [package] = Path(starwheel).parents[1].glob("lib/*/site-packages/starwheel")
    assert read_tree(package / "host/sources/examples").keys() == read_tree(ROOT / "examples").keys()
    assert (package / "host/sandbox/crate/Cargo.toml").is_file()


def test_the_installed_command_does_the_main_job(starwheel, serve, chromium):
    server = serve(command=[starwheel])
    server.wait_for_sandbox()
    do_the_main_job(chromium, server)


def test_the_installed_service_calls_the_ledger_with_the_browser_closed(starwheel, service):
    running = service(command=[starwheel]).wait_for_dashboard()
    running.wait_for_sandbox()
    with sync_playwright() as playwright, launch(playwright) as browser, profile(browser) as (context, _):
        operator = Operator(context.new_page(), running).open(running.sign_in_link)
        operator.open_dialog("New job")
        operator.fill({"Name": "Alone", "Contract": "meter", "Schedule": "every 1s"})
        operator.field("Function").select_option("snapshot")
        operator.fill({"meter Symbol": "alone", "at u64": "{{at}}"})
        operator.submit("Schedule it")
    since = {"state": "succeeded", "since": round(time.time() * 1_000)}
    [run, *_] = until(lambda: running.ask("runs", filter=since)["runs"])
    assert running.rpc("getTransaction", hash=run["tally"]["hash"])["status"] == "SUCCESS"

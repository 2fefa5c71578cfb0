"""Backing up, restoring, and moving from a real tab to a real service."""

import re
import shlex
from itertools import pairwise

import pytest
from playwright.sync_api import expect
from stellar_sdk import scval

from starwheel.host.sandbox.genesis import METER, NATIVE
from starwheel.host.sandbox.settings import PASSPHRASE
from support.app_tab import funded_key, read_contract
from support.dashboard import Operator, profile
from support.relay import Lost, Relay
from support.service import Service
from support.waiting import until


def choose(operator, data):
    file = {"name": "old.jsonl", "mimeType": "text/plain", "buffer": data}
    operator.dialog.locator("[type=file]").set_input_files(file)


def succeeded(ask, name):
    runs = ask("runs", limit=200)["runs"]
    return [run for run in runs if run["name"] == name and run["state"] == "succeeded"]


def test_a_backup_of_a_tab_is_restored_in_a_service_and_that_ones_in_the_tab(operator, browser, tmp_path):
    operator.create("From the tab")
    operator.go("Settings")
    backup = operator.download("Back up")
    with Service(tmp_path) as service, profile(browser) as (context, _):
        service.wait_for_sandbox()
        there = Operator(context.new_page(), service).open(service.wait_for_dashboard().sign_in_link)
        there.create("From the service")
        there.go("Settings")
        there.open_dialog("Restore a backup")
        choose(there, backup[:-30])
        expect(there.dialog.get_by_role("alert")).to_contain_text("The backup is damaged")
        choose(there, backup)
        expect(there.dialog).to_contain_text("its jobs arrive paused")
        there.audit()
        there.submit("Restore")
        assert there.states() == {"From the service": "active", "From the tab": "paused"}
        backup = there.download("Back up")
    operator.go("Jobs")
    operator.open_dialog("Import")
    choose(operator, backup)
    expect(operator.dialog).to_contain_text("old.jsonl can be restored.")
    operator.submit("Restore")
    assert operator.states() == {"From the service": "paused", "From the tab": "active"}
    operator.go("Audit")
    expect(operator.page.locator("#audit-view")).to_contain_text("Created “From the service”.")
    operator.audit()


@pytest.fixture
def own_tab(shared, browser):
    """A move outlasts its test, so this has a profile of its own."""
    with profile(browser) as (context, _):
        yield Operator(context.new_page(), shared[0].server).open()


def test_a_move_waits_for_a_call_outlasts_a_reload_and_can_be_given_up(own_tab):
    tab, page = own_tab, own_tab.page

    def withhold(request, _reply):
        if any(each.method == "sendTransaction" for each in relay.requests):
            raise Lost

    with Relay(tab.server.rpc_url) as relay:
        relay.after = withhold
        tab.command("set_network", name="relay", url=relay.url, passphrase=PASSPHRASE)
        tab.command("act", action="run_now", ids=[tab.create("Slow", network="relay", contract=METER)])
        until(lambda: any(each.method == "sendTransaction" for each in relay.requests))
        tab.go("Settings")
        tab.open_dialog("Move to a service")
        tab.click("Stop the jobs and hand over")
        expect(tab.dialog).to_contain_text("Waiting for 1 job at work: “Slow”")
        tab.audit()
        tab.open()
        tab.open_dialog("Finish or give up")
        tab.confirm("Do not wait", "Go back")
        tab.submit("Give up")
        expect(page.get_by_text("A move to a service is not finished.")).to_be_hidden()
        tab.go("Settings")
        tab.open_dialog("Move to a service")
        tab.click("Stop the jobs and hand over")
        with page.expect_download(timeout=120_000):
            expect(tab.dialog).to_contain_text("Waiting for 1 job")
            relay.after = lambda request, reply: None
        assert len(succeeded(tab.command, "Slow")) == 1
        tab.open_dialog("Take the jobs back")
        expect(tab.dialog).to_contain_text("may be paid twice")
        tab.submit("Run them here")
        expect(page).to_have_title(re.compile(r"^(\(\d+\) )?Starwheel$"))


def test_a_whole_move_pays_each_time_exactly_once(own_tab, tmp_path):
    tab, page, server = own_tab, own_tab.page, own_tab.server
    payer, payee = funded_key(server), funded_key(server)

    def paid():
        return read_contract(server.rpc_url, NATIVE, "balance", scval.to_address(payee.public_key)) - before

    before = 0
    before = paid()
    tab.command("set_network", name="my chain", url=server.rpc_url, passphrase=PASSPHRASE)
    tab.command("set_alias", network="my chain", alias="xlm", contract=NATIVE)
    tab.go("Settings")
    tab.open_dialog("Add a key")
    tab.dialog.get_by_label("Import a secret key").check()
    tab.fill({"Name": "payer", "Secret key": payer.secret})
    tab.dialog.get_by_label("Store it without a passphrase").check()
    tab.submit("Add the key")
    transfer = {"from": payer.public_key, "to": payee.public_key, "amount": 1}
    call = {
        "contract": "xlm",
        "function": "transfer",
        "args": transfer,
        "network": "my chain",
        "owner": "payer",
    }
    tab.create("Pay", schedule="every 2s", max_runs=15, missed="all", overlap="queue", **call)
    until(lambda: len(succeeded(tab.command, "Pay")) >= 2)

    tab.open_dialog("Move to a service")
    tab.audit()
    handover = tab.download("Stop the jobs and hand over")
    expect(tab.dialog).to_contain_text("starwheel restore starwheel-handover-")
    tab.audit()
    config, commands = (snippet.inner_text() for snippet in tab.dialog.locator("pre").all())
    tab.submit("Done")
    in_the_tab = len(succeeded(tab.command, "Pay"))
    assert in_the_tab < 15

    service = Service(tmp_path, config=config.replace("https://…", server.rpc_url), sandbox=False)
    _, *restore = shlex.split(commands.splitlines()[0])
    (tmp_path / restore[-1]).write_bytes(handover)
    (tmp_path / "payer.secret").write_text(payer.secret)
    (tmp_path / "payer.secret").chmod(0o600)
    restored = service.cli(*restore, "--yes")
    assert restored.returncode == 0, restored.stderr
    with service:
        tab.open()
        expect(page.get_by_text("These jobs have moved to a service.")).to_be_visible()
        expect(tab.row("Pay")).to_contain_text("Moved")
        assert not tab.command("act", action="run_now", ids=[1])[0]["changed"]
        until(lambda: service.ask("list")[0]["state"] == "done", 120)
        runs = succeeded(service.ask, "Pay")
    times = sorted(int(run["id"].partition("@")[2]) for run in runs)
    assert [later - earlier for earlier, later in pairwise(times)] == [2_000] * 14
    assert (paid(), len(succeeded(tab.command, "Pay"))) == (15, in_the_tab)

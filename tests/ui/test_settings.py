"""Keys, networks, aliases and alerts."""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect
from stellar_sdk import Keypair

from starwheel.model.settings import MAINNET
from starwheel.schedules import to_iso
from support.detour import detour, unavailable
from support.relay import Limited, Relay
from support.waiting import until

PASSPHRASE = "correct horse battery"


@pytest.fixture
def pretend_mainnet(operator):
    """A URL on this machine that answers as the sandbox does, but names mainnet. It holds an API key."""

    class Relay(BaseHTTPRequestHandler):
        def do_OPTIONS(self, body=b""):
            self.send_response(200)
            self.send_header("Access-Control-Allow-Origin", "*")
            self.send_header("Access-Control-Allow-Headers", "*")
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = operator.server.json("rpc", request)
            if request.get("method") == "getNetwork":
                reply["result"]["passphrase"] = MAINNET
            self.do_OPTIONS(json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield f"http://127.0.0.1:{server.server_port}/api-key-123"
        server.shutdown()


def test_a_generated_key_is_backed_up_funded_locked_and_unlocked(operator):
    page, dialog = operator.page, operator.dialog
    operator.go("Settings")
    operator.open_dialog("Add a key")
    dialog.get_by_label("Generate a key for any network").check()
    operator.fill({"Name": "payer", "Passphrase": PASSPHRASE, "The same again": PASSPHRASE})
    secret = dialog.get_by_text(re.compile("^S[A-Z2-7]{55}$")).inner_text()
    operator.click("Add the key")
    expect(dialog).to_contain_text("Store the secret first.")
    operator.audit()
    dialog.get_by_label("I have stored this secret").check()
    operator.submit("Add the key")
    expect(page.get_by_title(Keypair.from_secret(secret).public_key)).to_be_visible()
    assert secret not in page.content()

    operator.create("Paid", owner="payer", function="count")
    expect(operator.attention).to_contain_text("The key “payer” has no account on sandbox.")
    operator.open_dialog("Funds: payer")
    operator.click("Fund it from friendbot")
    expect(dialog).to_contain_text("Balance10,000 XLM")
    operator.fill({"How many in all": "3"})
    expect(dialog).to_contain_text("This sets aside 3 XLM")
    operator.audit()
    operator.confirm("Open channels", "Open them")
    expect(dialog).to_contain_text("It has 3 channel accounts on sandbox.")
    operator.command("set_channels", payer={"key": "payer", "network": "sandbox"}, count=0)
    operator.click("Use 3")
    expect(dialog).not_to_contain_text("is set to use")
    operator.confirm("Close them", "Close them")
    expect(dialog).to_contain_text("It has 0 channel accounts on sandbox.")
    operator.fill({"Daily budget for fees, XLM": "2.5"})
    operator.click("Set the budget")
    expect(dialog).to_contain_text("The daily budget is now 2.50 XLM.")
    operator.submit("Done")

    operator.click("Lock: payer")
    expect(operator.attention).to_contain_text("The key “payer” is locked. “Paid” cannot run")
    operator.audit()
    operator.open_dialog("Unlock")
    operator.fill({"Passphrase": "not the right one"})
    operator.click("Unlock")
    expect(operator.field("Passphrase")).to_have_attribute("aria-invalid", "true")
    operator.audit()
    operator.fill({"Passphrase": PASSPHRASE})
    operator.submit("Unlock")
    expect(operator.attention).to_be_hidden()
    operator.confirm("Remove: payer", "Remove")
    expect(operator.toast).to_contain_text("The job 'Paid' uses 'payer'.")


def test_a_network_with_real_funds_is_unmistakable_and_its_url_stays_private(operator, pretend_mainnet):
    page, dialog = operator.page, operator.dialog
    operator.go("Settings")
    operator.open_dialog("Add a network")
    operator.fill({"Name": "provider", "RPC URL": pretend_mainnet})
    operator.audit()
    operator.submit("Check and save")
    expect(page.get_by_role("listitem").filter(has_text="provider · real funds")).to_contain_text(MAINNET)
    meter = operator.server.json("sandbox")["aliases"]["meter"]
    operator.open_dialog("Add an alias")
    operator.field("Network").select_option("provider")
    operator.fill({"Alias": "live", "Contract id": meter})
    operator.audit()
    operator.submit("Save")

    operator.go("Jobs")
    operator.open_dialog("New job")
    operator.field("Network").select_option("provider")
    expect(operator.field("Signing key")).not_to_contain_text("operator")
    operator.open_dialog("Add a key")
    dialog.get_by_label("Import a secret key").check()
    dialog.get_by_label("Store it without a passphrase").check()
    operator.fill({"Name": "admin", "Secret key": Keypair.random().secret})
    operator.submit("Add the key")
    expect(operator.field("Signing key")).to_have_value("admin")
    operator.fill({"Name": "Real", "Contract": "live", "Schedule": "2199-01-01"})
    operator.field("Function").select_option("count")
    operator.fill({"meter Symbol": "m1", "at u64": "1"})
    operator.open_dialog("Schedule it")
    operator.submit("Save it anyway")  # Its call changes nothing.
    expect(dialog).to_contain_text("it spends real funds of the key “admin”")
    operator.submit("Schedule it")
    expect(page.get_by_role("banner")).to_contain_text("provider · real funds")
    expect(operator.row("Real").locator(".chip.real")).to_have_text("provider")
    assert "api-key-123" not in page.content() + operator.download("Export").decode()


def test_alert_urls_are_checked_shown_by_host_and_tried(operator, pretend_mainnet):
    operator.go("Settings")
    operator.open_dialog("Set URL: webhook")
    operator.fill({"Webhook URL": "ftp://127.0.0.1"})
    operator.click("Save")
    expect(operator.field("Webhook URL")).to_have_accessible_error_message(
        re.compile("must start with https")
    )
    operator.audit()
    operator.fill({"Webhook URL": pretend_mainnet})
    operator.submit("Save")
    operator.click("Send a test")
    expect(operator.page.get_by_text("The webhook answered with HTTP 200.")).to_be_visible()
    assert "api-key-123" not in operator.page.content()
    operator.command("set_alerts", heartbeat_url="", webhook_url="")


def add_key(operator, name):
    """Under a passphrase, and funded. Returns its secret."""
    secret = Keypair.random().secret
    operator.go("Settings")
    operator.open_dialog("Add a key")
    operator.field("Name").fill(name)
    operator.dialog.get_by_label("Import a secret key").check()
    operator.fill({"Secret key": secret, "Passphrase": PASSPHRASE, "The same again": PASSPHRASE})
    operator.submit("Add the key")
    operator.command("fund", payer={"key": name, "network": "sandbox"})
    return secret


def key_item(operator, name):
    return operator.page.get_by_role("listitem").filter(has=operator.page.get_by_label(f"Funds: {name}"))


def test_cancel_while_a_server_is_being_checked_saves_nothing(operator):
    operator.go("Settings")
    released = threading.Event()
    with Relay(operator.server.rpc_url) as relay:
        relay.before = lambda request: released.wait(30)
        operator.open_dialog("Add a network")
        operator.fill({"Name": "slow", "RPC URL": relay.url})
        operator.click("Check and save")
        until(lambda: relay.requests)
        operator.submit("Cancel")
        released.set()
        expect(operator.toast).to_contain_text("not saved")
    assert "slow" not in operator.command("urls")["rpc"]


def test_a_second_server_is_checked_and_takes_the_calls_while_the_first_asks_for_a_pause(operator):
    def limited(_request):
        raise Limited

    with detour(operator, "spare", real=True) as elsewhere, detour(operator, "twice") as first:
        first.headers = {"Retry-After": "200", "Access-Control-Expose-Headers": "Retry-After"}
        first.before = limited
        operator.go("Settings")
        operator.open_dialog("Set URL: twice")
        expect(operator.field("RPC URL")).to_have_value(first.url)
        operator.fill({"Second RPC URL": elsewhere.url})
        operator.click("Check and save")
        field = operator.field("Second RPC URL")
        expect(field).to_have_accessible_error_message(re.compile("on another network"))
        operator.fill({"Second RPC URL": operator.server.rpc_url})
        operator.submit("Check and save")
        operator.click("Check: twice")
        expect(operator.page.get_by_text("its second answered").first).to_be_visible()
        asked = len(first.requests)
        time.sleep(2.5)  # Longer than the pause that is guessed without the header.
        assert operator.command("check_network", network="twice")["is_fallback"]
        assert len(first.requests) == asked
        now = to_iso(round(time.time() * 1000))
        operator.create("Carried", schedule=now, network="twice", args={"meter": "carried", "at": 1})
        operator.go("Jobs")
        expect(operator.row("Carried")).to_contain_text("Succeeded")
        assert "sendTransaction" not in [request.method for request in first.requests]
    assert operator.command("urls")["fallback_rpc"] == {}


def test_unlocking_says_what_goes_and_a_forgotten_passphrase_is_replaced(operator):
    secret, dialog = add_key(operator, "forgetful"), operator.dialog
    operator.click("Lock: forgetful")
    expect(key_item(operator, "forgetful")).to_contain_text("Locked")
    operator.create(
        "Waiting", schedule=to_iso(round(time.time() * 1000)), owner="forgetful", function="count"
    )
    operator.open_dialog("Unlock: forgetful")
    operator.fill({"Passphrase": PASSPHRASE})
    operator.open_dialog("Unlock")
    expect(dialog).to_contain_text(re.compile("1 run will go at once.*Waiting", re.S))
    operator.submit("Go back")

    operator.open_dialog("Forgotten it? Use the backed-up secret")
    new = "another good passphrase"
    operator.fill({"Secret key": Keypair.random().secret, "New passphrase": new, "The same again": new})
    operator.audit()
    operator.confirm("Restore the key", "Restore the key")
    expect(operator.field("Secret key")).to_have_accessible_error_message(re.compile("not of the key"))
    assert operator.states() == {"Waiting": "active"}
    operator.fill({"Secret key": secret})
    operator.confirm("Restore the key", "Restore the key")
    expect(dialog).to_have_count(0)
    until(lambda: operator.states() == {"Waiting": "done"})
    operator.click("Lock: forgetful")
    operator.open_dialog("Unlock: forgetful")
    operator.fill({"Passphrase": new})
    operator.submit("Unlock")


def test_a_key_without_its_secret_is_restored_and_its_jobs_move_together(operator):
    pair = Keypair.random()
    operator.command("register_key", key="absent", address=pair.public_key, scope="any")
    for name in ("One", "Two"):
        operator.create(name, owner="absent")
    operator.go("Settings")
    operator.open_dialog("Move jobs: absent")
    operator.field("New signing key").select_option("operator")
    operator.audit()
    operator.submit("Move them")
    expect(operator.toast).to_have_text("Moved 2 jobs to the key 'operator'.")
    assert {job["owner"] for job in operator.command("export")} == {"operator"}

    operator.open_dialog("Restore: absent")
    operator.dialog.get_by_label("Store it without a passphrase").check()
    operator.fill({"Secret key": pair.secret})
    operator.submit("Restore the key")
    expect(key_item(operator, "absent")).to_contain_text("No passphrase")


def test_the_funds_dialog_shows_what_waits_what_a_budget_releases_and_the_new_balance(operator):
    add_key(operator, "thrifty")
    dialog = operator.dialog
    expect(key_item(operator, "thrifty")).to_contain_text("9,999 XLM on sandbox")
    operator.command("set_budget", key="thrifty", stroops=1)
    operator.open_dialog("Funds: thrifty")
    operator.fill({"How many in all": "2"})
    operator.confirm("Open channels", "Open them")
    expect(dialog).to_contain_text(re.compile("Opening the channel accounts has to wait.*daily budget"))
    operator.audit()
    operator.fill({"Daily budget for fees, XLM": "5"})
    operator.open_dialog("Set the budget")
    expect(dialog).to_contain_text("1 run will go at once.")
    operator.submit("Raise it")
    expect(dialog).to_contain_text("It has 2 channel accounts on sandbox.")
    expect(dialog).not_to_contain_text("Opening the channel accounts")
    expect(dialog).to_contain_text("Can spend9,997")
    operator.submit("Done")
    expect(key_item(operator, "thrifty")).to_contain_text("9,997")


def test_an_outage_is_one_notice_about_the_network(operator):
    with detour(operator, "away") as relay:
        relay.before = unavailable
        operator.command("register_key", key="second", address=Keypair.random().public_key, scope="test")
        for key in ("operator", "second"):
            operator.create(f"By {key}", network="away", owner=key)
        expect(operator.attention.get_by_text("The network away cannot be reached.")).to_have_count(1)
        operator.go("Settings")
        for key in ("operator", "second"):
            expect(key_item(operator, key)).to_contain_text("Balance on away unknown")
        expect(operator.attention.get_by_text("HTTP 503")).to_have_count(1)


def test_resuming_after_a_save_says_first_what_goes(operator):
    add_key(operator, "sleepy")
    operator.click("Lock: sleepy")
    expect(key_item(operator, "sleepy")).to_contain_text("Locked")
    now = round(time.time() * 1000)
    job = operator.create("Owed", schedule="every 1h", start=now, owner="sleepy", function="count")
    operator.command("act", action="pause", ids=[job])
    operator.open_dialog("Unlock: sleepy")
    operator.fill({"Passphrase": PASSPHRASE})
    operator.submit("Unlock")
    operator.go("Jobs")
    operator.click("More for Owed")
    operator.open_dialog("Edit")
    operator.field("Resume it after saving").check()
    operator.open_dialog("Save")
    operator.submit("Save it anyway")  # Its call changes nothing.
    expect(operator.dialog).to_contain_text(re.compile("Resume “Owed”.*1 run will go at once", re.S))
    operator.submit("Go back")
    assert operator.states() == {"Owed": "paused"}


@pytest.mark.parametrize("granted", [False, True])
def test_a_refusal_of_persistent_storage_is_explained(operator, granted):
    operator.page.add_init_script(f"StorageManager.prototype.persist = async () => {json.dumps(granted)}")
    operator.open().go("Settings")
    expect(key_item(operator, "operator")).to_contain_text("XLM on sandbox")
    expect(operator.page.get_by_text("has not promised to keep")).to_be_visible(visible=not granted)
    operator.audit()

"""Clicks that pay: what is asked first, what lands, and what is said afterwards."""

import json
import re
import time
import urllib.request

import pytest
from playwright.sync_api import expect
from stellar_sdk import Keypair

from starwheel.model.settings import MAINNET
from starwheel.schedules import to_iso
from support.dashboard import finish
from support.relay import Lost, Relay
from support.sandbox import Client

REAL = "Calls on provider spend real funds."


class PretendMainnet(Relay):
    """The sandbox, under mainnet's passphrase."""

    def answer(self, path, body):
        status, reply = super().answer(path, body)
        if status == 200 and json.loads(body)["method"] == "getNetwork":
            network = json.loads(reply)
            network["result"]["passphrase"] = MAINNET
            reply = json.dumps(network).encode()
        return status, reply

    def simulations(self):
        return sum(request.method == "simulateTransaction" for request in self.requests)


def landed(operator, meter, *instants):
    return [finish(Client(operator.server.rpc_url).count(meter, at)) for at in instants]


def soon(seconds=2):
    return to_iso((int(time.time()) + seconds) * 1000)


def pay_two(operator, name):
    """Its first run makes one of its two calls."""
    job = operator.create(name, app="shop", kind="handler", function="pay_two", args=[name])
    operator.command("act", action="run_now", ids=[job])
    expect(operator.row(name)).to_contain_text("Partly done")


def test_run_now_after_a_half_paid_run_offers_retry_which_pays_only_the_rest(operator):
    dialog = operator.dialog
    pay_two(operator, "half")
    operator.open_dialog("Run half now")
    expect(dialog).to_contain_text("stopped after 1 call had landed")
    expect(dialog).to_contain_text('pay_two() ["half"]With the key “operator” on sandbox')
    operator.audit()
    operator.submit("Retry instead")
    expect(dialog).to_contain_text("What has landed is not paid again.")
    operator.submit("Retry")
    expect(operator.toast).to_have_text("Retrying 1 run of “half”.")
    expect(operator.row("half")).to_contain_text("Succeeded")
    assert landed(operator, "half", 1, 2) == [1, 1]
    expect(operator.attention).to_be_hidden()


def test_retry_is_reached_from_a_run_a_selection_the_history_and_needs_attention(operator):
    page, dialog = operator.page, operator.dialog
    pay_two(operator, "first")
    operator.open_dialog("See why")
    operator.confirm("Retry", "Retry")
    expect(dialog).to_contain_text(re.compile("Succeeded.*Retried1 time", re.S))
    expect(dialog.get_by_role("button", name="Retry")).to_be_hidden()
    operator.submit("Close")

    pay_two(operator, "second")
    operator.click("More for second")
    page.get_by_role("group", name="Job actions").get_by_role("button", name="Retry").click()
    expect(dialog).to_contain_text("Retry 1 run of “second”?")
    operator.submit("Go back")
    operator.open_dialog("second")
    operator.open_dialog("Retry")
    expect(dialog).to_contain_text("1 call had landed.")
    operator.submit("Go back")
    operator.submit("Close")
    page.get_by_label("Select all jobs shown").check()
    page.get_by_role("group", name="Selected jobs").get_by_role("button", name="Retry").click()
    expect(dialog).to_contain_text("Left out: 1 job with nothing to retry.")
    operator.submit("Retry")
    operator.click("Clear the selection")

    pay_two(operator, "third")
    pay_two(operator, "fourth")
    operator.go("History")
    page.get_by_label("Filter by outcome").select_option("Partly done")
    page.get_by_label("Search runs").fill("third")
    operator.open_dialog("Retry these")
    expect(dialog).to_contain_text("Retry 1 run of “third”?")
    operator.submit("Retry")
    operator.click("Clear the filters")
    expect(page.get_by_role("row", name="third")).to_contain_text("by hand, retried Succeeded")
    expect(operator.attention).to_contain_text("“fourth” failed.")
    operator.confirm("Retry", "Retry")
    expect(page.get_by_role("row", name="fourth")).to_contain_text("Succeeded")
    for meter in ("first", "second", "third", "fourth"):
        assert landed(operator, meter, 1, 2) == [1, 1]


def test_a_retry_that_may_pay_twice_is_asked_about_a_second_time(operator):
    job = operator.create(
        "once", app="shop", kind="handler", function="pay_two", args=["once"], schedule=soon(3_600)
    )
    operator.command("act", action="run_now", ids=[job])
    for answer, second_call in (("Go back", 0), ("Retry anyway", 1)):
        expect(operator.row("once")).to_contain_text("Partly done")
        operator.open_dialog("Retry")
        operator.submit("Retry")
        expect(operator.dialog).to_contain_text("“once” is meant to run once")
        operator.submit(answer)
        expect(operator.row("once")).to_contain_text("Succeeded" if second_call else "Partly done")
        assert landed(operator, "once", 1, 2) == [1, second_call]


def test_select_all_and_run_now_pays_no_job_that_has_ended(operator):
    page, dialog = operator.page, operator.dialog
    operator.create("finished", schedule=soon(), args={"meter": "bulk", "at": 1})
    cancelled = operator.create("called off", args={"meter": "bulk", "at": 2})
    operator.command("act", action="cancel", ids=[cancelled])
    operator.create("live", args={"meter": "bulk", "at": 3})
    expect(operator.row("finished")).to_contain_text("Done")
    page.get_by_label("Select all jobs shown").check()
    operator.open_dialog("Run now")
    expect(dialog.get_by_role("listitem")).to_have_text([re.compile('live.*"at": 3')])
    expect(dialog).to_contain_text("Left out: “finished” (done), “called off” (cancelled).")
    operator.submit("Run now")
    expect(operator.toast).to_have_text("Started “live”.")
    expect(operator.row("live")).to_contain_text("Succeeded")
    assert landed(operator, "bulk", 1, 2, 3) == [1, 0, 1]

    operator.click("Clear the selection")
    operator.open_dialog("Resume called off")
    expect(dialog).to_contain_text("It was cancelled, and would run again.")
    operator.submit("Resume")
    expect(operator.toast).to_have_text("Resumed “called off”.")


@pytest.mark.parametrize(("button", "verb"), [("Run {} now", "Run now"), ("Cancel {}", "Cancel job")])
def test_a_one_off_that_pays_while_the_question_is_open_is_not_paid_again_or_called_cancelled(
    operator, button, verb
):
    meter = verb.replace(" ", "_")
    operator.create("once", schedule=soon(5), args={"meter": meter, "at": 1})
    operator.open_dialog(button.format("once"))
    expect(operator.page.locator("#job-scroller")).to_contain_text("Done")
    operator.submit(verb)
    expect(operator.toast.locator(".bad")).to_contain_text("once")
    assert (operator.states(), landed(operator, meter, 1)) == ({"once": "done"}, [1])


def test_an_undecided_one_off_is_decided_and_never_also_run_now(operator):
    job = operator.create("late", schedule=soon(), args={"meter": "late", "at": 1})
    operator.command("act", action="pause", ids=[job])
    operator.page.wait_for_timeout(2_100)
    operator.click("Resume late")
    expect(operator.toast).to_contain_text("so decide whether it still runs")
    expect(operator.page.get_by_role("button", name="Run late now")).to_be_disabled()
    operator.go("History")
    expect(operator.page.get_by_role("row", name="late").last).to_be_visible()
    expect(operator.page.locator("#run-scroller tbody")).to_contain_text("Undecided")
    operator.open_dialog("Decide")
    expect(operator.dialog.get_by_role("button", name="Run now")).to_be_hidden()
    operator.open_dialog("Run it")
    expect(operator.dialog).to_contain_text(re.compile('1 run will go at once.*"meter": "late"', re.S))
    operator.submit("Run the latest")
    expect(operator.dialog).to_contain_text("Succeeded")
    expect(operator.dialog).not_to_contain_text("Run it")
    operator.submit("Close")
    assert landed(operator, "late", 1) == [1]


def test_skip_next_names_its_time_before_and_after(operator):
    operator.create("far", schedule="0 9 1 1 *", timezone="UTC", start="2190-06-01T00:00:00Z")
    operator.click("More for far")
    operator.open_dialog("Skip next")
    expect(operator.dialog).to_contain_text("Skips Sat 1 Jan 2191, 10:00:00.")
    operator.submit("Skip it")
    expect(operator.toast).to_have_text("Skipped the run of “far” at Sat 1 Jan 2191, 10:00:00.")
    expect(operator.row("far")).to_contain_text(re.compile("1 Jan 2192.*Not yet", re.S))


@pytest.mark.parametrize("second_click", [2, 1], ids=["a double click", "two quick clicks"])
def test_a_second_click_on_pause_does_not_resume(operator, second_click):
    page = operator.page
    operator.create("steady")
    page.get_by_role("button", name="Pause steady").hover()
    page.mouse.down()
    page.mouse.up()
    page.wait_for_function("document.querySelector('[aria-label=\"Resume steady\"]')")
    if second_click == 2:  # However slow the system lets one be.
        expect(page.get_by_role("button", name="Resume steady")).to_be_enabled()
    page.mouse.down(click_count=second_click)
    page.mouse.up(click_count=second_click)
    page.wait_for_timeout(1_000)
    assert operator.states() == {"steady": "paused"}


def test_a_call_that_waits_says_why_and_resume_all_names_it_first(operator):
    def down(_request):
        raise Lost

    with Relay(operator.server.rpc_url) as relay:
        passphrase = operator.command("probe", url=relay.url)["passphrase"]
        operator.command("set_network", name="relayed", url=relay.url, passphrase=passphrase)
        meter = operator.server.json("sandbox")["aliases"]["meter"]
        relay.before = down
        operator.create(
            "owed", schedule=soon(), network="relayed", contract=meter, args={"meter": "owed", "at": 1}
        )
        expect(operator.row("owed")).to_contain_text("WaitingThe RPC server answered with HTTP 503.")
        expect(operator.attention).to_contain_text("“owed” cannot run. The RPC server answered")
        expect(operator.page.get_by_role("button", name="Check the server in Settings")).to_be_visible()
        operator.audit()
        operator.click("Pause all")
        expect(operator.row("owed")).to_contain_text("Paused")
        relay.before = lambda _request: None
        operator.open_dialog("Resume all")
        expect(operator.dialog).to_contain_text(re.compile('1 run will go at once.*"meter": "owed"', re.S))
        operator.submit("Resume all")
        expect(operator.row("owed")).to_contain_text("Succeeded")
    assert landed(operator, "owed", 1) == [1]


def test_real_funds_are_confirmed_before_run_now_retry_and_resume(operator):
    page, dialog, key = operator.page, operator.dialog, Keypair.random()
    urllib.request.urlopen(f"{operator.server.url}friendbot?addr={key.public_key}").close()
    operator.go("Settings")
    operator.open_dialog("Add a key")
    dialog.get_by_label("Import a secret key").check()
    dialog.get_by_label("Store it without a passphrase").check()
    operator.fill({"Name": "admin", "Secret key": key.secret})
    operator.submit("Add the key")
    operator.go("Jobs")
    with PretendMainnet(operator.server.rpc_url) as network:

        def asks_first(button, verb):
            before = network.simulations(), operator.states()
            operator.open_dialog(button)
            expect(dialog).to_contain_text(REAL)
            expect(dialog.get_by_role("button", name=verb, exact=True)).to_have_class("danger")
            operator.submit("Go back")
            page.wait_for_timeout(500)
            assert (network.simulations(), operator.states()) == before
            operator.confirm(button, verb)

        operator.command("set_network", name="provider", url=network.url, passphrase=MAINNET)
        meter = operator.server.json("sandbox")["aliases"]["meter"]
        refused = {"function": "recalculate_tariff", "args": {"rate": 1, "opens_at": 2**40}}
        operator.create("Real", network="provider", owner="admin", contract=meter, max_failures=1, **refused)
        asks_first("Run Real now", "Run now")
        expect(operator.attention).to_contain_text("“Real” stopped.")
        asks_first("Resume Real", "Resume")
        expect(operator.toast).to_have_text("Resumed “Real”.")
        expect(operator.attention).not_to_contain_text("stopped")
        asks_first("Retry", "Retry")
        expect(operator.attention).to_contain_text("“Real” stopped.")
        operator.click("Acknowledge")
        operator.click("Dismiss past trouble")
        expect(page).to_have_title("Starwheel")

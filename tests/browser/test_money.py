"""Contract calls from a real browser to the real host, with the browser killed at the worst moments."""

import threading
import time

import pytest
from stellar_sdk import scval

from starwheel.schedules import to_iso
from support.app_tab import NATIVE, OPERATOR, AppTab, funded_key, meter_count, read_contract
from support.relay import Lost, Relay
from support.sandbox import USD, make_payees
from support.waiting import until


@pytest.fixture
def relay(server):
    with Relay(server.rpc_url) as relay:
        yield relay


def soon(seconds=1):
    return to_iso(round(time.time() + seconds) * 1_000)


def stall_at(relay, moment):
    """From that moment on the browser hears nothing more. Returns an event that says it has come."""
    reached = threading.Event()

    def before(request):
        if moment == "before_send" and request.method == "sendTransaction":
            reached.set()
        if reached.is_set():
            raise Lost

    def after(request, reply):
        sent = moment == "after_send" and request.method == "sendTransaction"
        if sent or (request.method == "getTransaction" and reply["result"]["status"] == "SUCCESS"):
            reached.set()
            raise Lost

    relay.before, relay.after = before, after
    return reached


def heal(relay):
    relay.before, relay.after = lambda request: None, lambda request, reply: None


def assert_landed_once(server, page, name):
    [run] = page.wait_for_runs(name)
    assert (run["calls"][0]["value"], meter_count(server.rpc_url, name, run["at"] // 1_000)) == (1, 1)


def test_a_call_lands_exactly_once_wherever_the_browser_or_its_worker_is_killed(server, chromium, relay):
    page = AppTab(chromium.open(server.url))
    page.use_relay(relay)
    for moment in ("before_send", "after_send", "before_storing"):
        reached = stall_at(relay, moment)
        page.create(moment, soon(), network="relay")
        assert reached.wait(60)
        assert not page.history(moment)
        chromium.kill()
        heal(relay)
        page = AppTab(chromium.start().open(server.url))
        assert_landed_once(server, page, moment)

    reached = stall_at(relay, "after_send")
    page.create("worker", soon(), network="relay")
    assert reached.wait(60)
    page.tab.evaluate("starwheel.sorobanWorker.terminate()")
    heal(relay)
    assert_landed_once(server, page, "worker")
    until(lambda: not page.table("journal"), what="the journal to empty")


def test_a_transfer_moves_its_exact_amount_once_and_never_before_its_time(server, chromium, relay):
    def balance():
        return read_contract(server.rpc_url, NATIVE, "balance", scval.to_address(payee))

    payee, amount = funded_key(server).public_key, 1_234_567_891
    before, page = balance(), AppTab(chromium.open(server.url))
    page.use_relay(relay)
    beyond_javascript = 2**53 + 1
    page.create("exact", soon(), network="relay", args={"meter": "exact", "at": beyond_javascript})
    page.wait_for_runs("exact")
    assert meter_count(server.rpc_url, "exact", beyond_javascript) == 1
    relay.requests.clear()
    args = {"from": OPERATOR.public_key, "to": payee, "amount": amount}
    page.create("payout", soon(4), network="relay", contract="native", function="transfer", args=args)
    [run] = page.wait_for_runs("payout")
    assert balance() - before == amount
    assert (
        min(request.arrived for request in relay.requests if request.method == "sendTransaction") >= run["at"]
    )


@pytest.mark.parametrize("handler", ["payroll", "resuming_payroll"])
def test_a_payroll_that_is_killed_half_way_goes_on_and_pays_each_once(server, chromium, relay, handler):
    def paid():
        balances = (read_contract(server.rpc_url, NATIVE, "balance", scval.to_address(to)) for to in payees)
        return [balance - funded for balance in balances]

    def lose_the_third_answer(request, _reply):
        if request.method == "sendTransaction":
            sent.add(request.body["params"]["transaction"])
        if len(sent) == 3:
            raise Lost

    payees, sent = [funded_key(server).public_key for _ in range(5)], set()
    funded = read_contract(server.rpc_url, NATIVE, "balance", scval.to_address(payees[0]))
    page = AppTab(chromium.open(server.url))
    page.use_relay(relay)
    relay.after = lose_the_third_answer
    fields = {"name": "pay", "app": "test", "kind": "handler", "function": handler, "network": "relay"}
    page.command("create", job=fields | {"schedule": soon(), "args": [OPERATOR.public_key, payees]})
    until(lambda: paid() == [7, 7, 7, 0, 0], what="three payments")
    chromium.kill()
    heal(relay)

    page = AppTab(chromium.start().open(server.url))
    if handler == "payroll":
        until(lambda: [run for run in page.history("pay") if run["state"] == "interrupted"])
        until(lambda: page.python("not any(run.unresolved for run in client.state.flagged.values())"))
        assert paid() == [7, 7, 7, 0, 0]
        [report] = page.command("retry", runs=page.python("list(map(str, client.state.flagged))"))
        assert report["changed"], report
    page.wait_for_runs("pay")
    assert (paid(), len(page.history("pay"))) == ([7] * 5, 1)


def test_a_payout_that_is_killed_again_and_again_leaves_every_balance_exact(server, chromium, relay):
    def balances():
        return [read_contract(server.rpc_url, USD, "balance", scval.to_address(to)) for to in payees]

    payees, page = make_payees(server, 12), AppTab(chromium.open(server.url))
    page.use_relay(relay)
    rows = [{"to": to, "amount": f"{100 + number}.0000001"} for number, to in enumerate(payees)]
    fields = {"name": "Payroll", "kind": "payout", "contract": USD, "payees": rows, "network": "relay"}
    page.command("create", job=fields | {"schedule": soon()})
    for turn, moment in ((1, "before_send"), (3, "after_send"), (5, "before_storing")):
        until(lambda turn=turn: read_contract(server.rpc_url, USD, "balance", scval.to_address(payees[turn])))
        assert stall_at(relay, moment).wait(60)
        chromium.kill()
        assert 0 in balances()
        heal(relay)
        page = AppTab(chromium.start().open(server.url))
    page.wait_for_runs("Payroll")
    assert balances() == [(100 + number) * 10**7 + 1 for number in range(12)]
    page.tab.wait_for("document.querySelector('#job-scroller').innerText.includes('Payroll')")
    page.tab.evaluate("document.querySelector('#job-scroller [data-action=open_job]').click()")
    page.tab.wait_for("document.querySelector('dialog')?.innerText.includes('12 of 12 paid')")

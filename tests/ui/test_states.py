"""What the page says when it comes back to trouble, or cannot work as usual."""

import json
import time

from playwright.sync_api import expect

from starwheel.model.actions import Invoke
from starwheel.model.call import Call, Outcome
from starwheel.model.definition import Definition
from starwheel.model.ids import CallId, Due, RunId
from starwheel.model.job import JobRecord
from starwheel.model.policy import Policy
from starwheel.model.reasons import Why
from starwheel.model.run import Run, Tally
from starwheel.model.settings import Payer
from starwheel.model.tables import call_change, job_change, run_change, setting_change
from starwheel.model.trigger import Trigger
from support.dashboard import Operator, profile

HOUR = 3_600_000


def left_behind(now):
    """By a page that closed five hours ago, with a call whose outcome it never learned."""
    start = now - 5 * HOUR + 600_000
    due = now - 6 * HOUR
    hourly = Definition(
        "Payout", Trigger("every 1h", start=start), Invoke("meter", "count"), Policy(missed="ask")
    )
    lost = Run(
        RunId(900, Due(due)), "dashboard", "Payout", "unknown", ended=due, cause=Why.TEXT(text="No answer.")
    )
    call = Call(CallId(lost.id), 0, Invoke("", "count"), Payer(), due)
    call.end(Outcome("unknown", hash="ab" * 32))
    lost.tally = Tally.of([call])
    return [
        job_change(900, JobRecord(900, hourly, start)),
        run_change(lost.id, lost),
        call_change(lost.id, 0, call),
        setting_change("alive", now - 5 * HOUR),
        setting_change("next_id", 901),
    ]


def test_after_a_gap_the_operator_decides_and_resolves_from_a_second_tab(operator):
    operator.reopen_with(left_behind(round(time.time() * 1000)))
    with operator.page.context.new_page() as page:
        second = Operator(page, operator.server).open()
        expect(page.get_by_text("Another tab is running the jobs.")).to_be_visible()
        expect(second.attention).to_contain_text("Nothing was running for 5 h")
        expect(page).to_have_title("(2) Starwheel")

        second.open_dialog("Resolve")
        second.audit()
        second.confirm("It landed", "Record it")
        expect(second.dialog).to_contain_text("SucceededThe operator found that it landed.")
        second.submit("Close")
        second.open_dialog("Decide")
        expect(second.dialog).to_contain_text("It missed 5 runs")
        second.audit()
        second.confirm("Skip them", "Run none")
        expect(second.toast).to_have_text("No missed time of “Payout” will run.")
        expect(second.dialog).not_to_contain_text("Run the latest")
        second.submit("Close")
        expect(second.attention).to_contain_text("“Payout” missed 5 runs.")
        expect(second.row("Payout").locator(".missed")).to_have_text("5")
        second.click("Dismiss past trouble")
        expect(operator.attention).to_be_hidden()


def test_a_hidden_tab_counts_trouble_in_its_title_and_draws_nothing(operator, chromium):
    tab = chromium.open(operator.server.url)
    tab.wait_for("'ready' in document.documentElement.dataset", 120)
    chromium.open("about:blank")
    tab.wait_for("document.hidden", 30)
    fields = {"name": "Greet", "app": "shop", "kind": "handler", "function": "greet", "args": ["no"]}
    params = json.dumps({"job": fields | {"schedule": "every 1s"}})
    tab.evaluate(f"starwheel.command('create', {json.dumps(params)})")
    tab.wait_for("document.title === '(1) Starwheel'", 30)
    assert tab.evaluate("document.querySelectorAll('#job-scroller tbody tr').length") == 0


def test_without_sandbox_or_isolation_it_says_so_and_contacts_no_network(browser, serve):
    with profile(browser) as (context, _):
        operator = Operator(context.new_page(), serve("--no-isolation", sandbox=False)).open()
        page = operator.page
        expect(page.get_by_text("The fallback timer is in use.")).to_be_visible()
        expect(page.get_by_role("banner")).to_contain_text("testnet")
        expect(page.get_by_text("A closed tab runs nothing.")).to_be_visible()
        expect(page.get_by_role("button", name="Load examples")).to_be_hidden()
        operator.open_dialog("New job")
        expect(operator.field("Network")).to_have_value("testnet")
        operator.open_dialog("Add a key")
        operator.fill({"Name": "tester"})
        operator.submit("Add the key")
        operator.submit("Cancel")
        operator.go("Settings")
        operator.open_dialog("Funds: tester")
        expect(operator.field("Network")).to_have_value("")
        operator.submit("Done")
        context.set_offline(True)
        expect(page.get_by_text("This browser is offline.")).to_be_visible()
        operator.audit()
        context.set_offline(False)

        # A newer Starwheel upgrades the data, which makes this page reload. It must do so from
        # another tab, or the reload could abort the upgrade.
        newer = context.new_page()
        newer.goto(f"{operator.server.url}sandbox")
        newer.evaluate("new Promise((done) => (indexedDB.open('starwheel', 99).onsuccess = () => done()))")
        expect(page.get_by_role("alert")).to_contain_text("This browser holds data from a newer Starwheel.")

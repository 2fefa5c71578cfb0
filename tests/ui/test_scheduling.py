"""From an empty page to confirmed calls, on the real host."""

import csv
import io
import json
import re

import pytest
from playwright.sync_api import expect

from starwheel.model.settings import DEFAULT_DAILY_BUDGET
from support.dashboard import finish
from support.sandbox import OPERATOR, Client

SHOP = '''
from pysoroban import Address, Symbol, contract, error, fail, public, u32

@error
class ShopError:
    PriceTooLow = 7

@contract
class Shop:
    @public
    def set_price(self, price: u32) -> u32:
        """Sets the price of the week."""
        if price < u32(10):
            fail(ShopError.PriceTooLow)
        return price

    @public
    def buy(self, buyer: Address, till: Address) -> u32:
        buyer.require_auth()
        return till.call_u32(Symbol("charge_buyer"), buyer)

    @public
    def charge_buyer(self, buyer: Address) -> u32:
        buyer.require_auth()
        return u32(5)
'''


@pytest.fixture(scope="module")
def shops(shared):
    return [finish(Client(shared[0].server.rpc_url).deploy(SHOP)) for _ in range(2)]


def test_the_examples_give_a_confirmed_call_and_load_only_once(operator):
    page, row = operator.page, operator.row("Meter snapshot")
    operator.audit()
    operator.click("Load examples")
    expect(row).to_contain_text(re.compile(r"Succeeded.*→ 1 · [0-9a-f]{6}…", re.S))
    expect(operator.row("Keep the meter alive")).to_contain_text("Alive for 120 days")
    operator.click("Load examples")
    expect(operator.toast).to_have_text("The examples are here already.")
    expect(operator.rows).to_have_count(5)
    operator.click("Pause Meter snapshot")
    expect(row).to_contain_text("Paused")

    operator.go("Timing")
    expect(page.locator(".day li", has_text="Nightly snapshot")).to_contain_text(re.compile("[12] run"))
    expect(page.get_by_text(re.compile(r"of the last \d+ started within 50 ms"))).to_be_visible()
    expect(page.locator(".spokes")).to_have_attribute("d", re.compile("^M"))
    operator.audit()

    operator.go("History")
    page.get_by_label("Search runs").fill("meter snapshot")
    expect(page.locator("#run-scroller")).not_to_contain_text("Keep the meter alive")
    operator.audit()
    first = list(csv.DictReader(io.StringIO(operator.download("Export CSV").decode("utf-8-sig"))))[-1]
    assert json.loads(operator.download("Export JSON"))["runs"][-1]["calls"][0]["hash"] == first["hash"]
    page.get_by_role("button", name="Copy the hash").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == first["hash"]
    count = finish(Client(operator.server.rpc_url).count("m1", int(json.loads(first["args"])["at"])))
    assert (count, first["value"]) == (1, "1")
    page.get_by_label("Search runs").fill("")


def test_a_weekly_call_on_ones_own_contract_fails_says_why_and_is_mended(operator, shops):
    dialog, row = operator.dialog, operator.row("Weekly price")
    operator.open_dialog("New job")
    operator.fill({"Name": "Weekly price", "Contract": shops[0]})
    operator.field("Function").select_option("set_price")
    expect(dialog).to_contain_text("Sets the price of the week.")
    expect(operator.field("price u32")).to_have_value("")
    operator.click("Weekly")
    expect(dialog).to_contain_text("At 09:00 on Monday (Europe/Berlin)")
    expect(dialog.get_by_role("cell", name=re.compile("^Mon .* 09:00:00"))).to_have_count(5)

    operator.fill({"price u32": "3.5"})
    operator.click("Schedule it")
    expect(operator.field("price u32")).to_have_accessible_error_message(re.compile("needs a whole number"))
    expect(operator.field("price u32")).to_be_focused()
    expect(operator.field("price u32")).to_have_value("3.5")
    operator.fill({"price u32": "3"})
    dialog.get_by_text("Policies and limits").click()
    operator.fill({"Pause after failures in a row": "1"})
    operator.open_dialog("Schedule it")
    expect(dialog).to_contain_text(re.compile("It would fail if it ran now.*PriceTooLow", re.S))
    operator.submit("Save it anyway")
    expect(dialog).to_have_count(0)

    operator.confirm("Run Weekly price now", "Run now")
    expect(row).to_contain_text("PriceTooLow")
    expect(operator.attention).to_contain_text("“Weekly price” stopped.")
    expect(operator.page).to_have_title("(1) Starwheel")
    operator.audit()
    operator.open_dialog("See why")
    expect(dialog).to_contain_text("The contract refused with error 7: PriceTooLow")
    operator.audit()

    operator.open_dialog("Edit the job")
    operator.fill({"price u32": "30"})
    operator.click("Dry run")
    expect(dialog).to_contain_text(
        re.compile(r"Returns30Fee per runabout 0\.\d+ XLMPer monthabout .* 4 runs")
    )
    operator.audit()
    operator.submit("Save")
    operator.submit("Close")
    operator.confirm("Run Weekly price now", "Run now")
    expect(row).to_contain_text(re.compile("Scheduled.*Succeeded.*→ 30", re.S))
    operator.click("Dismiss past trouble")
    expect(operator.attention).to_be_hidden()
    expect(operator.page).to_have_title("Starwheel")


def test_a_sub_call_is_shown_before_saving_and_runs_once_approved(operator, shops):
    operator.open_dialog("New job")
    operator.fill({"Name": "Buy", "Contract": shops[0], "Schedule": "0 9 1 1 *"})
    operator.field("Function").select_option("buy")
    operator.click("Edit as JSON")
    arguments = json.dumps({"buyer": OPERATOR.public_key, "till": shops[1]})
    operator.fill({"JSON, by name, as the Stellar CLI takes it": arguments})
    operator.click("Edit as fields")
    expect(operator.field("till Address")).to_have_value(shops[1])
    operator.click("Schedule it")
    operator.dialog.get_by_label(f"Approve the sub-call {shops[1]}.charge_buyer").check()
    assert operator.states() == {}
    operator.submit("Schedule it")
    operator.confirm("Run Buy now", "Run now")
    expect(operator.row("Buy")).to_contain_text("→ 5")


def test_the_editor_warns_when_the_key_cannot_keep_up_and_asks_before_discarding(operator):
    operator.open_dialog("New job")
    operator.fill({"Schedule": "every 2s"})
    expect(operator.dialog).to_contain_text("need 1,800 calls an hour, and it can make about 720")
    operator.fill({"Schedule": "0 25 * * *"})
    expect(operator.dialog.locator(".preview")).to_contain_text("25")
    expect(operator.dialog.get_by_role("table")).to_be_hidden()
    operator.page.keyboard.press("Escape")
    expect(operator.dialog).to_contain_text("Discard your changes?")
    operator.submit("Go back")
    expect(operator.field("Schedule")).to_have_value("0 25 * * *")
    operator.confirm("Cancel", "Discard")
    expect(operator.dialog).to_have_count(0)


def test_handlers_and_keep_alive_jobs_are_made_and_duplicated(operator):
    operator.open_dialog("New job")
    operator.field("Run a handler").check()
    operator.field("Handler").select_option("spawn (shop)")
    operator.fill({"Name": "Spawn", "Schedule": "0 9 1 1 *"})
    operator.audit()
    operator.submit("Schedule it")
    operator.confirm("Run Spawn now", "Run now")
    expect(operator.rows.nth(1)).to_contain_text("Until the page closes")

    operator.open_dialog("New job")
    operator.field("Keep it alive").check()
    operator.fill(
        {"Name": "Rent", "Contract": "meter", "Schedule": "0 9 1 * *", "Extend to this many days": "30"}
    )
    operator.click("Schedule it")
    expect(operator.field("Extend to this many days")).to_have_attribute("aria-invalid", "true")
    operator.fill({"Extend to this many days": "45"})
    operator.command("set_budget", key="operator", stroops=40_000_000)
    operator.click("Dry run")
    operator.click("Raise the key's budget")
    expect(operator.page.get_by_text("9 XLM, as it is")).to_be_visible()
    operator.audit()
    operator.click("Use this ceiling")
    expect(operator.page.get_by_role("button", name="Use this ceiling")).to_have_count(0)
    operator.submit("Schedule it")
    operator.click("More for Rent")
    operator.open_dialog("Duplicate")
    operator.submit("Schedule it")
    _, rent, copy = operator.command("export")
    assert rent["args"] == {"extend_to_days": 45}
    assert rent["max_fee"] > 36_800_000  # What restoring the meter costs.
    operator.command("set_budget", key="operator", stroops=DEFAULT_DAILY_BUDGET)
    assert copy == rent | {"name": "Rent (copy)"}

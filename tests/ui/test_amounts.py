"""Amounts in whole tokens, in a real browser and on the sandbox's real tokens."""

import csv
import io
import json

from openpyxl import load_workbook
from playwright.sync_api import expect

from starwheel import strkeys
from support.dashboard import finish
from support.sandbox import NATIVE, Client
from support.sandbox import OPERATOR as KEYPAIR
from support.waiting import until

OPERATOR = KEYPAIR.public_key
NOBODY = strkeys.encode("G", bytes(range(32)))
TRANSFER = {"contract": "native", "function": "transfer"}
TILL = """
from pysoroban import Address, Symbol, contract, i128, public

@contract
class Till:
    @public
    def pay(self, buyer: Address, token: Address, price: i128) -> None:
        buyer.require_auth()
        token.call_void(Symbol("transfer"), buyer, buyer, price)
"""


def stored_amount(operator):
    [job] = operator.command("export")
    return int(job["args"]["amount"])


def edit(operator, name):
    operator.click(f"More for {name}")
    operator.open_dialog("Edit")


def test_an_amount_is_typed_in_whole_tokens_and_outlasts_every_switch(operator):
    operator.open_dialog("New job")
    operator.fill({"Name": "Rent", "Contract": "native", "Schedule": "0 9 1 1 *"})
    operator.field("Function").select_option("transfer")
    amount, box = operator.field("amount XLM"), operator.dialog.locator("#editor-args")
    operator.click("Use the key's address: from")
    operator.click("Use the key's address: to")
    expect(operator.field("from Address")).to_have_value(OPERATOR)
    for text, mistake in {"1,250": "is no amount", "0.12345678": "more decimals than XLM"}.items():
        amount.fill(text)
        operator.click("Dry run")
        expect(operator.dialog.get_by_role("alert")).to_contain_text(mistake)
    amount.fill("1250.5")
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text("own call to transfer, for 1,250.50 XLM")
    operator.audit()

    operator.click("Edit as JSON")
    assert json.loads(box.input_value())["amount"] == 12_505_000_000
    expect(operator.dialog).to_contain_text("12505000000 is 1,250.50 XLM")
    operator.click("Edit as fields")
    for function in ("balance", "burn", "transfer"):
        operator.field("Function").select_option(function)
        expect(amount).to_have_count(int(function != "balance"))
    expect(amount).to_have_value("1250.5")
    operator.fill({"Contract": "usd"})
    expect(operator.field("amount USD")).to_have_value("1250.5")
    operator.fill({"Contract": "nativ"})
    expect(box).to_be_visible()
    operator.fill({"Contract": "native"})
    expect(amount).to_have_value("1250.5")
    operator.submit("Schedule it")
    assert stored_amount(operator) == 12_505_000_000
    expect(operator.row("Rent")).to_contain_text("transfer 1,250.50 XLM")

    edit(operator, "Rent")
    expect(amount).to_have_value("1250.5")
    operator.submit("Save")
    assert stored_amount(operator) == 12_505_000_000
    operator.command("act", action="run_now", ids=[operator.command("list")[0]["id"]])
    expect(operator.row("Rent")).to_contain_text("Paid 1,250.50 XLM.")


def test_units_are_not_taken_on_trust_while_the_decimals_are_unknown(operator):
    page, held = operator.page, []
    operator.create("Rent", contract="meter", function="transfer", args={"amount": 5})
    edit(operator, "Rent")
    expect(operator.field("Function")).to_contain_text("snapshot")
    page.route("**/rpc", lambda route: held.append(route))
    operator.fill({"Contract": strkeys.encode("C", bytes(32))})
    operator.dialog.locator("#editor-args").fill('{"amount": 1250}')
    until(lambda: page.wait_for_timeout(20) or held)
    operator.click("Save")
    for route in held:
        route.continue_()
    page.unroute("**/rpc")
    expect(operator.dialog).to_contain_text("decimals could not be read")
    assert stored_amount(operator) == 5
    operator.confirm("Cancel", "Discard")


def test_a_dry_run_shows_a_balance_in_whole_tokens(operator):
    operator.open_dialog("New job")
    operator.fill({"Contract": "usd"})
    operator.field("Function").select_option("balance")
    operator.click("Use the key's address: id")
    operator.click("Dry run")
    expect(operator.dialog.locator("pre")).to_contain_text(" USD")
    operator.confirm("Cancel", "Discard")


def test_a_dry_run_says_what_a_sub_call_on_a_token_comes_to(operator):
    operator.open_dialog("New job")
    operator.fill({"Contract": finish(Client(operator.server.rpc_url).deploy(TILL))})
    operator.field("Function").select_option("pay")
    operator.fill({"buyer Address": OPERATOR, "token Address": NATIVE, "price i128": "25000000"})
    operator.click("Dry run")
    expect(operator.dialog.get_by_text("Approve the sub-call")).to_contain_text("for 2.50 XLM")
    operator.confirm("Cancel", "Discard")


def test_an_import_says_what_amounts_come_to_and_updates_a_list(operator):
    payees = [{"to": NOBODY, "amount": "10", "name": "<b>Ann</b>"}]
    payout = {"name": "Payroll", "schedule": "0 9 1 1 *", "kind": "payout", "contract": "usd"}
    operator.command("create", job=payout | {"payees": payees})
    expect(operator.row("Payroll")).to_contain_text("pay 10 USD to 1 payee")
    args = {"from": OPERATOR, "to": OPERATOR, "amount": 1250}
    jobs = [
        {"name": "Rent", "schedule": "0 9 1 1 *", **TRANSFER, "args": args},
        payout | {"payees": [payees[0] | {"amount": "100"}]},
    ]
    operator.open_dialog("Import")
    file = {"name": "jobs.json", "mimeType": "application/json"}
    text = json.dumps({"format": 1, "jobs": jobs})
    operator.dialog.locator("[type=file]").set_input_files(file | {"buffer": text.encode()})
    for shown in (
        "Amount: 0.000125 XLM",
        "In the file: 100 USD",
        "10 USD to <b>Ann</b>",
        "1 payee cannot receive",
    ):
        expect(operator.dialog).to_contain_text(shown)
    operator.audit()
    operator.field("Update Payroll").check()
    operator.submit("Import 1 job and update 1 job")
    expect(operator.row("Payroll")).to_contain_text("pay 100 USD to 1 payee")


def test_a_cap_holds_a_payout_until_it_is_raised_and_the_report_has_its_payments(operator):
    page, friend = operator.page, strkeys.encode("G", bytes(range(1, 33)))
    page.request.get(f"{operator.server.url}friendbot?addr={friend}")
    payees = [{"to": friend, "amount": "12.5", "name": "Zoë"}, {"to": NOBODY, "amount": "10", "name": "=1+1"}]
    fields = {"name": "Payroll", "schedule": "0 9 1 * *", "kind": "payout", "contract": "native"}
    job = operator.command("create", job=fields | {"payees": payees})
    expect(operator.attention).to_contain_text("1 payee cannot receive it")
    operator.go("Settings")
    operator.open_dialog("Funds: operator")
    expect(operator.dialog).to_contain_text("enough for all that is due in the next year")
    operator.fill({"Whole tokens a day": "20"})
    operator.click("Set the cap")
    expect(operator.dialog).to_contain_text("20 XLM a day")
    operator.command("act", action="run_now", ids=[job])
    expect(page.locator(".attention")).to_contain_text("“Payroll” cannot run. It needs 22.50 XLM")
    operator.audit()
    operator.fill({"Whole tokens a day": "5000"})
    operator.open_dialog("Set the cap")
    expect(operator.dialog).to_contain_text("Payroll")
    operator.submit("Raise it")
    expect(page.locator(".attention")).to_contain_text("paid 1 of 2")
    expect(operator.dialog).to_contain_text("The daily cap is now 5,000 XLM.")
    page.get_by_role("button", name="Remove: 5,000 XLM a day").click()
    expect(operator.dialog).to_contain_text("It has none on this network.")
    operator.submit("Done")

    operator.go("Jobs")
    expect(operator.row("Payroll")).to_contain_text("Paid 1 of 2: 12.50 XLM of 22.50 XLM.")
    operator.go("History")
    page.get_by_label("Search runs").fill("zoë")
    expect(page.locator("#run-scroller tbody .state")).to_have_text(["1 of 2 paid"])
    operator.open_dialog("Payment report")
    rows = list(csv.reader(io.StringIO(operator.download("Save CSV").decode("utf-8-sig"))))
    assert [row for row in rows if {"Zoë", friend, "12.5", "Paid"} <= set(row)]
    sheet = load_workbook(io.BytesIO(operator.download("Save XLSX"))).active
    assert [row for row in sheet.values if {"Zoë", friend, 12.5, "Paid"} <= set(row)]
    operator.audit()
    operator.fill({"To": "2001-01-01"})
    operator.click("Save CSV")
    expect(operator.dialog).to_contain_text("There is no payment in those days.")
    operator.submit("Done")
    page.get_by_label("Search runs").fill("")

"""A payroll, made and paid as a treasurer would, on the real sandbox."""

import csv
import io
import re

import pytest
from openpyxl import Workbook, load_workbook
from playwright.sync_api import expect
from stellar_sdk import Keypair, TransactionEnvelope

from support.dashboard import Operator, finish, profile
from support.relay import Lost, Relay
from support.sandbox import ISSUER, METER, OPERATOR, PASSPHRASE, USD, Client, make_payees
from support.service import Service

UNITS = 10**7


@pytest.fixture
def chain(operator):
    return Client(operator.server.rpc_url)


def cells(rows, between=","):
    return "\n".join(between.join(map(str, row)) for row in [("Name", "Wallet", "Amount"), *rows])


def staff(addresses):
    return [(f"Person {number:02}", to, 1_000 + 10 * number) for number, to in enumerate(addresses)]


def choose(operator, label, name, data):
    data = data.encode() if isinstance(data, str) else data
    operator.field(label).set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})


def begin(operator, rows, **more):
    operator.open_dialog("New payout")
    operator.fill({"Name": "Payroll", "Token": "usd", **more, "Or paste its cells": cells(rows, "\t")})
    operator.click("Monthly")


def line(operator, name):
    return operator.dialog.locator(".payees li").filter(has_text=name, visible=True)


def change(operator, name, texts):
    operator.open_dialog(f"Change: {name}")
    operator.fill(texts)
    operator.submit("Done")


def open_job(operator):
    operator.row("Payroll").get_by_role("button", name="Payroll", exact=True).click()
    expect(operator.dialog).to_contain_text("Check now")


def look(operator):
    """On a phone too, where nothing may stick out sideways."""
    operator.audit()
    for width in (390, 1360):
        operator.page.set_viewport_size({"width": width, "height": 800})
        assert operator.dialog.locator(".body").evaluate("body => body.scrollWidth <= body.clientWidth")


def balances(chain, rows):
    return [finish(chain.units(to)) / UNITS for _, to, _ in rows]


def test_a_sheet_of_25_becomes_a_payroll_whose_mistakes_are_caught_and_whose_unpaid_are_retried(
    operator, chain
):
    page, [untrusting, unready] = operator.page, finish(chain.new_accounts(2))
    *addresses, spare = make_payees(operator.server, 24)
    rows = staff([*addresses, untrusting.public_key, unready.public_key])
    operator.open_dialog("Pay a list of people")
    operator.fill({"Token": "usd"})
    mistyped = (rows[1][0], rows[1][1][:-2] + "AA", 5)
    choose(operator, "Payees from a sheet", "Payroll.csv", cells([rows[0], mistyped, *rows[2:], rows[3]]))
    expect(operator.dialog).to_contain_text("Payroll.csv has 2 problems.")
    operator.click("Monthly")
    operator.click("Review it")
    expect(operator.dialog).to_contain_text("The sheet has not been taken.")
    look(operator)

    slipped = [(name, to, amount * 10 if name == "Person 07" else amount) for name, to, amount in rows]
    choose(operator, "Payees from a sheet", "Payroll.csv", cells(slipped))
    expect(operator.dialog).to_contain_text("37,630 USD to 25 payees")
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("2 payees cannot receive USD yet: Person 23, Person 24.")
    expect(operator.dialog.locator("li").first).to_contain_text("10,700 is 9.5 times the usual amount.")
    expect(operator.dialog).to_contain_text("within the key's daily budget")
    look(operator)
    operator.submit("Go back")
    change(operator, "Person 07", {"Amount, USD": "1070"})
    expect(operator.dialog).to_contain_text("28,000 USD to 25 payees")
    look(operator)
    operator.open_dialog("Review it")
    operator.confirm("Schedule it", "Save it anyway")
    expect(operator.toast).to_contain_text("Saved “Payroll”.")

    open_job(operator)
    expect(operator.dialog).to_contain_text("2 payees cannot receive it.")
    look(operator)
    operator.open_dialog("Run now")
    expect(operator.dialog).to_contain_text("28,000 USD to 25 payees")
    expect(operator.dialog).to_contain_text("2 payees cannot receive USD yet")
    operator.submit("Run now")
    expect(operator.dialog).to_contain_text("23 of 25 paid")
    payments = operator.dialog.get_by_role("group", name="Payments")
    expect(payments.locator("li").first).to_contain_text("The account has no trustline for USD.")
    expect(operator.dialog.get_by_role("button", name="Retry")).to_be_enabled()
    look(operator)
    payments.get_by_label("Filter the payees").select_option("Unpaid")
    expect(payments.locator("li")).to_have_count(2)
    payments.get_by_label("Filter the payees").select_option("")
    payments.get_by_label("Search payees").fill(rows[5][1].lower())
    expect(payments.locator("li")).to_contain_text(["Person 05"])

    finish(chain.trust(unready))
    operator.open_dialog("Retry")
    expect(operator.dialog).to_contain_text("It pays 2,470 USD to 2 payees.")
    look(operator)
    operator.click("Mend the list")
    expect(line(operator, "Person 23")).to_contain_text("Unpaid in its last run.")
    change(operator, "Person 23", {"Address": spare})
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("1 with another address since its run")
    operator.confirm("Save", "Save it anyway")
    expect(operator.dialog).to_contain_text("It pays 2,470 USD to 2 payees.")
    expect(line(operator, "Person 23")).to_contain_text(spare[:6])
    expect(operator.dialog).to_contain_text("Is this meant? Person 23: Its address was")
    operator.submit("Retry")
    expect(operator.dialog).to_contain_text("25 of 25 paid")
    rows[23] = ("Person 23", spare, rows[23][2])
    assert balances(chain, rows) == [amount for _, _, amount in rows]

    operator.open_dialog("Run now")
    expect(operator.dialog).to_contain_text("Everyone on the list is paid again. It last paid 25 of 25")
    expect(operator.dialog.get_by_role("button", name="Pay everyone again")).to_be_enabled()
    look(operator)
    operator.submit("Go back")

    report = list(csv.reader(io.StringIO(operator.download("Report as CSV").decode("utf-8-sig"))))
    book = load_workbook(io.BytesIO(operator.download("Report as XLSX")))
    for table in (report, list(book.worksheets[0].values)):
        assert all(sum(to in row for row in table) == 1 for _, to, _ in rows)
    operator.submit("Close")
    operator.go("History")
    page.set_viewport_size({"width": 1280, "height": 800})
    fits = """it => {
        const pen = document.createElement("canvas").getContext("2d"), style = getComputedStyle(it);
        pen.font = style.font;
        const padding = parseFloat(style.paddingLeft) + parseFloat(style.paddingRight);
        return pen.measureText(it.placeholder).width + padding <= it.clientWidth;
    }"""
    assert page.get_by_label("Search runs").evaluate(fits)
    page.locator("#run-scroller").get_by_role("button", name="Payroll").first.click()
    expect(operator.dialog).to_contain_text("25 of 25 paid")
    look(operator)
    operator.submit("Close")


def test_dangerous_payees_are_refused_a_contract_is_asked_about_and_short_funds_need_a_thought(
    operator, chain
):
    [exchange, ada] = finish(chain.new_payees(2))
    finish(chain.require_memo(exchange))
    barred = [("Exchange", exchange.public_key, 5), ("Token", USD, 5), ("Issuer", ISSUER.public_key, 5)]
    begin(operator, [*barred, ("Meter", METER, 5), ("Ada", ada.public_key, 900_000_000)])
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("3 payees must be changed or removed")
    expect(operator.dialog.get_by_role("button", name="Schedule it")).to_be_disabled()
    look(operator)
    operator.submit("Go back")
    expect(line(operator, "Exchange")).to_contain_text("requires a memo")
    for name, _, _ in barred:
        operator.confirm(f"Change: {name}", "Remove from the list")
    operator.open_dialog("Add a payee")
    operator.fill({"Address": ada.public_key, "Amount, USD": "0.00000001"})
    operator.click("Done")
    expect(operator.dialog).to_contain_text("more decimals than USD")
    operator.fill({"Amount, USD": "1"})
    operator.click("Done")
    expect(operator.dialog).to_contain_text("It is on the list already.")
    look(operator)
    operator.submit("Cancel")
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("1 contract must be approved or removed.")
    expect(operator.dialog.get_by_role("button", name="Schedule it")).to_be_disabled()
    operator.confirm("Approve: Meter", "Approve it")
    operator.open_dialog("Schedule it")
    expect(operator.dialog).to_contain_text("Nobody would be paid. It needs 900,000,005 USD")
    operator.submit("Save it anyway")
    expect(operator.toast).to_contain_text("Saved")
    assert operator.command("export")[0]["approved"] == [METER]

    open_job(operator)
    operator.confirm("Run now", "Run now")
    expect(operator.dialog.locator(".verdict")).to_contain_text("It needs 900,000,005 USD")
    operator.click("Stop paying")
    expect(operator.dialog.get_by_role("button", name="Stop paying")).to_be_hidden()
    assert finish(chain.units(ada.public_key)) == 0
    operator.submit("Close")


def test_import_and_a_drop_take_a_sheet_and_ask_only_what_is_unclear(operator):
    rows, book, data = staff(make_payees(operator.server, 2)), Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(data)
    operator.open_dialog("Import")
    choose(operator, "A job file, in JSON or CSV", "March.xlsx", data.getvalue())
    expect(operator.dialog).to_contain_text("2,010 to 2 payees")
    expect(operator.field("Name")).to_have_value("March")

    unclear = cells([(name, to, "1,250") for name, to, _ in rows], ";")
    carrying = "text => { const it = new DataTransfer(); it.items.add(new File([text], 'a.csv')); return it }"
    dropped = {"dataTransfer": operator.page.evaluate_handle(carrying, unclear)}
    operator.field("Schedule").dispatch_event("drop", dropped)
    options = operator.dialog.locator(".question button")
    expect(options).to_have_count(2)
    look(operator)
    totals = set()
    for number in (0, 1):
        before = operator.dialog.locator("[data-part=total]").inner_text()
        options.nth(number).click()
        expect(operator.dialog.locator("[data-part=total]")).not_to_have_text(before)
        totals.add(operator.dialog.locator("[data-part=total]").inner_text())
    assert totals == {"2,500 to 2 payees", "2.50 to 2 payees"}
    operator.confirm("Cancel", "Discard")


def test_a_treasury_signs_the_approval_that_the_page_writes_and_the_job_spends_it(operator, chain):
    [treasury], rows = finish(chain.new_payees(1)), staff(make_payees(operator.server, 2))
    finish(chain.issue(treasury.public_key, "50000"))
    begin(operator, rows, **{"From a treasury": treasury.public_key})
    # With such quick ledgers an allowance lasts nine days at most, and a month's first day may be later.
    operator.fill({"Schedule": "every 7 days"})
    expect(operator.dialog).to_contain_text("Allowance: None")
    expect(operator.dialog).to_contain_text("2,010 USD to 2 payees")
    operator.open_dialog("Write an approval")
    expect(operator.dialog).to_contain_text("Proposed: 13 runs of 2,010 USD.")
    operator.fill({"Amount, USD": "6030", "Valid for, days": "999"})
    operator.click("Write the transaction")
    expect(operator.dialog).to_contain_text("This unsigned transaction approves 6,030 USD.")
    expect(operator.dialog).to_contain_text("It expires sooner than you asked")
    look(operator)
    envelope = TransactionEnvelope.from_xdr(operator.download("Download it").decode(), PASSPHRASE)
    operator.click("Copy it")
    assert operator.page.evaluate("navigator.clipboard.readText()") == envelope.to_xdr()
    envelope.sign(treasury)
    assert finish(chain.land(envelope)).status.value == "SUCCESS"
    operator.click("Look again")
    expect(operator.dialog).to_contain_text("6,030 USD left, until about")
    operator.submit("Done")
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("Everyone can be paid.")
    look(operator)
    operator.submit("Schedule it")
    expect(operator.toast).to_contain_text("Saved")
    open_job(operator)
    operator.confirm("Run now", "Run now")
    expect(operator.dialog).to_contain_text("2 of 2 paid")
    operator.open_dialog("Allowance")
    expect(operator.dialog).to_contain_text("4,020 USD left")
    operator.submit("Done")
    operator.submit("Close")
    assert finish(chain.units(treasury.public_key)) == 47_990 * UNITS


def test_with_the_network_down_a_payout_is_saved_only_as_unchecked(operator):
    def lose(_request):
        raise Lost

    with Relay(operator.server.rpc_url) as relay:
        operator.command("set_network", name="relay", url=relay.url, passphrase=PASSPHRASE)
        relay.before = lose
        begin(operator, staff([Keypair.random().public_key]), Token=f"USD:{ISSUER.public_key}")
        operator.field("Network").select_option("relay")
        operator.open_dialog("Review it")
        expect(operator.dialog).to_contain_text("Its payees could not be checked.")
        operator.confirm("Schedule it", "Save it unchecked")
        expect(operator.toast).to_contain_text("Saved")


def test_a_plain_transfer_is_asked_about_and_shown_in_whole_tokens(operator):
    [to] = make_payees(operator.server, 1)
    args = {"from": OPERATOR.public_key, "to": to, "amount": 1250}
    operator.create("Rent", contract="usd", function="transfer", args=args)
    operator.row("Rent").get_by_role("button", name="Rent", exact=True).click()
    expect(operator.dialog).to_contain_text("0.000125 USD to")
    operator.open_dialog("Run now")
    expect(operator.dialog).to_contain_text("Each run: 0.000125 USD to")
    operator.submit("Run now")
    expect(operator.dialog.locator(".call")).to_contain_text("0.000125 USD to")
    operator.submit("Close")


def test_5000_payees_are_paged_searched_and_offered_channels(operator):
    rows = [(f"Person {number}", Keypair.random().public_key, 7) for number in range(5_000)]
    operator.open_dialog("New payout")
    operator.fill({"Token": "usd"})
    choose(operator, "Payees from a sheet", "Payroll.csv", cells(rows))
    operator.click("Monthly")
    expect(operator.dialog.locator(".payees li")).to_have_count(50)
    operator.field("Page of payees").select_option(label="4,951 to 5,000 of 5,000")
    expect(operator.dialog.locator(".payees li").last).to_contain_text("Person 4999")
    operator.field("Search payees").fill("person 4321")
    operator.field("Search payees").press("Enter")
    expect(operator.dialog.locator(".payees li")).to_have_count(1)
    operator.open_dialog("Review it")
    expect(operator.dialog).to_contain_text("5,000 payees cannot receive USD yet")
    operator.open_dialog("Use 100 channel accounts")
    expect(operator.field("How many in all")).to_have_value("100")
    operator.submit("Done")
    operator.confirm("Schedule it", "Save it anyway")
    expect(operator.toast).to_contain_text("Saved")
    open_job(operator)
    expect(operator.dialog.locator(".payees li")).to_have_count(50)
    operator.confirm("Run now", "Run now")
    expect(operator.dialog.get_by_role("group", name="Payments")).to_contain_text(
        "All (5,000)", timeout=120_000
    )
    operator.submit("Close")


def test_a_payout_is_made_stopped_and_retried_from_a_services_dashboard(browser, tmp_path):
    with Service(tmp_path, ledger_seconds=0.5) as service, profile(browser) as (context, _):
        service.wait_for_sandbox()
        service.wait_for_dashboard()
        rows, chain = staff(make_payees(service, 16)), Client(f"{service.url}rpc", service.operator_token)
        operator = Operator(context.new_page(), service).open(service.sign_in_link)
        begin(operator, rows)
        operator.confirm("Review it", "Schedule it")
        expect(operator.toast).to_contain_text("Saved")
        open_job(operator)
        operator.confirm("Run now", "Run now")
        expect(operator.dialog).to_contain_text(re.compile("[1-9] of 16 paid"))
        operator.click("Stop paying")
        operator.open_dialog("Retry")
        unpaid = [row for row, balance in zip(rows, balances(chain, rows), strict=True) if not balance]
        assert 0 < len(unpaid) < 16
        expect(operator.dialog.locator(".payees li")).to_contain_text([name for name, _, _ in unpaid])
        operator.submit("Retry")
        expect(operator.dialog).to_contain_text("16 of 16 paid")
        assert balances(chain, rows) == [amount for _, _, amount in rows]

        with profile(browser) as (other, _):
            viewer = Operator(other.new_page(), service).open(service.link(service.viewer_token))
            open_job(viewer)
            assert rows[0][1] in viewer.download("Report as CSV").decode()
            viewer.open_dialog("Check now")
            expect(viewer.dialog).to_contain_text("No change since its run")

"""A keep-alive job with its data, from the form to the run, in a tab and in a service."""

from playwright.sync_api import expect

from support.dashboard import Operator
from support.waiting import until


def keep_the_meter_alive(operator, entries, rows):
    """Returns the table in the run's dialog."""
    operator.open_dialog("New job")
    operator.field("Keep it alive").check()
    days = {"When fewer days are left than": "121", "Extend to this many days": "125"}
    operator.fill({"Name": "Rent", "Contract": "meter", "Schedule": "0 9 * * MON", **days})
    operator.fill({"Other entries to cover": 'admin\n{"Balance": operator}'})
    operator.click("Dry run")
    expect(operator.dialog.get_by_role("alert")).to_contain_text("line 2: This is not valid JSON")
    operator.fill({"Other entries to cover": entries})
    operator.click("Dry run")
    table = operator.dialog.get_by_role("region", name="The life of each entry")
    expect(table.locator("tbody tr")).to_have_count(rows)
    expect(table.get_by_text("Extends to 125 days").first).to_be_visible()
    operator.audit()
    operator.open_dialog("Schedule it")
    expect(operator.dialog).to_contain_text("This job cannot find every named entry.")
    operator.click("Save it anyway")
    expect(operator.page.locator("dialog")).to_have_count(0)
    operator.confirm("Run Rent now", "Run now")
    expect(operator.attention).to_contain_text("“Rent” cannot find every named entry.")
    operator.go("History")
    operator.page.locator("#run-scroller").get_by_role("button", name="Rent").first.click()
    expect(table.locator("tbody tr")).to_have_count(rows)
    operator.audit()
    return table


def test_in_a_tab_it_covers_what_a_handler_has_called(operator):
    job = operator.create("Pay", kind="handler", app="shop", contract="", function="pay_two", args=["kept"])
    operator.confirm("Run Pay now", "Run now")
    expect(operator.row("Pay")).to_contain_text("Failing")
    operator.command("act", action="delete", ids=[job])
    operator.open()

    table = keep_the_meter_alive(operator, 'admin\n{"Balance": "operator"}\n"<b>x</b>"', rows=6)
    for name, text in {
        "{at: 1, meter: kept}": "Touched by jobs120 daysExtended to 125 days0.0",
        "Balance(operator)": "Not on the ledger",
        "<b>x</b>": "Not on the ledger",
        "admin": "Lives in the instance",
    }.items():
        expect(table.get_by_role("row").filter(has_text=name)).to_contain_text(text)
    operator.page.keyboard.press("Escape")


def test_in_a_service_it_covers_what_a_job_has_touched_before_a_restart(service, page):
    call = {"contract": "meter", "function": "snapshot", "args": {"meter": "m1", "at": "{{at}}"}}
    running = service(jobs=[{"name": "Snap", "schedule": "every 2s", "max_runs": 1, **call}])
    until(lambda: [job["state"] for job in running.get("api/jobs")] == ["done"], timeout=120)
    running.restart()
    running.wait_for_dashboard()

    table = keep_the_meter_alive(Operator(page, running).open(running.sign_in_link), "Totl", rows=4)
    expect(table.get_by_role("row").filter(has_text="meter: m1}")).to_contain_text("Extended to 125 days")

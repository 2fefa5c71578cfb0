"""The dashboard as the client of a real service."""

import json
import re
import signal
import time

import pytest
from playwright.sync_api import expect
from stellar_sdk import Keypair

from starwheel.host.sandbox.genesis import METER
from starwheel.schedules import to_iso
from support.dashboard import Operator, profile
from support.service import Service
from support.waiting import free_port, until

CALL = {"contract": "meter", "function": "snapshot", "args": {"meter": "declared", "at": "{{at}}"}}
CONFIG = f"""
[networks.local]
url = "http://127.0.0.1:{free_port()}/hidden-api-key"
passphrase = "Standalone Network ; February 2017"

[networks.local.aliases]
pool = "{METER}"

[keys.payer]
secret_env = "PAYER"

[alerts]
webhook_url = "http://127.0.0.1:{free_port()}/hidden-hook"
"""
HANDLERS = """
import starwheel
from starwheel.errors import Refused

app = starwheel.app("shop")

@app.handler
def fail(job):
    raise Refused("Out of ink.")
"""

#: After `socket.deaf = true` the page hears nothing more on that socket, as when a cable is cut.
CUTTABLE = """window.WebSocket = class extends WebSocket {
  constructor(url) {
    super(url);
    window.socket = this;
    for (const event of ["message", "close"])
      this.addEventListener(event, (heard) => this.deaf && heard.stopImmediatePropagation());
  }
  send(text) {
    if (window.cutAt && text.includes(cutAt)) [this.deaf, window.cutAt] = [true, null];
    (window.sent ??= []).push(text);
    super.send(text);
  }
}"""
LOST = "The connection to the service is lost."


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    jobs = [{"name": "From git", "schedule": "0 9 1 1 *", **CALL}]
    options = {"config": CONFIG, "handlers": HANDLERS, "env": {"PAYER": Keypair.random().secret}}
    with Service(tmp_path_factory.mktemp("service"), jobs=jobs, ledger_seconds=0.25, **options) as service:
        service.wait_for_sandbox()
        yield service.wait_for_dashboard()


@pytest.fixture(scope="module")
def signed_in(browser, running):
    with profile(browser) as (context, _):
        context.add_init_script(CUTTABLE)
        yield Operator(context.new_page(), running).open(running.sign_in_link)


@pytest.fixture
def operator(signed_in, running):
    yield signed_in
    running.ask("act", action="delete", ids=[job["id"] for job in running.ask("list")])
    running.ask("dismiss", until=round(time.time() * 1000))
    signed_in.page.set_viewport_size({"width": 1360, "height": 800})
    signed_in.page.evaluate("location.hash = 'jobs?group='")
    expect(signed_in.rows).to_have_count(1)


@pytest.fixture
def stranger(browser, running):
    with profile(browser) as (context, _):
        yield Operator(context.new_page(), running)


def sign_in(operator, token):
    operator.fill({"Token": token})
    operator.submit("Sign in")
    operator.wait_until_ready()


def buttons(within, but=":not(*)"):
    """In one look, since their texts change with the time."""
    names = "(all, but) => all.filter((it) => !it.matches(but)).map((it) => it.ariaLabel || it.innerText)"
    return {name.split(":")[0] for name in within.get_by_role("button").evaluate_all(names, but)}


def test_the_page_says_which_home_it_shows_and_runs_and_stores_nothing(operator):
    page = operator.page
    expect(page.get_by_text("The service runs these jobs.")).to_be_visible()
    expect(page.get_by_text("A closed tab runs nothing.")).to_be_hidden()
    expect(page.get_by_role("banner")).to_contain_text("Signed in as operator")
    assert not page.workers
    assert "starwheel" not in [each["name"] for each in page.evaluate("indexedDB.databases()")]
    assert page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    for view in ("History", "Timing", "Audit", "Settings", "Jobs"):
        operator.go(view)
        assert not re.search(r"\b(tab|browser)\b", page.locator("body").inner_text())
        operator.audit()


def test_a_read_on_an_event_and_a_condition_is_made_in_the_editor(operator, running):
    operator.open_dialog("New job")
    operator.field("Read a contract").check()
    operator.fill({"Name": "Watch", "Contract": "meter"})
    operator.field("Function").select_option("count")
    operator.fill({"meter Symbol": "{{event.meter}}", "at u64": "{{event.at}}"})
    operator.field("On an event").check()
    operator.fill({"Contract to watch": "meter"})
    operator.field("Event").select_option("recorded")
    operator.field("Only if a contract says so").check()
    operator.fill({"Contract to read": "native"})
    operator.field("Function to read").select_option("balance")
    operator.fill({"id Address": "operator", "Value XLM": "1.5"})
    operator.submit("Schedule it")
    [declared] = [job["id"] for job in running.ask("list") if job["name"] == "From git"]
    running.ask("act", action="run_now", ids=[declared])
    expect(operator.row("Watch")).to_contain_text(re.compile(r"at least 1\.50 XLM.*Listening.*→ 1", re.S))


def test_a_job_made_in_the_editor_goes_on_with_no_page_open(stranger, running):
    operator = stranger.open(running.link())
    operator.open_dialog("New job")
    operator.fill({"Name": "Alone", "Contract": "meter", "Schedule": "every 1s"})
    operator.field("Function").select_option("snapshot")
    operator.fill({"meter Symbol": "alone", "at u64": "{{at}}"})
    operator.submit("Schedule it")
    operator.page.close()
    closed = time.time() * 1000
    [job] = [job["id"] for job in running.ask("list") if job["name"] == "Alone"]
    until(
        lambda: any(
            run["started"] > closed
            for run in running.ask("runs", filter={"job": job, "state": "succeeded"})["runs"]
        )
    )
    running.ask("act", action="delete", ids=[job])


def test_signing_in_out_and_being_revoked(stranger, running):
    page, token = stranger.page, running.add_token("ann")
    page.goto(f"{running.url}sign-in?code=stale")
    expect(stranger.dialog).to_contain_text("That sign-in link has expired", timeout=120_000)
    page.keyboard.press("Escape")
    stranger.fill({"Token": "wrong"})
    stranger.click("Sign in")
    expect(stranger.dialog.get_by_role("alert")).to_be_visible()
    stranger.audit()
    sign_in(stranger, token)
    stranger.open_dialog("New job")
    stranger.fill({"Name": "Half done"})
    running.revoke_token("ann")
    expect(stranger.dialog).to_contain_text("Your session has ended")
    sign_in(stranger, running.operator_token)
    expect(stranger.field("Name")).to_have_value("Half done")
    stranger.confirm("Cancel", "Discard")
    expect(stranger.dialog).to_be_hidden()
    stranger.click("Sign out")
    expect(stranger.dialog).to_contain_text("Sign in to the Starwheel service", timeout=120_000)
    assert "From git" not in page.content()


def test_a_restart_is_shown_refuses_clicks_and_is_outlived(operator, running):
    page = operator.page
    operator.create("Mine")
    page.evaluate("window.neverReloaded = true")
    running.stop()
    try:
        expect(page.get_by_text(LOST)).to_be_visible()
        expect(page).to_have_title("Not connected · Starwheel service")
        operator.click("Pause Mine")
        expect(operator.toast).to_contain_text("nothing was sent")
        operator.audit()
    finally:
        running.start()
    running.ask("create", job={"name": "Meanwhile", "schedule": "0 9 1 1 *", **CALL})
    expect(operator.row("Meanwhile")).to_be_visible()
    expect(page.get_by_text(LOST)).to_be_hidden()
    assert (operator.states()["Mine"], page.evaluate("neverReloaded")) == ("active", True)
    running.wait_for_sandbox()
    running.wait_for_dashboard()
    expect(page.get_by_text("The sandbox is not ready yet.")).to_be_hidden()


def test_a_frozen_service_is_noticed(operator, running):
    running.process.send_signal(signal.SIGSTOP)
    try:
        expect(operator.page.get_by_text(LOST)).to_be_visible()
    finally:
        running.process.send_signal(signal.SIGCONT)
    expect(operator.page.get_by_text(LOST)).to_be_hidden()
    expect(operator.attention).to_be_hidden()


def test_a_command_whose_answer_is_cut_off_is_sent_again_and_happens_once(operator, running):
    job = operator.create("Once")
    operator.page.evaluate("window.cutAt = 'skip_next'")
    operator.click("More for Once")
    operator.confirm("Skip next", "Skip it")
    expect(operator.page.get_by_text(LOST)).to_be_visible()
    expect(operator.toast).to_contain_text("Skipped", timeout=60_000)
    first, again = [json.loads(text) for text in operator.page.evaluate("sent") if "skip_next" in text]
    assert first == again
    assert [run["state"] for run in running.ask("runs", filter={"job": job})["runs"]] == ["skipped"]


def test_an_upgraded_service_asks_for_a_reload(stranger, running):
    stranger.page.add_init_script(CUTTABLE)
    page = stranger.open(running.link()).page
    page.route(
        "**/api/session", lambda route: route.fulfill(json=running.get("api/session") | {"version": "99"})
    )
    page.evaluate("socket.close()")
    expect(page.get_by_text("The service has another version of Starwheel now.")).to_be_visible()
    page.unroute("**/api/session")
    with page.expect_navigation():
        stranger.click("Reload")
    expect(stranger.wait_until_ready().row("From git")).to_be_visible()


def test_a_page_with_a_wrong_clock_goes_by_the_services(stranger, running):
    stranger.page.add_init_script("const real = Date.now; Date.now = () => real() + 3_600_000")
    soon = to_iso(round(time.time() + 30 * 60) * 1000)
    job = running.ask("create", job={"name": "Soon", "schedule": soon, **CALL})
    expect(stranger.open(running.link()).row("Soon")).to_contain_text(re.compile(r"in 2[7-9] min"))
    running.ask("act", action="delete", ids=[job])


def test_a_declared_job_says_where_to_change_it_and_can_still_be_run(operator, running):
    row, place = operator.row("From git"), f"is declared in {running.jobs_file}"
    expect(row).to_contain_text("Declared")
    operator.click("More for From git")
    menu = operator.page.get_by_role("group", name="Job actions")
    expect(menu).to_contain_text(place)
    assert buttons(menu) == {"Details", "Duplicate", "Run now", "Skip next"}
    operator.open_dialog("Details")
    expect(operator.dialog).to_contain_text(place)
    assert "Edit" not in buttons(operator.dialog)
    operator.audit()
    operator.confirm("Run now", "Run now")
    expect(operator.dialog).to_contain_text("Succeeded")
    operator.submit("Close")
    operator.create("Mine")
    expect(operator.rows).to_have_count(2)
    operator.page.get_by_label("Select all jobs shown").check()
    operator.open_dialog("Delete")
    expect(operator.dialog).to_contain_text("Left out: “From git”, declared in")
    operator.submit("Delete")
    expect(operator.rows).to_have_count(1)
    operator.click("Delete")
    expect(operator.toast).to_contain_text(place)
    operator.click("Clear the selection")


def test_settings_name_the_file_and_key_and_the_rest_still_works(operator, running):
    operator.go("Settings")
    view = operator.page.get_by_role("region", name="Settings")
    for key in ("keys.payer", "networks.local", "networks.local.aliases.pool", "alerts.webhook_url"):
        expect(view).to_contain_text(f"Set by {key} in {running.config_file}")
    assert not buttons(view) & {"Add a key", "Add a network", "Set URL", "Unlock", "Lock", "Restore"}
    assert "hidden-" not in operator.page.content()
    operator.open_dialog("Add an alias")
    operator.fill({"Alias": "own", "Contract id": METER})
    operator.submit("Save")
    operator.confirm("Remove: own", "Remove")
    operator.click("Send a test")
    expect(view).to_contain_text("The webhook could not be reached.")
    operator.open_dialog("Funds: payer")
    expect(operator.dialog).to_contain_text("keys.payer.daily_budget_xlm")
    operator.click("Fund it from friendbot")
    operator.fill({"How many in all": "2"})
    operator.confirm("Open channels", "Open them")
    expect(operator.dialog).to_contain_text("It has 2 channel accounts")
    expect(operator.dialog).to_contain_text("keys.payer.daily_caps")
    assert not {"Set the budget", "Set the cap"} & set(buttons(operator.dialog))
    operator.audit()
    operator.submit("Done")


def test_the_audit_trail_says_who_did_what_a_page_at_a_time(operator, running):
    running.ask("import", jobs=[{"name": f"<i>{n}</i>", "schedule": "0 9 1 1 *", **CALL} for n in range(60)])
    operator.go("Audit")
    rows = operator.page.locator("#audit-view tbody tr")
    expect(rows).to_have_count(50)
    expect(rows.first).to_contain_text("Imported “<i>59</i>”.")
    running.http("POST", "api/test_alerts", {}, token=running.add_token("bob"))
    expect(rows.first).to_contain_text("bobSent a test alert.")
    operator.click("Older")
    expect(rows.first).to_contain_text("Imported “<i>11</i>”.")
    operator.click("Newer")
    expect(rows.first).to_contain_text("bob")


def test_a_viewer_is_offered_no_change_and_sees_no_url_and_no_error(operator, stranger, running):
    failing = {"kind": "handler", "app": "shop", "function": "fail", "args": [], "max_failures": 1}
    job = running.ask("create", job={"name": "Failing", "schedule": "0 9 1 1 *", **failing})
    running.ask("act", action="run_now", ids=[job])
    viewer, heard = stranger, []
    viewer.page.on("websocket", lambda socket: socket.on("framereceived", lambda text: heard.append(text)))
    page = viewer.open(running.link(running.viewer_token)).page
    expect(viewer.attention).to_contain_text("Out of ink.")
    looks = {"Skip to the content", "Sign out", "Show", "Close", "All its runs", "Funds", "Check", "Done"}
    looks |= {"Export", "Export CSV", "Export JSON", "Payment report", "Newer", "Older"}

    def check(within):
        offered = buttons(within, but="th button, button.cell") - looks
        assert not {name for name in offered if not name.startswith("Copy")}
        assert not within.get_by_role("checkbox").count() and not page.get_by_role("alert").count()
        assert not re.search(r"https?:|stellar\.org|127\.0\.0\.1", page.locator("body").inner_text())

    for view in ("Settings", "History", "Timing", "Audit", "Jobs"):
        viewer.go(view)
        viewer.audit()
        check(page)
    viewer.rows.get_by_role("button", name="Failing", exact=True).click()
    expect(viewer.dialog).to_contain_text("Out of ink.")
    check(viewer.dialog)
    viewer.submit("Close")
    viewer.go("Settings")
    viewer.open_dialog("Funds: operator")
    expect(viewer.dialog).to_contain_text("channel accounts on sandbox")
    check(viewer.dialog)
    assert heard and not [text for text in heard if "ONLY_A_VIEWER" in text or "hidden-" in text]

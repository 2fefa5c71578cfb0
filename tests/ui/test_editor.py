"""The editor loses nothing that was typed, and claims nothing that it has not checked."""

import re
import time

from playwright.sync_api import expect

from starwheel import strkeys
from starwheel.schedules import to_iso
from support.detour import detour, unavailable
from support.sandbox import OPERATOR
from support.waiting import until


def edit(operator, name):
    operator.click(f"More for {name}")
    operator.open_dialog("Edit")
    expect(operator.field("meter Symbol")).to_have_value("m1")


def discard(operator):
    operator.confirm("Cancel", "Discard")
    expect(operator.dialog).to_have_count(0)


def test_an_edit_made_elsewhere_is_not_undone(operator):
    job = operator.create("Reading")
    edit(operator, "Reading")
    operator.command("edit", id=job, fields={"schedule": "0 8 1 1 *"})
    operator.fill({"Name": "Renamed"})
    operator.click("Save")
    expect(operator.dialog).to_contain_text("changed elsewhere")
    [stored] = operator.command("export")
    assert (stored["name"], stored["schedule"]) == ("Reading", "0 8 1 1 *")
    discard(operator)


def test_arguments_outlast_another_function_and_the_back_button(operator):
    operator.create("Reading")
    edit(operator, "Reading")
    operator.field("Function").select_option("recalculate_tariff")
    expect(operator.field("opens_at u64")).to_be_visible()
    operator.field("Function").select_option("snapshot")
    operator.page.evaluate("location.hash = 'history'")
    expect(operator.page.locator("#history-view")).to_be_visible()
    expect(operator.field("meter Symbol")).to_have_value("m1")
    discard(operator)


def test_the_editor_warns_of_a_schedule_that_its_key_cannot_keep_up_with(operator):
    operator.open_dialog("New job")
    operator.fill({"Schedule": "every 1s"})
    warning = operator.dialog.get_by_text("Give it 5 channel accounts")
    expect(warning).to_be_visible()
    operator.command("set_channels", payer={"key": "operator", "network": "sandbox"}, count=5)
    operator.fill({"Schedule": "every 1000ms"})
    expect(warning).to_be_hidden()
    operator.command("set_channels", payer={"key": "operator", "network": "sandbox"}, count=0)
    discard(operator)


def test_a_wrong_contract_is_named_as_the_cause(operator):
    operator.open_dialog("New job")
    for contract, cause in [("metre", "neither an alias"), (strkeys.encode("C", bytes(32)), "no contract")]:
        operator.fill({"Name": "Lost", "Contract": contract, "Schedule": "0 9 1 1 *"})
        expect(operator.dialog).to_contain_text(cause)
        operator.click("Schedule it")
        expect(operator.field("Contract")).to_be_focused()
        expect(operator.dialog.get_by_role("alert")).to_contain_text(cause)
    discard(operator)


def test_a_dry_run_of_a_form_that_has_changed_is_not_shown(operator):
    operator.create("Reading")
    edit(operator, "Reading")
    held = []

    def hold_the_simulation(route):
        if "simulateTransaction" in route.request.post_data and not held:
            held.append(route)
        else:
            route.continue_()

    operator.page.route("**/rpc", hold_the_simulation)
    operator.click("Dry run")
    until(lambda: operator.page.wait_for_timeout(20) or held)  # Routes run only inside Playwright's calls.
    operator.fill({"at u64": "-5"})
    held[0].continue_()
    expect(operator.dialog).to_contain_text("The form changed")
    expect(operator.dialog).not_to_contain_text("succeeded")
    operator.page.unroute("**/rpc")
    discard(operator)


def test_saving_a_cancelled_job_says_that_it_stays_so_unless_resumed(operator):
    operator.command("act", action="cancel", ids=[operator.create("Reading")])
    edit(operator, "Reading")
    operator.submit("Save")
    expect(operator.toast).to_contain_text("It is cancelled, so no run is to come.")
    edit(operator, "Reading")
    operator.field("Resume it after saving").check()
    operator.submit("Save")
    expect(operator.toast).to_have_text("Saved. Resumed “Reading”.")
    assert operator.states() == {"Reading": "active"}


def test_a_one_off_that_fired_under_its_editor_runs_again_only_if_that_is_confirmed(operator):
    operator.create("Once", schedule=to_iso(round(time.time() * 1000) + 6_000))
    edit(operator, "Once")
    operator.fill({"Schedule": "2199-01-01"})
    until(lambda: operator.states() == {"Once": "done"})
    operator.open_dialog("Save")
    expect(operator.dialog).to_contain_text(re.compile("has run already.*runs again at Tue 1 Jan 2199"))
    operator.audit()
    operator.submit("Go back")
    assert operator.states() == {"Once": "done"}
    operator.confirm("Save", "Change it")
    expect(operator.toast).to_have_text("Saved “Once”.")
    assert operator.states() == {"Once": "active"}


def test_cancel_asks_only_when_there_is_something_to_lose(operator):
    operator.open_dialog("New job")
    expect(operator.dialog.get_by_title(OPERATOR.public_key)).to_be_visible()
    operator.submit("Cancel")
    operator.open_dialog("New job")
    operator.fill({"Name": "Half done"})
    operator.confirm("Cancel", "Go back")
    expect(operator.field("Name")).to_have_value("Half done")
    discard(operator)


def test_another_contract_sets_the_call_aside_until_its_own_is_back(operator):
    operator.create("Reading")
    edit(operator, "Reading")
    operator.fill({"Contract": "native"})
    expect(operator.dialog).to_contain_text("The call to snapshot does not fit this contract.")
    expect(operator.field("Function")).to_have_value("")
    operator.field("Function").select_option("balance")
    expect(operator.field("id Address")).to_have_value("")
    operator.fill({"Contract": "meter"})
    expect(operator.field("meter Symbol")).to_have_value("m1")
    expect(operator.field("Function")).to_have_value("snapshot")
    discard(operator)


def test_a_copy_of_a_paused_job_is_paused(operator):
    operator.command("act", action="pause", ids=[operator.create("Reading")])
    operator.click("More for Reading")
    operator.open_dialog("Duplicate")
    operator.fill({"Name": "Reading"})
    operator.click("Save it paused")
    expect(operator.field("Name")).to_have_accessible_error_message(re.compile("already"))
    operator.fill({"Name": "Second"})
    operator.submit("Save it paused")
    assert operator.states() == {"Reading": "paused", "Second": "paused"}


def test_the_preview_has_one_column_in_utc_and_only_the_runs_that_remain(operator):
    job = operator.create("Reading", schedule="0 9 1 1 *", start="2190-01-01", max_runs=2)
    operator.command("act", action="skip_next", ids=[job])
    edit(operator, "Reading")
    cells = operator.dialog.get_by_role("table", name="The next runs").get_by_role("cell")
    expect(cells).to_have_text(["Sat 1 Jan 2191, 09:00:00", "Sun 1 Jan 2192, 09:00:00"])
    expect(operator.dialog.get_by_role("columnheader")).to_have_text(["UTC"])
    operator.audit()
    operator.fill({"Schedule": "", "Time zone": "Asia/Tokyo"})
    operator.click("Dry run")
    expect(operator.dialog).to_contain_text("The dry run succeeded")
    discard(operator)


def test_saving_mentions_a_fee_over_the_ceiling(operator):
    operator.create("Reading", max_fee=1)
    edit(operator, "Reading")
    operator.open_dialog("Save")
    expect(operator.dialog).to_contain_text("above this job's ceiling of 0.0000001 XLM")
    operator.submit("Save it anyway")
    expect(operator.dialog).to_have_count(0)


def test_saving_says_when_the_call_could_not_be_checked(operator):
    with detour(operator, "away") as relay:
        operator.create("Reading", network="away")
        edit(operator, "Reading")
        relay.before = unavailable
        for _ in ("its dry run fails", "not even its spec can be read"):
            operator.open_dialog("Save")
            expect(operator.dialog).to_contain_text(re.compile("could not be checked.*HTTP 503", re.S))
            operator.submit("Save it unchecked")
            expect(operator.dialog).to_have_count(0)
            operator.click("More for Reading")
            operator.open_dialog("Edit")
        operator.submit("Cancel")


def test_nothing_is_scheduled_with_real_funds_until_that_is_confirmed(operator):
    with detour(operator, "live", real=True) as relay:
        operator.command(
            "register_key", key="treasury", address=strkeys.encode("G", bytes(range(32))), scope="any"
        )
        operator.open_dialog("New job")
        operator.field("Network").select_option("live")
        operator.fill({"Name": "Real", "Contract": "meter", "Schedule": "2199-01-01"})
        operator.field("Function").select_option("count")
        operator.fill({"meter Symbol": "m1", "at u64": "1"})
        operator.click("Dry run")
        expect(operator.dialog).to_contain_text("This call changes nothing")
        operator.open_dialog("Schedule it")
        expect(operator.dialog).to_contain_text("it spends real funds of the key “treasury”")
        operator.audit()
        operator.submit("Go back")
        assert operator.states() == {}
        operator.confirm("Schedule it", "Schedule it")
        expect(operator.toast).to_have_text("Saved “Real”.")
        assert "sendTransaction" not in {request.method for request in relay.requests}
    operator.command("unregister_key", key="treasury")

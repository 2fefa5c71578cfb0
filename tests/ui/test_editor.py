"""The editor loses nothing that was typed, and claims nothing that it has not checked."""

from playwright.sync_api import expect

from starwheel import strkeys
from support.waiting import until


def edit(operator, name):
    operator.click(f"More for {name}")
    operator.open_dialog("Edit")
    expect(operator.field("meter Symbol")).to_have_value("m1")


def test_an_edit_made_elsewhere_is_not_undone(operator):
    job = operator.create("Reading")
    edit(operator, "Reading")
    operator.command("edit", id=job, fields={"schedule": "0 8 1 1 *"})
    operator.fill({"Name": "Renamed"})
    operator.click("Save")
    expect(operator.dialog).to_contain_text("changed elsewhere")
    [stored] = operator.command("export")
    assert (stored["name"], stored["schedule"]) == ("Reading", "0 8 1 1 *")
    operator.submit("Cancel")


def test_arguments_outlast_another_function_and_the_back_button(operator):
    operator.create("Reading")
    edit(operator, "Reading")
    operator.field("Function").select_option("recalculate_tariff")
    expect(operator.field("opens_at u64")).to_be_visible()
    operator.field("Function").select_option("snapshot")
    operator.page.evaluate("location.hash = 'history'")
    expect(operator.page.locator("#history-view")).to_be_visible()
    expect(operator.field("meter Symbol")).to_have_value("m1")
    operator.submit("Cancel")


def test_the_editor_warns_of_a_schedule_that_its_key_cannot_keep_up_with(operator):
    operator.open_dialog("New job")
    operator.fill({"Schedule": "every 1s"})
    warning = operator.dialog.get_by_text("Give it 5 channel accounts")
    expect(warning).to_be_visible()
    operator.command("set_channels", payer={"key": "operator", "network": "sandbox"}, count=5)
    operator.fill({"Schedule": "every 1000ms"})
    expect(warning).to_be_hidden()
    operator.command("set_channels", payer={"key": "operator", "network": "sandbox"}, count=0)
    operator.submit("Cancel")


def test_a_wrong_contract_is_named_as_the_cause(operator):
    operator.open_dialog("New job")
    for contract, cause in [("metre", "neither an alias"), (strkeys.encode("C", bytes(32)), "no contract")]:
        operator.fill({"Name": "Lost", "Contract": contract, "Schedule": "0 9 1 1 *"})
        expect(operator.dialog).to_contain_text(cause)
        operator.click("Schedule it")
        expect(operator.field("Contract")).to_be_focused()
        expect(operator.dialog.get_by_role("alert")).to_contain_text(cause)
    operator.submit("Cancel")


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
    operator.submit("Cancel")


def test_saving_a_cancelled_job_says_that_it_stays_so_unless_resumed(operator):
    operator.command("act", action="cancel", ids=[operator.create("Reading")])
    edit(operator, "Reading")
    operator.submit("Save")
    expect(operator.toast).to_contain_text("It is cancelled, so no run is to come.")
    edit(operator, "Reading")
    operator.field("Resume it after saving").check()
    operator.submit("Save")
    assert operator.states() == {"Reading": "active"}

"""The jobs table, job files and the keyboard."""

import csv
import io
import json

from playwright.sync_api import expect

HOSTILE = '=1+1<img src=x onerror="document.title=1"><b>x</b>'
HEADER = "name;schedule;timezone;contract;function;args\r\n"


def choose_file(operator, text):
    file = {"name": "jobs.csv", "mimeType": "text/csv", "buffer": text.encode("cp1252")}
    operator.field("A job file, in JSON or CSV").set_input_files(file)


def import_many(operator, count):
    job = {"schedule": "every 1 year", "contract": "meter", "function": "count"}
    return operator.command("import", jobs=[{"name": f"job {n:04}", **job} for n in range(count)])


def test_import_names_each_error_then_previews_and_never_duplicates(operator):
    good = 'Zürich;0 9 * * MON;Europe/Zurich;meter;count;"{""at"": 1}"\r\n'
    operator.create("Old")
    operator.open_dialog("Import")
    choose_file(operator, f"{HEADER}{good}Bad;0 9 * * MON;Mars/Base;meter;count;{{}}\r\n")
    expect(operator.dialog).to_contain_text("Row 3, column timezone: Unknown time zone")
    expect(operator.dialog.get_by_role("button", name="Import", exact=True)).to_be_disabled()
    operator.audit()

    choose_file(operator, f"{HEADER}{good}Old;every 1h;UTC;meter;count;{{}}\r\n")
    expect(operator.dialog.get_by_role("row", name="Old")).to_contain_text("Here already, but different")
    operator.audit()
    assert operator.states() == {"Old": "active"}
    operator.submit("Import 1 job")
    expect(operator.row("Zürich")).to_contain_text("Paused")
    expect(operator.attention).to_be_hidden()

    backup = json.loads(operator.download("Export"))
    assert backup["format"] == 1
    assert [(job["name"], job["schedule"]) for job in backup["jobs"]] == [
        ("Old", "0 9 1 1 *"),
        ("Zürich", "0 9 * * MON"),
    ]


def table_of(count):
    return HEADER + "".join(f"new {n};0 9 * * MON;UTC;meter;count;{{}}\r\n" for n in range(count))


def test_an_import_that_would_pass_the_limit_adds_none_though_it_is_sent_in_parts(operator):
    import_many(operator, 980)
    operator.open_dialog("Import")
    choose_file(operator, table_of(25))
    operator.dialog.get_by_role("button", name="Import 25 jobs").click()
    expect(operator.dialog).to_contain_text("It has 980, so there is no room for 25 more.")
    assert len(operator.states()) == 980


_REFUSE_SECOND_PART = """
from starwheel.errors import Refused
routes = client.leader.dispatcher.routes
usual = routes[commands.ImportJobs]

def refuse_once(request):
    if request.to_follow == 5:
        routes[commands.ImportJobs] = usual
        raise Refused("Not now.")
    return usual(request)

routes[commands.ImportJobs] = refuse_once
"""


def test_an_import_that_stops_halfway_says_so_and_can_be_finished(operator):
    operator.page.evaluate("(source) => python(source)", _REFUSE_SECOND_PART)
    operator.open_dialog("Import")
    choose_file(operator, table_of(25))
    operator.dialog.get_by_role("button", name="Import 25 jobs").click()
    expect(operator.dialog).to_contain_text("Imported 10 jobs, paused. It stopped with 15 to go")
    choose_file(operator, table_of(25))
    operator.submit("Import 15 jobs")
    expect(operator.toast).to_have_text("Imported 15 jobs, paused until you resume them.")
    assert operator.states() == {f"new {n}": "paused" for n in range(25)}


_HOLD_SECOND_PART = """
import asyncio
client.may_go_on = asyncio.Event()

async def hold_once(request):
    if getattr(request, "to_follow", 0) == 5:
        del client.send
        await client.may_go_on.wait()
    return await type(client).send(client, request)

client.send = hold_once
"""


def test_an_import_under_way_takes_no_other_file_and_outlasts_its_dialog(operator):
    operator.page.evaluate("(source) => python(source)", _HOLD_SECOND_PART)
    operator.open_dialog("Import")
    choose_file(operator, table_of(25))
    operator.dialog.get_by_role("button", name="Import 25 jobs").dblclick()
    expect(operator.field("A job file, in JSON or CSV")).to_be_disabled()
    operator.page.keyboard.press("Escape")
    expect(operator.dialog).to_have_count(0)
    operator.page.evaluate("python('client.may_go_on.set()')")
    expect(operator.toast).to_have_text("Imported 25 jobs, paused until you resume them.")
    assert len(operator.states()) == 25


def test_bulk_actions_reach_only_the_jobs_that_are_shown(operator):
    page = operator.page
    for name in ("north 1", "north 2", "south"):
        operator.create(name)
    expect(operator.rows).to_have_count(3)
    page.get_by_label("Select all jobs shown").check()
    page.get_by_label("Search jobs").fill("NORTH")
    expect(page.get_by_text("2 selected")).to_be_visible()
    operator.click("Pause")
    expect(operator.toast).to_have_text("Paused 2 jobs.")
    assert operator.states() == {"north 1": "paused", "north 2": "paused", "south": "active"}

    operator.confirm("Delete", "Go back")
    assert len(operator.states()) == 3
    operator.confirm("Delete", "Delete")
    operator.click("Clear the filters")
    operator.confirm("Cancel south", "Cancel job")
    expect(operator.row("south")).to_contain_text("Cancelled")
    assert operator.states() == {"south": "cancelled"}


def test_bulk_actions_leave_out_cancelled_jobs_and_those_that_have_left_the_filter(operator):
    page, ids = operator.page, [operator.create(name) for name in ("retired", "a", "b")]
    operator.command("act", action="cancel", ids=ids[:1])
    expect(operator.rows).to_have_count(3)
    page.get_by_label("Select all jobs shown").check()
    for verb in ("Pause", "Resume", "Pause"):
        operator.click(verb)
        expect(operator.toast).to_have_text(f"{verb}d 2 jobs.")
    assert operator.states() == {"retired": "cancelled", "a": "paused", "b": "paused"}

    page.evaluate("location.hash = 'jobs?group=paused'")
    expect(page.get_by_text("2 selected")).to_be_visible()
    operator.click("Resume a")
    expect(page.get_by_text("1 selected")).to_be_visible()
    operator.confirm("Delete", "Delete")
    expect(page.get_by_role("group", name="Job list")).to_be_focused()
    assert operator.states() == {"retired": "cancelled", "a": "active"}


def test_import_warns_of_jobs_that_could_not_run_and_they_are_not_resumed(operator):
    operator.open_dialog("Import")
    choose_file(operator, f"{HEADER}Typo;every 1h;UTC;metre;count;\r\nPast;2020-01-01;UTC;meter;count;\r\n")
    expect(operator.dialog.get_by_role("row", name="Typo")).to_contain_text("no alias 'metre'")
    expect(operator.dialog.get_by_role("row", name="Past")).to_contain_text("its time has passed")
    operator.submit("Import 2 jobs")
    operator.click("Resume Typo")
    expect(operator.toast).to_contain_text("no alias 'metre'")
    assert operator.states() == {"Typo": "paused", "Past": "cancelled"}


def test_pause_all_is_announced_until_it_is_undone(operator):
    operator.create("yearly")
    operator.click("Pause all")
    expect(operator.page).to_have_title("Paused · Starwheel")
    expect(operator.row("yearly")).to_contain_text("All jobs are paused.")
    operator.page.get_by_label("Filter by status").select_option("active")
    expect(operator.rows).to_have_count(0)
    operator.page.get_by_label("Filter by status").select_option("paused")
    operator.open_dialog("yearly")
    expect(operator.dialog).to_contain_text("Paused All jobs are paused.")
    expect(operator.dialog).not_to_contain_text("Next run")
    operator.submit("Close")
    operator.page.get_by_label("Filter by status").select_option("")
    operator.confirm("Resume all", "Resume all")
    expect(operator.row("yearly")).to_contain_text("Scheduled")


def test_sorting_by_next_fire_puts_paused_jobs_last(operator):
    paused, _ = operator.create("paused"), operator.create("active")
    operator.command("act", action="pause", ids=[paused])
    operator.click("Next fire")
    expect(operator.rows.locator("[data-part=name]")).to_have_text(["active", "paused"])
    operator.click("Next fire")
    operator.click("Next fire")


def test_a_long_table_draws_few_rows_and_keeps_focus_and_selection_through_updates(operator):
    page, ids = operator.page, import_many(operator, 300)
    expect(page.get_by_role("table", name="Jobs")).to_have_attribute("aria-rowcount", "301")
    operator.click("Status")
    checkbox = page.get_by_label("Select job 0005")
    checkbox.check()
    assert operator.rows.count() < 30

    # Sorted by status, the jobs that resume jump ahead, and push the focused row far out of view.
    operator.command("act", action="resume", ids=ids[200:])
    expect(operator.rows.first).to_contain_text("job 0200")
    expect(operator.rows.last).to_contain_text("job 0005")
    expect(checkbox).to_be_focused()
    expect(checkbox).to_be_checked()
    expect(page.locator("tbody input:checked")).to_have_count(1)

    page.keyboard.press("ArrowDown")
    expect(page.get_by_label("Select job 0006")).to_be_focused()
    expect(checkbox).to_be_in_viewport()
    page.keyboard.press("End")
    expect(page.get_by_label("Select job 0199")).to_be_focused()
    names = operator.rows.locator("[data-part=name]")
    expect(names).to_contain_text([f"job {n:04}" for n in range(190, 200)])  # In reading order.
    expect(names.filter(has_text="job 00")).to_have_count(0)
    operator.click("Status")
    operator.click("Status")
    expect(operator.rows.first).to_contain_text("job 0000")


def test_a_job_is_made_run_and_deleted_by_keyboard_alone(operator):
    page, keys = operator.page, operator.page.keyboard

    def tab_to(target):
        target.wait_for()
        for _ in range(40):
            if target.evaluate("element => element === document.activeElement"):
                return
            keys.press("Tab")
        raise AssertionError(f"Tab does not reach {target}")

    def press(name):
        tab_to(page.get_by_role("button", name=name, exact=True).last)
        keys.press("Enter")

    keys.press("/")
    expect(page.get_by_label("Search jobs")).to_be_focused()
    press("New job")
    typing = {"Name": "Typed", "Contract": "meter", "Function": "count", "meter Symbol": "m1", "at u64": "1"}
    for label, text in (typing | {"Schedule": "0 9 1 1 *"}).items():
        if label == "Function":
            expect(operator.field(label)).to_contain_text(text)
        tab_to(operator.field(label))
        keys.type(text)
    keys.press("Enter")
    press("Read it instead")
    expect(page.get_by_role("button", name="New job")).to_be_focused()

    press("Run Typed now")
    expect(page.get_by_role("button", name="Go back")).to_be_focused()
    press("Run now")
    expect(operator.row("Typed")).to_contain_text("→ 0")
    press("More for Typed")
    expect(page.get_by_role("button", name="Details")).to_be_focused()
    operator.audit()
    keys.press("ArrowUp")
    keys.press("Enter")
    expect(operator.dialog).to_contain_text("Delete “Typed”?")
    operator.audit()
    press("Delete")
    expect(page.get_by_role("group", name="Job list")).to_be_focused()


def test_hostile_text_stays_text_and_fits_a_phone(operator):
    page, name = operator.page, HOSTILE + "w" * 100
    page.set_viewport_size({"width": 360, "height": 720})
    job = operator.create(name, app="shop", kind="handler", function="greet", args=[HOSTILE])
    operator.command("act", action="run_now", ids=[job])
    expect(operator.attention).to_contain_text(f"“{name}” failed. {HOSTILE}")

    def check(text_holder):
        expect(text_holder).to_contain_text(HOSTILE)
        assert page.locator("b, img[src=x]").count() == 0
        too_wide = (
            "all => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.className)"
        )
        assert page.locator("html, main, .scroller, dialog .body").evaluate_all(too_wide) == []

    check(operator.row(name))
    operator.open_dialog(name)
    check(operator.dialog)
    operator.audit()
    operator.click("All its runs")
    check(page.locator("#run-scroller"))
    [run] = csv.DictReader(io.StringIO(operator.download("Export CSV").decode("utf-8-sig")))
    assert run["job"] == f"'{name}"
    operator.click(f"Only {name}")
